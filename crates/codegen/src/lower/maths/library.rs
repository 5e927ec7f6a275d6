//! Calls the routines of the maths library, and adds each to the module as a helper.

use smallvec::SmallVec;
use spirv_llc_ir::{BinaryOp, Builder, CastOp, Dfg, Edit, Flags, Op, Type, Value};
use spirv_llc_mc_desc::{Opcode, glsl_std};
use spirv_llc_runtime::maths::{Callee, MathsRoutine, Precision};
use spirv_llc_transforms::OWN_PREFIX;
use spirv_llc_transforms::block_order::order_blocks;

use super::Maths;
use crate::lower::context::HelperContext;
use crate::support::error::Result;
use crate::target::spirv_op::SpirvBuilder;

impl Maths<'_, '_> {
    /// Calls a routine on `float` or `double`, as its first argument has.
    pub(super) fn call(&mut self, name: &str, args: &[Value]) -> Result<Value> {
        let is_double = self.b.ty(args[0]).scalar() == Type::DOUBLE;
        let precision = if is_double { Precision::Double } else { Precision::Single };
        let routine = MathsRoutine::named(name, precision).expect("the library has each function");
        call_routine(self.cx, self.b, routine, args)
    }

    /// A value with the lanes that the library takes for its own.
    pub(super) fn widened(&mut self, value: Value) -> Value {
        let ty = self.b.ty(value);
        if matches!(ty.scalar(), Type::HALF | Type::BFLOAT) {
            self.b.cast(CastOp::FpExt, value, ty.with_scalar(Type::FLOAT))
        } else {
            value
        }
    }

    /// Calls a routine on each lane of `args`, for a result of type `ty`. A scalar argument stands
    /// for every lane.
    pub(super) fn each_lane(&mut self, name: &str, args: &[Value], ty: Type) -> Result<Value> {
        self.each_lane_giving(name, args, [ty]).map(|[result]| result)
    }

    /// The same for any number of results. A routine gives several as the lanes of a vector.
    pub(super) fn each_lane_giving<const N: usize>(
        &mut self,
        name: &str,
        args: &[Value],
        types: [Type; N],
    ) -> Result<[Value; N]> {
        let shape = self.b.ty(args[0]);
        let args: SmallVec<[Value; 3]> = args.iter().map(|&arg| self.widened(arg)).collect();
        let mut results = types.map(|_| SmallVec::<[Value; 4]>::new());
        for lane in 0..shape.lanes() {
            let scalars: SmallVec<[Value; 3]> =
                args.iter().map(|&arg| self.lane(arg, lane)).collect();
            let all = self.call(name, &scalars)?;
            for (index, lanes) in (0..).zip(&mut results) {
                lanes.push(self.lane(all, index));
            }
        }
        Ok(std::array::from_fn(|index| {
            let lanes = &results[index];
            let result = if shape.is_vector() { self.b.vector(lanes) } else { lanes[0] };
            self.converted(result, types[index])
        }))
    }

    pub(super) fn lane(&mut self, value: Value, lane: u32) -> Value {
        if self.b.ty(value).is_vector() { self.b.extract_lane(value, lane) } else { value }
    }

    fn converted(&mut self, result: Value, ty: Type) -> Value {
        if ty.float_kind().is_some() {
            return self.b.fpext_or_trunc(result, ty);
        }
        let words = self.b.cast(CastOp::FpToSi, result, ty.with_scalar(Type::I32));
        self.b.sext_or_trunc(words, ty)
    }
}

fn call_routine(
    cx: HelperContext<'_>,
    b: &mut Builder<'_>,
    routine: MathsRoutine,
    args: &[Value],
) -> Result<Value> {
    let name = format!("{OWN_PREFIX}{}", routine.full_name());
    let signature = routine.signature();
    let helper = cx.helpers.request(cx.types, &name, signature.result, &signature.params, |b| {
        *b.body = routine.body(cx.module);
        order_blocks(b.body);
        let is_call = |dfg: &Dfg, inst: Value| matches!(dfg[inst].op, Op::Call(_));
        b.body.rewrite(cx.types, is_call, |b, call| {
            let Op::Call(callee) = b.body.dfg[call].op else { return Ok(Edit::Keep) };
            let args = b.operands(call);
            call_from_routine(cx, b, routine.callee(callee), &args).map(Edit::Replace)
        })
    })?;
    Ok(b.call(helper, signature.result, args))
}

fn call_from_routine(
    cx: HelperContext<'_>,
    b: &mut Builder<'_>,
    callee: Callee,
    args: &[Value],
) -> Result<Value> {
    let ty = b.ty(args[0]);
    Ok(match callee {
        Callee::Routine(routine) => call_routine(cx, b, routine, args)?,
        Callee::Quotient => b.flagged(Op::Binary(BinaryOp::FDiv), ty, Flags::AFN, args),
        Callee::InverseRoot => b.extended(glsl_std::InverseSqrt, ty, args),
        Callee::HighProduct => {
            let halves = b.spirv(Opcode::UMulExtended, cx.types.structure(&[ty; 2]), args);
            b.extract_member(halves, 1)
        }
    })
}
