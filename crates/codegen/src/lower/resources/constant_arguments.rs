//! A sample's offset and a gather's channel must be constants, which unoptimised input computes.
//!
//! ```text
//! %o = insertelement <2 x i32> zeroinitializer, i32 3, i32 1
//! %n = sub <2 x i32> zeroinitializer, %o
//! sample %image, %sampler, %uv, %n                 sample %image, %sampler, %uv, <i32 0, i32 -3>
//! ```

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{Builder, CastOp, GlobalValue, Module, Op, Type, UNDEFINED_LANE, Value};

use super::sampling::Argument;

/// The most instructions that one argument is followed through, which also bounds the recursion.
const MAX_STEPS: u32 = 96;
/// The most bytes of a constant table that is read.
const MAX_TABLE: u64 = 1 << 12;
/// The image, the sampler and the coordinate.
const LEADING_ARGUMENTS: usize = 3;

/// Gives a call that samples the constants that its arguments equal, where that is known. What the
/// search builds is left unused.
pub(crate) fn fold_arguments(
    module: &Module,
    b: &mut Builder<'_>,
    call: Value,
    arguments: &[Argument],
) {
    let mut at = LEADING_ARGUMENTS;
    for argument in arguments {
        if let Argument::Offset | Argument::Channel = argument {
            let value = b.operands(call)[at];
            let mut search = Search { module, b, steps_left: MAX_STEPS };
            if let Some(constant) = search.whole(value) {
                b.body.dfg.operands_mut(call)[at] = constant;
            }
        }
        at += match argument {
            Argument::ZeroLod => 0,
            Argument::Gradients => 2,
            _ => 1,
        };
    }
}

struct Search<'a, 'b> {
    module: &'a Module,
    b: &'a mut Builder<'b>,
    steps_left: u32,
}

impl Search<'_, '_> {
    fn whole(&mut self, value: Value) -> Option<Value> {
        let ty = self.b.ty(value);
        if self.b.body.dfg[value].op.is_constant() {
            return None;
        }
        let lanes: SmallVec<[Value; 4]> =
            (0..ty.lanes()).map(|lane| self.lane(value, lane)).collect::<Option<_>>()?;
        Some(if ty.is_vector() { self.b.body.dfg.aggregate(ty, &lanes) } else { lanes[0] })
    }

    fn number(&mut self, value: Value, lane: u32) -> Option<u64> {
        let constant = self.lane(value, lane)?;
        self.b.body.dfg.as_unsigned(constant)
    }

    /// The constant in one lane of a vector, or that a scalar equals.
    fn lane(&mut self, value: Value, lane: u32) -> Option<Value> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let value = self.b.body.dfg.resolve(value);
        let node = self.b.body.dfg[value];
        let scalar = node.ty.scalar();
        let operands = self.b.operands(value);
        match node.op {
            Op::Int(_) | Op::Float(_) if !node.ty.is_vector() => Some(value),
            Op::Undef | Op::Null => Some(self.b.zero(scalar)),
            op if op.is_constant() => {
                let member = self.b.body.dfg.constant_member(self.b.types, value, lane.into())?;
                self.lane(member, 0)
            }
            Op::Freeze => self.lane(operands[0], lane),
            Op::Select => {
                let condition = self.number(operands[0], lane)?;
                self.lane(operands[if condition == 0 { 2 } else { 1 }], lane)
            }
            Op::InsertElement => {
                let is_here = self.number(operands[2], 0)? == u64::from(lane);
                self.lane(operands[usize::from(is_here)], lane)
            }
            Op::ExtractElement => {
                let index = self.number(operands[1], 0)?.try_into().ok()?;
                let is_inside = index < self.b.ty(operands[0]).lanes();
                is_inside.then(|| self.lane(operands[0], index))?
            }
            Op::Shuffle(mask) => {
                let width = self.b.ty(operands[0]).lanes();
                match self.b.body.dfg[mask][lane as usize] {
                    UNDEFINED_LANE => Some(self.b.zero(scalar)),
                    from => self.lane(operands[(from / width) as usize], from % width),
                }
            }
            Op::Cast(CastOp::FpToSi) if self.b.ty(operands[0]).scalar() == Type::FLOAT => {
                let float = self.lane(operands[0], lane)?;
                let Op::Float(bits) = self.b.body.dfg[float].op else { return None };
                Some(self.b.signed(scalar, f32::from_bits(bits as u32) as i64))
            }
            Op::Binary(_) | Op::ICmp(_) | Op::Cast(CastOp::Trunc | CastOp::ZExt | CastOp::SExt) => {
                let known: SmallVec<[Value; 2]> =
                    operands.iter().map(|&one| self.lane(one, lane)).collect::<Option<_>>()?;
                let on_scalars = self.b.inst(node.op, scalar, &known);
                self.b.body.dfg.fold(self.b.types, on_scalars)
            }
            Op::Load(_) if scalar == Type::I32 => {
                self.table_entry(operands[0], 4 * u64::from(lane))
            }
            _ => None,
        }
    }

    /// The `i32` that lies `offset` bytes after `pointer`, in a variable that never changes.
    fn table_entry(&mut self, mut pointer: Value, mut offset: u64) -> Option<Value> {
        let types = self.b.types;
        let variable = loop {
            self.steps_left = self.steps_left.checked_sub(1)?;
            pointer = self.b.body.dfg.resolve(pointer);
            match self.b.body.dfg[pointer].op {
                Op::Global(GlobalValue::Variable(variable)) => {
                    break &self.module.variables[variable];
                }
                Op::Cast(CastOp::AddrSpaceCast) => {}
                Op::Gep(_) => {
                    let terms = self.b.body.dfg.gep_offset(types, pointer);
                    offset = offset.wrapping_add_signed(terms.constant);
                    for (index, stride) in terms.scaled {
                        offset = offset.wrapping_add(self.number(index, 0)?.wrapping_mul(stride));
                    }
                }
                _ => return None,
            }
            pointer = self.b.body.dfg.operands(pointer)[0];
        };
        let size = types.size(variable.ty);
        let is_readable = variable.is_constant && offset < size && size <= MAX_TABLE;
        let initializer = variable.initializer.filter(|_| is_readable)?;

        // Descend to the member that starts at the offset.
        let dfg = &mut self.b.body.dfg;
        let mut member = dfg.import(&self.module.constants, initializer, &mut HashMap::new());
        while let Some(count) = types.member_count(dfg.ty(member)) {
            let ty = dfg.ty(member);
            let start_of = |index| match ty.is_vector() {
                true => Some(index * types.size(ty.scalar())),
                false => types.member_offset(ty, index),
            };
            let index =
                (0..count.min(MAX_TABLE)).rfind(|&index| start_of(index) <= Some(offset))?;
            offset -= start_of(index)?;
            member = dfg.constant_member(types, member, index)?;
        }
        let is_entry = offset == 0 && dfg.ty(member) == Type::I32;
        Some(member).filter(|&member| is_entry && dfg.as_unsigned(member).is_some())
    }
}
