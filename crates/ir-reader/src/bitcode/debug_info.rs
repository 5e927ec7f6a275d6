//! Where the record of each debug-info node keeps its fields.

use spirv_llc_ir::Md;
use spirv_llc_ir::debug_info::Field::{self, *};
use spirv_llc_ir::debug_info::{
    DebugNode, FieldValue, NodeKind, SP_DEFINITION, SP_LOCAL_TO_UNIT, SP_OPTIMIZED,
};

use self::Encoded::{Int, Node, RequiredNode, Rotated, Successor, Wide};
use super::codes::metadata as code;
use super::record::signed;

#[derive(Clone, Copy)]
enum Encoded {
    Int,
    /// The low word of an enumerator's value.
    Wide,
    /// As LLVM 10 and earlier wrote a signed number: a negative one is complemented, not negated.
    Rotated,
    /// A number plus one, or 0 for none.
    Successor,
    /// A node's id plus one, or 0 for none.
    Node,
    /// A node's id.
    RequiredNode,
}

/// The index, meaning and encoding of some of a record's operands.
type Layout = &'static [(usize, Field, Encoded)];

/// The kind of node that a record holds, with its fields that have never moved.
#[rustfmt::skip]
fn layout(code: u32) -> Option<(NodeKind, Layout)> {
    Some(match code {
        code::LOCATION => (NodeKind::Location,
            &[(1, Line, Int), (2, Column, Int), (3, Scope, RequiredNode), (4, InlinedAt, Node)]),
        code::SUBRANGE => (NodeKind::Subrange, &[]),
        code::ENUMERATOR => (NodeKind::Enumerator, &[(2, Name, Node)]),
        code::BASIC_TYPE => (NodeKind::BasicType, &[(1, Tag, Int), (2, Name, Node), (5, Encoding, Int)]),
        code::FILE => (NodeKind::File, &[(1, Filename, Node), (2, Directory, Node)]),
        code::DERIVED_TYPE => (NodeKind::DerivedType, &[
            (1, Tag, Int), (2, Name, Node), (3, File, Node), (4, Line, Int), (5, Scope, Node), (6, BaseType, Node),
            (10, Flags, Int), (12, DwarfAddressSpace, Successor),
        ]),
        code::COMPOSITE_TYPE => (NodeKind::CompositeType, &[
            (1, Tag, Int), (2, Name, Node), (3, File, Node), (4, Line, Int), (5, Scope, Node), (6, BaseType, Node),
            (10, Flags, Int), (11, Elements, Node), (15, Identifier, Node),
        ]),
        code::SUBROUTINE_TYPE => (NodeKind::SubroutineType, &[(1, Flags, Int), (2, Types, Node)]),
        code::COMPILE_UNIT => (NodeKind::CompileUnit, &[
            (1, Language, Int), (2, File, Node), (3, Producer, Node), (9, Enums, Node),
            (10, RetainedTypes, Node), (12, Globals, Node),
        ]),
        code::SUBPROGRAM => (NodeKind::Subprogram, &[
            (1, Scope, Node), (2, Name, Node), (3, LinkageName, Node), (4, File, Node), (5, Line, Int), (6, Type, Node),
        ]),
        code::LEXICAL_BLOCK => (NodeKind::LexicalBlock,
            &[(1, Scope, Node), (2, File, Node), (3, Line, Int), (4, Column, Int)]),
        code::LEXICAL_BLOCK_FILE => (NodeKind::LexicalBlockFile, &[(1, Scope, Node), (2, File, Node)]),
        code::NAMESPACE => (NodeKind::Namespace, &[(1, Scope, Node), (2, Name, Node)]),
        code::GLOBAL_VARIABLE => (NodeKind::GlobalVariable, &[
            (1, Scope, Node), (2, Name, Node), (3, LinkageName, Node), (4, File, Node), (5, Line, Int), (6, Type, Node),
            (7, IsLocal, Int), (8, IsDefinition, Int),
        ]),
        code::LOCAL_VARIABLE => (NodeKind::LocalVariable, &[
            (1, Scope, Node), (2, Name, Node), (3, File, Node), (4, Line, Int), (5, Type, Node), (6, Arg, Int),
            (7, Flags, Int),
        ]),
        code::EXPRESSION => (NodeKind::Expression, &[]),
        code::GLOBAL_VARIABLE_EXPRESSION => (NodeKind::GlobalVariableExpression, &[(1, Var, Node), (2, Expr, Node)]),
        _ => return None,
    })
}

