//! The global registry: everything at module scope, made once by SPIR-V's own rules on duplicates.
//!
//! ```text
//! Request::Type(i32)                     %1 = OpTypeInt 32 0
//! Request::Number(i32, 7)                %2 = OpConstant %1 7
//! Request::Pointer(i32, addrspace(1))    %3 = OpTypePointer CrossWorkgroup %1
//! Request::Number(i32, 7)                %2 again
//! ```

mod aliasing;
mod constants;
mod shader_types;
mod target_types;
mod types;
mod variables;

use std::hash::BuildHasher;

use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use smallvec::SmallVec;
use spirv_llc_ir::{Dfg, Function, Md, SecondaryMap, Type, Variable};
use spirv_llc_mc_desc::{
    self as mc, BuiltIn, Capability, Decoration, ExtInstSet, Id, Instruction, Opcode, SectionKind,
    StorageClass,
};

use crate::emit::fragment::{DebugRequest, Relocation, Request};
use crate::emit::program::Program;
use crate::support::error::Result;
use crate::support::number_map::{FEW, NumberMap};
use crate::target::decorations::Applied;
use crate::target::literals::string_words;
use crate::target::opcodes::is_specializable;
use crate::target::requirements::{Need, Requirements};

type Words = SmallVec<[u32; 8]>;

/// The words that an instruction has room for after its first.
const MAX_OPERANDS: usize = u16::MAX as usize - 1;

/// The instruction of `SPV_INTEL_long_composites` that takes the members that do not fit in one.
fn continuation(opcode: Opcode) -> Option<Opcode> {
    match opcode {
        Opcode::TypeStruct => Some(Opcode::TypeStructContinuedINTEL),
        Opcode::ConstantComposite => Some(Opcode::ConstantCompositeContinuedINTEL),
        Opcode::SpecConstantComposite => Some(Opcode::SpecConstantCompositeContinuedINTEL),
        _ => None,
    }
}

/// A variable at module scope.
pub(crate) struct GlobalVariable {
    pub(crate) id: Id,
    pub(crate) class: StorageClass,
    /// The variables that its initialiser names.
    pub(crate) references: Vec<Id>,
}

pub(crate) struct Registry<'a> {
    pub(crate) program: Program<'a>,
    pub(crate) module: mc::Module,
    pub(crate) requirements: Requirements<'a>,
    /// In order of their ids.
    pub(crate) global_variables: Vec<GlobalVariable>,
    /// The functions that have ids, in the order that they got them.
    pub(crate) named_functions: Vec<Function>,
    /// The shared instructions, each as its opcode and operands in `keys`.
    shared: HashTable<(std::ops::Range<u32>, Id)>,
    keys: Vec<u32>,
    hasher: DefaultHashBuilder,
    /// The interned types, by their index, and the others.
    interned_types: Vec<Option<Id>>,
    packed_types: HashMap<Type, Id>,
    /// The types that have no `OpConstantNull`, each with whether it is an aggregate.
    without_null: HashMap<Id, bool>,
    numbers: NumberMap<Id>,
    functions: SecondaryMap<Function, Option<Id>>,
    /// The variables of the module that have been defined.
    pub(crate) variables: SecondaryMap<Variable, Option<Id>>,
    constant_variables: HashMap<[u32; 3], Id>,
    /// Our own specialisation constants, by their ids.
    specialized: HashMap<u32, Id>,
    pub(crate) builtins: HashMap<(BuiltIn, Type), Id>,
    /// Whether a cooperative matrix spans a work-group, whose size every kernel must then state.
    pub(crate) has_workgroup_matrix: bool,
    alias_declarations: HashMap<(Opcode, Md), Id>,
    decorations: Applied,
}

impl<'a> Registry<'a> {
    pub(crate) fn new(program: Program<'a>, module: mc::Module) -> Self {
        Self {
            program,
            module,
            requirements: Requirements::new(program.target),
            global_variables: Vec::new(),
            named_functions: Vec::new(),
            shared: HashTable::with_capacity(FEW),
            keys: Vec::with_capacity(4 * FEW),
            hasher: DefaultHashBuilder::default(),
            interned_types: Vec::new(),
            packed_types: HashMap::with_capacity(FEW / 2),
            without_null: HashMap::new(),
            numbers: NumberMap::default(),
            functions: SecondaryMap::new(),
            variables: SecondaryMap::new(),
            constant_variables: HashMap::new(),
            specialized: HashMap::new(),
            builtins: HashMap::new(),
            has_workgroup_matrix: false,
            alias_declarations: HashMap::new(),
            decorations: Applied::default(),
        }
    }

