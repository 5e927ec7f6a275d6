//! A function as it leaves the stages that rewrite it.

use spirv_llc_ir::{Body, Function, GlobalValue, Module, Op, OpKinds, Types, Variable};

use crate::emit::fragment::FinishedFragment;
use crate::emit::pointee_types::Constraints;
use crate::target::spirv_op::SpirvOp;
use crate::target::structure::Structure;

/// A function that is ready for the selector, with what was gathered while its body was in the
/// cache.
pub(crate) struct Lowered {
    pub(crate) function: Function,
    pub(crate) body: Body,
    pub(crate) structure: Structure,
    pub(crate) constraints: Constraints,
    pub(crate) references: References,
    /// Its words, if it was selected as soon as it was lowered. The body is then empty.
    pub(crate) selected: Option<Box<FinishedFragment>>,
}

impl Lowered {
    /// A function that has no merge instructions, calls no kernel and takes no function's address.
    pub(crate) fn new(types: &Types, function: Function, body: Body) -> Self {
        let constraints = Constraints::collect(types, function, &body);
        Self {
            function,
            body,
            structure: Structure::new(),
            constraints,
            references: References::default(),
            selected: None,
        }
    }
}

/// How one body names functions and variables.
#[derive(Default)]
pub(crate) struct References {
    pub(crate) called_kernels: Vec<Function>,
    /// The kernels that it launches from the device.
    pub(crate) enqueued: Vec<Function>,
    /// The functions whose address it takes.
    pub(crate) addressed: Vec<Function>,
    pub(crate) has_calls: bool,
    pub(crate) variables: Vec<Variable>,
}

impl References {
    pub(crate) fn of(module: &Module, body: &Body) -> Self {
        // A helper is not in the module yet, and is no kernel.
        let is_kernel =
            |function| module.functions.get(function).is_some_and(|data| data.is_kernel());
        let mut references = Self::default();
        if !body.dfg.may_have(OpKinds::CALL | OpKinds::GLOBAL | OpKinds::TARGET) {
            return references;
        }
        for (_, node) in body.dfg.iter() {
            match node.op {
                Op::Call(callee) => {
                    references.has_calls = true;
                    references.called_kernels.extend(is_kernel(callee).then_some(callee));
                }
                Op::CallIndirect(_) => references.has_calls = true,
                Op::Global(GlobalValue::Variable(variable)) => references.variables.push(variable),
                Op::Global(GlobalValue::Function(function)) => references.addressed.push(function),
                Op::Target(op) if let SpirvOp::FunctionId(kernel) = SpirvOp::decode(op) => {
                    references.enqueued.push(kernel);
                }
                _ => {}
            }
        }
        references
    }

    pub(crate) fn names_a_function(&self) -> bool {
        self.has_calls || !self.addressed.is_empty() || !self.enqueued.is_empty()
    }
}
