//! The words of some functions, before ids are final.
//!
//! Threads select functions into fragments of their own. A word with its top bit set is a [`Ref`]:
//! either a local id, or an index into the fragment's [`Request`]s for things at module scope. The
//! merge resolves the requests in order and rewrites those words, so the output does not depend on
//! how functions were shared out.
//!
//! ```text
//! top two bits    the word is
//! 00 or 01        a literal, which stays as it is
//! 10              a local id, counted from the fragment's first
//! 11              the index of a request
//! ```

mod debug_requests;
mod relocation;

use hashbrown::HashMap;
use spirv_llc_ir::{
    AddressSpace, Align, Attachments, Dfg, Function, Md, SecondaryMap, Type, Value, Variable,
};
use spirv_llc_mc_desc::{
    BuiltIn, Decoration, ExecutionMode, ExtInstSet, Instruction, Opcode, Section, SectionKind,
    encode_string,
};
use spirv_llc_target_info::Subtarget;

pub(crate) use self::debug_requests::{DebugRequest, Expression, Operation};
pub(crate) use self::relocation::Relocation;
use crate::support::error::Fault;
use crate::support::number_map::{FEW, NumberMap};
use crate::support::type_cache::TypeCache;
use crate::target::decorations::{Applied, Decorated};
use crate::target::float_controls::Fusing;
use crate::target::literals::Literals;
use crate::target::requirements::{Need, Needs, Requirements};

const REF_BIT: u32 = 1 << 31;
const REQUEST_BIT: u32 = 1 << 30;

/// An id that is not final.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ref(u32);

impl Ref {
    /// Stands where no id has been given yet.
    pub(crate) const NONE: Self = Self(0);

    fn request(index: usize) -> Self {
        Self(REF_BIT | REQUEST_BIT | index as u32)
    }

    /// Whether a word is an id that a function defines.
    pub(crate) fn is_local(word: u32) -> bool {
        word & (REF_BIT | REQUEST_BIT) == REF_BIT
    }
}

impl From<Ref> for u32 {
    #[inline]
    fn from(id: Ref) -> u32 {
        id.0
    }
}

/// The [`Ref`] of a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TypeRef(Ref);

impl From<TypeRef> for u32 {
    #[inline]
    fn from(id: TypeRef) -> u32 {
        id.0.0
    }
}

/// Something at module scope, which the global registry makes or finds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Request {
    /// The type of a value.
    Type(Type),
    Pointer(Type, AddressSpace),
    /// An integer or float of at most 64 bits; with a vector type, every lane.
    Number(Type, u64),
    Null(TypeRef),
    Undef(TypeRef),
    /// Any other constant, in [`Fragment::constants`].
    Constant(Value),
    Variable(Variable),
    /// A read-only variable, with its type and initialiser.
    ConstantVariable(TypeRef, AddressSpace, Ref, Align),
    BuiltIn(BuiltIn, Type),
    /// The `i32` specialisation constant of this id.
    Specialized {
        id: u32,
        default: u8,
    },
    Function(Function),
    Import(ExtInstSet),
    /// An instruction, with its operands but for the result. Equal ones are shared, except
    /// specialisation constants.
    Instruction(Opcode, Box<[u32]>),
    Debug(DebugRequest),
    /// A list of alias scopes.
    AliasScopes(Md),
    /// The operands of an `OpDecorate` on something at module scope, which other fragments may ask
    /// for too.
    Decoration(Box<[u32]>),
    /// A literal word that would be taken for a [`Ref`].
    Literal(u32),
}