    /// The final word for a request of a fragment, whose earlier requests are in `so_far`. Debug
    /// info, which is built on the registry, comes from `describe`.
    pub(crate) fn resolve(
        &mut self,
        request: &Request,
        constants: &Dfg,
        so_far: &Relocation,
        describe: impl FnOnce(&mut Self, &DebugRequest) -> Result<Id>,
    ) -> Result<u32> {
        let id = match *request {
            Request::Type(ty) => self.value_type(ty)?,
            Request::Pointer(pointee, space) => self.pointer_type(pointee, space)?,
            Request::Number(ty, bits) => self.number(ty, bits)?,
            Request::Null(ty) => self.null_of(Id(so_far.word(ty)))?,
            Request::Undef(ty) => self.share(Opcode::Undef, &[so_far.word(ty)])?,
            Request::Constant(value) => self.constant(constants, value)?,
            Request::Variable(variable) => self.variable(variable)?,
            Request::ConstantVariable(ty, space, initializer, align) => self.constant_variable(
                Id(so_far.word(ty)),
                space,
                Id(so_far.word(initializer)),
                align,
            )?,
            Request::BuiltIn(builtin, ty) => self.builtin_variable(builtin, ty)?,
            Request::Specialized { id, default } => self.specialized(id, default)?,
            Request::Function(function) => self.function(function),
            Request::Import(set) => self.import(set)?,
            Request::Instruction(opcode, ref words) => {
                let words: Words = words.iter().map(|&word| so_far.word(word)).collect();
                if is_specializable(opcode) {
                    self.define(opcode, &words)?
                } else {
                    self.share(opcode, &words)?
                }
            }
            Request::Debug(ref request) => describe(self, request)?,
            Request::AliasScopes(list) => self.alias_scopes(list)?,
            Request::Decoration(ref words) => {
                let words: Words = words.iter().map(|&word| so_far.word(word)).collect();
                self.decorate(Id(words[0]), Decoration(words[1]), &words[2..])?;
                Id(words[0])
            }
            Request::Literal(word) => return Ok(word),
        };
        Ok(id.0)
    }

    pub(crate) fn function(&mut self, function: Function) -> Id {
        *self.functions[function].get_or_insert_with(|| {
            self.named_functions.push(function);
            self.module.fresh_id()
        })
    }

    /// The `i32` specialisation constant of this id.
    pub(crate) fn specialized(&mut self, id: u32, default: u8) -> Result<Id> {
        if let Some(&constant) = self.specialized.get(&id) {
            return Ok(constant);
        }
        let ty = self.ty(Type::I32)?;
        let constant = self.define(Opcode::SpecConstant, &[ty.0, default.into()])?;
        self.specialized.insert(id, constant);
        self.decorate(constant, Decoration::SpecId, &[id]).map(|()| constant)
    }

    pub(crate) fn import(&mut self, set: ExtInstSet) -> Result<Id> {
        self.import_named(set.name())
    }

    /// Imports a set of extended instructions, which the grammar need not know.
    pub(crate) fn import_named(&mut self, name: &str) -> Result<Id> {
        if name.starts_with("NonSemantic.") {
            self.requirements.require(Need::for_non_semantic_sets(self.program.target))?;
        }
        self.share(Opcode::ExtInstImport, &string_words(name))
    }

    pub(crate) fn require(&mut self, capability: Capability) -> Result<()> {
        self.requirements.require(capability)
    }

    /// Adds an instruction to its section.
    pub(crate) fn emit(&mut self, opcode: Opcode, words: &[u32]) -> Result<()> {
        self.requirements.require_instruction(Instruction { opcode, words })?;
        let section = match opcode.section() {
            SectionKind::FunctionDefinitions => SectionKind::Globals,
            section => section,
        };
        let Some(continued) = continuation(opcode).filter(|_| words.len() > MAX_OPERANDS) else {
            self.module[section].push(opcode, words);
            return Ok(());
        };
        let subject = format_args!("an {opcode} with so many members");
        self.requirements.require_for(Need::Opcode(continued), &subject)?;
        for (index, part) in words.chunks(MAX_OPERANDS).enumerate() {
            self.module[section].push(if index == 0 { opcode } else { continued }, part);
        }
        Ok(())
    }

    /// Adds an instruction with a new result. `operands` start with its type, if it has one.
    pub(crate) fn define(&mut self, opcode: Opcode, operands: &[u32]) -> Result<Id> {
        let id = self.module.fresh_id();
        self.note_missing_null(id, opcode, operands);
        let (ty, rest) = operands.split_at(opcode.has_type().into());
        let mut words = Words::new();
        ty.iter().chain([&id.0]).chain(rest).for_each(|&word| words.push(word));
        self.emit(opcode, &words).map(|()| id)
    }

    /// As [`define`](Self::define), unless an equal instruction was shared before.
    pub(crate) fn share(&mut self, opcode: Opcode, operands: &[u32]) -> Result<Id> {
        fn key<'k>(keys: &'k [u32], range: &std::ops::Range<u32>) -> &'k [u32] {
            &keys[range.start as usize..range.end as usize]
        }

        // The key is built where it would be kept, so that a search allocates nothing.
        let start = self.keys.len();
        self.keys.push(opcode.0.into());
        self.keys.extend_from_slice(operands);
        let range = start as u32..self.keys.len() as u32;
        let hash = self.hasher.hash_one(&self.keys[start..]);
        if let Some(&(_, id)) =
            self.shared.find(hash, |entry| key(&self.keys, &entry.0) == &self.keys[start..])
        {
            self.keys.truncate(start);
            return Ok(id);
        }
        let id = self.define(opcode, operands)?;
        self.shared.insert_unique(hash, (range, id), |entry| {
            self.hasher.hash_one(key(&self.keys, &entry.0))
        });
        Ok(id)
    }

    /// Of two decorations that an id cannot have together, the first stands.
    pub(crate) fn decorate(
        &mut self,
        id: Id,
        decoration: Decoration,
        operands: &[u32],
    ) -> Result<()> {
        if !self.decorations.insert(id.0, decoration, operands) {
            return Ok(());
        }
        if let (Decoration::SpecId, [number]) = (decoration, operands)
            && let Some(name) = self.program.info.specialization_names.get(number)
        {
            self.name(id, name);
        }
        let mut words = Words::from_slice(&[id.0, decoration.0]);
        words.extend_from_slice(operands);
        self.emit(Opcode::Decorate, &words)
    }

    pub(crate) fn name(&mut self, id: Id, name: &str) {
        if !name.is_empty() {
            self.module[SectionKind::DebugNames].begin(Opcode::Name).word(id).string(name);
        }
    }
}
