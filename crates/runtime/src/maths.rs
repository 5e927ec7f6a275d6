//! The maths library: OpenCL's functions of `float` and of `double`, in Vulkan's arithmetic.
//!
//! `library/maths` has the source. Each routine is a module of its own, which is read when it is
//! first needed. It takes and gives numbers and vectors, and may call other routines.

use std::sync::OnceLock;

use spirv_llc_ir::{Body, EntityRef, Function, FunctionType, Module};
use spirv_llc_ir_reader::ReadModule;
use spirv_llc_linker::Importer;

use crate::read_library;

/// Each routine's name and IR, in order of name.
type Table = &'static [(&'static str, &'static str)];
type Slot = OnceLock<Box<ReadModule<'static>>>;

const SINGLE: Table = include!("generated/maths_f32.rs");
const DOUBLE: Table = include!("generated/maths_f64.rs");
static READ_SINGLE: [Slot; SINGLE.len()] = [const { Slot::new() }; SINGLE.len()];
static READ_DOUBLE: [Slot; DOUBLE.len()] = [const { Slot::new() }; DOUBLE.len()];

/// The type that a routine computes in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `float`.
    Single,
    /// `double`.
    Double,
}

impl Precision {
    fn library(self) -> (Table, &'static [Slot]) {
        match self {
            Self::Single => (SINGLE, &READ_SINGLE),
            Self::Double => (DOUBLE, &READ_DOUBLE),
        }
    }
}

/// One function of the maths library.
#[derive(Clone, Copy)]
pub struct MathsRoutine {
    precision: Precision,
    read: &'static ReadModule<'static>,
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
        let (table, slots) = precision.library();
        let index = table.binary_search_by_key(&name, |&(name, _)| name).ok()?;
        let read = slots[index].get_or_init(|| Box::new(read_library(table[index].1.as_bytes())));
        Some(Self { precision, read })
    }

    /// Its module defines it, and then declares what it calls.
    fn function() -> Function {
        Function::new(0)
    }

    /// Its name, with a suffix for its precision.
    pub fn full_name(self) -> String {
        let bits = if self.precision == Precision::Single { 32 } else { 64 };
        format!("{}_f{bits}", self.read.module.functions[Self::function()].name)
    }

    /// Its types, which mean the same in every module.
    pub fn signature(self) -> &'static FunctionType {
        self.read.module.signature(Self::function())
    }

    /// Its code, as a body of `module` but for the calls, which [`callee`](Self::callee) explains.
    pub fn body(self, module: &Module) -> Body {
        let decoded = self.read.bodies.decode(&self.read.module, Self::function());
        let mut body = decoded.expect("the library is valid IR");
        Importer::leaving_callees().import_body(&self.read.module, module, &mut body);
        body
    }

    /// What a call in its body means.
    pub fn callee(self, function: Function) -> Callee {
        match &*self.read.module.functions[function].name {
            "device_quotient" => Callee::Quotient,
            "device_rsqrt" => Callee::InverseRoot,
            "device_high_product" => Callee::HighProduct,
            name => {
                Callee::Routine(Self::named(name, self.precision).expect("the library is whole"))
            }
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
            for &(name, _) in precision.library().0 {
                let routine = MathsRoutine::named(name, precision).unwrap();
                let module = &routine.read.module;
                let function = MathsRoutine::function();
                assert_eq!(&*module.functions[function].name, name);
                assert!(module.variables.is_empty());
                let body = routine.read.bodies.decode(module, function).unwrap();
                verify_body(module, function, &body).unwrap();
                for node in body.insts().map(|inst| &body.dfg[inst]) {
                    let types = [Type::VOID, Type::I1, Type::I32, real];
                    assert!(types.contains(&node.ty.scalar()), "{name}");
                    match node.op {
                        // These expand to integers as wide as their floats.
                        Op::Intrinsic(Intrinsic::IsFpClass | Intrinsic::CopySign) => {
                            assert_eq!(precision, Precision::Single, "{name}");
                        }
                        Op::Call(callee) => {
                            if let Callee::Routine(called) = routine.callee(callee) {
                                assert_eq!(called.signature(), module.signature(callee), "{name}");
                            }
                        }
                        _ => {}
                    }
                }
            }
        }
    }
}
