//! Logical addressing: no pointer casts, no pointer arithmetic and no choice among pointers remain.
//!
//! ```text
//! %v = alloca [4 x float]                 %v = alloca [4 x float]
//! %p = getelementptr i8, ptr %v, i32 8    %p = access chain %v, 2
//! %x = load i32, ptr %p                   %member = load float, ptr %p
//!                                         %x = bitcast float %member to i32
//! ```
//!
//! Each pointer is reduced to a root and a byte offset. Each access then finds the members of the
//! root's declared type that hold its bytes, and its value is cut up or joined to suit. Where the
//! member is known only at run time, a load from a constant buffer has [a case](cases) for each,
//! and other memory is declared as an array of words. So every function is surveyed before any is
//! rewritten.

mod access;
pub(crate) mod address_types;
mod addresses;
mod atomics;
mod cases;
pub(crate) mod constant_buffers;
pub(crate) mod copies;
mod descriptors;
pub(crate) mod flattening;
mod fragments;
mod handles;
pub(crate) mod locals;
mod lowering;
mod merges;
pub(crate) mod names;
mod objects;
mod offset;
mod plan;
mod shape;
mod survey;
mod texels;
mod tracer;
mod units;
mod uses;
mod variables;
mod views;

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{Body, Function, Module, SecondaryMap, Value, Variable};
use spirv_llc_transforms::promotion;

use self::addresses::Addresses;
use self::constant_buffers::Member;
use self::objects::Objects;
use self::uses::Uses;
use self::variables::Variables;
use crate::lower::context::Context;
use crate::lower::entry_points::Callers;
use crate::lower::spv_intrinsics::Intrinsics;
use crate::support::error::{Error, Result, all_or_errors};
use crate::support::growth::Growth;
use crate::support::options::Options;
use crate::support::parallel::Workers;
use crate::target::module_info::ModuleInfo;

/// With less code for each object, as in a module of many tiny kernels, one thread is faster.
const VALUES_PER_COPIED_OBJECT: usize = 32;

/// What earlier stages found.
pub(crate) struct Facts<'a> {
    pub(crate) intrinsics: &'a Intrinsics,
    pub(crate) members: &'a HashMap<Variable, Member>,
    pub(crate) callers: &'a SecondaryMap<Function, Callers>,
}

/// What is known of one function's pointers.
struct Analysis {
    addresses: Addresses,
    /// The loads and stores that only move padding.
    padding: HashSet<Value>,
}

/// Rewrites every body, and replaces the module's variables by those that the bodies then use.
pub(crate) fn run(
    module: &mut Module,
    bodies: &mut [(Function, Body)],
    options: &Options,
    facts: Facts<'_>,
    workers: &Workers,
    growth: &Growth,
    info: &mut ModuleInfo,
) -> Result<(), Vec<Error>> {
    let cx = Context::new(module, options);
    let mut objects = Objects::new(cx, facts.members, info);
    let name_of = |function: Function| &module.functions[function].name;

    // An access in any function may change how a variable is declared, so all are surveyed first.
    let analyses = all_or_errors(bodies.iter_mut().map(|(function, body)| {
        growth.track_function(module, name_of(*function), body, |body| {
            survey(facts.intrinsics, &mut objects, body, &facts.callers[*function])
        })
    }))?;
    objects.keep_copied_padding();

    // With the declarations settled, accesses become access chains. That still works out shapes,
    // so each thread has its own copy of the objects.
    let values: usize = bodies.iter().map(|(_, body)| body.dfg.len()).sum();
    let pays_for_copies = values >= VALUES_PER_COPIED_OBJECT * objects.objects.len();
    let rewriters = if pays_for_copies { workers } else { &Workers::NONE };
    let jobs = bodies.iter_mut().zip(analyses).collect();
    let rewritten =
        rewriters.map_with(&mut objects, jobs, |objects, ((function, body), analysis)| {
            growth.track_function(module, name_of(*function), body, |body| {
                lowering::rewrite(facts.intrinsics, objects, analysis, body)
            })
        });
    let mut uses = Uses::default();
    let renumberings = all_or_errors(rewritten)?.into_iter().map(|own| uses.absorb(own));

    // That has made some local variables simple enough for promotion, which shares nothing.
    let jobs = bodies.iter_mut().zip(renumberings).collect();
    all_or_errors(workers.map(jobs, |((function, body), renumbering)| {
        renumbering.apply(body);
        growth.track_function(module, name_of(*function), body, |body| {
            Ok(promotion::run(module, body)?)
        })
    }))?;

    // The bodies now name the new variables only.
    let Variables { variables, constants } = objects.declare(uses, info)?;
    module.variables = variables;
    module.constants = constants;
    module.aliases.clear();
    constant_buffers::forget_members(module);
    Ok(())
}

/// Traces a function's pointers, and tells `objects` how each is accessed.
fn survey(
    intrinsics: &Intrinsics,
    objects: &mut Objects<'_>,
    body: &mut Body,
    callers: &Callers,
) -> Result<Analysis> {
    merges::cut_long_chains(objects.cx, body)?;
    let addresses = tracer::trace(intrinsics, objects, body)?;
    let mut analysis = Analysis { addresses, padding: HashSet::new() };
    // A copy becomes loads and stores, whose pointers are new.
    if body.insts().any(|inst| copies::is_copy(&body.dfg, inst)) {
        analysis.padding = copies::expand(objects, &analysis.addresses, body)?;
        analysis.addresses = tracer::trace(intrinsics, objects, body)?;
    }
    objects.survey(body, &analysis, callers)?;
    Ok(analysis)
}
