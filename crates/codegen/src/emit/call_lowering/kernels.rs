//! The entry points of OpenCL kernels.
//!
//! A parameter that the host cannot pass gives way to one that it can:
//!
//! ```text
//! @k(ptr addrspace(4) %p,    @k(ptr addrspace(1) %p.host,
//!    [2 x i64] %x)              ptr byval({ [2 x i64] }) %x.host)
//!                              %p = addrspacecast ptr addrspace(1) %p.host to ptr addrspace(4)
//!                              %x = load [2 x i64], ptr %x.host
//! ```
//!
//! SPIR-V lets nothing call an entry point, so a kernel that is called becomes a plain function
//! behind a wrapper.

use hashbrown::HashSet;
use spirv_llc_ir::{
    Body, Builder, CallingConvention, CastOp, Function, GlobalValue, Linkage, Module, Op,
    ParamAttributes, ParamFlags, Type, Types, Value,
};
use spirv_llc_mc_desc::{ExecutionModel, StorageClass};
use spirv_llc_target_info::{Subtarget, Vendor};

use super::constructors::{announce_structors, constructor_mode};
use super::execution_modes::attached_modes;
use crate::emit::lowered::Lowered;
use crate::emit::pointee_types::Constraints;
use crate::support::error::{Error, Fault};
use crate::target::literals::Literals;
use crate::target::module_info::{EntryPoint, ModuleInfo};
use crate::target::spaces;

/// Makes each kernel an entry point.
pub(crate) fn add_kernel_entry_points(
    module: &mut Module,
    functions: &mut Vec<Lowered>,
    target: &Subtarget,
    info: &mut ModuleInfo,
) -> Result<(), Vec<Error>> {
    announce_structors(module, functions, target);
    let references = || functions.iter().map(|lowered| &lowered.references);
    let called: HashSet<Function> =
        references().flat_map(|references| &references.called_kernels).copied().collect();
    let enqueued: HashSet<Function> =
        references().flat_map(|references| &references.enqueued).copied().collect();

    let mut wrappers = Vec::new();
    for lowered in functions.iter_mut() {
        let kernel = lowered.function;
        let data = &module.functions[kernel];
        if !data.is_kernel() {
            continue;
        }
        let name = data.name.clone();
        if module.signature(kernel).result != Type::VOID {
            return Err(vec![*Fault::unsupported("a kernel must return void").locate(
                module,
                &name,
                &lowered.body,
            )]);
        }
        let mut modes =
            attached_modes(&module.metadata, &lowered.body.function_attachments, target);
        modes.extend(constructor_mode(&name).map(|mode| (mode, Literals::new())));

        // The wrapper is what the host sees, so it takes the kernel's decorations.
        let entry = if called.contains(&kernel) {
            let wrapper = wrappers.push_mut(wrap(module, kernel, &lowered.body));
            if let Some(decorations) = info.decorations.remove(&GlobalValue::Function(kernel)) {
                info.decorations.insert(GlobalValue::Function(wrapper.function), decorations);
            }
            wrapper
        } else {
            lowered
        };
        // The device passes a block's kernel its parameters as they are.
        if !enqueued.contains(&kernel) {
            take_host_parameters(module, entry, target);
        }
        let model = ExecutionModel::Kernel;
        info.entry_points.push(EntryPoint {
            function: entry.function,
            declared_as: kernel,
            name,
            model,
            modes,
        });
    }
    functions.append(&mut wrappers);
    Ok(())
}

/// Gives an entry point the parameters that the host can pass.
fn take_host_parameters(module: &mut Module, entry: &mut Lowered, target: &Subtarget) {
    let host_params = host_parameters(module, entry.function, target);
    let host_types: Vec<Type> = host_params.iter().map(|param| param.ty).collect();
    let signature = module.types.function(Type::VOID, &host_types);
    let data = &mut module.functions[entry.function];
    data.attributes.params = host_params.iter().map(|param| param.attributes).collect();
    if data.signature == signature {
        return;
    }
    data.signature = signature;

    // The body goes on using its own types, made at the entry from what the host passed.
    entry.body.build_at_entry(&module.types, |b| {
        for (index, &ty) in host_types.iter().enumerate() {
            let own = b.body.params[index];
            if b.ty(own) != ty {
                let passed = b.body.dfg.leaf(Op::Param(index as u32), ty);
                b.body.params[index] = passed;
                let received = receive(b, passed, b.ty(own));
                b.body.dfg.replace(own, received);
            }
        }
    });
    entry.body.dfg.resolve_aliases();

    // The evidence for pointee types was gathered from the old parameters.
    entry.constraints = Constraints::collect(&module.types, entry.function, &entry.body);
}

