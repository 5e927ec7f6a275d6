//! Literal strings and numbers, in the forms that `spirv-as` reads back to the same bits.

use std::fmt::{self, Write};

use crate::{Instruction, Opcode};

/// The words of a string operand. SPIR-V ends strings with a zero byte, so `text` is cut at its
/// first one.
pub fn encode_string(text: &[u8]) -> impl Iterator<Item = u32> {
    let text = &text[..text.iter().position(|&byte| byte == 0).unwrap_or(text.len())];
    let (whole, rest) = text.as_chunks::<4>();
    let mut last = [0; 4];
    last[..rest.len()].copy_from_slice(rest);
    whole.iter().copied().chain([last]).map(u32::from_le_bytes)
}

/// The bytes of a string operand, without its terminator.
pub fn decode_string(words: &[u32]) -> impl Iterator<Item = u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0)
}

/// How the words of a number are to be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    /// An integer of this width, without a sign.
    Unsigned(u32),
    /// A signed integer of this width.
    Signed(u32),
    /// An IEEE float of this width.
    Float(u32),
    /// A float of this width in another encoding, such as bfloat16.
    EncodedFloat(u32),
}

impl NumberType {
    /// The type that an `OpTypeInt` or `OpTypeFloat` declares.
    pub fn declared_by(instruction: Instruction<'_>) -> Option<Self> {
        match (instruction.opcode, instruction.words) {
            (Opcode::TypeInt, &[_, width, 0]) => Some(Self::Unsigned(width)),
            (Opcode::TypeInt, &[_, width, _]) => Some(Self::Signed(width)),
            (Opcode::TypeFloat, &[_, width]) => Some(Self::Float(width)),
            (Opcode::TypeFloat, &[_, width, _]) => Some(Self::EncodedFloat(width)),
            _ => None,
        }
    }

    /// The width in bits.
    pub fn width(self) -> u32 {
        let (Self::Unsigned(width)
        | Self::Signed(width)
        | Self::Float(width)
        | Self::EncodedFloat(width)) = self;
        width
    }

    /// Writes a number of this type. What the assembler has no syntax for is written as raw words,
    /// `!0x1 !0x2`.
    pub fn write(self, words: &[u32], out: &mut dyn Write) -> fmt::Result {
        let join = |low: u32, high: u32| u64::from(high) << 32 | u64::from(low);
        match (self, words) {
            (Self::Unsigned(_), &[word]) => write!(out, "{word}"),
            (Self::Unsigned(_), &[low, high]) => write!(out, "{}", join(low, high)),
            (Self::Signed(_), &[word]) => write!(out, "{}", word.cast_signed()),
            (Self::Signed(_), &[low, high]) => write!(out, "{}", join(low, high).cast_signed()),
            (Self::Float(16), &[word]) => HALF.write(word.into(), out),
            (Self::Float(32), &[word]) => SINGLE.write(word.into(), out),
            (Self::Float(64), &[low, high]) => DOUBLE.write(join(low, high), out),
            _ => words.iter().enumerate().try_for_each(|(index, word)| {
                write!(out, "{}!{word:#x}", if index == 0 { "" } else { " " })
            }),
        }
    }
}

#[derive(PartialEq)]
struct FloatFormat {
    exponent_bits: u32,
    fraction_bits: u32,
}

const HALF: FloatFormat = FloatFormat { exponent_bits: 5, fraction_bits: 10 };
const SINGLE: FloatFormat = FloatFormat { exponent_bits: 8, fraction_bits: 23 };
const DOUBLE: FloatFormat = FloatFormat { exponent_bits: 11, fraction_bits: 52 };

impl FloatFormat {
    /// Normal numbers are decimal. The rest are hexadecimal, where the exponent after the largest
    /// means infinity or NaN, which keeps a NaN's payload.
    fn write(&self, bits: u64, out: &mut dyn Write) -> fmt::Result {
        let fraction_mask = (1 << self.fraction_bits) - 1;
        let exponent_mask = (1 << self.exponent_bits) - 1;
        let bias = exponent_mask / 2;
        let fraction = bits & fraction_mask;
        let exponent = (bits >> self.fraction_bits) as i32 & exponent_mask;
        if bits >> (self.fraction_bits + self.exponent_bits) & 1 != 0 {
            out.write_char('-')?;
        }
        match exponent {
            0 if fraction == 0 => out.write_char('0'),
            0 => {
                let shift = self.fraction_bits - fraction.ilog2();
                self.write_hex(
                    fraction << shift & fraction_mask,
                    1 - bias - shift.cast_signed(),
                    out,
                )
            }
            _ if exponent == exponent_mask => self.write_hex(fraction, bias + 1, out),
            _ => {
                let widened_exponent = u64::from((exponent - bias + 1023).cast_unsigned());
                let value =
                    f64::from_bits(widened_exponent << 52 | fraction << (52 - self.fraction_bits));
                // The assembler reads a half through a float, so a float's digits are exact for
                // both.
                match (*self == DOUBLE, (1e-5..1e16).contains(&value)) {
                    (true, true) => write!(out, "{value}"),
                    (true, false) => write!(out, "{value:e}"),
                    (false, true) => write!(out, "{}", value as f32),
                    (false, false) => write!(out, "{:e}", value as f32),
                }
            }
        }
    }

    fn write_hex(&self, fraction: u64, exponent: i32, out: &mut dyn Write) -> fmt::Result {
        let mut digits = fraction << (u64::BITS - self.fraction_bits);
        out.write_str(if digits == 0 { "0x1" } else { "0x1." })?;
        while digits != 0 {
            write!(out, "{:x}", digits >> 60)?;
            digits <<= 4;
        }
        write!(out, "p{exponent:+}")
    }
}
