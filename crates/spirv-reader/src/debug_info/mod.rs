//! Debug info, from `OpenCL.DebugInfo.100` and the two non-semantic sets, or from `OpLine` alone.
//!
//! It changes nothing that a program does, so what is malformed or has no node in the IR is left
//! out and is no error. Instructions name each other in any order: each first gets an empty node,
//! and the nodes are then filled.

mod declarations;
mod entry;
mod scopes;
mod types;

use hashbrown::HashMap;
use spirv_llc_ir::debug_info::{DebugNode, Field, FieldValue, NodeKind};
use spirv_llc_ir::{Function, Md, MdNode, Metadata, Module};
use spirv_llc_mc_desc::shader_debug as op;

pub(crate) use self::entry::Entry;
use crate::context::{Context, string_node};

/// How far a chain of scopes, inlined calls or types is followed. It also ends a cycle.
const MAX_CHAIN: usize = 256;

/// What bodies look up, by the ids of debug instructions.
#[derive(Default)]
pub(crate) struct DebugInfo {
    /// Functions and the blocks within them.
    pub(crate) scopes: HashMap<u32, LocalScope>,
    /// The `DILocation` of each inlined call, and the subprogram that it ends up in.
    pub(crate) inlinings: HashMap<u32, (Md, Md)>,
    pub(crate) variables: HashMap<u32, (Md, LocalScope)>,
    pub(crate) expressions: HashMap<u32, Md>,
    pub(crate) subprograms: HashMap<Function, LocalScope>,
}

#[derive(Clone, Copy)]
pub(crate) struct LocalScope {
    pub(crate) node: Md,
    pub(crate) subprogram: Md,
    /// The id of the string that names its file.
    pub(crate) file: u32,
}

/// The fields of a node that is being made. One without a value is left out.
#[derive(Default)]
pub(crate) struct Fields(Vec<(Field, FieldValue)>);

impl Fields {
    fn int(mut self, field: Field, number: impl Into<Option<u64>>) -> Self {
        self.0.extend(number.into().map(|number| (field, FieldValue::Int(number))));
        self
    }

    pub(crate) fn node(mut self, field: Field, node: impl Into<Option<Md>>) -> Self {
        self.0.extend(node.into().map(|node| (field, FieldValue::Node(node))));
        self
    }

    pub(crate) fn of_kind(self, kind: NodeKind) -> MdNode {
        MdNode::Debug(DebugNode { kind, fields: self.0.into() })
    }
}

/// The `DIFile` for the path in an `OpString`.
pub(crate) fn file_node(cx: &Context, metadata: &Metadata, string: u32) -> Md {
    let path = cx.index.string(string).unwrap_or_default();
    let parts = path.rsplit_once('/').filter(|(directory, _)| !directory.is_empty());
    let (directory, name) = parts.unwrap_or(("", &path));
    let fields = Fields::default()
        .node(Field::Filename, string_node(metadata, name))
        .node(Field::Directory, string_node(metadata, directory));
    metadata.push(fields.of_kind(NodeKind::File))
}

struct Reader<'a> {
    cx: &'a Context,
    module: &'a Module,
    /// The node of each instruction that has one.
    nodes: HashMap<u32, Md>,
    /// By the id of an `OpString`: as a string, and as a file.
    strings: HashMap<u32, Md>,
    files: HashMap<u32, Md>,
    first_unit: Md,
    /// The enumerations, until the first unit lists them.
    enums: Vec<Md>,
    /// What a unit lists of its global variables, and a subprogram of its local ones.
    listed: HashMap<Md, Vec<Md>>,
    info: DebugInfo,
}

/// Adds the debug info at module scope to `module`.
pub(crate) fn read(cx: &Context, module: &mut Module) -> DebugInfo {
    let shared = cx.index.preamble().chain(cx.index.strays());
    let entries: Vec<Entry<'_>> = shared.filter_map(|inst| Entry::of(cx, inst)).collect();
    let Some(first_unit) = entries.iter().find(|entry| entry.is(op::DebugCompilationUnit)) else {
        return scopes::from_lines(cx, module);
    };

    let metadata = &module.metadata;
    let with_nodes = entries.iter().filter(|entry| entry.role().is_some());
    let nodes: HashMap<u32, Md> = with_nodes.map(|entry| (entry.id, metadata.reserve())).collect();
    let enums = entries.iter().filter(|entry| entry.is(op::DebugTypeEnum));
    let mut reader = Reader {
        cx,
        module,
        first_unit: nodes[&first_unit.id],
        enums: enums.map(|entry| nodes[&entry.id]).collect(),
        nodes,
        strings: HashMap::new(),
        files: HashMap::new(),
        listed: HashMap::new(),
        info: DebugInfo::default(),
    };

    entries.iter().for_each(|&entry| reader.find_scope(entry));
    let globals: Vec<_> = entries.iter().filter_map(|&entry| reader.declare(entry)).collect();
    for &entry in &entries {
        if let Some(node) = reader.scope_node(entry).or_else(|| reader.type_node(entry)) {
            metadata.define(reader.nodes[&entry.id], node);
        }
    }
    reader.tie_functions(&entries);

    let units = entries.iter().filter(|entry| entry.is(op::DebugCompilationUnit));
    let units = units.map(|unit| reader.nodes[&unit.id]).collect();
    let info = reader.info;
    scopes::list_units(module, units, first_unit.number(1));
    declarations::attach_globals(cx, module, &globals);
    info
}

impl Reader<'_> {
    fn metadata(&self) -> &Metadata {
        &self.module.metadata
    }

    /// The string that an operand names, unless it is empty.
    fn string(&mut self, entry: Entry<'_>, at: usize) -> Option<Md> {
        let id = entry.word(at)?;
        if !self.strings.contains_key(&id) {
            let text = self.cx.index.string(id).filter(|text| !text.is_empty())?;
            self.strings.insert(id, string_node(self.metadata(), &text));
        }
        self.strings.get(&id).copied()
    }

    /// The file of the `DebugSource` that an operand names.
    fn file(&mut self, entry: Entry<'_>, at: usize) -> Md {
        let (cx, metadata) = (self.cx, &self.module.metadata);
        let path = entry.path(at);
        *self.files.entry(path).or_insert_with(|| file_node(cx, metadata, path))
    }

    /// What most declarations start with: a name, one more operand, a source, a line, a column and
    /// a parent.
    fn declared(&mut self, entry: Entry<'_>) -> Fields {
        self.placed(entry).node(Field::Scope, self.parent(entry, 5))
    }

    /// The same, without the parent.
    fn placed(&mut self, entry: Entry<'_>) -> Fields {
        Fields::default()
            .node(Field::Name, self.string(entry, 0))
            .node(Field::File, self.file(entry, 2))
            .int(Field::Line, entry.number(3))
    }
}
