//! Making and reading constants. They are not interned: equal constants may be different values.

use hashbrown::HashMap;
use num_bigint::BigUint;
use smallvec::SmallVec;

use crate::{BinaryOp, Dfg, Flags, Op, Type, Types, Value};

/// The number in at most eight bytes of an [`Op::Data`].
#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The low `width` bits, from 1 to 64, as a signed number.
#[inline]
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

impl Dfg {
    /// An integer or float with these bits, cut to its width. With a vector type, every lane.
    #[inline]
    pub fn bits_constant(&mut self, ty: Type, bits: u64) -> Value {
        let width = ty.scalar_bits().unwrap_or(64);
        let bits = if width < 64 { bits & ((1 << width) - 1) } else { bits };
        self.leaf(if ty.float_kind().is_some() { Op::Float(bits) } else { Op::Int(bits) }, ty)
    }

    /// An integer, sign-extended or cut to its width. With a vector type, every lane.
    #[inline]
    pub fn signed_constant(&mut self, ty: Type, number: i64) -> Value {
        match ty.int_bits() {
            Some(width @ 65..) if number < 0 => {
                self.big_constant(ty, &((BigUint::from(1u8) << width) - number.unsigned_abs()))
            }
            _ => self.bits_constant(ty, number as u64),
        }
    }

    /// An integer or float of any width with these bits, cut to its width. With a vector type,
    /// every lane.
    pub fn big_constant(&mut self, ty: Type, bits: &BigUint) -> Value {
        let bits = bits & ((BigUint::from(1u8) << ty.scalar_bits().unwrap_or(64)) - 1u8);
        match u64::try_from(&bits) {
            Ok(bits) => self.bits_constant(ty, bits),
            Err(_) => {
                let bytes = self.byte_list(bits.to_bytes_le());
                self.leaf(Op::Wide(bytes), ty)
            }
        }
    }

    /// All zeros, of any type.
    pub fn zero(&mut self, ty: Type) -> Value {
        if ty.scalar_bits().is_some() { self.bits_constant(ty, 0) } else { self.leaf(Op::Null, ty) }
    }

    /// `undef`.
    pub fn undef(&mut self, ty: Type) -> Value {
        self.leaf(Op::Undef, ty)
    }

    /// An array, struct or vector of constants.
    pub fn aggregate(&mut self, ty: Type, members: &[Value]) -> Value {
        self.push(Op::Aggregate, ty, Flags::empty(), members)
    }

    /// The integer that a constant, or every lane of one, holds, if it fits in 64 bits unsigned.
    #[inline]
    pub fn as_unsigned(&self, value: Value) -> Option<u64> {
        if let Op::Int(number) = self[value].op { Some(number) } else { self.as_splat(value) }
    }

    /// The number in every lane of a vector that lists its lanes.
    fn as_splat(&self, value: Value) -> Option<u64> {
        let node = &self[value];
        match node.op {
            Op::Data(bytes) if node.ty.is_vector() => {
                let mut lanes = self[bytes].chunks(node.ty.int_bits()?.div_ceil(8) as usize);
                let first = lanes.next()?;
                lanes.all(|lane| lane == first).then(|| little_endian(first))
            }
            Op::Aggregate if node.ty.is_vector() => {
                let (&first, rest) = self.operands(value).split_first()?;
                let op @ Op::Int(number) = self[first].op else { return None };
                rest.iter().all(|&lane| self[lane].op == op).then_some(number)
            }
            _ => None,
        }
    }

    /// As [`as_unsigned`](Self::as_unsigned), sign-extended from the type's width.
    #[inline]
    pub fn as_signed(&self, value: Value) -> Option<i64> {
        let number = self.as_unsigned(value)?;
        match self.ty(value).int_bits()? {
            width @ ..=64 => Some(sign_extend(number, width)),
            _ => i64::try_from(number).ok(),
        }
    }

    /// Whether an unsigned integer is a constant below `bound`, or is masked or divided by one that
    /// keeps it so.
    pub fn is_plainly_below(&self, value: Value, bound: u64) -> bool {
        let right = || self.as_unsigned(self.operands(value)[1]);
        match self[value].op {
            Op::Binary(BinaryOp::And) => right().is_some_and(|mask| mask < bound),
            Op::Binary(BinaryOp::URem) => right().is_some_and(|divisor| divisor <= bound),
            _ => self.as_unsigned(value).is_some_and(|number| number < bound),
        }
    }

