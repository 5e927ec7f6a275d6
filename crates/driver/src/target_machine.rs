//! Settles the target, from the options and from what the module says of itself.

use spirv_llc_codegen as codegen;
use spirv_llc_ir::{self as ir, AddressSpace, DataLayout};
use spirv_llc_mc_desc::{self as mc, Extension};
use spirv_llc_target_info::{Arch, Subtarget, Triple, TripleError, VersionPolicy};

use crate::{BufferForm, Contraction, DebugInfo, Diagnostic, Dialect, Error, ErrorKind, Options};

const CHOOSE_A_TARGET: &str = "name one with `--mtriple`, such as spirv64-unknown-unknown";

/// The triple to compile for, given the module's.
fn triple(options: &Options, of_module: &str) -> Result<Triple, TripleError> {
    let triple = match (&options.target, of_module.parse(), options.architecture) {
        (Some(target), _, _) => target.0,
        (None, Ok(triple), _) => triple,
        (None, Err(_), Some(arch)) => Triple::new(arch),
        (None, Err(_), None) if of_module.is_empty() => Triple::new(Arch::Spirv64),
        (None, Err(error), None) => return Err(error),
    };
    Ok(Triple { arch: options.architecture.unwrap_or(triple.arch), ..triple })
}

fn layout_of(triple: &Triple) -> DataLayout {
    triple.default_data_layout().parse().expect("the default layouts are well formed")
}

/// The layout of a module that states none. A bad triple is reported later, by [`configure`].
pub(crate) fn default_layout(options: &Options, triple_of_module: &str) -> DataLayout {
    triple(options, triple_of_module).as_ref().map(layout_of).unwrap_or_default()
}

/// The code generator's options. The module gets the target's layout if its own has pointers of
/// another width.
pub(crate) fn configure(
    module: &mut ir::Module,
    options: &Options,
) -> Result<codegen::Options, Error> {
    let target = subtarget(module, options)?;
    let layout = &module.types.data_layout;
    if layout.big_endian {
        return Err(Diagnostic::new(
            ErrorKind::Target,
            "the data layout is big-endian, and SPIR-V is compiled as little-endian",
        )
        .into());
    }
    if options.stack_size.is_some_and(|size| !(1..=codegen::MAX_STACK_SIZE).contains(&size)) {
        let message = "the stack's size must be from 1 byte to 1 GiB";
        return Err(Diagnostic::new(ErrorKind::LimitExceeded, message).into());
    }
    let differs = |space| layout.pointer_bits(AddressSpace::new(space)) != target.pointer_width();
    // On Vulkan the host shares structs with the kernels, so any one width of pointer stands.
    let is_narrow = |space| layout.pointer_bits(AddressSpace::new(space)) == 32;
    let keeps_layout = target.is_vulkan() && (0..=4).all(is_narrow);
    if target.has_opencl_source() && (0..=4).any(differs) && !keeps_layout {
        module.types.replace_data_layout(layout_of(&target.triple));
    }
    Ok(codegen::Options {
        dialect: match options.dialect {
            Dialect::Llc => codegen::Dialect::Llc,
            Dialect::LlvmSpirv => codegen::Dialect::Translator,
        },
        debug_info: options.debug_info.map(|flavour| match flavour {
            DebugInfo::OpenCl100 => codegen::DebugFlavour::OpenCl100,
            DebugInfo::Shader100 => codegen::DebugFlavour::Shader100,
            DebugInfo::Shader200 => codegen::DebugFlavour::Shader200,
        }),
        contraction: match options.contraction {
            Contraction::On => codegen::Contraction::AsWritten,
            Contraction::Off => codegen::Contraction::Forbidden,
            Contraction::Fast => codegen::Contraction::Allowed,
        },
        unknown_intrinsics: options.unknown_intrinsics.clone(),
        kernel_argument_strings: options.kernel_argument_strings,
        preserves_aux_data: options.preserve_aux_data && target.is_opencl(),
        // Vulkan links nothing, so its kernels are always a whole program.
        entries: match target.has_kernels_on_vulkan() && options.entries.is_empty() {
            true => kernel_names(module).map(str::to_owned).collect(),
            false => options.entries.clone(),
        },
        buffer_form: match options.buffer_form {
            BufferForm::Auto => codegen::BufferForm::Cheapest,
            BufferForm::Bindings => codegen::BufferForm::Bindings,
            BufferForm::Addresses => codegen::BufferForm::Addresses,
        },
        embeds_reflection: !options.omit_reflection,
        stack_size: options.stack_size,
        verify_each: options.verify_each,
        ..codegen::Options::new(target)
    })
}

fn kernel_names(module: &ir::Module) -> impl Iterator<Item = &str> {
    module
        .functions
        .values()
        .filter(|data| data.is_defined && data.is_kernel())
        .map(|data| &*data.name)
}

fn subtarget(module: &ir::Module, options: &Options) -> Result<Subtarget, Error> {
    let no_target =
        |message: String| Diagnostic::new(ErrorKind::Target, message).with_help(CHOOSE_A_TARGET);
    let is_named =
        options.target.is_some() || options.architecture.is_some() || !module.triple.is_empty();
    let is_empty = module.functions.is_empty() && module.variables.is_empty();
    if options.dialect == Dialect::LlvmSpirv && !is_named && !is_empty {
        return Err(no_target("the module has no target triple".to_owned()).into());
    }
    let triple = triple(options, &module.triple)
        .map_err(|error| no_target(format!("the module's triple {error}")))?;

    let has_shader_entry = module
        .functions
        .values()
        .any(|function| function.attributes.string("hlsl.shader").is_some());
    let mut target = Subtarget::new(triple, has_shader_entry);
    let has_kernel = !options.entries.is_empty() || kernel_names(module).next().is_some();
    if target.is_vulkan() && has_kernel && !has_shader_entry {
        target = target.for_kernels();
    }
    target.version =
        match (triple.version, options.max_version.map(|version| version.0), options.dialect) {
            (Some(exact), Some(max), _) if exact > max => {
                let message =
                    format!("the triple asks for SPIR-V {exact}, above the maximum of {max}");
                return Err(Diagnostic::new(ErrorKind::Target, message)
                    .with_help("raise `--spirv-max-version`")
                    .into());
            }
            (Some(_), _, _) => target.version,
            (None, None, Dialect::Llc) if !triple.is_spir => target.version,
            (None, max, _) => VersionPolicy::AtMost(max.unwrap_or(mc::Version::LATEST)),
        };
    target.extensions = options.extensions.applied_to(target.extensions);
    let has_reflection = target.has_kernels_on_vulkan() && !options.omit_reflection;
    if has_reflection
        || options.preserve_aux_data && target.is_opencl()
        || matches!(options.debug_info, Some(DebugInfo::Shader100 | DebugInfo::Shader200))
    {
        target.extensions.insert(Extension::SPV_KHR_non_semantic_info);
    }
    target.avoided_capabilities =
        options.avoided_capabilities.iter().map(|capability| capability.0).collect();
    target.default_address_space_is_generic =
        module.types.data_layout.alloca_space == AddressSpace::new(4);
    Ok(target)
}
