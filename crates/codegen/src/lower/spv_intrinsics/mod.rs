//! The `llvm.spv.*` intrinsics: looked up once for each declaration, then lowered at each call.
//!
//! ```text
//! %x = call i32 @llvm.spv.thread.id.i32(i32 0)     %id = load <3 x i32>, GlobalInvocationId
//!                                                  %x = extractelement %id, 0
//! %r = call float @llvm.spv.rsqrt.f32(float %a)    %r = InverseSqrt float %a
//! ```
//!
//! Those on resources are only recognised here. They stay until logical addressing has traced their
//! handles. Most of the others also serve kernels.

mod kernels;
mod maths;
mod signature;
mod system;
mod table;
mod wave;

use spirv_llc_ir::{
    Access, Body, Builder, Dfg, Edit, Flags, Function, Module, Op, Ordering, RmwOp, SecondaryMap,
    SyncScope, Type, Value,
};
use spirv_llc_mc_desc::{BuiltIn, ExtInst, GroupOperation, MemorySemantics, Opcode, Scope};

use crate::lower::context::Context;
use crate::lower::entry_points::Callers;
use crate::lower::resources::{ImageOp, fold_arguments, is_subpass_input};
use crate::support::error::{Fault, Result};
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

#[derive(Clone, Copy)]
pub(crate) enum ResourceOp {
    /// Arguments: the set and the binding, or if implicit the rank and the set; the array's length,
    /// the index, the name.
    Handle {
        is_implicit: bool,
    },
    /// Arguments: the buffer, then the rank and the set, or if explicit the binding and the set in
    /// either order.
    Counter {
        is_implicit: bool,
    },
    ElementPointer,
    BasePointer,
    UpdateCounter,
    Image(ImageOp),
}

#[derive(Clone, Copy)]
enum Lowering {
    /// A builtin variable.
    Variable(BuiltIn),
    /// One of the three lanes of a builtin variable.
    Axis(BuiltIn),
    /// An instruction that treats each lane alone.
    Lanewise(ExtInst),
    Core(Opcode),
    /// An instruction of fixed types.
    Whole(ExtInst),
    Geometric(ExtInst),
    Derivative(Opcode),
    /// An instruction that takes the subgroup scope, then the arguments.
    Subgroup(Opcode),
    Wave(GroupOperation, wave::Combine),
    Barrier {
        scope: Scope,
        memory: MemorySemantics,
        waits: bool,
    },
    Atomic(RmwOp),
    NonUniformIndex,
    Resource(ResourceOp),
    With(fn(&mut Call<'_, '_>) -> Result<Value>),
    /// The declaration's type is not the intrinsic's.
    Malformed,
}

/// One call that is being lowered.
struct Call<'a, 'b> {
    cx: Context<'a>,
    b: &'a mut Builder<'b>,
    callers: &'a Callers,
    ty: Type,
    args: &'a [Value],
}

impl Call<'_, '_> {
    fn lanewise(&mut self, op: SpirvOp, ty: Type, operands: &[Value]) -> Value {
        self.b.spirv_op(op, ty, Flags::LANEWISE, operands)
    }

    /// The environment's form of a `GLSL.std.450` instruction that treats each lane alone and has
    /// the call's type.
    fn lanewise_maths(&mut self, inst: ExtInst, operands: &[Value]) -> Result<Value> {
        let inst = self.native(inst)?;
        Ok(self.lanewise(SpirvOp::Extended(inst), self.ty, operands))
    }
}

/// What each declaration of a module means.
pub(crate) struct Intrinsics {
    lowerings: SecondaryMap<Function, Option<Lowering>>,
    /// Whether the module says of any index that lanes may disagree on it.
    pub(crate) has_non_uniform_indices: bool,
}

impl Intrinsics {
    pub(crate) fn look_up(module: &Module) -> Self {
        // No name has more parts, which keeps the search short for any input.
        const MAX_PARTS: usize = 7;
        let mut intrinsics =
            Self { lowerings: SecondaryMap::new(), has_non_uniform_indices: false };
        for (function, data) in module.functions.iter().filter(|(_, data)| !data.is_defined) {
            let Some(name) = data.name.strip_prefix("llvm.spv.") else { continue };

            // Type suffixes follow the name, so it is the longest run of parts that the table
            // knows.
            let ends = name.match_indices('.').map(|(at, _)| at).chain([name.len()]);
            let Some((expected, lowering)) =
                ends.take(MAX_PARTS).filter_map(|end| table::find(&name[..end])).last()
            else {
                continue;
            };
            let is_sound = signature::matches(&module.types, expected, module.signature(function));
            intrinsics.lowerings[function] =
                Some(if is_sound { lowering } else { Lowering::Malformed });
            intrinsics.has_non_uniform_indices |= match lowering {
                Lowering::Resource(ResourceOp::Handle { .. }) => {
                    module.signature(function).params.contains(&Type::I1)
                }
                lowering => matches!(lowering, Lowering::NonUniformIndex),
            };
        }
        intrinsics
    }

