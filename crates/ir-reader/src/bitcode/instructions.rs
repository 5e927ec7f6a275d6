//! The record of each instruction but calls.

use smallvec::SmallVec;
use spirv_llc_ir::{
    Access, AddressSpace, Align, Block, EntityRef, Flags, IndexList, Op, Ordering, RmwOp,
    SyncScope, Type, TypeData, Value,
};

use super::Result;
use super::body::BodyReader;
use super::codes::function as code;
use super::operators::{self, alignment, fast_math, pick};
use super::record::{Operands, Record, signed};
use super::stream::OpenRecord;
use crate::ReadError;
use crate::upgrade::is_idle_cast;

const NONE: Flags = Flags::empty();

/// The instructions that have no meaning on a device.
const REFUSED: &[(u32, &str)] = &[
    (code::INDIRECT_BRANCH, "indirectbr"),
    (code::CALL_BRANCH, "callbr"),
    (code::CLEANUP_RETURN, "cleanupret"),
    (code::CATCH_RETURN, "catchret"),
    (code::CATCH_PAD, "catchpad"),
    (code::CLEANUP_PAD, "cleanuppad"),
    (code::CATCH_SWITCH, "catchswitch"),
];

impl BodyReader<'_> {
    /// Reads a record if it is one of the commonest instructions, in the form that LLVM usually
    /// gives it. That spares its operands the way through `record`'s buffer.
    #[inline(always)]
    pub(super) fn usual_instruction(
        &mut self,
        open: &mut OpenRecord<'_, '_>,
        record: &Record<'_>,
    ) -> Option<Result<()>> {
        if !matches!(open.code, code::BINARY | code::CAST | code::GEP | code::LOAD | code::STORE) {
            return None;
        }
        let few = open.take_few()?;
        let operands = &mut Operands::new(record, few.as_slice());
        Some(match open.code {
            code::BINARY => self.binary(operands),
            code::CAST => self.cast(operands),
            code::GEP => self.gep(operands),
            code::LOAD => self.load(operands, false),
            _ => self.store(operands, false),
        })
    }

    #[inline(always)]
    pub(super) fn instruction(&mut self, operands: &mut Operands<'_>, code: u32) -> Result<()> {
        match code {
            code::BINARY => self.binary(operands),
            code::UNARY => self.unary(operands, Op::FNeg),
            code::FREEZE => self.unary(operands, Op::Freeze),
            code::CAST => self.cast(operands),
            code::COMPARE => self.compare(operands),
            code::SELECT => self.select(operands),
            code::PHI => self.phi(operands),
            code::EXTRACT_ELEMENT => self.extract_element(operands),
            code::INSERT_ELEMENT => self.insert_element(operands),
            code::SHUFFLE => self.shuffle(operands),
            code::EXTRACT_VALUE => self.extract_value(operands),
            code::INSERT_VALUE => self.insert_value(operands),
            code::ALLOCA => self.alloca(operands),
            code::GEP => self.gep(operands),
            code::LOAD | code::ATOMIC_LOAD => self.load(operands, code == code::ATOMIC_LOAD),
            code::STORE | code::ATOMIC_STORE => self.store(operands, code == code::ATOMIC_STORE),
            code::FENCE => self.fence(operands),
            code::ATOMIC_RMW | code::ATOMIC_RMW_12 => {
                self.atomic_rmw(operands, code == code::ATOMIC_RMW)
            }
            code::CMPXCHG => self.cmpxchg(operands),
            code::CALL => self.call(operands),
            code::INVOKE => self.invoke(operands),
            code::LANDING_PAD => self.landing_pad(operands),
            code::VA_ARG => self.va_arg(operands),
            code::RETURN | code::BRANCH | code::SWITCH | code::UNREACHABLE | code::RESUME => {
                self.terminator(operands, code)
            }
            _ => Err(self.refuse(operands.record, code)),
        }
    }

    #[cold]
    fn refuse(&self, record: &Record<'_>, code: u32) -> ReadError {
        match REFUSED.iter().find(|entry| entry.0 == code) {
            Some((_, name)) => record.foreign(format_args!("`{name}`")),
            None => self.unknown(record, format_args!("instruction {code}")),
        }
    }

    #[cold]
    fn unknown(&self, record: &Record<'_>, what: impl std::fmt::Display) -> ReadError {
        let producer = &self.context.producer;
        record.refuse(format_args!(
            "{what} is unknown: the bitcode of {producer:?} is too new, or damaged"
        ))
    }

    /// An operand that may have any type, and that type.
    #[inline(always)]
    fn value_and_type(&mut self, operands: &mut Operands<'_>) -> Result<(Value, Type)> {
        let value = self.typed_value(operands)?;
        Ok((value, self.body.dfg.ty(value)))
    }

    #[inline(always)]
    fn binary(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (left, ty) = self.value_and_type(operands)?;
        let right = self.value(operands, ty)?;
        let opcode = operands.next()?;
        let (op, flags) = operators::binary(opcode, ty, operands.optional())
            .ok_or_else(|| self.unknown(operands.record, "an operator"))?;
        self.emit(op, ty, flags, &[left, right]);
        Ok(())
    }

    fn unary(&mut self, operands: &mut Operands<'_>, op: Op) -> Result<()> {
        let (value, ty) = self.value_and_type(operands)?;
        if operands.optional() != 0 {
            return Err(self.unknown(operands.record, "an operator"));
        }
        let flags = fast_math(operands.optional());
        self.emit(op, ty, flags, &[value]);
        Ok(())
    }

    #[inline(always)]
    fn cast(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (value, from) = self.value_and_type(operands)?;
        let to = self.ty(operands)?;
        let opcode = operands.next()?;
        let (op, flags) = operators::cast(opcode, operands.optional())
            .ok_or_else(|| self.unknown(operands.record, "a cast"))?;
        if is_idle_cast(self.types, op, from, to) {
            self.omit(Some(value));
        } else {
            self.emit(Op::Cast(op), to, flags, &[value]);
        }
        Ok(())
    }

    fn compare(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (left, ty) = self.value_and_type(operands)?;
        let right = self.value(operands, ty)?;
        let predicate = operands.next()?;
        let (op, flags) = operators::compare(predicate, operands.optional())
            .ok_or_else(|| self.unknown(operands.record, "a comparison"))?;
        self.emit(op, ty.with_scalar(Type::I1), flags, &[left, right]);
        Ok(())
    }

    fn select(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (if_true, ty) = self.value_and_type(operands)?;
        let if_false = self.value(operands, ty)?;
        let condition = self.typed_value(operands)?;
        let flags = fast_math(operands.optional());
        self.emit(Op::Select, ty, flags, &[condition, if_true, if_false]);
        Ok(())
    }

    fn phi(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let ty = self.ty(operands)?;
        let (entries, flags) = operands.rest.as_chunks::<2>();
        let next_id = self.values.next_id() as u32;
        self.args.clear();
        // The highest number is not one that a handle can hold, and no value has the one below.
        let id =
            |distance| next_id.wrapping_sub(signed(distance) as u32).min(u32::MAX - 1) as usize;
        self.args.extend(entries.iter().map(|&[distance, _]| Value::new(id(distance))));
        if entries.iter().any(|&[_, block]| block >= self.block_count as u64) {
            return Err(operands.record.damaged("a block is undefined"));
        }
        let blocks =
            self.body.dfg.block_list(entries.iter().map(|&[_, block]| Block::new(block as usize)));
        let flags = flags.first().map_or(NONE, |&bits| fast_math(bits));
        let phi = self.emit_with_args(Op::Phi(blocks), ty, flags);
        self.phis.push(phi);
        Ok(())
    }

    fn extract_element(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (vector, ty) = self.value_and_type(operands)?;
        let lane = self.typed_value(operands)?;
        self.require_vector(operands.record, ty)?;
        self.emit(Op::ExtractElement, ty.scalar(), NONE, &[vector, lane]);
        Ok(())
    }

    fn insert_element(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (vector, ty) = self.value_and_type(operands)?;
        self.require_vector(operands.record, ty)?;
        let element = self.value(operands, ty.scalar())?;
        let lane = self.typed_value(operands)?;
        self.emit(Op::InsertElement, ty, NONE, &[vector, element, lane]);
        Ok(())
    }

    fn shuffle(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (first, ty) = self.value_and_type(operands)?;
        self.require_vector(operands.record, ty)?;
        let second = self.value(operands, ty)?;
        let (mask, shape) = self.value_and_type(operands)?;
        self.require_vector(operands.record, shape)?;
        let op = operators::shuffle(&mut self.body.dfg, self.types, mask)
            .ok_or_else(|| ill_typed(operands.record))?;
        self.emit(op, shape.with_scalar(ty.scalar()), NONE, &[first, second]);
        Ok(())
    }

    fn require_vector(&self, record: &Record<'_>, ty: Type) -> Result<()> {
        match self.types.data(ty) {
            _ if ty.is_vector() => Ok(()),
            Some(TypeData::Foreign(name)) => Err(record.foreign(format_args!("`{name}`"))),
            _ => Err(ill_typed(record)),
        }
    }

    /// The rest of the record, as a path into an aggregate.
    fn path(&mut self, operands: &mut Operands<'_>) -> IndexList {
        self.body.dfg.index_list(operands.rest.iter().map(|&index| index as u32))
    }

    fn extract_value(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (aggregate, ty) = self.value_and_type(operands)?;
        let path = self.path(operands);
        let member = self
            .types
            .member_at(ty, &self.body.dfg[path])
            .ok_or_else(|| ill_typed(operands.record))?;
        self.emit(Op::ExtractValue(path), member, NONE, &[aggregate]);
        Ok(())
    }

    fn insert_value(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let (aggregate, ty) = self.value_and_type(operands)?;
        let member = self.typed_value(operands)?;
        let path = self.path(operands);
        self.emit(Op::InsertValue(path), ty, NONE, &[aggregate, member]);
        Ok(())
    }

    fn alloca(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let ty = self.ty(operands)?;
        let count_type = self.ty(operands)?;
        let count = operands.next()?;
        let bits = operands.next()?;
        let count = self.value_or_forward(count as usize, count_type);
        // Three flags lie between the alignment's low five bits and its high three.
        let align = alignment(bits & 0x1F | bits >> 3 & 0xE0, operands.record)?
            .unwrap_or_else(|| self.types.align(ty));
        let space = match operands.rest {
            &[space, ..] => {
                AddressSpace::try_new(space).map_err(|error| operands.record.bad_type(error))?
            }
            [] => self.types.data_layout.alloca_space,
        };
        let count = (self.body.dfg[count].op != Op::Int(1)).then_some(count);
        self.emit(Op::Alloca(ty, align), Type::pointer(space), NONE, count.as_slice());
        Ok(())
    }

    #[inline(always)]
    fn gep(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let flags = operators::gep_flags(operands.next()?);
        let source = self.ty(operands)?;
        let (pointer, mut ty) = self.value_and_type(operands)?;
        // Most have one index, and need no list of their operands.
        if let &[distance] = operands.rest
            && let Some(index) = self.values.at_distance(distance as u32)
            && !self.body.dfg.ty(index).is_vector()
        {
            self.emit(Op::Gep(source), ty, flags, &[pointer, index]);
            return Ok(());
        }
        self.args.clear();
        self.args.push(pointer);
        while operands.has_more() {
            let (index, index_type) = self.value_and_type(operands)?;
            if index_type.is_vector() && ty.is_scalar() {
                ty = index_type.with_scalar(ty);
            }
            self.args.push(index);
        }
        self.emit_with_args(Op::Gep(source), ty, flags);
        Ok(())
    }

    #[inline(always)]
    fn ordering(&self, operands: &mut Operands<'_>) -> Result<Ordering> {
        pick(Ordering::ALL, operands.next()?.wrapping_sub(1))
            .ok_or_else(|| self.unknown(operands.record, "an atomic ordering"))
    }

    #[inline(always)]
    fn scope(&self, operands: &mut Operands<'_>) -> Result<SyncScope> {
        let id = operands.next()?;
        Ok(pick(&self.context.scopes, id).unwrap_or(if id == 0 {
            SyncScope::SingleThread
        } else {
            SyncScope::System
        }))
    }

    /// What follows the operands of a load or a store.
    #[inline(always)]
    fn access(
        &mut self,
        operands: &mut Operands<'_>,
        ty: Type,
        is_atomic: bool,
    ) -> Result<(Access, Flags)> {
        let align =
            alignment(operands.next()?, operands.record)?.unwrap_or_else(|| self.types.align(ty));
        let mut access = Access::plain(align);
        let flags = volatility(operands.next()?);
        if is_atomic {
            access.ordering = Some(self.ordering(operands)?);
            access.scope = self.scope(operands)?;
        }
        Ok((access, flags))
    }

    #[inline(always)]
    fn load(&mut self, operands: &mut Operands<'_>, is_atomic: bool) -> Result<()> {
        let pointer = self.typed_value(operands)?;
        let ty = self.ty(operands)?;
        let (access, flags) = self.access(operands, ty, is_atomic)?;
        self.emit(Op::Load(access), ty, flags, &[pointer]);
        Ok(())
    }

    #[inline(always)]
    fn store(&mut self, operands: &mut Operands<'_>, is_atomic: bool) -> Result<()> {
        let pointer = self.typed_value(operands)?;
        let (value, ty) = self.value_and_type(operands)?;
        let (access, flags) = self.access(operands, ty, is_atomic)?;
        self.emit(Op::Store(access), Type::VOID, flags, &[value, pointer]);
        Ok(())
    }

    fn fence(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let op = Op::Fence(self.ordering(operands)?, self.scope(operands)?);
        self.emit(op, Type::VOID, NONE, &[]);
        Ok(())
    }

    /// Before LLVM 13 it was left out, and was the value's size.
    fn atomic_align(&mut self, operands: &mut Operands<'_>, ty: Type) -> Result<Align> {
        Ok(alignment(operands.optional(), operands.record)?
            .unwrap_or_else(|| Align::covering(self.types.store_size(ty))))
    }

    fn atomic_rmw(&mut self, operands: &mut Operands<'_>, is_value_typed: bool) -> Result<()> {
        // Each lane alone is atomic, which an atomic operation on the whole vector also ensures.
        const ELEMENTWISE: u64 = 1 << 5;
        let pointer = self.typed_value(operands)?;
        // The old record leaves the type of a later value to the pointee, which is lost. A wrong
        // guess is an error.
        let value = if is_value_typed {
            self.typed_value(operands)?
        } else {
            self.value(operands, Type::I32)?
        };
        let ty = self.body.dfg.ty(value);
        let op = pick(RmwOp::ALL, operands.next()? & !ELEMENTWISE)
            .ok_or_else(|| self.unknown(operands.record, "an atomic operation"))?;
        let flags = volatility(operands.next()?);
        let ordering = Some(self.ordering(operands)?);
        let scope = self.scope(operands)?;
        let access = Access { align: self.atomic_align(operands, ty)?, ordering, scope };
        self.emit(Op::AtomicRmw(op, access), ty, flags, &[pointer, value]);
        Ok(())
    }

    fn cmpxchg(&mut self, operands: &mut Operands<'_>) -> Result<()> {
        let pointer = self.typed_value(operands)?;
        let (expected, ty) = self.value_and_type(operands)?;
        let new = self.value(operands, ty)?;
        let mut flags = volatility(operands.next()?);
        let ordering = Some(self.ordering(operands)?);
        let scope = self.scope(operands)?;
        let on_failure = self.ordering(operands)?;
        flags.set(Flags::WEAK, operands.next()? != 0);
        if !ty.scalar().is_scalar() {
            return Err(ill_typed(operands.record));
        }
        let op = Op::CmpXchg(
            Access { align: self.atomic_align(operands, ty)?, ordering, scope },
            on_failure,
        );
        self.emit(op, self.types.structure(&[ty, Type::I1]), flags, &[pointer, expected, new]);
        Ok(())
    }

    fn terminator(&mut self, operands: &mut Operands<'_>, code: u32) -> Result<()> {
        self.args.clear();
        let op = match code {
            code::RETURN => {
                if operands.has_more() {
                    let result = self.typed_value(operands)?;
                    self.args.push(result);
                }
                Op::Return
            }
            code::BRANCH if operands.rest.len() == 1 => Op::Jump(self.block(operands)?),
            code::BRANCH => {
                let targets = [self.block(operands)?, self.block(operands)?];
                let condition = self.value(operands, Type::I1)?;
                self.args.push(condition);
                Op::Branch(targets)
            }
            code::SWITCH => self.switch(operands)?,
            _ => Op::Unreachable,
        };
        self.emit_with_args(op, Type::VOID, NONE);
        self.close_block();
        Ok(())
    }

    fn switch(&mut self, operands: &mut Operands<'_>) -> Result<Op> {
        let ty = self.ty(operands)?;
        let selector = self.value(operands, ty)?;
        self.args.push(selector);
        let mut targets = SmallVec::<[Block; 32]>::from_slice(&[self.block(operands)?]);
        while operands.has_more() {
            let case = self.absolute_value(operands)?;
            self.args.push(case);
            targets.push(self.block(operands)?);
        }
        Ok(Op::Switch(self.body.dfg.block_list(targets)))
    }
}

#[inline(always)]
fn volatility(operand: u64) -> Flags {
    if operand == 0 { NONE } else { Flags::VOLATILE }
}

#[cold]
fn ill_typed(record: &Record<'_>) -> ReadError {
    record.damaged("an operand's type does not fit its instruction")
}
