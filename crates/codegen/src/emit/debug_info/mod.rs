//! Debug info, in `OpenCL.DebugInfo.100` or `NonSemantic.Shader.DebugInfo`.
//!
//! ```text
//! %y = add i32 %x, 1, !dbg !9                        OpExtInst DebugScope %scope
//! !9 = !DILocation(line: 3, column: 7, scope: !5)    OpLine %file 3 7
//!                                                    %y = OpIAdd %uint %x %uint_1
//! ```
//!
//! While a function is selected, a [`Tracker`] emits its lines, scopes and records, and makes a
//! [`DebugRequest`] for each node that they name. The merge describes those nodes, each once and
//! after what it refers to. Nothing verifies metadata, so a node of the wrong kind, a cycle or too
//! deep a chain gives a vaguer description, never an error.

mod dwarf;
mod expressions;
mod scopes;
mod tracker;
mod types;
mod variables;
mod writer;

use spirv_llc_mc_desc::Id;
pub(crate) use tracker::{Holder, Tracker};
pub(crate) use writer::Described;

use self::writer::Writer;
use crate::emit::fragment::DebugRequest;
use crate::emit::registry::Registry;
use crate::support::error::Result;

pub(crate) fn resolve(
    registry: &mut Registry<'_>,
    described: &mut Described,
    request: &DebugRequest,
) -> Result<Id> {
    let mut writer = Writer::new(registry, described);
    match *request {
        DebugRequest::Import => writer.import(),
        DebugRequest::Definition(subprogram, function) => writer.definition(subprogram, function),
        DebugRequest::Scope(scope) => writer.scope(Some(scope)),
        DebugRequest::InlinedAt(location) => writer.inlined_at(location),
        DebugRequest::FileOfScope(scope) => writer.file_of_scope(scope),
        DebugRequest::LocalVariable(variable) => writer.local_variable(variable),
        DebugRequest::Expression(ref expression) => writer.expression(expression),
    }
}

/// Describes what no function names, once every variable that the module will have is defined.
pub(crate) fn finish(registry: &mut Registry<'_>, described: &mut Described) -> Result<()> {
    let program = registry.program;
    if program.options.debug_info.is_none()
        || program.module.metadata.named(scopes::UNITS).is_empty()
    {
        return Ok(());
    }
    let mut writer = Writer::new(registry, described);
    writer.defined_variables()?;
    writer.unit_contents()?;
    writer.entry_points()
}
