//! One function's instructions.

mod arithmetic;
mod calls;
mod composites;
mod control_flow;
mod decorations;
mod lines;
mod memory;
mod operands;
mod shape;

use hashbrown::HashMap;
use spirv_llc_ir::{
    Attachments, Block, Body, Builder, Dfg, EntityRef, ErrorKind, Function, Location, Module, Op,
    PrimaryMap, SecondaryMap, Type, Types, Value, verify_body,
};
use spirv_llc_ir_reader::{Bodies, Position, ReadError};
use spirv_llc_mc_desc::Opcode;

use self::control_flow::LoopHints;
use self::lines::Lines;
pub(crate) use self::memory::variable_parts;
use self::operands::Local;
use self::shape::Shape;
pub(crate) use self::shape::{as_code, becomes_call};
use crate::Result;
use crate::binary::Inst;
use crate::builtins::{Callees, Declarations};
use crate::context::Context;
use crate::index::{Ordinal, Span};

/// Where a function's body comes from.
#[derive(Clone, Copy)]
pub(crate) enum Source {
    /// The function at this position of the index.
    Span(usize),
    /// It only calls another.
    Forward(Function),
}

/// The bodies of a module, still as words.
pub(crate) struct EncodedBodies {
    pub(crate) cx: Context,
    /// Bodies copy from these the constants that they use.
    pub(crate) constants: Dfg,
    pub(crate) declarations: Declarations,
    pub(crate) sources: PrimaryMap<Function, Source>,
    /// The metadata of each definition, which belongs in its body.
    pub(crate) attachments: SecondaryMap<Function, Attachments>,
}

/// A function has about one instruction, and one node of IR, for so many words.
const WORDS_PER_INSTRUCTION: usize = 4;

impl Bodies for EncodedBodies {
    fn decode(&self, module: &Module, function: Function) -> Result<Body> {
        let mut body = match self.sources.get(function) {
            Some(&Source::Span(span)) => {
                self.read(module, function, &self.cx.index.functions[span])?
            }
            Some(&Source::Forward(callee)) => {
                Body::forwarding(&module.types, callee, module.signature(function))
            }
            None => return Err(ReadError::new("the function has no body", Position::Whole)),
        };
        body.function_attachments = self.attachments[function].clone();
        Ok(body)
    }

    fn size_hint(&self, function: Function) -> usize {
        match self.sources.get(function) {
            Some(&Source::Span(span)) => {
                self.cx.index.functions[span].words.len() / WORDS_PER_INSTRUCTION
            }
            _ => 0,
        }
    }
}

impl EncodedBodies {
    fn read(&self, module: &Module, function: Function, span: &Span) -> Result<Body> {
        let cx = &self.cx;
        let size = self.size_hint(function);
        let mut body = Body::with_capacity(&module.signature(function).params, size);
        let head = cx.index.binary.inst(span.words.start);
        let scope = Scope::Function(&self.constants);
        let callees = Callees::Declared(&self.declarations);
        let mut decoder = Decoder::new(cx, module, &mut body, scope, callees, head);
        decoder.enter(span)?;
        decoder.start_lines(function);

        // Each instruction's first node, for an error of the verifier to find its way back.
        let mut origins = Vec::with_capacity(size);
        let code = cx.index.insts(span).skip(1);
        for inst in code.filter(|inst| inst.opcode != Opcode::FunctionParameter) {
            origins.push((decoder.body.dfg.len() as u32, inst.at));
            decoder.step(inst)?;
        }
        decoder.finish()?;

        verify_body(module, function, &body).map_err(|error| {
            let before =
                |node: Value| origins.partition_point(|row| row.0 as usize <= node.index());
            let origin = error.inst.and_then(|node| origins.get(before(node).checked_sub(1)?));
            let culprit = origin.map_or(head, |origin| cx.index.binary.inst(origin.1));
            culprit.error(error.kind, format_args!("is not valid: {error}"))
        })?;
        Ok(body)
    }
}

