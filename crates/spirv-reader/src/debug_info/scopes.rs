//! Compile units, functions, lexical blocks and inlining.

use spirv_llc_ir::debug_info::{Field, NodeKind, SP_DEFINITION};
use spirv_llc_ir::{AttachmentKind, Md, MdNode, Module};
use spirv_llc_mc_desc::{Opcode, SourceLanguage, shader_debug as op};

use super::entry::Role;
use super::{DebugInfo, Entry, Fields, LocalScope, MAX_CHAIN, Reader, file_node};
use crate::context::{Context, int_node, string_node, tuple};

const DW_LANG_OPENCL: u64 = 0x15;
const DW_LANG_C_PLUS_PLUS_14: u64 = 0x21;

impl Reader<'_> {
    /// Notes a function, or a block that is within one.
    pub(super) fn find_scope(&mut self, entry: Entry<'_>) {
        let file = match entry.role() {
            Some(Role::Function) => entry.path(2),
            Some(Role::Block) => entry.path(0),
            _ => return,
        };
        let mut ancestors = entry.ancestors();
        let function = ancestors.find(|scope| scope.role() != Some(Role::Block));
        let function = function.filter(|scope| scope.role() == Some(Role::Function));
        if let Some(&subprogram) = function.and_then(|function| self.nodes.get(&function.id)) {
            let node = self.nodes[&entry.id];
            self.info.scopes.insert(entry.id, LocalScope { node, subprogram, file });
        }
    }

    /// The scope that an operand names. The unit is what a declaration without one is in.
    pub(super) fn parent(&self, entry: Entry<'_>, at: usize) -> Option<Md> {
        let parent = entry.entry(at)?;
        match parent.role()? {
            Role::Function | Role::Block => Some(self.info.scopes.get(&parent.id)?.node),
            Role::Namespace => self.nodes.get(&parent.id).copied(),
            _ if parent.is(op::DebugTypeComposite) => self.nodes.get(&parent.id).copied(),
            _ => None,
        }
    }

    pub(super) fn unit_of(&self, entry: Entry<'_>) -> Md {
        let unit = entry.ancestors().find(|scope| scope.role() == Some(Role::Unit));
        unit.and_then(|unit| self.nodes.get(&unit.id).copied()).unwrap_or(self.first_unit)
    }

    fn list_of(&mut self, entry: Entry<'_>) -> Option<Md> {
        let listed = self.listed.remove(&self.nodes[&entry.id])?;
        Some(tuple(self.metadata(), listed))
    }

    pub(super) fn scope_node(&mut self, entry: Entry<'_>) -> Option<MdNode> {
        Some(match entry.role()? {
            Role::Unit => {
                let language = match SourceLanguage(entry.number(3).unwrap_or(0) as u32) {
                    SourceLanguage::OpenCL_C | SourceLanguage::Unknown => DW_LANG_OPENCL,
                    _ => DW_LANG_C_PLUS_PLUS_14,
                };
                // An enumeration's names are of use even if no variable has its type.
                let enums = std::mem::take(&mut self.enums);
                let enums = (!enums.is_empty()).then(|| tuple(self.metadata(), enums));
                Fields::default()
                    .int(Field::Language, language)
                    .node(Field::File, self.file(entry, 2))
                    .node(Field::Producer, self.string(entry, 4))
                    .node(Field::Globals, self.list_of(entry))
                    .node(Field::Enums, enums)
                    .of_kind(NodeKind::CompileUnit)
            }
            Role::Namespace => Fields::default()
                .node(Field::Name, self.string(entry, 4))
                .node(Field::Scope, self.parent(entry, 3))
                .of_kind(NodeKind::Namespace),
            Role::Function => {
                let is_signature = entry.entry(1).is_some_and(|ty| ty.is(op::DebugTypeFunction));
                let signature = self.ty(entry, 1).filter(|_| is_signature);
                // LLVM wants a declaration for a definition that is within a class.
                let is_method = entry.entry(5).is_some_and(|it| it.is(op::DebugTypeComposite));
                let parent = self.parent(entry, 5).filter(|_| !is_method);
                self.placed(entry)
                    .node(Field::Scope, parent.unwrap_or_else(|| self.file(entry, 2)))
                    .node(Field::Type, signature.unwrap_or_else(|| unknown_signature(self.module)))
                    .node(Field::LinkageName, self.string(entry, 6))
                    .int(Field::Flags, entry.flags(7))
                    .int(Field::SpFlags, entry.subprogram_flags(7))
                    .int(Field::ScopeLine, entry.number(8))
                    .node(Field::Unit, self.unit_of(entry))
                    .node(Field::RetainedNodes, self.list_of(entry))
                    .of_kind(NodeKind::Subprogram)
            }
            Role::Block => Fields::default()
                .node(Field::Scope, self.parent(entry, 3)?)
                .node(Field::File, self.file(entry, 0))
                .int(Field::Line, entry.number(1))
                .int(Field::Column, entry.number(2).filter(|&column| column <= u16::MAX.into()))
                .of_kind(NodeKind::LexicalBlock),
            Role::Inlining => self.inlining(entry)?,
            Role::Type | Role::Member => return None,
        })
    }

    fn inlining(&mut self, entry: Entry<'_>) -> Option<MdNode> {
        // The translator's version 200 has a column after the line.
        let has_column = |call: Entry<'_>| usize::from(call.constant(1).is_some());
        let scope = |call: Entry<'_>| self.info.scopes.get(&call.entry(1 + has_column(call))?.id);
        let caller = |call: &Entry<'_>| {
            let outer = call.entry(2 + has_column(*call))?;
            outer.is(op::DebugInlinedAt).then_some(outer.id)
        };

        // The whole chain must be sound, and end.
        let mut call = entry;
        let mut links = 0..MAX_CHAIN;
        while let Some(outer) = caller(&call) {
            scope(call).and(links.next()).and(self.nodes.get(&outer))?;
            call = call.entry(2 + has_column(call))?;
        }
        let subprogram = scope(call)?.subprogram;

        let column = entry.constant(1).filter(|&column| column <= u16::MAX.into());
        let fields = Fields::default()
            .int(Field::Line, entry.number(0))
            .int(Field::Column, column)
            .node(Field::Scope, scope(entry)?.node)
            .node(Field::InlinedAt, caller(&entry).map(|outer| self.nodes[&outer]));
        self.info.inlinings.insert(entry.id, (self.nodes[&entry.id], subprogram));
        Some(fields.of_kind(NodeKind::Location))
    }

    /// Finds each function's subprogram. No two may share one.
    pub(super) fn tie_functions(&mut self, entries: &[Entry<'_>]) {
        let cx = self.cx;
        let within = cx.index.functions.iter().flat_map(|span| cx.index.insts(span));
        let within = within.filter_map(|inst| Entry::of(cx, inst));
        let mut taken = hashbrown::HashSet::new();
        for entry in entries.iter().copied().chain(within) {
            let (described, function) = match entry.op {
                Some(op::DebugFunction) if entry.has_literals => (Some(entry), entry.word(9)),
                Some(op::DebugFunctionDefinition) => (entry.entry(0), entry.word(1)),
                _ => continue,
            };
            if let Some(&scope) = described.and_then(|it| self.info.scopes.get(&it.id))
                && let Some(function) = function.and_then(|id| cx.function(id))
                && self.module.functions[function].is_defined
                && scope.node == scope.subprogram
                && taken.insert(scope.node)
            {
                self.info.subprograms.entry(function).or_insert(scope);
            }
        }
    }
}

