//! The declarations of `SPV_INTEL_memory_access_aliasing`. Scopes and domains are told apart by
//! their metadata nodes.

use spirv_llc_ir::Md;
use spirv_llc_mc_desc::{Id, Opcode};

use super::{Registry, Words};
use crate::support::error::Result;

impl Registry<'_> {
    /// A list of scopes, each of which names its domain.
    pub(super) fn alias_scopes(&mut self, list: Md) -> Result<Id> {
        let metadata = &self.program.module.metadata;
        let mut scopes = Words::new();
        for &scope in metadata.tuple(list).iter().flatten() {
            let Some(domain) = metadata.element(scope, 1) else { continue };
            let domain = self.alias_declaration(Opcode::AliasDomainDeclINTEL, domain, &[])?;
            scopes.push(self.alias_declaration(Opcode::AliasScopeDeclINTEL, scope, &[domain.0])?.0);
        }
        self.share(Opcode::AliasScopeListDeclINTEL, &scopes)
    }

    fn alias_declaration(&mut self, opcode: Opcode, node: Md, operands: &[u32]) -> Result<Id> {
        if let Some(&id) = self.alias_declarations.get(&(opcode, node)) {
            return Ok(id);
        }
        let id = self.define(opcode, operands)?;
        self.alias_declarations.insert((opcode, node), id);
        Ok(id)
    }
}
