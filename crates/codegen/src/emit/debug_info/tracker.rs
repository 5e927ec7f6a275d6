//! The debug instructions inside a function.

use smallvec::SmallVec;
use spirv_llc_ir::debug_info::{Field, NodeKind};
use spirv_llc_ir::{
    AttachmentKind, Block, Body, DebugKind, DebugRecord, Function, Location, Md, Metadata, Type,
};
use spirv_llc_mc_desc::{ExtInst, Opcode, shader_debug};

use super::DebugRequest;
use super::writer::MAX_DEPTH;
use crate::emit::fragment::{self, Expression, Fragment, Ref};
use crate::emit::program::Program;
use crate::support::options::DebugFlavour;

/// The id that a record names.
#[derive(Clone, Copy)]
pub(crate) enum Holder {
    /// An `OpVariable` or a parameter: the only things that `DebugDeclare` takes.
    Variable(Ref),
    Value(Ref),
}

/// The scope and line in force while a function is selected.
pub(crate) struct Tracker<'a> {
    metadata: &'a Metadata,
    flavour: DebugFlavour,
    set: Ref,
    /// Both end with their block. The id is the file's.
    current: Option<(Block, Location, Ref)>,
}

fn request(out: &mut Fragment<'_>, request: DebugRequest) -> Ref {
    out.request(fragment::Request::Debug(request))
}

impl<'a> Tracker<'a> {
    /// Call it after the function's variables. `None` if there is nothing to describe.
    pub(crate) fn begin(
        program: Program<'a>,
        function: Function,
        body: &Body,
        out: &mut Fragment<'_>,
    ) -> Option<Self> {
        let flavour = program.options.debug_info?;
        let metadata = &program.module.metadata;
        let subprogram = body.function_attachments.get(AttachmentKind::Dbg);
        let subprogram = subprogram.filter(|&md| is_of_kind(metadata, md, NodeKind::Subprogram));
        if subprogram.is_none() && body.locations.values().all(Option::is_none) {
            return None;
        }
        let tracker =
            Self { metadata, flavour, set: request(out, DebugRequest::Import), current: None };
        // Clang's entry point is a wrapper without debug info, and debuggers want the function that
        // it wraps.
        let subprogram = subprogram.or_else(|| {
            (!program.target.has_opencl_source()).then(|| tracker.first_subprogram(body))?
        });
        if let Some(subprogram) = subprogram {
            let described = request(out, DebugRequest::Definition(subprogram, function));
            if flavour != DebugFlavour::OpenCl100 {
                let function = out.request(fragment::Request::Function(function));
                tracker.emit(out, shader_debug::DebugFunctionDefinition, &[described, function]);
            }
        }
        Some(tracker)
    }

    fn emit(&self, out: &mut Fragment<'_>, instruction: ExtInst, operands: &[Ref]) {
        let void = out.ty(Type::VOID);
        let id = out.fresh();
        let header = [void.into(), id.into(), self.set.into(), instruction.number()];
        out.code.begin(Opcode::ExtInst).words(&header).words(operands);
    }

    /// The call that a place was inlined at, in the function itself.
    fn outermost(&self, location: Location) -> Location {
        let calls = std::iter::successors(Some(location), |inner| {
            self.metadata.location(inner.inlined_at?)
        });
        Location { inlined_at: None, ..calls.take(MAX_DEPTH).last().unwrap_or(location) }
    }

    /// The subprogram that the first instruction with a location belongs to.
    fn first_subprogram(&self, body: &Body) -> Option<Md> {
        let location = self.outermost(body.insts().find_map(|inst| body.locations[inst])?);
        let scopes = std::iter::successors(Some(location.scope), |&md| {
            self.metadata.debug(md)?.node(Field::Scope)
        });
        scopes.take(MAX_DEPTH).find(|&md| is_of_kind(self.metadata, md, NodeKind::Subprogram))
    }

    /// Says where the next instructions come from, unless that is already said.
    pub(crate) fn locate(&mut self, out: &mut Fragment<'_>, block: Block, location: Location) {
        let location = if self.flavour == DebugFlavour::Shader200 {
            self.outermost(location)
        } else {
            location
        };
        let Location { line, column, scope, inlined_at } = location;
        let current = self.current.filter(|current| current.0 == block);
        let file = match current {
            Some((_, old, file)) if (old.scope, old.inlined_at) == (scope, inlined_at) => file,
            _ => {
                let mut operands =
                    SmallVec::<[Ref; 2]>::from_slice(&[request(out, DebugRequest::Scope(scope))]);
                let inlined_at = inlined_at.filter(|&md| self.metadata.location(md).is_some());
                operands.extend(inlined_at.map(|md| request(out, DebugRequest::InlinedAt(md))));
                self.emit(out, shader_debug::DebugScope, &operands);
                request(out, DebugRequest::FileOfScope(scope))
            }
        };
        self.current = Some((block, location, file));
        // Requests for one file differ between scopes, so a new scope always restates its line.
        if current.is_some_and(|(_, old, old_file)| {
            (old.line, old.column, old_file) == (line, column, file)
        }) {
            return;
        }
        match (self.flavour, line) {
            (DebugFlavour::OpenCl100, 0) => out.code.push(Opcode::NoLine, &[]),
            (DebugFlavour::OpenCl100, _) => {
                let words = [file.into(), out.literal(line), out.literal(column)];
                out.code.push(Opcode::Line, &words);
            }
            (_, 0) => self.emit(out, shader_debug::DebugNoLine, &[]),
            _ => {
                let [line, column] =
                    [line, column].map(|number| out.number(Type::I32, number.into()));
                self.emit(out, shader_debug::DebugLine, &[file, line, line, column, column]);
            }
        }
    }

    /// Ties a variable to what holds it. Without a holder, what was known of its value ends here.
    pub(crate) fn record(
        &mut self,
        out: &mut Fragment<'_>,
        block: Block,
        location: Location,
        DebugRecord { kind, variable, expression }: DebugRecord,
        holder: Option<Holder>,
    ) {
        let is_out_of_scope =
            self.flavour == DebugFlavour::Shader200 && location.inlined_at.is_some();
        if is_out_of_scope || !is_of_kind(self.metadata, variable, NodeKind::LocalVariable) {
            return;
        }
        let (instruction, id, expression) =
            match (kind, holder.zip(Expression::of(self.metadata, expression))) {
                (DebugKind::Declare, Some((Holder::Variable(id), found))) => {
                    (shader_debug::DebugDeclare, id, found)
                }
                (DebugKind::Declare, Some((Holder::Value(id), found))) => {
                    (shader_debug::DebugValue, id, found.dereferenced())
                }
                (DebugKind::Declare, None) => return,
                (DebugKind::Value, Some((Holder::Variable(id) | Holder::Value(id), found))) => {
                    (shader_debug::DebugValue, id, found)
                }
                (DebugKind::Value, None) => {
                    let undef = fragment::Request::Undef(out.ty(Type::I32));
                    (
                        shader_debug::DebugValue,
                        out.request(undef),
                        Expression::fragment_of(self.metadata, expression),
                    )
                }
            };
        self.locate(out, block, location);
        let operands = [
            request(out, DebugRequest::LocalVariable(variable)),
            id,
            request(out, DebugRequest::Expression(expression)),
        ];
        self.emit(out, instruction, &operands);
    }
}

fn is_of_kind(metadata: &Metadata, md: Md, kind: NodeKind) -> bool {
    metadata.debug(md).is_some_and(|node| node.kind == kind)
}
