//! `OpEntryPoint`, with the interface and execution modes of all that each entry point reaches.

use std::collections::BTreeSet;

use hashbrown::HashSet;
use spirv_llc_ir::EntityRef;
use spirv_llc_mc_desc::{
    Capability, ExecutionMode, ExecutionModel, Id, Opcode, StorageClass, Version,
};
use spirv_llc_transforms::gathering::{Graph, TooManySteps};

use super::float_modes;
use crate::emit::fragment::{FinishedFragment, Relocation};
use crate::emit::interface::Interface;
use crate::emit::program::Program;
use crate::emit::registry::Registry;
use crate::support::error::{Error, Fault, Result};
use crate::target::float_controls::Fusing;
use crate::target::literals::{Literals, string_words};
use crate::target::module_info::EntryPoint;
use crate::target::shader_stages::has_workgroups;

/// The most calls and variables that the entry points may meet, after the shared parts are summed
/// up.
const MAX_STEPS: usize = 1 << 26;

/// What a function passes on to the entry points that reach it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Item<'f> {
    Variable(Id),
    Mode(u32, &'f Literals),
    Fusing(Fusing),
    Workgroup,
    WorkgroupWait,
    SubgroupWait,
    OutputRead,
    MeshCount(u32, u64),
}

/// What an entry point has of its own and from its callees.
struct Reached {
    /// In order of their ids.
    variables: Vec<Id>,
    modes: BTreeSet<(u32, Literals)>,
    fusing: Fusing,
    needs_workgroup: bool,
    waits_for_subgroup: bool,
    reads_outputs: bool,
    mesh_counts: Vec<(ExecutionMode, u64)>,
}

pub(super) fn emit(
    registry: &mut Registry<'_>,
    fragments: &[FinishedFragment],
    relocations: &[Relocation],
) -> Result<(), Vec<Error>> {
    let Program { info, target, .. } = registry.program;
    let entries = &info.entry_points;
    let mut names = HashSet::new();
    if let Some(twin) = entries.iter().find(|entry| !names.insert((entry.model, &entry.name))) {
        let message = format!("two entry points have the name \"{}\"", twin.name);
        return Err(Fault::invalid(message).into());
    }
    let mut reached = gather(registry, fragments, relocations)?;
    // A shader's variables can add modes, so they are connected first. Modes can raise the version,
    // which decides what `OpEntryPoint` lists, so that comes last.
    let mut interface = target.is_vulkan().then(|| Interface::new(registry)).transpose()?;
    for (entry, reached) in entries.iter().zip(&mut reached) {
        let connect = |interface: &mut Interface<'_>| {
            interface.connect(registry, entry, &reached.variables, &mut reached.modes)
        };
        let connected =
            entry.check_modes().and_then(|()| interface.as_mut().map_or(Ok(()), connect));
        connected
            .and_then(|()| emit_modes(registry, entry, reached))
            .map_err(|fault| fault.in_function(&entry.name))?;
    }
    if let Some(interface) = interface {
        let users = entries.iter().zip(&reached).map(|(entry, it)| (entry.model, &*it.variables));
        interface.flatten_outputs(registry, users)?;
    }
    // From 1.4 on, the interface lists every variable, and before it only inputs and outputs.
    let lists_all = registry.requirements.finish().version >= Version::V1_4;
    for (entry, Reached { variables, .. }) in entries.iter().zip(reached) {
        let mut words = vec![entry.model.0, registry.function(entry.function).0];
        words.extend(string_words(&entry.name));
        let is_listed = |id: &Id| {
            lists_all
                || matches!(registry.class_of(*id), StorageClass::Input | StorageClass::Output)
        };
        words.extend(variables.into_iter().filter(is_listed).map(u32::from));
        registry
            .emit(Opcode::EntryPoint, &words)
            .map_err(|fault| fault.in_function(&entry.name))?;
    }
    Ok(())
}

