//! The record of each kind of debug-info node.

use spirv_llc_ir::debug_info::Field::{self, *};
use spirv_llc_ir::debug_info::{DebugNode, FieldValue, NodeKind};
use spirv_llc_ir::{self as ir, Md, MdNode, Metadata, dwarf};
use spirv_llc_ir_reader::codes::metadata as code;

use self::Part::{Fixed, Int, IntOr, Node, Required, Signed, Successor, Zeros};
use super::operators::signed;
use super::records::{Operand, Records};

/// What fills the next operands of a record.
#[derive(Clone, Copy)]
enum Part {
    Int(Field),
    /// A number, with what stands in for 0.
    IntOr(Field, u64),
    Signed(Field),
    /// A number plus one, or 0 for none.
    Successor(Field),
    Node(Field),
    /// A node that cannot be left out.
    Required(Field),
    Fixed(u64),
    /// So many fields that we do not keep.
    Zeros(usize),
}

/// The first language that DWARF leaves to vendors.
const UNKNOWN_LANGUAGE: u64 = 0x8000;
const FULL_DEBUG_INFO: u64 = 1;
const TAG_UNSPECIFIED_TYPE: u64 = 0x3B;

/// A record's code, the bits of its first operand that give its revision, and its other operands.
#[rustfmt::skip]
fn layout(kind: NodeKind) -> (u32, u64, &'static [Part]) {
    match kind {
        NodeKind::Location => (code::LOCATION, 0, &[
            Int(Line), Int(Column), Required(Scope), Node(InlinedAt), Zeros(1),
        ]),
        NodeKind::Subrange => (code::SUBRANGE, 4, &[Node(Count), Zeros(3)]),
        NodeKind::Enumerator => (code::ENUMERATOR, 4, &[Fixed(64), Node(Name), Signed(Value)]),
        NodeKind::BasicType => (code::BASIC_TYPE, 0, &[
            IntOr(Tag, dwarf::TAG_BASE_TYPE), Node(Name), Int(Size), Zeros(1), Int(Encoding),
            Zeros(1),
        ]),
        NodeKind::File => (code::FILE, 0, &[Node(Filename), Node(Directory), Zeros(2)]),
        NodeKind::DerivedType => (code::DERIVED_TYPE, 0, &[
            Int(Tag), Node(Name), Node(File), Int(Line), Node(Scope), Node(BaseType), Int(Size),
            Zeros(1), Int(Offset), Int(Flags), Zeros(1), Successor(DwarfAddressSpace), Zeros(1),
        ]),
        NodeKind::CompositeType => (code::COMPOSITE_TYPE, 2, &[
            Int(Tag), Node(Name), Node(File), Int(Line), Node(Scope), Node(BaseType), Int(Size),
            Zeros(1), Int(Offset), Int(Flags), Node(Elements), Zeros(3), Node(Identifier),
        ]),
        NodeKind::SubroutineType => (code::SUBROUTINE_TYPE, 2, &[
            Int(Flags), Node(Types), Zeros(1),
        ]),
        NodeKind::CompileUnit => (code::COMPILE_UNIT, 0, &[
            IntOr(Language, UNKNOWN_LANGUAGE), Node(File), Node(Producer), Int(IsOptimized),
            Zeros(3), Fixed(FULL_DEBUG_INFO), Node(Enums), Node(RetainedTypes), Zeros(1),
            Node(Globals), Zeros(1),
        ]),
        NodeKind::Subprogram => (code::SUBPROGRAM, 6, &[
            Node(Scope), Node(Name), Node(LinkageName), Node(File), Int(Line), Node(Type),
            Int(ScopeLine), Zeros(1), Int(SpFlags), Zeros(1), Int(Flags), Node(Unit), Zeros(2),
            Node(RetainedNodes), Zeros(2),
        ]),
        NodeKind::LexicalBlock => (code::LEXICAL_BLOCK, 0, &[
            Node(Scope), Node(File), Int(Line), Int(Column),
        ]),
        NodeKind::LexicalBlockFile => (code::LEXICAL_BLOCK_FILE, 0, &[
            Node(Scope), Node(File), Zeros(1),
        ]),
        NodeKind::Namespace => (code::NAMESPACE, 0, &[Node(Scope), Node(Name)]),
        NodeKind::GlobalVariable => (code::GLOBAL_VARIABLE, 4, &[
            Node(Scope), Node(Name), Node(LinkageName), Node(File), Int(Line), Node(Type),
            Int(IsLocal), Int(IsDefinition), Zeros(4),
        ]),
        NodeKind::LocalVariable => (code::LOCAL_VARIABLE, 2, &[
            Node(Scope), Node(Name), Node(File), Int(Line), Node(Type), Int(Arg), Int(Flags),
            Zeros(2),
        ]),
        NodeKind::Expression => (code::EXPRESSION, 6, &[]),
        NodeKind::GlobalVariableExpression => (code::GLOBAL_VARIABLE_EXPRESSION, 0, &[
            Node(Var), Node(Expr),
        ]),
    }
}

