//! Builtin variables, as the work-item functions that read them.
//!
//! ```text
//! %id = OpLoad %v3ulong %GlobalInvocationId    %x = call i64 @_Z13get_global_idj(i32 0)
//!                                              … likewise for 1 and 2, then a vector of the three
//! ```

use spirv_llc_ir::{FunctionFlags, Type, Value};
use spirv_llc_mc_desc::BuiltIn;

use super::Sign;
use crate::Result;
use crate::body::{Decoder, variable_parts};

const WORK_ITEM_FUNCTIONS: [(BuiltIn, &str); 22] = [
    (BuiltIn::GlobalInvocationId, "get_global_id"),
    (BuiltIn::GlobalSize, "get_global_size"),
    (BuiltIn::GlobalOffset, "get_global_offset"),
    (BuiltIn::GlobalLinearId, "get_global_linear_id"),
    (BuiltIn::LocalInvocationId, "get_local_id"),
    (BuiltIn::LocalInvocationIndex, "get_local_linear_id"),
    (BuiltIn::WorkgroupSize, "get_local_size"),
    (BuiltIn::EnqueuedWorkgroupSize, "get_enqueued_local_size"),
    (BuiltIn::WorkgroupId, "get_group_id"),
    (BuiltIn::NumWorkgroups, "get_num_groups"),
    (BuiltIn::WorkDim, "get_work_dim"),
    (BuiltIn::SubgroupId, "get_sub_group_id"),
    (BuiltIn::SubgroupSize, "get_sub_group_size"),
    (BuiltIn::SubgroupLocalInvocationId, "get_sub_group_local_id"),
    (BuiltIn::SubgroupMaxSize, "get_max_sub_group_size"),
    (BuiltIn::NumSubgroups, "get_num_sub_groups"),
    (BuiltIn::NumEnqueuedSubgroups, "get_enqueued_num_sub_groups"),
    (BuiltIn::SubgroupEqMask, "get_sub_group_eq_mask"),
    (BuiltIn::SubgroupGeMask, "get_sub_group_ge_mask"),
    (BuiltIn::SubgroupGtMask, "get_sub_group_gt_mask"),
    (BuiltIn::SubgroupLeMask, "get_sub_group_le_mask"),
    (BuiltIn::SubgroupLtMask, "get_sub_group_lt_mask"),
];

impl Decoder<'_> {
    /// The value of a builtin variable that holds a `ty`.
    pub(crate) fn read_builtin_variable(&mut self, builtin: BuiltIn, ty: Type) -> Result<Value> {
        self.inst.ensure(ty.scalar_bits().is_some() && builtin.availability().is_some())?;
        let row = WORK_ITEM_FUNCTIONS.iter().find(|row| row.0 == builtin);
        let (name, sign) = match row.filter(|_| self.cx.options.calls_opencl()) {
            Some(row) => (row.1.to_owned(), Sign::Unsigned),
            None => (format!("__spirv_BuiltIn{builtin}"), Sign::Signed),
        };
        // Only those with a lane for each dimension have three.
        if ty.lanes() != 3 {
            return self.call_with(FunctionFlags::READ_NONE, &name, &[], ty);
        }
        let mut lanes = Vec::new();
        for dimension in 0..3 {
            let dimension = self.int_arg(dimension, sign);
            lanes.push(self.call_with(
                FunctionFlags::READ_NONE,
                &name,
                &[dimension],
                ty.scalar(),
            )?);
        }
        Ok(self.b().vector(&lanes))
    }

    /// The address of a private copy, for any use of the variable but a plain load.
    pub(super) fn copy_builtin_variable(&mut self) -> Result<Value> {
        let inst = self.inst;
        let builtin = self.cx.called_variable(inst.result).ok_or_else(|| inst.misfit())?;
        let (ty, _) = variable_parts(self.cx, inst)?;
        let value = self.read_builtin_variable(builtin, ty)?;
        let (copy, align) = (self.temporary(ty)?, self.types().align(ty));
        self.b().store(value, copy, align);
        Ok(copy)
    }
}
