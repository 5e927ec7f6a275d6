//! `--entry`: the named functions become the module's kernels, and nothing else can be seen from
//! outside.
//!
//! ```text
//! define void @f(ptr %out)        define internal void @f.body(ptr %out)
//!                                 define spir_kernel void @f(ptr addrspace(1) %out)
//!                                   call @f.body(addrspacecast %out)
//! ```

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    AttachmentKind, Body, Builder, CallingConvention, CastOp, FlowBuilder, Function, FunctionData,
    GlobalValue, IntPredicate, Linkage, MdNode, Module, Op, ParamFlags, Type, Value,
};
use spirv_llc_mc_desc::BuiltIn;
use spirv_llc_target_info::Subtarget;
use spirv_llc_transforms::Bodies;
use spirv_llc_transforms::call_graph::{addressed_in, calls};
use spirv_llc_transforms::structors::Structors;

use crate::lower::builtins::{plain_name, work_items};
use crate::support::error::{Fault, Result};
use crate::support::options::Options;
use crate::target::spaces;

/// The function that each `--entry` names, once for each name.
pub(crate) fn find<'o>(module: &Module, options: &'o Options) -> Result<Vec<(&'o str, Function)>> {
    // An optimiser makes one of two equal functions an alias of the other.
    let definition = |global| match module.behind_aliases(global)? {
        GlobalValue::Function(function) if module.functions[function].is_defined => {
            Some((module.name(global), function))
        }
        _ => None,
    };
    let definitions: HashMap<&str, Function> = module.globals().filter_map(definition).collect();
    let mut seen = HashSet::new();
    let names = options.entries.iter().map(String::as_str).filter(|&name| seen.insert(name));
    names
        .map(|name| {
            Ok((name, *definitions.get(name).ok_or_else(|| no_such_function(module, name))?))
        })
        .collect()
}

fn no_such_function(module: &Module, name: &str) -> Fault {
    let fault =
        Fault::invalid(format!("`--entry` names `{name}`, but no input defines such a function"));
    match module
        .functions
        .values()
        .find(|data| data.is_defined && !name.is_empty() && data.name.contains(name))
    {
        Some(similar) => fault.help(format!(
            "there is `{}`; `extern \"C\"` or `#[no_mangle]` keeps a name plain",
            similar.name
        )),
        None => fault,
    }
}

/// The entry points, and the constructors that run before them.
pub(crate) fn roots(module: &Module, options: &Options) -> Result<Vec<GlobalValue>> {
    let entries =
        find(module, options)?.into_iter().map(|(_, function)| GlobalValue::Function(function));
    Ok(entries.chain(Structors::Constructors.array(module).map(GlobalValue::Variable)).collect())
}

/// Whether the program's plain pointers may now point into buffers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum PlainPointers {
    Private,
    Anywhere,
}

pub(crate) fn make_kernels(
    module: &mut Module,
    bodies: &mut Bodies,
    options: &Options,
) -> Result<PlainPointers> {
    let entries = find(module, options)?;
    let constructors = Structors::Constructors.array(module);
    let was_kernel: Vec<bool> =
        entries.iter().map(|&(_, function)| module.functions[function].is_kernel()).collect();
    hide_everything(module, bodies);
    for (variable, data) in module.variables.iter_mut() {
        if data.name.starts_with("llvm.")
            && data.name.as_ref() != "llvm.global.annotations"
            && Some(variable) != constructors
        {
            data.initializer = None;
        }
    }

    let is_guarded = options.target.is_opencl() && !may_synchronize(module, bodies);
    let mut plain_pointers = PlainPointers::Private;
    for ((name, function), was_kernel) in entries.into_iter().zip(was_kernel) {
        let params = host_parameters(module, function);
        let takes_buffers = *params != *module.signature(function).params;
        if takes_buffers {
            plain_pointers = PlainPointers::Anywhere;
        }
        let data = &mut module.functions[function];
        if was_kernel && !takes_buffers && &*data.name == name {
            data.calling_convention = CallingConvention::Kernel;
            data.linkage = Linkage::External;
        } else {
            add_kernel(
                module,
                bodies,
                name,
                function,
                &params,
                is_guarded.then_some(&options.target),
            );
        }
    }
    Ok(plain_pointers)
}

fn hide_everything(module: &mut Module, bodies: &Bodies) {
    // The builtins that enqueue a kernel name it by its address, and the runtime must still find
    // it.
    let enqueued: HashSet<Function> =
        bodies.iter().flat_map(|(_, body)| addressed_in(&body.dfg)).collect();
    for (function, data) in module.functions.iter_mut().filter(|(_, data)| data.is_defined) {
        data.linkage = Linkage::Internal;
        if !enqueued.contains(&function) {
            data.calling_convention = CallingConvention::Function;
        }
    }
    for data in module.variables.values_mut().filter(|data| data.initializer.is_some()) {
        let is_for_host = data.is_externally_initialized
            || data.attachments.get(AttachmentKind::Decorations).is_some();
        if !is_for_host && data.linkage != Linkage::Appending {
            data.linkage = Linkage::Internal;
        }
    }
    module.aliases.values_mut().for_each(|alias| alias.linkage = Linkage::Internal);
}