/// Adds the record of `node`. What LLVM demands and the node lacks is added to `metadata`.
pub(super) fn draft(out: &mut Records, metadata: &Metadata, node: &DebugNode) {
    let (code, revision, parts) = layout(node.kind);
    let number = |field| match node.get(field)? {
        FieldValue::Int(number) => Some(number),
        FieldValue::Node(md) => metadata.int(md),
    };
    out.number(revision | u64::from(node.is_distinct()));
    for &part in parts {
        match part {
            Int(field) => out.number(number(field).unwrap_or(0)),
            IntOr(field, other) => out.number(number(field).filter(|&it| it != 0).unwrap_or(other)),
            Signed(field) => out.number(signed(number(field).unwrap_or(0).cast_signed())),
            Successor(field) => out.number(number(field).map_or(0, |it| it.wrapping_add(1))),
            Node(field) => {
                let md = node_in(metadata, node, field);
                out.push(md.map_or(Operand::Number(0), Operand::OptionalNode));
            }
            Required(field) => out.push(node.node(field).map_or(Operand::Number(0), Operand::Node)),
            Fixed(number) => out.number(number),
            Zeros(count) => out.numbers(std::iter::repeat_n(0u32, count)),
        }
    }
    if node.kind == NodeKind::Expression {
        for &(_, value) in &node.fields {
            if let FieldValue::Int(operation) = value {
                out.number(operation);
            }
        }
    }
    out.end(code);
}

/// The node that LLVM is given for a field.
fn node_in(metadata: &Metadata, node: &DebugNode, field: Field) -> Option<Md> {
    const UNKNOWN_COUNT: u64 = u64::MAX;
    let count = |count| Some(metadata.push(MdNode::Int(ir::Type::I64, count)));
    let md = match (node.get(field), field) {
        (Some(FieldValue::Node(md)), _) => md,
        (Some(FieldValue::Int(number)), Count) => return count(number),
        (None, Count) => return count(UNKNOWN_COUNT),
        (_, Expr) => return Some(add(metadata, NodeKind::Expression, &[])),
        _ => return None,
    };
    match metadata.node(md) {
        MdNode::String(text) if text.is_empty() => None,
        MdNode::Skipped if field == Count => count(UNKNOWN_COUNT),
        MdNode::Skipped => matches!(field, Type | BaseType).then(|| unknown_type(metadata)),
        MdNode::Tuple(elements) => Some(list(metadata, field, elements).unwrap_or(md)),
        _ => Some(md),
    }
}

/// A copy of a list that LLVM would refuse for the nodes in it that were not decoded.
fn list(metadata: &Metadata, field: Field, elements: &[Option<Md>]) -> Option<Md> {
    let is_refused = |element: Option<Md>| match element.map(|md| metadata.node(md)) {
        Some(MdNode::Skipped) => true,
        // Only LLVM 23 lists static variables here too.
        Some(MdNode::Debug(node)) => field == RetainedNodes && node.kind != NodeKind::LocalVariable,
        _ => false,
    };
    elements.iter().copied().any(is_refused).then(|| {
        let kept = elements.iter().filter_map(|&element| match is_refused(element) {
            false => Some(element),
            true => (field == Types).then(|| Some(unknown_type(metadata))),
        });
        metadata.push(MdNode::Tuple(kept.collect()))
    })
}

fn unknown_type(metadata: &Metadata) -> Md {
    let name = FieldValue::Node(metadata.push(MdNode::String("unknown".into())));
    let fields = [(Tag, FieldValue::Int(TAG_UNSPECIFIED_TYPE)), (Name, name)];
    add(metadata, NodeKind::BasicType, &fields)
}

fn add(metadata: &Metadata, kind: NodeKind, fields: &[(Field, FieldValue)]) -> Md {
    metadata.push(MdNode::Debug(DebugNode { kind, fields: fields.into() }))
}
