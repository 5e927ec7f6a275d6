//! The types of the source program.

use spirv_llc_ir::debug_info::{Field, NodeKind};
use spirv_llc_ir::dwarf::TAG_BASE_TYPE;
use spirv_llc_ir::{Md, MdNode, Type};
use spirv_llc_mc_desc::{DebugInfoFlags as Flag, StorageClass, shader_debug as op};

use super::entry::Role;
use super::{Entry, Fields, MAX_CHAIN, Reader};
use crate::context::tuple;

// DWARF's tags.
const ARRAY: u64 = 0x01;
const ENUMERATION: u64 = 0x04;
const MEMBER: u64 = 0x0D;
const POINTER: u64 = 0x0F;
const REFERENCE: u64 = 0x10;
const TYPEDEF: u64 = 0x16;
const INHERITANCE: u64 = 0x1C;
const UNSPECIFIED: u64 = 0x3B;
const RVALUE_REFERENCE: u64 = 0x42;
/// By `DebugCompositeType`: class, struct, union.
const COMPOSITES: [u64; 3] = [0x02, 0x13, 0x17];
/// By `DebugTypeQualifier`: const, volatile, restrict, atomic.
const QUALIFIERS: [u64; 4] = [0x26, 0x35, 0x37, 0x47];

/// DWARF's encodings, by `DebugBaseTypeAttributeEncoding`. The first is unspecified.
const ENCODINGS: [u64; 8] = [0, 0x01, 0x02, 0x04, 0x05, 0x06, 0x07, 0x08];

const FLAG_VECTOR: u64 = 1 << 11;
/// The flags of a reference, which its tag says.
const REFERENCE_FLAGS: u64 = 3 << 13;

/// The storage classes, by the address spaces that DWARF's pointers name.
const SPACES: [StorageClass; 5] = [
    StorageClass::Function,
    StorageClass::CrossWorkgroup,
    StorageClass::UniformConstant,
    StorageClass::Workgroup,
    StorageClass::Generic,
];

/// The translator's `DebugTypeSubrange`, of version 200, has an array's length here.
const SUBRANGE_COUNT: usize = 2;

fn pick(table: &[u64], number: Option<u64>) -> u64 {
    number.and_then(|number| table.get(number as usize)).copied().unwrap_or(table[0])
}

/// The lengths of an array's dimensions, or of a vector.
fn lengths(array: Entry<'_>) -> impl Iterator<Item = Option<u64>> {
    (1..array.operands.len()).take(MAX_CHAIN).map(move |at| match array.entry(at) {
        _ if array.is(op::DebugTypeVector) => array.number(at),
        Some(range) => range.constant(SUBRANGE_COUNT).filter(|_| range.op.is_none()),
        None => array.constant(at),
    })
}

