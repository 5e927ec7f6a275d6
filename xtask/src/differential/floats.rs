//! The float operations whose results are exact, and conversions between all kinds of number.

use spirv_llc_ir::{FloatPredicate, Type};

use super::device::Device;
use super::program::{Generator, Value};
use super::values::width;

/// What Vulkan need not round correctly.
const INEXACT_IN_SHADERS: [&str; 2] = ["fdiv", "sqrt"];

impl Generator {
    fn pick_exact(&mut self, names: &[&'static str]) -> &'static str {
        let is_exact =
            |name: &&str| self.device == Device::OpenCl || !INEXACT_IN_SHADERS.contains(name);
        let exact: Vec<&str> = names.iter().copied().filter(is_exact).collect();
        self.pick(&exact)
    }

    /// An operation that Vulkan's own instruction computes less exactly than LLVM's, or for fewer
    /// operands.
    pub(super) fn operation_that_vulkan_lacks(&mut self) -> Value {
        if self.one_in(3) {
            return self.signed_division();
        }
        // The host rounds a `bfloat`'s `fma` twice.
        let ty = self.float_type();
        let ty = if ty.scalar() == Type::BFLOAT { ty.with_scalar(Type::FLOAT) } else { ty };
        let [a, b, c] = [ty; 3].map(|ty| self.value(ty));
        let result = match self.rng.u32(..5) {
            0 | 1 => self.binary("frem", &a, &b),
            2 => self.intrinsic(ty, "fma", format_args!("{a}, {b}, {c}")),
            // This leaves the error of the product, which an unfused sum loses.
            3 => {
                let product = self.binary("fmul", &a, &b);
                let product = self.tame(product);
                let negated = self.emit(ty, format_args!("fneg {product}"));
                self.intrinsic(ty, "fma", format_args!("{a}, {b}, {negated}"))
            }
            _ => {
                let bits = self.pick(&[6, 9, 12]);
                let exponent = self.value(ty.with_scalar(Type::int(bits)));
                let exponent = self.cast("sext", &exponent, ty.with_scalar(Type::I32));
                self.intrinsic(ty, "ldexp", format_args!("{a}, {exponent}"))
            }
        };
        self.tame(result)
    }

    pub(super) fn float_operation(&mut self) -> Value {
        let ty = self.float_type();
        let a = self.value(ty);
        let b = self.value(ty);
        let result = match self.rng.u32(..10) {
            0..3 => {
                let op = self.pick_exact(&["fadd", "fsub", "fmul", "fdiv", "frem"]);
                self.binary(op, &a, &b)
            }
            3 => {
                let predicate = self.pick(FloatPredicate::ALL);
                self.binary(&format!("fcmp {predicate}"), &a, &b)
            }
            4 => {
                let classes = self.rng.u32(..1024);
                self.intrinsic(
                    ty.with_scalar(Type::I1),
                    "is.fpclass",
                    format_args!("{a}, i32 {classes}"),
                )
            }
            5 if self.one_in(2) => self.half_operation(),
            5 => self.emit(ty, format_args!("fneg {a}")),
            6 => {
                let name = self.pick_exact(&[
                    "fabs",
                    "floor",
                    "ceil",
                    "trunc",
                    "rint",
                    "round",
                    "roundeven",
                    "sqrt",
                ]);
                self.intrinsic(ty, name, a)
            }
            7 => {
                let name = self.pick(&["minnum", "maxnum"]);
                let result = self.intrinsic(ty, name, format_args!("{a}, {b}"));
                self.without_negative_zero(&result)
            }
            _ => {
                let name =
                    self.pick(&["copysign", "minimum", "maximum", "minimumnum", "maximumnum"]);
                self.intrinsic(ty, name, format_args!("{a}, {b}"))
            }
        };
        self.tame(result)
    }

    pub(super) fn half_operation(&mut self) -> Value {
        let [a, b] = [("fptrunc", Type::FLOAT), ("sitofp", Type::int(13))].map(|(op, ty)| {
            let value = self.value(ty);
            self.cast(op, &value, Type::HALF)
        });
        let op = self.pick_exact(&["fadd", "fsub", "fmul", "fdiv"]);
        let result = self.binary(op, &a, &b);
        self.cast("fpext", &result, Type::FLOAT)
    }

    /// For results whose zero may have either sign.
    pub(super) fn without_negative_zero(&mut self, value: &Value) -> Value {
        self.binary_with("fadd", value, "0.0")
    }

    pub(super) fn conversion(&mut self) -> Value {
        let from = self.number_type();
        let value = self.value(from);
        let int = self.int_type_like(from);
        let float = from.with_scalar(self.pick(self.floats()));
        // The host's runtime has no conversions between `half` and integers of over 64 bits.
        let float = if float.scalar() == Type::HALF && width(from) > 64 {
            from.with_scalar(Type::FLOAT)
        } else {
            float
        };
        let int = if from.scalar() == Type::HALF && width(int) > 64 {
            from.with_scalar(Type::I64)
        } else {
            int
        };
        let is_signed = self.rng.bool();
        let kind = self.rng.u32(..3);
        let sign = if is_signed { 's' } else { 'u' };
        let result = match (from.float_kind(), kind) {
            (_, 0) => self.reinterpretation(&value),
            (None, 1) if width(int) < width(from) => self.cast("trunc", &value, int),
            (None, 1) => self.cast(if is_signed { "sext" } else { "zext" }, &value, int),
            (None, _) => self.cast(&format!("{sign}itofp"), &value, float),
            (Some(_), 1) if width(float) < width(from) => self.cast("fptrunc", &value, float),
            (Some(_), 1) if width(float) > width(from) => self.cast("fpext", &value, float),
            (Some(_), _) if self.one_in(2) => {
                self.intrinsic(int, &format!("fpto{sign}i.sat"), value)
            }
            (Some(_), _) => {
                let magnitude = self.intrinsic(from, "fabs", &value);
                let limit =
                    Self::float_literal(from, false, width(int) as i32 - i32::from(is_signed), 0);
                let fits = self.binary_with("fcmp olt", &magnitude, limit);
                let value = self.select(
                    &fits,
                    if is_signed { &value } else { &magnitude },
                    &self.splat(from, "0.5"),
                );
                self.cast(&format!("fpto{sign}i"), &value, int)
            }
        };
        self.tame(result)
    }

    /// A bitcast to some other type of the same size.
    fn reinterpretation(&mut self, value: &Value) -> Value {
        let bits = width(value.ty) * value.ty.lanes();
        let lanes = (1..=bits).map(Type::int).chain(self.floats().iter().copied());
        let lanes =
            lanes.filter(|&lane| bits.is_multiple_of(width(lane)) && bits / width(lane) <= 33);
        let lane = self.pick(&lanes.collect::<Vec<_>>());
        let is_scalar = width(lane) == bits && !self.one_in(4);
        self.bitcast(value, if is_scalar { lane } else { lane.vector(bits / width(lane)) })
    }

    /// LLVM 23 miscompiles bitcasts of vectors with odd lanes, so the host gets those as shifts.
    fn bitcast(&mut self, value: &Value, ty: Type) -> Value {
        let is_odd =
            |ty: Type| self.is_for_host && ty.is_vector() && !matches!(width(ty), 8 | 16 | 32 | 64);
        let packs = is_odd(value.ty);
        let unpacks = is_odd(ty);
        if !packs && !unpacks {
            return self.cast("bitcast", value, ty);
        }
        let whole = Type::int(width(ty) * ty.lanes());
        let mut bits =
            if packs { self.named(whole, 0) } else { self.cast("bitcast", value, whole) };
        for index in (0..value.ty.lanes()).filter(|_| packs) {
            let lane =
                self.emit(value.ty.scalar(), format_args!("extractelement {value}, i32 {index}"));
            let lane = self.cast("zext", &lane, whole);
            let lane = self.binary_with("shl", &lane, index * width(value.ty));
            bits = self.binary("or", &bits, &lane);
        }
        if !unpacks {
            return self.cast("bitcast", &bits, ty);
        }
        (0..ty.lanes()).fold(self.named(ty, "poison"), |vector, index| {
            let lane = self.binary_with("lshr", &bits, index * width(ty));
            let lane = self.cast("trunc", &lane, ty.scalar());
            self.emit(ty, format_args!("insertelement {vector}, {lane}, i32 {index}"))
        })
    }
}