/// A function's parameters, with a global buffer for each plain pointer.
fn host_parameters(module: &Module, function: Function) -> Vec<Type> {
    let attributes = &module.functions[function].attributes;
    let host_type = |(index, &ty): (usize, &Type)| {
        let is_value =
            attributes.param(index).flags.intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF);
        if ty == Type::PTR && !is_value { Type::pointer(spaces::CROSS_WORKGROUP) } else { ty }
    };
    module.signature(function).params.iter().enumerate().map(host_type).collect()
}

/// Whether the program may call a builtin that its work-items must reach together.
fn may_synchronize(module: &Module, bodies: &Bodies) -> bool {
    let callees: HashSet<Function> =
        bodies.iter().flat_map(|(_, body)| calls(body)).map(|(_, callee)| callee).collect();
    let mut imports =
        callees.iter().map(|&callee| &module.functions[callee]).filter(|data| !data.is_defined);
    imports.any(|data| {
        let name = plain_name(&data.name).to_ascii_lowercase();
        name.contains("barrier") || name.contains("group") && !name.starts_with("get_")
    })
}

/// Leaves the kernel under a condition that never holds, but that depends on the work-item.
///
/// PoCL adds barriers to the loops that it finds all work-items to reach. If an early return, such
/// as a trap's, can skip one, it runs a work-group of one work-item twice. After this it finds no
/// such loop.
fn seem_to_diverge(b: &mut Builder<'_>, target: &Subtarget) {
    let builtin = BuiltIn::LocalInvocationId;
    let ty = work_items::variable_type(target, builtin).expect("it is a compute builtin");
    let id = work_items::load(b, builtin, ty);
    let x = b.extract_lane(id, 0);
    let is_impossible = b.icmp_with(IntPredicate::Eq, x, u32::MAX.into());
    b.return_if(is_impossible, |_| None);
}

/// Adds a kernel that calls `function`, and drops any result. Given a target, it first [seems to
/// diverge](seem_to_diverge).
fn add_kernel(
    module: &mut Module,
    bodies: &mut Bodies,
    name: &str,
    function: Function,
    params: &[Type],
    diverging_on: Option<&Subtarget>,
) {
    let mut body = Body::new(params);
    if let Some((_, inner)) = bodies.iter().find(|(known, _)| *known == function) {
        body.present_as(inner);
    }
    let passed = body.params.clone();
    let entry = body.append_block();
    let b = &mut Builder::new(&mut body, &module.types, entry);
    if let Some(target) = diverging_on {
        seem_to_diverge(b, target);
    }
    let signature = module.signature(function);
    let args: Vec<Value> = passed
        .iter()
        .zip(&signature.params)
        .map(|(&value, &ty)| b.cast(CastOp::AddrSpaceCast, value, ty))
        .collect();
    b.inst(Op::Call(function), signature.result, &args);
    b.ret(None);

    let mut kernel = FunctionData {
        name: name.into(),
        signature: module.types.function(Type::VOID, params),
        linkage: Linkage::External,
        calling_convention: CallingConvention::Kernel,
        ..module.functions[function].clone()
    };
    kernel.attributes.result = Default::default();
    kernel.attributes.params.iter_mut().for_each(|param| param.flags -= ParamFlags::STRUCT_RET);
    let kernel = module.functions.push(kernel);
    bodies.push((kernel, body));

    // Runtimes built on the Khronos translator merge functions of one name.
    let inner = &mut module.functions[function];
    inner.name = format!("{}.body", inner.name).into();
    share_execution_modes(module, function, kernel);
}

/// Lists under `!spirv.ExecutionMode` for `to` what is listed there for `from`.
fn share_execution_modes(module: &mut Module, from: Function, to: Function) {
    const LIST: &str = "spirv.ExecutionMode";
    let metadata = &module.metadata;
    let for_kernel = |&mode| {
        let (&Some(function), operands) = metadata.tuple(mode).split_first()? else { return None };
        (*metadata.node(function) == MdNode::Global(GlobalValue::Function(from))).then(|| {
            let kernel = metadata.push(MdNode::Global(GlobalValue::Function(to)));
            metadata.push(MdNode::Tuple([&[Some(kernel)], operands].concat().into()))
        })
    };
    let added: Vec<_> = metadata.named(LIST).iter().filter_map(for_kernel).collect();
    if let Some((_, modes)) = module.metadata.named.iter_mut().find(|(name, _)| &**name == LIST) {
        modes.extend(added);
    }
}
