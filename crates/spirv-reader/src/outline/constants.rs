//! Constants. A specialisation constant takes the value that the options give it, or its default.

use hashbrown::HashSet;
use num_bigint::BigUint;
use smallvec::SmallVec;
use spirv_llc_ir::limits::{MAX_NESTING, is_too_deep};
use spirv_llc_ir::{
    BinaryOp, CastOp, Dfg, ErrorKind, GlobalValue, Op, Type, Types, Value, verify_instruction,
};
use spirv_llc_ir_reader::{aggregate_constant, data_constant, data_element_size};
use spirv_llc_mc_desc::{Decoration, Opcode};

use super::Outline;
use crate::Result;
use crate::binary::Inst;
use crate::body::{Decoder, as_code};
use crate::context::{Constant, Context, Meaning};

/// The most members that one word of a replicated composite may stand for.
const MAX_REPLICAS: u64 = 1 << 12;

impl Outline {
    pub(super) fn constant(&mut self, cx: &Context, inst: Inst<'_>) -> Result<Constant> {
        use Opcode as O;
        if !inst.opcode.has_type() {
            return Err(inst.unknown());
        }
        let ty = cx.ty(inst, inst.result_type)?;
        inst.ensure(self.module.types.is_sized(ty))?;
        let dfg = &mut self.constants.dfg;
        let value = match inst.opcode {
            O::ConstantTrue | O::ConstantFalse | O::Constant => number(dfg, inst, ty)?,
            O::SpecConstantTrue | O::SpecConstantFalse | O::SpecConstant => {
                return self.specialized(cx, inst, ty);
            }
            O::ConstantNull => dfg.zero(ty),
            O::Undef | O::PoisonKHR => dfg.undef(ty),
            O::ConstantSampler => return Ok(Constant { is_computed: true, ..Constant::default() }),
            O::ConstantFunctionPointerINTEL => {
                let function = cx.function(inst.take::<1>()?[0]).ok_or_else(|| inst.misfit())?;
                inst.ensure(ty.is_pointer())?;
                let address = dfg.leaf(Op::Global(GlobalValue::Function(function)), Type::PTR);
                let cast = Op::Cast(CastOp::AddrSpaceCast);
                if ty == Type::PTR {
                    address
                } else {
                    dfg.push(cast, ty, <_>::default(), &[address])
                }
            }
            O::ConstantComposite | O::SpecConstantComposite => {
                return self.composite(cx, inst, ty, &cx.index.members(inst));
            }
            O::ConstantCompositeReplicateEXT | O::SpecConstantCompositeReplicateEXT => {
                let count = self.module.types.member_count(ty).unwrap_or(1);
                if count > MAX_REPLICAS {
                    let what = format_args!("is past the limit of {MAX_REPLICAS} members");
                    return Err(inst.error(ErrorKind::Limit, what));
                }
                return self.composite(cx, inst, ty, &inst.take::<1>()?.repeat(count as usize));
            }
            O::SpecConstantOp => return self.expression(cx, inst),
            _ => return Err(inst.unknown()),
        };
        Ok(Constant { value: Some(value), bits: bits_of(dfg, value), ..Constant::default() })
    }

    fn specialized(&mut self, cx: &Context, inst: Inst<'_>, ty: Type) -> Result<Constant> {
        let dfg = &mut self.constants.dfg;
        let default = number(dfg, inst, ty)?;
        let id = cx.index.decoration_word(inst.result, Decoration::SpecId);
        let given = id.and_then(|id| self.specializations.get(&id));
        let value = match given {
            Some(&bits) if ty == Type::I1 => dfg.bits_constant(ty, (bits != 0).into()),
            Some(&bits) => dfg.bits_constant(ty, bits),
            None => default,
        };
        let bits = bits_of(dfg, value);
        let stays_open = cx.options.for_compiler
            && given.is_none()
            && id.is_some_and(|id| !self.pinned.contains(&id));
        Ok(Constant {
            value: Some(value),
            bits,
            is_computed: stays_open && bits.is_some(),
            ..Constant::default()
        })
    }

