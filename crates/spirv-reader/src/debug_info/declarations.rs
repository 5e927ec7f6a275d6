//! Local and global variables, and the expressions that give their values.

use spirv_llc_ir::debug_info::{Field, NodeKind};
use spirv_llc_ir::{AttachmentKind, Md, Module};
use spirv_llc_mc_desc::{DebugInfoFlags as Flag, shader_debug as op};

use super::{Entry, Fields, Reader};
use crate::context::{Constant, Context, Meaning};

/// By `DebugOperation`: DWARF's operation, and its number of arguments.
const OPERATIONS: [(u64, usize); 10] = [
    (0x06, 0),   // deref
    (0x22, 0),   // plus
    (0x1C, 0),   // minus
    (0x23, 1),   // plus_uconst
    (0x9D, 2),   // bit_piece
    (0x16, 0),   // swap
    (0x18, 0),   // xderef
    (0x9F, 0),   // stack_value
    (0x10, 1),   // constu
    (0x1000, 2), // LLVM_fragment
];

impl Reader<'_> {
    /// Makes the node of a variable or an expression. Gives a global's with the id of its storage.
    pub(super) fn declare(&mut self, entry: Entry<'_>) -> Option<(u32, Md)> {
        let metadata = &self.module.metadata;
        match entry.op? {
            op::DebugExpression => {
                let node = expression(entry)?.of_kind(NodeKind::Expression);
                self.info.expressions.insert(entry.id, metadata.push(node));
                None
            }
            op::DebugLocalVariable => {
                let scope = *self.info.scopes.get(&entry.entry(5)?.id)?;
                let fields = self
                    .declared(entry)
                    .node(Field::Type, self.some_type(entry, 1))
                    .int(Field::Flags, entry.flags(6))
                    .int(Field::Arg, entry.number(7).filter(|&arg| arg <= u16::MAX.into()));
                let node = metadata.push(fields.of_kind(NodeKind::LocalVariable));
                self.listed.entry(scope.subprogram).or_default().push(node);
                self.info.variables.insert(entry.id, (node, scope));
                None
            }
            op::DebugGlobalVariable => {
                let unit = self.unit_of(entry);
                let fields = self
                    .placed(entry)
                    .node(Field::Scope, self.parent(entry, 5).unwrap_or(unit))
                    .node(Field::Type, self.some_type(entry, 1))
                    .node(Field::LinkageName, self.string(entry, 6))
                    .int(Field::IsLocal, u64::from(entry.has_flag(8, Flag::FlagIsLocal)))
                    .int(Field::IsDefinition, u64::from(entry.has_flag(8, Flag::FlagIsDefinition)));
                let variable = metadata.push(fields.of_kind(NodeKind::GlobalVariable));
                let whole = metadata.push(Fields::default().of_kind(NodeKind::Expression));
                let fields = Fields::default().node(Field::Var, variable).node(Field::Expr, whole);
                let node = metadata.push(fields.of_kind(NodeKind::GlobalVariableExpression));
                self.listed.entry(unit).or_default().push(node);
                Some((entry.word(7)?, node))
            }
            _ => None,
        }
    }
}

/// `None` if it has an operation that is not known.
fn expression(entry: Entry<'_>) -> Option<Fields> {
    let mut fields = Fields::default();
    for at in 0..entry.operands.len() {
        let operation = entry.entry(at).filter(|operation| operation.is(op::DebugOperation))?;
        let &(code, count) = OPERATIONS.get(operation.number(0)? as usize)?;
        fields = fields.int(Field::Operation, code);
        for argument in 1..=count {
            fields = fields.int(Field::Operation, operation.number(argument)?);
        }
    }
    Some(fields)
}

pub(super) fn attach_globals(cx: &Context, module: &mut Module, globals: &[(u32, Md)]) {
    for &(id, node) in globals {
        if let Meaning::Constant(Constant { variable: Some(variable), .. }) = cx.meaning(id) {
            module.variables[variable].attachments.push(AttachmentKind::Dbg, node);
        }
    }
}
