//! Members of initialisers that SPIR-V cannot write as constants: an address that closes a cycle,
//! since a variable must be declared before it is named, and an expression on an illegal type.
//!
//! Such a member starts as a marker. Every kernel and exported function first calls a helper that
//! swaps each marker for its value, atomically, so that a later launch leaves alone what the
//! program has stored since.
//!
//! In a whole program, the address of any variable that is written is late too, since PoCL loses
//! those that are inside a struct. There may be many, so one work-item stores them all, as it would
//! run a constructor.

use hashbrown::{HashMap, HashSet};
use spirv_llc_ir::{
    Access, Align, Body, Builder, CastOp, Dfg, EntityRef, Flags, Function, FunctionData,
    GlobalValue, Module, Op, Ordering, SyncScope, Type, Types, Value, Variable, VariableData,
};
use spirv_llc_mc_desc::StorageClass;
use spirv_llc_transforms::structors::Structors;

use super::{Bodies, call_on_entry, construction, initializers, is_special};
use crate::support::error::{Fault, Result};
use crate::support::options::Options;
use crate::target::rules::Rules;
use crate::target::spaces;

/// No address that a program holds: it is odd, and outside the halves of the address space that are
/// in use.
const MARKER: u64 = 0xA5C3_96E1_F0D2_B487;
const HELPER_NAME: &str = "spirv_llc.initialize_variables";
const STORING_NAME: &str = "spirv_llc.store_addresses";
const STORING_ONCE_NAMES: [&str; 2] = ["spirv_llc.store_addresses_once", "spirv_llc.storing_state"];
/// Constants share their parts, so a small module can describe any number of members.
const MAX_MEMBERS: usize = 1 << 20;

/// A part of a variable that is initialised at run time.
pub(super) struct LateMember {
    pub(super) variable: Variable,
    offset: u64,
    value: Value,
}

/// Whether one work-item can store a variable's late members, since nothing else can have touched
/// it.
fn is_stored_once(variable: &VariableData, options: &Options) -> bool {
    options.is_whole_program()
        && variable.linkage.is_local()
        && ![spaces::UNIFORM_CONSTANT, spaces::WORKGROUP].contains(&variable.address_space)
}

/// Whether `OpSpecConstantOp` can compute a node from legal constants.
fn is_expressible(rules: &Rules<'_>, constants: &Dfg, value: Value) -> bool {
    let is_plain =
        |ty: Type| rules.is_core_int(ty) && rules.memory_type(ty) == ty || ty.is_pointer();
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
    /// In a whole program: the same, where the address of a variable that is written is never
    /// known.
    strict_needs: Vec<u32>,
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
        let mut strict_needs = Vec::new();
        if options.is_whole_program() {
            strict_needs.clone_from(&needs);
            for value in initializers::postorder(module, initializer_of) {
                let op = module.constants[value].op;
                // An initialiser that has not come up yet is part of a cycle.
                let has_late_member = initializer_of(op).map(Value::index).is_some_and(|own| {
                    times[own] > times[value.index()] || strict_needs[own] >= times[own]
                });
                let is_writable = matches!(op, Op::Global(GlobalValue::Variable(variable))
                    if !module.variables[variable].is_constant);
                let mut operands = module.constants.operands(value).iter();
                if has_late_member
                    || is_writable
                    || operands.any(|operand| strict_needs[operand.index()] == u32::MAX)
                {
                    strict_needs[value.index()] = u32::MAX;
                }
            }
        }
        Self { times, needs, strict_needs }
    }

    /// The needs that count in the initialiser of `variable`.
    fn needs_in(&self, variable: &VariableData, options: &Options) -> &[u32] {
        if is_stored_once(variable, options) { &self.strict_needs } else { &self.needs }
    }
}

/// Whether [`find`] would find any.
pub(super) fn is_needed(module: &Module, options: &Options) -> bool {
    let schedule = Schedule::of(module, options);
    module.variables.values().filter(|data| !is_special(data)).any(|data| {
        data.initializer.is_some_and(|initializer| {
            schedule.needs_in(data, options)[initializer.index()]
                >= schedule.times[initializer.index()]
        })
    })
}

/// Finds the late members, and leaves markers in their places.
pub(super) fn find(module: &mut Module, options: &Options) -> Result<Vec<LateMember>> {
    let schedule = Schedule::of(module, options);
    let rules = Rules::new(&options.target, &module.types);
    let mut marker = Marker {
        rules,
        constants: &mut module.constants,
        needs: &schedule.needs,
        members: Vec::new(),
    };
    for (variable, data) in module.variables.iter_mut().filter(|(_, data)| !is_special(data)) {
        let Some(initializer) = data.initializer else { continue };
        let first = marker.members.len();
        marker.needs = schedule.needs_in(data, options);
        data.initializer =
            Some(marker.mark(variable, initializer, 0, schedule.times[initializer.index()])?);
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
            || is_stored_once(variable, options)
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

/// Adds the helpers that store the late members, and calls them wherever the module can be entered.
pub(super) fn defer(
    module: &mut Module,
    bodies: &mut Bodies,
    members: &[LateMember],
    options: &Options,
) {
    let (once, always): (Vec<&LateMember>, Vec<&LateMember>) = members
        .iter()
        .partition(|member| is_stored_once(&module.variables[member.variable], options));
    let mut helpers = Vec::new();
    if !always.is_empty() {
        helpers.push(add_helper(module, bodies, HELPER_NAME, &always, options));
    }
    if !once.is_empty() {
        let storing = add_helper(module, bodies, STORING_NAME, &once, options);
        helpers.push(construction::add_once(module, bodies, STORING_ONCE_NAMES, &[storing]));
    }
    let run_by_runtime: HashSet<Function> =
        Structors::BOTH.iter().flat_map(|list| list.functions(module)).collect();
    for helper in helpers {
        call_on_entry(module, bodies, helper, |function, data| {
            data.is_kernel() || !data.linkage.is_local() || run_by_runtime.contains(&function)
        });
    }
    for member in members {
        module.variables[member.variable].is_constant = false;
    }
}

fn add_helper(
    module: &mut Module,
    bodies: &mut Bodies,
    name: &str,
    members: &[&LateMember],
    options: &Options,
) -> Function {
    let signature = module.types.function(Type::VOID, &[]);
    let helper = module.functions.push(FunctionData::internal(name.into(), signature));
    bodies.push((helper, build_helper(module, members, options)));
    helper
}

fn build_helper(module: &Module, members: &[&LateMember], options: &Options) -> Body {
    let types = &module.types;
    let mut body = Body::new(&[]);
    let mut copied = HashMap::new();
    let entry = body.append_block();
    let b = &mut Builder::new(&mut body, types, entry);
    for &&LateMember { variable, offset, value } in members {
        let data = &module.variables[variable];
        let base = b
            .body
            .dfg
            .leaf(Op::Global(GlobalValue::Variable(variable)), Type::pointer(data.address_space));
        let pointer = b.byte_offset(base, offset);
        let value = b.body.dfg.import(&module.constants, value, &mut copied);
        let ty = b.ty(value);
        match atomic_align(types, data, offset, ty).filter(|_| !is_stored_once(data, options)) {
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
            // There is one store, or the variable is constant and every store is of one value.
            None => b.store(value, pointer, member_align(types, data, offset)),
        };
    }
    b.ret(None);
    body
}
