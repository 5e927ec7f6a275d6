//! Operands that reach each function's special values, whole range and hard cases.

use std::f64::consts::FRAC_PI_2;

use fastrand::Rng;

use super::functions::Shape;

/// Two vectors of four lanes.
pub(super) type Operands = [f64; 8];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Half,
    Float,
    Double,
}

impl Format {
    pub(super) const ALL: [Self; 3] = [Self::Half, Self::Float, Self::Double];

    pub(super) fn name(self) -> &'static str {
        ["half", "float", "double"][self as usize]
    }

    pub(super) fn width(self) -> i32 {
        [16, 32, 64][self as usize]
    }

    fn precision(self) -> i32 {
        [11, 24, 53][self as usize]
    }

    fn greatest_exponent(self) -> i32 {
        (1 << (self.width() - self.precision() - 1)) - 1
    }

    pub(super) fn least_normal(self) -> f64 {
        power_of_two(1 - self.greatest_exponent())
    }

    fn greatest(self) -> f64 {
        (2.0 - power_of_two(1 - self.precision())) * power_of_two(self.greatest_exponent())
    }

    /// A close number that the format holds.
    fn round(self, number: f64) -> f64 {
        match self {
            Self::Double => number,
            Self::Float => (number as f32).into(),
            Self::Half if !number.is_finite() => number,
            Self::Half if number.abs() > self.greatest() => number * f64::INFINITY,
            Self::Half => {
                let exponent = number.abs().max(self.least_normal()).log2().floor() as i32;
                let unit = power_of_two(exponent + 1 - self.precision());
                (number / unit).round() * unit
            }
        }
    }

    fn special_values(self) -> Vec<f64> {
        let least = self.least_normal() * power_of_two(1 - self.precision());
        let limits = [least, self.least_normal(), self.greatest(), f64::INFINITY];
        let sizes = [0.0, 0.5, 1.0, 2.0, 3.0].into_iter().chain(limits);
        sizes.flat_map(|size| [size, -size]).chain([f64::NAN]).collect()
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from(exponent).exp2()
}

/// The closest that a `float` and a `double` come to a multiple of pi / 2: a significand and an
/// exponent.
const HARDEST_ANGLES: [(f64, i32); 2] = [(16_367_173.0, 72), (6_381_956_970_095_103.0, 797)];

/// Every special value, or pair of them, and then random operands up to `count`.
pub(super) fn operands(shape: Shape, format: Format, count: usize) -> Vec<Operands> {
    let mut sampler = Sampler { format, rng: Rng::with_seed(0), specials: format.special_values() };
    let specials = sampler.specials.clone();
    let seconds = match shape {
        Shape::Scaling => vec![-3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0],
        _ if shape.operand_count() == 1 => vec![0.0],
        _ => specials.clone(),
    };
    let angles = HARDEST_ANGLES.map(|(significand, exponent)| significand * power_of_two(exponent));
    let mut all = Vec::new();
    for first in specials.into_iter().chain(angles) {
        for &second in &seconds {
            let mut operands = sampler.operands(shape);
            operands[..2].copy_from_slice(&[format.round(first), second]);
            all.push(operands);
        }
    }
    all.resize_with(count.max(all.len()), || sampler.operands(shape));
    all
}

struct Sampler {
    format: Format,
    rng: Rng,
    specials: Vec<f64>,
}

impl Sampler {
    fn operands(&mut self, shape: Shape) -> Operands {
        let mut operands: Operands =
            std::array::from_fn(|at| if at < shape.operand_count() { self.number() } else { 0.0 });
        let [x, y, ..] = operands;
        match shape {
            Shape::Scaling => operands[1] = self.integer(),
            // A result anywhere in the range.
            Shape::Power if self.rng.bool() => {
                let exponent = f64::from(self.format.greatest_exponent()) * self.signed_fraction();
                operands[..2].copy_from_slice(&[x.abs(), exponent / x.abs().log2()]);
            }
            // A sum that cancels, or whose terms overlap.
            Shape::Ternary if self.rng.bool() => {
                let reach = if self.rng.bool() { 0 } else { self.format.precision() };
                operands[2] = -x * y * power_of_two(self.rng.i32(-reach..=reach));
            }
            _ => {}
        }
        operands.map(|operand| self.format.round(operand))
    }

    fn signed_fraction(&mut self) -> f64 {
        // The second term fills the last bits of a small fraction.
        2.0 * self.rng.f64() - 1.0 + self.rng.f64() * f64::EPSILON
    }

    fn integer(&mut self) -> f64 {
        let most_bits = if self.rng.bool() { 3 } else { self.format.greatest_exponent().min(30) };
        let limit = 1 << self.rng.i32(1..=most_bits);
        self.rng.i32(-limit..=limit).into()
    }

    fn number(&mut self) -> f64 {
        let precision = self.format.precision();
        let greatest = self.format.greatest_exponent();
        let any_scale = power_of_two(self.rng.i32(-greatest - precision..=greatest));
        let moderate_scale = power_of_two(self.rng.i32(-precision - 3..=precision + 3));
        let fraction = self.signed_fraction();
        let nudge = fraction * power_of_two(-self.rng.i32(0..=precision));
        let sign = if self.rng.bool() { 1.0 } else { -1.0 };
        let whole_bits = self.rng.i32(1..=precision.min(24));
        let whole = f64::from(self.rng.i32(1..=1 << whole_bits));
        let size = match self.rng.u8(0..12) {
            0 => self.specials[self.rng.usize(..self.specials.len())],
            1 | 2 => (1.0 + fraction.abs()) * any_scale,
            3 => (1.0 + fraction.abs()) * moderate_scale,
            4 | 5 => fraction * 1.25,
            6 => fraction * 8.0,
            // Up to where exponentials overflow and vanish.
            7 => fraction * f64::from(greatest + precision) / f64::from(self.rng.i32(1..=6)),
            8 => f64::from(self.rng.i32(1..=6)) / 2.0 + nudge,
            9 => whole / 4.0,
            10 => whole * FRAC_PI_2,
            // Few set bits make ties.
            _ => (1.0 + power_of_two(-self.rng.i32(1..precision))) * moderate_scale,
        };
        self.format.round(sign * size)
    }
}