fn emit_modes(
    registry: &mut Registry<'_>,
    entry: &EntryPoint,
    reached: &mut Reached,
) -> Result<()> {
    // Addressing has refused the program's own loads, but makes some to change part of a number.
    if reached.reads_outputs && entry.model == ExecutionModel::MeshEXT {
        return Err(Fault::unsupported(
            "a mesh shader cannot store to part of a number in an output",
        ));
    }
    // Some of what the entry point reaches needs a work-group of known size.
    if reached.modes.iter().all(|mode| mode.0 != ExecutionMode::LocalSize.0) {
        if reached.needs_workgroup {
            return Err(Fault::unsupported(format!(
                "a {:?} shader cannot use the scope Workgroup",
                entry.model
            )));
        } else if registry.has_workgroup_matrix {
            let fault = Fault::unsupported(
                "a cooperative matrix of Workgroup scope needs every kernel's work-group size",
            );
            return Err(fault.help("give the kernel !reqd_work_group_size"));
        }
    }
    let always_has_barriers =
        has_workgroups(entry.model) || entry.model == ExecutionModel::TessellationControl;
    if reached.waits_for_subgroup
        && !always_has_barriers
        && registry.program.target.max_version() < Version::V1_3
    {
        let message = format!("a barrier in a {:?} shader needs SPIR-V 1.3", entry.model);
        return Err(Fault::unsupported(message));
    }
    for &(mode, count) in &reached.mesh_counts {
        if let Some(limit) = entry.count(mode).filter(|&limit| u64::from(limit) < count) {
            return Err(Fault::invalid(format!(
                "OpSetMeshOutputsEXT asks for {count}, but the mode {mode} allows {limit}"
            )));
        }
    }
    float_modes::complete(registry.program, registry, entry, reached.fusing, &mut reached.modes)?;
    let id = registry.function(entry.function);
    for (mode, literals) in &reached.modes {
        let work_items =
            || literals.iter().try_fold(1u32, |product, &size| product.checked_mul(size));
        match ExecutionMode(*mode) {
            // The grammar gives these two the capability of the rounding modes only.
            ExecutionMode::FloatingPointModeALTINTEL
            | ExecutionMode::FloatingPointModeIEEEINTEL => {
                registry.require(Capability::FloatingPointModeINTEL)?;
            }
            ExecutionMode::LocalSize if matches!(work_items(), None | Some(0)) => {
                return Err(Fault::invalid("a work-group must have 1 to 2^32 - 1 work-items"));
            }
            _ => {}
        }
        let words: Vec<u32> = [id.0, *mode].into_iter().chain(literals.iter().copied()).collect();
        registry.emit(Opcode::ExecutionMode, &words)?;
    }
    Ok(())
}

/// What each entry point reaches, in their order.
fn gather(
    registry: &Registry<'_>,
    fragments: &[FinishedFragment],
    relocations: &[Relocation],
) -> Result<Vec<Reached>> {
    let entries = &registry.program.info.entry_points;
    let roots: Vec<usize> = entries.iter().map(|entry| entry.function.index()).collect();
    let mut all = Vec::with_capacity(entries.len());
    let take = |items: &[Item<'_>]| {
        let own_modes =
            entries[all.len()].modes.iter().map(|(mode, literals)| (mode.0, literals.clone()));
        let mut variables = Vec::new();
        let mut modes = BTreeSet::from_iter(own_modes);
        let mut fusing = Fusing::Moot;
        let mut mesh_counts = Vec::new();
        for &item in items {
            match item {
                Item::Variable(id) => variables.push(id),
                Item::Mode(mode, literals) => _ = modes.insert((mode, literals.clone())),
                Item::Fusing(own) => fusing = fusing.max(own),
                Item::MeshCount(mode, count) => mesh_counts.push((ExecutionMode(mode), count)),
                Item::Workgroup | Item::WorkgroupWait | Item::SubgroupWait | Item::OutputRead => {}
            }
        }
        let has_patch = entries[all.len()].model == ExecutionModel::TessellationControl;
        all.push(Reached {
            variables,
            modes,
            fusing,
            mesh_counts,
            waits_for_subgroup: items.contains(&Item::SubgroupWait),
            reads_outputs: items.contains(&Item::OutputRead),
            needs_workgroup: items.contains(&Item::Workgroup)
                || items.contains(&Item::WorkgroupWait) && !has_patch,
        });
    };
    graph_of_uses(registry, fragments, relocations).gather(&roots, MAX_STEPS, take).map_err(
        |TooManySteps| {
            let fault = Fault::limit(format!(
                "the entry points reach more than {MAX_STEPS} calls and variables in all"
            ));
            fault.help("compile them in several modules")
        },
    )?;
    Ok(all)
}

/// The functions and then the variables, each leading to those that it names.
fn graph_of_uses<'f>(
    registry: &Registry<'_>,
    fragments: &'f [FinishedFragment],
    relocations: &[Relocation],
) -> Graph<Item<'f>> {
    let function_count = registry.program.module.functions.len();
    let node_of = |id: Id| function_count + registry.variable_position(id);
    let mut graph = Graph::new(function_count + registry.global_variables.len());
    for (fragment, relocation) in fragments.iter().zip(relocations) {
        for (function, uses) in &fragment.uses {
            let modes = uses.modes.iter().map(|(mode, literals)| Item::Mode(mode.0, literals));
            let items =
                modes.chain((uses.fusing != Fusing::Moot).then_some(Item::Fusing(uses.fusing)));
            let items = items.chain(uses.needs_workgroup.then_some(Item::Workgroup));
            let items = items.chain(uses.waits_for_subgroup.then_some(Item::SubgroupWait));
            let items = items.chain(uses.reads_outputs.then_some(Item::OutputRead));
            let items = items.chain(uses.waits_for_workgroup.then_some(Item::WorkgroupWait));
            let items = items.chain(
                uses.mesh_counts.iter().map(|&(mode, count)| Item::MeshCount(mode.0, count)),
            );
            let variables = uses.globals.iter().map(|&global| node_of(Id(relocation.word(global))));
            graph.set(
                function.index(),
                items,
                uses.callees.iter().map(|callee| callee.index()).chain(variables),
            );
        }
    }
    for (node, variable) in (function_count..).zip(&registry.global_variables) {
        graph.set(
            node,
            [Item::Variable(variable.id)],
            variable.references.iter().copied().map(node_of),
        );
    }
    graph
}
