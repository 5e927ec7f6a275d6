//! Constants. Within one graph, equal leaves and equal expressions are mostly one value, as they
//! are in bitcode.

use hashbrown::HashMap;
use spirv_llc_ir::{Op, Type, TypeData, Value, little_endian};

use super::Result;
use super::names::unescape;
use super::numbers::Bits;
use super::parser::Parser;
use crate::upgrade::{aggregate_constant, data_constant, data_element_size};

const NUMBER_SLOTS_LOG2: u32 = 7;

#[derive(Default)]
pub(super) struct ConstantCache<'a> {
    /// Numbers are too common to hash exactly: each takes the slot that its bits pick.
    numbers: Vec<Option<Value>>,
    leaves: HashMap<(Op, Type), Value>,
    expressions: HashMap<&'a [u8], Value>,
}

/// Whether a constant starts with this keyword, other than an expression.
pub(super) fn is_constant_word(word: &[u8]) -> bool {
    matches!(
        word,
        b"true"
            | b"false"
            | b"null"
            | b"none"
            | b"undef"
            | b"poison"
            | b"zeroinitializer"
            | b"splat"
    ) || matches!(
        word,
        b"c" | b"asm" | b"blockaddress" | b"dso_local_equivalent" | b"no_cfi" | b"ptrauth"
    ) || matches!(word, [b'u' | b's' | b'f', b'0', b'x', ..])
}

impl Parser<'_, '_> {
    #[inline]
    pub(super) fn constant(&mut self, ty: Type) -> Result<Value> {
        match self.cursor.literal(ty)? {
            Some(Bits::Narrow(bits)) => Ok(self.number(ty, bits)),
            Some(Bits::Wide(bits)) => Ok(self.body.dfg.big_constant(ty, &bits)),
            None => self.other_constant(ty),
        }
    }

