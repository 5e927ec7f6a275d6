//! A shader's entry point takes nothing, so each parameter of a kernel becomes a variable.
//!
//! ```text
//! define spir_kernel void @k(ptr addrspace(1) %out, i32 %n)    define spir_kernel void @k()
//!                                                                %n = load i32, ptr @k.n
//!   store i32 %n, ptr addrspace(1) %out                          store i32 %n, ptr @out
//! ```
//!
//! Kernels share the variable for a buffer of one number, and so can share the functions that they
//! pass it to. Where each variable lives is left to `layout`.

use hashbrown::HashMap;
use smallvec::smallvec;
use spirv_llc_ir::{
    AddressSpace, Align, AttachmentKind, Body, Builder, CallingConvention, CastOp, Function,
    FunctionData, GlobalValue, Linkage, Md, MdNode, Module, Op, ParamAttributes, ParamFlags, Type,
    Value, Variable,
};
use spirv_llc_mc_desc::{Decoration, ExecutionMode, ExecutionModel, Opcode};
use spirv_llc_transforms::Bodies;
use spirv_llc_transforms::call_graph::Callers;

use super::images;
use super::memory::{Class, Memory, add_variable, address_of, unsized_bytes};
use crate::support::error::{Error, Fault, Result};
use crate::target::module_info::{BoundBuffer, EntryPoint, ModuleInfo};
use crate::target::reflection::{Argument, ArgumentKind, Binding, Kernel, Reflection, Slot};
use crate::target::spaces;
use crate::target::spirv_op::SpirvOp;

/// Makes the kernels entry points, and starts their reflection.
pub(crate) fn run(
    module: &mut Module,
    bodies: &mut Bodies,
    info: &mut ModuleInfo,
) -> Result<Memory, Vec<Error>> {
    // Arguments and arenas are arrays of words.
    if module.types.size(Type::I32) != 4 {
        return Err(Fault::unsupported("Vulkan cannot follow a data layout that pads `i32`").into());
    }
    let originals = separate_called_kernels(module, bodies);
    let listed_sizes = listed_sizes(module);
    let mut memory = Memory::default();
    memory.next_constant_id = first_free_constant_id(bodies);
    let mut interface =
        Interface { module, info, memory, listed_sizes, buffers: HashMap::new(), locals: vec![] };
    let mut reflection = Reflection::default();
    for (function, body) in bodies {
        if interface.module.functions[*function].is_kernel() {
            let declared_as = originals.get(function).unwrap_or(function);
            let kernel = interface
                .kernel(*function, *declared_as, body)
                .map_err(|fault| fault.in_function(&interface.module.functions[*function].name))?;
            reflection.kernels.push(kernel);
        } else {
            copy_by_value_parameters(interface.module, *function, body);
        }
    }
    interface.info.reflection = Some(reflection);
    Ok(interface.memory)
}

/// SPIR-V does not let an entry point be called, so such a kernel's code moves to a function.
/// Gives that function for each new kernel.
fn separate_called_kernels(
    module: &mut Module,
    bodies: &mut Bodies,
) -> HashMap<Function, Function> {
    let callers = Callers::of(bodies);
    let mut originals = HashMap::new();
    let mut kernels = Vec::new();
    for (function, body) in bodies.iter() {
        let data = module.functions[*function].clone();
        if data.is_kernel() && callers.is_called(*function) {
            let mut outside =
                Body::forwarding(&module.types, *function, module.signature(*function));
            outside.present_as(body);
            module.functions[*function] = FunctionData {
                name: format!("{}.body", data.name).into(),
                linkage: Linkage::Internal,
                calling_convention: CallingConvention::Function,
                ..data.clone()
            };
            let kernel = module.functions.push(data);
            originals.insert(kernel, *function);
            kernels.push((kernel, outside));
        }
    }
    bodies.append(&mut kernels);
    originals
}

/// The first operands of each mode in `!spirv.ExecutionMode`, read as sizes.
fn listed_sizes(module: &Module) -> HashMap<(Function, ExecutionMode), [u32; 3]> {
    let metadata = &module.metadata;
    let entry = |&node: &Md| {
        let MdNode::Global(GlobalValue::Function(function)) =
            *metadata.node(metadata.element(node, 0)?)
        else {
            return None;
        };
        let mode = ExecutionMode(metadata.int_at(node, 1)?.try_into().ok()?);
        Some(((function, mode), sizes_at(module, node, 2)))
    };
    metadata.named("spirv.ExecutionMode").iter().filter_map(entry).collect()
}

/// Three sizes from a node's element `first` on. A missing one is 1.
fn sizes_at(module: &Module, node: Md, first: usize) -> [u32; 3] {
    [0, 1, 2].map(|axis| module.metadata.int_at(node, first + axis).unwrap_or(1) as u32)
}

