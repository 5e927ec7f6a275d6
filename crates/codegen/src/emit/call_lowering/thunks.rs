//! Keeps `byval`, `sret`, `signext` and `zeroext` working through function pointers.
//!
//! SPIR-V puts those attributes on the callee, so an indirect call has none. The address of a
//! function that counts on them is therefore the address of a thunk without them, which makes a
//! direct call:
//!
//! ```text
//! store ptr @f, ptr %slot          store ptr @f.indirect1, ptr %slot
//! define void @f(i8 signext %c)    define void @f(i8 signext %c)
//!                                  define internal void @f.indirect1(i8 %c) {
//!                                    call void @f(i8 %c)
//!                                    ret void
//!                                  }
//! ```

use hashbrown::HashMap;
use spirv_llc_ir::{
    Body, Dfg, EntityRef, Function, FunctionAttributes, FunctionData, GlobalValue, Module, Op,
    ParamAttributes, ParamFlags, Value,
};

use crate::emit::lowered::Lowered;

/// The attributes that change how an argument is passed.
const PASSING: ParamFlags = ParamFlags::BY_VAL
    .union(ParamFlags::STRUCT_RET)
    .union(ParamFlags::SIGN_EXT)
    .union(ParamFlags::ZERO_EXT);

pub(crate) fn add_thunks(module: &mut Module, functions: &mut Vec<Lowered>) {
    let in_bodies =
        functions.iter().flat_map(|lowered| lowered.references.addressed.iter().copied());
    let mut addressed: Vec<Function> = in_bodies.chain(held_by_variables(module)).collect();
    addressed.retain(|&function| needs_thunk(module, function));
    addressed.sort_unstable();
    addressed.dedup();
    if addressed.is_empty() {
        return;
    }

    let thunks: Vec<Lowered> = addressed.iter().map(|&callee| thunk(module, callee)).collect();
    let stand_ins: HashMap<Function, Function> =
        addressed.into_iter().zip(thunks.iter().map(|thunk| thunk.function)).collect();
    redirect(&mut module.constants, &stand_ins);
    for lowered in functions.iter_mut().filter(|lowered| !lowered.references.addressed.is_empty()) {
        redirect(&mut lowered.body.dfg, &stand_ins);
    }
    functions.extend(thunks);
}

/// The functions whose addresses are in the initialisers of the program's own variables.
fn held_by_variables(module: &Module) -> Vec<Function> {
    let constants = &module.constants;
    let own_variables =
        module.variables.values().filter(|variable| !variable.name.starts_with("llvm."));
    let mut pending: Vec<Value> =
        own_variables.filter_map(|variable| variable.initializer).collect();
    let mut is_seen = vec![false; constants.len()];
    let mut held = Vec::new();
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_seen[value.index()], true) {
            continue;
        }
        if let Op::Global(GlobalValue::Function(function)) = constants[value].op {
            held.push(function);
        }
        pending.extend(constants.operands(value));
    }
    held
}

fn needs_thunk(module: &Module, function: Function) -> bool {
    let data = &module.functions[function];
    let has_passing_attributes =
        data.attributes.params.iter().any(|param| param.flags.intersects(PASSING));
    has_passing_attributes && !data.is_kernel() && !module.signature(function).variadic
}

fn thunk(module: &mut Module, callee: Function) -> Lowered {
    let body = Body::forwarding(&module.types, callee, module.signature(callee));
    let data = &module.functions[callee];
    let only_pointee =
        |param: &ParamAttributes| ParamAttributes { pointee: param.pointee, ..Default::default() };
    let attributes = FunctionAttributes {
        params: data.attributes.params.iter().map(only_pointee).collect(),
        strings: data.attributes.strings.clone(),
        ..FunctionAttributes::default()
    };
    // The number keeps apart the thunks of functions that have no name.
    let name = format!("{}.indirect{}", data.name, callee.index());
    let declaration = FunctionData::internal(name.into(), data.signature);
    let thunk = module.functions.push(FunctionData {
        attributes,
        address_space: data.address_space,
        ..declaration
    });
    Lowered::new(&module.types, thunk, body)
}

fn redirect(dfg: &mut Dfg, stand_ins: &HashMap<Function, Function>) {
    for value in (0..dfg.len()).map(Value::new) {
        if let Op::Global(GlobalValue::Function(function)) = &mut dfg[value].op {
            *function = stand_ins.get(function).copied().unwrap_or(*function);
        }
    }
}
