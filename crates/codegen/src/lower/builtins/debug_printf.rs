//! A shader's `printf`, as `NonSemantic.DebugPrintf`, which a validation layer or a debugger prints.
//!
//! ```text
//! %wide = fpext float %x to double       %format = OpString "x is %f"
//! printf @"%s is %f", @"x", %wide        DebugPrintf %format, %x
//! ```
//!
//! The instruction takes only numbers, so constant strings and characters go into the format.

use std::fmt::Write;

use spirv_llc_ir::{CastOp, FlowBuilder, Op, Type, Value};
use spirv_llc_mc_desc::{Opcode, debug_printf};

use super::call::Call;
use super::format::{Conversion, specifications};
use super::printing::{choose, strings_of};
use super::typing;
use crate::support::error::{Fault, Result};
use crate::target::requirements::{Need, Requirements};
use crate::target::spirv_op::SpirvBuilder;

/// The most bytes of a format, well within what one instruction holds.
const MAX_FORMAT: usize = 1 << 16;

pub(super) fn printf(call: &mut Call<'_, '_>) -> Result<Value> {
    let args = call.args.clone();
    let (&format, values) = call.fit(args.split_first())?;
    let formats = strings_of(call.cx.module, &call.b.body.dfg, format);
    let formats = formats.ok_or_else(|| call.needs("a constant format"))?;
    if let [(_, text)] = formats[..] {
        return print(call, text, values);
    }
    let positions: Vec<Value> =
        (0..formats.len() as u32).map(|position| call.b.i32(position)).collect();
    let selector = choose(call, format, &formats, &positions);
    call.switch(selector, &positions[1..], |call, arm| {
        print(call, formats[arm].1, values).map(|_| None)
    })?;
    success(call)
}

/// Prints with one format. Arguments that it has no use for are left out.
pub(super) fn print(call: &mut Call<'_, '_>, format: &[u8], values: &[Value]) -> Result<Value> {
    // The import checks this too, but its error could not name the cause.
    let target = call.cx.target;
    Requirements::new(target)
        .require_for(Need::for_non_semantic_sets(target), &"printing from a shader")?;

    let format = String::from_utf8_lossy(format);
    let mut text = String::new();
    let mut copied = 0;
    let mut numbers = Vec::new();
    let mut values = values.iter().copied();
    for (span, conversion) in specifications(&format) {
        let value = values.next().ok_or_else(|| call.needs("an argument for each conversion"))?;
        let specification = &format[span.clone()];
        if specification.ends_with('*') {
            return Err(call.needs("widths and precisions that are in its format"));
        } else if conversion == Conversion::String || specification.ends_with('c') {
            let inserted = constant_text(call, specification, value)?.replace('%', "%%");
            write!(text, "{}{inserted}", &format[copied..span.start]).expect("a string grows");
            copied = span.end;
        } else {
            numbers.push(number(call, value, conversion)?);
        }
        if text.len().max(format.len()) > MAX_FORMAT {
            break;
        }
    }
    text += &format[copied..];
    if text.len().max(format.len()) > MAX_FORMAT {
        return Err(Fault::limit(format!("a shader's format has more than {MAX_FORMAT} bytes")));
    }

    // A string has no type in SPIR-V, but an operand in the IR must.
    let words = call.b.string(text);
    let mut operands = vec![call.b.spirv(Opcode::String, Type::I32, &words)];
    operands.extend(numbers);
    call.b.extended(debug_printf::DebugPrintf, Type::VOID, &operands);
    success(call)
}

/// Nothing tells the shader whether its message fitted.
fn success(call: &mut Call<'_, '_>) -> Result<Value> {
    if call.result == Type::VOID {
        return call.nothing();
    }
    call.ensure(call.result.is_int())?;
    Ok(call.b.zero(call.result))
}

/// What `%s` or `%c` prints.
fn constant_text(call: &Call<'_, '_>, specification: &str, value: Value) -> Result<String> {
    let text = match specification {
        "%s" => match strings_of(call.cx.module, &call.b.body.dfg, value).as_deref() {
            Some(&[(_, text)]) => Some(String::from_utf8_lossy(text).into_owned()),
            _ => None,
        },
        "%c" => call
            .constant(value)
            .filter(|&code| code as u8 != 0)
            .map(|code| String::from_utf8_lossy(&[code as u8]).into_owned()),
        _ => return Err(call.needs("`%s` and `%c` without flags or widths in a shader")),
    };
    text.ok_or_else(|| call.needs(&format!("one constant for `{specification}` in a shader")))
}

/// An argument with 32 bits in each lane, unless it needs 64. C passes every `float` as a `double`,
/// which must not cost the shader a feature.
fn number(call: &mut Call<'_, '_>, value: Value, conversion: Conversion) -> Result<Value> {
    let dfg = &call.b.body.dfg;
    let value = match dfg[value].op {
        Op::Cast(CastOp::FpExt) => dfg.resolve(dfg.operands(value)[0]),
        Op::Float(bits) if dfg.ty(value) == Type::DOUBLE => {
            let double = f64::from_bits(bits);
            let single = double as f32;
            if f64::from(single) == double {
                return Ok(call.b.body.dfg.bits_constant(Type::FLOAT, single.to_bits().into()));
            }
            value
        }
        _ => value,
    };
    let ty = call.ty(value);
    if !typing::values(ty) || ty.lanes() > 4 {
        return Err(call.needs("numbers, or vectors of up to four, in a shader"));
    }
    let (cast, lane) = match ty.scalar() {
        _ if ty.scalar_bits() >= Some(32) => return Ok(value),
        _ if typing::floats(ty) => (CastOp::FpExt, Type::FLOAT),
        Type::I8 | Type::I16 if conversion == Conversion::Signed => (CastOp::SExt, Type::I32),
        _ => (CastOp::ZExt, Type::I32),
    };
    Ok(call.b.cast(cast, value, ty.with_scalar(lane)))
}
