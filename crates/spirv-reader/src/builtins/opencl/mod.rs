//! OpenCL C's functions for core instructions.

mod atomics;
mod barriers;
mod enqueue;
mod groups;
mod images;
mod pipes;

use spirv_llc_ir::{BinaryOp, CastOp, FunctionFlags, IntPredicate, Type, Value};
use spirv_llc_mc_desc::{Class, Opcode, StorageClass};

use super::Sign::{self, Signed, Unsigned};
use super::mangle::CType;
use super::{Arg, Args};
use crate::Result;
use crate::body::Decoder;
use crate::context::GENERIC;

/// The signs of a function's arguments. The last holds for any more.
type Signs = &'static [Sign];

/// The function whose arguments are an instruction's operands.
fn plain_function(opcode: Opcode) -> Option<(&'static str, Signs)> {
    use Opcode as O;
    Some(match opcode {
        O::Dot => ("dot", &[Signed]),
        O::FmaKHR => ("fma", &[Signed]),
        O::BitFieldInsert => ("bitfield_insert", &[Signed, Signed, Unsigned]),
        O::BitFieldSExtract => ("bitfield_extract_signed", &[Signed, Unsigned]),
        O::BitFieldUExtract => ("bitfield_extract_unsigned", &[Unsigned]),
        O::ImageQueryLevels => ("get_image_num_mip_levels", &[Signed]),
        O::ImageQuerySamples => ("get_image_num_samples", &[Signed]),
        O::IsValidReserveId => ("is_valid_reserve_id", &[Signed]),
        O::GetDefaultQueue => ("get_default_queue", &[Signed]),
        O::CreateUserEvent => ("create_user_event", &[Signed]),
        O::RetainEvent => ("retain_event", &[Signed]),
        O::ReleaseEvent => ("release_event", &[Signed]),
        O::IsValidEvent => ("is_valid_event", &[Signed]),
        O::SetUserEventStatus => ("set_user_event_status", &[Signed]),
        O::SubgroupShuffleINTEL => ("intel_sub_group_shuffle", &[Signed, Unsigned]),
        O::SubgroupShuffleXorINTEL => ("intel_sub_group_shuffle_xor", &[Signed, Unsigned]),
        O::SubgroupShuffleUpINTEL => ("intel_sub_group_shuffle_up", &[Signed, Signed, Unsigned]),
        O::SubgroupShuffleDownINTEL => {
            ("intel_sub_group_shuffle_down", &[Signed, Signed, Unsigned])
        }
        _ => return None,
    })
}

fn test_function(opcode: Opcode) -> Option<&'static str> {
    Some(match opcode {
        Opcode::IsNan => "isnan",
        Opcode::IsInf => "isinf",
        Opcode::IsFinite => "isfinite",
        Opcode::IsNormal => "isnormal",
        Opcode::SignBitSet => "signbit",
        _ => return None,
    })
}

/// The length of a vector, as a name ends in it.
fn lane_suffix(ty: Type) -> String {
    if ty.is_vector() { ty.lanes().to_string() } else { String::new() }
}

