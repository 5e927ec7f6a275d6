//! OpenCL's work-item values, from the fewer that Vulkan has and from specialisation constants.
//!
//! ```text
//! %n = load <3 x i32>, GlobalSize    %groups = load <3 x i32>, NumWorkgroups
//!                                    %n = mul %groups, <the constants of the group's size>
//! ```

use spirv_llc_ir::{
    BinaryOp, Body, Builder, Dfg, Edit, Function, IntPredicate, Module, Op, Type, Value,
};
use spirv_llc_mc_desc::BuiltIn;
use spirv_llc_transforms::{Bodies, limits};

use super::memory::Memory;
use crate::lower::builtins::work_items;
use crate::support::error::Result;
use crate::target::module_info::ModuleInfo;
use crate::target::reflection::{Kernel, Reflection};
use crate::target::spirv_op::{SpirvBuilder, SpirvOp};

/// The values that depend on the size of the work-group.
const SIZED: [BuiltIn; 5] = [
    BuiltIn::WorkgroupSize,
    BuiltIn::EnqueuedWorkgroupSize,
    BuiltIn::GlobalSize,
    BuiltIn::GlobalLinearId,
    BuiltIn::SubgroupSize,
];

pub(crate) fn run(
    module: &Module,
    bodies: &mut Bodies,
    memory: &mut Memory,
    info: &mut ModuleInfo,
) -> Result<()> {
    let Some(reflection) = &mut info.reflection else { return Ok(()) };
    let kernels: Vec<(Function, Option<[u32; 3]>)> = (info.entry_points.iter())
        .zip(&reflection.kernels)
        .map(|(entry, kernel)| (entry.function, kernel.required_size))
        .collect();
    let own_sizes: hashbrown::HashMap<_, _> = kernels.into_iter().collect();
    let common_size = common_size(&reflection.kernels);

    // The constants give the size of every entry point of a module, or of none.
    let needs_size = |body: &Body| {
        body.insts().any(|inst| loaded(&body.dfg, inst).is_some_and(|read| SIZED.contains(&read)))
    };
    let shares_size = || {
        bodies.iter().any(|(function, body)| !own_sizes.contains_key(function) && needs_size(body))
    };
    if own_sizes.values().any(Option::is_none) || common_size.is_none() && shares_size() {
        reflection.workgroup_size_ids = Some([(); 3].map(|()| memory.take_constant_id()));
    }

    for (function, body) in bodies {
        let size = own_sizes.get(function).copied().flatten().or(common_size);
        let mut launch = Launch { memory, reflection, size };
        let is_wanted = |dfg: &Dfg, inst| loaded(dfg, inst).is_some();
        limits::rewrite(&module.types, body, is_wanted, |b, load| -> Result<Edit> {
            let builtin = loaded(&b.body.dfg, load).expect("only such loads are visited");
            Ok(launch.compute(b, builtin).map_or(Edit::Keep, Edit::Replace))
        })?;
    }
    Ok(())
}

/// The size that every kernel requires, if there is one.
fn common_size(kernels: &[Kernel]) -> Option<[u32; 3]> {
    let first = kernels.first()?.required_size;
    first.filter(|_| kernels.iter().all(|kernel| kernel.required_size == first))
}

/// The builtin variable that an instruction loads.
fn loaded(dfg: &Dfg, inst: Value) -> Option<BuiltIn> {
    let (Op::Load(_), &[pointer]) = (dfg[inst].op, dfg.operands(inst)) else { return None };
    if let SpirvOp::BuiltIn(builtin, _) = SpirvOp::of(dfg, pointer)? { Some(builtin) } else { None }
}

struct Launch<'a> {
    memory: &'a mut Memory,
    reflection: &'a mut Reflection,
    /// The size of the work-group, if this function runs with only one.
    size: Option<[u32; 3]>,
}

impl Launch<'_> {
    /// `None` for a value that means the same in Vulkan.
    fn compute(&mut self, b: &mut Builder<'_>, builtin: BuiltIn) -> Option<Value> {
        let triple = Type::I32.vector(3);
        Some(match builtin {
            BuiltIn::GlobalInvocationId => {
                let id = work_items::load(b, builtin, triple);
                let offset = self.global_offset(b);
                b.add(id, offset)
            }
            BuiltIn::GlobalOffset => self.global_offset(b),
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => self.workgroup_size(b),
            BuiltIn::GlobalSize => self.global_size(b),
            BuiltIn::GlobalLinearId => {
                let id = work_items::load(b, BuiltIn::GlobalInvocationId, triple);
                let size = self.global_size(b);
                let outermost = b.extract_lane(id, 2);
                [1, 0].into_iter().fold(outermost, |outer, axis| {
                    let [id, size] = [id, size].map(|vector| b.extract_lane(vector, axis));
                    let start = b.mul(outer, size);
                    b.add(start, id)
                })
            }
            BuiltIn::WorkDim => {
                let memory = &mut *self.memory;
                let id =
                    self.reflection.work_dim_id.get_or_insert_with(|| memory.take_constant_id());
                b.specialized(*id, 3)
            }
            BuiltIn::SubgroupMaxSize => work_items::load(b, BuiltIn::SubgroupSize, Type::I32),
            BuiltIn::SubgroupSize => self.own_subgroup_size(b),
            BuiltIn::NumEnqueuedSubgroups => work_items::load(b, BuiltIn::NumSubgroups, Type::I32),
            _ => return None,
        })
    }

    fn global_offset(&mut self, b: &mut Builder<'_>) -> Value {
        let take_ids = || [(); 3].map(|()| self.memory.take_constant_id());
        let ids = self.reflection.global_offset_ids.get_or_insert_with(take_ids);
        let lanes = ids.map(|id| b.specialized(id, 0));
        b.vector(&lanes)
    }

    fn workgroup_size(&self, b: &mut Builder<'_>) -> Value {
        match (self.size, self.reflection.workgroup_size_ids) {
            (None, Some(ids)) => {
                let lanes = ids.map(|id| b.specialized(id, 1));
                b.vector(&lanes)
            }
            (size, _) => {
                let lanes = size.unwrap_or([1; 3]).map(|lane| b.i32(lane));
                b.body.dfg.aggregate(Type::I32.vector(3), &lanes)
            }
        }
    }

    fn global_size(&self, b: &mut Builder<'_>) -> Value {
        let groups = work_items::load(b, BuiltIn::NumWorkgroups, Type::I32.vector(3));
        let size = self.workgroup_size(b);
        b.mul(groups, size)
    }

    /// In OpenCL, the last sub-group of a work-group counts only the work-items that it has.
    fn own_subgroup_size(&self, b: &mut Builder<'_>) -> Value {
        let [full, id] = [BuiltIn::SubgroupSize, BuiltIn::SubgroupId]
            .map(|builtin| work_items::load(b, builtin, Type::I32));
        let size = self.workgroup_size(b);
        let total = b.fold_lanes(BinaryOp::Mul, size);
        let before = b.mul(id, full);
        let rest = b.sub(total, before);
        let is_partial = b.icmp(IntPredicate::Ult, rest, full);
        b.select(is_partial, rest, full)
    }
}
