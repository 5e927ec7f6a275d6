//! Joins fragments into a module. Module-scope ids come first, in order of first use; each
//! function's follow.
//!
//! ```text
//! a fragment    request 0: the type i32      %1 = OpTypeInt 32 0
//!               request 1: the i32 7         %2 = OpConstant %1 7
//!               local 0 = OpIAdd r0 r1 r1    %3 = OpIAdd %1 %2 %2
//! the next      request 0: the i32 7
//!               request 1: the type i32
//!               local 0 = OpIMul r1 r0 r0    %4 = OpIMul %1 %2 %2
//! ```

mod aux_data;
mod coherence;
mod entry_points;
mod float_modes;
mod preamble;
mod reflection;

use spirv_llc_ir::{Function, Linkage};
use spirv_llc_mc_desc::{self as mc, Opcode, SectionKind};
use spirv_llc_target_info::Vendor;

use crate::emit::call_lowering::{begin_function, is_kept_constructor_list};
use crate::emit::debug_info;
use crate::emit::fragment::{FinishedFragment, Fragment, Relocation};
use crate::emit::program::Program;
use crate::emit::registry::Registry;
use crate::support::error::{Error, Fault};
use crate::support::options::Dialect;
use crate::support::parallel::Workers;

/// The word by which consumers choose their workarounds: the id of the tool that we stand in for,
/// and the release of it whose behaviour we follow. AMD's runtime has a word of its own.
fn generator(program: Program<'_>) -> u32 {
    match (program.target.triple.vendor, program.options.dialect) {
        (Vendor::Amd, _) => 0xffff,
        (_, Dialect::Llc) => 43 << 16 | 22,
        (_, Dialect::Translator) => 6 << 16 | 14,
    }
}

/// SPIR-V's universal limits. The validator counts the variables of all functions together.
const MAX_ID_BOUND: u64 = 4_194_303;
const MAX_LOCAL_VARIABLES: u64 = 524_287;

pub(crate) fn merge(
    program: Program<'_>,
    mut fragments: Vec<FinishedFragment>,
    workers: &Workers,
) -> Result<mc::Module, Vec<Error>> {
    let variable_count: u64 =
        fragments.iter().map(|fragment| u64::from(fragment.variable_count)).sum();
    if variable_count > MAX_LOCAL_VARIABLES {
        let message =
            format!("SPIR-V allows a module no more than {MAX_LOCAL_VARIABLES} local variables");
        return Err(Fault::limit(message).into());
    }

    // One thread resolves the requests, in the functions' order, so that ids do not depend on
    // timing.
    let mut registry =
        Registry::new(program, mc::Module::new(program.target.max_version(), generator(program)));
    let mut described = debug_info::Described::default();
    let mut relocations = fragments
        .iter()
        .map(|fragment| resolve(&mut registry, &mut described, fragment))
        .collect::<Result<Vec<_>, _>>()?;

    // Decorations and entry points' interfaces can list variables only once all are defined.
    define_exported_variables(program, &mut registry)?;
    coherence::decorate(&mut registry, &fragments)?;
    preamble::emit_memory_model(program, &mut registry)?;
    entry_points::emit(&mut registry, &fragments, &relocations)?;

    // Only now is it known which imports are used: an initialiser may name one too. Their
    // declarations are one more fragment.
    let definition_count = fragments.len();
    if let Some(declarations) = declare_imports(program, &registry.named_functions)? {
        relocations.push(resolve(&mut registry, &mut described, &declarations)?);
        fragments.push(declarations);
    }

    // The preamble declares what everything else has required, so it is made last.
    let reflection = reflection::emit(&mut registry)?;
    let aux_data = aux_data::emit(&mut registry, &fragments)?;
    debug_info::finish(&mut registry, &mut described)?;
    preamble::emit(program, &mut registry)?;

    // Module scope is complete, so each fragment's locals can take the next run of ids.
    let mut module = registry.module;
    let local_count: u64 = fragments.iter().map(|fragment| u64::from(fragment.local_count)).sum();
    if local_count + u64::from(module.id_bound) > MAX_ID_BOUND {
        return Err(Fault::limit(format!(
            "the module needs more ids than SPIR-V's limit of {MAX_ID_BOUND}"
        ))
        .into());
    }
    for (fragment, relocation) in fragments.iter().zip(&mut relocations) {
        relocation.start_locals_at(module.id_bound);
        module.id_bound += fragment.local_count;
    }

    // Rewriting touches every word, and no fragment needs another for it.
    let relocated = workers.map(
        fragments.into_iter().zip(relocations).collect(),
        |(mut fragment, relocation)| {
            relocation.apply(&mut fragment.code);
            fragment.module_scope.iter_mut().for_each(|(_, section)| relocation.apply(section));
            (fragment.code, fragment.module_scope)
        },
    );

    // SPIR-V wants the declarations before the definitions, so they have a section of their own.
    for (index, (code, module_scope)) in relocated.into_iter().enumerate() {
        for (kind, section) in module_scope {
            module[kind].append(&section);
        }
        if index < definition_count {
            module.push_definitions(code);
        } else {
            module[SectionKind::FunctionDeclarations] = code;
        }
    }
    module.push_definitions(reflection);
    module.push_definitions(aux_data);
    Ok(module)
}

/// Gives each request of a fragment its final word. A request may name those before it.
fn resolve(
    registry: &mut Registry<'_>,
    described: &mut debug_info::Described,
    fragment: &FinishedFragment,
) -> Result<Relocation, Vec<Error>> {
    let program = registry.program;
    registry.requirements.absorb(&fragment.needs);
    let mut relocation = Relocation::new(fragment.requests.len());
    for (request, function) in &fragment.requests {
        let word =
            registry.resolve(request, &fragment.constants, &relocation, |registry, request| {
                debug_info::resolve(registry, described, request)
            });
        relocation.resolve_next(
            word.map_err(|fault| fault.in_function(&program.module.functions[*function].name))?,
        );
    }
    Ok(relocation)
}

/// Other variables are defined only when something uses them.
fn define_exported_variables(
    program: Program<'_>,
    registry: &mut Registry<'_>,
) -> Result<(), Fault> {
    for (variable, data) in program.module.variables.iter() {
        let is_exported = !data.linkage.is_local() && data.linkage != Linkage::AvailableExternally;
        let is_program_data =
            !data.name.starts_with("llvm.") || is_kept_constructor_list(&data.name, program.target);
        if program.target.is_opencl()
            && is_exported
            && data.initializer.is_some()
            && is_program_data
        {
            registry.variable(variable)?;
        }
    }
    Ok(())
}

/// The declarations of the functions that are used and not defined, if there are any.
fn declare_imports(
    program: Program<'_>,
    used: &[Function],
) -> Result<Option<FinishedFragment>, Vec<Error>> {
    let mut fragment = None;
    for &function in used {
        let data = &program.module.functions[function];
        if !data.is_defined {
            let out = fragment.get_or_insert_with(|| Fragment::new(program.target, function));
            out.function = function;
            begin_function(program, function, None, out)
                .map_err(|fault| fault.in_function(&data.name))?;
            out.code.push(Opcode::FunctionEnd, &[]);
        }
    }
    Ok(fragment.map(Fragment::finish))
}
