//! `llvm.fma`, which rounds once. GLSL's `Fma` may round twice, and so would a `bfloat` that is
//! computed as `float`.

use spirv_llc_ir::{BinaryOp, Flags, FlowBuilder, IntPredicate, Type, Value};
use spirv_llc_mc_desc::{Capability, Opcode, glsl_std, opencl_std};

use super::expander::{Expander, lane_bits};
use super::float_format::{Encoding, Format, Scaled};
use crate::support::error::Result;
use crate::target::requirements::Need;

impl Expander<'_, '_> {
    pub(super) fn fma(&mut self, args: [Value; 3]) -> Result<Value> {
        let ty = self.ty(args[0]);
        let target = self.cx.target;
        let is_native = ty.scalar() != Type::BFLOAT;
        let may_round_twice = self.flags.intersects(Flags::REASSOC | Flags::AFN);
        if may_round_twice || is_native && self.is_opencl() {
            return Ok(self.math((opencl_std::fma, glsl_std::Fma), &args));
        }
        if is_native && Need::Opcode(Opcode::FmaKHR).is_welcome_to(target) {
            return Ok(self.lanewise_core(Opcode::FmaKHR, &args));
        }
        // Vulkan emulates the integers that it avoids.
        let needed = if lane_bits(ty) == 16 { Capability::Int16 } else { Capability::Int64 };
        if self.is_opencl() && target.avoids(needed) {
            return Ok(self.math((opencl_std::fma, glsl_std::Fma), &args));
        }
        self.call_helper_per_lane("fma", args, |e, args| e.fma_of_encodings(args))
    }

    /// The sum of scalars in integer arithmetic, unless a zero or a special value makes plain
    /// arithmetic exact.
    fn fma_of_encodings(&mut self, args @ [left, right, addend]: [Value; 3]) -> Value {
        let ty = self.ty(left);
        let format = Format::of(ty);
        let encodings = args.map(|arg| self.magnitude_and_sign(arg));
        let [left_is_ordinary, right_is_ordinary] = [0, 1]
            .map(|factor| self.is_within(encodings[factor].magnitude, 1, format.infinity() - 1));
        let has_ordinary_product = self.and(left_is_ordinary, right_is_ordinary);
        let has_finite_addend =
            self.icmp_with(IntPredicate::Ult, encodings[2].magnitude, format.infinity());
        let is_ordinary = self.and(has_ordinary_product, has_finite_addend);

        // An infinite addend outweighs any finite product, even one that would overflow alone.
        let product = self.fmul(left, right);
        let unfused = self.fadd(product, addend);
        let special = self.select(has_ordinary_product, addend, unfused);
        let result = self.when(is_ordinary, Some(special), |e| {
            let bits = e.fused_sum(format, encodings);
            Some(e.bitcast(bits, ty))
        });
        result.unwrap_or(special)
    }

    /// The encoding of `left * right + addend`, for finite numbers whose product is not zero.
    fn fused_sum(&mut self, format: Format, [left, right, addend]: [Encoding; 3]) -> Value {
        let product_sign = self.xor(left.sign, right.sign);
        let product = self.exact_product(format, left, right);
        let product = self.with_room_for_a_carry(product);
        let term = self.decode_widened(format, addend);
        let mut term = self.with_room_for_a_carry(term);
        // A zero must not be taken for the greater term.
        let is_zero = self.icmp_with(IntPredicate::Eq, addend.magnitude, 0);
        term.exponent = self.select(is_zero, product.exponent, term.exponent);

        // Line the lesser term up with the greater, whose sign the sum takes.
        let product_leads = self.is_greater(product, term);
        let greater = self.select_scaled(product_leads, product, term);
        let lesser = self.select_scaled(product_leads, term, product);
        let gap = self.sub(greater.exponent, lesser.exponent);
        let aligned = self.shift_right_sticky(lesser.significand, gap);
        let sum = self.add(greater.significand, aligned);
        let difference = self.sub(greater.significand, aligned);
        let signs_agree = self.icmp(IntPredicate::Eq, product_sign, addend.sign);
        let significand = self.select(signs_agree, sum, difference);
        let magnitude =
            self.encode_rounding(format, Scaled { significand, exponent: greater.exponent });

        // Terms that cancel give a positive zero.
        let sign = self.select(product_leads, product_sign, addend.sign);
        let signed = self.or(magnitude, sign);
        let cancels = self.icmp_with(IntPredicate::Eq, significand, 0);
        self.select(cancels, magnitude, signed)
    }

    fn exact_product(&mut self, format: Format, left: Encoding, right: Encoding) -> Scaled {
        let left = self.decode_widened(format, left);
        let right = self.decode_widened(format, right);
        let doubly_biased = self.add(left.exponent, right.exponent);
        Scaled {
            significand: self.mul(left.significand, right.significand),
            exponent: self.binary_with(
                BinaryOp::Sub,
                doubly_biased,
                format.bias() + u64::from(format.fraction_bits),
            ),
        }
    }

    /// A number with a significand of twice its width.
    fn decode_widened(&mut self, format: Format, encoding: Encoding) -> Scaled {
        let number = self.decode(format, encoding.magnitude);
        let wide = Type::int(2 * lane_bits(self.ty(encoding.magnitude)));
        Scaled { significand: self.zext_or_trunc(number.significand, wide), ..number }
    }

    /// The same number, with one leading zero.
    fn with_room_for_a_carry(&mut self, number: Scaled) -> Scaled {
        let zeros = self.zeros_above(number.significand);
        let count = self.binary_with(BinaryOp::Sub, zeros, 1);
        self.raise_significand(number, count)
    }

    /// Compares numbers whose leading bits are in the same place.
    fn is_greater(&mut self, left: Scaled, right: Scaled) -> Value {
        let by_exponent = self.icmp(IntPredicate::Sgt, left.exponent, right.exponent);
        let by_significand = self.icmp(IntPredicate::Ugt, left.significand, right.significand);
        let is_tie = self.icmp(IntPredicate::Eq, left.exponent, right.exponent);
        self.select(is_tie, by_significand, by_exponent)
    }

    fn select_scaled(&mut self, condition: Value, if_true: Scaled, if_false: Scaled) -> Scaled {
        Scaled {
            significand: self.select(condition, if_true.significand, if_false.significand),
            exponent: self.select(condition, if_true.exponent, if_false.exponent),
        }
    }
}
