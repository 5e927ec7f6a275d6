//! `__spirv_*` functions, which name SPIR-V's instructions, extended instructions and builtin
//! variables.

use spirv_llc_ir::{Access, CastOp, Flags, FunctionType, Op, Type, Types, Value};
use spirv_llc_mc_desc::{
    BuiltIn, Class, Decoration, ExtInst, ExtInstSet, MemoryAccess, Opcode, opencl_std as cl,
};

use super::call::{Call, Values};
use super::conversions::{self, Modifiers};
use super::instruction::{extended, instruction};
use super::typing::{self, Slot, Space};
use super::{
    Lowering, enqueue, images, math, matrices, memory, printing, signatures, with, work_items,
};
use crate::support::error::Result;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// `name` is what follows `__spirv_`. It may end in a hint such as `_Rint4` or `_ToGlobal`, which
/// the types repeat.
pub(super) fn find(name: &str, types: &Types, signature: &FunctionType) -> Option<Lowering> {
    if let Some(name) = name.strip_prefix("ocl_") {
        let name = name.split_once("_R").map_or(name, |(name, _)| name.trim_end_matches('_'));
        return Some(match ExtInstSet::OpenClStd.instruction_named(name) {
            Some(cl::printf) => with(printing::printf),
            Some(inst @ (cl::vloadn | cl::vload_halfn | cl::vloada_halfn)) => {
                with(move |call| load_vector(call, inst))
            }
            Some(inst) => extended(inst),
            // `llc` takes OpenCL C's names here too.
            None => return math::find(name).or_else(|| memory::find(name)),
        });
    }
    let (stem, modifiers) = Modifiers::split(name);
    let stem = stem.split_once('_').map_or(stem, |(stem, _)| stem);
    if let Some(variable) = stem.strip_prefix("BuiltIn") {
        return BuiltIn::from_name(variable).map(work_items::query);
    }
    if stem == "DotAccSat" {
        return Some(with(math::dot));
    }

    use Opcode as O;
    let opcode = Opcode::from_name(stem)?;
    Some(match opcode {
        _ if is_earlier_draft(opcode, types, signature) => return None,
        _ if let Some(lowering) = matrices::find(opcode, modifiers, types, signature) => lowering,
        O::ConvertFToU
        | O::ConvertFToS
        | O::ConvertSToF
        | O::ConvertUToF
        | O::UConvert
        | O::SConvert
        | O::FConvert => with(move |call| conversions::convert(call, opcode, modifiers)),
        O::Dot => with(math::dot),
        O::LessOrGreater => instruction(O::FOrdNotEqual),
        O::AtomicCompareExchangeWeak => instruction(O::AtomicCompareExchange),
        O::ImageSampleExplicitLod => with(|call| images::sample(call, &call.args.clone())),
        O::Select => with(select),
        O::Load => with(load),
        O::Store => with(store),
        O::PtrDiff => with(pointer_difference),
        O::ConvertPtrToU => cast(CastOp::PtrToInt, |from, to| from.is_pointer() && typing::int(to)),
        O::ConvertUToPtr => cast(CastOp::IntToPtr, |from, to| typing::int(from) && to.is_pointer()),
        O::GenericCastToPtr | O::PtrCastToGeneric => {
            cast(CastOp::AddrSpaceCast, |from, to| from.is_pointer() && to.is_pointer())
        }
        O::Bitcast => cast(CastOp::Bitcast, |from, to| {
            let bits = |ty: Type| ty.scalar_bits().map(|bits| bits * ty.lanes());
            typing::numbers(from) && typing::numbers(to) && bits(from) == bits(to)
        }),
        O::GenericCastToPtrExplicit => with(memory::checked_cast),
        O::SpecConstant => with(spec_constant),
        O::SpecConstantComposite | O::CompositeConstruct => {
            with(move |call| composite(call, opcode))
        }
        _ => {
            signatures::of_opcode(opcode)?;
            with(move |call| {
                if opcode.class() == Class::DeviceSideEnqueue {
                    name_invoked_function(call, opcode)?;
                } else {
                    call.load_by_value_args();
                }
                call.instruction(opcode, call.result, &call.args.clone())
            })
        }
    })
}

