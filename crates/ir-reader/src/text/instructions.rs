//! Function bodies: blocks, and the instructions that are neither calls nor possible in a constant.

use std::ops::Range;

use smallvec::SmallVec;
use spirv_llc_ir::{
    Access, Align, Block, Body, Flags, Intrinsic, Op, Ordering, RmwOp, SyncScope, Type, Value,
};

use super::Result;
use super::locals::Locals;
use super::names::Name;
use super::operations::{Operation, is_operation_word};
use super::parser::Parser;
use crate::upgrade::attach_max_error;
use crate::upgrade::orphan_phis;

/// The bytes of a typical instruction's line.
pub(super) const INSTRUCTION_LENGTH: usize = 48;

/// Where the parts of a function's definition lie.
#[derive(Clone)]
pub(super) struct Definition {
    pub(super) params: usize,
    /// From its attachments to its closing brace.
    pub(super) text: Range<usize>,
}

fn is_foreign_word(word: &[u8]) -> bool {
    matches!(word, b"indirectbr" | b"callbr")
        || matches!(
            word,
            b"catchswitch" | b"catchpad" | b"catchret" | b"cleanuppad" | b"cleanupret"
        )
}

/// Whether a statement of a body starts with this keyword.
pub(super) fn is_instruction_word(word: &[u8]) -> bool {
    matches!(
        word,
        b"load"
            | b"store"
            | b"call"
            | b"tail"
            | b"musttail"
            | b"notail"
            | b"phi"
            | b"alloca"
            | b"freeze"
    ) || matches!(
        word,
        b"br" | b"ret" | b"switch" | b"unreachable" | b"fence" | b"atomicrmw" | b"cmpxchg"
    ) || matches!(word, b"invoke" | b"resume" | b"landingpad" | b"va_arg")
        || is_operation_word(word)
        || is_foreign_word(word)
}

fn plain(op: Op, ty: Type) -> Operation {
    Operation { op, ty, flags: Flags::empty() }
}

impl Parser<'_, '_> {
    /// Reads the body of a function whose parameters have these types into [`Parser::body`].
    pub(super) fn function_body(&mut self, definition: &Definition, params: &[Type]) -> Result<()> {
        self.body = Body::new(params);
        self.body.dfg.reserve(definition.text.len() / INSTRUCTION_LENGTH * 5 / 4);
        self.locals = Locals::for_text_of(definition.text.end - definition.params);
        self.in_constant = false;
        self.seek(definition.params..definition.text.start);
        self.parameters(|parser, index, param| {
            if let Some(name @ (Name::Plain(_) | Name::Quoted(_))) = param.name {
                parser.body.name_param(index, name.text());
            }
            parser.define_value(param.at, param.name, parser.body.params[index])
        })?;
        self.whole(definition.text.clone(), Self::blocks)?;
        self.finish_locals()
    }

    fn blocks(&mut self) -> Result<()> {
        self.body.function_attachments = self.attachments()?;
        self.cursor.expect(b'{')?;
        let mut insts = Vec::<Value>::new();
        loop {
            let block = self.define_block()?;
            while !insts.last().is_some_and(|&last| self.body.dfg[last].op.is_terminator()) {
                self.statement(&mut insts)?;
            }
            self.body.blocks[block] = insts.clone();
            insts.clear();
            if self.cursor.peek_word() == b"uselistorder" && !self.cursor.is_at_label() {
                while self.cursor.peek() != b'}' {
                    self.cursor.skip()?;
                }
            }
            if self.cursor.eat(b'}') {
                return Ok(());
            }
        }
    }

    /// Reads an instruction or debug record, and adds what it becomes to `insts`.
    #[inline]
    fn statement(&mut self, insts: &mut Vec<Value>) -> Result<()> {
        let at = self.cursor.offset();
        self.operands.clear();
        let name = match self.cursor.peek() {
            b'#' => return self.debug_record(insts),
            b'%' => {
                Some(self.cursor.name().and_then(|name| self.cursor.expect(b'=').map(|()| name))?)
            }
            _ => None,
        };
        let (value, inst) = match self.instruction(insts)? {
            Some(operation) => match self.idle_cast_operand(&operation) {
                Some(operand) => (Some(operand), None),
                None => {
                    let inst = self.body.dfg.push(
                        operation.op,
                        operation.ty,
                        operation.flags,
                        &self.operands,
                    );
                    if matches!(operation.op, Op::Phi(_)) || operation.op.is_terminator() {
                        self.locals.block_users.push(inst);
                    }
                    ((operation.ty != Type::VOID).then_some(inst), Some(inst))
                }
            },
            None => (None, None),
        };
        if let Some(ulps) = self.max_error.take()
            && let Some(call) = inst
        {
            attach_max_error(&self.module.metadata, &mut self.body, call, ulps);
        }
        while self.cursor.eat(b',') {
            self.instruction_attachment(inst)?;
        }
        insts.extend(inst.filter(|&inst| !self.is_stray_debug_record(inst)));
        if let Some(next) = self.after_invoke.take() {
            let jump = self.body.dfg.leaf(Op::Jump(next), Type::VOID);
            self.locals.block_users.push(jump);
            insts.push(jump);
        }
        match value {
            Some(value) => self.define_value(at, name, value),
            None if name.is_some() => {
                Err(self.complain(at, "names an instruction that has no result"))
            }
            None => Ok(()),
        }
    }

