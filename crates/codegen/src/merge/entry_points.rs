//! `OpEntryPoint`, with the interface and execution modes of all that each entry point reaches.

use std::collections::BTreeSet;

use hashbrown::HashSet;
use spirv_llc_ir::{Function, SecondaryMap};
use spirv_llc_mc_desc::{Capability, ExecutionMode, ExecutionModel, Id, Opcode, StorageClass, Version};

use super::float_modes;
use crate::Error;
use crate::error::{Fault, Result};
use crate::float_controls::Fusing;
use crate::fragment::{Relocation, Uses, string_words};
use crate::module_info::{EntryPoint, Literals};
use crate::registry::Registry;
use crate::selector::Program;

/// A function's [`Uses`], with final ids and no repeats.
#[derive(Clone, Default)]
pub(super) struct Reach {
    callees: Vec<Function>,
    variables: Vec<Id>,
    modes: Vec<(ExecutionMode, Literals)>,
    fusing: Fusing,
}

impl Reach {
    pub(super) fn new(uses: Uses, relocation: &Relocation) -> Self {
        let (mut callees, modes) = (uses.callees, uses.modes);
        let mut variables: Vec<Id> = uses.globals.iter().map(|&global| Id(relocation.word(global))).collect();
        callees.sort_unstable();
        callees.dedup();
        variables.sort_unstable();
        variables.dedup();
        Self { callees, variables, modes, fusing: uses.fusing }
    }
}

pub(super) fn emit(
    program: Program<'_>,
    registry: &mut Registry<'_>,
    reaches: &SecondaryMap<Function, Reach>,
) -> Result<(), Vec<Error>> {
    let entries = &program.info.entry_points;
    let mut reached: Vec<_> = entries.iter().map(|entry| gather(registry, reaches, entry)).collect();
    for (entry, (_, modes, fusing)) in entries.iter().zip(&mut reached) {
        float_modes::complete(program, registry, entry, *fusing, modes)
            .map_err(|fault| fault.in_function(&entry.name))?;
        let id = registry.function(entry.function);
        for (mode, literals) in &*modes {
            // The grammar gives these two the capability of the rounding modes only.
            if matches!(
                ExecutionMode(*mode),
                ExecutionMode::FloatingPointModeALTINTEL | ExecutionMode::FloatingPointModeIEEEINTEL
            ) {
                registry.require(Capability::FloatingPointModeINTEL).map_err(|fault| fault.in_function(&entry.name))?;
            }
            let work_items = || literals.iter().try_fold(1u32, |product, &size| product.checked_mul(size));
            if *mode == ExecutionMode::LocalSize.0 && matches!(work_items(), None | Some(0)) {
                return Err(Fault::invalid("a work-group must have 1 to 2^32 - 1 work-items").in_function(&entry.name));
            }
            let words: Vec<u32> = [id.0, *mode].into_iter().chain(literals.iter().copied()).collect();
            registry.emit(Opcode::ExecutionMode, &words).map_err(|fault| fault.in_function(&entry.name))?;
        }
    }
    // From 1.4 on, the interface lists every variable, and before it only inputs and outputs.
    let lists_all = registry.requirements.finish().version >= Version::V1_4;
    for (entry, (variables, ..)) in entries.iter().zip(reached) {
        let mut words = vec![entry.model.0, registry.function(entry.function).0];
        words.extend(string_words(&entry.name));
        let foreign = match entry.model {
            ExecutionModel::Kernel => None,
            ExecutionModel::GLCompute => Some(StorageClass::Output),
            _ => Some(StorageClass::Workgroup),
        };
        if let Some(class) = foreign.filter(|&it| variables.iter().any(|id| registry.global_variables[id].class == it))
        {
            let message = format!("a {:?} shader cannot use a variable in the storage class {class}", entry.model);
            return Err(Fault::invalid(message).in_function(&entry.name));
        }
        let is_listed = |id: &Id| {
            lists_all || matches!(registry.global_variables[id].class, StorageClass::Input | StorageClass::Output)
        };
        words.extend(variables.into_iter().filter(is_listed).map(u32::from));
        registry.emit(Opcode::EntryPoint, &words).map_err(|fault| fault.in_function(&entry.name))?;
    }
    Ok(())
}

/// The variables, modes and fusing of an entry point and its callees, in an order that does not depend on the walk's.
fn gather(
    registry: &Registry<'_>,
    reaches: &SecondaryMap<Function, Reach>,
    entry: &EntryPoint,
) -> (BTreeSet<Id>, BTreeSet<(u32, Literals)>, Fusing) {
    let mut fusing = Fusing::Moot;
    let mut modes = Vec::from_iter(&entry.modes);
    let mut named = Vec::new();
    let (mut seen, mut pending) = (HashSet::<_>::from_iter([entry.function]), vec![entry.function]);
    while let Some(function) = pending.pop() {
        let reach = &reaches[function];
        modes.extend(&reach.modes);
        fusing = fusing.max(reach.fusing);
        named.extend(&reach.variables);
        pending.extend(reach.callees.iter().filter(|&&callee| seen.insert(callee)));
    }
    let mut variables = BTreeSet::new();
    while let Some(variable) = named.pop() {
        if variables.insert(variable) {
            named.extend(&registry.global_variables[&variable].references);
        }
    }
    (variables, modes.into_iter().map(|(mode, literals)| (mode.0, literals.clone())).collect(), fusing)
}