    /// The bits of an integer or float constant of any width, or of a vector written as one lane
    /// for all.
    pub fn as_big(&self, value: Value) -> Option<BigUint> {
        match self[value].op {
            Op::Int(bits) | Op::Float(bits) => Some(bits.into()),
            Op::Wide(bytes) => Some(BigUint::from_bytes_le(&self[bytes])),
            _ => None,
        }
    }

    /// A member of a constant array, struct or vector, however it is stored. `None` for any other
    /// value or index.
    pub fn constant_member(&mut self, types: &Types, value: Value, index: u64) -> Option<Value> {
        let node = self[value];
        if index >= types.member_count(node.ty)? {
            return None;
        }
        let member = types.member(node.ty, index)?;
        Some(match node.op {
            Op::Aggregate => self.operands(value)[index as usize],
            Op::Null => self.zero(member),
            Op::Undef | Op::Int(_) | Op::Float(_) | Op::Wide(_) => self.leaf(node.op, member),
            Op::Data(bytes) => {
                let size = member.scalar_bits()? as usize / 8;
                self.bits_constant(
                    member,
                    little_endian(&self[bytes][index as usize * size..][..size]),
                )
            }
            _ => return None,
        })
    }

    /// The bits of each element of an [`Op::Data`] constant; none for any other value.
    pub fn data_elements(&self, types: &Types, value: Value) -> impl Iterator<Item = u64> {
        let bytes = if let Op::Data(bytes) = self[value].op { &self[bytes] } else { &[] };
        let bits = types.member(self.ty(value), 0).and_then(Type::scalar_bits).unwrap_or(8);
        bytes.chunks(bits.div_ceil(8) as usize).map(little_endian)
    }

    /// The bytes of a constant `i8` array, up to its first zero.
    pub fn as_c_string(&self, types: &Types, value: Value) -> Option<&[u8]> {
        match (self[value].op, types.as_array(self.ty(value))?) {
            (Op::Data(bytes), (Type::I8, _)) => self[bytes].split(|&byte| byte == 0).next(),
            (Op::Null, (Type::I8, _)) => Some(&[]),
            _ => None,
        }
    }

    /// Copies a constant of another graph into this one, if it has no operands.
    pub fn import_leaf(&mut self, from: &Self, constant: Value) -> Option<Value> {
        from.operands(constant).is_empty().then(|| {
            let op = self.copy_op(from, from[constant].op);
            self.leaf(op, from.ty(constant))
        })
    }

    /// Copies a constant of another graph, which must have no cycles, into this one.
    /// `copied` remembers the copies, so that shared parts stay shared.
    pub fn import(
        &mut self,
        from: &Self,
        constant: Value,
        copied: &mut HashMap<Value, Value>,
    ) -> Value {
        let mut pending = SmallVec::<[Value; 8]>::from_slice(&[constant]);
        let mut operands = SmallVec::<[Value; 8]>::new();
        while let Some(&next) = pending.last() {
            if copied.contains_key(&next) {
                pending.pop();
                continue;
            }
            operands.clear();
            for operand in from.operands(next) {
                match copied.get(operand) {
                    Some(&copy) => operands.push(copy),
                    None => pending.push(*operand),
                }
            }
            if operands.len() == from.operands(next).len() {
                let node = &from[next];
                let op = self.copy_op(from, node.op);
                copied.insert(next, self.push(op, node.ty, node.flags, &operands));
            }
        }
        copied[&constant]
    }
}

#[cfg(test)]
mod tests {
    use num_bigint::BigUint;

    use crate::{Dfg, Op, Type, Types};

    #[test]
    fn integers_are_cut_and_extended() {
        let mut dfg = Dfg::default();
        let narrow = dfg.signed_constant(Type::int(5), -3);
        let wide = dfg.signed_constant(Type::int(70), -1);
        assert_eq!((dfg.as_unsigned(narrow), dfg.as_signed(narrow)), (Some(29), Some(-3)));
        assert_eq!(dfg.as_big(wide), Some((BigUint::from(1u8) << 70) - 1u8));
    }

    #[test]
    fn members_are_read_from_packed_data() {
        let mut dfg = Dfg::default();
        let types = Types::default();
        let bytes = dfg.byte_list([1, 2, 3, 4]);
        let data = dfg.leaf(Op::Data(bytes), Type::I16.vector(2));
        let second = dfg.constant_member(&types, data, 1).unwrap();
        assert_eq!((dfg.as_unsigned(second), dfg.as_unsigned(data)), (Some(0x0403), None));
        assert_eq!(dfg.constant_member(&types, data, 2), None);
    }
}
