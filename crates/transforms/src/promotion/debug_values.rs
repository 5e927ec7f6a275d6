//! Keeps a promoted variable in the debug info: what was said of its memory is said of its values.
//!
//! ```text
//! %p = alloca { i32, float }
//! #dbg_declare(ptr %p, "p", !DIExpression())
//! store i32 %n, ptr %p          #dbg_value(i32 %n, "p", !DIExpression(DW_OP_LLVM_fragment, 0, 32))
//! ```
//!
//! A struct that is passed or returned is declared through a slot that holds its address. That
//! becomes a declaration of the address itself, for the next round.

use spirv_llc_ir::debug_info::{DebugNode, Field, FieldValue, NodeKind};
use spirv_llc_ir::{
    Builder, DebugKind, DebugRecord, Location, Md, MdNode, Metadata, Op, Type, Value,
};

use super::leaves::is_opaque;

const DEREF: u64 = 0x06;
const CONSTU: u64 = 0x10;
const SWAP: u64 = 0x16;
const XDEREF: u64 = 0x18;
const FRAGMENT: u64 = 0x1000;

/// What an alloca holds of a source variable.
#[derive(Clone, Copy)]
enum Held {
    Whole,
    /// Its bits from the first on, and how many.
    Fragment([u64; 2]),
    Address,
}

/// A `#dbg_declare` of an alloca.
#[derive(Clone, Copy)]
pub(super) struct Declaration {
    variable: Md,
    /// Its scope is the variable's, which a store's need not be.
    location: Option<Location>,
    held: Held,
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
        let held = match *rest {
            [] => Held::Whole,
            [FRAGMENT, first, count] => Held::Fragment([first, count]),
            [DEREF] => Held::Address,
            _ => return None,
        };
        let variable = record.variable;
        (record.kind == DebugKind::Declare).then_some(Self { variable, location, held })
    }

    /// Says that `value` has been stored: so many bytes into the alloca, or as all that it holds.
    pub(super) fn report(
        self,
        metadata: &Metadata,
        b: &mut Builder<'_>,
        value: Value,
        offset: Option<u64>,
    ) {
        let ty = b.ty(value);
        let part = |first: u64, offset: u64| {
            Some([first.saturating_add(8 * offset), 8 * b.types.store_size(ty)])
        };
        let (kind, fragment) = match (self.held, offset) {
            (Held::Address, None) if ty.is_pointer() => (DebugKind::Declare, None),
            (Held::Address, _) => return,
            _ if is_opaque(ty) => return,
            (Held::Whole, None) => (DebugKind::Value, None),
            (Held::Whole, Some(offset)) => (DebugKind::Value, part(0, offset)),
            (Held::Fragment(fragment), None) => (DebugKind::Value, Some(fragment)),
            (Held::Fragment([first, _]), Some(offset)) => (DebugKind::Value, part(first, offset)),
        };
        let numbers = fragment.into_iter().flat_map(|[first, count]| [FRAGMENT, first, count]);
        let fields = numbers.map(|number| (Field::Operation, FieldValue::Int(number))).collect();
        let node = DebugNode { kind: NodeKind::Expression, fields };
        let expression = metadata.push(MdNode::Debug(node));
        let record = DebugRecord { kind, variable: self.variable, expression };
        let record = b.inst(Op::Debug(record), Type::VOID, &[value]);
        b.body.locations[record] = self.location;
    }
}
