//! Members of initialisers that SPIR-V cannot write as constants: an address that closes a cycle,
//! since a variable must be declared before it is named, and an expression on an illegal type.
//!
//! Such a member starts as a marker. Every kernel and exported function first calls a helper that
//! swaps each marker for its value, atomically, so that a later launch leaves alone what the
//! program has stored since.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Access, Align, Body, Builder, CastOp, Dfg, EntityRef, Flags, Function, FunctionData,
    GlobalValue, Module, Op, Ordering, SyncScope, Type, Types, Value, Variable, VariableData,
};
use spirv_llc_mc_desc::StorageClass;
use spirv_llc_transforms::structors::Structors;

use super::{Bodies, call_on_entry, initializers, is_special};
use crate::support::error::{Fault, Result};
use crate::support::options::Options;
use crate::target::rules::{Rules, is_core_int};

/// No address that a program holds: it is odd, and outside the halves of the address space that are
/// in use.
const MARKER: u64 = 0xA5C3_96E1_F0D2_B487;
const HELPER_NAME: &str = "spirv_llc.initialize_variables";
/// Constants share their parts, so a small module can describe any number of members.
const MAX_MEMBERS: usize = 1 << 20;

/// A part of a variable that is initialised at run time.
pub(super) struct LateMember {
    pub(super) variable: Variable,
    offset: u64,
    value: Value,
}

/// Whether `OpSpecConstantOp` can compute a node from legal constants.
fn is_expressible(rules: &Rules<'_>, constants: &Dfg, value: Value) -> bool {
    let is_plain = |ty: Type| is_core_int(ty) && rules.memory_type(ty) == ty || ty.is_pointer();
    let has_plain_types = || {
        is_plain(constants.ty(value))
            && constants.operands(value).iter().all(|&operand| is_plain(constants.ty(operand)))
    };
    match constants[value].op {
        // Lanes that are packed as bits must be numbers.
        Op::Aggregate
            if constants.ty(value).is_vector()
                && !rules.is_stored_by_lanes(constants.ty(value)) =>
        {
            constants.operands(value).iter().all(|&lane| constants[lane].op.is_constant())
        }
        Op::Gep(source) => rules.memory_type(source) == source && has_plain_types(),
        Op::Cast(_) | Op::Binary(_) => has_plain_types(),
        op => op.is_constant(),
    }
}

/// The order in which constants can be written, as times that count from 1.
struct Schedule {
    /// When each constant comes up.
    times: Vec<u32>,
    /// The latest time among the initialisers that each constant needs.
    needs: Vec<u32>,
}

impl Schedule {
    fn of(module: &Module, options: &Options) -> Self {
        let initializer_of = |op| match op {
            Op::Global(GlobalValue::Variable(variable)) => module.variables[variable].initializer,
            _ => None,
        };
        let mut times = vec![0; module.constants.len()];
        let mut needs = times.clone();
        for (time, value) in (1..).zip(initializers::postorder(module, initializer_of)) {
            times[value.index()] = time;
        }
        let rules = Rules::new(&options.target, &module.types);
        for value in initializers::postorder(module, |_| None) {
            let own = initializer_of(module.constants[value].op)
                .map_or(0, |initializer| times[initializer.index()]);
            let operands =
                module.constants.operands(value).iter().map(|operand| needs[operand.index()]);
            needs[value.index()] = if is_expressible(&rules, &module.constants, value) {
                operands.fold(own, u32::max)
            } else {
                u32::MAX
            };
        }
        Self { times, needs }
    }
}

/// Whether [`find`] would find any.
pub(super) fn is_needed(module: &Module, options: &Options) -> bool {
    let Schedule { times, needs } = Schedule::of(module, options);
    let declared = module.variables.values().filter(|data| !is_special(data));
    let mut initializers = declared.filter_map(|data| data.initializer);
    initializers.any(|initializer| needs[initializer.index()] >= times[initializer.index()])
}

/// Finds the late members, and leaves markers in their places.
pub(super) fn find(module: &mut Module, options: &Options) -> Result<Vec<LateMember>> {
    let Schedule { times, needs } = Schedule::of(module, options);
    let rules = Rules::new(&options.target, &module.types);
    let mut marker =
        Marker { rules, constants: &mut module.constants, needs: &needs, members: Vec::new() };
    for (variable, data) in module.variables.iter_mut().filter(|(_, data)| !is_special(data)) {
        let Some(initializer) = data.initializer else { continue };
        let first = marker.members.len();
        data.initializer =
            Some(marker.mark(variable, initializer, 0, times[initializer.index()])?);
        for member in &marker.members[first..] {
            check_writable(&rules, options, data, member, marker.constants.ty(member.value))
                .map_err(|fault| fault.in_variable(&data.name))?;
        }
    }
    Ok(marker.members)
}

/// The alignment of a late member, if one atomic instruction can swap it.
fn atomic_align(types: &Types, variable: &VariableData, offset: u64, ty: Type) -> Option<Align> {
    let align = member_align(types, variable, offset);
    ((ty.is_pointer() || matches!(ty, Type::I32 | Type::I64)) && align.bytes() >= types.size(ty))
        .then_some(align)
}

