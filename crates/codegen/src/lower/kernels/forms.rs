//! Gives each pointer the cheapest form that is right.
//!
//! | The pointer | Its form |
//! |---|---|
//! | can be traced to its objects | it stays, for logical addressing |
//! | cannot, and is global or constant | a device address; every buffer is then passed as one |
//! | cannot, and is private or local | a tag and an offset into an arena, where its objects move |
//! | cannot, and is generic | either, with a test of the tag at each access |

use spirv_llc_ir::{
    AddressSpace, Body, CastOp, Function, GlobalValue, Module, Op, SecondaryMap, Type, Value,
    Variable,
};
use spirv_llc_mc_desc::Capability;
use spirv_llc_transforms::Bodies;
use spirv_llc_transforms::dead_code::remove_dead_code;

use super::arenas;
use super::data::Data;
use super::escapes::Escapes;
use super::generic_casts;
use super::layout::Layout;
use super::memory::{Class, Memory, relocate};
use super::numbers::{AddressMap, Numbering, declared_signature};
use super::survey::{Survey, check_addresses};
use super::webs::{Root, Webs};
use crate::lower::context::Context;
use crate::support::error::{Error, Fault, Result};
use crate::support::options::{BufferForm, Options};
use crate::support::parallel::Workers;
use crate::target::module_info::ModuleInfo;
use crate::target::spaces;

/// Rewrites every body and completes the reflection. Gives a remark for each dearer form, which
/// says what forced it.
pub(crate) fn run(
    module: &mut Module,
    bodies: &mut Bodies,
    options: &Options,
    workers: &Workers,
    mut memory: Memory,
    info: &mut ModuleInfo,
) -> Result<Vec<Error>, Vec<Error>> {
    each_body(module, bodies, workers, |_, function, body| {
        generic_casts::lower(Context::new(module, options), &memory, function, body)
    })?;
    let data = Data::reached_from(module, used_data(module, bodies, &memory))?;

    // First see whether bindings will do. If not, buffers are numbers, and more may escape.
    let mut escapes = find_escapes(module, bodies, workers, &memory, false);
    let is_private_flat = has_flat_private_pointers(module, bodies, options);
    let survey = Survey { module, bodies, options, memory: &memory, escapes: &escapes };
    let cause = survey.cause_of_addresses(&data, is_private_flat);
    let needs_addresses = cause.is_some();
    let passes_addresses = needs_addresses || options.buffer_form == BufferForm::Addresses;
    if passes_addresses {
        check_addresses(module, options).map_err(|fault| match &cause {
            Some(cause) => cause.locate(fault, module, bodies),
            None => fault.into(),
        })?;
        escapes = find_escapes(module, bodies, workers, &memory, true);
    }
    let remarks =
        Survey { module, bodies, options, memory: &memory, escapes: &escapes }.remarks(cause);

    // Each object that escapes becomes a variable.
    for ((function, body), escapes) in bodies.iter_mut().zip(&mut escapes) {
        let alloca = |(root, _)| if let Root::Alloca(alloca) = root { Some(alloca) } else { None };
        let allocas: Vec<Value> = escapes.roots().filter_map(alloca).collect();
        if !allocas.is_empty() {
            memory.hoist(module, *function, body, &allocas)?;
            *escapes = escapes_of(module, &memory, *function, body, passes_addresses);
        }
    }

    // Every variable gets its place.
    let escaped =
        Survey { module, bodies, options, memory: &memory, escapes: &escapes }.escaped_variables();
    let mut map = AddressMap {
        has_generic_addresses: passes_addresses,
        is_private_flat,
        ..Default::default()
    };
    map.regions = arenas::assign(module, &memory, &escaped, &mut map.placements)?;
    // A generic pointer into an arena is no valid address, and only a switch keeps a load from it.
    let has_arena = map.regions.private.is_some() || !map.regions.local.is_empty();
    map.has_guarded_loads = (needs_addresses || passes_addresses && has_arena)
        && !options.target.avoids(Capability::GroupNonUniform);
    let buffers = data.place(module, passes_addresses, &mut map.placements)?;
    let placements = &mut map.placements;
    let layout = Layout { module, memory: &memory, info, placements, passes_addresses };
    let prologues;
    (map.holders, prologues) = layout.run(buffers)?;

    each_body(module, bodies, workers, |position, function, body| {
        let cx = Context::new(module, options);
        Numbering { cx, memory: &memory, map: &map, escapes: &escapes[position] }
            .rewrite(function, body)?;
        relocate(module, body, &map.placements);
        prologues.build(module, function, body);
        remove_dead_code(body);
        Ok(())
    })?;
    for &(function, _) in bodies.iter() {
        module.functions[function].signature = map.signature(module, &memory, function);
    }
    for function in module.functions.keys() {
        if !module.functions[function].is_defined {
            module.functions[function].signature = declared_signature(module, function);
        }
    }
    Ok(remarks)
}

