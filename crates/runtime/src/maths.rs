//! The maths library: OpenCL's functions of `float` and of `double`, in Vulkan's arithmetic.
//!
//! `library/maths` has the source. Each type has its own file of IR, which is read when a module
//! first needs it. A routine takes and gives numbers and vectors, and may call others.

use std::sync::LazyLock;

use spirv_llc_ir::{Body, Function, FunctionType, Module};
use spirv_llc_ir_reader::ReadModule;
use spirv_llc_linker::Importer;

use crate::read_library;

static SINGLE: LazyLock<ReadModule<'static>> =
    LazyLock::new(|| read_library(include_bytes!("generated/maths_f32.ll")));
static DOUBLE: LazyLock<ReadModule<'static>> =
    LazyLock::new(|| read_library(include_bytes!("generated/maths_f64.ll")));

/// The type that a routine computes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `float`.
    Single,
    /// `double`.
    Double,
}

impl Precision {
    fn library(self) -> &'static ReadModule<'static> {
        match self {
            Self::Single => &SINGLE,
            Self::Double => &DOUBLE,
        }
    }
}

/// One function of the maths library.
#[derive(Clone, Copy)]
pub struct MathsRoutine {
    precision: Precision,
    function: Function,
}

/// What a routine calls.
pub enum Callee {
    /// Another routine.
    Routine(MathsRoutine),
    /// The device's division, which is only as precise as Vulkan promises.
    Quotient,
    /// Likewise its reciprocal square root.
    InverseRoot,
    /// The high half of the product of two unsigned 32-bit integers.
    HighProduct,
}

impl MathsRoutine {
    /// The routine of this name.
    pub fn named(name: &str, precision: Precision) -> Option<Self> {
        let mut functions = precision.library().module.functions.iter();
        let (function, _) = functions.find(|(_, data)| data.is_defined && &*data.name == name)?;
        Some(Self { precision, function })
    }

    fn module(self) -> &'static Module {
        &self.precision.library().module
    }

    /// Its name, with a suffix for its precision.
    pub fn full_name(self) -> String {
        let bits = if self.precision == Precision::Single { 32 } else { 64 };
        format!("{}_f{bits}", self.module().functions[self.function].name)
    }

    /// Its types, which mean the same in every module.
    pub fn signature(self) -> &'static FunctionType {
        self.module().signature(self.function)
    }

    /// Its code, as a body of `module` but for the calls, which [`callee`](Self::callee) explains.
    pub fn body(self, module: &Module) -> Body {
        let decoded = self.precision.library().bodies.decode(self.module(), self.function);
        let mut body = decoded.expect("the library is valid IR");
        Importer::leaving_callees().import_body(self.module(), module, &mut body);
        body
    }

    /// What a call in its body means.
    pub fn callee(self, function: Function) -> Callee {
        match &*self.module().functions[function].name {
            "device_quotient" => Callee::Quotient,
            "device_rsqrt" => Callee::InverseRoot,
            "device_high_product" => Callee::HighProduct,
            _ => Callee::Routine(Self { function, ..self }),
        }
    }
}

#[cfg(test)]
mod tests {
    use spirv_llc_ir::{Intrinsic, Op, Type, verify_body};

    use super::{Callee, MathsRoutine, Precision};

    #[test]
    fn each_routine_is_valid_and_needs_no_other_type() {
        for (precision, real) in
            [(Precision::Single, Type::FLOAT), (Precision::Double, Type::DOUBLE)]
        {
            let library = precision.library();
            let module = &library.module;
            assert!(module.variables.is_empty());
            for (function, data) in module.functions.iter().filter(|(_, data)| data.is_defined) {
                let body = library.bodies.decode(module, function).unwrap();
                verify_body(module, function, &body).unwrap();
                for node in body.insts().map(|inst| &body.dfg[inst]) {
                    let types = [Type::VOID, Type::I1, Type::I32, real];
                    assert!(types.contains(&node.ty.scalar()), "{}", data.name);
                    match node.op {
                        // These expand to integers as wide as their floats.
                        Op::Intrinsic(Intrinsic::IsFpClass | Intrinsic::CopySign) => {
                            assert_eq!(precision, Precision::Single, "{}", data.name);
                        }
                        Op::Call(callee) => {
                            let meaning = MathsRoutine { precision, function }.callee(callee);
                            let is_routine = matches!(meaning, Callee::Routine(_));
                            assert_eq!(is_routine, module.functions[callee].is_defined);
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}
