//! What a whole program reaches and nothing defines.
//!
//! ```text
//! call void @panic(ptr @location)        call void @llvm.trap()
//! unreachable                            unreachable
//! ```
//!
//! A function that never returns is a trap, and a weak symbol is null. Any other is an error,
//! unless only the way to a trap needs it, as a panic needs the code that formats its message:
//! calling that is a trap too.

use std::convert::Infallible;

use hashbrown::HashSet;
use spirv_llc_ir::{
    Block, Body, Builder, Cfg, Dfg, Edit, EntityRef, Function, FunctionFlags, GlobalValue,
    Intrinsic, Linkage, Module, Op, SecondaryMap, Type, Value,
};
use spirv_llc_transforms::Bodies;
use spirv_llc_transforms::block_order::order_blocks;
use spirv_llc_transforms::dead_code::remove_dead_code;
use spirv_llc_transforms::reachability::{Reached, Uses};

use super::{keep_only, search, search_exactly};
use crate::support::error::{Error, Fault};
use crate::support::options::Options;
use crate::target::spaces;

/// The functions that end a program, or start to throw, whether or not they are declared
/// `noreturn`.
const ENDINGS: [&str; 12] = [
    "abort",
    "exit",
    "_Exit",
    "_exit",
    "quick_exit",
    "__assert_fail",
    "__stack_chk_fail",
    "__cxa_allocate_exception",
    "__cxa_throw",
    "__cxa_rethrow",
    "_Unwind_Resume",
    "_ZSt9terminatev",
];

/// Variables of the languages' libraries that are right as zeros: there may be other threads, and
/// the other two are only tags.
const ZEROS: [&str; 3] =
    ["__libc_single_threaded", "_ZSt7nothrow", "__rust_no_alloc_shim_is_unstable"];

/// The longest chain of users that an error shows.
const MAX_CHAIN: usize = 16;

/// Whether a function fills the slots of virtual functions that may not be called.
pub(super) fn is_virtual_stand_in(name: &str) -> bool {
    matches!(name, "__cxa_pure_virtual" | "__cxa_deleted_virtual")
}

/// Whether a variable is one that C++ compilers name for the sake of code that no device has: the
/// tag for destructors at exit, and the virtual tables of the kinds of `type_info`.
fn is_never_read(name: &str) -> bool {
    name == "__dso_handle" || name.starts_with("_ZTVN10__cxxabiv1")
}

/// Whether [`resolve`] has work in a module that is no whole program.
pub(crate) fn declares_stand_in(module: &Module) -> bool {
    module.functions.values().any(|data| !data.is_defined && is_virtual_stand_in(&data.name))
}

/// The symbols that no input defines and that the compiler does not supply. It must be asked before
/// any is dropped.
pub(crate) fn find(module: &Module, is_supplied: impl Fn(Function) -> bool) -> Vec<GlobalValue> {
    let is_missing = |&global: &GlobalValue| match global {
        _ if module.defines(global) || module.name(global).starts_with("llvm.") => false,
        GlobalValue::Function(function) => {
            !is_supplied(function) && !module.functions[function].name.contains("__spirv_AbortKHR")
        }
        // The launch gives local memory its size.
        GlobalValue::Variable(variable) => {
            let data = &module.variables[variable];
            !data.name.starts_with("__spirv_BuiltIn") && data.address_space != spaces::WORKGROUP
        }
        GlobalValue::Alias(_) => false,
    };
    module.globals().filter(is_missing).collect()
}

pub(crate) fn resolve(
    module: &mut Module,
    bodies: &mut Bodies,
    options: &Options,
    missing: &[GlobalValue],
) -> Result<(), Vec<Error>> {
    if !options.is_whole_program() {
        // No runtime has these, so an import of one would keep the module from loading.
        let stand_ins: Vec<_> = missing
            .iter()
            .copied()
            .filter(|&global| is_virtual_stand_in(module.name(global)))
            .collect();
        stand_ins.into_iter().for_each(|global| define(module, bodies, global));
    } else {
        let is_null = |&global: &GlobalValue| {
            module.linkage(global) == Linkage::ExternWeak || is_never_read(module.name(global))
        };
        let nulls: HashSet<GlobalValue> = missing.iter().copied().filter(is_null).collect();
        let missing_set: HashSet<GlobalValue> = missing.iter().copied().collect();
        for (_, body) in bodies.iter_mut() {
            replace_endings(module, body, &missing_set);
            make_null(&mut body.dfg, &nulls);
        }
        make_null(&mut module.constants, &nulls);

        let needed = search(module, bodies, options, |body| {
            let may_return = blocks_that_may_return(body);
            Uses::exactly(&module.types, body, |block| may_return[block])
        });
        let errors: Vec<Error> = (missing.iter().copied())
            .filter(|&global| needed.contains(global) && !is_ending(module, global))
            .filter(|&global| !ZEROS.contains(&module.name(global)))
            .flat_map(|global| undefined_symbol(module, &needed, global))
            .collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        missing.iter().for_each(|&global| define(module, bodies, global));
    }
    let reached = search_exactly(module, bodies, options);
    keep_only(module, bodies, &reached);
    Ok(())
}