/// What is being translated, which decides what an operand's id gives.
#[derive(Clone, Copy)]
enum Scope<'a> {
    /// A function, which has its own copies of these constants.
    Function(&'a Dfg),
    /// A constant expression, among the outline's constants.
    Constant,
    /// One instruction, only to see what it calls. Every operand is `undef`.
    Survey,
}

/// Translates instructions, one at a time, to the end of a block.
pub(crate) struct Decoder<'a> {
    pub(crate) cx: &'a Context,
    pub(crate) module: &'a Module,
    pub(crate) body: &'a mut Body,
    pub(crate) callees: Callees<'a>,
    /// The instruction at hand.
    pub(crate) inst: Inst<'a>,
    /// The type of its result.
    pub(crate) result: Type,
    /// The pairs that `OpSampledImage` has made.
    pub(crate) sampled_images: Vec<Value>,
    scope: Scope<'a>,
    block: Block,
    /// Instructions that go before those of the entry block.
    prologue: Block,
    location: Option<Location>,
    /// `None` if the function has no debug info.
    lines: Option<Lines>,

    /// The ids that the function defines, from the ordinal `first_local` on.
    locals: Vec<Local>,
    first_local: Ordinal,
    /// The copy of each composite constant that is in use.
    copied: HashMap<Value, Value>,
    /// By id, the values at module scope that the prologue computes.
    computed: HashMap<u32, Value>,
    loops: LoopHints,
    /// How many more lanes and members the function's instructions may spell out.
    allowance: usize,
}

impl<'a> Decoder<'a> {
    fn new(
        cx: &'a Context,
        module: &'a Module,
        body: &'a mut Body,
        scope: Scope<'a>,
        callees: Callees<'a>,
        inst: Inst<'a>,
    ) -> Self {
        const ALLOWANCE: usize = 1 << 16;
        let prologue = match body.order.first() {
            Some(&only) => only,
            None => body.blocks.push(Vec::new()),
        };
        Self {
            cx,
            module,
            body,
            callees,
            inst,
            result: Type::VOID,
            sampled_images: Vec::new(),
            scope,
            block: prologue,
            prologue,
            location: None,
            lines: None,
            locals: Vec::new(),
            first_local: 0,
            copied: HashMap::new(),
            computed: HashMap::new(),
            loops: LoopHints::default(),
            allowance: ALLOWANCE,
        }
    }

    /// Translates an operation on constants, into the only block of the body that holds them.
    pub(crate) fn evaluate(
        cx: &'a Context,
        module: &'a Module,
        constants: &'a mut Body,
        inst: Inst<'a>,
    ) -> Result<Value> {
        let mut decoder = Self::new(cx, module, constants, Scope::Constant, Callees::None, inst);
        decoder.translate(inst)?.ok_or_else(|| inst.misfit())
    }

    /// Translates an instruction into `scratch`, a body of one block, for `callees` to see its calls.
    pub(crate) fn survey(
        cx: &'a Context,
        module: &'a Module,
        scratch: &'a mut Body,
        callees: Callees<'a>,
        inst: Inst<'a>,
    ) -> Result<()> {
        let mut decoder = Self::new(cx, module, scratch, Scope::Survey, callees, inst);
        decoder.begin(inst)?;
        decoder.builtin().map(drop)
    }

