//! The operations that are both instructions and, in some version, constant expressions.

use smallvec::SmallVec;
use spirv_llc_ir::{
    BinaryOp, CastOp, Flags, FloatPredicate, IndexList, IntPredicate, Op, Type, UNDEFINED_LANE,
    Value,
};

use super::Result;
use super::parser::Parser;
use crate::upgrade::is_idle_cast;

/// An instruction or expression whose operands are on the parser's stack.
pub(super) struct Operation {
    pub(super) op: Op,
    pub(super) ty: Type,
    pub(super) flags: Flags,
}

#[derive(Clone, Copy)]
enum Kind {
    Binary(BinaryOp),
    Cast(CastOp),
    FNeg,
    ICmp,
    FCmp,
    Select,
    Gep,
    ExtractElement,
    InsertElement,
    Shuffle,
    ExtractValue,
    InsertValue,
}

#[inline]
fn kind(word: &[u8]) -> Option<Kind> {
    if let Some(op) = BinaryOp::from_bytes(word) {
        return Some(Kind::Binary(op));
    }
    Some(match word {
        b"getelementptr" => Kind::Gep,
        b"icmp" => Kind::ICmp,
        b"fcmp" => Kind::FCmp,
        b"select" => Kind::Select,
        b"fneg" => Kind::FNeg,
        b"extractelement" => Kind::ExtractElement,
        b"insertelement" => Kind::InsertElement,
        b"shufflevector" => Kind::Shuffle,
        b"extractvalue" => Kind::ExtractValue,
        b"insertvalue" => Kind::InsertValue,
        b"ptrtoaddr" => Kind::Cast(CastOp::PtrToInt),
        _ => Kind::Cast(CastOp::from_bytes(word)?),
    })
}

pub(super) fn is_operation_word(word: &[u8]) -> bool {
    kind(word).is_some()
}

