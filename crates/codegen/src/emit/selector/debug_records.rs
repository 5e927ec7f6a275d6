//! What the selector tells debug info: where each instruction comes from, and which id holds each
//! variable.

use spirv_llc_ir::{EntityRef, Op, Type, Value};

use super::Selector;
use crate::emit::debug_info::{Holder, Tracker};
use crate::emit::fragment::Ref;
use crate::target::spirv_type::TargetKind;

impl Selector<'_, '_> {
    /// Emits what goes before an instruction, or in place of a debug record.
    #[inline(never)]
    pub(super) fn describe(&mut self, tracker: &mut Tracker<'_>, inst: Value) {
        let Some(location) = self.body.locations[inst] else { return };
        match self.dfg[inst].op {
            // Nothing may come before a phi or a variable, and the others may emit nothing.
            Op::Phi(_) | Op::Alloca(..) | Op::Freeze | Op::Unreachable => {}
            Op::Debug(record) => {
                let holder = self.dfg.operands(inst).first().and_then(|&value| self.holder(value));
                tracker.record(self.out, self.block, location, record, holder);
            }
            _ => tracker.locate(self.out, self.block, location),
        }
    }

    /// The id of a value, unless naming it would ask more of the device than the code does.
    fn holder(&mut self, value: Value) -> Option<Holder> {
        let node = self.dfg[value];
        let is_free = |ty: Type| match ty.scalar() {
            _ if ty.lanes() > 4 => false,
            Type::I1 | Type::I32 | Type::FLOAT => true,
            Type::I8 | Type::I16 => self.program.target.is_opencl(),
            lane => {
                self.program.target.is_opencl()
                    && lane == self.types.pointer_int(Default::default())
            }
        };
        let id = self.values[value.index()].id;
        match node.op {
            Op::Int(_) | Op::Float(_) | Op::Data(_) => {
                is_free(node.ty).then(|| Holder::Value(self.value(value)))
            }
            op if op.is_constant() || id == Ref::NONE => None,
            // Only image instructions may use one.
            _ if TargetKind::of(self.types, node.ty) == Some(TargetKind::SampledImage) => None,
            Op::Alloca(..) if self.space(value) == self.stack_space() => Some(Holder::Variable(id)),
            Op::Param(_) => Some(Holder::Variable(id)),
            _ => Some(Holder::Value(id)),
        }
    }
}