    fn composite(
        &mut self,
        cx: &Context,
        inst: Inst<'_>,
        ty: Type,
        ids: &[u32],
    ) -> Result<Constant> {
        let types = &self.module.types;
        let dfg = &mut self.constants.dfg;
        let mut whole = Constant::default();
        let mut members = SmallVec::<[Value; 16]>::new();
        for &id in ids {
            let Meaning::Constant(member) = cx.meaning(id) else {
                return Err(inst.invalid(format_args!("needs %{id} to be a constant before it")));
            };
            nest(inst, &mut whole, member)?;
            members.extend(member.value);
        }
        // Only a call can fill a cooperative matrix.
        if members.len() < ids.len() || types.as_target(ty).is_some() {
            return Ok(Constant { is_computed: true, ..whole });
        }
        let fits = |(at, &member): (u64, &Value)| types.member(ty, at) == Some(dfg.ty(member));
        inst.ensure(types.member_count(ty) == Some(ids.len() as u64))?;
        inst.ensure((0..).zip(&members).all(fits))?;
        Ok(Constant { value: Some(aggregate(dfg, types, ty, &members)), ..whole })
    }

    /// `OpSpecConstantOp`, which is translated as its instruction is, and then folded.
    fn expression(&mut self, cx: &Context, inst: Inst<'_>) -> Result<Constant> {
        let operation = as_code(inst)?;
        let mut whole = Constant::default();
        let mut has_values = true;
        for id in operand_ids(inst) {
            if let Meaning::Constant(operand) = cx.meaning(id) {
                nest(inst, &mut whole, operand)?;
                has_values &= operand.value.is_some();
            }
        }
        if !has_values {
            return Ok(whole);
        }

        let value = Decoder::evaluate(cx, &self.module, &mut self.constants, operation)?;
        let block = self.constants.entry();
        let dfg = &mut self.constants.dfg;
        for step in std::mem::take(&mut self.constants.blocks[block]) {
            dfg.resolve_operands(step);
            verify_instruction(&self.module, dfg, step)
                .map_err(|error| inst.invalid(format_args!("is not valid: {error}")))?;
            match fold(dfg, &self.module.types, step) {
                Some(constant) => dfg.replace(step, constant),
                None => whole.is_computed |= !is_constant_expression(dfg[step].op),
            }
        }
        let value = dfg.resolve(value);
        Ok(Constant { value: Some(value), bits: bits_of(dfg, value), ..whole })
    }
}

/// The `SpecId`s that something outside the functions depends on. IR has only numbers there, and the
/// functions must agree with those.
pub(super) fn pinned_specializations(cx: &Context) -> HashSet<u32> {
    use Opcode as O;
    let mut pending: Vec<u32> = Vec::new();
    for inst in cx.index.preamble() {
        pending.extend(match inst.opcode {
            O::TypeArray | O::TypeVectorIdEXT | O::TypeCooperativeMatrixKHR => inst.rest(1),
            O::Variable | O::UntypedVariableKHR => inst.rest(1),
            O::ExecutionModeId | O::DecorateId => inst.rest(2),
            _ => &[],
        });
    }
    let mut seen = HashSet::new();
    let mut pinned = HashSet::new();
    while let Some(id) = pending.pop() {
        let Some(inst) = cx.index.definition(id).filter(|_| seen.insert(id)) else { continue };
        match inst.opcode {
            O::SpecConstantOp => pending.extend(operand_ids(inst)),
            O::SpecConstantComposite | O::SpecConstantCompositeReplicateEXT => {
                pending.extend(cx.index.members(inst))
            }
            _ => pinned.extend(cx.index.decoration_word(id, Decoration::SpecId)),
        }
    }
    pinned
}

