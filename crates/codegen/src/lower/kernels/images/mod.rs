//! Gives images and samplers their descriptors, and turns OpenCL's image instructions into
//! Vulkan's.
//!
//! ```text
//! %image = OpFunctionParameter 0                %image = handlefrombinding(1, 0)    ; of floats
//! %sampler = OpConstantSampler …                %sampler = handlefrombinding(0, 0)
//! %both = OpSampledImage %image, %sampler       %both = OpSampledImage %image, %sampler
//! %texel = OpImageSampleExplicitLod %both, 3    %texel = OpImageSampleExplicitLod %both, 3.5
//! ```
//!
//! The functions that pass images have been inlined, so every use is in a kernel. An image's type
//! in OpenCL does not say what its texels are, so each access declares the binding as it needs.

mod accesses;
mod coordinates;
mod handles;
mod uses;

use hashbrown::HashMap;
use spirv_llc_ir::{Body, Dfg, Edit, Module, Op, Types, Value};
use spirv_llc_mc_desc::Opcode;
use spirv_llc_transforms::dead_code::remove_unused;
use spirv_llc_transforms::{Bodies, limits};

use self::accesses::Accesses;
use self::handles::Binder;
pub(super) use self::handles::{argument_kind, stand_in};
use self::uses::{Sampler, Uses, opcode_of};
use super::memory::{Class, Memory, add_variable, unsized_bytes};
use crate::lower::resources::is_handle;
use crate::support::error::{Error, Fault, Result};
use crate::support::growth::Growth;
use crate::target::module_info::ModuleInfo;
use crate::target::reflection::ArgumentKind;
use crate::target::spaces;

/// Whether some function has an image or a sampler.
pub(crate) fn are_used(types: &Types, bodies: &Bodies) -> bool {
    bodies.iter().any(|(_, body)| has_handles(types, body))
}

fn has_handles(types: &Types, body: &Body) -> bool {
    body.dfg.iter().any(|(_, node)| is_handle(types, node.ty))
}

pub(crate) fn run(
    module: &mut Module,
    bodies: &mut Bodies,
    memory: &mut Memory,
    info: &mut ModuleInfo,
    growth: &Growth,
) -> Result<(), Vec<Error>> {
    let mut surveyed = Vec::new();
    for (function, body) in bodies.iter_mut().filter(|(_, body)| has_handles(&module.types, body)) {
        let uses = Uses::of(&module.types, body).map_err(|fault| {
            vec![*fault.locate(module, &module.functions[*function].name, body)]
        })?;
        surveyed.push((*function, body, uses));
    }
    let is_literal = |sampler: &Sampler| matches!(sampler, Sampler::Literal(_));
    if surveyed.iter().any(|(.., uses)| uses.samplers().any(is_literal)) {
        free_first_set(info);
    }

    let kernels: HashMap<_, _> =
        info.entry_points.iter().enumerate().map(|(at, entry)| (entry.function, at)).collect();
    let Some(reflection) = &mut info.reflection else { return Ok(()) };
    let mut declarations = HashMap::new();
    for (function, body, uses) in surveyed {
        let bytes = unsized_bytes(&module.types);
        let holder = add_variable(module, "properties", bytes, spaces::UNIFORM_CONSTANT);
        memory.classify(holder, Class::Value);
        memory.properties[function] = Some(holder);

        let binder = Binder {
            functions: &mut module.functions,
            declarations: &mut declarations,
            argument_set: info.argument_set,
            literal_samplers: &mut reflection.literal_samplers,
            holder,
            properties: Vec::new(),
        };
        let mut accesses = Accesses { binder, uses: &uses };
        let rewritten = growth.track(body, |body| rewrite(&module.types, body, &mut accesses));
        if let Some(&kernel) = kernels.get(&function) {
            reflection.kernels[kernel].properties = accesses.binder.properties;
        }
        rewritten
            .map_err(|fault| vec![*fault.locate(module, &module.functions[function].name, body)])?;
    }
    Ok(())
}

/// Hosts expect the literal samplers in the first descriptor set, and the arguments in the next.
fn free_first_set(info: &mut ModuleInfo) {
    info.argument_set = 1;
    info.bound_buffers.values_mut().for_each(|buffer| buffer.binding.set = 1);
    let kernels = info.reflection.iter_mut().flat_map(|reflection| &mut reflection.kernels);
    for argument in kernels.flat_map(|kernel| &mut kernel.arguments) {
        if let ArgumentKind::Buffer(binding)
        | ArgumentKind::Image(_, binding)
        | ArgumentKind::Sampler(binding) = &mut argument.kind
        {
            binding.set = 1;
        }
    }
}

fn rewrite(types: &Types, body: &mut Body, accesses: &mut Accesses<'_>) -> Result<()> {
    let uses = accesses.uses;
    limits::rewrite(
        types,
        body,
        |_, inst| uses.has(inst),
        |b, inst| -> Result<Edit> {
            Ok(accesses.lower(b, inst)?.map_or(Edit::Remove, Edit::Replace))
        },
    )?;

    let is_source = |dfg: &Dfg, value: Value| {
        matches!(opcode_of(dfg, value), Some(Opcode::FunctionParameter | Opcode::ConstantSampler))
    };
    remove_unused(body, |dfg, inst| {
        dfg[inst].op.is_pure()
            || is_source(dfg, inst)
            || matches!(opcode_of(dfg, inst), Some(Opcode::SampledImage | Opcode::Image))
    });
    let keeps_source = |&inst: &Value| {
        !matches!(body.dfg[inst].op, Op::Debug(_))
            && body.dfg.operands(inst).iter().any(|&operand| is_source(&body.dfg, operand))
    };
    body.insts().find(keeps_source).map_or(Ok(()), |inst| {
        Err(Fault::unsupported(
            "on Vulkan, an image or a sampler can only be read, written, sampled or queried",
        )
        .help("it cannot be kept in memory, or across a recursive call")
        .at(inst))
    })
}