/// Makes device addresses of the global pointers that an HLSL shader loads or makes from integers.
/// Logical addressing refuses any other pointer that cannot be traced.
pub(crate) fn address_shader_pointers(
    cx: Context<'_>,
    function: Function,
    body: &mut Body,
) -> Result<()> {
    let global = Type::pointer(spaces::CROSS_WORKGROUP);
    let makes_address = |inst: &Value| {
        body.dfg.ty(*inst) == global
            && matches!(body.dfg[*inst].op, Op::Cast(CastOp::IntToPtr) | Op::Load(_))
    };
    let Some(first) = body.insts().find(makes_address) else { return Ok(()) };
    check_addresses(cx.module, cx.options).map_err(|fault| fault.at(first))?;

    let memory = Memory::default();
    let webs = Webs::of_one_space(cx.types, body, spaces::CROSS_WORKGROUP);
    let escapes = Escapes::of(cx.module, &memory, body, webs);
    let map = AddressMap::default();
    Numbering { cx, memory: &memory, map: &map, escapes: &escapes }.rewrite(function, body)?;
    check_signatures(cx, function, body)
}

/// A shader's functions keep their signatures, so no number can stand for a pointer in one.
fn check_signatures(cx: Context<'_>, function: Function, body: &Body) -> Result<()> {
    let dfg = &body.dfg;
    let have_types = |values: &[Value], types: &[Type]| {
        values.iter().zip(types).all(|(&value, &ty)| dfg.ty(value) == ty)
    };
    let own = cx.module.signature(function);
    let fits = |inst: Value| match dfg[inst].op {
        Op::Return => have_types(dfg.operands(inst), &[own.result]),
        Op::Call(callee) => {
            let signature = cx.module.signature(callee);
            dfg.ty(inst) == signature.result && have_types(dfg.operands(inst), &signature.params)
        }
        _ => true,
    };
    let fault = || Fault::unsupported("a device address cannot pass between a shader's functions");
    match body.insts().find(|&inst| !fits(inst)) {
        Some(inst) => Err(fault().at(inst)),
        None if have_types(&body.params, &own.params) => Ok(()),
        None => Err(fault()),
    }
}

/// `work` is given each function's position among the bodies too.
fn each_body(
    module: &Module,
    bodies: &mut Bodies,
    workers: &Workers,
    work: impl Fn(usize, Function, &mut Body) -> Result<()> + Sync,
) -> Result<(), Vec<Error>> {
    let results =
        workers.map(bodies.iter_mut().enumerate().collect(), |(position, (function, body))| {
            work(position, *function, body).map_err(|fault| {
                vec![*fault.locate(module, &module.functions[*function].name, body)]
            })
        });
    results.into_iter().collect()
}

fn find_escapes(
    module: &Module,
    bodies: &Bodies,
    workers: &Workers,
    memory: &Memory,
    passes_addresses: bool,
) -> Vec<Escapes> {
    workers.map(bodies.iter().collect(), |(function, body)| {
        escapes_of(module, memory, *function, body, passes_addresses)
    })
}

fn escapes_of(
    module: &Module,
    memory: &Memory,
    function: Function,
    body: &Body,
    passes_addresses: bool,
) -> Escapes {
    let is_addressed = |variable| passes_addresses && memory.class(module, variable).is_in_buffer();
    let webs = Webs::of(&module.types, body, &memory.anchors[function], is_addressed);
    Escapes::of(module, memory, body, webs)
}

/// Front ends that were made for CPUs use private pointers for all memory.
fn has_flat_private_pointers(module: &Module, bodies: &Bodies, options: &Options) -> bool {
    let private = AddressSpace::new(options.target.private_address_space());
    let is_disguise = |body: &Body, inst: Value| {
        body.dfg[inst].op == Op::Cast(CastOp::AddrSpaceCast)
            && body.dfg.ty(inst).address_space() == Some(private)
            && body.dfg.ty(body.dfg.operands(inst)[0]).address_space() != Some(spaces::PRIVATE)
    };
    module.variables.values().any(|data| data.address_space == private)
        || bodies.iter().any(|(_, body)| body.insts().any(|inst| is_disguise(body, inst)))
}

/// The program's variables that some instruction names, in order of first use.
fn used_data(module: &Module, bodies: &Bodies, memory: &Memory) -> Vec<Variable> {
    let mut is_listed = SecondaryMap::<Variable, bool>::new();
    let mut used = Vec::new();
    for (function, body) in bodies {
        let uses = body.insts().filter(|&inst| !matches!(body.dfg[inst].op, Op::Debug(_)));
        let named = uses.flat_map(|inst| body.dfg.operands(inst)).filter_map(|&operand| {
            if let Op::Global(GlobalValue::Variable(it)) = body.dfg[operand].op {
                Some(it)
            } else {
                None
            }
        });
        for variable in named.chain(memory.anchors[*function].iter().copied().flatten()) {
            let is_new = !std::mem::replace(&mut is_listed[variable], true);
            if is_new && memory.class(module, variable) == Class::Data {
                used.push(variable);
            }
        }
    }
    used
}
