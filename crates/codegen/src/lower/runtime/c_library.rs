//! The functions of C's library, apart from `printf` and the maths that OpenCL has under the same
//! names.

use spirv_llc_ir::{Align, BinaryOp, Builder, Intrinsic, Op, Type, Value};

use super::Supply::{self, Mixed, Routine, With};
use crate::support::options::Options;

/// Each with the [pattern](super::matches) of its signature.
const ROUTINES: [(&str, &str); 18] = [
    ("memchr", "p:pii"),
    ("memcmp", "i:ppi"),
    ("memrchr", "p:pii"),
    ("stpcpy", "p:pp"),
    ("strcat", "p:pp"),
    ("strchr", "p:pi"),
    ("strcmp", "i:pp"),
    ("strcpy", "p:pp"),
    ("strcspn", "i:pp"),
    ("strlen", "i:p"),
    ("strncat", "p:ppi"),
    ("strncmp", "i:ppi"),
    ("strncpy", "p:ppi"),
    ("strnlen", "i:pi"),
    ("strpbrk", "p:pp"),
    ("strrchr", "p:pi"),
    ("strspn", "i:pp"),
    ("strstr", "p:pp"),
];

/// The pattern of a function's signature, and what stands for it.
pub(super) fn find(name: &str, options: &Options) -> Option<(&'static str, Supply)> {
    if let Some(&(name, pattern)) = ROUTINES.iter().find(|&&(known, _)| known == name) {
        return Some((pattern, Routine(name)));
    }
    Some(match name {
        "bcmp" => ("i:ppi", Routine("memcmp")),
        "memcpy" => {
            ("=:ppi", With(|b, args, _| on_memory(b, Op::MemCopy(Align::ONE, Align::ONE), args)))
        }
        "memmove" => {
            ("=:ppi", With(|b, args, _| on_memory(b, Op::MemMove(Align::ONE, Align::ONE), args)))
        }
        "memset" => ("=:pii", With(|b, args, _| fill(b, args[0], args[1], args[2]))),
        "abs" | "labs" | "llabs" => ("=:i", With(absolute)),
        // A program on a device never exits, so its handlers never run.
        "atexit" if options.is_whole_program() => ("i:p", Supply::IGNORED),
        // Rust's `alloc` calls this only so that linking fails without an allocator.
        _ if name.ends_with("__rust_no_alloc_shim_is_unstable_v2") => ("v:", Supply::IGNORED),
        _ if let Some(stem) = name.strip_suffix("f128") => {
            return exact_maths(stem).or_else(|| maths(stem));
        }
        // libquadmath's names, which Zig calls.
        _ if let Some(stem) = name.strip_suffix('q') => return exact_maths(stem),
        _ => return maths(name).or_else(|| maths(name.strip_suffix('f')?)),
    })
}

/// The functions that have a routine or an expansion for `fp128`. OpenCL has them for narrower
/// floats.
fn exact_maths(name: &str) -> Option<(&'static str, Supply)> {
    let intrinsic = |intrinsic| Mixed(Op::Intrinsic(intrinsic));
    Some(match name {
        "sqrt" => ("=:f", intrinsic(Intrinsic::Sqrt)),
        "fabs" => ("=:f", intrinsic(Intrinsic::Fabs)),
        "floor" => ("=:f", intrinsic(Intrinsic::Floor)),
        "ceil" => ("=:f", intrinsic(Intrinsic::Ceil)),
        "trunc" => ("=:f", intrinsic(Intrinsic::Trunc)),
        "round" => ("=:f", intrinsic(Intrinsic::Round)),
        "rint" => ("=:f", intrinsic(Intrinsic::Rint)),
        "fmin" => ("=:f=", intrinsic(Intrinsic::MinNum)),
        "fmax" => ("=:f=", intrinsic(Intrinsic::MaxNum)),
        "copysign" => ("=:f=", intrinsic(Intrinsic::CopySign)),
        "fmod" => ("=:f=", Mixed(Op::Binary(BinaryOp::FRem))),
        "fma" => ("=:f==", intrinsic(Intrinsic::Fma)),
        _ => return None,
    })
}

fn maths(name: &str) -> Option<(&'static str, Supply)> {
    let intrinsic = |intrinsic| Mixed(Op::Intrinsic(intrinsic));
    Some(match name {
        "nearbyint" => ("=:f", intrinsic(Intrinsic::NearbyInt)),
        "roundeven" => ("=:f", intrinsic(Intrinsic::RoundEven)),
        "lrint" | "llrint" => ("i:f", intrinsic(Intrinsic::LLRint)),
        "lround" | "llround" => ("i:f", intrinsic(Intrinsic::LLRound)),
        "ldexp" | "scalbn" | "scalbln" => ("=:fi", intrinsic(Intrinsic::Ldexp)),
        "frexp" => ("=:fp", With(fraction_and_exponent)),
        "modf" => ("=:fp", With(fraction_and_integer)),
        "sincos" => ("v:fpp", With(sine_and_cosine)),
        _ => return None,
    })
}

/// Gives the destination, as C's functions do.
fn on_memory(b: &mut Builder<'_>, op: Op, args: &[Value]) -> Value {
    b.inst(op, Type::VOID, args);
    args[0]
}

fn fill(b: &mut Builder<'_>, destination: Value, value: Value, length: Value) -> Value {
    let byte = b.zext_or_trunc(value, Type::I8);
    on_memory(b, Op::MemSet(Align::ONE), &[destination, byte, length])
}

fn absolute(b: &mut Builder<'_>, args: &[Value], _: Type) -> Value {
    let is_least_poison = b.zero(Type::I1);
    b.intrinsic(Intrinsic::Abs, &[args[0], is_least_poison])
}

/// The two results of an intrinsic on `number`, of which the second is a `second`.
fn pair(b: &mut Builder<'_>, intrinsic: Intrinsic, number: Value, second: Type) -> [Value; 2] {
    let both =
        b.inst(Op::Intrinsic(intrinsic), b.types.structure(&[b.ty(number), second]), &[number]);
    [0, 1].map(|index| b.extract_member(both, index))
}

fn store(b: &mut Builder<'_>, value: Value, pointer: Value) -> Value {
    b.store(value, pointer, b.types.align(b.ty(value)))
}

fn fraction_and_exponent(b: &mut Builder<'_>, args: &[Value], _: Type) -> Value {
    let [fraction, exponent] = pair(b, Intrinsic::Frexp, args[0], Type::I32);
    store(b, exponent, args[1]);
    fraction
}

fn fraction_and_integer(b: &mut Builder<'_>, args: &[Value], ty: Type) -> Value {
    let [fraction, integer] = pair(b, Intrinsic::Modf, args[0], ty);
    store(b, integer, args[1]);
    fraction
}

fn sine_and_cosine(b: &mut Builder<'_>, args: &[Value], _: Type) -> Value {
    let [sine, cosine] = pair(b, Intrinsic::SinCos, args[0], b.ty(args[0]));
    store(b, sine, args[1]);
    store(b, cosine, args[2])
}
