//! Debug info, in `OpenCL.DebugInfo.100` or `NonSemantic.Shader.DebugInfo`.
//!
//! While a function is selected, a [`Tracker`] emits its lines, scopes and records, and makes a [`Request`] for each
//! node that they name. The merge describes those nodes, each once and after what it refers to. Nothing verifies
//! metadata, so a node of the wrong kind, a cycle or too deep a chain gives a vaguer description, never an error.

mod dwarf;
mod expressions;
mod operands;
mod scopes;
mod tracker;
mod types;
mod variables;
mod writer;

use spirv_llc_ir::{Function, Md};
use spirv_llc_mc_desc::Id;

use self::expressions::Expression;
use self::writer::Writer;
use crate::error::Result;
use crate::registry::Registry;

pub(crate) use operands::drop_unusable_operands;
pub(crate) use tracker::{Holder, Tracker};
pub(crate) use writer::Described;

/// What a function's debug instructions need at module scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Request {
    /// The extended instruction set.
    Import,
    /// The subprogram of a function that the module defines.
    Definition(Md, Function),
    Scope(Md),
    InlinedAt(Md),
    /// What a line names as the file of a scope.
    FileOfScope(Md),
    LocalVariable(Md),
    Expression(Expression),
}

pub(crate) fn resolve(registry: &mut Registry<'_>, request: &Request) -> Result<Id> {
    let mut writer = Writer::new(registry);
    match *request {
        Request::Import => writer.import(),
        Request::Definition(subprogram, function) => writer.definition(subprogram, function),
        Request::Scope(scope) => writer.scope(Some(scope)),
        Request::InlinedAt(location) => writer.inlined_at(location),
        Request::FileOfScope(scope) => writer.file_of_scope(scope),
        Request::LocalVariable(variable) => writer.local_variable(variable),
        Request::Expression(ref expression) => writer.expression(expression),
    }
}

/// Describes what no function names, once every variable that the module will have is defined.
pub(crate) fn finish(registry: &mut Registry<'_>) -> Result<()> {
    let program = registry.program;
    if program.options.debug_info.is_none() || program.module.metadata.named(scopes::UNITS).is_empty() {
        return Ok(());
    }
    let mut writer = Writer::new(registry);
    writer.defined_variables()?;
    writer.unit_contents()?;
    writer.entry_points()
}
