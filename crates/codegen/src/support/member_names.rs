//! The names of structs' members. LLVM's types have none, so they come from debug info.

use hashbrown::HashMap;
use spirv_llc_ir::debug_info::{DebugNode, Field, NodeKind};
use spirv_llc_ir::{EntityRef, Md, MdNode, Metadata, dwarf};

/// How many base classes deep a struct is followed.
const MAX_BASES: usize = 16;
/// In [`Field::Flags`]: the member is not in the struct's memory.
const FLAG_STATIC_MEMBER: u64 = 1 << 12;

/// How a struct's type holds its base class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    /// As one member.
    Nested,
    /// Member by member, as in a constant buffer.
    Spread,
}

/// What LLVM's type and the debug info both tell of a struct.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Key {
    name: Box<str>,
    base: Base,
    member_count: usize,
}

/// The members of each struct that a module's debug info describes.
#[derive(Clone, Debug, Default)]
pub struct MemberNames {
    /// `None` where different structs have one key.
    by_struct: HashMap<Key, Option<Vec<Box<str>>>>,
}

impl MemberNames {
    /// Those in the nodes that have been decoded.
    pub fn of(metadata: &Metadata) -> Self {
        let mut names = Self::default();
        for md in (0..metadata.node_count()).map(Md::new) {
            let Some(node) = debug_node(metadata, md, NodeKind::CompositeType) else { continue };
            for base in [Base::Nested, Base::Spread] {
                names.add(name_of(metadata, node), base, members(metadata, node, base));
            }
        }
        names
    }

    fn add(&mut self, name: &str, base: Base, members: Vec<Box<str>>) {
        let key = Key { name: unqualified(name).into(), base, member_count: members.len() };
        let members = Some(members);
        self.by_struct
            .entry(key)
            .and_modify(|known| drop(known.take_if(|known| Some(&*known) != members.as_ref())))
            .or_insert(members);
    }

    /// The members of a struct, if only one has that name and so many.
    pub(crate) fn get(&self, name: &str, base: Base, member_count: usize) -> Option<&[Box<str>]> {
        self.by_struct.get(&Key { name: unqualified(name).into(), base, member_count })?.as_deref()
    }
}

/// Without template arguments, which LLVM's names lack, and scopes, which those of debug info do.
fn unqualified(name: &str) -> &str {
    let name = name.split_once('<').map_or(name, |parts| parts.0);
    name.rsplit_once("::").map_or(name, |parts| parts.1)
}

fn debug_node(metadata: &Metadata, md: Md, kind: NodeKind) -> Option<&DebugNode> {
    match metadata.node(md) {
        MdNode::Debug(node) if node.kind == kind => Some(node),
        _ => None,
    }
}

fn name_of<'m>(metadata: &'m Metadata, node: &DebugNode) -> &'m str {
    node.node(Field::Name).and_then(|name| metadata.string(name)).unwrap_or_default()
}

/// The elements of a struct that have this tag and take up memory.
fn elements<'m>(
    metadata: &'m Metadata,
    structure: &DebugNode,
    tag: u64,
) -> impl Iterator<Item = &'m DebugNode> + use<'m> {
    let list = structure.node(Field::Elements).map_or(&[][..], |list| metadata.tuple(list));
    list.iter()
        .filter_map(|&element| debug_node(metadata, element?, NodeKind::DerivedType))
        .filter(move |element| element.int(Field::Tag) == tag)
        .filter(|element| element.int(Field::Flags) & FLAG_STATIC_MEMBER == 0)
}

fn members(metadata: &Metadata, structure: &DebugNode, base: Base) -> Vec<Box<str>> {
    // HLSL gives a struct at most one base.
    let base_of = |derived: &DebugNode| {
        let inheritance = elements(metadata, derived, dwarf::TAG_INHERITANCE).next()?;
        debug_node(metadata, inheritance.node(Field::BaseType)?, NodeKind::CompositeType)
    };
    let own = |node: &DebugNode| elements(metadata, node, dwarf::TAG_MEMBER);
    let nodes: Vec<&DebugNode> = match base {
        Base::Nested => base_of(structure).into_iter().chain(own(structure)).collect(),
        Base::Spread => {
            let lineage = std::iter::successors(Some(structure), |derived| base_of(derived));
            let lineage: Vec<&DebugNode> = lineage.take(MAX_BASES).collect();
            lineage.into_iter().rev().flat_map(own).collect()
        }
    };
    nodes.into_iter().map(|node| name_of(metadata, node).into()).collect()
}