/// The number of lanes may be left to the result's type.
fn load_vector(call: &mut Call<'_, '_>, inst: ExtInst) -> Result<Value> {
    let mut args = call.args.clone();
    if args.len() == 2 {
        args.push(call.enumerant(call.result.lanes()));
    }
    call.extended(inst, call.result, &args)
}

/// Front ends once gave these names to functions with other parameters, which only their own
/// runtimes define.
fn is_earlier_draft(opcode: Opcode, types: &Types, signature: &FunctionType) -> bool {
    match (opcode, &*signature.params) {
        // A stride where the layout now is.
        (Opcode::CooperativeMatrixLoadKHR, [_, Type::I64, ..]) => true,
        (Opcode::CooperativeMatrixStoreKHR, [_, _, Type::I64, ..]) => true,
        // An element of a matrix.
        (Opcode::VectorExtractDynamic | Opcode::VectorInsertDynamic, &[matrix, ..]) => {
            matrices::component(types, matrix).is_some()
        }
        (Opcode::CreatePipeFromPipeStorage, [storage]) => storage.is_pointer(),
        _ => false,
    }
}

fn name_invoked_function(call: &mut Call<'_, '_>, opcode: Opcode) -> Result<()> {
    let index = match opcode {
        Opcode::EnqueueKernel => 6,
        _ if opcode.name().starts_with("GetKernel") => call.args.len().saturating_sub(4),
        _ => return Ok(()),
    };
    let pointer = *call.fit(call.args.get(index))?;
    call.args[index] = enqueue::invoke(call, pointer)?;
    Ok(())
}

/// A cast of the first argument. A second one would repeat the result's storage class.
fn cast(op: CastOp, fits: fn(Type, Type) -> bool) -> Lowering {
    with(move |call| {
        call.ensure(matches!(call.args.len(), 1 | 2) && fits(call.ty(call.args[0]), call.result))?;
        Ok(call.b.cast(op, call.args[0], call.result))
    })
}

fn select(call: &mut Call<'_, '_>) -> Result<Value> {
    let [condition, if_true, if_false] = call.exactly()?;
    call.ensure(call.ty(if_true) == call.ty(if_false))?;
    let slot = if call.ty(condition).is_vector() { Slot::Truths } else { Slot::Truth };
    let condition = call.fill_slot(slot, call.ty(if_true), condition)?;
    Ok(call.b.select(condition, if_true, if_false))
}

/// The IR's form of the memory operands that follow `pointer` and the other arguments.
fn access(
    call: &Call<'_, '_>,
    pointer: Value,
    ty: Type,
    operands: &[Value],
) -> Result<(Access, Flags)> {
    call.ensure(
        call.ty(pointer).is_pointer() && call.cx.types.is_sized(ty) && operands.len() <= 2,
    )?;
    let (mask, align) = call.memory_operands(operands)?;
    let mut flags = Flags::empty();
    flags.set(Flags::VOLATILE, mask.contains(MemoryAccess::Volatile));
    flags.set(Flags::NONTEMPORAL, mask.contains(MemoryAccess::Nontemporal));
    Ok((Access::plain(align.unwrap_or(call.cx.types.align(ty))), flags))
}

fn load(call: &mut Call<'_, '_>) -> Result<Value> {
    let (&pointer, operands) = call.fit(call.args.split_first())?;
    let (access, flags) = access(call, pointer, call.result, operands)?;
    Ok(call.b.flagged(Op::Load(access), call.result, flags, &[pointer]))
}

fn store(call: &mut Call<'_, '_>) -> Result<Value> {
    let (&[pointer, value], operands) = call.fit(call.args.split_first_chunk())?;
    let (access, flags) = access(call, pointer, call.ty(value), operands)?;
    call.b.flagged(Op::Store(access), Type::VOID, flags, &[value, pointer]);
    call.nothing()
}

