//! The `llvm.spv.*` intrinsics that front ends write, in LLVM 22 and 23.

use spirv_llc_ir::{RmwOp, Type};
use spirv_llc_mc_desc::{
    BuiltIn, GroupOperation, MemorySemantics, Opcode as O, Scope, glsl_std as glsl,
};

use super::signature::Kind::{
    self, Floats, Handle, Int, Ints, Is, Lane, Numbers, Pointer, Rest, Same, Shaped,
};
use super::signature::{BOOL, FLOAT, Signature, VOID, WORD};
use super::wave::{self, Combine};
use super::{Lowering as L, ResourceOp as R, kernels, maths, system};
use crate::lower::resources::Argument::{
    self, Bias, Channel, Gradients, Lod, MinLod, Offset, Reference, ZeroLod,
};
use crate::lower::resources::ImageOp;

const UNARY: Signature = &[Same, Floats];
const BINARY: Signature = &[Same, Floats, Same];
const TERNARY: Signature = &[Same, Floats, Same, Same];
const INT_TERNARY: Signature = &[Same, Ints, Same, Same];
const CLASS: Signature = &[Shaped(Type::I1), Floats];
const BIT: Signature = &[Shaped(Type::I32), Ints];
const EXCHANGE: Signature = &[Same, Numbers];
const BITWISE: Signature = &[Same, Ints];
const AXIS: Signature = &[Int, WORD];
const SAMPLE: Signature = &[Numbers, Handle, Handle, Floats, Ints];
const SAMPLE_CLAMP: Signature = &[Numbers, Handle, Handle, Floats, Ints, FLOAT];
const SAMPLE_WITH: Signature = &[Numbers, Handle, Handle, Floats, FLOAT, Ints];
const SAMPLE_WITH_CLAMP: Signature = &[Numbers, Handle, Handle, Floats, FLOAT, Ints, FLOAT];
const WORDS_2: Kind = Is(Type::I32.vector(2));
const WORDS_3: Kind = Is(Type::I32.vector(3));
const WORDS_4: Kind = Is(Type::I32.vector(4));
const FLOATS_2: Kind = Is(Type::FLOAT.vector(2));

fn image(op: ImageOp) -> L {
    L::Resource(R::Image(op))
}

fn sample(opcode: O, arguments: &'static [Argument]) -> L {
    image(ImageOp::Sample(opcode, arguments))
}

