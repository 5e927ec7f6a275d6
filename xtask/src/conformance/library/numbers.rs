//! OpenCL C's scalar types, with exact conversions and the values that are worth trying.

use fastrand::Rng;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Signed,
    Unsigned,
    Float { fraction_bits: u32 },
}

/// A type. Its values are passed around as their bits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Scalar {
    pub(super) name: &'static str,
    pub(super) bits: u32,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    NearestEven,
    Zero,
    Up,
    Down,
}

/// A value, whatever its type.
#[derive(Clone, Copy)]
pub(super) enum Number {
    Finite { is_negative: bool, significand: u128, exponent: i32 },
    Infinite { is_negative: bool },
    Nan,
}

impl Rounding {
    fn goes_outward(self, is_negative: bool) -> bool {
        self == if is_negative { Self::Down } else { Self::Up }
    }

    /// `magnitude` times 2 to the `exponent`, rounded. It is cut short once it is past 64 bits.
    fn scale(self, is_negative: bool, magnitude: u128, exponent: i32) -> u128 {
        if exponent >= 0 {
            return magnitude.saturating_mul(1 << exponent.min(65)).min(1 << 65);
        }
        let unit = 1 << (-exponent).min(100);
        let (whole, rest) = (magnitude / unit, magnitude % unit);
        let steps = match self {
            Self::NearestEven => 2 * rest + whole % 2 > unit,
            _ => rest != 0 && self.goes_outward(is_negative),
        };
        whole + u128::from(steps)
    }
}

impl Scalar {
    pub(super) const DOUBLE: Self = Self::new("double", 64, Kind::Float { fraction_bits: 52 });
    pub(super) const ALL: [Self; 11] = [
        Self::new("char", 8, Kind::Signed),
        Self::new("uchar", 8, Kind::Unsigned),
        Self::new("short", 16, Kind::Signed),
        Self::new("ushort", 16, Kind::Unsigned),
        Self::new("int", 32, Kind::Signed),
        Self::new("uint", 32, Kind::Unsigned),
        Self::new("long", 64, Kind::Signed),
        Self::new("ulong", 64, Kind::Unsigned),
        Self::new("half", 16, Kind::Float { fraction_bits: 10 }),
        Self::new("float", 32, Kind::Float { fraction_bits: 23 }),
        Self::DOUBLE,
    ];

    const fn new(name: &'static str, bits: u32, kind: Kind) -> Self {
        Self { name, bits, kind }
    }

    pub(super) fn bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self.kind, Kind::Float { .. })
    }

    pub(super) fn top_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    pub(super) fn wrap(self, number: i128) -> u64 {
        number as u64 & u64::MAX >> (64 - self.bits)
    }

    /// The value of an integer, or the bits of a float.
    pub(super) fn integer(self, bits: u64) -> i128 {
        let is_negative = self.kind == Kind::Signed && bits & self.top_bit() != 0;
        i128::from(bits) - (i128::from(is_negative) << self.bits)
    }

    pub(super) fn clamp(self, number: i128) -> i128 {
        let least = if self.kind == Kind::Signed { self.integer(self.top_bit()) } else { 0 };
        number.clamp(least, least + (1 << self.bits) - 1)
    }

    pub(super) fn is_subnormal(self, bits: u64) -> bool {
        let Kind::Float { fraction_bits } = self.kind else { return false };
        (1..1 << fraction_bits).contains(&(bits & !self.top_bit()))
    }

    /// The exponent field of a float's infinities, and the exponent of its least number.
    fn exponents(self, fraction_bits: u32) -> (i32, i32) {
        let special = (1 << (self.bits - 1 - fraction_bits)) - 1;
        (special, 1 - special / 2 - fraction_bits as i32)
    }

    pub(super) fn decode(self, bits: u64) -> Number {
        let Kind::Float { fraction_bits } = self.kind else {
            let value = self.integer(bits);
            let significand = value.unsigned_abs();
            return Number::Finite { is_negative: value < 0, significand, exponent: 0 };
        };
        let (special, least) = self.exponents(fraction_bits);
        let is_negative = bits & self.top_bit() != 0;
        let field = ((bits & !self.top_bit()) >> fraction_bits) as i32;
        let fraction = u128::from(bits % (1 << fraction_bits));
        match field {
            _ if field == special && fraction == 0 => Number::Infinite { is_negative },
            _ if field == special => Number::Nan,
            _ => Number::Finite {
                is_negative,
                significand: fraction | u128::from(field != 0) << fraction_bits,
                exponent: least + (field - 1).max(0),
            },
        }
    }

    /// The bits of a float that stands for `number`.
    pub(super) fn encode(self, number: Number, rounding: Rounding) -> u64 {
        let Kind::Float { fraction_bits } = self.kind else { unreachable!("only floats round") };
        let (special, least) = self.exponents(fraction_bits);
        let infinity = (special as u128) << fraction_bits;
        let (is_negative, magnitude) = match number {
            Number::Nan => (false, infinity | 1 << (fraction_bits - 1)),
            Number::Infinite { is_negative } => (is_negative, infinity),
            Number::Finite { is_negative, significand: 0, .. } => (is_negative, 0),
            Number::Finite { is_negative, significand, exponent } => {
                let unit = least.max(exponent + significand.ilog2() as i32 - fraction_bits as i32);
                let units = rounding.scale(is_negative, significand, exponent - unit);
                let overflows =
                    rounding == Rounding::NearestEven || rounding.goes_outward(is_negative);
                let magnitude = (((unit - least) as u128) << fraction_bits) + units;
                (is_negative, magnitude.min(infinity - u128::from(!overflows)))
            }
        };
        magnitude as u64 | if is_negative { self.top_bit() } else { 0 }
    }

    /// A value that is likely to be an extreme, or to lie at or beside a tie.
    pub(super) fn random(self, rng: &mut Rng) -> u64 {
        let Kind::Float { fraction_bits } = self.kind else {
            let shift = if rng.bool() { 0 } else { rng.u32(..self.bits) };
            let number = i128::from(random_bits(rng, self.bits) >> shift);
            return self.wrap(if rng.bool() { number } else { -number });
        };
        let (special, _) = self.exponents(fraction_bits);
        let field = match rng.u32(..10) {
            0 => 0,
            1 => special,
            2 => rng.i32(0..special),
            3..6 => special / 2 + rng.i32(-2..9),
            _ => special / 2 + rng.i32(-27..66),
        };
        let field = field.rem_euclid(special + 1) as u64;
        let sign = if rng.bool() { self.top_bit() } else { 0 };
        sign | field << fraction_bits | random_bits(rng, fraction_bits)
    }
}

impl Number {
    /// Out of any type's range if it is infinite, and `None` for a NaN.
    pub(super) fn to_integer(self, rounding: Rounding) -> Option<i128> {
        let (is_negative, magnitude) = match self {
            Self::Nan => return None,
            Self::Infinite { is_negative } => (is_negative, 1 << 65),
            Self::Finite { is_negative, significand, exponent } => {
                (is_negative, rounding.scale(is_negative, significand, exponent) as i128)
            }
        };
        Some(if is_negative { -magnitude } else { magnitude })
    }
}

/// So many bits, of which some of the last are alike.
fn random_bits(rng: &mut Rng, count: u32) -> u64 {
    let zeros = if rng.u32(..4) == 0 { count - rng.u32(..2) } else { rng.u32(..count) };
    let round = rng.u64(..).checked_shl(zeros).unwrap_or(0);
    round.wrapping_add_signed([0, 0, 1, -1][rng.usize(..4)]) & u64::MAX >> (64 - count)
}