/// A kernel's parameter, in a form that OpenCL lets the host pass.
struct HostParameter {
    ty: Type,
    attributes: ParamAttributes,
}

fn host_parameters(module: &Module, kernel: Function, target: &Subtarget) -> Vec<HostParameter> {
    let attributes = &module.functions[kernel].attributes;
    let params = module.signature(kernel).params.iter().enumerate();
    params
        .map(|(index, &ty)| HostParameter::new(&module.types, target, ty, attributes.param(index)))
        .collect()
}

impl HostParameter {
    fn new(types: &Types, target: &Subtarget, ty: Type, mut attributes: ParamAttributes) -> Self {
        let private = Type::pointer(types.data_layout.alloca_space);
        // A struct could stay a value, but Intel's CPU runtime crashes on one.
        if types.is_aggregate(ty) {
            return Self {
                ty: private,
                attributes: Self::by_value(types, ty, ParamAttributes::default()),
            };
        }
        let Some(space) = ty.address_space() else { return Self { ty, attributes } };
        let class = target.storage_class(space.number());
        let is_generic = class == Some(StorageClass::Generic);

        // AMD's runtime takes generic pointers, and turns `ByVal` back into `byref` whatever the
        // address space.
        let is_for_amd = target.triple.vendor == Vendor::Amd;
        let can_hold_value = is_for_amd || is_generic || class == Some(StorageClass::Function);
        let is_value = attributes.flags.contains(ParamFlags::BY_VAL)
            || attributes.flags.contains(ParamFlags::BY_REF) && can_hold_value;
        if let Some(pointee) = attributes.pointee.filter(|_| is_value) {
            attributes = Self::by_value(types, pointee, attributes);
        }
        let ty = match (is_generic && !is_for_amd, is_value) {
            (false, _) => ty,
            (true, true) => private,
            (true, false) => Type::pointer(spaces::CROSS_WORKGROUP),
        };
        Self { ty, attributes }
    }

    /// The attributes of a pointer to a copy of a `ty`. OpenCL passes an array only inside a
    /// struct.
    fn by_value(types: &Types, ty: Type, attributes: ParamAttributes) -> ParamAttributes {
        let pointee = if types.as_array(ty).is_some() { types.structure(&[ty]) } else { ty };
        ParamAttributes {
            flags: attributes.flags | ParamFlags::BY_VAL,
            pointee: Some(pointee),
            ..attributes
        }
    }
}

/// Turns what the host passed into the `wanted` type of the kernel's own parameter.
fn receive(b: &mut Builder<'_>, passed: Value, wanted: Type) -> Value {
    if b.types.is_aggregate(wanted) {
        b.load(wanted, passed, b.types.align(wanted))
    } else {
        b.cast(CastOp::AddrSpaceCast, passed, wanted)
    }
}

/// Turns `kernel` into a plain function, and gives a new kernel that calls it.
fn wrap(module: &mut Module, kernel: Function, kernel_body: &Body) -> Lowered {
    let wrapper = module.functions.push(module.functions[kernel].clone());
    let inner = &mut module.functions[kernel];
    inner.calling_convention = CallingConvention::Function;
    inner.linkage = Linkage::Internal;
    // Runtimes built on the Khronos translator drop a wrapper, and launch the function that has its
    // name.
    inner.name = format!("{}.body", inner.name).into();

    let mut body = Body::forwarding(&module.types, kernel, module.signature(kernel));
    body.present_as(kernel_body);
    Lowered::new(&module.types, wrapper, body)
}
