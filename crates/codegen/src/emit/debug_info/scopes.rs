//! Files, compile units, functions, lexical blocks and inlining.

use spirv_llc_ir::debug_info::{DebugNode, Field, NodeKind};
use spirv_llc_ir::{Function, Md, Type};
use spirv_llc_mc_desc::{Id, SectionKind, SourceLanguage, shader_debug};

use super::dwarf::{self, Tag};
use super::writer::Operand::{self, Number};
use super::writer::{Operands, Writer};
use crate::support::error::Result;
use crate::support::options::DebugFlavour;

/// The name under which a module lists its compile units.
pub(super) const UNITS: &str = "llvm.dbg.cu";

/// The version of the format that the translator writes and expects.
const FORMAT_VERSION: u32 = 1 << 16;
const DEFAULT_DWARF_VERSION: u64 = 4;

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\']) || path.as_bytes().get(1) == Some(&b':')
}

impl Writer<'_, '_> {
    /// The `OpString` for the file in a node's field.
    fn path(&mut self, node: Option<&DebugNode>) -> Result<Id> {
        let Some(file) = self.node(node.and_then(|node| node.node(Field::File)), NodeKind::File)
        else {
            return self.string(&self.registry.program.module.source_filename);
        };
        match (self.text(file, Field::Directory), self.text(file, Field::Filename)) {
            (directory, name) if directory.is_empty() || is_absolute(name) => self.string(name),
            (directory, name) => {
                self.string(&format!("{}/{name}", directory.trim_end_matches('/')))
            }
        }
    }

    fn source(&mut self, node: Option<&DebugNode>) -> Result<Id> {
        let describe = |this: &mut Self| {
            let path = this.path(node)?;
            this.share(shader_debug::DebugSource, &[path.into()])
        };
        match node
            .and_then(|node| node.node(Field::File))
            .filter(|&md| self.node(Some(md), NodeKind::File).is_some())
        {
            Some(file) => self.once(file, describe),
            None => describe(self),
        }
    }

    pub(super) fn file_of_scope(&mut self, scope: Md) -> Result<Id> {
        let scope = self.metadata.debug(scope);
        if self.is_non_semantic() { self.source(scope) } else { self.path(scope) }
    }

    /// The operands Source, Line and Column.
    pub(super) fn place(&mut self, node: &DebugNode) -> Result<[Operand; 3]> {
        let [line, column] =
            [Field::Line, Field::Column].map(|field| Number(node.int(field) as u32));
        Ok([self.source(Some(node))?.into(), line, column])
    }

    /// The operand Parent.
    pub(super) fn parent(&mut self, node: &DebugNode) -> Result<Operand> {
        let scope = node.node(Field::Scope).filter(|&md| {
            self.metadata.debug(md).is_some_and(|scope| scope.kind != NodeKind::File)
        });
        self.scope(scope.or(node.node(Field::Unit))).map(Operand::Id)
    }

    /// A lexical scope. What is none stands for the first compile unit.
    pub(super) fn scope(&mut self, md: Option<Md>) -> Result<Id> {
        let found = match md.zip(md.and_then(|md| self.metadata.debug(md))) {
            Some((md, node)) => self.nested(|this| this.scope_of_node(md, node))?.flatten(),
            None => None,
        };
        found.map_or_else(|| self.first_unit(), Ok)
    }

    fn scope_of_node(&mut self, md: Md, node: &DebugNode) -> Result<Option<Id>> {
        Ok(Some(match node.kind {
            NodeKind::CompileUnit => self.once(md, |this| this.unit(Some(node)))?,
            NodeKind::Subprogram => self.subprogram(md, node)?,
            NodeKind::LexicalBlock | NodeKind::Namespace => {
                self.once(md, |this| this.lexical_block(node))?
            }
            // It changes only the file, which each line names.
            NodeKind::LexicalBlockFile => {
                self.once(md, |this| this.scope(node.node(Field::Scope)))?
            }
            NodeKind::CompositeType if matches!(dwarf::tag(node), Tag::Composite(_)) => {
                return self.composite_scope(md);
            }
            _ => return Ok(None),
        }))
    }

    fn first_unit(&mut self) -> Result<Id> {
        let first = self.metadata.named(UNITS).first().copied();
        match first.zip(self.node(first, NodeKind::CompileUnit)) {
            Some((md, unit)) => self.once(md, |this| this.unit(Some(unit))),
            None => self.unit(None),
        }
    }

    fn unit(&mut self, node: Option<&DebugNode>) -> Result<Id> {
        let metadata = self.metadata;
        let mut flags = metadata.named("llvm.module.flags").iter();
        let flag = flags.find(|&&flag| metadata.string_at(flag, 1) == Some("Dwarf Version"));
        let dwarf_version =
            flag.and_then(|&flag| metadata.int_at(flag, 2)).unwrap_or(DEFAULT_DWARF_VERSION);
        let language = node.map_or(SourceLanguage::Unknown, dwarf::language);
        let source = self.source(node)?.into();
        let mut operands = Operands::from_slice(&[
            Number(FORMAT_VERSION),
            Number(dwarf_version as u32),
            source,
            Number(language.0),
        ]);
        if self.flavour == DebugFlavour::Shader200 {
            operands.push(
                self.string(node.map_or("", |node| self.text(node, Field::Producer)))?.into(),
            );
        }
        self.share(shader_debug::DebugCompilationUnit, &operands)
    }

