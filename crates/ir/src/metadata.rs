//! Metadata. The readers decode only the nodes that something we keep refers to, and any thread may
//! add one.

use std::sync::OnceLock;

use cranelift_entity::{EntityRef, entity_impl};
use smallvec::SmallVec;

use crate::debug_info::{DebugNode, Field, NodeKind};
use crate::{GlobalValue, Location, Type};

/// A node of a module's [`Metadata`]. Its number varies with thread timing: never order output by
/// it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Md(u32);
entity_impl!(Md, "!");

/// What a metadata node holds. Nodes may form cycles, and nothing verifies their shape.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MdNode {
    /// `!"text"`.
    String(Box<str>),
    /// The low 64 bits of an integer constant, zero-extended.
    Int(Type, u64),
    /// The bits of a float constant.
    Float(Type, u64),
    /// The address of a global, through any casts.
    Global(GlobalValue),
    /// Any other constant, of which only the type is kept.
    Constant(Type),
    /// `!{…}`, with `None` for `null`.
    Tuple(Box<[Option<Md>]>),
    /// `!DI…(…)`.
    Debug(DebugNode),
    /// A node that was not decoded.
    Skipped,
}

keywords! {
    /// The kinds of attachment that matter to a backend. The readers skip the rest, unless they
    /// are asked to keep them as [`Other`](Self::Other).
    pub enum AttachmentKind {
        /// A function's subprogram or a variable's expression. Instructions have [`Location`]s.
        Dbg = "dbg",
        Loop = "llvm.loop", FpMath = "fpmath", AliasScope = "alias.scope", NoAlias = "noalias",
        ControlFlowHint = "hlsl.controlflow.hint",
        Decorations = "spirv.Decorations", ParameterDecorations = "spirv.ParameterDecorations",
        CacheControl = "spirv.DecorationCacheControlINTEL",
        KernelArgAddrSpace = "kernel_arg_addr_space",
        KernelArgAccessQual = "kernel_arg_access_qual", KernelArgType = "kernel_arg_type",
        KernelArgBaseType = "kernel_arg_base_type", KernelArgTypeQual = "kernel_arg_type_qual",
        KernelArgName = "kernel_arg_name",
        ReqdWorkGroupSize = "reqd_work_group_size", WorkGroupSizeHint = "work_group_size_hint",
        VecTypeHint = "vec_type_hint", ReqdSubGroupSize = "intel_reqd_sub_group_size",
        MaxWorkGroupSize = "max_work_group_size", MaxGlobalWorkDim = "max_global_work_dim",
        NumSimdWorkItems = "num_simd_work_items", NoGlobalWorkOffset = "no_global_work_offset",
        ExplicitSimd = "sycl_explicit_simd",
        /// Ours: a global's attachment of any other kind, where those are asked for. Make one with
        /// [`Metadata::attachment`].
        Other = "spirv-llc.other",
    }
}

/// A kind of metadata with its node.
pub type Attachment = (AttachmentKind, Md);

/// The metadata on one instruction, function or variable.
#[derive(Clone, Debug, Default)]
pub struct Attachments(SmallVec<[Attachment; 2]>);

impl Attachments {
    /// Adds one.
    pub fn push(&mut self, kind: AttachmentKind, node: Md) {
        self.0.push((kind, node));
    }

    /// The first of a kind.
    pub fn get(&self, kind: AttachmentKind) -> Option<Md> {
        self.iter().find(|attachment| attachment.0 == kind).map(|attachment| attachment.1)
    }

    /// These without the debug info, which can belong to only one function.
    pub fn without_debug_info(&self) -> Self {
        Self(self.iter().filter(|attachment| attachment.0 != AttachmentKind::Dbg).collect())
    }

    /// All of them.
    pub fn iter(&self) -> impl Iterator<Item = Attachment> {
        self.0.iter().copied()
    }
}

/// The metadata of a module. The accessors give `None`, or nothing, for a node of another shape.
#[derive(Default)]
pub struct Metadata {
    /// Boxed to keep a module small, as its types are.
    nodes: Box<boxcar::Vec<OnceLock<MdNode>>>,
    /// `!name = !{…}`.
    pub named: Vec<(Box<str>, Vec<Md>)>,
}

impl Metadata {
    /// Adds a node.
    pub fn push(&self, node: MdNode) -> Md {
        Md::new(self.nodes.push(node.into()))
    }

    /// How many nodes there are so far.
    pub fn node_count(&self) -> usize {
        self.nodes.count()
    }

    /// Adds a node that others can refer to before [`define`](Self::define) fills it.
    pub fn reserve(&self) -> Md {
        Md::new(self.nodes.push(OnceLock::new()))
    }

    /// Fills a reserved node. The first definition stands.
    pub fn define(&self, md: Md, node: MdNode) {
        self.nodes[md.index()].get_or_init(|| node);
    }

    /// What a node holds.
    pub fn node(&self, md: Md) -> &MdNode {
        self.nodes[md.index()].get().unwrap_or(&MdNode::Skipped)
    }

    /// An attachment of the kind with this name, whether or not the IR knows that kind.
    pub fn attachment(&self, name: &str, node: Md) -> Attachment {
        let Some(kind) = AttachmentKind::from_name(name) else {
            let name = self.push(MdNode::String(name.into()));
            let pair = MdNode::Tuple([Some(name), Some(node)].into());
            return (AttachmentKind::Other, self.push(pair));
        };
        (kind, node)
    }

    /// The inverse of [`attachment`](Self::attachment).
    pub fn name_and_node(&self, (kind, md): Attachment) -> (&str, Md) {
        let pair = (kind == AttachmentKind::Other).then_some(md);
        let parts = pair.and_then(|pair| self.string_at(pair, 0).zip(self.element(pair, 1)));
        parts.unwrap_or((kind.name(), md))
    }

    /// The nodes listed under a name.
    pub fn named(&self, name: &str) -> &[Md] {
        self.named.iter().find(|entry| &*entry.0 == name).map_or(&[], |entry| &entry.1)
    }

    /// A tuple's elements.
    pub fn tuple(&self, md: Md) -> &[Option<Md>] {
        if let MdNode::Tuple(elements) = self.node(md) { elements } else { &[] }
    }

    /// A tuple's element.
    pub fn element(&self, md: Md, index: usize) -> Option<Md> {
        *self.tuple(md).get(index)?
    }

    /// A string's text.
    pub fn string(&self, md: Md) -> Option<&str> {
        if let MdNode::String(text) = self.node(md) { Some(text) } else { None }
    }

    /// An integer's value.
    pub fn int(&self, md: Md) -> Option<u64> {
        if let MdNode::Int(_, number) = self.node(md) { Some(*number) } else { None }
    }

    /// A debug-info node.
    pub fn debug(&self, md: Md) -> Option<&DebugNode> {
        if let MdNode::Debug(node) = self.node(md) { Some(node) } else { None }
    }

    /// The place that a `DILocation` describes.
    pub fn location(&self, md: Md) -> Option<Location> {
        let node = self.debug(md).filter(|node| node.kind == NodeKind::Location)?;
        let line = node.int(Field::Line) as u32;
        let column = node.int(Field::Column) as u32;
        Some(Location {
            line,
            column,
            scope: node.node(Field::Scope)?,
            inlined_at: node.node(Field::InlinedAt),
        })
    }

    /// The text of a tuple's element.
    pub fn string_at(&self, md: Md, index: usize) -> Option<&str> {
        self.string(self.element(md, index)?)
    }

    /// The value of a tuple's element.
    pub fn int_at(&self, md: Md, index: usize) -> Option<u64> {
        self.int(self.element(md, index)?)
    }
}
