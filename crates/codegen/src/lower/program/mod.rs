//! The stages that treat a module as a program: what is reached, and what a device lacks of a CPU's
//! calls.
//!
//! The passes are in the crate `transforms`. Here is what the target and the options say of when
//! each is wanted.

pub(crate) mod undefined;

use spirv_llc_ir::{
    AttachmentKind, Body, Dfg, Function, GlobalValue, Intrinsic, Linkage, Module, Node, Op,
    OpKinds, STRUCTOR_ARRAYS, Value, Visibility,
};
use spirv_llc_mc_desc::Extension;
use spirv_llc_transforms::call_graph::{Callers, addressed};
use spirv_llc_transforms::function_pointers::{self, Numbering};
use spirv_llc_transforms::reachability::{Reached, Search, Uses};
use spirv_llc_transforms::recursion::{self, OpaqueValue};
use spirv_llc_transforms::{Bodies, software_stack, variable_table};

use crate::lower::builtins::{is_block_function, plain_name};
use crate::lower::entries;
use crate::lower::prepare::is_trap;
use crate::lower::runtime::quad_floats::QUAD;
use crate::support::error::{Error, Fault, Result};
use crate::support::options::{Dialect, Options};
use crate::target::spaces;

/// The bytes of the software stack, unless `--stack-size` says otherwise.
const DEFAULT_STACK_SIZE: u32 = 16 << 10;

/// Whether the members of the array with this name must be kept although no code names them.
fn keeps_its_members(name: &str) -> bool {
    STRUCTOR_ARRAYS.contains(&name) || matches!(name, "llvm.used" | "llvm.compiler.used")
}

fn has_function_pointers(options: &Options) -> bool {
    options.target.is_opencl() && options.target.allows(Extension::SPV_INTEL_function_pointers)
}

/// What the host or another module can name.
pub(crate) fn exports(module: &Module, options: &Options) -> Vec<GlobalValue> {
    let is_exported = |linkage: Linkage, visibility| {
        let is_hidden = visibility == Visibility::Hidden && options.dialect == Dialect::Llc;
        !linkage.is_local() && linkage != Linkage::AvailableExternally && !is_hidden
    };
    let is_root = |&global: &GlobalValue| match global {
        _ if !module.defines(global) => false,
        GlobalValue::Function(function) => {
            let data = &module.functions[function];
            data.is_kernel()
                || is_exported(data.linkage, data.visibility)
                || data.attributes.string("referenced-indirectly").is_some()
                    && !options.is_whole_program()
        }
        GlobalValue::Variable(variable) => match &module.variables[variable] {
            data if data.name.starts_with("llvm.") => keeps_its_members(&data.name),
            // A decoration may give the host a name for a hidden variable.
            data if data.attachments.get(AttachmentKind::Decorations).is_some() => {
                !data.linkage.is_local()
            }
            data => is_exported(data.linkage, data.visibility),
        },
        GlobalValue::Alias(alias) => !module.aliases[alias].linkage.is_local(),
    };
    module.globals().filter(is_root).collect()
}

/// Where the search for what is reached starts.
pub(crate) fn roots(module: &Module, options: &Options) -> Result<Vec<GlobalValue>> {
    if options.is_whole_program() {
        entries::roots(module, options)
    } else {
        Ok(exports(module, options))
    }
}

/// Whether a function's address stays one, so that anything may call through it. A block's function
/// and a kernel are named by the builtins that enqueue them.
pub(crate) fn keeps_address(module: &Module, options: &Options, function: Function) -> bool {
    let data = &module.functions[function];
    has_function_pointers(options) || data.is_kernel() || is_block_function(&data.name)
}

/// Whether a search reached the address of a function that must become a number.
pub(crate) fn numbers_addresses(module: &Module, options: &Options, reached: &Reached) -> bool {
    reached.addressed().iter().any(|&function| !keeps_address(module, options, function))
}

/// Searches bodies that are at hand, from the exports.
fn search(
    module: &Module,
    bodies: &Bodies,
    options: &Options,
    uses_of: impl Fn(&Body) -> Uses,
) -> Reached {
    let keeps_address = |function| keeps_address(module, options, function);
    Search::new(module, &exports(module, options), &keeps_address).through(bodies, uses_of)
}

fn search_exactly(module: &Module, bodies: &Bodies, options: &Options) -> Reached {
    search(module, bodies, options, |body| Uses::exactly(&module.types, body, |_| true))
}

/// Drops what a search did not reach.
pub(crate) fn keep_only(module: &mut Module, bodies: &mut Bodies, reached: &Reached) {
    reached.drop_the_rest(module, spaces::CROSS_WORKGROUP);
    bodies.retain(|&(function, _)| module.functions[function].is_defined);
}

/// The constructs of one body that few have.
#[derive(Clone, Copy, Default)]
pub(crate) struct Rarities {
    pub(crate) has_quad_floats: bool,
    /// Whether it has work for a stage that needs every body at once.
    pub(crate) needs_whole_module: bool,
}