/// The ids of our specialisation constants follow those of the program's own.
fn first_free_constant_id(bodies: &Bodies) -> u32 {
    let id_given_by = |body: &Body, inst: Value| {
        let dfg = &body.dfg;
        let (SpirvOp::Instruction(Opcode::Decorate), &[_, decoration, id]) =
            (SpirvOp::of(dfg, inst)?, dfg.operands(inst))
        else {
            return None;
        };
        match (SpirvOp::of(dfg, decoration)?, SpirvOp::of(dfg, id)?) {
            (SpirvOp::Literal(word), SpirvOp::Literal(id)) if word == Decoration::SpecId.0 => {
                Some(id)
            }
            _ => None,
        }
    };
    let ids = bodies
        .iter()
        .flat_map(|(_, body)| body.insts().filter_map(move |inst| id_given_by(body, inst)));
    ids.max().map_or(0, |last| last.wrapping_add(1))
}

/// The type of what a parameter holds, if that is passed by value in memory.
fn by_value(attributes: ParamAttributes) -> Option<Type> {
    attributes
        .pointee
        .filter(|_| attributes.flags.intersects(ParamFlags::BY_VAL | ParamFlags::BY_REF))
}

/// A private copy of the `ty` at `source`.
fn copy_of(b: &mut Builder<'_>, source: Value, ty: Type, align: Align, pointer: Type) -> Value {
    let stack = Type::pointer(b.types.data_layout.alloca_space);
    let copy = b.inst(Op::Alloca(ty, align.max(b.types.align(ty))), stack, &[]);
    let size = b.constant(Type::I64, b.types.size(ty));
    b.inst(Op::MemCopy(align, align), Type::VOID, &[copy, source, size]);
    b.cast(CastOp::AddrSpaceCast, copy, pointer)
}

/// Vulkan has no `byval`, so the callee makes the copy.
fn copy_by_value_parameters(module: &mut Module, function: Function, body: &mut Body) {
    for (index, attributes) in module.functions[function].attributes.params.iter_mut().enumerate() {
        let (Some(ty), Some(&old)) = (attributes.pointee, body.params.get(index)) else { continue };
        if !attributes.flags.contains(ParamFlags::BY_VAL) {
            continue;
        }
        attributes.flags -= ParamFlags::BY_VAL;
        body.build_at_entry(&module.types, |b| {
            let passed = b.body.dfg.leaf(Op::Param(index as u32), b.ty(old));
            b.body.params[index] = passed;
            let copy = copy_of(b, passed, ty, attributes.align.unwrap_or(Align::ONE), b.ty(old));
            b.body.dfg.replace(old, copy);
        });
    }
    body.dfg.resolve_aliases();
}

struct Interface<'a> {
    module: &'a mut Module,
    info: &'a mut ModuleInfo,
    memory: Memory,
    listed_sizes: HashMap<(Function, ExecutionMode), [u32; 3]>,
    /// The variables for buffers, by what tells them apart.
    buffers: HashMap<BoundBuffer, Variable>,
    /// The variables for each kernel's first local argument, its second, and so on.
    locals: Vec<(Variable, u32)>,
}