/// What a function passes on to the entry points that reach it.
#[derive(Default)]
pub(crate) struct Uses {
    pub(crate) callees: Vec<Function>,
    /// The module-scope variables that it names.
    pub(crate) globals: Vec<Ref>,
    pub(crate) modes: Vec<(ExecutionMode, Literals)>,
    pub(crate) fusing: Fusing,
    /// Whether it is a shader function that orders memory within a work-group.
    pub(crate) needs_workgroup: bool,
    /// Whether it waits for one, which a hull shader's patch counts as too.
    pub(crate) waits_for_workgroup: bool,
    /// Whether it is a shader function that waits for its sub-group.
    pub(crate) waits_for_subgroup: bool,
    /// Whether it is a shader function that loads from an output.
    pub(crate) reads_outputs: bool,
    /// The constant counts of a mesh's outputs, each with the mode that must allow it.
    pub(crate) mesh_counts: Vec<(ExecutionMode, u64)>,
    /// Whether it is a shader function that orders accesses to buffers or images.
    pub(crate) orders_resources: bool,
}

pub(crate) struct Fragment<'a> {
    /// The functions.
    pub(crate) code: Section,
    /// Instructions without a result for the sections before the functions, in the order that they
    /// were made.
    pub(crate) module_scope: Vec<(SectionKind, Section)>,
    /// Each with the function that made it first.
    pub(crate) requests: Vec<(Request, Function)>,
    pub(crate) constants: Dfg,
    pub(crate) requirements: Requirements<'a>,
    pub(crate) uses: Vec<(Function, Uses)>,
    /// Each function with its metadata, if that is to be preserved.
    pub(crate) attachments: Vec<(Function, Attachments)>,
    pub(crate) local_count: u32,
    /// How many of the local ids are variables.
    pub(crate) variable_count: u32,
    /// The first requirement that failed. Keeping it here spares the hot path a result for each
    /// word.
    pub(crate) fault: Option<Fault>,
    /// The function being selected.
    pub(crate) function: Function,
    // The requests that are shared.
    numbers: NumberMap<Ref>,
    variables: SecondaryMap<Variable, Ref>,
    functions: SecondaryMap<Function, Ref>,
    known: HashMap<Request, Ref>,
    /// The decorations that the input asked for by number, on this function's ids.
    pub(crate) asked: Applied,
    /// Whether each list of alias scopes that was met is well formed.
    pub(crate) alias_lists: HashMap<Md, bool>,
    // What was asked for lately. Most instructions find their types here, without hashing.
    recent_types: TypeCache<TypeRef>,
    recent_pointers: TypeCache<(AddressSpace, TypeRef)>,
    /// Decorations, with their one operand, whose requirements are met.
    recent_decorations: [Option<(Decoration, Option<u32>)>; 4],
}

/// What the merge needs of a [`Fragment`], whose fields these are.
pub(crate) struct FinishedFragment {
    pub(crate) code: Section,
    pub(crate) module_scope: Vec<(SectionKind, Section)>,
    pub(crate) requests: Vec<(Request, Function)>,
    pub(crate) constants: Dfg,
    pub(crate) needs: Needs,
    pub(crate) uses: Vec<(Function, Uses)>,
    pub(crate) attachments: Vec<(Function, Attachments)>,
    pub(crate) local_count: u32,
    pub(crate) variable_count: u32,
}

impl<'a> Fragment<'a> {
    pub(crate) fn new(target: &'a Subtarget, function: Function) -> Self {
        Self {
            code: Section::new(),
            module_scope: Vec::new(),
            requests: Vec::with_capacity(2 * FEW),
            constants: Dfg::default(),
            requirements: Requirements::new(target),
            uses: Vec::new(),
            attachments: Vec::new(),
            local_count: 0,
            variable_count: 0,
            fault: None,
            function,
            numbers: NumberMap::default(),
            variables: SecondaryMap::with_default(Ref::NONE),
            functions: SecondaryMap::with_default(Ref::NONE),
            known: HashMap::with_capacity(FEW),
            asked: Applied::default(),
            alias_lists: HashMap::new(),
            recent_types: TypeCache::default(),
            recent_pointers: TypeCache::default(),
            recent_decorations: [None; _],
        }
    }

    pub(crate) fn finish(mut self) -> FinishedFragment {
        self.code.shrink_to_fit();
        FinishedFragment {
            code: self.code,
            module_scope: self.module_scope,
            requests: self.requests,
            constants: self.constants,
            needs: self.requirements.into_needs(),
            uses: self.uses,
            attachments: self.attachments,
            local_count: self.local_count,
            variable_count: self.variable_count,
        }
    }

