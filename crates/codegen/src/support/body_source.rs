//! Where bodies come from. The code generator knows no reader.

use spirv_llc_ir::{Body, Function, Module};

/// Gives the bodies of a module's functions, on any thread.
pub trait BodySource: Sync {
    /// The body of a function that `module` defines.
    fn decode(
        &self,
        module: &Module,
        function: Function,
    ) -> Result<Body, Box<dyn std::error::Error + Send + Sync>>;

    /// Roughly how many instructions a function has.
    fn size_hint(&self, function: Function) -> usize;
}
