//! `DIExpression`s: how a variable is worked out from the value that a record names.

use smallvec::SmallVec;
use spirv_llc_ir::debug_info::{FieldValue, NodeKind};
use spirv_llc_ir::{Md, Metadata};
use spirv_llc_mc_desc::{DebugOperation, Id, shader_debug};

use super::writer::{MAX_LIST, Operand, Operands, Writer};
use crate::emit::fragment::{Expression, Operation};
use crate::support::error::Result;

const CONSTU: u64 = 0x10;
const SWAP: u64 = 0x16;
const XDEREF: u64 = 0x18;
const FRAGMENT: u64 = 0x1000;

/// Each DWARF operation that SPIR-V has, with its number of arguments.
const OPERATIONS: [(u64, DebugOperation, usize); 10] = [
    (0x06, DebugOperation::Deref, 0),
    (CONSTU, DebugOperation::Constu, 1),
    (SWAP, DebugOperation::Swap, 0),
    (XDEREF, DebugOperation::Xderef, 0),
    (0x1C, DebugOperation::Minus, 0),
    (0x22, DebugOperation::Plus, 0),
    (0x23, DebugOperation::PlusUconst, 1),
    (0x9D, DebugOperation::BitPiece, 2),
    (0x9F, DebugOperation::StackValue, 0),
    (FRAGMENT, DebugOperation::Fragment, 2),
];

fn numbers(metadata: &Metadata, md: Md) -> Option<SmallVec<[u64; 8]>> {
    let node = metadata.debug(md).filter(|node| node.kind == NodeKind::Expression)?;
    node.fields
        .iter()
        .map(|field| if let FieldValue::Int(number) = field.1 { Some(number) } else { None })
        .collect()
}

/// Whether an expression leaves an address as it is, but for naming its address space.
pub(super) fn is_whole_storage(metadata: &Metadata, md: Md) -> bool {
    matches!(numbers(metadata, md).as_deref(), Some([] | [CONSTU, _, SWAP, XDEREF]))
}

impl Expression {
    /// `None` if SPIR-V lacks one of its operations.
    pub(super) fn of(metadata: &Metadata, md: Md) -> Option<Self> {
        Self::parse(&numbers(metadata, md)?)
    }

    /// Only the part of an expression that says which bits of the variable it is about.
    pub(super) fn fragment_of(metadata: &Metadata, md: Md) -> Self {
        let numbers = numbers(metadata, md).unwrap_or_default();
        let fragment = numbers.last_chunk::<3>().filter(|last| last[0] == FRAGMENT);
        fragment.and_then(|fragment| Self::parse(fragment)).unwrap_or_default()
    }

    fn parse(mut numbers: &[u64]) -> Option<Self> {
        let mut operations = Vec::new();
        while let Some(&code) = numbers.split_off_first() {
            let &(_, operation, count) = OPERATIONS.iter().find(|row| row.0 == code)?;
            let arguments =
                numbers.split_off(..count)?.iter().map(|&number| u32::try_from(number).ok());
            operations
                .push([Some(operation.0)].into_iter().chain(arguments).collect::<Option<_>>()?);
        }
        (operations.len() <= MAX_LIST).then_some(Self(operations))
    }

    /// Turns an expression for a variable's address into one for its value.
    pub(super) fn dereferenced(mut self) -> Self {
        let has_fragment = self.0.last().is_some_and(|last| last[0] == DebugOperation::Fragment.0);
        self.0.insert(
            self.0.len() - usize::from(has_fragment),
            Operation::from_slice(&[DebugOperation::Deref.0]),
        );
        self
    }
}

impl Writer<'_, '_> {
    pub(super) fn expression(&mut self, expression: &Expression) -> Result<Id> {
        let operations = expression.0.iter().map(|operation| {
            let operands: Operands =
                operation.iter().map(|&number| Operand::Number(number)).collect();
            self.share(shader_debug::DebugOperation, &operands).map(Operand::Id)
        });
        let operations = operations.collect::<Result<Operands>>()?;
        self.share(shader_debug::DebugExpression, &operations)
    }
}
