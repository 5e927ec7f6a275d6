//! Chooses how each function is computed: by the device, by `prepare`, or by the library.

use spirv_llc_ir::{BinaryOp, Flags, FloatKind, Intrinsic, Op, Type, Value};
use spirv_llc_mc_desc::{ExtInst, ExtInstSet, Opcode, glsl_std, opencl_std as cl};

use super::{Maths, table};
use crate::support::error::Result;
use crate::target::requirements::Need;
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// What waives NaNs and infinities, which GLSL.std.450 leaves undefined.
const FINITE: Flags = Flags::NNAN.union(Flags::NINF);
/// The error that OpenCL allows a square root of `float`, in ULPs.
const ROOT_ERROR: f32 = 3.0;
/// The error that it allows the `half_` functions.
const HALF_FORM_ERROR: f32 = 8192.0;

impl Maths<'_, '_> {
    /// An instruction of `OpenCL.std` with a result of type `ty`.
    pub(super) fn function(
        &mut self,
        function: ExtInst,
        ty: Type,
        args: &[Value],
    ) -> Result<Value> {
        if let Some(name) = function.name().strip_prefix("native_") {
            self.flags |= Flags::AFN | FINITE;
            return self.loose_form(name, ty, args);
        }
        // Vulkan's logarithms and sines have only absolute bounds, which miss even this one.
        if let Some(name) = function.name().strip_prefix("half_") {
            self.allowed_error = HALF_FORM_ERROR;
            return self.loose_form(name, ty, args);
        }
        if table::GEOMETRIC.contains(&function) {
            return self.geometric(function, ty, args);
        }
        if let Some(intrinsic) = table::exact_intrinsic(function) {
            return Ok(self.relaxed(Op::Intrinsic(intrinsic), args));
        }
        if let Some(result) = self.on_device(function, ty, args) {
            return Ok(result);
        }

        let is_half = ty.scalar() == Type::HALF;
        let ints = ty.with_scalar(Type::I32);
        let (routine, second) = match function {
            cl::nan => return Ok(self.quiet_nan(ty)),
            cl::modf => return Ok(self.modf(args[0], args[1])),
            cl::sqrt if ty.scalar() != Type::FLOAT || self.allowed_error < ROOT_ERROR => {
                ("rounded_sqrt", None)
            }
            cl::fma if is_half => ("fma_for_half", None),
            cl::nextafter if is_half => ("nextafter_for_half", None),
            cl::fract if is_half => ("fract_for_half", Some(ty)),
            cl::fract | cl::sincos => (function.name(), Some(ty)),
            cl::frexp | cl::lgamma_r | cl::remquo => (function.name(), Some(ints)),
            _ => (function.name(), None),
        };
        let (Some(second), [args @ .., pointer]) = (second, args) else {
            return self.each_lane(routine, args, ty);
        };
        let [first, second] = self.each_lane_giving(routine, args, [ty, second])?;
        self.store(second, *pointer);
        Ok(first)
    }

    /// What follows `native_` or `half_` in a function's name.
    fn loose_form(&mut self, name: &str, ty: Type, args: &[Value]) -> Result<Value> {
        match ExtInstSet::OpenClStd.instruction_named(name) {
            Some(function) => self.function(function, ty, args),
            // `recip` and `divide` have no precise namesake.
            None if args.len() == 1 => {
                let one = self.number(ty, 1.0);
                self.divide(one, args[0])
            }
            None => self.divide(args[0], args[1]),
        }
    }

    /// The device's own instruction, where the flags or an extension allow that.
    fn on_device(&mut self, function: ExtInst, ty: Type, args: &[Value]) -> Option<Value> {
        match function {
            cl::fma => {
                let is_left = self.flags.intersects(Flags::REASSOC | Flags::AFN)
                    || ty.scalar() == Type::BFLOAT
                    || Need::Opcode(Opcode::FmaKHR).is_welcome_to(self.cx.target);
                is_left.then(|| self.relaxed(Op::Intrinsic(Intrinsic::Fma), args))
            }
            _ if !self.may_approximate(ty) => None,
            cl::rsqrt if self.flags.contains(FINITE) && ty.scalar() != Type::BFLOAT => {
                Some(self.lanewise(glsl_std::InverseSqrt, args[0]))
            }
            // Only `prepare`'s handling of special values knows `pow`, and not `powr`.
            cl::powr if !self.flags.contains(FINITE) => None,
            _ => {
                let intrinsic = table::approximation(function)?;
                // Without `afn`, `prepare` adds the special values, and `pow`'s negative bases.
                if function == cl::pow || !self.flags.contains(FINITE) {
                    self.flags -= Flags::AFN;
                }
                Some(self.relaxed(Op::Intrinsic(intrinsic), args))
            }
        }
    }

