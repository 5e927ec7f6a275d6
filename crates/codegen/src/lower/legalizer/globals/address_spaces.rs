//! Variables in the private and generic address spaces, where SPIR-V has none at module scope. They
//! move to global memory, or to constant memory if they are tables that only this module reads.

use spirv_llc_ir::{
    AddressSpace, Body, CastOp, Dfg, EntityRef, Flags, GlobalValue, Intrinsic, Module, Op,
    SecondaryMap, Type, Value, Variable, VariableData,
};
use spirv_llc_mc_desc::StorageClass;
use spirv_llc_target_info::Subtarget;

use super::{Bodies, generic_pointers, initializers, is_special};
use crate::target::spaces;

/// The least constant memory that an OpenCL device has.
const CONSTANT_BYTES: u64 = 64 << 10;

/// The most demanding use of a variable's address.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    /// Memory is read through it.
    #[default]
    Read,
    /// Memory is written through it, or it is made generic.
    Accessed,
    /// It meets other pointers of its old address space.
    Escapes,
}

pub(crate) fn is_misplaced(variable: &VariableData, target: &Subtarget) -> bool {
    let class = target.storage_class(variable.address_space.number());
    matches!(class, Some(StorageClass::Function | StorageClass::Generic)) && !is_special(variable)
}

pub(super) fn misplaced(module: &Module, target: &Subtarget) -> Vec<Variable> {
    module.variables.keys().filter(|&it| is_misplaced(&module.variables[it], target)).collect()
}

pub(super) fn relocate(
    module: &mut Module,
    bodies: &mut Bodies,
    variables: &[Variable],
    target: &Subtarget,
    has_flat_pointers: bool,
) {
    if variables.is_empty() && !has_flat_pointers {
        return;
    }
    let [private, generic] =
        [target.private_address_space(), target.generic_address_space()].map(AddressSpace::new);
    let usages = usages(module, bodies, target);

    let mut needs_generic_pointers = has_flat_pointers && private == AddressSpace::DEFAULT;
    let mut constant_bytes = 0u64;
    let mut is_followed = SecondaryMap::new();
    for &variable in variables {
        let data = &mut module.variables[variable];
        let usage = usages[variable];
        is_followed[variable] = usage != Usage::Escapes;
        needs_generic_pointers |= usage == Usage::Escapes && data.address_space == private;
        let total = constant_bytes.saturating_add(module.types.size(data.ty));
        data.address_space = spaces::CROSS_WORKGROUP;
        if usage == Usage::Read
            && data.is_constant
            && data.linkage.is_local()
            && total <= CONSTANT_BYTES
        {
            data.address_space = spaces::UNIFORM_CONSTANT;
            constant_bytes = total;
        }
    }
    for (_, body) in bodies.iter_mut() {
        follow_variables(module, body, &is_followed);
    }
    if needs_generic_pointers {
        generic_pointers::convert(module, bodies, private, generic);
    }
    // In a body, any other stale address is one that no instruction uses.
    for (_, body) in bodies {
        cast_addresses(module, &mut body.dfg, |old| old == generic);
    }
    let mut constants = std::mem::take(&mut module.constants);
    cast_addresses(module, &mut constants, |_| true);
    module.constants = constants;
}

/// Whether the address of a misplaced variable meets other pointers, which may then change too.
pub(crate) fn has_escaping_variable(module: &Module, bodies: &Bodies, target: &Subtarget) -> bool {
    let variables = misplaced(module, target);
    !variables.is_empty() && {
        let usages = usages(module, bodies, target);
        variables.iter().any(|&variable| usages[variable] == Usage::Escapes)
    }
}

fn usages(module: &Module, bodies: &Bodies, target: &Subtarget) -> SecondaryMap<Variable, Usage> {
    let generic = AddressSpace::new(target.generic_address_space());
    let mut usages = SecondaryMap::new();
    for value in initializers::postorder(module, |_| None) {
        if let Op::Global(GlobalValue::Variable(variable)) = module.constants[value].op {
            usages[variable] = Usage::Escapes;
        }
    }
    for (_, body) in bodies {
        note_usages(module, body, generic, &mut usages);
    }
    usages
}

/// For each value, the variable that it points into by `getelementptr` alone.
fn roots(body: &Body) -> SecondaryMap<Value, Option<Variable>> {
    let mut roots = SecondaryMap::new();
    for (value, node) in body.dfg.iter() {
        if let Op::Global(GlobalValue::Variable(variable)) = node.op {
            roots[value] = Some(variable);
        }
    }
    for inst in body.insts().filter(|&inst| matches!(body.dfg[inst].op, Op::Gep(_))) {
        roots[inst] = roots[body.dfg.operands(inst)[0]];
    }
    roots
}

fn note_usages(
    module: &Module,
    body: &Body,
    generic: AddressSpace,
    usages: &mut SecondaryMap<Variable, Usage>,
) {
    let roots = roots(body);
    for inst in body.insts() {
        for (index, &operand) in body.dfg.operands(inst).iter().enumerate() {
            let Some(variable) = roots[operand] else { continue };
            let usage = match (body.dfg[inst].op, index) {
                (Op::Load(access), _) if access.ordering.is_none() => Usage::Read,
                (Op::Gep(_) | Op::Debug(_), _) | (Op::MemCopy(..), 1) => Usage::Read,
                // Their later operands are strings.
                (
                    Op::Intrinsic(
                        Intrinsic::Annotation | Intrinsic::PtrAnnotation | Intrinsic::VarAnnotation,
                    ),
                    1..,
                ) => Usage::Read,
                (Op::Call(callee), _)
                    if &*module.functions[callee].name == "printf"
                        && !module.functions[callee].is_defined =>
                {
                    Usage::Read
                }
                (Op::Load(_) | Op::MemCopy(..) | Op::MemMove(..) | Op::MemSet(_), _) => {
                    Usage::Accessed
                }
                (Op::Store(_), 1) | (Op::AtomicRmw(..) | Op::CmpXchg(..), 0) => Usage::Accessed,
                (Op::Cast(CastOp::AddrSpaceCast), _)
                    if body.dfg.ty(inst).address_space() == Some(generic) =>
                {
                    Usage::Accessed
                }
                _ => Usage::Escapes,
            };
            usages[variable] = usages[variable].max(usage);
        }
    }
}

/// Gives the pointers into variables that do not escape their variables' new address spaces.
fn follow_variables(module: &Module, body: &mut Body, is_followed: &SecondaryMap<Variable, bool>) {
    for (value, &root) in roots(body).iter() {
        if let Some(variable) = root.filter(|&variable| is_followed[variable]) {
            let ty = &mut body.dfg[value].ty;
            *ty = ty.with_scalar(Type::pointer(module.variables[variable].address_space));
        }
    }
}

/// Turns each address whose type is no longer its global's into a cast of the true address, if its
/// old space `is_wanted`.
fn cast_addresses(module: &Module, dfg: &mut Dfg, is_wanted: impl Fn(AddressSpace) -> bool) {
    for value in (0..dfg.len()).map(Value::new) {
        let node = dfg[value];
        let space = match node.op {
            Op::Global(GlobalValue::Variable(variable)) => module.variables[variable].address_space,
            Op::Global(GlobalValue::Function(function)) => module.functions[function].address_space,
            _ => continue,
        };
        if node.ty.address_space().is_some_and(|old| old != space && is_wanted(old)) {
            let address = dfg.leaf(node.op, Type::pointer(space));
            dfg[value].op = Op::Cast(CastOp::AddrSpaceCast);
            dfg[value].flags = Flags::empty();
            dfg.set_operands(value, &[address]);
        }
    }
}