/// The fields that differ between versions, which the bits of a record's first operand tell apart.
#[rustfmt::skip]
fn versioned_layout(kind: NodeKind, operands: &[u64]) -> Layout {
    let has = |bit: u32| operands.first().is_some_and(|header| header >> bit & 1 == 1);
    match kind {
        NodeKind::Subrange if has(1) || has(2) => &[(1, Count, Node)],
        NodeKind::Subrange => &[(1, Count, Int)],
        NodeKind::Enumerator if has(2) => &[(3, Value, Wide)],
        NodeKind::Enumerator => &[(1, Value, Rotated)],
        NodeKind::BasicType if has(1) => &[(3, Size, Node)],
        NodeKind::BasicType => &[(3, Size, Int)],
        NodeKind::DerivedType if has(1) => &[(7, Size, Node), (9, Offset, Node)],
        NodeKind::CompositeType if has(2) => &[(7, Size, Node), (9, Offset, Node)],
        NodeKind::DerivedType | NodeKind::CompositeType => &[(7, Size, Int), (9, Offset, Int)],
        NodeKind::Subprogram if has(2) => &[
            (7, ScopeLine, Int), (9, SpFlags, Int), (11, Flags, Int), (12, Unit, Node), (15, RetainedNodes, Node),
        ],
        NodeKind::Subprogram => &[
            (9, ScopeLine, Int), (13, Flags, Int), (15, Unit, Node), (18, RetainedNodes, Node),
        ],
        _ => &[],
    }
}

/// The node in a record, if it is of a kind that we keep. `node` gives the node of an id.
pub(super) fn decode(
    code: u32,
    operands: &[u64],
    mut node: impl FnMut(u64) -> Option<Md>,
) -> Option<DebugNode> {
    let (kind, fixed) = layout(code)?;
    if kind == NodeKind::Expression {
        let fields =
            operands.iter().skip(1).map(|&number| (Operation, FieldValue::Int(number))).collect();
        return Some(DebugNode { kind, fields });
    }
    let fields = fixed.iter().chain(versioned_layout(kind, operands)).filter_map(
        |&(index, field, encoded)| {
            let operand = *operands.get(index)?;
            let value = match encoded {
                Int => FieldValue::Int(operand),
                Wide => FieldValue::Int(wide_enumerator(operands[0], operands[1], signed(operand))),
                Rotated => {
                    FieldValue::Int(if operand & 1 == 0 { operand >> 1 } else { !(operand >> 1) })
                }
                Successor => FieldValue::Int(operand.checked_sub(1)?),
                Node => FieldValue::Node(node(operand.checked_sub(1)?)?),
                RequiredNode => FieldValue::Node(node(operand)?),
            };
            Some((field, value))
        },
    );
    let flags = (kind == NodeKind::Subprogram).then(|| separate_flags(operands)).flatten();
    Some(DebugNode {
        kind,
        fields: fields.chain(flags.map(|flags| (SpFlags, FieldValue::Int(flags)))).collect(),
    })
}

/// The flags of a subprogram of LLVM 7, which has an operand for each.
fn separate_flags(operands: &[u64]) -> Option<u64> {
    let flag =
        |index, flag: u64| operands.get(index).map(|&is_set| if is_set == 0 { 0 } else { flag });
    operands.first().filter(|&header| header & 4 == 0)?;
    Some(flag(7, SP_LOCAL_TO_UNIT)? | flag(8, SP_DEFINITION)? | flag(14, SP_OPTIMIZED)?)
}

fn wide_enumerator(header: u64, width: u64, low_word: i64) -> u64 {
    let is_unsigned = header & 2 != 0;
    let unused = if is_unsigned { 0 } else { 64 - width.clamp(1, 64) };
    (low_word << unused >> unused) as u64
}