impl Decoder<'_> {
    /// `None` if OpenCL C has no function for the instruction, or is not wanted.
    pub(super) fn opencl_function(&mut self) -> Result<Option<Value>> {
        use Opcode as O;
        let (inst, ty) = (self.inst, self.result);
        if !self.cx.options.calls_opencl() {
            // The translator has these in no other form.
            let is_query = inst.opcode.name().starts_with("GetKernel");
            return if is_query && !self.cx.options.for_compiler {
                self.enqueue()
            } else {
                Ok(None)
            };
        }
        if let Some((name, signs)) = plain_function(inst.opcode) {
            let args = self.signed_args(inst.args, signs)?;
            return self.call(name, &args, ty).map(Some);
        }
        if let Some(name) = test_function(inst.opcode) {
            return self.test(name).map(Some);
        }
        let value = match inst.opcode {
            O::Any => self.reduce_truths("any")?,
            O::All => self.reduce_truths("all")?,
            O::BitCount => {
                let arg = self.arg(inst.take::<1>()?[0], Signed)?;
                let own = self.ty(arg.value);
                let count = self.call_with(FunctionFlags::READ_NONE, "popcount", &[arg], own)?;
                self.b().zext_or_trunc(count, ty)
            }
            O::ConvertFToBF16INTEL | O::ConvertBF16ToFINTEL => {
                let lanes = lane_suffix(ty);
                let name = if inst.opcode == O::ConvertFToBF16INTEL {
                    format!("intel_convert_bfloat16{lanes}_as_ushort{lanes}")
                } else {
                    format!("intel_convert_as_bfloat16{lanes}_float{lanes}")
                };
                let arg = self.arg(inst.take::<1>()?[0], Unsigned)?;
                self.call_with(FunctionFlags::READ_NONE, &name, &[arg], ty)?
            }
            O::UMulExtended => self.extended_product(Unsigned)?,
            O::SMulExtended => self.extended_product(Signed)?,
            O::GenericCastToPtrExplicit => {
                let name = match StorageClass(inst.take::<2>()?[1]) {
                    StorageClass::CrossWorkgroup => "__to_global",
                    StorageClass::Workgroup => "__to_local",
                    _ => "__to_private",
                };
                let pointer = self.operands::<1>()?;
                self.call_unmangled(name, &pointer, ty)?
            }
            O::GenericPtrMemSemantics => {
                // The semantics' bits for local and global memory are the fence flags, shifted.
                let [pointer] = self.operands()?;
                let flags =
                    self.call("get_fence", &[self.pointer_arg(pointer, CType::void(), "K")?], ty)?;
                self.b().binary_with(BinaryOp::Shl, flags, 8)
            }
            O::SDot | O::UDot | O::SUDot | O::SDotAccSat | O::UDotAccSat | O::SUDotAccSat => {
                return self.integer_dot();
            }
            O::ReadClockKHR => return self.clock(),
            O::ControlBarrierArriveINTEL | O::ControlBarrierWaitINTEL => return self.barrier(),
            O::AtomicFAddEXT | O::AtomicFMinEXT | O::AtomicFMaxEXT => return self.atomic(),
            opcode => {
                return match opcode.class() {
                    Class::Atomic => self.atomic(),
                    Class::Barrier => self.barrier(),
                    Class::Image => self.image(),
                    Class::Pipe => self.pipe(),
                    Class::DeviceSideEnqueue => self.enqueue(),
                    _ => self.group(),
                };
            }
        };
        Ok(Some(value))
    }

    fn signed_args(&mut self, ids: &[u32], signs: Signs) -> Result<Args> {
        let sign = |position: usize| signs[position.min(signs.len() - 1)];
        ids.iter().enumerate().map(|(position, &id)| self.arg(id, sign(position))).collect()
    }

    /// OpenCL C 2.0's functions take their pointers in the generic space.
    fn generic(&mut self, pointer: Value) -> Value {
        self.b().cast(CastOp::AddrSpaceCast, pointer, Type::pointer(GENERIC))
    }

    /// A call of a function that has `int` where the instruction has a boolean.
    fn call_with_ints(&mut self, name: &str, mut args: Args) -> Result<Value> {
        let as_ints =
            |ty: Type| if ty.scalar() == Type::I1 { ty.with_scalar(Type::I32) } else { ty };
        for arg in &mut args {
            let ty = self.ty(arg.value);
            if as_ints(ty) != ty {
                let ints = self.b().zext_or_trunc(arg.value, as_ints(ty));
                *arg = self.number_arg(ints, Signed);
            }
        }
        let ty = self.result;
        let result = self.call(name, &args, as_ints(ty))?;
        Ok(if as_ints(ty) == ty { result } else { self.is_nonzero(result) })
    }

    fn is_nonzero(&mut self, value: Value) -> Value {
        self.b().icmp_with(IntPredicate::Ne, value, 0)
    }

    /// A test of a float gives an `int`, and of a vector lanes as wide as its own.
    fn test(&mut self, name: &str) -> Result<Value> {
        let [value] = self.operands()?;
        let ty = self.ty(value);
        let bits = ty.float_kind().ok_or_else(|| self.inst.misfit())?.bits();
        let result = if ty.is_vector() { ty.with_scalar(Type::int(bits)) } else { Type::I32 };
        let arg = self.number_arg(value, Signed);
        let ints = self.call_with(FunctionFlags::READ_NONE, name, &[arg], result)?;
        Ok(self.is_nonzero(ints))
    }

    /// `any` and `all` look at each lane's top bit.
    fn reduce_truths(&mut self, name: &str) -> Result<Value> {
        let [truths] = self.operands()?;
        let bytes = self.ty(truths).with_scalar(Type::I8);
        let bytes = self.b().sext_or_trunc(truths, bytes);
        let arg = self.number_arg(bytes, Signed);
        let int = self.call_with(FunctionFlags::READ_NONE, name, &[arg], Type::I32)?;
        Ok(self.is_nonzero(int))
    }

    fn extended_product(&mut self, sign: Sign) -> Result<Value> {
        let [left, right] = self.operands()?;
        let (ty, half) = (self.result, self.ty(left));
        let args: [Arg; 2] = [left, right].map(|value| self.number_arg(value, sign));
        let high = self.call_with(FunctionFlags::READ_NONE, "mul_hi", &args, half)?;
        let low = self.b().mul(left, right);
        Ok(self.b().aggregate(ty, &[low, high]))
    }

    /// OpenCL C has these only for four bytes, packed or not, with an `int` as their sum.
    fn integer_dot(&mut self) -> Result<Option<Value>> {
        use Opcode as O;
        let inst = self.inst;
        let (signs, letters): (Signs, _) = match inst.opcode {
            O::SDot | O::SDotAccSat => (&[Signed], "ss_int"),
            O::UDot | O::UDotAccSat => (&[Unsigned], "uu_uint"),
            _ => (&[Signed, Unsigned, Signed], "su_int"),
        };
        let accumulates = matches!(inst.opcode, O::SDotAccSat | O::UDotAccSat | O::SUDotAccSat);
        let (stem, count) = if accumulates { ("dot_acc_sat", 3) } else { ("dot", 2) };
        let mut args =
            self.signed_args(inst.args.get(..count).ok_or_else(|| inst.misfit())?, signs)?;
        let name = match (self.ty(args[0].value), self.result) {
            (Type::I32, Type::I32) => {
                args[..2]
                    .iter_mut()
                    .for_each(|arg| arg.c_type = CType::number(Type::I32, Unsigned));
                format!("{stem}_4x8packed_{letters}")
            }
            (input, Type::I32) if input == Type::I8.vector(4) => stem.into(),
            _ => return Ok(None),
        };
        self.call(&name, &args, Type::I32).map(Some)
    }
}
