//! The constants of one function, or of the module. Each follows its operands.

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{
    Dfg, Flags, FloatKind, InlineAsm, Op, SecondaryMap, Type, Types, UNDEFINED_LANE, Value,
    little_endian, sign_extend,
};
use spirv_llc_ir_reader::codes::constant as code;

use super::operators::{self, signed};
use super::records::{Records, Slot, Space};
use crate::WriteError;
use crate::version::expression_name;

type Members = SmallVec<[Slot; 8]>;

/// Gives the values of a graph their slots, and writes those that are constants.
pub(super) struct Constants<'a> {
    types: &'a Types,
    dfg: &'a Dfg,
    /// A function fills in its parameters and instructions.
    pub slots: SecondaryMap<Value, Option<Slot>>,
    /// A graph may have one constant many times.
    leaves: HashMap<(Op, Type), Slot>,
    aggregates: HashMap<(Type, Members), Slot>,
    /// The type that the next record would have.
    current_type: Type,
    pub count: u32,
    pub records: Records,
    /// The first constant that could not be written. The rest of the records then mean nothing.
    pub failure: Option<WriteError>,
}

impl<'a> Constants<'a> {
    pub(super) fn new(types: &'a Types, dfg: &'a Dfg) -> Self {
        Self {
            types,
            dfg,
            slots: SecondaryMap::with_capacity(dfg.len()),
            leaves: HashMap::new(),
            aggregates: HashMap::new(),
            current_type: Type::I32,
            count: 0,
            records: Records::default(),
            failure: None,
        }
    }

    /// The slot of any value of the graph.
    #[inline]
    pub(super) fn slot(&mut self, value: Value) -> Slot {
        self.slots[value].unwrap_or_else(|| {
            let slot = self.add(value);
            self.slots[value] = Some(slot);
            slot
        })
    }

    fn add(&mut self, value: Value) -> Slot {
        let dfg = self.dfg;
        let node = dfg[value];
        if let Op::Global(global) = node.op {
            return Slot::of_global(global);
        }
        let operands: Members = dfg.operands(value).iter().map(|&it| self.slot(it)).collect();
        match node.op {
            Op::Aggregate => self.aggregate(node.ty, operands),
            op if op.is_constant() => self.leaf(op, node.ty),
            _ => self.expression(value, &operands),
        }
    }

    /// A constant without operands.
    pub(super) fn leaf(&mut self, op: Op, ty: Type) -> Slot {
        if let Some(&slot) = self.leaves.get(&(op, ty)) {
            return slot;
        }
        let slot = match op {
            Op::Int(0) | Op::Float(0) | Op::Null => self.define(ty, |_| code::NULL),
            Op::Int(_) | Op::Float(_) | Op::Wide(_) if ty.is_vector() => {
                let lane = self.leaf(op, ty.scalar());
                self.aggregate(ty, Members::from_elem(lane, ty.lanes() as usize))
            }
            Op::Int(bits) | Op::Float(bits) => self.define(ty, |out| number(out, ty, &[bits])),
            Op::Wide(bytes) => {
                let words: Vec<u64> = self.dfg[bytes].chunks(8).map(little_endian).collect();
                self.define(ty, |out| number(out, ty, &words))
            }
            Op::Data(bytes) => self.data(ty, &self.dfg[bytes]),
            _ => self.define(ty, |_| code::UNDEF),
        };
        self.leaves.insert((op, ty), slot);
        slot
    }

    fn data(&mut self, ty: Type, bytes: &[u8]) -> Slot {
        let element = self.types.member(ty, 0).and_then(Type::scalar_bits).unwrap_or(8);
        self.define(ty, |out| {
            out.numbers(bytes.chunks(element as usize / 8).map(little_endian));
            if bytes.is_empty() { code::NULL } else { code::DATA }
        })
    }

    fn aggregate(&mut self, ty: Type, members: Members) -> Slot {
        let key = (ty, members);
        if let Some(&slot) = self.aggregates.get(&key) {
            return slot;
        }
        let slot = self.define(ty, |out| {
            key.1.iter().for_each(|member| out.push(member.absolute()));
            if key.1.is_empty() { code::NULL } else { code::AGGREGATE }
        });
        self.aggregates.insert(key, slot);
        slot
    }

    pub(super) fn shuffle_mask(&mut self, mask: &[u32]) -> Slot {
        let lane =
            |lane: u32| if lane == UNDEFINED_LANE { Op::Undef } else { Op::Int(lane.into()) };
        let lanes = mask.iter().map(|&index| self.leaf(lane(index), Type::I32)).collect();
        self.aggregate(Type::I32.vector(mask.len() as u32), lanes)
    }