impl Reader<'_> {
    /// The type that an operand names. `None` is `void`.
    pub(super) fn ty(&self, entry: Entry<'_>, at: usize) -> Option<Md> {
        let ty = entry.entry(at).filter(|ty| ty.role() == Some(Role::Type))?;
        self.nodes.get(&ty.id).copied()
    }

    /// The same, where LLVM must have one.
    pub(super) fn some_type(&self, entry: Entry<'_>, at: usize) -> Md {
        self.ty(entry, at).unwrap_or_else(|| {
            let fields = Fields::default().int(Field::Tag, UNSPECIFIED);
            self.metadata().push(fields.of_kind(NodeKind::BasicType))
        })
    }

    /// A type's size in bits. SPIR-V leaves those of pointers and arrays to be worked out.
    fn size(&self, mut ty: Entry<'_>) -> Option<u64> {
        let mut count = 1u64;
        for _ in 0..MAX_CHAIN {
            let own = match ty.op? {
                op::DebugTypeBasic => ty.constant(1)?,
                op::DebugTypeEnum => ty.constant(6)?,
                op::DebugTypeComposite => ty.constant(7)?,
                op::DebugTypePointer => self.module.types.bits(Type::PTR),
                op::DebugTypeVector => {
                    count = count.checked_mul(ty.number(1)?.next_power_of_two())?;
                    ty = ty.entry(0)?;
                    continue;
                }
                op::DebugTypeArray => {
                    count =
                        lengths(ty).try_fold(count, |count, length| count.checked_mul(length?))?;
                    ty = ty.entry(0)?;
                    continue;
                }
                op::DebugTypeQualifier | op::DebugTypedef => {
                    ty = ty.entry(usize::from(ty.is(op::DebugTypedef)))?;
                    continue;
                }
                _ => return None,
            };
            return own.checked_mul(count);
        }
        None
    }

    pub(super) fn type_node(&mut self, entry: Entry<'_>) -> Option<MdNode> {
        let derived =
            |fields: Fields, tag| fields.int(Field::Tag, tag).of_kind(NodeKind::DerivedType);
        let based = Fields::default().node(Field::BaseType, self.ty(entry, 0));
        Some(match entry.op? {
            op::DebugTypeBasic => {
                let fields = Fields::default().node(Field::Name, self.string(entry, 0));
                match pick(&ENCODINGS, entry.number(2)) {
                    0 => fields.int(Field::Tag, UNSPECIFIED),
                    encoding => {
                        fields.int(Field::Tag, TAG_BASE_TYPE).int(Field::Encoding, encoding)
                    }
                }
                .int(Field::Size, entry.constant(1))
                .of_kind(NodeKind::BasicType)
            }
            op::DebugTypePointer => {
                let tag = match () {
                    _ if entry.has_flag(2, Flag::FlagLValueReference) => REFERENCE,
                    _ if entry.has_flag(2, Flag::FlagRValueReference) => RVALUE_REFERENCE,
                    _ => POINTER,
                };
                let space = SPACES.iter().position(|class| entry.number(1) == Some(class.0.into()));
                let fields = based
                    .int(Field::Size, self.size(entry))
                    .int(Field::Flags, entry.flags(2) & !REFERENCE_FLAGS)
                    .int(Field::DwarfAddressSpace, space.map(|space| space as u64));
                derived(fields, tag)
            }
            op::DebugTypeQualifier => derived(based, pick(&QUALIFIERS, entry.number(1))),
            op::DebugTypedef => {
                derived(self.declared(entry).node(Field::BaseType, self.ty(entry, 1)), TYPEDEF)
            }
            op::DebugTypeMember => {
                // Only the set with literals names the parent.
                let at = 5 + usize::from(entry.has_literals);
                let fields = self
                    .placed(entry)
                    .node(Field::BaseType, self.some_type(entry, 1))
                    .int(Field::Offset, entry.constant(at))
                    .int(Field::Size, entry.constant(at + 1))
                    .int(Field::Flags, entry.flags(at + 2));
                derived(fields, MEMBER)
            }
            op::DebugTypeInheritance => {
                let at = usize::from(entry.has_literals);
                let fields = Fields::default()
                    .node(Field::BaseType, self.some_type(entry, at))
                    .int(Field::Offset, entry.constant(at + 1))
                    .int(Field::Flags, entry.flags(at + 3));
                derived(fields, INHERITANCE)
            }
            op::DebugTypeFunction => {
                let types = (1..entry.operands.len()).map(|at| self.ty(entry, at)).collect();
                Fields::default()
                    .int(Field::Flags, entry.flags(0))
                    .node(Field::Types, self.metadata().push(MdNode::Tuple(types)))
                    .of_kind(NodeKind::SubroutineType)
            }
            _ => self.composite(entry)?.of_kind(NodeKind::CompositeType),
        })
    }

    fn composite(&mut self, entry: Entry<'_>) -> Option<Fields> {
        let metadata = &self.module.metadata;
        let (fields, elements): (Fields, Vec<Md>) = match entry.op? {
            op::DebugTypeArray | op::DebugTypeVector => {
                let range = |length: Option<u64>| {
                    let count = length.filter(|&length| length > 0).unwrap_or(u64::MAX);
                    metadata.push(
                        Fields::default().int(Field::Count, count).of_kind(NodeKind::Subrange),
                    )
                };
                let fields = Fields::default()
                    .int(Field::Tag, ARRAY)
                    .node(Field::BaseType, self.some_type(entry, 0))
                    .int(Field::Flags, entry.is(op::DebugTypeVector).then_some(FLAG_VECTOR));
                (fields, lengths(entry).map(range).collect())
            }
            op::DebugTypeEnum => {
                let enumerator = |at: usize| {
                    let fields = Fields::default()
                        .int(Field::Value, entry.constant(at))
                        .node(Field::Name, self.string(entry, at + 1));
                    metadata.push(fields.of_kind(NodeKind::Enumerator))
                };
                let enumerators = (8..entry.operands.len()).step_by(2).map(enumerator).collect();
                let fields = self
                    .declared(entry)
                    .int(Field::Tag, ENUMERATION)
                    .node(Field::BaseType, self.ty(entry, 1))
                    .int(Field::Flags, entry.flags(7));
                (fields, enumerators)
            }
            op::DebugTypeComposite => {
                let members = (9..entry.operands.len()).filter_map(|at| entry.entry(at));
                let members = members.filter(|member| member.role() == Some(Role::Member));
                let members =
                    members.filter_map(|member| self.nodes.get(&member.id).copied()).collect();
                let fields = self
                    .declared(entry)
                    .int(Field::Tag, pick(&COMPOSITES, entry.number(1)))
                    .node(Field::Identifier, self.string(entry, 6))
                    .int(Field::Flags, entry.flags(8));
                (fields, members)
            }
            _ => return None,
        };
        Some(
            fields
                .int(Field::Size, self.size(entry))
                .node(Field::Elements, tuple(metadata, elements)),
        )
    }
}
