//! Integer and float literals.

use num_bigint::{BigInt, BigUint};
use rustc_apfloat::ieee::{BFloat, Double, Half, Quad, Single, X87DoubleExtended};
use rustc_apfloat::{Float, FloatConvert};
use spirv_llc_ir::limits::MAX_INT_BITS;
use spirv_llc_ir::{FloatKind, Type};

use super::Result;
use super::cursor::Cursor;

/// Room for the widest integer. Converting a literal takes quadratic time, so a longer one is
/// refused.
const MAX_LITERAL_LENGTH: usize = MAX_INT_BITS as usize / 3;

/// The bits of a number, cut to its type's width.
pub(super) enum Bits {
    Narrow(u64),
    /// Only for a type of more than 64 bits.
    Wide(BigUint),
}

impl<'a> Cursor<'a> {
    /// A literal of an integer or float type; `None` if something else comes next, or for any other
    /// type.
    #[inline]
    pub(super) fn literal(&mut self, ty: Type) -> Result<Option<Bits>> {
        let is_negative = self.peek() == b'-';
        if ty.is_int()
            && let Some(width @ ..=64) = ty.int_bits()
            && let Some((number, length)) = self.peek_digits(is_negative.into())
        {
            self.advance(length);
            let bits = if is_negative { number.wrapping_neg() } else { number };
            return Ok(Some(Bits::Narrow(bits & u64::MAX >> (64 - width))));
        }
        self.other_literal(ty)
    }

    fn other_literal(&mut self, ty: Type) -> Result<Option<Bits>> {
        let (true, Some(width)) = (ty.is_scalar(), ty.scalar_bits()) else { return Ok(None) };
        if ty == Type::I1 && matches!(self.peek_word(), b"true" | b"false") {
            return Ok(Some(Bits::Narrow((self.word() == b"true").into())));
        }
        let Some(text) = self.peek_literal() else { return Ok(None) };
        let bits = match ty.float_kind() {
            _ if text.len() > MAX_LITERAL_LENGTH => None,
            Some(kind) => float_bits(text, kind)
                .filter(|bits| width == 128 || bits >> width == 0)
                .map(|bits| {
                    u64::try_from(bits).map_or_else(|_| Bits::Wide(bits.into()), Bits::Narrow)
                }),
            None => integer_bits(text, width),
        };
        let bits =
            bits.ok_or_else(|| self.expected(format_args!("a constant of type `{ty:?}`")))?;
        self.advance(text.len());
        Ok(Some(bits))
    }

    fn peek_literal(&self) -> Option<&'a str> {
        let rest = self.rest();
        if !matches!(rest, [b'0'..=b'9' | b'-' | b'+', ..] | [b'u' | b's' | b'f', b'0', b'x', ..]) {
            return None;
        }
        let is_inside =
            |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'+' | b'-');
        let mut length = rest.iter().take_while(is_inside).count();
        if rest[..length].ends_with(b"nan") && rest.get(length) == Some(&b'(') {
            length +=
                rest[length..].iter().take(MAX_LITERAL_LENGTH).position(|&byte| byte == b')')? + 1;
        }
        str::from_utf8(&rest[..length]).ok()
    }
}

fn integer_bits(text: &str, width: u32) -> Option<Bits> {
    let number = match text.split_at_checked(3) {
        Some((prefix @ ("u0x" | "s0x"), digits)) => {
            let number = BigInt::from(BigUint::parse_bytes(digits.as_bytes(), 16)?);
            // The highest bit that is set is the sign of an `s0x` literal.
            if prefix == "s0x" && number.bits() > 0 {
                &number - (BigInt::from(1) << number.bits())
            } else {
                number
            }
        }
        _ => BigInt::parse_bytes(text.as_bytes(), 10)?,
    };
    let bits = (number & ((BigInt::from(1) << width) - 1u8)).into_parts().1;
    Some(u64::try_from(&bits).map_or_else(|_| Bits::Wide(bits), Bits::Narrow))
}

fn hex(digits: &str) -> Option<u128> {
    u128::from_str_radix(digits, 16).ok()
}

