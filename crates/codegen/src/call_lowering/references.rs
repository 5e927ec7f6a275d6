//! How one body names functions, where that changes their outside.

use spirv_llc_ir::{Body, Function, GlobalValue, Op};

use crate::context::Context;
use crate::spirv_op::SpirvOp;

#[derive(Default)]
pub(crate) struct References {
    pub(super) called_kernels: Vec<Function>,
    /// The kernels that it launches from the device.
    pub(super) enqueued: Vec<Function>,
    /// The functions whose address it takes.
    pub(super) addressed: Vec<Function>,
}

impl References {
    pub(crate) fn of(cx: Context<'_>, body: &Body) -> Self {
        let mut references = Self::default();
        for (_, node) in body.dfg.iter() {
            match node.op {
                Op::Call(callee) if cx.function(callee).is_kernel() => references.called_kernels.push(callee),
                Op::Global(GlobalValue::Function(function)) => references.addressed.push(function),
                Op::Target(op) if let SpirvOp::FunctionId(kernel) = SpirvOp::decode(op) => {
                    references.enqueued.push(kernel);
                }
                _ => {}
            }
        }
        references
    }
}