    /// `None` for a call that is dropped.
    #[inline]
    fn instruction(&mut self, insts: &mut Vec<Value>) -> Result<Option<Operation>> {
        let at = self.cursor.offset();
        let word = self.cursor.word();
        Ok(Some(match word {
            b"load" => self.load()?,
            b"store" => self.store()?,
            b"call" => return self.call(at, insts),
            b"tail" | b"musttail" | b"notail" => {
                self.cursor.expect_word("call")?;
                return self.call(at, insts);
            }
            b"br" => plain(self.branch()?, Type::VOID),
            b"phi" => self.phi()?,
            b"alloca" => self.alloca()?,
            b"switch" => plain(self.switch()?, Type::VOID),
            b"ret" => {
                let ty = self.ty()?;
                if ty != Type::VOID {
                    self.operand_of(ty)?;
                }
                plain(Op::Return, Type::VOID)
            }
            b"unreachable" => plain(Op::Unreachable, Type::VOID),
            b"freeze" => plain(Op::Freeze, self.operand()?),
            b"fence" => {
                let scope = self.sync_scope()?;
                plain(Op::Fence(self.ordering()?, scope), Type::VOID)
            }
            b"atomicrmw" => self.atomic_rmw()?,
            b"cmpxchg" => self.compare_exchange()?,
            b"invoke" => return self.invoke(at, insts),
            b"landingpad" => self.landing_pad(insts)?,
            b"resume" => {
                self.typed_value()?;
                plain(Op::Unreachable, Type::VOID)
            }
            b"va_arg" => {
                self.operand()?;
                self.cursor.expect(b',')?;
                plain(Op::Intrinsic(Intrinsic::VaArg), self.value_type()?)
            }
            _ => match self.operation(word, at)? {
                Some(operation) => operation,
                None if is_foreign_word(word) => return Err(self.cursor.foreign_word(at)),
                None if word.is_empty() => return Err(self.cursor.expected("an instruction")),
                None if self.cursor.peek() == b':' => {
                    return Err(
                        self.complain(at, "starts a block, but the one before has no terminator")
                    );
                }
                None => return Err(self.complain(at, "is not an instruction of LLVM 7 to 23")),
            },
        }))
    }

    /// Gives the call, and leaves the branch that follows it to [`statement`](Self::statement).
    fn invoke(&mut self, at: usize, insts: &mut Vec<Value>) -> Result<Option<Operation>> {
        let call = self.call(at, insts)?;
        self.cursor.expect_word("to")?;
        self.after_invoke = Some(self.target()?);
        self.cursor.expect_word("unwind")?;
        self.target()?;
        Ok(call)
    }

    fn landing_pad(&mut self, insts: &[Value]) -> Result<Operation> {
        let ty = self.value_type()?;
        self.cursor.eat_word("cleanup");
        while self.cursor.eat_word("catch") || self.cursor.eat_word("filter") {
            self.typed_value()?;
        }
        orphan_phis(&mut self.body.dfg, insts);
        self.operands.push(self.body.dfg.undef(ty));
        Ok(plain(Op::Freeze, ty))
    }

    fn target(&mut self) -> Result<Block> {
        self.cursor.expect_word("label")?;
        self.block()
    }

    fn next_target(&mut self) -> Result<Block> {
        self.cursor.expect(b',')?;
        self.target()
    }

    fn branch(&mut self) -> Result<Op> {
        if self.cursor.eat_word("label") {
            return self.block().map(Op::Jump);
        }
        self.operand()?;
        Ok(Op::Branch([self.next_target()?, self.next_target()?]))
    }

