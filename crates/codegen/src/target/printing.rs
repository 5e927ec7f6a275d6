//! IR as text, with SPIR-V's own instructions as calls of `@spirv.*` functions.
//!
//! ```text
//! SpirvOp::Instruction(OpBitCount)    call i32 @spirv.OpBitCount(i32 %x)
//! SpirvOp::Extended(clz)              call i32 @spirv.OpenCL.std.clz(i32 %x)
//! SpirvOp::View(i32)                  call ptr @spirv.view.i32(ptr %p)
//! ```

use spirv_llc_ir::{
    Block, Body, Definition, Function, Module, Remark, TargetOp, TargetSpelling, Types,
    instruction_text,
};

use crate::support::error::{Error, Fault, SourcePlace};
use crate::target::spirv_op::SpirvOp;
use crate::target::structure::{Merge, Structure};

/// A function as a stage has left it.
#[derive(Clone, Copy)]
pub(crate) struct FunctionView<'a> {
    pub(crate) function: Function,
    pub(crate) body: &'a Body,
    /// Its merge instructions, once a stage has chosen them.
    pub(crate) structure: Option<&'a Structure>,
}

/// A module with these bodies, as LLVM's text. Merge instructions are comments.
pub(crate) fn module_text(module: &Module, functions: &[FunctionView<'_>]) -> String {
    let mut definitions = Vec::new();
    for view in functions {
        let merges = view.structure.into_iter().flat_map(Structure::iter);
        let remarks = merges.filter_map(|(block, &merge)| Some((block, remark(merge?)))).collect();
        definitions.push(Definition { function: view.function, body: view.body, remarks });
    }
    spirv_llc_ir::module_text(module, &definitions, &|op| spell(op, &module.types))
}

fn remark(merge: Merge) -> Remark {
    let remark = |text: String, blocks: &[Block]| Remark { text, blocks: blocks.to_vec() };
    let count = |parameter: Option<u32>| parameter.map_or(String::new(), |n| format!(" {n}"));
    match merge {
        Merge::Selection { merge, control } => {
            remark(format!("OpSelectionMerge ({control:?})"), &[merge])
        }
        Merge::Loop { merge, continue_target, control, parameter } => remark(
            format!("OpLoopMerge ({control:?}{})", count(parameter)),
            &[merge, continue_target],
        ),
        Merge::LoopHint { control, parameter } => {
            remark(format!("OpLoopControlINTEL ({control:?}{})", count(parameter)), &[])
        }
    }
}

fn spell(op: TargetOp, types: &Types) -> TargetSpelling {
    match SpirvOp::decode(op) {
        SpirvOp::Instruction(opcode) => TargetSpelling::Call(format!("spirv.{opcode}")),
        SpirvOp::Extended(inst) => {
            TargetSpelling::Call(format!("spirv.{}.{}", inst.set().name(), inst.name()))
        }
        SpirvOp::View(pointee) => {
            TargetSpelling::Call(format!("spirv.view.{}", types.display(pointee)))
        }
        SpirvOp::ConstantVariable(align) => {
            TargetSpelling::Call(format!("spirv.constant_variable.align{}", align.bytes()))
        }
        SpirvOp::Specialized { id, .. } => TargetSpelling::Call(format!("spirv.specialized.{id}")),
        SpirvOp::Literal(word) => TargetSpelling::Literal(word),
        SpirvOp::TypeId(ty) => TargetSpelling::Type(ty),
        SpirvOp::FunctionId(function) => TargetSpelling::Function(function),
        SpirvOp::BuiltIn(builtin, ty) => {
            TargetSpelling::Variable(format!("spirv.BuiltIn.{builtin}"), ty)
        }
    }
}

impl Fault {
    /// Names the function that it is in, and describes its instruction.
    pub(crate) fn locate(self, module: &Module, function: &str, body: &Body) -> Box<Error> {
        let (mut error, inst) = self.into_parts();
        error.function = Some(function.into());
        if let Some(inst) = inst {
            error.instruction =
                Some(instruction_text(module, body, inst, &|op| spell(op, &module.types)));
            error.place = body.locations[inst]
                .and_then(|location| SourcePlace::of(&module.metadata, location));
        }
        Box::new(error)
    }
}
