//! Calls of a known function whose arguments are not the parameters that it declares.

use smallvec::SmallVec;
use spirv_llc_ir::{Builder, CastOp, Edit, Function, GlobalValue, Op, Type, Types, Value};
use spirv_llc_mc_desc::Extension;

use crate::lower::context::Context;

/// Makes an indirect call direct, if it names a function.
pub(super) fn make_direct(
    cx: Context<'_>,
    b: &mut Builder<'_>,
    call: Value,
    signature: Type,
) -> Edit {
    let operands = b.operands(call);
    let Op::Global(GlobalValue::Function(callee)) = b.body.dfg[operands[0]].op else {
        return Edit::Keep;
    };
    if cx.function(callee).signature == signature {
        b.body.dfg.set_operands(call, &operands[1..]);
        b.body.dfg[call].op = Op::Call(callee);
        Edit::Keep
    } else if cx.function(callee).is_defined && !can_call_through(cx, signature) {
        call_by_own_signature(cx, b, callee, b.ty(call), &operands[1..]).unwrap_or(Edit::Keep)
    } else {
        Edit::Keep
    }
}

/// Whether the target has pointers to functions of this signature.
fn can_call_through(cx: Context<'_>, signature: Type) -> bool {
    cx.target.allows(Extension::SPV_INTEL_function_pointers)
        && cx.types.as_function(signature).is_some_and(|signature| !signature.variadic)
}

/// LLVM leaves a call through another signature to the target. As on a CPU, values keep their bits,
/// spare ones are ignored, and missing ones are undefined. `None` if a value's bits do not fit its
/// place.
fn call_by_own_signature(
    cx: Context<'_>,
    b: &mut Builder<'_>,
    callee: Function,
    wanted: Type,
    arguments: &[Value],
) -> Option<Edit> {
    let own = cx.module.signature(callee);
    let passes_result = own.result != Type::VOID && wanted != Type::VOID;
    let result_cast =
        if passes_result { Some(same_bits(cx.types, own.result, wanted)?) } else { None };
    let casts = arguments
        .iter()
        .zip(&own.params)
        .map(|(&argument, &param)| same_bits(cx.types, b.ty(argument), param));
    let casts: SmallVec<[CastOp; 8]> = casts.collect::<Option<_>>()?;

    let pass = |(at, &param): (usize, &Type)| match casts.get(at) {
        Some(&cast) => b.cast(cast, arguments[at], param),
        None => b.undef(param),
    };
    let mut passed: SmallVec<[Value; 8]> = own.params.iter().enumerate().map(pass).collect();
    passed.extend(arguments.iter().copied().skip(own.params.len()).filter(|_| own.variadic));
    let result = b.call(callee, own.result, &passed);
    Some(match result_cast {
        Some(cast) => Edit::Replace(b.cast(cast, result, wanted)),
        None if wanted == Type::VOID => Edit::Remove,
        None => Edit::Replace(b.undef(wanted)),
    })
}

/// The cast that gives a `to` the bits of a `from`.
fn same_bits(types: &Types, from: Type, to: Type) -> Option<CastOp> {
    let are_numbers = from.scalar_bits().is_some() && to.scalar_bits().is_some();
    if from == to || are_numbers && types.bits(from) == types.bits(to) {
        Some(CastOp::Bitcast)
    } else if from.is_int() && to.is_int() {
        Some(if types.bits(from) < types.bits(to) { CastOp::ZExt } else { CastOp::Trunc })
    } else if from.is_pointer() {
        (to.is_pointer().then_some(CastOp::AddrSpaceCast))
            .or(to.is_int().then_some(CastOp::PtrToInt))
    } else {
        (from.is_int() && to.is_pointer()).then_some(CastOp::IntToPtr)
    }
}
