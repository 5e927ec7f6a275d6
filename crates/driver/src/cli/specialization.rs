//! The value of `--spec-const`: `ID:TYPE:VALUE`, any number of times, with spaces between.

use std::str::FromStr;

use rustc_apfloat::Float;
use rustc_apfloat::ieee::Half;
use spirv_llc_ir::Type;
use spirv_llc_spirv_reader::SpecConstant;

const TYPES: [(&str, Type); 8] = [
    ("i1", Type::I1),
    ("i8", Type::I8),
    ("i16", Type::I16),
    ("i32", Type::I32),
    ("i64", Type::I64),
    ("f16", Type::HALF),
    ("f32", Type::FLOAT),
    ("f64", Type::DOUBLE),
];

/// A new value for one constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Specialization {
    id: u32,
    ty: Type,
    bits: u64,
}

impl FromStr for Specialization {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let [id, name, value] = text.split(':').collect::<Vec<_>>()[..] else {
            return Err(format!("{text:?} is not of the form ID:TYPE:VALUE"));
        };
        let id = id.parse().map_err(|_| format!("{id:?} is not an id"))?;
        let &(_, ty) = TYPES.iter().find(|row| row.0 == name).ok_or_else(|| {
            format!("the type {name:?} is not one of {}", TYPES.map(|row| row.0).join(", "))
        })?;
        let bits = bits(ty, value).ok_or_else(|| format!("{value:?} is not a value of {name}"))?;
        Ok(Self { id, ty, bits })
    }
}

/// A number in decimal, or its bits in hexadecimal.
fn bits(ty: Type, text: &str) -> Option<u64> {
    let mask = u64::MAX >> (64 - ty.scalar_bits()?);
    let bits = match (text.strip_prefix("0x").or(text.strip_prefix("0X")), ty) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok()?,
        (None, Type::DOUBLE) => text.parse::<f64>().ok()?.to_bits(),
        (None, Type::FLOAT) => text.parse::<f32>().ok()?.to_bits().into(),
        (None, Type::HALF) => text.parse::<Half>().ok()?.to_bits() as u64,
        (None, _) if text.starts_with('-') => {
            let lowest = !(mask >> 1).cast_signed();
            text.parse::<i64>().ok().filter(|&number| number >= lowest)?.cast_unsigned() & mask
        }
        (None, _) => text.parse().ok()?,
    };
    (bits <= mask).then_some(bits)
}

pub(super) fn size_in_bytes(ty: Type) -> u32 {
    ty.scalar_bits().unwrap_or(0).div_ceil(8)
}

pub(super) fn type_name(ty: Type) -> String {
    TYPES.iter().find(|row| row.1 == ty).map_or_else(|| format!("{ty:?}"), |row| row.0.to_owned())
}

/// Each id with its bits. Only the sizes must agree, since a runtime is given bytes and passes
/// them on as an integer.
pub(super) fn checked(
    specializations: &[Specialization],
    constants: &[SpecConstant],
) -> Result<Vec<(u32, u64)>, String> {
    let check = |&Specialization { id, ty, bits }: &Specialization| {
        let mut named = constants.iter().filter(|constant| constant.id == id);
        match named.find(|constant| size_in_bytes(constant.ty) != size_in_bytes(ty)) {
            None => Ok((id, bits)),
            Some(constant) => Err(format!(
                "--spec-const gives an {} for the constant {id}, which is an {}",
                type_name(ty),
                type_name(constant.ty)
            )),
        }
    };
    specializations.iter().map(check).collect()
}

#[cfg(test)]
mod tests {
    use super::Specialization;

    #[test]
    fn values_are_decimal_or_bits_and_must_fit() {
        let bits = |text: &str| text.parse::<Specialization>().ok().map(|it| it.bits);
        for (text, expected) in [
            ("1:i1:1", Some(1)),
            ("1:i1:2", None),
            ("1:i8:-128", Some(0x80)),
            ("1:i8:-129", None),
            ("1:i8:256", None),
            ("1:i64:18446744073709551615", Some(u64::MAX)),
            ("1:f16:1.5", Some(0x3E00)),
            ("1:f32:-2", Some(0xC000_0000)),
            ("1:f32:0x7fc00001", Some(0x7FC0_0001)),
            ("1:f64:0.5", Some(0x3FE0_0000_0000_0000)),
            ("1:i32", None),
        ] {
            assert_eq!(bits(text), expected, "{text}");
        }
    }
}
