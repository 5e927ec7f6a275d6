//! What only shaders need: entry points, intrinsics, resources and logical addressing.
//!
//! It all becomes plain IR and [`SpirvOp`](crate::spirv_op::SpirvOp)s, which then take the same path as a kernel's.

mod address_types;
mod addressing;
mod call_graph;
mod entry_points;
mod interface;
mod intrinsics;
mod locals;
mod resources;
mod strict_floats;

use spirv_llc_ir::{Body, Function, Module};

use self::addressing::{Addressing, Variables};
use self::call_graph::Kept;
use self::entry_points::Callers;
pub(crate) use self::interface::{Interface, declared_builtin};
pub(crate) use self::intrinsics::Intrinsics;
use crate::context::Context;
use crate::error::Result;
use crate::growth::Growth;
use crate::helpers::Helpers;
use crate::module_info::ModuleInfo;
use crate::{Error, Options, dead_code, promotion, regularizer};

/// Rewrites the whole module, after the regularizer and before any other stage, and gives the bodies that stay.
pub(crate) fn run(
    module: &mut Module,
    bodies: Vec<(Function, Body)>,
    options: &Options,
    growth: &Growth,
    info: &mut ModuleInfo,
) -> Result<Vec<(Function, Body)>, Vec<Error>> {
    info.entry_points = entry_points::find(module, &options.target)?;
    let (intrinsics, helpers) = (Intrinsics::look_up(module), Helpers::new(module));
    let cx = Context::new(module, options, &helpers);
    let members = resources::constant_buffer_members(module, &intrinsics, bodies.iter().map(|entry| &entry.1));
    let mut kept = call_graph::flatten(cx, &intrinsics, &info.entry_points, growth, bodies)?;

    let mut addressing = Addressing::new(cx, &intrinsics, &members);
    let analyses = each(module, growth, &mut kept, |body, callers| {
        locals::promote(cx, body)?;
        strict_floats::request_modes(cx, body);
        intrinsics.lower(cx, body, callers)?;
        regularizer::order_blocks(body);
        dead_code::remove_unused(body, |dfg, inst| dfg[inst].op.is_pure() || intrinsics.only_names(dfg, inst));
        addressing.survey(body, callers)
    })?;
    addressing.settle();
    let mut analyses = analyses.into_iter();
    each(module, growth, &mut kept, |body, _| {
        addressing.rewrite(body, analyses.next().expect("there is one for each function"))?;
        promotion::run(cx, body)
    })?;

    let Variables { variables, constants } = addressing.declare_variables(info)?;
    (module.variables, module.constants) = (variables, constants);
    module.aliases.clear();
    module.functions.values_mut().for_each(|data| data.is_defined = false);
    kept.iter().for_each(|kept| module.functions[kept.function].is_defined = true);
    Ok(kept.into_iter().map(|kept| (kept.function, kept.body)).collect())
}

/// The result of `work` on each function, or all of its errors.
fn each<T>(
    module: &Module,
    growth: &Growth,
    kept: &mut [Kept],
    mut work: impl FnMut(&mut Body, &Callers) -> Result<T>,
) -> Result<Vec<T>, Vec<Error>> {
    let (mut results, mut errors) = (Vec::new(), Vec::new());
    for kept in kept {
        match growth.track(&mut kept.body, |body| work(body, &kept.callers)) {
            Ok(result) => results.push(result),
            Err(fault) => errors.push(*fault.locate(module, &module.functions[kept.function].name, &kept.body)),
        }
    }
    if errors.is_empty() { Ok(results) } else { Err(errors) }
}