    fn lexical_block(&mut self, node: &DebugNode) -> Result<Id> {
        let mut operands = Operands::from_slice(&self.place(node)?);
        operands.push(self.parent(node)?);
        if node.kind == NodeKind::Namespace {
            operands.push(self.name(node, Field::Name)?);
            if self.flavour == DebugFlavour::Shader200 {
                // Whether the namespace is inline.
                operands.push(self.registry.number(Type::I1, 0)?.into());
            }
        }
        self.define(shader_debug::DebugLexicalBlock, &operands)
    }

    fn subprogram(&mut self, md: Md, node: &DebugNode) -> Result<Id> {
        if let Some(&id) = self.described.nodes.get(&md) {
            return Ok(id);
        }
        let parent = self.parent(node)?;
        let ty = self.signature(node.node(Field::Type))?;
        // A function may return a type that it declares, and is then described by now.
        self.once(md, |this| {
            let mut operands = Operands::from_slice(&[this.name(node, Field::Name)?, ty.into()]);
            operands.extend(this.place(node)?);
            operands.extend([parent, this.name(node, Field::LinkageName)?]);
            operands
                .extend([Number(dwarf::flags(node).0), Number(node.int(Field::ScopeLine) as u32)]);
            if this.is_non_semantic() {
                return this.define(shader_debug::DebugFunction, &operands);
            }
            operands.push(this.none()?.into());
            let id = this.define(shader_debug::DebugFunction, &operands)?;
            let last_word = this.registry.module[SectionKind::DebugInfo].words().len() - 1;
            this.described.function_operands.insert(id, last_word);
            Ok(id)
        })
    }

    /// Describes a function that the module defines, with the variables that it has lost to
    /// optimisation.
    pub(super) fn definition(&mut self, subprogram: Md, function: Function) -> Result<Id> {
        let id = self.scope(Some(subprogram))?;
        self.described.subprograms.insert(function, subprogram);
        if let Some(at) = self.described.function_operands.remove(&id) {
            self.registry.module[SectionKind::DebugInfo].words_mut()[at] =
                self.registry.function(function).0;
        }
        let retained = self
            .metadata
            .debug(subprogram)
            .map_or(&[][..], |node| self.list(node, Field::RetainedNodes));
        for &variable in retained.iter().flatten() {
            if self.node(Some(variable), NodeKind::LocalVariable).is_some() {
                self.local_variable(variable)?;
            }
        }
        Ok(id)
    }

    /// The call that a `DILocation` describes.
    pub(super) fn inlined_at(&mut self, md: Md) -> Result<Id> {
        let Some(location) = self.metadata.location(md) else { return self.none() };
        self.once(md, |this| {
            let mut operands = Operands::from_slice(&[
                Number(location.line),
                this.scope(Some(location.scope))?.into(),
            ]);
            if let Some(outer) =
                location.inlined_at.filter(|&outer| this.metadata.location(outer).is_some())
            {
                operands.extend(this.nested(|this| this.inlined_at(outer))?.map(Operand::Id));
            }
            this.define(shader_debug::DebugInlinedAt, &operands)
        })
    }

    /// Describes each unit, with the types and variables that it lists.
    pub(super) fn unit_contents(&mut self) -> Result<()> {
        for &md in self.metadata.named(UNITS) {
            let Some(unit) = self.node(Some(md), NodeKind::CompileUnit) else { continue };
            self.scope(Some(md))?;
            for &ty in
                self.list(unit, Field::Enums).iter().chain(self.list(unit, Field::RetainedTypes))
            {
                self.ty(ty)?;
            }
            for &variable in self.list(unit, Field::Globals).iter().flatten() {
                self.global_variable(variable, None)?;
            }
        }
        Ok(())
    }

    pub(super) fn entry_points(&mut self) -> Result<()> {
        if !self.is_non_semantic() {
            return Ok(());
        }
        for entry_point in &self.registry.program.info.entry_points {
            let Some(&subprogram) = self.described.subprograms.get(&entry_point.function) else {
                continue;
            };
            let unit = self.metadata.debug(subprogram).and_then(|node| node.node(Field::Unit));
            let Some(node) = self.node(unit, NodeKind::CompileUnit) else { continue };
            let function = self.scope(Some(subprogram))?.into();
            let unit = self.scope(unit)?.into();
            let operands =
                [function, unit, self.name(node, Field::Producer)?, self.string("")?.into()];
            self.define(shader_debug::DebugEntryPoint, &operands)?;
        }
        Ok(())
    }
}
