//! Checks everything that later stages assume of the IR.
//!
//! It covers what a function's blocks list and what that refers to. A node that nothing listed uses
//! is not checked.

/// Returns the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(super::problem(format_args!($($message)*)));
        }
    };
}

mod constants;
mod function;
mod globals;
mod instructions;
mod intrinsics;
#[cfg(test)]
mod tests;
mod usable;

use hashbrown::HashSet;
use thiserror::Error;

pub use function::{verify_body, verify_body_from};
pub use globals::{verify_module, verify_module_from};
pub(crate) use intrinsics::overloaded_types;

use crate::{Dfg, ErrorKind, Module, Type, TypeData, Types, Value};

/// IR that breaks a rule.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("{message}")]
pub struct VerifyError {
    /// The rule that is broken. For a module, it names the global.
    pub message: String,
    /// The instruction at fault, if one is.
    pub inst: Option<Value>,
    /// [`ErrorKind::Unsupported`] if LLVM would accept the IR, and the fault is a type with no
    /// meaning on a device.
    pub kind: ErrorKind,
}

impl VerifyError {
    /// The error for a broken rule, unless one of the types `involved` explains it better.
    fn new(
        message: Problem,
        inst: Option<Value>,
        types: &Types,
        involved: impl IntoIterator<Item = Type>,
    ) -> Self {
        let spelling = |ty| {
            if let Some(TypeData::Foreign(spelling)) = types.data(ty) {
                Some(spelling)
            } else {
                None
            }
        };
        match unsized_parts(types, involved).find_map(spelling) {
            Some(ty) => Self {
                message: format!("the type {ty} has no meaning on a device"),
                inst,
                kind: ErrorKind::Unsupported,
            },
            None => Self { message: message.into(), inst, kind: ErrorKind::Invalid },
        }
    }
}

/// Checks the types of one instruction that is no terminator, for a stage that makes it from
/// unchecked operands.
pub fn verify_instruction(module: &Module, dfg: &Dfg, inst: Value) -> Result<(), VerifyError> {
    let involved = dfg.operands(inst).iter().chain([&inst]).map(|&value| dfg.ty(value));
    Rules { module, dfg, origin: Origin::Input }
        .instruction(inst)
        .map_err(|problem| VerifyError::new(problem, None, &module.types, involved))
}

type Problem = Box<str>;
type Checked<T = ()> = Result<T, Problem>;

#[cold]
fn problem(message: std::fmt::Arguments<'_>) -> Problem {
    message.to_string().into()
}

/// Those of `roots` and of their members, at any depth, that have no size.
fn unsized_parts(
    types: &Types,
    roots: impl IntoIterator<Item = Type>,
) -> impl Iterator<Item = Type> {
    let mut pending: Vec<_> = roots.into_iter().filter(|&ty| !types.is_sized(ty)).collect();
    let mut seen = HashSet::new();
    std::iter::from_fn(move || {
        let ty = pending.pop()?;
        let parts = types.data(ty).into_iter().flat_map(TypeData::parts);
        pending.extend(parts.filter(|&part| !types.is_sized(part) && seen.insert(part)));
        Some(ty)
    })
}

/// The rules that one node and its operands' types must follow, wherever it stands.
#[derive(Clone, Copy)]
struct Rules<'a> {
    module: &'a Module,
    dfg: &'a Dfg,
    origin: Origin,
}

/// Where IR comes from. A backend's stages may leave a few things that no input may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A reader.
    Input,
    /// A stage. Globals may then share a name, which no longer tells them apart. A number may be
    /// [`Op::Null`](crate::Op::Null), to be emitted as such. And a constant, or a handle of
    /// another target type, may be passed as a handle, which the backend must check itself.
    /// Likewise a declaration may be passed a pointer into another address space than it names.
    Stage,
}
