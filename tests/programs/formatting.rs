//! `core::fmt` and strings: integers, floats, padding, parsing, and `Debug` of a recursive type.
#![no_std]

extern crate alloc;

mod support;

use alloc::boxed::Box;
use alloc::format;
use alloc::string::{String, ToString};
use core::fmt::Write;

use support::hash;

#[derive(Debug)]
enum Expression {
    Number(i64),
    Sum(Box<Expression>, Box<Expression>),
    Negation { of: Box<Expression> },
}

impl Expression {
    fn parse(bytes: &mut dyn Iterator<Item = u8>, depth: u32) -> Self {
        let byte = bytes.next().unwrap_or(0);
        let mut child = || Box::new(Self::parse(bytes, depth - 1));
        match byte % 3 {
            _ if depth == 0 => Self::Number(byte.into()),
            0 => Self::Negation { of: child() },
            _ => Self::Sum(child(), child()),
        }
    }

    fn value(&self) -> i64 {
        match self {
            Self::Number(number) => *number,
            Self::Sum(left, right) => left.value() + right.value(),
            Self::Negation { of } => -of.value(),
        }
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn test(out: &mut [u32; 64], input: &[u8; 256]) {
    let wide = u128::from_le_bytes(input[..16].try_into().unwrap());
    let mut text = format!("{:>6}|{:#06x}|{wide}|{:?}", input[0], input[1], &input[2..5]);
    write!(text, "{:.3} {}", f64::from(input[5]) / 7.0, f32::from(input[6]) / 3.0).unwrap();
    out[0] = hash(&text);
    out[1] = (wide / u128::from(input[7]) % 1_000_000_007) as u32;
    out[2] = input[9].to_string().parse::<u32>().unwrap();
    out[3] = hash(text.split('|').rev().map(str::to_ascii_uppercase).collect::<String>());

    let expression = Expression::parse(&mut input.iter().copied(), 3);
    out[4] = expression.value() as u32;
    out[5] = hash(format!("{expression:#?}"));
}