fn unknown_signature(module: &Module) -> Md {
    let types = tuple(&module.metadata, []);
    let fields = Fields::default().node(Field::Types, types);
    module.metadata.push(fields.of_kind(NodeKind::SubroutineType))
}

/// LLVM has lines only within a subprogram, so each function that has an `OpLine` gets one.
pub(super) fn from_lines(cx: &Context, module: &mut Module) -> DebugInfo {
    let mut info = DebugInfo::default();
    if !cx.index.preamble().any(|inst| inst.opcode == Opcode::String) {
        return info;
    }
    let metadata = &module.metadata;
    let mut unit = None;
    let mut files = hashbrown::HashMap::new();
    for (span, &function) in cx.index.functions.iter().zip(&cx.functions) {
        let first = cx.index.insts(span).find(|inst| inst.opcode == Opcode::Line);
        let Some(&[path, line, ..]) = first.filter(|_| span.has_body).map(|inst| inst.args) else {
            continue;
        };
        let file = *files.entry(path).or_insert_with(|| file_node(cx, metadata, path));
        let unit = *unit.get_or_insert_with(|| {
            let fields = Fields::default().int(Field::Language, DW_LANG_OPENCL);
            metadata.push(fields.node(Field::File, file).of_kind(NodeKind::CompileUnit))
        });
        let fields = Fields::default()
            .node(Field::Name, string_node(metadata, &module.functions[function].name))
            .node(Field::Scope, file)
            .node(Field::File, file)
            .int(Field::Line, u64::from(line))
            .node(Field::Type, unknown_signature(module))
            .int(Field::SpFlags, SP_DEFINITION)
            .node(Field::Unit, unit);
        let node = metadata.push(fields.of_kind(NodeKind::Subprogram));
        let scope = LocalScope { node, subprogram: node, file: path };
        info.subprograms.entry(function).or_insert(scope);
    }
    if let Some(unit) = unit {
        list_units(module, vec![unit], None);
    }
    info
}

/// Adds what LLVM looks for before it believes any debug info.
pub(super) fn list_units(module: &mut Module, units: Vec<Md>, dwarf_version: Option<u64>) {
    // How a linker merges each flag.
    const WARN: u32 = 2;
    const MAX: u32 = 7;
    let metadata = &module.metadata;
    let flag = |merge, name, value| {
        let parts =
            [int_node(metadata, merge), string_node(metadata, name), int_node(metadata, value)];
        tuple(metadata, parts)
    };
    let dwarf_version = dwarf_version.filter(|version| (2..=5).contains(version)).unwrap_or(4);
    let flags =
        vec![flag(MAX, "Dwarf Version", dwarf_version as u32), flag(WARN, "Debug Info Version", 3)];
    module
        .metadata
        .named
        .extend([("llvm.dbg.cu".into(), units), ("llvm.module.flags".into(), flags)]);
}

impl DebugInfo {
    /// Gives each function that has a subprogram its `!dbg`.
    pub(crate) fn attach_subprograms(&self, module: &mut Module) {
        for (&function, scope) in &self.subprograms {
            module.functions[function].attachments.push(AttachmentKind::Dbg, scope.node);
        }
    }
}