fn is_ending(module: &Module, global: GlobalValue) -> bool {
    let GlobalValue::Function(function) = global else { return false };
    let data = &module.functions[function];
    data.attributes.flags.contains(FunctionFlags::NO_RETURN)
        || data.linkage == Linkage::ExternWeak
        || ENDINGS.contains(&&*data.name)
        || is_virtual_stand_in(&data.name)
}

/// Turns into a trap each call of a missing function that does not return, and removes what only it
/// needed.
fn replace_endings(module: &Module, body: &mut Body, missing: &HashSet<GlobalValue>) {
    let mut endings = HashSet::new();
    for &block in &body.order {
        for pair in body.blocks[block].windows(2) {
            let Op::Call(callee) = body.dfg[pair[0]].op else { continue };
            let callee = GlobalValue::Function(callee);
            if missing.contains(&callee)
                && (is_ending(module, callee) || body.dfg[pair[1]].op == Op::Unreachable)
            {
                endings.insert(pair[0]);
            }
        }
    }
    if endings.is_empty() {
        return;
    }
    let Ok(()) = body.rewrite(
        &module.types,
        |_, inst| endings.contains(&inst),
        |b, call| {
            trap(b);
            let dead = b.new_block();
            b.start_block(dead);
            Ok::<_, Infallible>(Edit::Replace(b.undef(b.ty(call))))
        },
    );
    order_blocks(body);
    remove_dead_code(body);
}

fn trap(b: &mut Builder<'_>) {
    b.inst(Op::Intrinsic(Intrinsic::Trap), Type::VOID, &[]);
    b.inst(Op::Unreachable, Type::VOID, &[]);
}

fn make_null(dfg: &mut Dfg, globals: &HashSet<GlobalValue>) {
    for value in (0..dfg.len()).map(Value::new) {
        if matches!(dfg[value].op, Op::Global(global) if globals.contains(&global)) {
            dfg[value].op = Op::Null;
        }
    }
}

/// The blocks that have a path to a return.
fn blocks_that_may_return(body: &Body) -> SecondaryMap<Block, bool> {
    let cfg = Cfg::new(body);
    let mut may_return = SecondaryMap::new();
    let returns = |&block: &Block| body.dfg[body.terminator(block)].op == Op::Return;
    let mut pending: Vec<Block> = body.order.iter().copied().filter(returns).collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut may_return[block], true) {
            pending.extend(cfg.predecessors(block));
        }
    }
    may_return
}

/// Defines a function as a trap, or a variable as zeros.
fn define(module: &mut Module, bodies: &mut Bodies, global: GlobalValue) {
    match global {
        GlobalValue::Function(function) => {
            let mut body = Body::new(&module.signature(function).params);
            let entry = body.append_block();
            trap(&mut Builder::new(&mut body, &module.types, entry));
            bodies.push((function, body));
            let data = &mut module.functions[function];
            data.is_defined = true;
            data.linkage = Linkage::Internal;
            data.attachments = Default::default();
        }
        GlobalValue::Variable(variable) => {
            let data = &mut module.variables[variable];
            if !module.types.is_sized(data.ty) {
                data.ty = Type::I8;
            }
            data.initializer = Some(module.constants.zero(data.ty));
            data.linkage = Linkage::Internal;
        }
        GlobalValue::Alias(_) => {}
    }
}

fn undefined_symbol(module: &Module, needed: &Reached, global: GlobalValue) -> Vec<Error> {
    let users: Vec<GlobalValue> = needed.users_of(global).collect();
    // An entry point's kernel and its function are one to the user.
    let name_of = |&user: &GlobalValue| module.name(user).trim_end_matches(".body");
    let mut chain: Vec<&str> = users.iter().map(name_of).collect();
    chain.dedup();
    if chain.len() > MAX_CHAIN {
        chain.splice(MAX_CHAIN - 2..chain.len() - 1, ["..."]);
    }
    chain.reverse();
    chain.push(module.name(global));

    let message = format!(
        "`{}` is not defined, and is reached through {}",
        module.name(global),
        chain.join(" -> ")
    );
    let fault = Fault::invalid(message).help("add the file or the archive that defines it");
    match users.iter().find(|user| matches!(user, GlobalValue::Function(_))) {
        Some(caller) => fault.in_function(name_of(caller)),
        None => fault.into(),
    }
}
