//! `OpEntryPoint`, with the interface and execution modes of all that each entry point reaches.

use std::collections::BTreeSet;

use spirv_llc_ir::EntityRef;
use spirv_llc_mc_desc::{Capability, ExecutionMode, ExecutionModel, Id, Opcode, StorageClass, Version};

use super::float_modes;
use crate::Error;
use crate::error::{Fault, Result};
use crate::float_controls::Fusing;
use crate::fragment::{Fragment, Relocation, string_words};
use crate::module_info::Literals;
use crate::reach::{Graph, TooManySteps};
use crate::registry::Registry;
use crate::selector::Program;

/// The most calls and variables that the entry points may meet, after the shared parts are summed up.
const MAX_STEPS: usize = 1 << 26;

/// What a function passes on to the entry points that reach it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Item<'f> {
    Variable(Id),
    Mode(u32, &'f Literals),
    Fusing(Fusing),
}

/// The variables in order of their ids, the modes and the fusing of an entry point and its callees.
type Reached = (Vec<Id>, BTreeSet<(u32, Literals)>, Fusing);

pub(super) fn emit(
    program: Program<'_>,
    registry: &mut Registry<'_>,
    fragments: &[Fragment<'_>],
    relocations: &[Relocation],
) -> Result<(), Vec<Error>> {
    let entries = &program.info.entry_points;
    let mut reached = gather(registry, fragments, relocations)?;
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
        if let Some(class) = foreign.filter(|&it| variables.iter().any(|&id| registry.class_of(id) == it)) {
            let message = format!("a {:?} shader cannot use a variable in the storage class {class}", entry.model);
            return Err(Fault::invalid(message).in_function(&entry.name));
        }
        let is_listed =
            |id: &Id| lists_all || matches!(registry.class_of(*id), StorageClass::Input | StorageClass::Output);
        words.extend(variables.into_iter().filter(is_listed).map(u32::from));
        registry.emit(Opcode::EntryPoint, &words).map_err(|fault| fault.in_function(&entry.name))?;
    }
    Ok(())
}

fn gather(registry: &Registry<'_>, fragments: &[Fragment<'_>], relocations: &[Relocation]) -> Result<Vec<Reached>> {
    let entries = &registry.program.info.entry_points;
    let roots: Vec<usize> = entries.iter().map(|entry| entry.function.index()).collect();
    let mut all = Vec::with_capacity(entries.len());
    let take = |items: &[Item<'_>]| {
        let own_modes = entries[all.len()].modes.iter().map(|(mode, literals)| (mode.0, literals.clone()));
        let (mut variables, mut modes, mut fusing) = (Vec::new(), BTreeSet::from_iter(own_modes), Fusing::Moot);
        for &item in items {
            match item {
                Item::Variable(id) => variables.push(id),
                Item::Mode(mode, literals) => _ = modes.insert((mode, literals.clone())),
                Item::Fusing(own) => fusing = fusing.max(own),
            }
        }
        all.push((variables, modes, fusing));
    };
    graph_of_uses(registry, fragments, relocations).gather(&roots, MAX_STEPS, take).map_err(|TooManySteps| {
        let fault = Fault::limit(format!("the entry points reach more than {MAX_STEPS} calls and variables in all"));
        fault.help("compile them in several modules")
    })?;
    Ok(all)
}

/// The functions and then the variables, each leading to those that it names.
fn graph_of_uses<'f>(
    registry: &Registry<'_>,
    fragments: &'f [Fragment<'_>],
    relocations: &[Relocation],
) -> Graph<Item<'f>> {
    let function_count = registry.program.module.functions.len();
    let node_of = |id: Id| function_count + registry.variable_position(id);
    let mut graph = Graph::new(function_count + registry.global_variables.len());
    for (fragment, relocation) in fragments.iter().zip(relocations) {
        for (function, uses) in &fragment.uses {
            let modes = uses.modes.iter().map(|(mode, literals)| Item::Mode(mode.0, literals));
            let items = modes.chain((uses.fusing != Fusing::Moot).then_some(Item::Fusing(uses.fusing)));
            let variables = uses.globals.iter().map(|&global| node_of(Id(relocation.word(global))));
            graph.set(function.index(), items, uses.callees.iter().map(|callee| callee.index()).chain(variables));
        }
    }
    for (node, variable) in (function_count..).zip(&registry.global_variables) {
        graph.set(node, [Item::Variable(variable.id)], variable.references.iter().copied().map(node_of));
    }
    graph
}
