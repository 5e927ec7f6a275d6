//! The debug instructions inside a function.

use hashbrown::HashMap;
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
    // Optimised code names the same few scopes and expressions at nearly every instruction.
    scopes: HashMap<(Md, Option<Md>), ScopeIds>,
    expressible: HashMap<Md, bool>,
    expressions: HashMap<(Md, Reading), Ref>,
}

/// The operands of a `DebugScope`, and the file of its lines.
#[derive(Clone, Copy)]
struct ScopeIds {
    scope: Ref,
    inlined_at: Option<Ref>,
    file: Ref,
}

/// What a record takes from its expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Reading {
    Whole,
    Dereferenced,
    FragmentOnly,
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
        let tracker = Self {
            metadata,
            flavour,
            set: request(out, DebugRequest::Import),
            current: None,
            scopes: HashMap::new(),
            expressible: HashMap::new(),
            expressions: HashMap::new(),
        };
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

    #[inline(always)]
    fn emit(&self, out: &mut Fragment<'_>, instruction: ExtInst, operands: &[Ref]) {
        let void = out.ty(Type::VOID);
        let id = out.fresh();
        let header = [void.into(), id.into(), self.set.into(), instruction.number()];
        out.code.push_parts(Opcode::ExtInst, header, operands);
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
                let ids = self.scope_ids(out, scope, inlined_at);
                match ids.inlined_at {
                    Some(call) => self.emit(out, shader_debug::DebugScope, &[ids.scope, call]),
                    None => self.emit(out, shader_debug::DebugScope, &[ids.scope]),
                }
                ids.file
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

    fn scope_ids(&mut self, out: &mut Fragment<'_>, scope: Md, call: Option<Md>) -> ScopeIds {
        *self.scopes.entry((scope, call)).or_insert_with(|| {
            let id = request(out, DebugRequest::Scope(scope));
            let call = call.filter(|&md| self.metadata.location(md).is_some());
            let inlined_at = call.map(|md| request(out, DebugRequest::InlinedAt(md)));
            ScopeIds { scope: id, inlined_at, file: request(out, DebugRequest::FileOfScope(scope)) }
        })
    }

    fn expression_id(&mut self, out: &mut Fragment<'_>, md: Md, reading: Reading) -> Ref {
        *self.expressions.entry((md, reading)).or_insert_with(|| {
            let whole = || Expression::of(self.metadata, md).unwrap_or_default();
            let expression = match reading {
                Reading::Whole => whole(),
                Reading::Dereferenced => whole().dereferenced(),
                Reading::FragmentOnly => Expression::fragment_of(self.metadata, md),
            };
            request(out, DebugRequest::Expression(expression))
        })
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
        let is_expressible = *(self.expressible.entry(expression))
            .or_insert_with(|| Expression::of(self.metadata, expression).is_some());
        let (instruction, id, reading) = match (kind, holder.filter(|_| is_expressible)) {
            (DebugKind::Declare, Some(Holder::Variable(id))) => {
                (shader_debug::DebugDeclare, id, Reading::Whole)
            }
            (DebugKind::Declare, Some(Holder::Value(id))) => {
                (shader_debug::DebugValue, id, Reading::Dereferenced)
            }
            (DebugKind::Declare, None) => return,
            (DebugKind::Value, Some(Holder::Variable(id) | Holder::Value(id))) => {
                (shader_debug::DebugValue, id, Reading::Whole)
            }
            (DebugKind::Value, None) => {
                let undef = fragment::Request::Undef(out.ty(Type::I32));
                (shader_debug::DebugValue, out.request(undef), Reading::FragmentOnly)
            }
        };
        self.locate(out, block, location);
        let variable = request(out, DebugRequest::LocalVariable(variable));
        let operands = [variable, id, self.expression_id(out, expression, reading)];
        self.emit(out, instruction, &operands);
    }
}

fn is_of_kind(metadata: &Metadata, md: Md, kind: NodeKind) -> bool {
    metadata.debug(md).is_some_and(|node| node.kind == kind)
}
