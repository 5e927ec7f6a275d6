//! Local and global variables.

use spirv_llc_ir::debug_info::{DebugNode, Field, NodeKind};
use spirv_llc_ir::{AttachmentKind, Md};
use spirv_llc_mc_desc::{Id, shader_debug};

use super::dwarf;
use super::expressions::is_whole_storage;
use super::writer::Operand::Number;
use super::writer::{Operands, Writer};
use crate::support::error::Result;

impl Writer<'_, '_> {
    /// The operands Name, Type, Source, Line, Column and Parent.
    fn variable_operands(&mut self, node: &DebugNode) -> Result<Operands> {
        let parent = self.parent(node)?;
        let mut operands = Operands::from_slice(&[
            self.name(node, Field::Name)?,
            self.ty(node.node(Field::Type))?.into(),
        ]);
        operands.extend(self.place(node)?);
        operands.push(parent);
        Ok(operands)
    }

    pub(super) fn local_variable(&mut self, md: Md) -> Result<Id> {
        let Some(node) = self.node(Some(md), NodeKind::LocalVariable) else { return self.none() };
        self.once(md, |this| {
            let mut operands = this.variable_operands(node)?;
            operands.push(Number(dwarf::flags(node).0));
            operands.extend(
                Some(node.int(Field::Arg) as u32).filter(|&position| position > 0).map(Number),
            );
            this.define(shader_debug::DebugLocalVariable, &operands)
        })
    }

    /// Describes the variable of a `DIGlobalVariableExpression`, unless that is done. Without an
    /// id, it has no storage.
    pub(super) fn global_variable(&mut self, md: Md, storage: Option<Id>) -> Result<()> {
        let variable = self
            .node(Some(md), NodeKind::GlobalVariableExpression)
            .and_then(|node| node.node(Field::Var));
        let Some((variable, node)) = variable.zip(self.node(variable, NodeKind::GlobalVariable))
        else {
            return Ok(());
        };
        if !self.described.global_variables.insert(variable) {
            return Ok(());
        }
        let mut operands = self.variable_operands(node)?;
        operands.push(self.name(node, Field::LinkageName)?);
        operands.push(storage.map_or_else(|| self.none(), Ok)?.into());
        operands.push(Number(dwarf::flags(node).0));
        self.define(shader_debug::DebugGlobalVariable, &operands).map(drop)
    }

    /// Describes the variables that have an `OpVariable`.
    pub(super) fn defined_variables(&mut self) -> Result<()> {
        for (variable, data) in self.registry.program.module.variables.iter() {
            for (_, md) in
                data.attachments.iter().filter(|attachment| attachment.0 == AttachmentKind::Dbg)
            {
                // `DebugGlobalVariable` has no expression, so it cannot say that it is only a part
                // of the storage.
                let expression = self.metadata.debug(md).and_then(|node| node.node(Field::Expr));
                if expression.is_none_or(|expression| is_whole_storage(self.metadata, expression)) {
                    self.global_variable(md, self.registry.variables[variable])?;
                }
            }
        }
        Ok(())
    }
}