    #[inline]
    pub(crate) fn fresh(&mut self) -> Ref {
        self.local_count += 1;
        Ref(REF_BIT | (self.local_count - 1))
    }

    #[inline(never)]
    pub(crate) fn request(&mut self, request: Request) -> Ref {
        let known = match request {
            Request::Variable(variable) => &mut self.variables[variable],
            Request::Function(function) => &mut self.functions[function],
            _ => self.known.entry_ref(&request).or_insert(Ref::NONE),
        };
        if *known == Ref::NONE {
            *known = Ref::request(self.requests.len());
            self.requests.push((request, self.function));
        }
        *known
    }

    /// A type that the IR has no name for.
    pub(crate) fn declared_type(&mut self, opcode: Opcode, operands: &[u32]) -> TypeRef {
        TypeRef(self.request(Request::Instruction(opcode, operands.into())))
    }

    /// A request that is not shared with equal ones.
    pub(crate) fn request_new(&mut self, request: Request) -> Ref {
        self.requests.push((request, self.function));
        Ref::request(self.requests.len() - 1)
    }

    #[inline(always)]
    pub(crate) fn ty(&mut self, ty: Type) -> TypeRef {
        self.recent_types.get(ty).unwrap_or_else(|| {
            let id = TypeRef(self.request(Request::Type(ty)));
            self.recent_types.insert(ty, id)
        })
    }

    #[inline(always)]
    pub(crate) fn pointer_type(&mut self, pointee: Type, space: AddressSpace) -> TypeRef {
        let recent = self.recent_pointers.get(pointee).filter(|recent| recent.0 == space);
        let request = || {
            let id = TypeRef(self.request(Request::Pointer(pointee, space)));
            self.recent_pointers.insert(pointee, (space, id))
        };
        recent.unwrap_or_else(request).1
    }

    #[inline(always)]
    pub(crate) fn number(&mut self, ty: Type, bits: u64) -> Ref {
        self.numbers.get_small(ty, bits).unwrap_or_else(|| self.other_number(ty, bits))
    }

    #[inline(never)]
    fn other_number(&mut self, ty: Type, bits: u64) -> Ref {
        self.numbers.get(ty, bits).unwrap_or_else(|| {
            let id = self.request_new(Request::Number(ty, bits));
            self.numbers.insert(ty, bits, id)
        })
    }

    /// The bits of the constant number that has this id, if one does.
    pub(crate) fn bits_of(&self, id: Ref) -> Option<u64> {
        let index = id.0.checked_sub(Ref::request(0).0)?;
        match self.requests[index as usize].0 {
            Request::Number(_, bits) => Some(bits),
            Request::Null(_) => Some(0),
            _ => None,
        }
    }

    /// The word for a literal that may be 2³¹ or more.
    #[inline]
    pub(crate) fn literal(&mut self, word: u32) -> u32 {
        if word & REF_BIT == 0 { word } else { self.request(Request::Literal(word)).0 }
    }

    /// The words for a string.
    pub(crate) fn string(&mut self, text: &str) -> Literals {
        encode_string(text.as_bytes()).map(|word| self.literal(word)).collect()
    }

    pub(crate) fn require(&mut self, need: impl Into<Need>) {
        if let Err(fault) = self.requirements.require(need) {
            self.fail(fault);
        }
    }

    #[cold]
    pub(crate) fn fail(&mut self, fault: Fault) {
        self.fault.get_or_insert(fault);
    }

    #[inline]
    fn check(&mut self, opcode: Opcode, words: &[u32]) {
        if let Err(fault) = self.requirements.require_instruction(Instruction { opcode, words }) {
            self.fail(fault);
        }
    }

    /// Appends an instruction to the function.
    #[inline]
    pub(crate) fn emit(&mut self, opcode: Opcode, words: &[u32]) {
        self.check(opcode, words);
        self.code.push(opcode, words);
    }

