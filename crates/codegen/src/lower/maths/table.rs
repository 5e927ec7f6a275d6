//! Which functions this stage takes, and which of them mean the same.

use spirv_llc_ir::Intrinsic;
use spirv_llc_mc_desc::{ExtInst, ExtInstSet, opencl_std as cl};

/// The functions that Vulkan, or `prepare`, computes exactly.
const EXACT: [(ExtInst, Intrinsic); 10] = [
    (cl::ceil, Intrinsic::Ceil),
    (cl::copysign, Intrinsic::CopySign),
    (cl::fabs, Intrinsic::Fabs),
    (cl::floor, Intrinsic::Floor),
    (cl::fmax, Intrinsic::MaxNum),
    (cl::fmin, Intrinsic::MinNum),
    (cl::mad, Intrinsic::FMulAdd),
    (cl::rint, Intrinsic::RoundEven),
    (cl::round, Intrinsic::Round),
    (cl::trunc, Intrinsic::Trunc),
];

/// The functions for which OpenCL's relaxed maths allows what GLSL.std.450 gives.
const APPROXIMABLE: [(ExtInst, Intrinsic); 12] = [
    (cl::cos, Intrinsic::Cos),
    (cl::exp, Intrinsic::Exp),
    (cl::exp10, Intrinsic::Exp10),
    (cl::exp2, Intrinsic::Exp2),
    (cl::log, Intrinsic::Log),
    (cl::log10, Intrinsic::Log10),
    (cl::log2, Intrinsic::Log2),
    (cl::pow, Intrinsic::Pow),
    (cl::powr, Intrinsic::Pow),
    (cl::sin, Intrinsic::Sin),
    (cl::sqrt, Intrinsic::Sqrt),
    (cl::tan, Intrinsic::Tan),
];

/// The other functions that are also intrinsics.
const PRECISE: [(ExtInst, Intrinsic); 8] = [
    (cl::acos, Intrinsic::Acos),
    (cl::asin, Intrinsic::Asin),
    (cl::atan, Intrinsic::Atan),
    (cl::atan2, Intrinsic::Atan2),
    (cl::cosh, Intrinsic::Cosh),
    (cl::fma, Intrinsic::Fma),
    (cl::sinh, Intrinsic::Sinh),
    (cl::tanh, Intrinsic::Tanh),
];

pub(super) const GEOMETRIC: [ExtInst; 7] = [
    cl::cross,
    cl::distance,
    cl::length,
    cl::normalize,
    cl::fast_distance,
    cl::fast_length,
    cl::fast_normalize,
];

pub(super) fn is_maths(inst: ExtInst) -> bool {
    // The set starts with its maths, and ends that with the `half_` and `native_` forms.
    inst.set() == ExtInstSet::OpenClStd && inst.number() <= cl::native_tan.number()
        || GEOMETRIC.contains(&inst)
}

/// The function that an intrinsic is, unless `prepare` computes that exactly.
pub(super) fn twin_of(intrinsic: Intrinsic) -> Option<ExtInst> {
    APPROXIMABLE.iter().chain(&PRECISE).find(|row| row.1 == intrinsic).map(|row| row.0)
}

pub(super) fn exact_intrinsic(function: ExtInst) -> Option<Intrinsic> {
    EXACT.iter().find(|row| row.0 == function).map(|row| row.1)
}

pub(super) fn approximation(function: ExtInst) -> Option<Intrinsic> {
    APPROXIMABLE.iter().find(|row| row.0 == function).map(|row| row.1)
}