    #[inline]
    fn number(&mut self, ty: Type, bits: u64) -> Value {
        let numbers = &mut self.constants.numbers;
        let dfg = &mut self.body.dfg;
        if numbers.is_empty() {
            numbers.resize(1 << NUMBER_SLOTS_LOG2, None);
        }
        let key = bits ^ u64::from(ty.scalar_bits().unwrap_or(0)) << 32;
        let slot = &mut numbers
            [(key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - NUMBER_SLOTS_LOG2)) as usize];
        match *slot {
            Some(known)
                if dfg.ty(known) == ty
                    && matches!(dfg[known].op, Op::Int(b) | Op::Float(b) if b == bits) =>
            {
                known
            }
            _ => *slot.insert(dfg.bits_constant(ty, bits)),
        }
    }

    fn leaf(&mut self, op: Op, ty: Type) -> Value {
        *self.constants.leaves.entry((op, ty)).or_insert_with(|| self.body.dfg.leaf(op, ty))
    }

    fn zero(&mut self, ty: Type) -> Value {
        if ty.scalar_bits().is_some() { self.number(ty, 0) } else { self.leaf(Op::Null, ty) }
    }

    fn other_constant(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        self.check_value_type(at, ty)?;
        match self.cursor.peek() {
            b'@' => return self.global_address(ty),
            b'[' | b'<' | b'{' => return self.nested(|parser| parser.aggregate(ty)),
            _ => {}
        }
        let word = self.cursor.peek_word();
        let op = match word {
            _ if ty == Type::METADATA => return Err(self.cursor.expected("metadata")),
            b"undef" | b"poison" => Op::Undef,
            b"zeroinitializer" => Op::Null,
            // A typed pointer may have become a target type.
            b"null" if ty.is_pointer() || self.types.as_target(ty).is_some() => Op::Null,
            b"none" if ty == Type::TOKEN => Op::Null,
            b"c" => return self.byte_string(ty),
            b"splat" if ty.is_vector() => return self.nested(|parser| parser.splat(ty)),
            b"dso_local_equivalent" | b"no_cfi" => {
                self.cursor.word();
                return self.global_address(ty);
            }
            b"blockaddress" | b"ptrauth" => return Err(self.cursor.foreign_word(at)),
            _ => {
                let value = self.expression(ty)?;
                return self.check_type(at, self.body.dfg.ty(value), ty).map(|()| value);
            }
        };
        self.cursor.advance(word.len());
        Ok(if op == Op::Null { self.zero(ty) } else { self.leaf(op, ty) })
    }

    fn global_address(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        if self.cursor.peek() != b'@' {
            return Err(self.cursor.expected("a global's name"));
        }
        let name = self.cursor.name()?;
        let global = self
            .source
            .outline
            .globals
            .get(name)
            .ok_or_else(|| self.complain(at, "is not defined"))?;
        self.check_type(
            at,
            *global.address.get_or_init(|| if ty.is_pointer() { ty } else { Type::PTR }),
            ty,
        )?;
        Ok(self.leaf(Op::Global(global.value), ty))
    }

    /// A constant expression. Its own text gives its type, so `expected` serves only an error's
    /// message.
    pub(super) fn expression(&mut self, expected: Type) -> Result<Value> {
        let start = self.cursor.clone();
        let base = self.operands.len();
        let word = self.cursor.word();
        let was_in_constant = std::mem::replace(&mut self.in_constant, true);
        let operation = self.nested(|parser| parser.operation(word, start.offset()));
        self.in_constant = was_in_constant;
        let Some(operation) = operation? else {
            return Err(
                start.expected(format_args!("a value of type `{}`", self.types.display(expected)))
            );
        };
        let text = self.cursor.since(start.offset()).trim_ascii_end();
        self.cursor.expect(b')')?;
        let value = match self.idle_cast_operand(&operation) {
            Some(operand) => operand,
            None => *self.constants.expressions.entry(text).or_insert_with(|| {
                self.body.dfg.push(
                    operation.op,
                    operation.ty,
                    operation.flags,
                    &self.operands[base..],
                )
            }),
        };
        self.operands.truncate(base);
        Ok(value)
    }

    fn byte_string(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        self.cursor.advance(1);
        let bytes = unescape(self.cursor.raw_string()?);
        if self.types.as_array(ty) != Some((Type::I8, bytes.len() as u64)) {
            let message = format_args!(
                "a string of {} bytes is not a `{}`",
                bytes.len(),
                self.types.display(ty)
            );
            return Err(self.cursor.error_at(at, message));
        }
        Ok(data_constant(&mut self.body.dfg, ty, &bytes))
    }

    /// Reads a member's type, which must be `expected`.
    fn member_type(&mut self, expected: Type) -> Result<()> {
        let at = self.cursor.offset();
        let written = self.ty()?;
        self.check_type(at, written, expected)
    }

    fn splat(&mut self, ty: Type) -> Result<Value> {
        self.cursor.word();
        self.cursor.expect(b'(')?;
        self.member_type(ty.scalar())?;
        let lane = self.constant(ty.scalar())?;
        self.cursor.expect(b')')?;
        Ok(match self.body.dfg[lane].op {
            op @ (Op::Int(_) | Op::Float(_) | Op::Wide(_) | Op::Null | Op::Undef) => {
                self.leaf(op, ty)
            }
            _ => self.body.dfg.aggregate(ty, &vec![lane; ty.lanes() as usize]),
        })
    }

    fn aggregate(&mut self, ty: Type) -> Result<Value> {
        let at = self.cursor.offset();
        let base = self.operands.len();
        let (close, packed) = match self.types.data(ty) {
            Some(TypeData::Array(..)) if self.cursor.eat(b'[') => (b']', false),
            Some(TypeData::Struct(it)) if self.struct_opening() == Some(it.packed) => {
                (b'}', it.packed)
            }
            None if ty.is_vector() && self.cursor.eat(b'<') => (b'>', false),
            _ => {
                return Err(self
                    .complain(at, format_args!("does not start a `{}`", self.types.display(ty))));
            }
        };
        let types = self.types;
        let length = self.types.member_count(ty).unwrap_or(0);
        let miscounted = |parser: &Self| {
            parser
                .cursor
                .error_at(at, format_args!("a `{}` must have {length} members", types.display(ty)))
        };
        // Plain numbers are packed as they come, so that a large table makes no node for each.
        let mut element_size =
            if close == b'}' { None } else { types.member(ty, 0).and_then(data_element_size) };
        let mut bytes = Vec::new();
        let mut count = 0;
        while self.cursor.next_item(count, close)? {
            let member = types.member(ty, count as u64).ok_or_else(|| miscounted(self))?;
            self.member_type(member)?;
            count += 1;
            if let Some(size) = element_size {
                if let Some(Bits::Narrow(bits)) = self.cursor.literal(member)? {
                    bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
                    continue;
                }
                element_size = None;
                self.unpack(member, bytes.chunks(size));
            }
            let value = self.constant(member)?;
            self.operands.push(value);
        }
        if packed {
            self.cursor.expect(b'>')?;
        }
        if count as u64 != length {
            return Err(miscounted(self));
        }
        let value = match element_size {
            Some(_) => data_constant(&mut self.body.dfg, ty, &bytes),
            None => aggregate_constant(&mut self.body.dfg, ty, &self.operands[base..]),
        };
        self.operands.truncate(base);
        Ok(value)
    }

    fn unpack(&mut self, element: Type, numbers: std::slice::Chunks<'_, u8>) {
        for bytes in numbers {
            let number = self.number(element, little_endian(bytes));
            self.operands.push(number);
        }
    }
}
