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
use super::record::signed;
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
    #[inline(always)]
    pub(super) fn instruction(&mut self, code: u32) -> Result<()> {
        match code {
            code::BINARY => self.binary(),
            code::UNARY => self.unary(Op::FNeg),
            code::FREEZE => self.unary(Op::Freeze),
            code::CAST => self.cast(),
            code::COMPARE => self.compare(),
            code::SELECT => self.select(),
            code::PHI => self.phi(),
            code::EXTRACT_ELEMENT => self.extract_element(),
            code::INSERT_ELEMENT => self.insert_element(),
            code::SHUFFLE => self.shuffle(),
            code::EXTRACT_VALUE => self.extract_value(),
            code::INSERT_VALUE => self.insert_value(),
            code::ALLOCA => self.alloca(),
            code::GEP => self.gep(),
            code::LOAD | code::ATOMIC_LOAD => self.load(code == code::ATOMIC_LOAD),
            code::STORE | code::ATOMIC_STORE => self.store(code == code::ATOMIC_STORE),
            code::FENCE => self.fence(),
            code::ATOMIC_RMW | code::ATOMIC_RMW_12 => self.atomic_rmw(code == code::ATOMIC_RMW),
            code::CMPXCHG => self.cmpxchg(),
            code::CALL => self.call(),
            code::INVOKE => self.invoke(),
            code::LANDING_PAD => self.landing_pad(),
            code::VA_ARG => self.va_arg(),
            code::RETURN | code::BRANCH | code::SWITCH | code::UNREACHABLE | code::RESUME => {
                self.terminator(code)
            }
            _ => Err(self.refuse(code)),
        }
    }

    #[cold]
    fn refuse(&self, code: u32) -> ReadError {
        match REFUSED.iter().find(|entry| entry.0 == code) {
            Some((_, name)) => self.record.foreign(format_args!("`{name}`")),
            None => self.unknown(format_args!("instruction {code}")),
        }
    }

    #[cold]
    fn unknown(&self, what: impl std::fmt::Display) -> ReadError {
        let producer = &self.context.producer;
        self.record.refuse(format_args!(
            "{what} is unknown: the bitcode of {producer:?} is too new, or damaged"
        ))
    }

    #[cold]
    fn ill_typed(&self) -> ReadError {
        self.record.damaged("an operand's type does not fit its instruction")
    }

    /// An operand that may have any type, and that type.
    #[inline(always)]
    fn value_and_type(&mut self) -> Result<(Value, Type)> {
        let value = self.typed_value()?;
        Ok((value, self.body.dfg.ty(value)))
    }

    fn binary(&mut self) -> Result<()> {
        let (left, ty) = self.value_and_type()?;
        let right = self.value(ty)?;
        let opcode = self.next()?;
        let (op, flags) = operators::binary(opcode, ty, self.optional())
            .ok_or_else(|| self.unknown("an operator"))?;
        self.emit(op, ty, flags, &[left, right]);
        Ok(())
    }

    fn unary(&mut self, op: Op) -> Result<()> {
        let (value, ty) = self.value_and_type()?;
        if self.optional() != 0 {
            return Err(self.unknown("an operator"));
        }
        let flags = fast_math(self.optional());
        self.emit(op, ty, flags, &[value]);
        Ok(())
    }

    fn cast(&mut self) -> Result<()> {
        let (value, from) = self.value_and_type()?;
        let to = self.ty()?;
        let opcode = self.next()?;
        let (op, flags) =
            operators::cast(opcode, self.optional()).ok_or_else(|| self.unknown("a cast"))?;
        if is_idle_cast(self.types, op, from, to) {
            self.omit(Some(value));
        } else {
            self.emit(Op::Cast(op), to, flags, &[value]);
        }
        Ok(())
    }

    fn compare(&mut self) -> Result<()> {
        let (left, ty) = self.value_and_type()?;
        let right = self.value(ty)?;
        let predicate = self.next()?;
        let (op, flags) = operators::compare(predicate, self.optional())
            .ok_or_else(|| self.unknown("a comparison"))?;
        self.emit(op, ty.with_scalar(Type::I1), flags, &[left, right]);
        Ok(())
    }

    fn select(&mut self) -> Result<()> {
        let (if_true, ty) = self.value_and_type()?;
        let if_false = self.value(ty)?;
        let condition = self.typed_value()?;
        let flags = fast_math(self.optional());
        self.emit(Op::Select, ty, flags, &[condition, if_true, if_false]);
        Ok(())
    }

    fn phi(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let (entries, flags) = self.record.rest(1).as_chunks::<2>();
        let next_id = self.values.next_id() as u32;
        self.args.clear();
        // The highest number is not one that a handle can hold, and no value has the one below.
        let id =
            |distance| next_id.wrapping_sub(signed(distance) as u32).min(u32::MAX - 1) as usize;
        self.args.extend(entries.iter().map(|&[distance, _]| Value::new(id(distance))));
        if entries.iter().any(|&[_, block]| block >= self.block_count as u64) {
            return Err(self.record.damaged("a block is undefined"));
        }
        let blocks =
            self.body.dfg.block_list(entries.iter().map(|&[_, block]| Block::new(block as usize)));
        let flags = flags.first().map_or(NONE, |&bits| fast_math(bits));
        let phi = self.emit_with_args(Op::Phi(blocks), ty, flags);
        self.phis.push(phi);
        Ok(())
    }

    fn extract_element(&mut self) -> Result<()> {
        let (vector, ty) = self.value_and_type()?;
        let lane = self.typed_value()?;
        self.require_vector(ty)?;
        self.emit(Op::ExtractElement, ty.scalar(), NONE, &[vector, lane]);
        Ok(())
    }

    fn insert_element(&mut self) -> Result<()> {
        let (vector, ty) = self.value_and_type()?;
        self.require_vector(ty)?;
        let element = self.value(ty.scalar())?;
        let lane = self.typed_value()?;
        self.emit(Op::InsertElement, ty, NONE, &[vector, element, lane]);
        Ok(())
    }

    fn shuffle(&mut self) -> Result<()> {
        let (first, ty) = self.value_and_type()?;
        self.require_vector(ty)?;
        let second = self.value(ty)?;
        let (mask, shape) = self.value_and_type()?;
        self.require_vector(shape)?;
        let op = operators::shuffle(&mut self.body.dfg, self.types, mask)
            .ok_or_else(|| self.ill_typed())?;
        self.emit(op, shape.with_scalar(ty.scalar()), NONE, &[first, second]);
        Ok(())
    }

    fn require_vector(&self, ty: Type) -> Result<()> {
        match self.types.data(ty) {
            _ if ty.is_vector() => Ok(()),
            Some(TypeData::Foreign(name)) => Err(self.record.foreign(format_args!("`{name}`"))),
            _ => Err(self.ill_typed()),
        }
    }

    /// The rest of the record, as a path into an aggregate.
    fn path(&mut self) -> IndexList {
        self.body.dfg.index_list(self.record.rest(self.at).iter().map(|&index| index as u32))
    }

    fn extract_value(&mut self) -> Result<()> {
        let (aggregate, ty) = self.value_and_type()?;
        let path = self.path();
        let member =
            self.types.member_at(ty, &self.body.dfg[path]).ok_or_else(|| self.ill_typed())?;
        self.emit(Op::ExtractValue(path), member, NONE, &[aggregate]);
        Ok(())
    }

    fn insert_value(&mut self) -> Result<()> {
        let (aggregate, ty) = self.value_and_type()?;
        let member = self.typed_value()?;
        let path = self.path();
        self.emit(Op::InsertValue(path), ty, NONE, &[aggregate, member]);
        Ok(())
    }

    fn alloca(&mut self) -> Result<()> {
        let ty = self.ty()?;
        let count_type = self.ty()?;
        let count = self.next()?;
        let bits = self.next()?;
        let count = self.value_or_forward(count as usize, count_type);
        // Three flags lie between the alignment's low five bits and its high three.
        let align = alignment(bits & 0x1F | bits >> 3 & 0xE0, &self.record)?
            .unwrap_or_else(|| self.types.align(ty));
        let space = match self.record.rest(4) {
            &[space, ..] => {
                AddressSpace::try_new(space).map_err(|error| self.record.bad_type(error))?
            }
            [] => self.types.data_layout.alloca_space,
        };
        let count = (self.body.dfg[count].op != Op::Int(1)).then_some(count);
        self.emit(Op::Alloca(ty, align), Type::pointer(space), NONE, count.as_slice());
        Ok(())
    }

    #[inline(always)]
    fn gep(&mut self) -> Result<()> {
        let flags = operators::gep_flags(self.next()?);
        let source = self.ty()?;
        let (pointer, mut ty) = self.value_and_type()?;
        self.args.clear();
        self.args.push(pointer);
        while self.has_more() {
            let (index, index_type) = self.value_and_type()?;
            // Most have one index, whose copying then needs no call.
            if self.args.len() == 1 && !self.has_more() && !index_type.is_vector() {
                self.emit(Op::Gep(source), ty, flags, &[pointer, index]);
                return Ok(());
            }
            if index_type.is_vector() && ty.is_scalar() {
                ty = index_type.with_scalar(ty);
            }
            self.args.push(index);
        }
        self.emit_with_args(Op::Gep(source), ty, flags);
        Ok(())
    }

    #[inline(always)]
    fn volatility(&mut self) -> Result<Flags> {
        Ok(if self.next()? == 0 { NONE } else { Flags::VOLATILE })
    }

    fn ordering(&mut self) -> Result<Ordering> {
        pick(Ordering::ALL, self.next()?.wrapping_sub(1))
            .ok_or_else(|| self.unknown("an atomic ordering"))
    }

    fn scope(&mut self) -> Result<SyncScope> {
        let id = self.next()?;
        Ok(pick(&self.context.scopes, id).unwrap_or(if id == 0 {
            SyncScope::SingleThread
        } else {
            SyncScope::System
        }))
    }

    /// What follows the operands of a load or a store.
    #[inline(always)]
    fn access(&mut self, ty: Type, is_atomic: bool) -> Result<(Access, Flags)> {
        let align = alignment(self.next()?, &self.record)?.unwrap_or_else(|| self.types.align(ty));
        let mut access = Access::plain(align);
        let flags = self.volatility()?;
        if is_atomic {
            access.ordering = Some(self.ordering()?);
            access.scope = self.scope()?;
        }
        Ok((access, flags))
    }

    fn load(&mut self, is_atomic: bool) -> Result<()> {
        let pointer = self.typed_value()?;
        let ty = self.ty()?;
        let (access, flags) = self.access(ty, is_atomic)?;
        self.emit(Op::Load(access), ty, flags, &[pointer]);
        Ok(())
    }

    fn store(&mut self, is_atomic: bool) -> Result<()> {
        let pointer = self.typed_value()?;
        let (value, ty) = self.value_and_type()?;
        let (access, flags) = self.access(ty, is_atomic)?;
        self.emit(Op::Store(access), Type::VOID, flags, &[value, pointer]);
        Ok(())
    }

    fn fence(&mut self) -> Result<()> {
        let op = Op::Fence(self.ordering()?, self.scope()?);
        self.emit(op, Type::VOID, NONE, &[]);
        Ok(())
    }

    /// Before LLVM 13 it was left out, and was the value's size.
    fn atomic_align(&mut self, ty: Type) -> Result<Align> {
        Ok(alignment(self.optional(), &self.record)?
            .unwrap_or_else(|| Align::covering(self.types.store_size(ty))))
    }

    fn atomic_rmw(&mut self, is_value_typed: bool) -> Result<()> {
        // Each lane alone is atomic, which an atomic operation on the whole vector also ensures.
        const ELEMENTWISE: u64 = 1 << 5;
        let pointer = self.typed_value()?;
        // The old record leaves the type of a later value to the pointee, which is lost. A wrong
        // guess is an error.
        let value = if is_value_typed { self.typed_value()? } else { self.value(Type::I32)? };
        let ty = self.body.dfg.ty(value);
        let op = pick(RmwOp::ALL, self.next()? & !ELEMENTWISE)
            .ok_or_else(|| self.unknown("an atomic operation"))?;
        let flags = self.volatility()?;
        let ordering = Some(self.ordering()?);
        let scope = self.scope()?;
        let access = Access { align: self.atomic_align(ty)?, ordering, scope };
        self.emit(Op::AtomicRmw(op, access), ty, flags, &[pointer, value]);
        Ok(())
    }

    fn cmpxchg(&mut self) -> Result<()> {
        let pointer = self.typed_value()?;
        let (expected, ty) = self.value_and_type()?;
        let new = self.value(ty)?;
        let mut flags = self.volatility()?;
        let ordering = Some(self.ordering()?);
        let scope = self.scope()?;
        let on_failure = self.ordering()?;
        flags.set(Flags::WEAK, self.next()? != 0);
        if !ty.scalar().is_scalar() {
            return Err(self.ill_typed());
        }
        let op = Op::CmpXchg(Access { align: self.atomic_align(ty)?, ordering, scope }, on_failure);
        self.emit(op, self.types.structure(&[ty, Type::I1]), flags, &[pointer, expected, new]);
        Ok(())
    }

    fn terminator(&mut self, code: u32) -> Result<()> {
        self.args.clear();
        let op = match code {
            code::RETURN => {
                if self.has_more() {
                    let result = self.typed_value()?;
                    self.args.push(result);
                }
                Op::Return
            }
            code::BRANCH if self.record.operands().len() == 1 => Op::Jump(self.block()?),
            code::BRANCH => {
                let targets = [self.block()?, self.block()?];
                let condition = self.value(Type::I1)?;
                self.args.push(condition);
                Op::Branch(targets)
            }
            code::SWITCH => self.switch()?,
            _ => Op::Unreachable,
        };
        self.emit_with_args(op, Type::VOID, NONE);
        self.close_block();
        Ok(())
    }

    fn switch(&mut self) -> Result<Op> {
        let ty = self.ty()?;
        let selector = self.value(ty)?;
        self.args.push(selector);
        let mut targets = SmallVec::<[Block; 32]>::from_slice(&[self.block()?]);
        while self.has_more() {
            let case = self.absolute_value()?;
            self.args.push(case);
            targets.push(self.block()?);
        }
        Ok(Op::Switch(self.body.dfg.block_list(targets)))
    }
}