    /// An instruction of GLSL.std.450 that treats each lane alone.
    pub(super) fn lanewise(&mut self, inst: ExtInst, operand: Value) -> Value {
        let ty = self.b.ty(operand);
        self.b.spirv_op(SpirvOp::Extended(inst), ty, self.flags | Flags::LANEWISE, &[operand])
    }

    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        ty: Type,
        args: &[Value],
    ) -> Result<Value> {
        let x = args[0];
        let real = self.b.ty(x);
        let members = match intrinsic {
            Intrinsic::Ldexp => {
                let exponent = self.saturated_to_word(args[1]);
                return self.each_lane("ldexp", &[x, exponent], ty);
            }
            Intrinsic::Powi => return self.integer_power(x, args[1]),
            Intrinsic::Frexp => {
                let ints = self.b.types.member(ty, 1).expect("the verifier checked the result");
                self.each_lane_giving("frexp", args, [real, ints])?
            }
            Intrinsic::SinCosPi => {
                [self.each_lane("sinpi", args, real)?, self.each_lane("cospi", args, real)?]
            }
            _ => self.each_lane_giving("sincos", args, [real; 2])?,
        };
        Ok(self.b.aggregate(ty, &members))
    }

    /// A wide exponent is left to `prepare`'s loop.
    fn integer_power(&mut self, base: Value, exponent: Value) -> Result<Value> {
        let ints = self.b.ty(exponent);
        if ints.int_bits() > Some(u32::BITS) {
            return Ok(self.relaxed(Op::Intrinsic(Intrinsic::Powi), &[base, exponent]));
        }
        let exponent = self.saturated_to_word(exponent);
        self.each_lane("pown", &[base, exponent], self.b.ty(base))
    }

    fn saturated_to_word(&mut self, mut value: Value) -> Value {
        let ty = self.b.ty(value);
        if ty.int_bits() > Some(u32::BITS) {
            for (intrinsic, limit) in [(Intrinsic::SMax, i32::MIN), (Intrinsic::SMin, i32::MAX)] {
                let limit = self.b.signed(ty, limit.into());
                value = self.b.intrinsic(intrinsic, &[value, limit]);
            }
        }
        self.b.sext_or_trunc(value, ty.with_scalar(Type::I32))
    }

    /// OpenCL lets `nan` ignore its argument.
    fn quiet_nan(&mut self, ty: Type) -> Value {
        let bits = match ty.float_kind() {
            Some(FloatKind::Half) => 0x7E00,
            Some(FloatKind::BFloat) => 0x7FC0,
            Some(FloatKind::Double) => 0x7FF8 << 48,
            _ => 0x7FC0_0000,
        };
        self.b.constant(ty, bits)
    }

    fn modf(&mut self, x: Value, pointer: Value) -> Value {
        let pair = self.b.types.structure(&[self.b.ty(x); 2]);
        let both = self.b.flagged(Op::Intrinsic(Intrinsic::Modf), pair, self.flags, &[x]);
        let [fraction, whole] = [0, 1].map(|index| self.b.extract_member(both, index));
        self.store(whole, pointer);
        fraction
    }

    fn store(&mut self, value: Value, mut pointer: Value) {
        while let Some(SpirvOp::View(_)) = SpirvOp::of(&self.b.body.dfg, pointer) {
            [pointer] = self.b.args(pointer);
        }
        self.b.store(value, pointer, self.b.types.align(self.b.ty(value).scalar()));
    }

    pub(super) fn arithmetic(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.relaxed(Op::Binary(op), &[left, right])
    }
}