impl Rarities {
    pub(crate) fn of(module: &Module, options: &Options, body: &Body) -> Self {
        let dfg = &body.dfg;
        let needs_whole_module = |(value, node): (Value, &Node)| match node.op {
            Op::Intrinsic(Intrinsic::VaArg) => true,
            Op::Alloca(..) => needs_software_stack(module, options, dfg, value),
            Op::CallIndirect(signature) => {
                !has_function_pointers(options)
                    || module.types.as_function(signature).is_some_and(|called| called.variadic)
            }
            _ => false,
        };
        Self {
            has_quad_floats: dfg.may_have(OpKinds::QUAD_FLOAT)
                && dfg.iter().any(|(_, node)| node.ty.has_lanes_of(QUAD)),
            needs_whole_module: dfg
                .may_have(OpKinds::VA_ARG | OpKinds::ALLOCA | OpKinds::INDIRECT_CALL)
                && dfg.iter().any(needs_whole_module),
        }
    }
}

/// Whether a value is an `alloca` with a count that the target cannot take.
fn needs_software_stack(module: &Module, options: &Options, dfg: &Dfg, value: Value) -> bool {
    let (Op::Alloca(..), &[count]) = (dfg[value].op, dfg.operands(value)) else { return false };
    let is_specialized = match dfg[count].op {
        Op::Call(callee) => module
            .functions
            .get(callee)
            .is_some_and(|data| plain_name(&data.name).starts_with("__spirv_SpecConstant")),
        _ => false,
    };
    let target = &options.target;
    target.is_vulkan()
        || !is_specialized && !target.allows(Extension::SPV_INTEL_variable_length_array)
}

/// Replaces function pointers by numbers, unless the target has them.
pub(crate) fn lower_function_pointers(module: &mut Module, bodies: &mut Bodies, options: &Options) {
    if has_function_pointers(options) {
        return;
    }
    let mut addressed = search_exactly(module, bodies, options).addressed().to_vec();
    addressed.retain(|&function| !keeps_address(module, options, function));
    if options.is_whole_program() {
        function_pointers::lower(module, bodies, &addressed, Numbering::Dense);
    } else if !addressed.is_empty() {
        // With no address taken, any pointer comes from another module. The selector then names the
        // extension.
        function_pointers::lower(module, bodies, &addressed, Numbering::ByName);
    }
}

/// Removes recursion if that was asked for, and wherever our own dispatchers made it.
pub(crate) fn lower_recursion(
    module: &mut Module,
    bodies: &mut Bodies,
    options: &Options,
) -> Result<(), Vec<Error>> {
    let is_asked_for = options.is_whole_program() || options.stack_size.is_some();
    let is_wanted = |module: &Module, cycle: &[Function]| {
        is_asked_for
            || cycle
                .iter()
                .any(|&function| function_pointers::is_dispatcher(&module.functions[function]))
    };
    let function_count = module.functions.len();
    recursion::lower(module, bodies, is_wanted).map_err(|OpaqueValue { function, ty }| {
        let message =
            format!("a recursive function cannot pass or keep a `{}`", module.types.display(ty));
        Fault::unsupported(message).in_function(&module.functions[function].name)
    })?;
    if module.functions.len() > function_count {
        // Only the members of a cycle that are called from outside it are still needed.
        let reached = search_exactly(module, bodies, options);
        keep_only(module, bodies, &reached);
    }
    Ok(())
}

pub(crate) fn add_software_stack(module: &mut Module, bodies: &mut Bodies, options: &Options) {
    let size = options.stack_size.unwrap_or(DEFAULT_STACK_SIZE);
    software_stack::lower(module, bodies, size, |module, function, body| {
        recursion::is_merged_cycle(&module.functions[function])
            || body.insts().any(|inst| needs_software_stack(module, options, &body.dfg, inst))
    });
}

/// Leaves only kernels naming the writable variables in global memory. PoCL can find those only
/// from code that it has inlined into a kernel, and in a large program it leaves some out and then
/// fails to load it.
pub(crate) fn pass_writable_variables(module: &mut Module, bodies: &mut Bodies) {
    variable_table::lower(module, bodies, |data| {
        data.address_space == spaces::CROSS_WORKGROUP
            && !data.is_constant
            && data.initializer.is_some()
    });
}

/// Makes the indirect calls of functions that may trap direct, since only a direct call can report
/// a trap.
pub(crate) fn expose_indirect_traps(module: &Module, bodies: &mut Bodies) {
    let holding = |test: fn(Op) -> bool| {
        let holds = move |body: &Body| body.insts().any(|inst| test(body.dfg[inst].op));
        bodies
            .iter()
            .filter(move |(_, body)| holds(body))
            .map(|(function, _)| *function)
            .collect::<Vec<_>>()
    };
    let calling_indirectly = holding(|op| matches!(op, Op::CallIndirect(_)));
    if calling_indirectly.is_empty() {
        return;
    }
    let addressed = addressed(module, bodies);
    let callers = Callers::of(bodies);
    let trapping = callers.closure(holding(is_trap));
    if trapping.is_disjoint(&addressed) {
        return;
    }
    // Now any indirect call may trap, and so may the function that makes it.
    let trapping = callers.closure(trapping.into_iter().chain(calling_indirectly));
    let mut callees: Vec<Function> = trapping.intersection(&addressed).copied().collect();
    callees.sort_unstable();
    let is_stand_in =
        |&callee: &Function| undefined::is_virtual_stand_in(&module.functions[callee].name);
    function_pointers::call_directly(module, bodies, &callees, is_stand_in);
}
