//! Random types, constants and operands.

use std::fmt::Display;

use num_bigint::BigUint;
use spirv_llc_ir::{FloatKind, StructType, Type, TypeData};

use super::device::Device;
use super::program::{GLOBAL, Generator, INPUT_SIZE, Value, whole_bytes};

const WIDTHS: &[u32] = &[
    1, 1, 2, 3, 7, 8, 9, 13, 16, 17, 24, 31, 32, 33, 40, 48, 63, 64, 65, 96, 100, 128, 129, 200,
    256,
];
const LANES: &[u32] = &[1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 16, 17];
/// PoCL has no library for `half`, so that type has only [`Generator::half_operation`].
const KERNEL_FLOATS: &[Type] = &[Type::BFLOAT, Type::FLOAT, Type::FLOAT, Type::DOUBLE];
const SHADER_FLOATS: &[Type] = &[Type::BFLOAT, Type::HALF, Type::FLOAT, Type::FLOAT, Type::DOUBLE];
/// Keeps programs quick to build.
const MAX_VECTOR_BITS: u32 = 512;

/// The bits of a format's fraction.
pub(super) fn fraction_bits(ty: Type) -> u32 {
    match ty.float_kind() {
        Some(FloatKind::BFloat) => 7,
        Some(FloatKind::Half) => 10,
        Some(FloatKind::Float) => 23,
        _ => 52,
    }
}

/// The width of a number, or of each lane.
pub(super) fn width(ty: Type) -> u32 {
    ty.scalar_bits().expect("the type is made of numbers")
}