    fn switch(&mut self) -> Result<Op> {
        self.operand()?;
        let mut targets = vec![self.next_target()?];
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            let ty = self.ty()?;
            let case = self.constant(ty)?;
            self.operands.push(case);
            targets.push(self.next_target()?);
        }
        Ok(Op::Switch(self.body.dfg.block_list(targets)))
    }

    fn phi(&mut self) -> Result<Operation> {
        let flags = self.flags();
        let ty = self.value_type()?;
        let mut blocks = SmallVec::<[Block; 8]>::new();
        while if blocks.is_empty() {
            self.cursor.peek() == b'['
        } else {
            self.cursor.eat_operand_comma()
        } {
            self.cursor.expect(b'[')?;
            self.operand_of(ty)?;
            self.cursor.expect(b',')?;
            blocks.push(self.block()?);
            self.cursor.expect(b']')?;
        }
        Ok(Operation { op: Op::Phi(self.body.dfg.block_list(blocks)), ty, flags })
    }

    /// The number after `align`.
    #[inline]
    pub(super) fn alignment(&mut self) -> Result<Align> {
        let at = self.cursor.offset();
        Align::new(self.cursor.number()?)
            .ok_or_else(|| self.complain(at, "is not a power of two up to 2^32"))
    }

    #[inline]
    fn trailing_alignment(&mut self) -> Result<Option<Align>> {
        if !self.cursor.eat_operand_comma() {
            return Ok(None);
        }
        self.cursor.expect_word("align")?;
        self.alignment().map(Some)
    }

    fn alloca(&mut self) -> Result<Operation> {
        self.cursor.eat_word("inalloca");
        self.cursor.eat_word("swifterror");
        let ty = self.value_type()?;
        let mut align = None;
        let mut pointer = Type::PTR;
        while self.cursor.eat_operand_comma() {
            if self.cursor.eat_word("align") {
                align = Some(self.alignment()?);
            } else if let Some(space) = self.address_space()? {
                pointer = Type::pointer(space);
            } else {
                let count = self.typed_value()?;
                self.operands
                    .extend(Some(count).filter(|&count| self.body.dfg[count].op != Op::Int(1)));
            }
        }
        Ok(plain(Op::Alloca(ty, align.unwrap_or_else(|| self.preferred_align(ty))), pointer))
    }

    /// What LLVM gives an `alloca` without `align`, under a data layout that states no preferred
    /// alignments.
    fn preferred_align(&self, ty: Type) -> Align {
        let arrays =
            std::iter::successors(Some(ty), |&ty| self.types.as_array(ty).map(|array| array.0));
        let element = arrays.last().unwrap_or(ty);
        let prefers_eight = self.types.as_struct(element).is_some()
            || element.is_int() && element.int_bits() > Some(32);
        self.types.align(ty).max(if prefers_eight { Align::covering(8) } else { Align::ONE })
    }

    #[inline]
    fn flag_word(&mut self, word: &str, flag: Flags) -> Flags {
        if self.cursor.eat_word(word) { flag } else { Flags::empty() }
    }

    fn sync_scope(&mut self) -> Result<SyncScope> {
        if !self.cursor.eat_word("syncscope") {
            return Ok(SyncScope::System);
        }
        self.cursor.expect(b'(')?;
        let scope = SyncScope::parse(&self.cursor.string()?);
        self.cursor.expect(b')')?;
        Ok(scope)
    }

    fn ordering(&mut self) -> Result<Ordering> {
        self.cursor.keyword("an atomic ordering", Ordering::from_bytes)
    }

    /// What follows the operands of a load or store of `ty`.
    #[inline]
    fn access(&mut self, ty: Type, is_atomic: bool) -> Result<Access> {
        let (scope, ordering) = if is_atomic {
            (self.sync_scope()?, Some(self.ordering()?))
        } else {
            (SyncScope::System, None)
        };
        Ok(Access {
            align: self.trailing_alignment()?.unwrap_or_else(|| self.types.align(ty)),
            ordering,
            scope,
        })
    }

    fn load(&mut self) -> Result<Operation> {
        let is_atomic = self.cursor.eat_word("atomic");
        let flags = self.flag_word("volatile", Flags::VOLATILE);
        let ty = self.value_type()?;
        self.next_operand()?;
        Ok(Operation { op: Op::Load(self.access(ty, is_atomic)?), ty, flags })
    }

    fn store(&mut self) -> Result<Operation> {
        let is_atomic = self.cursor.eat_word("atomic");
        let flags = self.flag_word("volatile", Flags::VOLATILE);
        let ty = self.operand()?;
        self.next_operand()?;
        Ok(Operation { op: Op::Store(self.access(ty, is_atomic)?), ty: Type::VOID, flags })
    }

    /// Before LLVM 13 an atomic update had no `align`, and was aligned to its size.
    fn update_access(&mut self, ty: Type, scope: SyncScope, ordering: Ordering) -> Result<Access> {
        let align = self
            .trailing_alignment()?
            .unwrap_or_else(|| Align::covering(self.types.store_size(ty)));
        Ok(Access { align, ordering: Some(ordering), scope })
    }

    fn atomic_rmw(&mut self) -> Result<Operation> {
        let flags = self.flag_word("volatile", Flags::VOLATILE);
        // Updating the whole vector at once also updates each lane at once.
        self.cursor.eat_word("elementwise");
        let op = self.cursor.keyword("an operation of `atomicrmw`", RmwOp::from_bytes)?;
        self.operand()?;
        let ty = self.next_operand()?;
        let scope = self.sync_scope()?;
        let ordering = self.ordering()?;
        Ok(Operation { op: Op::AtomicRmw(op, self.update_access(ty, scope, ordering)?), ty, flags })
    }

    fn compare_exchange(&mut self) -> Result<Operation> {
        let flags =
            self.flag_word("weak", Flags::WEAK) | self.flag_word("volatile", Flags::VOLATILE);
        self.operand()?;
        let ty = self.next_operand()?;
        self.next_operand()?;
        let scope = self.sync_scope()?;
        let success = self.ordering()?;
        let failure = self.ordering()?;
        let op = Op::CmpXchg(self.update_access(ty, scope, success)?, failure);
        Ok(Operation { op, ty: self.types.structure(&[ty, Type::I1]), flags })
    }
}
