//! Types.
//!
//! A non-semantic instruction cannot name a later one, so inside a struct any mention of that
//! struct is a forward declaration of the same name.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::debug_info::{DebugNode, Field, NodeKind};
use spirv_llc_ir::{Md, Type};
use spirv_llc_mc_desc::{
    Capability, DebugBaseTypeAttributeEncoding as Encoding, DebugCompositeType, DebugInfoFlags, Id,
    StorageClass, shader_debug,
};

use super::dwarf::{self, FLAG_FORWARD_DECLARATION, FLAG_VECTOR, Tag};
use super::writer::Operand::{self, Number};
use super::writer::{MAX_LIST, Operands, Writer};
use crate::support::error::Result;
use crate::support::options::DebugFlavour;
use crate::target::requirements::Need;

/// The most lanes that `DebugTypeVector` takes.
const MAX_LANES: u64 = 4;

#[derive(Default)]
pub(super) struct DescribedTypes {
    finished: HashMap<Md, Id>,
    /// Types that lead to the forward declaration of an open struct. They are described again once
    /// it is closed.
    provisional: HashMap<Md, Id>,
    /// Counts each use of such a declaration or type.
    provisional_uses: usize,
    /// The structs whose members are being described.
    open: HashSet<Md>,
    composites: HashSet<Id>,
    signatures: HashSet<Id>,
    /// The name of the first typedef of each type.
    typedef_names: HashMap<Md, Md>,
}

