//! IR as text, with SPIR-V's own instructions by name.

use spirv_llc_ir::{Body, Function, Module, display_function, display_inst};

use crate::support::error::{Error, Fault, SourcePlace};
use crate::target::spirv_op::SpirvOp;

/// A function as text.
pub(crate) fn function_text(module: &Module, function: Function, body: &Body) -> String {
    display_function(module, function, body, &|op| SpirvOp::decode(op).name(&module.types))
        .to_string()
}

impl Fault {
    /// Names the function that it is in, and describes its instruction.
    pub(crate) fn locate(self, module: &Module, function: &str, body: &Body) -> Box<Error> {
        let (mut error, inst) = self.into_parts();
        error.function = Some(function.into());
        if let Some(inst) = inst {
            error.instruction = Some(
                display_inst(module, body, inst, &|op| SpirvOp::decode(op).name(&module.types))
                    .to_string(),
            );
            error.place = body.locations[inst]
                .and_then(|location| SourcePlace::of(&module.metadata, location));
        }
        Box::new(error)
    }
}
