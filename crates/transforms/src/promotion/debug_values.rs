//! Keeps a promoted variable in the debug info: what was said of its memory is said of its values.
//!
//! ```text
//! %p = alloca { i32, float }
//! #dbg_declare(ptr %p, "p", !DIExpression())
//! store i32 %n, ptr %p           #dbg_value(i32 %n, "p", !DIExpression(DW_OP_LLVM_fragment, 0, 32))
//! ```

use spirv_llc_ir::debug_info::{DebugNode, Field, FieldValue, NodeKind};
use spirv_llc_ir::{
    Builder, DebugKind, DebugRecord, Location, Md, MdNode, Metadata, Module, Op, Type, Value,
};

use super::cells::Cell;

const CONSTU: u64 = 0x10;
const SWAP: u64 = 0x16;
const XDEREF: u64 = 0x18;
const FRAGMENT: u64 = 0x1000;

/// A part of a source variable that one cell holds.
#[derive(Clone, Copy)]
pub(super) struct Watcher {
    record: DebugRecord,
    /// That of the declaration, whose scope is the variable's.
    location: Option<Location>,
}

/// What a `#dbg_declare` says of a whole alloca.
pub(super) struct Declaration {
    variable: Md,
    location: Option<Location>,
    /// The bits of the variable that the alloca holds, unless it holds all: the first, and how many.
    fragment: Option<[u64; 2]>,
}

impl Declaration {
    /// `None` if the record computes the variable's address, or is no declaration.
    pub(super) fn of(
        metadata: &Metadata,
        record: DebugRecord,
        location: Option<Location>,
    ) -> Option<Self> {
        let expression = metadata.debug(record.expression)?;
        let number = |field: &(Field, FieldValue)| match field.1 {
            FieldValue::Int(number) => Some(number),
            _ => None,
        };
        let numbers: Vec<u64> = expression.fields.iter().map(number).collect::<Option<_>>()?;
        // Clang names the address space in this way.
        let ([CONSTU, _, SWAP, XDEREF, rest @ ..] | rest) = &numbers[..];
        let fragment = match *rest {
            [] => None,
            [FRAGMENT, first, count] => Some([first, count]),
            _ => return None,
        };
        let variable = record.variable;
        (record.kind == DebugKind::Declare).then_some(Self { variable, location, fragment })
    }

    /// For a cell that starts `offset` bytes into the alloca, and may be its only one.
    pub(super) fn watcher(
        &self,
        module: &Module,
        cell: Cell,
        offset: u64,
        is_only: bool,
    ) -> Watcher {
        let first = self.fragment.map_or(0, |[first, _]| first).saturating_add(8 * offset);
        let part = [first, 8 * module.types.store_size(cell.ty)];
        let fragment = if is_only { self.fragment } else { Some(part) };
        let numbers = fragment.into_iter().flat_map(|[first, count]| [FRAGMENT, first, count]);
        let fields = numbers.map(|number| (Field::Operation, FieldValue::Int(number))).collect();
        let node = DebugNode { kind: NodeKind::Expression, fields };
        let expression = module.metadata.push(MdNode::Debug(node));
        let record = DebugRecord { kind: DebugKind::Value, variable: self.variable, expression };
        Watcher { record, location: self.location }
    }
}

impl Watcher {
    /// Says that the cell now holds `value`.
    pub(super) fn report(self, b: &mut Builder<'_>, value: Value) {
        let record = b.inst(Op::Debug(self.record), Type::VOID, &[value]);
        b.body.locations[record] = self.location;
    }
}