/// The operands of an `OpSpecConstantOp`, without any literals.
fn operand_ids(inst: Inst<'_>) -> impl Iterator<Item = u32> {
    let count = match inst.args.first().map(|&opcode| Opcode(opcode as u16)) {
        Some(Opcode::CompositeExtract) => 1,
        Some(Opcode::CompositeInsert | Opcode::VectorShuffle) => 2,
        _ => usize::MAX,
    };
    inst.rest(1).iter().copied().take(count)
}

/// Notes that one constant is made of another.
fn nest(inst: Inst<'_>, whole: &mut Constant, part: Constant) -> Result<()> {
    whole.is_computed |= part.is_computed;
    whole.depth = whole.depth.max(part.depth + 1);
    if is_too_deep(whole.depth) {
        let what = format_args!("nests constants more than {MAX_NESTING} deep");
        return Err(inst.error(ErrorKind::Limit, what));
    }
    Ok(())
}

fn number(dfg: &mut Dfg, inst: Inst<'_>, ty: Type) -> Result<Value> {
    use Opcode as O;
    let width = ty.scalar_bits().filter(|_| ty.is_scalar()).ok_or_else(|| inst.misfit())?;
    Ok(match (inst.opcode, inst.args) {
        (O::ConstantTrue | O::SpecConstantTrue, _) if ty == Type::I1 => dfg.bits_constant(ty, 1),
        (O::ConstantFalse | O::SpecConstantFalse, _) if ty == Type::I1 => dfg.bits_constant(ty, 0),
        (_, &[low]) => dfg.bits_constant(ty, low.into()),
        (_, &[low, high]) => dfg.bits_constant(ty, u64::from(high) << 32 | u64::from(low)),
        (_, words) if words.len() == width.div_ceil(32) as usize => {
            dfg.big_constant(ty, &BigUint::from_slice(words))
        }
        _ => return Err(inst.misfit()),
    })
}

fn bits_of(dfg: &Dfg, value: Value) -> Option<u64> {
    match dfg[value].op {
        Op::Int(bits) | Op::Float(bits) if dfg.ty(value).is_scalar() => Some(bits),
        _ => None,
    }
}

/// An array of numbers is packed, which is how later stages know a string.
fn aggregate(dfg: &mut Dfg, types: &Types, ty: Type, members: &[Value]) -> Value {
    let size = types.as_array(ty).and_then(|(element, _)| data_element_size(element));
    let numbers: Option<Vec<u64>> = members.iter().map(|&member| bits_of(dfg, member)).collect();
    match (size, numbers) {
        (Some(size), Some(numbers)) if !numbers.is_empty() => {
            let bytes = |number: u64| number.to_le_bytes().into_iter().take(size);
            data_constant(dfg, ty, &numbers.into_iter().flat_map(bytes).collect::<Vec<u8>>())
        }
        _ => aggregate_constant(dfg, ty, members),
    }
}

/// The constant that a verified instruction on constants gives, if that is known.
fn fold(dfg: &mut Dfg, types: &Types, inst: Value) -> Option<Value> {
    match dfg[inst].op {
        Op::Select => {
            let [condition, if_true, if_false] = dfg.args(inst);
            Some(if dfg.as_unsigned(condition)? != 0 { if_true } else { if_false })
        }
        Op::ExtractElement => {
            let [vector, lane] = dfg.args(inst);
            dfg.constant_member(types, vector, dfg.as_unsigned(lane)?)
        }
        Op::ExtractValue(path) => {
            let [whole] = dfg.args(inst);
            let path = dfg[path].to_vec();
            path.into_iter().try_fold(whole, |part, at| dfg.constant_member(types, part, at.into()))
        }
        _ => dfg.fold(types, inst),
    }
}

/// Whether every version of LLVM has an operation as a constant expression.
fn is_constant_expression(op: Op) -> bool {
    use CastOp::*;
    matches!(
        op,
        Op::Gep(_)
            | Op::Cast(Trunc | PtrToInt | IntToPtr | Bitcast | AddrSpaceCast)
            | Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Xor)
    )
}
