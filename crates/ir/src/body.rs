//! The code of one function.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use hashbrown::HashMap;

use crate::{
    AttachmentKind, Attachments, Builder, Dfg, Flags, Function, FunctionType, Md, Op, Type, Types,
    Value,
};

/// A basic block of a [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// An entry of [`Body::inline_asm`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct InlineAsmRef(u32);
entity_impl!(InlineAsmRef, "asm");

/// A piece of inline assembly.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct InlineAsm {
    /// The assembly.
    pub text: Box<str>,
    /// The constraint string.
    pub constraints: Box<str>,
    /// Whether it is marked `sideeffect`.
    pub has_side_effects: bool,
}

/// A place in the source program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The line, or 0 for none.
    pub line: u32,
    /// The column, or 0 for none.
    pub column: u32,
    /// A subprogram or lexical block.
    pub scope: Md,
    /// The `DILocation` of the call that this code was inlined at.
    pub inlined_at: Option<Md>,
}

/// The code of one function. Only its parameters have names.
#[derive(Clone, Debug, Default)]
pub struct Body {
    /// Parameters, constants and instructions.
    pub dfg: Dfg,
    /// The parameters, in order.
    pub params: Vec<Value>,
    /// The parameters' names, without their `%`. Read them with [`param_name`](Self::param_name).
    param_names: Vec<Box<str>>,
    /// Each block's instructions: phis first and a terminator last.
    pub blocks: PrimaryMap<Block, Vec<Value>>,
    /// The blocks that are part of the function, its entry first.
    pub order: Vec<Block>,
    /// The metadata attached to the function's definition.
    pub function_attachments: Attachments,
    /// The metadata of the instructions that are flagged [`Flags::ATTACHED`].
    pub attachments: HashMap<Value, Attachments>,
    /// Empty unless debug info was read.
    pub locations: SecondaryMap<Value, Option<Location>>,
    /// The assembly that instructions call.
    pub inline_asm: PrimaryMap<InlineAsmRef, InlineAsm>,
}

impl Body {
    /// A body with these parameters and no blocks.
    pub fn new(params: &[Type]) -> Self {
        Self::with_capacity(params, 0)
    }

    /// The same, with room for so many values.
    pub fn with_capacity(params: &[Type], values: usize) -> Self {
        let mut body = Self::default();
        body.dfg.reserve(values);
        body.params =
            (0..).zip(params).map(|(index, &ty)| body.dfg.leaf(Op::Param(index), ty)).collect();
        body
    }

    /// A body that passes its parameters to `callee`, which has this signature, and returns the
    /// result.
    pub fn forwarding(types: &Types, callee: Function, signature: &FunctionType) -> Self {
        let mut body = Self::new(&signature.params);
        let entry = body.append_block();
        let params = body.params.clone();
        let mut b = Builder::new(&mut body, types, entry);
        let result = b.call(callee, signature.result, &params);
        b.ret((signature.result != Type::VOID).then_some(result));
        body
    }

    /// The name of a parameter, if it has one.
    pub fn param_name(&self, index: usize) -> Option<&str> {
        self.param_names.get(index).map(|name| &**name).filter(|name| !name.is_empty())
    }

    /// Names one of the parameters.
    pub fn name_param(&mut self, index: usize, name: Box<str>) {
        self.param_names.resize(self.params.len(), Box::default());
        self.param_names[index] = name;
    }

    /// Leaves the parameters without names, for when they are numbered anew.
    pub fn forget_param_names(&mut self) {
        self.param_names.clear();
    }

    /// Takes what callers see of a body that this one stands in front of: its parameters' names and
    /// its metadata.
    pub fn present_as(&mut self, inner: &Self) {
        self.param_names = inner.param_names.clone();
        self.function_attachments = inner.function_attachments.without_debug_info();
    }

    /// Adds a parameter after the others.
    pub fn append_param(&mut self, ty: Type) -> Value {
        let param = self.dfg.leaf(Op::Param(self.params.len() as u32), ty);
        self.params.push(param);
        param
    }

    /// Adds an empty block at the end of the order.
    pub fn append_block(&mut self) -> Block {
        let block = self.blocks.push(Vec::new());
        self.order.push(block);
        block
    }

    /// Builds instructions at the start of the function. `build` may not end the block.
    pub fn build_at_entry<T>(
        &mut self,
        types: &Types,
        build: impl FnOnce(&mut Builder<'_>) -> T,
    ) -> T {
        let entry = self.entry();
        let rest = std::mem::take(&mut self.blocks[entry]);
        let result = build(&mut Builder::new(self, types, entry));
        self.blocks[entry].extend(rest);
        result
    }

    /// Builds instructions before a block's terminator. `build` may not end the block.
    pub fn build_at_end<T>(
        &mut self,
        types: &Types,
        block: Block,
        build: impl FnOnce(&mut Builder<'_>) -> T,
    ) -> T {
        let terminator = self.blocks[block].pop();
        let result = build(&mut Builder::new(self, types, block));
        self.blocks[block].extend(terminator);
        result
    }

    /// The first block.
    pub fn entry(&self) -> Block {
        self.order[0]
    }

    /// Every instruction, in order.
    pub fn insts(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.order.iter().flat_map(|&block| &self.blocks[block]).copied()
    }

    /// The phis that a block starts with.
    pub fn phis(&self, block: Block) -> &[Value] {
        let insts = &self.blocks[block];
        &insts[..insts.iter().take_while(|&&inst| matches!(self.dfg[inst].op, Op::Phi(_))).count()]
    }

    /// The last instruction of a verified block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Value {
        let insts = &self.blocks[block];
        insts[insts.len() - 1]
    }

    /// Where a block can go next, repeats included.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Block] {
        match self.blocks[block].last() {
            Some(&last) if self.dfg[last].op.is_terminator() => self.dfg.blocks(last),
            _ => &[],
        }
    }

    /// Attaches metadata to an instruction.
    pub fn attach(&mut self, inst: Value, kind: AttachmentKind, node: Md) {
        self.dfg.add_flags(inst, Flags::ATTACHED);
        self.attachments.entry(inst).or_default().push(kind, node);
    }

    /// The metadata of one kind on an instruction.
    #[inline]
    pub fn attachment(&self, inst: Value, kind: AttachmentKind) -> Option<Md> {
        if self.dfg[inst].flags.contains(Flags::ATTACHED) {
            self.attachments.get(&inst)?.get(kind)
        } else {
            None
        }
    }

    /// Gives `to` the metadata of `from`.
    pub fn copy_attachments(&mut self, from: Value, to: Value) {
        if let Some(attachments) = self.attachments.get(&from).cloned() {
            self.dfg.add_flags(to, Flags::ATTACHED);
            self.attachments.insert(to, attachments);
        }
    }
}