impl Interface<'_> {
    fn kernel(
        &mut self,
        function: Function,
        declared_as: Function,
        body: &mut Body,
    ) -> Result<Kernel> {
        if self.module.signature(function).result != Type::VOID {
            return Err(Fault::unsupported("a kernel must return void"));
        }
        let data = self.module.functions[function].clone();
        let mut arguments = Vec::new();
        let mut variables = Vec::new();
        let mut local_count = 0;
        for (index, param) in body.params.clone().into_iter().enumerate() {
            let listed = |kind| {
                let list = body.function_attachments.get(kind)?;
                self.module.metadata.string_at(list, index).map(str::to_owned)
            };
            let name = listed(AttachmentKind::KernelArgName)
                .unwrap_or_else(|| body.param_name(index).unwrap_or_default().to_owned());
            let type_name = listed(AttachmentKind::KernelArgType);
            let attributes = data.attributes.param(index);
            let ty = body.dfg.ty(param);
            let binding = Binding { set: self.info.argument_set, binding: index as u32 };
            if let Some(kind) = images::argument_kind(&self.module.types, ty, binding) {
                let stand_in = |b: &mut Builder<'_>| images::stand_in(b, ty, index as u32);
                let handle = body.build_at_entry(&self.module.types, stand_in);
                body.dfg.replace(param, handle);
                arguments.push(Argument { name, type_name, kind });
                variables.push(None);
                continue;
            }
            let (variable, kind) = match ty.address_space().filter(|_| ty.is_pointer()) {
                _ if let Some(held) = by_value(attributes) => {
                    self.value(&name, held, attributes)?
                }
                Some(spaces::WORKGROUP) => {
                    local_count += 1;
                    self.local(&name, local_count - 1)
                }
                Some(space) => self.buffer(&name, index as u32, space, attributes),
                None => self.value(&name, ty, attributes)?,
            };
            self.replace_parameter(body, param, variable, attributes);
            arguments.push(Argument { name, type_name, kind });
            variables.push(Some(variable));
        }
        body.params.clear();
        body.dfg.resolve_aliases();
        self.memory.arguments.push(variables);

        let entry = &mut self.module.functions[function];
        entry.signature = self.module.types.function(Type::VOID, &[]);
        entry.attributes.params = Default::default();

        let sizes = |mode, kind| {
            let attached = || Some(sizes_at(self.module, body.function_attachments.get(kind)?, 0));
            self.listed_sizes.get(&(declared_as, mode)).copied().or_else(attached)
        };
        let subgroup_sizes = sizes(ExecutionMode::SubgroupSize, AttachmentKind::ReqdSubGroupSize);
        let required_size = sizes(ExecutionMode::LocalSize, AttachmentKind::ReqdWorkGroupSize);
        let [x, y, z] = required_size.unwrap_or([1; 3]);
        self.info.entry_points.push(EntryPoint {
            function,
            declared_as,
            name: data.name.clone(),
            model: ExecutionModel::GLCompute,
            modes: vec![(ExecutionMode::LocalSize, smallvec![x, y, z])],
        });
        Ok(Kernel {
            name: data.name.into(),
            required_size,
            required_subgroup_size: subgroup_sizes.map(|sizes| sizes[0]),
            arguments,
            properties: Vec::new(),
            may_print: false,
        })
    }

    fn buffer(
        &mut self,
        name: &str,
        number: u32,
        space: AddressSpace,
        attributes: ParamAttributes,
    ) -> (Variable, ArgumentKind) {
        let binding = Binding { set: self.info.argument_set, binding: number };
        let is_read_only =
            attributes.flags.intersects(ParamFlags::READ_ONLY | ParamFlags::READ_NONE);
        let buffer = BoundBuffer {
            binding,
            is_uniform: false,
            is_writable: space != spaces::UNIFORM_CONSTANT && !is_read_only,
            may_alias: !attributes.flags.contains(ParamFlags::NO_ALIAS),
        };
        let variable = *self.buffers.entry(buffer).or_insert_with(|| {
            let bytes = unsized_bytes(&self.module.types);
            let variable = add_variable(self.module, name, bytes, spaces::CROSS_WORKGROUP);
            self.memory.classify(variable, Class::Argument(number));
            self.info.bound_buffers.insert(variable, buffer);
            variable
        });
        (variable, ArgumentKind::Buffer(binding))
    }

    fn local(&mut self, name: &str, rank: usize) -> (Variable, ArgumentKind) {
        if rank == self.locals.len() {
            let bytes = unsized_bytes(&self.module.types);
            let variable = add_variable(self.module, name, bytes, spaces::WORKGROUP);
            let id = self.memory.take_constant_id();
            self.memory.classify(variable, Class::LocalArgument(id));
            self.info.specialized_lengths.insert(variable, id);
            self.locals.push((variable, id));
        }
        let (variable, length_id) = self.locals[rank];
        (variable, ArgumentKind::Local { length_id, element_size: size_of::<u32>() as u32 })
    }

    fn value(
        &mut self,
        name: &str,
        ty: Type,
        attributes: ParamAttributes,
    ) -> Result<(Variable, ArgumentKind)> {
        let types = &self.module.types;
        if !types.is_sized(ty) || types.has_leaf(ty, |leaf| types.as_target(leaf).is_some()) {
            let ty = types.display(ty);
            return Err(Fault::unsupported(format!("Vulkan cannot pass a kernel a `{ty}`")));
        }
        let size = u32::try_from(types.size(ty)).unwrap_or(u32::MAX);
        let variable = add_variable(self.module, name, ty, spaces::UNIFORM_CONSTANT);
        self.module.variables[variable].align = by_value(attributes).and(attributes.align);
        self.memory.classify(variable, Class::Value);
        Ok((variable, ArgumentKind::Value(Slot { buffer: None, offset: 0, size })))
    }

    fn replace_parameter(
        &self,
        body: &mut Body,
        param: Value,
        variable: Variable,
        attributes: ParamAttributes,
    ) {
        let module = &*self.module;
        let word = Align::covering(4);
        body.build_at_entry(&module.types, |b| {
            let address = address_of(b, module, variable);
            let ty = b.ty(param);
            let value = match by_value(attributes) {
                Some(held) => {
                    let copy = copy_of(b, address, held, word, ty);
                    raise_alignment(b, copy, attributes.align);
                    copy
                }
                None if ty.is_pointer() => b.cast(CastOp::AddrSpaceCast, address, ty),
                None => b.load(ty, address, word),
            };
            b.body.dfg.replace(param, value);
        });
    }
}

/// Gives the `alloca` behind `copy` the alignment that the parameter promised.
fn raise_alignment(b: &mut Builder<'_>, copy: Value, promised: Option<Align>) {
    let alloca = b.body.dfg.operands(copy).first().copied().unwrap_or(copy);
    if let Op::Alloca(_, align) = &mut b.body.dfg[alloca].op {
        *align = promised.unwrap_or(Align::ONE).max(*align);
    }
}