    pub(crate) fn types(&self) -> &'a Types {
        &self.module.types
    }

    /// A builder at the end of the block.
    #[inline]
    pub(crate) fn b(&mut self) -> Builder<'_> {
        let mut builder = Builder::new(self.body, &self.module.types, self.block);
        builder.location = self.location;
        builder
    }

    #[inline]
    pub(crate) fn ty(&self, value: Value) -> Type {
        self.body.dfg.ty(value)
    }

    /// Counts lanes or members that take a node each, since one word can stand for thousands.
    pub(crate) fn spend(&mut self, count: u64) -> Result<()> {
        let left = usize::try_from(count).ok().and_then(|count| self.allowance.checked_sub(count));
        let too_many =
            || self.inst.error(ErrorKind::Limit, "makes its function grow past the limit");
        self.allowance = left.ok_or_else(too_many)?;
        Ok(())
    }

    /// Makes room for a function's ids, and defines its parameters.
    fn enter(&mut self, span: &Span) -> Result<()> {
        self.first_local = span.ordinals.start + 1;
        self.locals = vec![Local::Unknown; span.ordinals.len() - 1];
        self.allowance += 16 * span.words.len();
        for (position, param) in self.cx.index.params(span).enumerate() {
            let value = self.body.params.get(position).ok_or_else(|| param.misfit())?;
            self.define(param.result, *value);
            if let Some(name) = self.cx.index.name(param.result) {
                self.body.name_param(position, name.into());
            }
        }
        Ok(())
    }

    #[inline]
    fn begin(&mut self, inst: Inst<'a>) -> Result<()> {
        self.inst = inst;
        self.result = match inst.opcode.has_type() {
            true => self.cx.ty(inst, inst.result_type)?,
            false => Type::VOID,
        };
        Ok(())
    }

    #[inline]
    fn step(&mut self, inst: Inst<'a>) -> Result<()> {
        let first_new = self.body.dfg.len();
        let Some(value) = self.translate(inst)? else { return Ok(()) };
        if self.body.order.is_empty() {
            return Err(inst.invalid("is outside any block"));
        }
        // One that needed no code gives an operand, which its decorations must not touch.
        if self.cx.index.is_decorated(inst.result)
            && value.index() >= first_new
            && self.body.blocks[self.block].iter().rev().take(2).any(|&last| last == value)
        {
            self.decorate(value);
        }
        if self.result != Type::VOID {
            self.define(inst.result, value);
        }
        Ok(())
    }

    /// Appends an instruction's code, and gives its result if it has one.
    #[inline]
    fn translate(&mut self, inst: Inst<'a>) -> Result<Option<Value>> {
        self.begin(inst)?;
        let value = match Shape::of(self.cx, inst) {
            Shape::Binary(op) => self.binary(op)?,
            Shape::CompareInts(predicate) => self.compare(Op::ICmp(predicate))?,
            Shape::CompareFloats(predicate) => self.compare(Op::FCmp(predicate))?,
            Shape::Conversion => self.conversion()?,
            Shape::Arithmetic => self.arithmetic()?,
            Shape::Composite => self.composite()?,
            Shape::Address => self.access_chain()?,
            Shape::Memory => self.memory()?,
            Shape::Call => self.call_instruction()?,
            Shape::Phi => self.phi()?,
            Shape::Builtin => self.builtin()?,
            Shape::ControlFlow => return self.control_flow().map(|()| None),
            Shape::Debug => {
                self.debug_instruction();
                return Ok(None);
            }
            Shape::Nothing => return Ok(None),
        };
        // A pointer into the copy of a builtin variable is private, whatever its type says.
        let ty = self.ty(value);
        inst.ensure(
            ty == self.result
                || ty.is_pointer() && self.result.is_pointer()
                || self.result == Type::VOID,
        )?;
        Ok(Some(value))
    }

    fn finish(mut self) -> Result<()> {
        self.check_references()?;
        let Some(&entry) = self.body.order.first() else { return Ok(()) };
        let prologue = std::mem::take(&mut self.body.blocks[self.prologue]);
        self.body.blocks[entry].splice(..0, prologue);
        self.body.dfg.resolve_aliases();
        self.drop_unused_sampled_images();
        if self.lines.is_some() {
            // SPIR-V lets a record stand among a block's phis, and LLVM only after them.
            for insts in self.body.blocks.values_mut() {
                let dfg = &self.body.dfg;
                let is_head = |inst: &&Value| matches!(dfg[**inst].op, Op::Phi(_) | Op::Debug(_));
                let head = insts.iter().take_while(is_head).count();
                insts[..head].sort_by_key(|&inst| matches!(dfg[inst].op, Op::Debug(_)));
            }
        }
        Ok(())
    }
}
