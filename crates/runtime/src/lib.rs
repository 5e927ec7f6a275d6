//! The routines that a device lacks, as LLVM IR. Internal to `spirv-llc`: this API may change in
//! any release.
//!
//! `library/` has their source, which `cargo xtask gen` compiles to `generated/library.ll`. Each
//! routine is one function that calls no other and names no variable, so using it costs the reading
//! of its own body. [`maths`] is a library apart.

pub mod maths;

use std::sync::LazyLock;

use spirv_llc_ir::{AddressSpace, Body, DataLayout, Module, Type};
use spirv_llc_ir_reader::{ReadModule, ReadOptions, read};
use spirv_llc_linker::Importer;

/// The address spaces that stand for those of a routine's first and second pointers. See
/// `library/strings.c`.
const PLACEHOLDERS: [AddressSpace; 2] = [AddressSpace::new(64), AddressSpace::new(65)];

static LIBRARY: LazyLock<ReadModule<'static>> =
    LazyLock::new(|| read_library(include_bytes!("generated/library.ll")));

fn read_library(text: &'static [u8]) -> ReadModule<'static> {
    let options = ReadOptions {
        debug_info: false,
        other_metadata: false,
        default_layout: &|_| DataLayout::default(),
    };
    read(text, &options).expect("the library is valid IR").remove(0)
}

/// One routine, for pointers into given address spaces.
pub struct Routine {
    function: spirv_llc_ir::Function,
    spaces: Vec<(AddressSpace, AddressSpace)>,
}

impl Routine {
    /// The routine of this name, whose pointer parameters are in `spaces`, in order.
    pub fn named(name: &str, spaces: &[AddressSpace]) -> Option<Self> {
        let mut functions = LIBRARY.module.functions.iter();
        let (function, _) = functions.find(|(_, data)| data.is_defined && &*data.name == name)?;
        Some(Self {
            function,
            spaces: PLACEHOLDERS.into_iter().zip(spaces.iter().copied()).collect(),
        })
    }

    fn in_place(&self, ty: Type) -> Type {
        let moved = self.spaces.iter().find(|(placeholder, _)| ty == Type::pointer(*placeholder));
        moved.map_or(ty, |&(_, space)| Type::pointer(space))
    }

    /// The type of its result: an integer or a pointer.
    pub fn result(&self) -> Type {
        self.in_place(LIBRARY.module.signature(self.function).result)
    }

    /// The types of its parameters: integers and pointers.
    pub fn params(&self) -> Vec<Type> {
        LIBRARY.module.signature(self.function).params.iter().map(|&ty| self.in_place(ty)).collect()
    }

    /// Its code, as a body of `module`.
    pub fn body(&self, module: &Module) -> Body {
        let decoded = LIBRARY.bodies.decode(&LIBRARY.module, self.function);
        let mut body = decoded.expect("the library is valid IR");
        Importer::moving_spaces(self.spaces.clone()).import_body(
            &LIBRARY.module,
            module,
            &mut body,
        );
        body
    }
}

#[cfg(test)]
mod tests {
    use spirv_llc_ir::{Op, verify_body};

    use super::LIBRARY;

    #[test]
    fn each_routine_is_valid_and_stands_alone() {
        let module = &LIBRARY.module;
        assert!(module.variables.is_empty());
        for (function, data) in module.functions.iter().filter(|(_, data)| data.is_defined) {
            let body = LIBRARY.bodies.decode(module, function).unwrap();
            verify_body(module, function, &body).unwrap();
            let names_global =
                body.dfg.iter().any(|(_, node)| matches!(node.op, Op::Call(_) | Op::Global(_)));
            assert!(!names_global, "{}", data.name);
        }
    }
}
