//! Variables at module scope.

use hashbrown::HashMap;
use spirv_llc_ir::{AttachmentKind, GlobalValue, Linkage, Op, Type, VariableData};
use spirv_llc_mc_desc::{Decoration, LinkageType};

use super::Outline;
use super::symbols::linkage_of;
use crate::Result;
use crate::binary::Inst;
use crate::body::variable_parts;
use crate::context::{CONSTANT, Constant, Context, LOCAL, Meaning};

/// The arrays that a linker joins.
const APPENDED: [&str; 4] =
    ["llvm.global_ctors", "llvm.global_dtors", "llvm.used", "llvm.compiler.used"];

impl Outline {
    /// Gives a variable its handle and its address. Its type may not be known yet.
    pub(super) fn reserve_variable(&mut self, cx: &Context, inst: Inst<'_>) -> Result<Constant> {
        if cx.called_variable(inst.result).is_some() {
            return Ok(Constant { is_computed: true, ..Constant::default() });
        }
        let space = cx.address_space(inst, inst.take::<1>()?[0])?;
        let variable = self.module.variables.push(VariableData::new("".into(), Type::VOID, space));
        self.variables.push(inst.at);
        let address = Op::Global(GlobalValue::Variable(variable));
        let value = self.constants.dfg.leaf(address, Type::pointer(space));
        Ok(Constant { value: Some(value), variable: Some(variable), ..Constant::default() })
    }

    pub(super) fn describe_variables(&mut self, cx: &Context) -> Result<()> {
        let module = &mut self.module;
        let mut copied = HashMap::new();
        for (variable, &at) in &self.variables {
            let inst = cx.index.binary.inst(at);
            let id = inst.result;
            let data = &mut module.variables[variable];
            let (ty, initializer) = variable_parts(cx, inst)?;
            inst.ensure(cx.ty(inst, inst.result_type)? == Type::pointer(data.address_space))?;

            let is_builtin = cx.builtin_variable(id).is_some();
            let is_imported =
                linkage_of(cx, id).is_some_and(|(_, kind)| kind == LinkageType::Import);
            data.ty = ty;
            data.initializer = match initializer.map(|id| cx.meaning(id)) {
                _ if is_builtin || is_imported => None,
                Some(Meaning::Constant(Constant { value: Some(value), .. })) => {
                    inst.ensure(self.constants.dfg.ty(value) == ty)?;
                    Some(module.constants.import(&self.constants.dfg, value, &mut copied))
                }
                Some(Meaning::Constant(_)) => {
                    return Err(inst.unsupported("has an initialiser that only a call can give"));
                }
                Some(_) => return Err(inst.invalid("needs a constant as its initialiser")),
                None if data.address_space == LOCAL => Some(module.constants.undef(ty)),
                None => Some(module.constants.zero(ty)),
            };
            inst.ensure(data.initializer.is_none() || module.types.is_sized(ty))?;

            if APPENDED.contains(&&*data.name) && data.initializer.is_some() {
                data.linkage = Linkage::Appending;
            }
            data.is_constant = is_builtin
                || data.address_space == CONSTANT
                || cx.index.decoration(id, Decoration::Constant).is_some();
            data.align = cx.alignment(id);
            if let Some(listed) = cx.listed_decorations(&module.metadata, id) {
                data.attachments.push(AttachmentKind::Decorations, listed);
            }
        }
        Ok(())
    }
}