fn member_align(types: &Types, variable: &VariableData, offset: u64) -> Align {
    variable.align.unwrap_or_else(|| types.align(variable.ty)).at_offset(offset)
}

fn check_writable(
    rules: &Rules<'_>,
    options: &Options,
    variable: &VariableData,
    member: &LateMember,
    ty: Type,
) -> Result<()> {
    let class = options.target.storage_class(variable.address_space.number());
    let problem = match class {
        Some(StorageClass::Workgroup | StorageClass::Input) => "is not in global memory",
        _ if variable.is_constant
            || atomic_align(rules.types, variable, member.offset, ty).is_some() =>
        {
            return Ok(());
        }
        _ => "is neither an aligned pointer nor a constant",
    };
    let offset = member.offset;
    let ty = rules.types.display(ty);
    Err(Fault::unsupported(format!(
        "the {ty} at offset {offset} of the initialiser is cyclic or is no SPIR-V constant, and \
         cannot be stored at run time because it {problem}"
    )))
}

struct Marker<'a> {
    rules: Rules<'a>,
    constants: &'a mut Dfg,
    needs: &'a [u32],
    members: Vec<LateMember>,
}

impl Marker<'_> {
    /// `value`, which is at `offset` in `variable`, with a marker for each member that is not known
    /// before `time`.
    fn mark(&mut self, variable: Variable, value: Value, offset: u64, time: u32) -> Result<Value> {
        let types = self.rules.types;
        let node = self.constants[value];
        if self.needs[value.index()] < time {
            return Ok(value);
        }
        if node.op == Op::Aggregate
            && (!node.ty.is_vector() || self.rules.is_stored_by_lanes(node.ty))
        {
            let mut members = self.constants.operands(value).to_vec();
            for (index, member) in (0..).zip(&mut members) {
                let offset = offset.wrapping_add(types.member_offset(node.ty, index).unwrap_or(0));
                *member = self.mark(variable, *member, offset, time)?;
            }
            return Ok(self.constants.aggregate(node.ty, &members));
        }
        if self.members.len() == MAX_MEMBERS {
            return Err(Fault::limit(format!(
                "more than {MAX_MEMBERS} members of variables must be initialised at run time"
            )));
        }
        self.members.push(LateMember { variable, offset, value });
        Ok(marker(self.constants, types, node.ty))
    }
}

fn marker(dfg: &mut Dfg, types: &Types, ty: Type) -> Value {
    match ty.address_space() {
        Some(space) if ty.is_pointer() => {
            let address = dfg.bits_constant(types.pointer_int(space), MARKER);
            dfg.push(Op::Cast(CastOp::IntToPtr), ty, Flags::empty(), &[address])
        }
        _ if ty.is_int() => dfg.bits_constant(ty, MARKER),
        _ => dfg.zero(ty),
    }
}

/// Adds the helper that stores the late members, and calls it wherever the module can be entered.
pub(super) fn defer(module: &mut Module, bodies: &mut Bodies, members: &[LateMember]) {
    if members.is_empty() {
        return;
    }
    let helper_body = build_helper(module, members);
    let helper = module
        .functions
        .push(FunctionData::internal(HELPER_NAME.into(), module.types.function(Type::VOID, &[])));
    let run_by_runtime: HashSet<Function> =
        Structors::BOTH.iter().flat_map(|list| list.functions(module)).collect();
    call_on_entry(module, bodies, helper, |function, data| {
        data.is_kernel() || !data.linkage.is_local() || run_by_runtime.contains(&function)
    });
    bodies.push((helper, helper_body));
    for member in members {
        module.variables[member.variable].is_constant = false;
    }
}

fn build_helper(module: &Module, members: &[LateMember]) -> Body {
    let types = &module.types;
    let mut body = Body::new(&[]);
    let mut copied = HashMap::new();
    let entry = body.append_block();
    let b = &mut Builder::new(&mut body, types, entry);
    for &LateMember { variable, offset, value } in members {
        let data = &module.variables[variable];
        let base = b
            .body
            .dfg
            .leaf(Op::Global(GlobalValue::Variable(variable)), Type::pointer(data.address_space));
        let pointer = b.byte_offset(base, offset);
        let value = b.body.dfg.import(&module.constants, value, &mut copied);
        let ty = b.ty(value);
        match atomic_align(types, data, offset, ty) {
            Some(align) => {
                let access =
                    Access { align, ordering: Some(Ordering::Monotonic), scope: SyncScope::Device };
                let operands = [pointer, marker(&mut b.body.dfg, types, ty), value];
                b.inst(
                    Op::CmpXchg(access, Ordering::Monotonic),
                    types.structure(&[ty, Type::I1]),
                    &operands,
                )
            }
            // The variable is constant, so every store is of the same value.
            None => b.store(value, pointer, member_align(types, data, offset)),
        };
    }
    b.ret(None);
    body
}