    fn of_call(&self, dfg: &Dfg, inst: Value) -> Option<Lowering> {
        if let Op::Call(callee) = dfg[inst].op { self.lowerings[callee] } else { None }
    }

    pub(crate) fn resource_op(&self, dfg: &Dfg, inst: Value) -> Option<ResourceOp> {
        if let Lowering::Resource(op) = self.of_call(dfg, inst)? { Some(op) } else { None }
    }

    /// Whether an instruction only names a resource or a place in one, and so can go if nothing
    /// uses it.
    pub(crate) fn only_names(&self, dfg: &Dfg, inst: Value) -> bool {
        self.resource_op(dfg, inst)
            .is_some_and(|op| !matches!(op, ResourceOp::UpdateCounter | ResourceOp::Image(_)))
    }

    /// Whether an instruction's value depends on which entry point reaches it.
    pub(crate) fn needs_entry_point(&self, dfg: &Dfg, inst: Value) -> bool {
        matches!(
            self.of_call(dfg, inst),
            Some(Lowering::Axis(BuiltIn::WorkgroupSize | BuiltIn::GlobalSize))
        )
    }

    /// Replaces each call of an intrinsic that is not on a resource.
    pub(crate) fn lower(&self, cx: Context<'_>, body: &mut Body, callers: &Callers) -> Result<()> {
        cx.rewrite(
            body,
            |dfg, inst| self.of_call(dfg, inst).is_some(),
            |b, inst| {
                let ty = b.ty(inst);
                let args = b.operands(inst);
                let lowering =
                    self.of_call(&b.body.dfg, inst).expect("only such calls are visited");
                if let Lowering::Resource(op) = lowering {
                    if matches!(op, ResourceOp::Image(op) if op.needs_derivatives()) {
                        callers.need_pixels("choosing a level of detail from derivatives")?;
                    }
                    if args.first().is_some_and(|&handle| is_subpass_input(b.types, b.ty(handle))) {
                        callers.need_pixels("a subpass input")?;
                    }
                    if let ResourceOp::Image(ImageOp::Sample(_, arguments)) = op {
                        fold_arguments(cx.module, b, inst, arguments);
                    }
                    return Ok(Edit::Keep);
                }
                let result = build(&mut Call { cx, b, callers, ty, args: &args }, lowering)?;
                Ok(if ty == Type::VOID { Edit::Remove } else { Edit::Replace(result) })
            },
        )
    }
}

fn build(call: &mut Call<'_, '_>, lowering: Lowering) -> Result<Value> {
    let ty = call.ty;
    let args = call.args;
    let malformed = || Fault::invalid("the intrinsic is declared with types that it does not take");
    Ok(match lowering {
        Lowering::Variable(builtin) => {
            let value = system::read_builtin(call, builtin)?;
            call.b.zext_or_trunc(value, ty)
        }
        Lowering::Axis(builtin) => system::axis(call, builtin)?,
        Lowering::Lanewise(inst) => call.lanewise_maths(inst, args)?,
        Lowering::Core(opcode) => call.lanewise(SpirvOp::Instruction(opcode), ty, args),
        Lowering::Whole(inst) => call.b.extended(call.native(inst)?, ty, args),
        Lowering::Geometric(inst) => maths::geometric(call, inst)?,
        Lowering::Derivative(opcode) => system::derivative(call, opcode)?,
        Lowering::Subgroup(opcode) => wave::whole(call.b, opcode, ty, args),
        Lowering::Wave(operation, combine) => wave::combine(call, operation, combine),
        Lowering::Barrier { scope, memory, waits } => system::barrier(call, scope, memory, waits)?,
        Lowering::Atomic(op) if call.b.ty(args[1]) == ty && call.cx.types.can_be_atomic(ty) => {
            let access = Access {
                align: call.cx.types.align(ty),
                ordering: Some(Ordering::Monotonic),
                scope: SyncScope::Device,
            };
            call.b.inst(Op::AtomicRmw(op, access), ty, args)
        }
        Lowering::NonUniformIndex => args[0],
        Lowering::With(build) => build(call)?,
        Lowering::Atomic(_) | Lowering::Malformed => return Err(malformed()),
        Lowering::Resource(_) => unreachable!("these are kept"),
    })
}
