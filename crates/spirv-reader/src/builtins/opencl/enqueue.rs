//! Device-side enqueue, as clang calls it.

use spirv_llc_ir::{Type, Value};
use spirv_llc_mc_desc::Opcode;

use crate::Result;
use crate::body::Decoder;
use crate::builtins::Sign::{Signed, Unsigned};
use crate::builtins::mangle::CType;
use crate::builtins::{Arg, Args};

impl Decoder<'_> {
    pub(super) fn enqueue(&mut self) -> Result<Option<Value>> {
        use Opcode as O;
        let (inst, ty) = (self.inst, self.result);
        let query = match inst.opcode {
            O::EnqueueKernel => return self.enqueue_kernel().map(Some),
            O::BuildNDRange => return self.range().map(Some),
            O::EnqueueMarker => {
                let mut args = self.signed_args(&inst.take::<2>()?, &[Unsigned])?;
                let [_, _, waited, made] = self.operands()?;
                for (events, qualifiers) in [(waited, "K"), (made, "")] {
                    let events = self.generic(events);
                    args.push(self.pointer_arg(
                        events,
                        CType::named("ocl_clkevent"),
                        qualifiers,
                    )?);
                }
                return self.call("enqueue_marker", &args, ty).map(Some);
            }
            O::CaptureEventProfilingInfo => {
                let mut args = self.signed_args(&inst.take::<3>()?, &[Signed])?;
                args[2] = self.pointer_arg(args[2].value, CType::void(), "")?;
                return self.call("capture_event_profiling_info", &args, ty).map(Some);
            }
            O::GetKernelWorkGroupSize => "work_group_size",
            O::GetKernelPreferredWorkGroupSizeMultiple => "preferred_work_group_size_multiple",
            O::GetKernelNDrangeSubGroupCount => "sub_group_count_for_ndrange",
            O::GetKernelNDrangeMaxSubGroupSize => "max_sub_group_size_for_ndrange",
            _ => return Ok(None),
        };
        let (range, &block) = inst.args.split_last_chunk().ok_or_else(|| inst.misfit())?;
        let mut values = Vec::new();
        for &range in range {
            values.push(self.in_memory(range)?);
        }
        values.extend(self.block_operands(block)?);
        self.call_unmangled(&format!("__get_kernel_{query}_impl"), &values, ty).map(Some)
    }

    /// The address of a value. LLVM's producers give that in the value's place.
    fn in_memory(&mut self, id: u32) -> Result<Value> {
        let value = self.value(id)?;
        let ty = self.ty(value);
        if ty.is_pointer() {
            return Ok(value);
        }
        let (slot, align) = (self.temporary(ty)?, self.types().align(ty));
        self.b().store(value, slot, align);
        Ok(slot)
    }

    /// A block's function and its literal. The literal itself starts with its size and alignment.
    fn block_operands(&mut self, [function, literal, _, _]: [u32; 4]) -> Result<[Value; 2]> {
        let [function, literal] = [self.value(function)?, self.value(literal)?];
        Ok([self.generic(function), self.generic(literal)])
    }

    /// `ndrange_1D` and its kin take the offset first, and several dimensions by their address.
    fn range(&mut self) -> Result<Value> {
        let [global, local, offset] = self.inst.take()?;
        let dimensions = self.range_dimensions()?;
        let size = CType::number(self.size_type(), Unsigned);
        let mut args = Args::new();
        for id in [offset, global, local] {
            args.push(if dimensions == 1 {
                Arg { value: self.value(id)?, c_type: size.clone() }
            } else {
                let sizes = self.in_memory(id)?;
                self.pointer_arg(sizes, size.clone(), "K")?
            });
        }
        self.call_for_struct(&format!("ndrange_{dimensions}D"), &args)
    }

    fn enqueue_kernel(&mut self) -> Result<Value> {
        let inst = self.inst;
        let [queue, flags, range, count, waited, made, block @ ..] = inst.take::<10>()?;
        let local_sizes = inst.rest(10);
        let is_null =
            |id| self.cx.index.definition(id).is_some_and(|it| it.opcode == Opcode::ConstantNull);
        let has_events = self.cx.bits(count) != Some(0) || !is_null(made);

        let mut values = vec![self.value(queue)?, self.value(flags)?, self.in_memory(range)?];
        if has_events {
            values.extend(self.values(&[count, waited, made])?);
        }
        values.extend(self.block_operands(block)?);
        if !local_sizes.is_empty() {
            let (size, types) = (self.size_type(), self.types());
            let sizes = self.temporary(types.array(size, local_sizes.len() as u64))?;
            for (position, &id) in (0..).zip(local_sizes) {
                let given = self.value(id)?;
                let mut b = self.b();
                let bytes = match b.ty(given).is_pointer() {
                    true => b.load(size, given, types.align(size)),
                    false => b.zext_or_trunc(given, size),
                };
                let place = b.byte_offset(sizes, position * types.size(size));
                b.store(bytes, place, types.align(size));
            }
            values.extend([self.b().i32(local_sizes.len() as u32), sizes]);
        }
        let name = match (has_events, local_sizes.is_empty()) {
            (false, true) => "__enqueue_kernel_basic",
            (false, false) => "__enqueue_kernel_varargs",
            (true, true) => "__enqueue_kernel_basic_events",
            (true, false) => "__enqueue_kernel_events_varargs",
        };
        self.call_unmangled(name, &values, Type::I32)
    }
}
