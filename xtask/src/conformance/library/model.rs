//! What OpenCL's specification says that a builtin gives, for those that are exact and treat each
//! lane alone.

use std::cmp::Ordering;

use super::numbers::{Kind, Rounding, Scalar};

/// A lane's result from the operands' lanes, or `None` where a device may give anything.
pub(super) type Model = Box<dyn Fn(&[u64]) -> Option<u64>>;

/// An overload's types.
pub(super) struct Signature {
    pub(super) result: Scalar,
    pub(super) params: Vec<Scalar>,
    pub(super) lanes: usize,
}

pub(super) fn of(name: &str, signature: &Signature) -> Option<Model> {
    let &Signature { result, ref params, lanes } = signature;
    let ty = *params.first()?;
    let true_bits = if lanes == 1 { 1 } else { result.wrap(-1) };
    let choice_bits = if lanes == 1 { u64::MAX } else { ty.top_bit() };
    Some(match name {
        "select" => Box::new(move |x| Some(x[usize::from(x[2] & choice_bits != 0)])),
        "bitselect" => Box::new(|x| Some(x[0] & !x[2] | x[1] & x[2])),
        "signbit" => Box::new(move |x| Some(true_bits * (x[0] / ty.top_bit()))),
        _ if ["convert_", "vload", "vstore"].iter().any(|stem| name.starts_with(stem)) => {
            conversion(name, ty, result)
        }
        _ if ty.is_float() => {
            let test = float_test(name)?;
            Box::new(move |x| {
                let value = |at: usize| to_double(ty, x[at.min(x.len() - 1)]);
                let is_defined = !x.iter().any(|&bits| ty.is_subnormal(bits));
                is_defined.then(|| true_bits * u64::from(test(value(0), value(1))))
            })
        }
        _ => {
            let function = integer_function(name)?;
            Box::new(move |x| {
                let value = |at: usize| ty.integer(x[at.min(x.len() - 1)]);
                Some(result.wrap(function(ty, value(0), value(1), value(2))?))
            })
        }
    })
}

fn to_double(ty: Scalar, bits: u64) -> f64 {
    f64::from_bits(Scalar::DOUBLE.encode(ty.decode(bits), Rounding::NearestEven))
}

fn float_test(name: &str) -> Option<fn(f64, f64) -> bool> {
    Some(match name {
        "isequal" => |x, y| x == y,
        "isnotequal" => |x, y| x != y,
        "isgreater" => |x, y| x > y,
        "isgreaterequal" => |x, y| x >= y,
        "isless" => |x, y| x < y,
        "islessequal" => |x, y| x <= y,
        "islessgreater" => |x, y| x.partial_cmp(&y).is_some_and(Ordering::is_ne),
        "isordered" => |x, y| x.partial_cmp(&y).is_some(),
        "isunordered" => |x, y| x.partial_cmp(&y).is_none(),
        "isfinite" => |x, _| x.is_finite(),
        "isinf" => |x, _| x.is_infinite(),
        "isnan" => |x, _| x.is_nan(),
        "isnormal" => |x, _| x.is_normal(),
        _ => return None,
    })
}

type IntegerFunction = fn(Scalar, i128, i128, i128) -> Option<i128>;

fn integer_function(name: &str) -> Option<IntegerFunction> {
    Some(match name {
        "abs" => |_, x, _, _| Some(x.abs()),
        "abs_diff" => |_, x, y, _| Some((x - y).abs()),
        "add_sat" => |ty, x, y, _| Some(ty.clamp(x + y)),
        "sub_sat" => |ty, x, y, _| Some(ty.clamp(x - y)),
        "mad_sat" => |ty, x, y, z| Some(ty.clamp(x.saturating_mul(y).saturating_add(z))),
        "hadd" => |_, x, y, _| Some((x + y) >> 1),
        "rhadd" => |_, x, y, _| Some((x + y + 1) >> 1),
        "min" => |_, x, y, _| Some(x.min(y)),
        "max" => |_, x, y, _| Some(x.max(y)),
        "clamp" => |_, x, least, most| (least <= most).then(|| x.clamp(least, most)),
        "mul_hi" => |ty, x, y, _| Some(x.wrapping_mul(y) >> ty.bits),
        "mad_hi" => |ty, x, y, z| Some((x.wrapping_mul(y) >> ty.bits) + z),
        "mul24" => |ty, x, y, _| short_product(ty, x, y),
        "mad24" => |ty, x, y, z| Some(short_product(ty, x, y)? + z),
        "popcount" => |ty, x, _, _| Some(ty.wrap(x).count_ones().into()),
        "clz" => |ty, x, _, _| Some((ty.wrap(x).leading_zeros() + ty.bits - 64).into()),
        "ctz" => |ty, x, _, _| Some(x.trailing_zeros().min(ty.bits).into()),
        "upsample" => |ty, high, low, _| Some(high << ty.bits | i128::from(ty.wrap(low))),
        "rotate" => |ty, x, count, _| {
            let moved = i128::from(ty.wrap(x)) << count.rem_euclid(ty.bits.into());
            Some(moved | moved >> ty.bits)
        },
        _ => return None,
    })
}

fn short_product(ty: Scalar, x: i128, y: i128) -> Option<i128> {
    let least = if ty.kind == Kind::Signed { -1 << 23 } else { 0 };
    [x, y].iter().all(|factor| (least..least + (1 << 24)).contains(factor)).then(|| x * y)
}

/// A device may flush subnormal numbers, but not the `half`s that it loads and stores.
fn conversion(name: &str, from: Scalar, to: Scalar) -> Model {
    let saturates = name.contains("_sat");
    let is_access = !name.starts_with("convert_");
    let may_flush = move |ty: Scalar, bits| ty.is_subnormal(bits) && !(is_access && ty.bits == 16);
    let rounding = match name.rsplit('_').next() {
        Some("rte") => Rounding::NearestEven,
        Some("rtp") => Rounding::Up,
        Some("rtn") => Rounding::Down,
        Some("rtz") => Rounding::Zero,
        _ if to.is_float() => Rounding::NearestEven,
        _ => Rounding::Zero,
    };
    Box::new(move |x| {
        let number = Some(from.decode(x[0])).filter(|_| !may_flush(from, x[0]))?;
        if to.is_float() {
            return Some(to.encode(number, rounding)).filter(|&bits| !may_flush(to, bits));
        }
        match number.to_integer(rounding) {
            whole if saturates => Some(to.wrap(to.clamp(whole.unwrap_or(0)))),
            Some(whole) if !from.is_float() || to.clamp(whole) == whole => Some(to.wrap(whole)),
            _ => None,
        }
    })
}