/// The meaning of a name without its `llvm.spv.` and its type suffixes.
pub(super) fn find(name: &str) -> Option<(Signature, L)> {
    let reduce = |combine| L::Wave(GroupOperation::Reduce, combine);
    let scan = |combine| L::Wave(GroupOperation::ExclusiveScan, combine);
    let group = MemorySemantics::WorkgroupMemory;
    let device = MemorySemantics::UniformMemory | MemorySemantics::ImageMemory;
    let barrier = |scope, memory| L::Barrier { scope, memory, waits: name.ends_with("sync") };
    let size = |last| image(ImageOp::Size(last));
    Some(match name {
        "thread.id" => (AXIS, L::Axis(BuiltIn::GlobalInvocationId)),
        "thread.id.in.group" => (AXIS, L::Axis(BuiltIn::LocalInvocationId)),
        "group.id" => (AXIS, L::Axis(BuiltIn::WorkgroupId)),
        "num.workgroups" => (AXIS, L::Axis(BuiltIn::NumWorkgroups)),
        "workgroup.size" => (AXIS, L::Axis(BuiltIn::WorkgroupSize)),
        "global.size" => (AXIS, L::Axis(BuiltIn::GlobalSize)),
        "global.offset" => (AXIS, L::Axis(BuiltIn::GlobalOffset)),
        "flattened.thread.id.in.group" => (&[WORD], L::Variable(BuiltIn::LocalInvocationIndex)),
        "num.subgroups" => (&[WORD], L::Variable(BuiltIn::NumSubgroups)),
        "subgroup.id" => (&[WORD], L::Variable(BuiltIn::SubgroupId)),
        "subgroup.max.size" => (&[WORD], L::Variable(BuiltIn::SubgroupMaxSize)),
        "subgroup.size" | "wave.get.lane.count" => (&[WORD], L::Variable(BuiltIn::SubgroupSize)),
        "subgroup.local.invocation.id" => {
            (&[WORD], L::Variable(BuiltIn::SubgroupLocalInvocationId))
        }

        "all" => (&[BOOL, Numbers], L::With(|call| Ok(maths::any_or_all(call, O::All)))),
        "any" => (&[BOOL, Numbers], L::With(|call| Ok(maths::any_or_all(call, O::Any)))),
        "degrees" => (UNARY, L::With(|call| maths::angle(call, glsl::Degrees, 1f64.to_degrees()))),
        "radians" => (UNARY, L::With(|call| maths::angle(call, glsl::Radians, 1f64.to_radians()))),
        "frac" => (UNARY, L::Lanewise(glsl::Fract)),
        "rsqrt" => (UNARY, L::Lanewise(glsl::InverseSqrt)),
        "step" => (BINARY, L::Lanewise(glsl::Step)),
        "lerp" => (TERNARY, L::Lanewise(glsl::FMix)),
        "smoothstep" => (TERNARY, L::Lanewise(glsl::SmoothStep)),
        "nclamp" => (TERNARY, L::With(maths::clamp_floats)),
        "sclamp" => (INT_TERNARY, L::With(|call| Ok(maths::clamp(call, true)))),
        "uclamp" => (INT_TERNARY, L::With(|call| Ok(maths::clamp(call, false)))),
        "saturate" => (UNARY, L::With(maths::saturate)),
        "sign" => (&[Shaped(Type::I32), Numbers], L::With(|call| Ok(maths::sign(call)))),
        "isinf" => (CLASS, L::Core(O::IsInf)),
        "isnan" => (CLASS, L::Core(O::IsNan)),
        "isfinite" => (CLASS, L::With(|call| Ok(maths::is_in_classes(call, maths::FINITE)))),
        "isnormal" => (CLASS, L::With(|call| Ok(maths::is_in_classes(call, maths::NORMAL)))),
        "cross" => (&[Same, Floats, Same], L::Geometric(glsl::Cross)),
        "length" => (&[Lane, Floats], L::Geometric(glsl::Length)),
        "distance" => (&[Lane, Floats, Same], L::Geometric(glsl::Distance)),
        "normalize" => (UNARY, L::Geometric(glsl::Normalize)),
        "reflect" => (BINARY, L::Geometric(glsl::Reflect)),
        "refract" => (&[Same, Floats, Same, Floats], L::Geometric(glsl::Refract)),
        "faceforward" => (TERNARY, L::Geometric(glsl::FaceForward)),
        "fdot" => (
            &[Lane, Floats, Same],
            L::With(|call| Ok(maths::dot(call.b, call.args[0], call.args[1]))),
        ),
        "sdot" | "udot" => (
            &[Lane, Ints, Same],
            L::With(|call| Ok(maths::dot(call.b, call.args[0], call.args[1]))),
        ),
        "dot4add.i8packed" => (&[WORD; 4], L::With(|call| Ok(maths::packed_dot(call, O::SDot)))),
        "dot4add.u8packed" => (&[WORD; 4], L::With(|call| Ok(maths::packed_dot(call, O::UDot)))),
        "firstbitlow" => (BIT, L::With(|call| maths::first_bit(call, glsl::FindILsb))),
        "firstbituhigh" => (BIT, L::With(|call| maths::first_bit(call, glsl::FindUMsb))),
        "firstbitshigh" => (BIT, L::With(|call| maths::first_bit(call, glsl::FindSMsb))),
        "packhalf2x16" => (&[WORD, FLOATS_2], L::Whole(glsl::PackHalf2x16)),
        "unpackhalf2x16" => (&[FLOATS_2, WORD], L::Whole(glsl::UnpackHalf2x16)),

        "wave.all" => (&[BOOL, BOOL], L::Subgroup(O::GroupNonUniformAll)),
        "wave.any" => (&[BOOL, BOOL], L::Subgroup(O::GroupNonUniformAny)),
        "wave.is.first.lane" => (&[BOOL], L::Subgroup(O::GroupNonUniformElect)),
        "wave.ballot" | "subgroup.ballot" => {
            (&[WORDS_4, BOOL], L::Subgroup(O::GroupNonUniformBallot))
        }
        "wave.all.equal" => {
            (&[Shaped(Type::I1), Numbers], L::With(|call| Ok(wave::all_equal(call))))
        }
        "wave.active.countbits" => {
            (&[WORD, BOOL], L::With(|call| Ok(wave::count(call, GroupOperation::Reduce))))
        }
        "subgroup.prefix.bit.count" => {
            (&[WORD, BOOL], L::With(|call| Ok(wave::count(call, GroupOperation::ExclusiveScan))))
        }
        "wave.readlane" => (&[Same, Numbers, WORD], L::With(|call| Ok(wave::read_lane(call)))),
        "quad.read.across.x" => (EXCHANGE, L::With(|call| Ok(wave::quad_swap(call, 0)))),
        "quad.read.across.y" => (EXCHANGE, L::With(|call| Ok(wave::quad_swap(call, 1)))),
        "quad.read.across.diagonal" => (EXCHANGE, L::With(|call| Ok(wave::quad_swap(call, 2)))),
        "wave.reduce.sum" => (EXCHANGE, reduce(Combine::Sum)),
        "wave.product" => (EXCHANGE, reduce(Combine::Product)),
        "wave.reduce.min" => (EXCHANGE, reduce(Combine::Min)),
        "wave.reduce.max" => (EXCHANGE, reduce(Combine::Max)),
        "wave.reduce.umin" => (EXCHANGE, reduce(Combine::UnsignedMin)),
        "wave.reduce.umax" => (EXCHANGE, reduce(Combine::UnsignedMax)),
        "wave.reduce.and" => (BITWISE, reduce(Combine::And)),
        "wave.reduce.or" => (BITWISE, reduce(Combine::Or)),
        "wave.reduce.xor" => (BITWISE, reduce(Combine::Xor)),
        "wave.prefix.sum" => (EXCHANGE, scan(Combine::Sum)),
        "wave.prefix.product" => (EXCHANGE, scan(Combine::Product)),

        "group.memory.barrier" | "group.memory.barrier.with.group.sync" => {
            (&[VOID], barrier(Scope::Workgroup, group))
        }
        "device.memory.barrier" | "device.memory.barrier.with.group.sync" => {
            (&[VOID], barrier(Scope::Device, device))
        }
        "all.memory.barrier" | "all.memory.barrier.with.group.sync" => {
            (&[VOID], barrier(Scope::Device, group | device))
        }
        "interlocked.add" => (&[Int, Pointer, Int], L::Atomic(RmwOp::Add)),
        "interlocked.or" => (&[Int, Pointer, Int], L::Atomic(RmwOp::Or)),

        "discard" => (&[VOID], L::With(system::discard)),
        "ddx" => (UNARY, L::Derivative(O::DPdx)),
        "ddy" => (UNARY, L::Derivative(O::DPdy)),
        "ddx.coarse" => (UNARY, L::Derivative(O::DPdxCoarse)),
        "ddy.coarse" => (UNARY, L::Derivative(O::DPdyCoarse)),
        "ddx.fine" => (UNARY, L::Derivative(O::DPdxFine)),
        "ddy.fine" => (UNARY, L::Derivative(O::DPdyFine)),
        "fwidth" => (UNARY, L::Derivative(O::Fwidth)),

        "generic.cast.to.ptr.explicit" => (&[Pointer, Pointer], L::With(kernels::explicit_cast)),

        // LLVM 20 and 21 pass a flag for a non-uniform index, before the name or in its place.
        "resource.handlefrombinding" => {
            (&[Handle, WORD, WORD, WORD, WORD, Rest], L::Resource(R::Handle { is_implicit: false }))
        }
        "resource.handlefromimplicitbinding" => (
            &[Handle, WORD, WORD, WORD, WORD, Pointer],
            L::Resource(R::Handle { is_implicit: true }),
        ),
        "resource.counterhandlefrombinding" => {
            (&[Handle, Handle, WORD, WORD], L::Resource(R::Counter { is_implicit: false }))
        }
        "resource.counterhandlefromimplicitbinding" => {
            (&[Handle, Handle, WORD, WORD], L::Resource(R::Counter { is_implicit: true }))
        }
        "resource.getpointer" => (&[Pointer, Handle, Ints], L::Resource(R::ElementPointer)),
        "resource.getbasepointer" => (&[Pointer, Handle], L::Resource(R::BasePointer)),
        "pushconstant.getpointer" => (&[Pointer, Pointer], L::Resource(R::BasePointer)),
        "resource.nonuniformindex" => (&[WORD, WORD], L::NonUniformIndex),
        "resource.updatecounter" => (&[WORD, Handle, Int], L::Resource(R::UpdateCounter)),
        "resource.load.typedbuffer" => (&[Numbers, Handle, Ints], image(ImageOp::Load)),
        "resource.load.level" => (&[Numbers, Handle, Ints, WORD, Ints], image(ImageOp::Load)),
        "resource.store.typedbuffer" => (&[VOID, Handle, Ints, Numbers], image(ImageOp::Store)),
        "resource.getdimensions.x" => (&[WORD, Handle], size(None)),
        "resource.getdimensions.xy" => (&[WORDS_2, Handle], size(None)),
        "resource.getdimensions.xyz" => (&[WORDS_3, Handle], size(None)),
        "resource.getdimensions.levels.x" => {
            (&[WORDS_2, Handle, WORD], size(Some(O::ImageQueryLevels)))
        }
        "resource.getdimensions.levels.xy" => {
            (&[WORDS_3, Handle, WORD], size(Some(O::ImageQueryLevels)))
        }
        "resource.getdimensions.levels.xyz" => {
            (&[WORDS_4, Handle, WORD], size(Some(O::ImageQueryLevels)))
        }
        "resource.getdimensions.ms.xy" => (&[WORDS_3, Handle], size(Some(O::ImageQuerySamples))),
        "resource.getdimensions.ms.xyz" => (&[WORDS_4, Handle], size(Some(O::ImageQuerySamples))),
        "resource.calculate.lod" => (&[FLOAT, Handle, Handle, Floats], image(ImageOp::QueryLod(0))),
        "resource.calculate.lod.unclamped" => {
            (&[FLOAT, Handle, Handle, Floats], image(ImageOp::QueryLod(1)))
        }
        "resource.sample" => (SAMPLE, sample(O::ImageSampleImplicitLod, &[Offset])),
        "resource.sample.clamp" => {
            (SAMPLE_CLAMP, sample(O::ImageSampleImplicitLod, &[Offset, MinLod]))
        }
        "resource.samplebias" => (SAMPLE_WITH, sample(O::ImageSampleImplicitLod, &[Bias, Offset])),
        "resource.samplebias.clamp" => {
            (SAMPLE_WITH_CLAMP, sample(O::ImageSampleImplicitLod, &[Bias, Offset, MinLod]))
        }
        "resource.samplelevel" => (SAMPLE_WITH, sample(O::ImageSampleExplicitLod, &[Lod, Offset])),
        "resource.samplegrad" => (
            &[Numbers, Handle, Handle, Floats, Floats, Floats, Ints],
            sample(O::ImageSampleExplicitLod, &[Gradients, Offset]),
        ),
        "resource.samplegrad.clamp" => (
            &[Numbers, Handle, Handle, Floats, Floats, Floats, Ints, FLOAT],
            sample(O::ImageSampleExplicitLod, &[Gradients, Offset, MinLod]),
        ),
        "resource.samplecmp" => {
            (SAMPLE_WITH, sample(O::ImageSampleDrefImplicitLod, &[Reference, Offset]))
        }
        "resource.samplecmp.clamp" => {
            (SAMPLE_WITH_CLAMP, sample(O::ImageSampleDrefImplicitLod, &[Reference, Offset, MinLod]))
        }
        "resource.samplecmplevelzero" => {
            (SAMPLE_WITH, sample(O::ImageSampleDrefExplicitLod, &[Reference, ZeroLod, Offset]))
        }
        "resource.gather" => (
            &[Numbers, Handle, Handle, Floats, WORD, Ints],
            sample(O::ImageGather, &[Channel, Offset]),
        ),
        "resource.gather.cmp" => (SAMPLE_WITH, sample(O::ImageDrefGather, &[Reference, Offset])),
        _ => return None,
    })
}