#[inline]
fn flag(word: &[u8]) -> Option<Flags> {
    Some(match word {
        b"nuw" => Flags::NUW,
        b"nsw" => Flags::NSW,
        b"inbounds" => Flags::INBOUNDS,
        b"nnan" => Flags::NNAN,
        b"ninf" => Flags::NINF,
        b"nsz" => Flags::NSZ,
        b"arcp" => Flags::ARCP,
        b"contract" => Flags::CONTRACT,
        b"afn" => Flags::AFN,
        b"reassoc" => Flags::REASSOC,
        b"fast" => Flags::FAST,
        b"exact" | b"disjoint" | b"nneg" | b"samesign" | b"nusw" => Flags::empty(),
        _ => return None,
    })
}

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        // Most often an integer type comes next.
        while !self.cursor.peek_second().is_ascii_digit()
            && let Some(flag) = self.cursor.eat_keyword(flag)
        {
            flags |= flag;
        }
        flags
    }

    /// The operand of a cast that is none once pointers are opaque.
    #[inline]
    pub(super) fn idle_cast_operand(&self, operation: &Operation) -> Option<Value> {
        let (Op::Cast(cast), Some(&operand)) = (operation.op, self.operands.last()) else {
            return None;
        };
        is_idle_cast(self.types, cast, self.body.dfg.ty(operand), operation.ty).then_some(operand)
    }

    /// What follows the opcode `word` at `at`, up to a constant's `)`; `None` if `word` is no such
    /// opcode.
    pub(super) fn operation(&mut self, word: &[u8], at: usize) -> Result<Option<Operation>> {
        let Some(kind) = kind(word) else { return Ok(None) };
        let flags =
            self.flags() & if matches!(kind, Kind::Gep) { Flags::INBOUNDS } else { Flags::all() };
        let (op, ty) = match kind {
            Kind::Binary(op) => (Op::Binary(op), self.operand_pair()?),
            Kind::ICmp => {
                let predicate =
                    self.cursor.keyword("a predicate of `icmp`", IntPredicate::from_bytes)?;
                (Op::ICmp(predicate), self.operand_pair()?.with_scalar(Type::I1))
            }
            Kind::FCmp => {
                let predicate =
                    self.cursor.keyword("a predicate of `fcmp`", FloatPredicate::from_bytes)?;
                (Op::FCmp(predicate), self.operand_pair()?.with_scalar(Type::I1))
            }
            Kind::Cast(op) => {
                self.first_operand()?;
                self.cursor.expect_word("to")?;
                (Op::Cast(op), self.value_type()?)
            }
            Kind::FNeg => (Op::FNeg, self.first_operand()?),
            Kind::Select => {
                self.first_operand()?;
                self.next_operand()?;
                (Op::Select, self.next_operand()?)
            }
            Kind::Gep => self.gep()?,
            Kind::ExtractElement => {
                let vector = self.first_operand()?;
                self.next_operand()?;
                (Op::ExtractElement, vector.scalar())
            }
            Kind::InsertElement => {
                let vector = self.first_operand()?;
                self.next_operand()?;
                self.next_operand()?;
                (Op::InsertElement, vector)
            }
            Kind::Shuffle => self.shuffle(at)?,
            Kind::ExtractValue => {
                let aggregate = self.first_operand()?;
                self.path(at, aggregate).map(|(path, member)| (Op::ExtractValue(path), member))?
            }
            Kind::InsertValue => {
                let aggregate = self.first_operand()?;
                self.next_operand()?;
                (Op::InsertValue(self.path(at, aggregate)?.0), aggregate)
            }
        };
        Ok(Some(Operation { op, ty, flags }))
    }

    #[inline]
    fn open_operands(&mut self) -> Result<()> {
        if self.in_constant { self.cursor.expect(b'(') } else { Ok(()) }
    }

    #[inline]
    fn first_operand(&mut self) -> Result<Type> {
        self.open_operands()?;
        self.operand()
    }

    /// Two operands of one type, which only a constant repeats.
    fn operand_pair(&mut self) -> Result<Type> {
        let ty = self.first_operand()?;
        self.cursor.expect(b',')?;
        if self.in_constant { self.operand().map(drop) } else { self.operand_of(ty) }?;
        Ok(ty)
    }

    fn gep(&mut self) -> Result<(Op, Type)> {
        if self.in_constant && self.cursor.eat_word("inrange") {
            self.cursor.skip()?;
        }
        self.open_operands()?;
        let source = self.value_type()?;
        let mut ty = self.next_operand()?;
        while self.cursor.eat_operand_comma() {
            if self.in_constant {
                self.cursor.eat_word("inrange");
            }
            let index = self.operand()?;
            if ty.is_pointer() {
                ty = index.with_scalar(ty);
            }
        }
        Ok((Op::Gep(source), ty))
    }

    fn path(&mut self, at: usize, aggregate: Type) -> Result<(IndexList, Type)> {
        let mut path = SmallVec::<[u32; 4]>::new();
        while self.cursor.eat_operand_comma() {
            path.push(self.cursor.number()?);
        }
        match self.types.member_at(aggregate, &path) {
            Some(member) if !path.is_empty() => Ok((self.body.dfg.index_list(path), member)),
            _ => Err(self.complain(
                at,
                format_args!("names no member of `{}`", self.types.display(aggregate)),
            )),
        }
    }

    fn shuffle(&mut self, at: usize) -> Result<(Op, Type)> {
        let vector = self.first_operand()?;
        self.next_operand()?;
        self.cursor.expect(b',')?;
        let shape = self.ty()?;
        if !vector.is_vector() || !shape.is_vector() || shape.scalar() != Type::I32 {
            return Err(self.complain(at, "takes two vectors and a vector of `i32`"));
        }
        let mut mask = SmallVec::<[u32; 16]>::new();
        let lanes = shape.lanes() as usize;
        if self.cursor.eat(b'<') {
            while self.cursor.next_item(mask.len(), b'>')? {
                self.cursor.expect_word("i32")?;
                mask.push(self.mask_lane()?);
            }
        } else if self.cursor.eat_word("splat") {
            self.cursor.expect(b'(')?;
            self.cursor.expect_word("i32")?;
            mask.resize(lanes, self.mask_lane()?);
            self.cursor.expect(b')')?;
        } else {
            mask.resize(lanes, self.mask_lane()?);
        }
        if mask.len() != lanes {
            return Err(self.complain(at, format_args!("must have {lanes} lanes in its mask")));
        }
        Ok((Op::Shuffle(self.body.dfg.index_list(mask)), shape.with_scalar(vector.scalar())))
    }

    fn mask_lane(&mut self) -> Result<u32> {
        let keyword = self.cursor.eat_keyword(|word| match word {
            b"undef" | b"poison" => Some(UNDEFINED_LANE),
            b"zeroinitializer" => Some(0),
            _ => None,
        });
        keyword.map_or_else(|| self.cursor.number(), Ok)
    }
}
