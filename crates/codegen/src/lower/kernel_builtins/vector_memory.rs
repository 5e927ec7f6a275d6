//! `vload`, `vstore` and their forms for `half`, which go to memory as integers.

use spirv_llc_ir::{Align, BinaryOp, Builder, Type, Value};
use spirv_llc_mc_desc::{ExtInst, FPRoundingMode, opencl_std as cl};

use super::float_formats::{float_from_half_bits, narrowed_bits};
use super::{Inst, literal};
use crate::lower::prepare::Format;

/// How the vectors of an array lie in memory.
#[derive(Clone, Copy)]
enum Packing {
    /// Each is aligned as one lane is.
    Tight,
    /// Each is aligned to its size, with three lanes taking the room of four.
    Aligned,
}

pub(super) fn expand(b: &mut Builder<'_>, function: ExtInst, inst: Inst<'_>) -> Option<Value> {
    let packing = match function {
        cl::vloada_halfn | cl::vstorea_halfn | cl::vstorea_halfn_r => Packing::Aligned,
        _ => Packing::Tight,
    };
    Some(match (function, inst.args) {
        (cl::vloadn, &[index, base, _]) => load(b, inst.ty, packing, base, index),
        (cl::vload_half | cl::vload_halfn | cl::vloada_halfn, &[index, base, ..]) => {
            let bits = load(b, inst.ty.with_scalar(Type::I16), packing, base, index);
            float_from_half_bits(b, bits)
        }
        (cl::vstoren, &[value, index, base]) => store(b, value, packing, base, index),
        (
            cl::vstore_half
            | cl::vstore_half_r
            | cl::vstore_halfn
            | cl::vstore_halfn_r
            | cl::vstorea_halfn
            | cl::vstorea_halfn_r,
            &[value, index, base, ref mode @ ..],
        ) => {
            let mode = mode.first().and_then(|&mode| literal(&b.body.dfg, mode));
            let mode = mode.map_or(FPRoundingMode::RTE, FPRoundingMode);
            let bits = narrowed_bits(b, value, Format::of(Type::HALF), mode);
            store(b, bits, packing, base, index)
        }
        (cl::prefetch, _) => b.undef(Type::VOID),
        _ => return None,
    })
}

fn load(b: &mut Builder<'_>, ty: Type, packing: Packing, base: Value, index: Value) -> Value {
    let (pointer, align) = element(b, ty, packing, base, index);
    b.load(ty, pointer, align)
}

fn store(b: &mut Builder<'_>, value: Value, packing: Packing, base: Value, index: Value) -> Value {
    let (pointer, align) = element(b, b.ty(value), packing, base, index);
    b.store(value, pointer, align)
}

/// The address of one `ty` of an array, and its alignment.
fn element(
    b: &mut Builder<'_>,
    ty: Type,
    packing: Packing,
    base: Value,
    index: Value,
) -> (Value, Align) {
    let (stride, aligned_lanes) = match packing {
        Packing::Tight => (ty.lanes(), 1),
        Packing::Aligned => (ty.lanes().next_power_of_two(), ty.lanes().next_power_of_two()),
    };
    let first_lane = match b.body.dfg.as_unsigned(index) {
        _ if stride == 1 => index,
        Some(known) => b.constant(b.ty(index), known.wrapping_mul(stride.into())),
        None => b.binary_with(BinaryOp::Mul, index, stride.into()),
    };
    let align = Align::covering(u64::from(aligned_lanes) * b.types.size(ty.scalar()));
    (b.gep(ty.scalar(), base, &[first_lane]), align)
}
