//! Integer instructions and intrinsics, with their operands kept clear of poison.

use num_bigint::BigUint;
use spirv_llc_ir::{IntPredicate, Type};

use super::program::{Generator, Value};
use super::values::width;

impl Generator {
    pub(super) fn integer_operation(&mut self) -> Value {
        let ty = self.int_type();
        let left = self.value(ty);
        let right = self.value(ty);
        match self.rng.u32(..8) {
            0..3 => {
                let op = self.pick(&["add", "sub", "mul", "mul", "and", "or", "xor"]);
                self.binary(op, &left, &right)
            }
            3 | 4 => {
                let op = self.pick(&["shl", "lshr", "ashr"]);
                let count = self.shift_count(&right);
                self.binary(op, &left, &count)
            }
            5 => {
                let is_signed = width(ty) > 1 && self.rng.bool();
                self.division(is_signed, &left, &right)
            }
            _ => {
                let predicate = self.pick(IntPredicate::ALL);
                self.binary(&format!("icmp {predicate}"), &left, &right)
            }
        }
    }

    fn shift_count(&mut self, value: &Value) -> Value {
        let width = width(value.ty);
        if self.one_in(3) {
            let count = self.rng.u32(..width);
            return self.splat(value.ty, count);
        }
        let count = self.binary_with("and", value, width.next_power_of_two() - 1);
        let fits = self.binary_with("icmp ult", &count, width);
        self.select(&fits, &count, &self.splat(value.ty, width - 1))
    }

    pub(super) fn signed_division(&mut self) -> Value {
        let ty = self.int_type();
        let ty = if width(ty) > 1 { ty } else { ty.with_scalar(Type::I32) };
        let dividend = self.value(ty);
        let divisor = self.value(ty);
        self.division(true, &dividend, &divisor)
    }

    fn division(&mut self, is_signed: bool, dividend: &Value, divisor: &Value) -> Value {
        let ty = dividend.ty;
        let width = width(dividend.ty);
        // Numbers of one size would give only the smallest quotients.
        let count = self.rng.u32(..width);
        let divisor = self.binary_with(if is_signed { "ashr" } else { "lshr" }, divisor, count);
        let mut is_undefined = self.binary_with("icmp eq", &divisor, 0);
        if is_signed {
            let is_lowest =
                self.binary_with("icmp eq", dividend, BigUint::from(1u8) << (width - 1));
            let is_minus_one = self.binary_with("icmp eq", &divisor, -1);
            let overflows = self.binary("and", &is_lowest, &is_minus_one);
            is_undefined = self.binary("or", &is_undefined, &overflows);
        }
        let divisor = self.select(&is_undefined, &self.splat(ty, 1), &divisor);
        let op = self.pick(if is_signed { &["sdiv", "srem"] } else { &["udiv", "urem"] });
        self.binary(op, dividend, &divisor)
    }

    /// LLVM 23 cannot reduce a count of more than 128 bits, so the host gets plain shifts.
    fn funnel_shift(&mut self, is_left: bool, [high, low, count]: [&Value; 3]) -> Value {
        let ty = high.ty;
        let width = width(high.ty);
        if !self.is_for_host || width <= 128 {
            return self.intrinsic(
                ty,
                if is_left { "fshl" } else { "fshr" },
                format_args!("{high}, {low}, {count}"),
            );
        }
        let count = self.binary_with("urem", count, width);
        let rest = self.binary("sub", &self.splat(ty, width - 1), &count);
        let [(kept, toward), (entering, away)] =
            if is_left { [(high, "shl"), (low, "lshr")] } else { [(low, "lshr"), (high, "shl")] };
        let kept = self.binary(toward, kept, &count);
        let entering = self.binary_with(away, entering, 1);
        let entering = self.binary(away, &entering, &rest);
        self.binary("or", &kept, &entering)
    }

    pub(super) fn integer_intrinsic(&mut self) -> Value {
        let ty = self.int_type();
        let a = self.value(ty);
        let b = self.value(ty);
        let sign = self.pick(&["s", "u"]);
        let mut signed = |names: &[&str]| format!("{sign}{}", self.pick(names));
        let pair = signed(&["min", "max", "add.sat", "sub.sat"]);
        let overflow = signed(&["add", "sub", "mul"]);
        match self.rng.u32(..12) {
            0 if width(ty).is_multiple_of(16) => self.intrinsic(ty, "bswap", a),
            0 | 1 => {
                let name = self.pick(&["ctpop", "bitreverse"]);
                self.intrinsic(ty, name, a)
            }
            2 | 3 => {
                let name = self.pick(&["abs", "ctlz", "cttz"]);
                self.intrinsic(ty, name, format_args!("{a}, i1 false"))
            }
            4 => {
                let is_left = self.rng.bool();
                let count = self.value(ty);
                self.funnel_shift(is_left, [&a, &b, &count])
            }
            5 => {
                let count = self.shift_count(&b);
                self.intrinsic(ty, &format!("{sign}shl.sat"), format_args!("{a}, {count}"))
            }
            6 => {
                let result = ty.with_scalar(self.pick(&[Type::int(2), Type::I8, Type::I32]));
                self.intrinsic(result, &format!("{sign}cmp"), format_args!("{a}, {b}"))
            }
            7 if matches!(width(ty), 2..=64) => {
                let scale = self.rng.u32(..width(ty));
                self.intrinsic(
                    ty,
                    &format!("{sign}mul.fix.sat"),
                    format_args!("{a}, {b}, i32 {scale}"),
                )
            }
            7..10 => {
                let result = self.types.structure(&[ty, ty.with_scalar(Type::I1)]);
                self.intrinsic(
                    result,
                    &format!("{overflow}.with.overflow"),
                    format_args!("{a}, {b}"),
                )
            }
            _ => self.intrinsic(ty, &pair, format_args!("{a}, {b}")),
        }
    }
}