impl<'a> Writer<'_, 'a> {
    fn types(&mut self) -> &mut DescribedTypes {
        &mut self.described.types
    }

    /// A type. What is none is `void`.
    pub(super) fn ty(&mut self, md: Option<Md>) -> Result<Id> {
        let Some(md) = md else { return self.unspecified("void", 0) };
        let types = self.types();
        if let Some(&id) = types.finished.get(&md) {
            return Ok(id);
        }
        if let Some(&id) = types.provisional.get(&md) {
            types.provisional_uses += 1;
            return Ok(id);
        }
        let uses_before = types.provisional_uses;
        let described = match self.metadata.debug(md) {
            Some(node) => self.nested(|this| this.describe_type(md, node))?,
            None => None,
        };
        let Some(id) = described else { return self.unspecified("unknown", 0) };
        let types = self.types();
        let is_provisional = types.provisional_uses != uses_before && !types.open.is_empty();
        if !types.finished.contains_key(&md) {
            if is_provisional { &mut types.provisional } else { &mut types.finished }
                .insert(md, id);
        }
        Ok(id)
    }

    /// A struct as the parent of what it declares.
    pub(super) fn composite_scope(&mut self, md: Md) -> Result<Option<Id>> {
        let id = self.ty(Some(md))?;
        Ok(self.types().composites.contains(&id).then_some(id))
    }

    fn describe_type(&mut self, md: Md, node: &DebugNode) -> Result<Id> {
        let size = self.number(node, Field::Size).unwrap_or(0);
        match (node.kind, dwarf::tag(node)) {
            (NodeKind::BasicType, _) => self.basic_type(node),
            (NodeKind::SubroutineType, _) => self.function_type(Some(node)),
            (NodeKind::CompositeType, Tag::Composite(tag)) => self.composite(md, node, tag),
            (NodeKind::CompositeType, Tag::Enumeration) if size > 0 => self.enumeration(node, size),
            (NodeKind::CompositeType, Tag::Array) => self.array(node, size),
            (NodeKind::DerivedType, Tag::Pointer(flags)) => {
                let operands =
                    [self.base_type(node)?, Number(self.storage_class(node)?.0), Number(flags.0)];
                self.share(shader_debug::DebugTypePointer, &operands)
            }
            (NodeKind::DerivedType, Tag::Qualifier(qualifier)) => {
                let operands = [self.base_type(node)?, Number(qualifier.0)];
                self.share(shader_debug::DebugTypeQualifier, &operands)
            }
            (NodeKind::DerivedType, Tag::Typedef) => self.typedef(node),
            _ => self.unspecified(self.text(node, Field::Name), size),
        }
    }

    fn base_type(&mut self, node: &DebugNode) -> Result<Operand> {
        self.ty(node.node(Field::BaseType)).map(Operand::Id)
    }

    /// The operands Name, the one that `second` gives, Source, Line, Column and Parent.
    fn declared_type(
        &mut self,
        node: &DebugNode,
        second: impl FnOnce(&mut Self, &DebugNode) -> Result<Operand>,
    ) -> Result<Operands> {
        let mut operands =
            Operands::from_slice(&[self.name(node, Field::Name)?, second(self, node)?]);
        operands.extend(self.place(node)?);
        operands.push(self.parent(node)?);
        Ok(operands)
    }

    /// The validator takes a typedef only of a basic type. Any other gives way to its base, and
    /// names it if need be.
    fn typedef(&mut self, node: &DebugNode) -> Result<Id> {
        if let Some(basic) = self.basic_type_behind(node) {
            let operands =
                self.declared_type(node, |this, _| this.basic_type(basic).map(Operand::Id))?;
            return self.share(shader_debug::DebugTypedef, &operands);
        }
        let base = node.node(Field::BaseType);
        if let Some((base, name)) = base.zip(node.node(Field::Name)) {
            self.types().typedef_names.entry(base).or_insert(name);
        }
        self.ty(base)
    }

    fn basic(&mut self, name: &str, size: u64, encoding: Encoding) -> Result<Id> {
        let mut operands =
            Operands::from_slice(&[self.string(name)?.into(), self.constant(size)?.into()]);
        operands.push(Number(encoding.0));
        operands.extend(self.is_non_semantic().then_some(Number(DebugInfoFlags::None.0)));
        self.share(shader_debug::DebugTypeBasic, &operands)
    }

    fn basic_type(&mut self, node: &DebugNode) -> Result<Id> {
        self.basic(
            self.text(node, Field::Name),
            self.number(node, Field::Size).unwrap_or(0),
            dwarf::encoding(node),
        )
    }

    /// Stands for a type that SPIR-V cannot describe.
    fn unspecified(&mut self, name: &str, size: u64) -> Result<Id> {
        self.basic(name, size, Encoding::Unspecified)
    }

    fn storage_class(&mut self, pointer: &DebugNode) -> Result<StorageClass> {
        let target = self.registry.program.target;
        Ok(match target.storage_class(pointer.int(Field::DwarfAddressSpace) as u32) {
            // As a literal it needs its capability, like any other use.
            Some(StorageClass::Generic) if !self.is_non_semantic() => {
                match Need::from(Capability::GenericPointer) {
                    need if need.is_met_by(target) => {
                        self.registry.requirements.require(need).map(|()| StorageClass::Generic)?
                    }
                    _ => StorageClass::CrossWorkgroup,
                }
            }
            Some(
                StorageClass::CodeSectionINTEL
                | StorageClass::DeviceOnlyINTEL
                | StorageClass::HostOnlyINTEL,
            )
            | None => StorageClass::CrossWorkgroup,
            Some(StorageClass::StorageBuffer) if !self.is_non_semantic() => StorageClass::Uniform,
            Some(class) => class,
        })
    }

    /// The type of a function, whatever the node.
    pub(super) fn signature(&mut self, md: Option<Md>) -> Result<Id> {
        let id = md.map(|md| self.ty(Some(md))).transpose()?;
        id.filter(|id| self.types().signatures.contains(id))
            .map_or_else(|| self.function_type(None), Ok)
    }

    fn function_type(&mut self, node: Option<&DebugNode>) -> Result<Id> {
        let types = node.map_or(&[][..], |node| self.list(node, Field::Types));
        let result = match types.first() {
            Some(&result @ Some(_)) => self.ty(result)?,
            _ => self.registry.ty(Type::VOID)?,
        };
        let mut operands = Operands::from_slice(&[
            Number(node.map_or(0, |node| dwarf::flags(node).0)),
            result.into(),
        ]);
        // A null parameter stands for `...`.
        for &param in types.iter().skip(1).flatten().take(MAX_LIST) {
            operands.push(self.ty(Some(param))?.into());
        }
        let id = self.share(shader_debug::DebugTypeFunction, &operands)?;
        self.types().signatures.insert(id);
        Ok(id)
    }

    fn array(&mut self, node: &DebugNode, size: u64) -> Result<Id> {
        let count = |&range: &Option<Md>| {
            let count = self.number(self.node(range, NodeKind::Subrange)?, Field::Count)?;
            u32::try_from(count).ok().filter(|&count| count > 0)
        };
        // The non-semantic set has 0 for a length that is not known. The other has nothing.
        let unknown = self.is_non_semantic().then_some(0);
        let counts = self
            .list(node, Field::Elements)
            .iter()
            .take(MAX_LIST)
            .map(|range| count(range).or(unknown));
        let Some(counts) = counts.collect::<Option<Vec<u32>>>().filter(|counts| !counts.is_empty())
        else {
            return self.unspecified("array", size);
        };
        if let (&[lanes], true) = (&counts[..], node.int(Field::Flags) & FLAG_VECTOR != 0)
            && (1..=MAX_LANES).contains(&lanes.into())
            && let Some(lane) = self.basic_type_behind(node)
        {
            let operands = [self.basic_type(lane)?.into(), Number(lanes)];
            return self.share(shader_debug::DebugTypeVector, &operands);
        }
        if self.flavour == DebugFlavour::Shader200 {
            return self.unspecified("array", size);
        }
        let mut operands = Operands::from_slice(&[self.base_type(node)?]);
        for count in counts {
            operands.push(self.constant(count.into())?.into());
        }
        self.share(shader_debug::DebugTypeArray, &operands)
    }

    /// The basic type that a node's base type is, under a few typedefs.
    fn basic_type_behind(&self, node: &DebugNode) -> Option<&'a DebugNode> {
        const MAX_ALIASES: usize = 8;
        let next = |&md: &Md| {
            let alias = self.node(Some(md), NodeKind::DerivedType)?;
            alias.node(Field::BaseType).filter(|_| dwarf::tag(alias) == Tag::Typedef)
        };
        let mut chain = std::iter::successors(node.node(Field::BaseType), next).take(MAX_ALIASES);
        chain.find_map(|md| self.node(Some(md), NodeKind::BasicType))
    }

    fn enumeration(&mut self, node: &DebugNode, size: u64) -> Result<Id> {
        let mut operands =
            self.declared_type(node, |this, node| match node.node(Field::BaseType) {
                Some(_) => this.base_type(node),
                None => this.none().map(Operand::Id),
            })?;
        operands.extend([self.constant(size)?.into(), Number(dwarf::flags(node).0)]);
        for &md in self.list(node, Field::Elements).iter().take(MAX_LIST) {
            let Some(enumerator) = self.node(md, NodeKind::Enumerator) else { continue };
            let value = match enumerator.int(Field::Value) {
                value if size <= 32 || value <= u32::MAX.into() => {
                    self.constant(u64::from(value as u32))?
                }
                value if self.registry.program.target.is_opencl() => {
                    self.registry.number(Type::I64, value)?
                }
                // A shader would need a capability for it.
                _ => continue,
            };
            operands.extend([value.into(), self.name(enumerator, Field::Name)?]);
        }
        self.share(shader_debug::DebugTypeEnum, &operands)
    }

    fn composite(&mut self, md: Md, node: &DebugNode, tag: DebugCompositeType) -> Result<Id> {
        let mut operands = self.declared_type(node, |_, _| Ok(Number(tag.0)))?;
        // Its parent may hold it.
        if let Some(&id) = self.types().finished.get(&md) {
            return Ok(id);
        }
        if let (None, Some(&name)) = (node.node(Field::Name), self.types().typedef_names.get(&md)) {
            operands[0] = self.string(self.metadata.string(name).unwrap_or_default())?.into();
        }
        operands.push(self.name(node, Field::Identifier)?);
        let flags = dwarf::flags(node);
        let id = if node.int(Field::Flags) & FLAG_FORWARD_DECLARATION != 0
            || !self.types().open.insert(md)
        {
            self.types().provisional_uses += usize::from(self.described.types.open.contains(&md));
            let size = if self.is_non_semantic() { self.constant(0)? } else { self.none()? };
            operands.extend([size.into(), Number((flags | DebugInfoFlags::FlagFwdDecl).0)]);
            self.share(shader_debug::DebugTypeComposite, &operands)?
        } else {
            operands.extend([self.bits(node, Field::Size)?, Number(flags.0)]);
            let id = self.with_members(node, operands)?;
            let types = self.types();
            types.open.remove(&md);
            types.provisional.remove(&md);
            types.finished.insert(md, id);
            if types.open.is_empty() {
                types.provisional = HashMap::new();
            }
            id
        };
        self.types().composites.insert(id);
        Ok(id)
    }

    /// Defines a struct. Its members come before it in the non-semantic set, and in the other,
    /// naming it, after.
    fn with_members(&mut self, node: &DebugNode, mut operands: Operands) -> Result<Id> {
        let id = self.registry.module.fresh_id();
        let mut later = Vec::new();
        for &md in self.list(node, Field::Elements).iter().take(MAX_LIST) {
            let Some(member) = self.node(md, NodeKind::DerivedType) else { continue };
            // A base class is described as a member without a name, as which debuggers show it.
            if !matches!(dwarf::tag(member), Tag::Member | Tag::Inheritance) {
                continue;
            }
            let mut words =
                Operands::from_slice(&[self.name(member, Field::Name)?, self.base_type(member)?]);
            words.extend(self.place(member)?);
            words.extend((!self.is_non_semantic()).then_some(id.into()));
            words.extend([self.bits(member, Field::Offset)?, self.bits(member, Field::Size)?]);
            words.push(Number(dwarf::flags(member).0));
            let member = self.registry.module.fresh_id();
            operands.push(member.into());
            if self.is_non_semantic() {
                self.define_as(member, shader_debug::DebugTypeMember, &words)?;
            } else {
                later.push((member, words));
            }
        }
        self.define_as(id, shader_debug::DebugTypeComposite, &operands)?;
        for (member, words) in later {
            self.define_as(member, shader_debug::DebugTypeMember, &words)?;
        }
        Ok(id)
    }
}