    pub(super) fn assembly(&mut self, asm: &InlineAsm, signature: Type) -> Slot {
        self.define(Type::PTR, |out| {
            out.ty(signature);
            out.number(asm.has_side_effects);
            for text in [&asm.text, &asm.constraints] {
                out.number(text.len() as u64);
                out.numbers(text.bytes());
            }
            code::INLINE_ASM
        })
    }

    fn expression(&mut self, value: Value, slots: &[Slot]) -> Slot {
        let dfg = self.dfg;
        let node = dfg[value];
        let mask = if let Op::Shuffle(mask) = node.op { &dfg[mask] } else { &[] };
        let mask = (!mask.is_empty()).then(|| self.shuffle_mask(mask));
        // Each operand follows its type, where the record's code does not imply that.
        let operands = |out: &mut Records, is_typed: fn(usize) -> bool| {
            for (index, (&operand, slot)) in dfg.operands(value).iter().zip(slots).enumerate() {
                if is_typed(index) {
                    out.ty(dfg.ty(operand));
                }
                out.push(slot.absolute());
            }
        };
        let mut failure = None;
        let slot = self.define(node.ty, |out| {
            let (code, is_typed): (_, fn(usize) -> bool) = match node.op {
                Op::Binary(op) => {
                    out.number(operators::binary(op));
                    (code::BINARY, |_| false)
                }
                Op::Cast(op) => {
                    out.number(op as u32);
                    (code::CAST, |_| true)
                }
                Op::FNeg => {
                    out.number(0u32);
                    (code::UNARY, |_| false)
                }
                Op::Gep(source) => {
                    out.ty(source);
                    let is_in_bounds = node.flags.contains(Flags::INBOUNDS);
                    (if is_in_bounds { code::INBOUNDS_GEP_18 } else { code::GEP_18 }, |_| true)
                }
                Op::ICmp(_) | Op::FCmp(_) => (code::COMPARE, |index| index == 0),
                Op::Select => (code::SELECT, |_| false),
                Op::ExtractElement => (code::EXTRACT_ELEMENT, |_| true),
                Op::InsertElement => (code::INSERT_ELEMENT, |index| index == 2),
                Op::Shuffle(_) => (code::RESIZING_SHUFFLE, |index| index == 0),
                op => {
                    let name = expression_name(op);
                    let message = format!("LLVM has no constant expression for {name}");
                    failure = Some(WriteError::unsupported(message));
                    (code::UNDEF, |_| false)
                }
            };
            operands(out, is_typed);
            match node.op {
                Op::Binary(_) => {
                    out.optional(operators::arithmetic_flags(node.flags - Flags::FAST))
                }
                Op::ICmp(_) | Op::FCmp(_) => out.number(operators::predicate(node.op)),
                _ => mask.into_iter().for_each(|mask| out.push(mask.absolute())),
            }
            code
        });
        self.failure = self.failure.take().or(failure);
        slot
    }

    /// Adds a constant. `write` pushes its operands and gives its code.
    fn define(&mut self, ty: Type, write: impl FnOnce(&mut Records) -> u32) -> Slot {
        // The first is set even to the default, so that the module lists that type.
        if std::mem::replace(&mut self.current_type, ty) != ty || self.count == 0 {
            self.records.ty(ty);
            self.records.end(code::SET_TYPE);
        }
        let code = write(&mut self.records);
        self.records.end(code);
        self.count += 1;
        Slot { space: Space::Constant, index: self.count - 1 }
    }
}

/// A scalar with these words of bits, the lowest first. There is at least one.
fn number(out: &mut Records, ty: Type, words: &[u64]) -> u32 {
    let low = words[0];
    let high = words.get(1).copied().unwrap_or(0);
    match (ty.float_kind(), ty.int_bits()) {
        (Some(FloatKind::X86Fp80), _) => out.numbers([high << 48 | low >> 16, low & 0xFFFF]),
        (Some(FloatKind::Fp128 | FloatKind::PpcFp128), _) => out.numbers([low, high]),
        (Some(_), _) => out.number(low),
        (None, Some(width @ ..=64)) => {
            out.number(signed(sign_extend(low, width)));
            return code::INTEGER;
        }
        (None, _) => {
            out.numbers(words.iter().map(|&word| signed(word.cast_signed())));
            return code::WIDE_INTEGER;
        }
    }
    code::FLOAT
}
