//! The line and the scope of each instruction, and the records of variables.

use hashbrown::HashMap;
use spirv_llc_ir::debug_info::{Field, NodeKind};
use spirv_llc_ir::{DebugKind, DebugRecord, Function, Location, Md, Op, Type};
use spirv_llc_mc_desc::{Opcode, shader_debug as op};

use super::Decoder;
use crate::debug_info::{Entry, Fields, LocalScope, file_node};

/// What is in force in a function that has a subprogram.
pub(super) struct Lines {
    own: LocalScope,
    scope: LocalScope,
    inlined_at: Option<Md>,
    line: Option<Line>,
    /// The scope that stands for another, by the file that it is in instead.
    in_other_files: HashMap<(Md, u32), Md>,
}

#[derive(Clone, Copy)]
struct Line {
    /// The id of the string that names it.
    file: u32,
    line: u32,
    column: u32,
}

impl Decoder<'_> {
    pub(super) fn start_lines(&mut self, function: Function) {
        self.lines = self.cx.debug_info.subprograms.get(&function).map(|&own| Lines {
            own,
            scope: own,
            inlined_at: None,
            line: None,
            in_other_files: HashMap::new(),
        });
    }

    /// A line and a scope end with their block.
    pub(super) fn forget_line(&mut self) {
        if let Some(lines) = &mut self.lines {
            (lines.scope, lines.inlined_at, lines.line) = (lines.own, None, None);
            self.location = None;
        }
    }

    pub(super) fn debug_instruction(&mut self) {
        let Some(lines) = &mut self.lines else { return };
        let info = &self.cx.debug_info;
        let entry = Entry::of(self.cx, self.inst);
        match (self.inst.opcode, self.inst.args, entry) {
            (Opcode::Line, &[file, line, column], _) => {
                lines.line = Some(Line { file, line, column })
            }
            (_, _, None) => lines.line = None,
            (_, _, Some(entry)) => match entry.op {
                Some(op::DebugNoLine) => lines.line = None,
                Some(op::DebugLine) => {
                    let [line, column] = [1, 3].map(|at| entry.number(at).unwrap_or(0) as u32);
                    lines.line = Some(Line { file: entry.path(0), line, column });
                }
                Some(op::DebugScope | op::DebugNoScope) => {
                    let scope = entry.entry(0).and_then(|scope| info.scopes.get(&scope.id));
                    let call = entry.word(1).and_then(|call| info.inlinings.get(&call));
                    // LLVM lets code be only in its own function, or inlined into that.
                    let is_own = |scope: &&LocalScope| {
                        call.map_or(scope.subprogram, |call| call.1) == lines.own.subprogram
                    };
                    (lines.scope, lines.inlined_at) = match scope.filter(is_own) {
                        Some(&scope) => (scope, call.map(|call| call.0)),
                        None => (lines.own, None),
                    };
                }
                Some(op::DebugDeclare) => {
                    return self.record(entry, DebugKind::Declare).unwrap_or(());
                }
                Some(op::DebugValue) => return self.record(entry, DebugKind::Value).unwrap_or(()),
                _ => return,
            },
        }
        self.location = self.current_location();
    }

    fn current_location(&mut self) -> Option<Location> {
        let (cx, metadata) = (self.cx, &self.module.metadata);
        let Lines { scope, inlined_at, line, in_other_files, .. } = self.lines.as_mut()?;
        let Line { file, line, column } = (*line)?;
        let scope = match file == scope.file {
            true => scope.node,
            false => *in_other_files.entry((scope.node, file)).or_insert_with(|| {
                let fields = Fields::default().node(Field::Scope, scope.node);
                let fields = fields.node(Field::File, file_node(cx, metadata, file));
                metadata.push(fields.of_kind(NodeKind::LexicalBlockFile))
            }),
        };
        // LLVM has 16 bits for a column.
        let column = if column > u16::MAX.into() { 0 } else { column };
        Some(Location { line, column, scope, inlined_at: *inlined_at })
    }

    /// `None` if the record is dropped.
    fn record(&mut self, entry: Entry<'_>, kind: DebugKind) -> Option<()> {
        let info = &self.cx.debug_info;
        let &(variable, home) = info.variables.get(&entry.word(0)?)?;
        let &expression = info.expressions.get(&entry.word(2)?)?;
        let lines = self.lines.as_ref().filter(|_| !self.body.order.is_empty())?;
        // A record must be in its variable's function.
        let inlined_at = match home.subprogram {
            subprogram if subprogram == lines.scope.subprogram => lines.inlined_at,
            subprogram if subprogram == lines.own.subprogram => None,
            _ => return None,
        };
        let located = self.location.filter(|_| home.subprogram == lines.scope.subprogram);
        let location =
            located.unwrap_or(Location { line: 0, column: 0, scope: home.node, inlined_at });

        let holder = entry.word(1).and_then(|id| self.known_value(id));
        if kind == DebugKind::Declare && !holder.is_some_and(|holder| self.ty(holder).is_pointer())
        {
            return None;
        }
        let record = Op::Debug(DebugRecord { kind, variable, expression });
        let mut b = self.b();
        b.location = Some(location);
        b.inst(record, Type::VOID, holder.as_slice());
        Some(())
    }
}