/// The distance in elements, which are bytes if nothing tells the pointers' type.
fn pointer_difference(call: &mut Call<'_, '_>) -> Result<Value> {
    call.need_addresses()?;
    let pointers @ [left, right] = call.exactly()?;
    call.ensure(call.ty(left) == call.ty(right) && typing::int(call.result))?;
    let element =
        call.declared_pointee(left).or(call.traced_pointee(left)).filter(|&ty| typing::numbers(ty));
    let mut operands = Values::new();
    for pointer in pointers {
        operands.push(call.fill_slot(
            Slot::Pointer(Space::Readable, &Slot::T),
            element.unwrap_or(Type::I8),
            pointer,
        )?);
    }
    Ok(call.b.spirv(Opcode::PtrDiff, call.result, &operands))
}

/// Arguments: the id and the default value, which for a boolean may be a byte.
fn spec_constant(call: &mut Call<'_, '_>) -> Result<Value> {
    let [id, default] = call.exactly()?;
    let id = call.word(id, "id")?;
    let ty = call.result;
    call.ensure(
        typing::values(ty) && !ty.is_vector() && (call.ty(default) == ty || ty == Type::I1),
    )?;
    let (Op::Int(bits) | Op::Float(bits)) = call.b.body.dfg[default].op else {
        return Err(call.needs("a constant default value"));
    };
    let constant = if ty == Type::I1 {
        call.b.spirv(
            if bits == 0 { Opcode::SpecConstantFalse } else { Opcode::SpecConstantTrue },
            ty,
            &[],
        )
    } else {
        let words = [bits as u32, (bits >> 32) as u32].map(|word| call.b.literal(word));
        call.b.spirv(
            Opcode::SpecConstant,
            ty,
            &words[..call.cx.types.bits(ty).div_ceil(32) as usize],
        )
    };
    call.b.decorate(constant, Decoration::SpecId, &[id]);
    Ok(constant)
}

fn composite(call: &mut Call<'_, '_>, opcode: Opcode) -> Result<Value> {
    let types = call.cx.types;
    let ty = call.result;
    let mut members = Values::new();
    for &arg in &call.args {
        // A vector may be built from shorter ones.
        match call.b.ty(arg) {
            part if ty.is_vector() && part.is_vector() && part.lanes() <= ty.lanes() => {
                members.extend((0..part.lanes()).map(|lane| call.b.extract_lane(arg, lane)));
            }
            _ => members.push(arg),
        }
    }
    let has_type =
        |(index, &member): (u64, &Value)| types.member(ty, index) == Some(call.ty(member));
    call.ensure(
        types.member_count(ty) == Some(members.len() as u64) && (0..).zip(&members).all(has_type),
    )?;
    if !keeps_its_type(types, ty) {
        return Ok(if ty.is_vector() {
            call.b.vector(&members)
        } else {
            call.b.aggregate(ty, &members)
        });
    }
    let dfg = &call.b.body.dfg;
    let is_constant = |&member: &Value| match SpirvOp::of(dfg, member) {
        Some(SpirvOp::Instruction(opcode)) => opcode.class() == Class::ConstantCreation,
        _ => dfg[member].op.is_constant(),
    };
    let opcode = if members.iter().all(is_constant) { opcode } else { Opcode::CompositeConstruct };
    Ok(call.b.spirv(opcode, ty, &members))
}

/// Whether a composite has no boolean member and no odd vector, which the legalizer would have to
/// change.
fn keeps_its_type(types: &Types, ty: Type) -> bool {
    let keeps = |member: Type| member.scalar() != Type::I1 && keeps_its_type(types, member);
    match types.as_struct(ty) {
        Some(structure) => structure.fields.iter().copied().all(keeps),
        None if ty.is_vector() => typing::values(ty),
        None => types.member(ty, 0).is_none_or(keeps),
    }
}