    /// Appends an instruction that has a type and a result.
    #[inline]
    pub(crate) fn define<W: Copy + Into<u32>>(
        &mut self,
        opcode: Opcode,
        ty: TypeRef,
        operands: &[W],
    ) -> Ref {
        let start = self.code.words().len();
        let id = self.define_core(opcode, ty, operands);
        // An instruction that is too long was dropped.
        let words = self.code.words().get(start + 1..).unwrap_or_default();
        if let Err(fault) = self.requirements.require_instruction(Instruction { opcode, words }) {
            self.fail(fault);
        }
        id
    }

    /// As [`define`](Self::define), for an instruction that every target has with these operands.
    #[inline(always)]
    pub(crate) fn define_core<W: Copy + Into<u32>>(
        &mut self,
        opcode: Opcode,
        ty: TypeRef,
        operands: &[W],
    ) -> Ref {
        let id = self.fresh();
        self.code.push_parts(opcode, [ty.into(), id.0], operands);
        id
    }

    /// The same for two operands, which most instructions have.
    #[inline(always)]
    pub(crate) fn define_pair(
        &mut self,
        opcode: Opcode,
        ty: TypeRef,
        [first, second]: [Ref; 2],
    ) -> Ref {
        let id = self.fresh();
        self.code.push_array(opcode, [ty.into(), id.0, first.0, second.0]);
        id
    }

    /// Adds an instruction without a result to its section of the module.
    pub(crate) fn emit_at_module_scope(&mut self, opcode: Opcode, words: &[u32]) {
        self.check(opcode, words);
        self.push_at_module_scope(opcode, words);
    }

    fn push_at_module_scope(&mut self, opcode: Opcode, words: &[u32]) {
        let kind = opcode.section();
        let position =
            self.module_scope.iter().position(|entry| entry.0 == kind).unwrap_or_else(|| {
                self.module_scope.push((kind, Section::new()));
                self.module_scope.len() - 1
            });
        self.module_scope[position].1.push(opcode, words);
    }

    /// `OpDecorate`, with operands that are already words of this fragment. One that the input
    /// asked for prevails.
    pub(crate) fn decorate(&mut self, id: Ref, decoration: Decoration, operands: &[u32]) {
        if !self.asked.contains(id.0, decoration, operands) {
            self.emit_decoration(id, decoration, operands);
        }
    }

    /// Applies decorations with literal operands, except those that `id` was asked to have before.
    pub(crate) fn decorate_as_asked(&mut self, id: Ref, decorations: &[Decorated]) {
        for (decoration, literals) in decorations {
            let operands: Literals = literals.iter().map(|&word| self.literal(word)).collect();
            // The registry sees to those at module scope.
            if !Ref::is_local(id.0) || self.asked.insert(id.0, *decoration, &operands) {
                self.emit_decoration(id, *decoration, &operands);
            }
        }
    }

    fn emit_decoration(&mut self, id: Ref, decoration: Decoration, operands: &[u32]) {
        let mut words = Literals::from_slice(&[id.0, decoration.0]);
        words.extend_from_slice(operands);
        // A few decorations recur on most instructions, so their requirements are not checked each
        // time.
        let brief = (operands.len() < 2).then(|| (decoration, operands.first().copied()));
        if brief.is_none() || !self.recent_decorations.contains(&brief) {
            self.check(Opcode::Decorate, &words);
            self.recent_decorations.rotate_right(1);
            self.recent_decorations[0] = brief.filter(|_| self.fault.is_none());
        }
        // Another fragment may decorate the same thing at module scope, so the registry must see
        // it.
        if Ref::is_local(id.0) {
            self.push_at_module_scope(Opcode::Decorate, &words);
        } else {
            self.request_new(Request::Decoration(words[..].into()));
        }
    }

    /// `OpName`, unless the name is empty.
    pub(crate) fn name(&mut self, id: Ref, name: &str) {
        if !name.is_empty() {
            let mut words = self.string(name);
            words.insert(0, id.0);
            self.emit_at_module_scope(Opcode::Name, &words);
        }
    }
}