fn float_bits(text: &str, kind: FloatKind) -> Option<u128> {
    if let Some(digits) = text.strip_prefix("f0x") {
        return hex(digits);
    }
    match (text.split_at_checked(3), kind) {
        (Some(("0xH", digits)), FloatKind::Half)
        | (Some(("0xR", digits)), FloatKind::BFloat)
        | (Some(("0xK", digits)), FloatKind::X86Fp80) => hex(digits),
        // These two give their low word first.
        (Some(("0xL", digits)), FloatKind::Fp128)
        | (Some(("0xM", digits)), FloatKind::PpcFp128) => {
            hex(digits).map(|bits| bits.rotate_left(64))
        }
        (_, FloatKind::Half) => rounded::<Half>(text),
        (_, FloatKind::BFloat) => rounded::<BFloat>(text),
        (_, FloatKind::Float) => decimal(text, f32::to_bits).or_else(|| rounded::<Single>(text)),
        (_, FloatKind::Double | FloatKind::PpcFp128) => {
            decimal(text, f64::to_bits).or_else(|| rounded::<Double>(text))
        }
        (_, FloatKind::X86Fp80) => rounded::<X87DoubleExtended>(text),
        (_, FloatKind::Fp128) => rounded::<Quad>(text),
    }
}

/// The quick way for the formats that Rust has.
fn decimal<F: std::str::FromStr, B: Into<u128>>(text: &str, to_bits: fn(F) -> B) -> Option<u128> {
    if text.contains('.') { text.parse().ok().map(|number| to_bits(number).into()) } else { None }
}

/// Any literal but the bits of the format itself, rounded to the nearest `F`.
fn rounded<F: Float>(text: &str) -> Option<u128>
where
    Double: FloatConvert<F>,
{
    if let Some(bits) = text.strip_prefix("0x").and_then(hex) {
        return Some(from_double::<F>(u64::try_from(bits).ok()?).to_bits());
    }
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    let payload = |name| hex(magnitude.strip_prefix(name)?.strip_suffix(')')?);
    let number = match magnitude {
        "inf" => F::INFINITY,
        "qnan" => F::NAN,
        _ if magnitude.starts_with("nan") => F::qnan(Some(payload("nan(0x")?)),
        _ if magnitude.starts_with("snan") => F::snan(Some(payload("snan(0x")?)),
        _ if magnitude.starts_with(|first: char| first.is_ascii_digit()) => {
            magnitude.parse().ok()?
        }
        _ => return None,
    };
    Some(if text.starts_with('-') { -number } else { number }.to_bits())
}

fn from_double<F: Float>(bits: u64) -> F
where
    Double: FloatConvert<F>,
{
    let double = Double::from_bits(bits.into());
    let converted: F = double.convert(&mut false).value;
    if !double.is_signaling() {
        return converted;
    }
    // Converting has made the NaN quiet.
    F::snan(Some(converted.to_bits())).copy_sign(converted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_are_read_in_every_spelling() {
        use FloatKind::*;
        for (text, kind, bits) in [
            ("1.000000e-01", Float, 0x3DCC_CCCD),
            ("0x3FB99999A0000000", Float, 0x3DCC_CCCD),
            ("0xFFF4000020000000", Float, 0xFFA0_0001),
            ("0x7FF0000000000001", Double, 0x7FF0_0000_0000_0001),
            ("f0x3EAAAAAB", Float, 0x3EAA_AAAB),
            ("-0x1.8p+1", Float, 0xC040_0000),
            ("-0.0", Half, 0x8000),
            ("3.332520e-01", Half, 0x3555),
            ("0xR3F80", BFloat, 0x3F80),
            ("+inf", Half, 0x7C00),
            ("-qnan", Float, 0xFFC0_0000),
            ("+nan(0x1)", Float, 0x7FC0_0001),
            ("+snan(0x1)", Float, 0x7F80_0001),
            ("0xL00000000000000003FFF000000000000", Fp128, 0x3FFF << 112),
        ] {
            assert_eq!(float_bits(text, kind), Some(bits), "{text}");
        }
        assert_eq!(float_bits("0xH3C00", Float), None);
    }
}