impl Generator {
    pub(super) fn floats(&self) -> &'static [Type] {
        match self.device {
            Device::OpenCl | Device::RoundTrip => KERNEL_FLOATS,
            Device::Shader | Device::VulkanKernel => SHADER_FLOATS,
        }
    }

    pub(super) fn vector_of(&mut self, scalar: Type) -> Type {
        scalar.vector(self.pick(LANES).min(MAX_VECTOR_BITS / width(scalar)))
    }

    fn maybe_vector(&mut self, scalar: Type) -> Type {
        if self.one_in(2) { self.vector_of(scalar) } else { scalar }
    }

    /// An integer type with as many lanes as `shape`.
    pub(super) fn int_type_like(&mut self, shape: Type) -> Type {
        shape.with_scalar(Type::int(self.pick(WIDTHS).min(MAX_VECTOR_BITS / shape.lanes())))
    }

    pub(super) fn new_int_type(&mut self) -> Type {
        let scalar = self.int_type_like(Type::I1);
        self.maybe_vector(scalar)
    }

    pub(super) fn new_float_type(&mut self) -> Type {
        let scalar = self.pick(self.floats());
        self.maybe_vector(scalar)
    }

    /// A favourite type, or that of a value at hand, that passes a test.
    fn type_in_use(&mut self, test: impl Fn(Type) -> bool) -> Option<Type> {
        let in_use = self.favourites.iter().copied().chain(self.pool.iter().map(|value| value.ty));
        let choices: Vec<Type> = in_use.filter(|&ty| test(ty)).collect();
        self.rng.choice(choices).filter(|_| !self.one_in(5))
    }

    pub(super) fn int_type(&mut self) -> Type {
        self.type_in_use(|ty| ty.int_bits().is_some_and(|bits| bits <= 256))
            .unwrap_or_else(|| self.new_int_type())
    }

    pub(super) fn float_type(&mut self) -> Type {
        self.type_in_use(|ty| ty.float_kind().is_some()).unwrap_or_else(|| self.new_float_type())
    }

    pub(super) fn number_type(&mut self) -> Type {
        if self.one_in(3) { self.float_type() } else { self.int_type() }
    }

    pub(super) fn vector_type(&mut self) -> Type {
        let ty = self.number_type();
        if ty.is_vector() { ty } else { self.vector_of(ty) }
    }

    /// A number, a vector, or an aggregate nested at most `depth` deep.
    pub(super) fn any_type(&mut self, depth: u32) -> Type {
        if depth == 0 || self.one_in(2) {
            return self.number_type();
        }
        let length = self.pick(&[0, 1, 2, 2, 3]);
        if self.one_in(3) {
            let element = self.any_type(depth - 1);
            return self.types.array(element, length);
        }
        let fields = (0..length).map(|_| self.any_type(depth - 1)).collect();
        let packed = self.one_in(3);
        self.types.intern(TypeData::Struct(StructType { name: None, fields, packed }))
    }

    /// A constant with `lane` in every lane.
    pub(super) fn splat(&self, ty: Type, lane: impl Display) -> Value {
        if ty.is_vector() {
            self.named(ty, format_args!("splat ({:?} {lane})", ty.scalar()))
        } else {
            self.named(ty, lane)
        }
    }

    /// Bits that favour the edges of an integer's range.
    pub(super) fn edgy_bits(&mut self, width: u32) -> BigUint {
        let power = |exponent: u32| BigUint::from(1u8) << exponent;
        let bits = match self.rng.u32(..10) {
            0 => self.rng.u32(..3).into(),
            1 => power(width) - 1u8,
            2 => power(width - 1),
            3 => power(width - 1) - 1u8,
            4 => power(self.rng.u32(..width)),
            5 => power(self.rng.u32(..width)) - 1u8,
            6 => power(width + 8) - self.rng.u8(..),
            _ => BigUint::new((0..width.div_ceil(32)).map(|_| self.rng.u32(..)).collect()),
        };
        bits % power(width)
    }

    /// The bits of a float of this sign, power of two and fraction. Exponents out of range give
    /// zero or infinity.
    pub(super) fn float_literal(
        ty: Type,
        is_negative: bool,
        exponent: i32,
        fraction: u64,
    ) -> String {
        let width = width(ty);
        let fraction_bits = fraction_bits(ty);
        let top = (1 << (width - 1 - fraction_bits)) - 1;
        let biased = (exponent + top / 2).clamp(0, top) as u64;
        let bits = u64::from(is_negative) << (width - 1) | biased << fraction_bits | fraction;
        format!("f0x{bits:0digits$X}", digits = width as usize / 4)
    }

    pub(super) fn nan(&self, ty: Type) -> Value {
        self.splat(ty, Self::float_literal(ty, false, 9999, 1 << (fraction_bits(ty) - 1)))
    }

    fn float_constant(&mut self, ty: Type) -> Value {
        let fraction = self.edgy_bits(fraction_bits(ty)).iter_u64_digits().next().unwrap_or(0);
        let (exponent, fraction) = match self.rng.u32(..12) {
            0 => return self.nan(ty),
            1 => (9999, 0),
            2 => (-9999, 0),
            3 if self.device == Device::OpenCl => (-9999, fraction),
            _ => (self.rng.i32(-4..15), fraction),
        };
        let is_negative = self.rng.bool();
        self.named(ty, Self::float_literal(ty, is_negative, exponent, fraction))
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        let Some(count) = self.types.member_count(ty) else {
            let Some(width) = ty.int_bits() else { return self.float_constant(ty) };
            let bits = self.edgy_bits(width);
            return self.named(ty, bits);
        };
        if self.one_in(8) {
            return self.named(ty, "zeroinitializer");
        }
        let members: Vec<_> = (0..count)
            .map(|index| self.constant(self.member_type(ty, index)).to_string())
            .collect();
        let (open, close) = match self.types.as_struct(ty) {
            Some(structure) if structure.packed => ("<{", "}>"),
            Some(_) => ("{", "}"),
            None if ty.is_vector() => ("<", ">"),
            None => ("[", "]"),
        };
        self.named(ty, format_args!("{open}{}{close}", members.join(", ")))
    }

    pub(super) fn member_type(&self, ty: Type, index: u64) -> Type {
        self.types.member(ty, index).expect("the index is in range")
    }

    /// An operand: a value at hand, a constant, or a new value that the compilers cannot foresee.
    pub(super) fn value(&mut self, ty: Type) -> Value {
        if self.one_in(6) {
            return self.constant(ty);
        }
        let at_hand: Vec<Value> =
            self.pool.iter().filter(|value| value.ty == ty).cloned().collect();
        if self.rng.usize(..at_hand.len() + 2) >= 2 {
            return self.pick(&at_hand);
        }
        let value =
            if self.types.is_aggregate(ty) { self.new_aggregate(ty) } else { self.input(ty) };
        self.pool.push(value.clone());
        value
    }

    fn input(&mut self, ty: Type) -> Value {
        let loaded = whole_bytes(ty);
        let align = self.pick(&[1, 4, 16]);
        let offset = self.rng.u64(..INPUT_SIZE - self.types.store_size(loaded)) / align * align;
        let pointer =
            self.emit(Type::PTR, format_args!("getelementptr i8, {GLOBAL} %in, i64 {offset}")).name;
        let value =
            self.emit(loaded, format_args!("load {loaded:?}, {GLOBAL} {pointer}, align {align}"));
        let value = self.cast("trunc", &value, ty);
        self.tame(value)
    }

    /// An unforeseeable index below `bound`, of any width.
    pub(super) fn index(&mut self, bound: u64) -> Value {
        let ty = self.pick(&[Type::int(11), Type::I16, Type::I32, Type::I64]);
        let value = self.value(ty);
        self.binary_with("urem", &value, bound)
    }

    /// A number with no more than its sign if it is subnormal.
    fn flush_to_zero(&mut self, value: &Value) -> Value {
        let int = value.ty.with_scalar(Type::int(width(value.ty)));
        let sign_bit = 1u64 << (width(int) - 1);
        let bits = self.cast("bitcast", value, int);
        let exponent = self.binary_with("and", &bits, sign_bit - (1 << fraction_bits(value.ty)));
        let is_tiny = self.binary_with("icmp eq", &exponent, 0);
        let sign = self.binary_with("and", &bits, sign_bit);
        let flushed = self.select(&is_tiny, &sign, &bits);
        self.cast("bitcast", &flushed, value.ty)
    }

    /// Gives any NaN one set of bits, since its sign and payload are not specified. A shader may
    /// flush subnormal numbers, so it has none.
    pub(super) fn tame(&mut self, value: Value) -> Value {
        if value.ty.float_kind().is_none() {
            return value;
        }
        let value = if self.device != Device::OpenCl { self.flush_to_zero(&value) } else { value };
        let is_nan = self.binary("fcmp uno", &value, &value);
        // LLVM 23 loses a choice between `bfloat` NaNs, so the host chooses between their bits.
        let ty = if self.is_for_host {
            value.ty.with_scalar(Type::int(width(value.ty)))
        } else {
            value.ty
        };
        let [nan, other] =
            [&self.nan(value.ty), &value].map(|value| self.cast("bitcast", value, ty));
        let chosen = self.select(&is_nan, &nan, &other);
        self.cast("bitcast", &chosen, value.ty)
    }
}
