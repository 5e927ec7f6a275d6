//! What the outline has made of a module's ids, for its bodies to look up.

use spirv_llc_ir::{AddressSpace, Align, Function, Md, MdNode, Metadata, Type, Value, Variable};
use spirv_llc_mc_desc::{
    BuiltIn, Category, Decoration, Opcode, OperandKind, OperandSpec, Quantifier, StorageClass,
};

use crate::binary::{Inst, after_text, text};
use crate::debug_info::DebugInfo;
use crate::index::Index;
use crate::{BuiltinFormat, Options, Result};

pub(crate) const PRIVATE: AddressSpace = AddressSpace::DEFAULT;
pub(crate) const GLOBAL: AddressSpace = AddressSpace::new(1);
pub(crate) const CONSTANT: AddressSpace = AddressSpace::new(2);
pub(crate) const LOCAL: AddressSpace = AddressSpace::new(3);
pub(crate) const GENERIC: AddressSpace = AddressSpace::new(4);

/// What an id at module scope stands for.
#[derive(Clone, Copy, Default)]
pub(crate) enum Meaning {
    /// Nothing in the IR, or nothing yet.
    #[default]
    None,
    Type(Type),
    Constant(Constant),
    Metadata(Md),
    Set(InstructionSet),
}

/// A value at module scope: a constant, or a variable's address.
#[derive(Clone, Copy, Default)]
pub(crate) struct Constant {
    /// Its value among the outline's constants, unless only a function can compute it.
    pub(crate) value: Option<Value>,
    /// The variable that it is the address of.
    pub(crate) variable: Option<Variable>,
    /// The bits of a scalar.
    pub(crate) bits: Option<u64>,
    /// Whether each function that uses it computes it, at its entry. That is so for a sampler, a
    /// builtin variable, a constant that stays open to specialisation, and what is made of those.
    pub(crate) is_computed: bool,
    /// How deep its definition nests.
    pub(crate) depth: u32,
}

/// The extended instruction sets, as far as they are told apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum InstructionSet {
    OpenCl,
    /// `OpenCL.DebugInfo.100`, whose numbers are literals.
    DebugInfo,
    /// `NonSemantic.Shader.DebugInfo.100` and `.200`, whose numbers are constants.
    ShaderDebugInfo,
    AuxData,
    /// One that does not change what a program does.
    Ignored,
    Unknown,
}

impl InstructionSet {
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "OpenCL.std" => Self::OpenCl,
            "OpenCL.DebugInfo.100" => Self::DebugInfo,
            "NonSemantic.Shader.DebugInfo.100" | "NonSemantic.Shader.DebugInfo.200" => {
                Self::ShaderDebugInfo
            }
            "NonSemantic.AuxData" => Self::AuxData,
            "SPIRV.debug" | "DebugInfo" => Self::Ignored,
            _ if name.starts_with("NonSemantic.") => Self::Ignored,
            _ => Self::Unknown,
        }
    }
}

/// Methods that can fail take the instruction that names the id, to blame it.
pub(crate) struct Context {
    pub(crate) index: Index,
    pub(crate) options: Options,
    /// By ordinal, for the ids before the first function.
    meanings: Vec<Meaning>,
    /// For each of the index's functions. A kernel and a wrapper around it are one.
    pub(crate) functions: Vec<Function>,
    /// Whether a cooperative matrix type is declared, on which any arithmetic is a call.
    pub(crate) has_matrices: bool,
    /// Empty unless the options ask for it.
    pub(crate) debug_info: DebugInfo,
}

impl Context {
    pub(crate) fn new(index: Index, options: Options) -> Self {
        let meanings = vec![Meaning::None; index.shared_count()];
        Self {
            index,
            options,
            meanings,
            functions: Vec::new(),
            has_matrices: false,
            debug_info: DebugInfo::default(),
        }
    }

    #[inline]
    pub(crate) fn meaning(&self, id: u32) -> Meaning {
        let meaning = self.index.ordinal(id).and_then(|ordinal| self.meanings.get(ordinal));
        meaning.copied().unwrap_or_default()
    }

    /// Gives a meaning to an id that is defined before the first function.
    pub(crate) fn define(&mut self, id: u32, meaning: Meaning) {
        let ordinal = self.index.ordinal(id).expect("the index has every result");
        self.meanings[ordinal] = meaning;
    }

    pub(crate) fn definition(&self, user: Inst<'_>, id: u32) -> Result<Inst<'_>> {
        let undefined = || user.invalid(format_args!("uses %{id}, which is never defined"));
        self.index.definition(id).ok_or_else(undefined)
    }

    #[inline]
    pub(crate) fn ty(&self, user: Inst<'_>, id: u32) -> Result<Type> {
        match self.meaning(id) {
            Meaning::Type(ty) => Ok(ty),
            _ => Err(user.invalid(format_args!("needs %{id} to be a type that precedes it"))),
        }
    }

    /// The instruction that declares the type of a value.
    pub(crate) fn declared_type(&self, user: Inst<'_>, value: u32) -> Result<Inst<'_>> {
        let ty = self.index.definition(self.definition(user, value)?.result_type);
        ty.ok_or_else(|| user.invalid(format_args!("needs %{value} to be a value")))
    }

    /// What a pointer type points to, unless it is untyped or no pointer.
    pub(crate) fn pointee(&self, pointer_type: Inst<'_>) -> Option<(Inst<'_>, Type)> {
        let &id =
            pointer_type.args.get(1).filter(|_| pointer_type.opcode == Opcode::TypePointer)?;
        let Meaning::Type(ty) = self.meaning(id) else { return None };
        Some((self.index.definition(id)?, ty))
    }

    /// The bits of a scalar constant. One that can be specialised has the value that it has now.
    pub(crate) fn bits(&self, id: u32) -> Option<u64> {
        if let Meaning::Constant(constant) = self.meaning(id) { constant.bits } else { None }
    }

    /// The same, where nothing else will do.
    pub(crate) fn number(&self, user: Inst<'_>, id: u32) -> Result<u64> {
        self.bits(id).ok_or_else(|| user.invalid(format_args!("needs %{id} to be a constant")))
    }

    pub(crate) fn function(&self, id: u32) -> Option<Function> {
        self.functions.get(self.index.function(id)?).copied()
    }

    /// The set of an extended instruction.
    pub(crate) fn set_of(&self, inst: Inst<'_>) -> Option<InstructionSet> {
        let is_extended =
            matches!(inst.opcode, Opcode::ExtInst | Opcode::ExtInstWithForwardRefsKHR);
        match self.meaning(*inst.args.first().filter(|_| is_extended)?) {
            Meaning::Set(set) => Some(set),
            _ => Some(InstructionSet::Unknown),
        }
    }

    /// Whether builtin variables become calls.
    fn calls_for_variables(&self) -> bool {
        self.options.calls_opencl() || self.options.variables == BuiltinFormat::Function
    }

    pub(crate) fn builtin_variable(&self, id: u32) -> Option<BuiltIn> {
        self.index.decoration_word(id, Decoration::BuiltIn).map(BuiltIn)
    }

    /// The builtin that a variable is, if calls take its place.
    pub(crate) fn called_variable(&self, id: u32) -> Option<BuiltIn> {
        self.builtin_variable(id).filter(|_| self.calls_for_variables())
    }

    pub(crate) fn address_space(&self, user: Inst<'_>, class: u32) -> Result<AddressSpace> {
        use StorageClass as S;
        Ok(match StorageClass(class) {
            S::Function | S::Private | S::CodeSectionINTEL => PRIVATE,
            S::CrossWorkgroup => GLOBAL,
            S::UniformConstant => CONSTANT,
            S::Workgroup => LOCAL,
            S::Generic => GENERIC,
            S::DeviceOnlyINTEL => AddressSpace::new(5),
            S::HostOnlyINTEL => AddressSpace::new(6),
            // A pointer to such a variable is one to a private copy.
            S::Input if self.calls_for_variables() => PRIVATE,
            S::Input => AddressSpace::new(7),
            class => {
                return Err(
                    user.unsupported(format_args!("has {class} memory, which kernels lack"))
                );
            }
        })
    }

    /// The number that an id has in a decoration, or in its twin that takes a constant.
    pub(crate) fn decorated_number(&self, id: u32, [plain, by_id]: [Decoration; 2]) -> Option<u64> {
        let literal = self.index.decoration_word(id, plain).map(u64::from);
        literal.or_else(|| self.bits(self.index.decoration_word(id, by_id)?))
    }

    pub(crate) fn alignment(&self, id: u32) -> Option<Align> {
        Align::new(self.decorated_number(id, [Decoration::Alignment, Decoration::AlignmentId])?)
    }

    /// The decorations of an id that the IR has no other way to say, as in `!spirv.Decorations`.
    pub(crate) fn listed_decorations(&self, metadata: &Metadata, id: u32) -> Option<Md> {
        let listed = self.index.decorations(id).filter(|found| !TRANSLATED.contains(&found.kind));
        let entries = listed.filter_map(|found| {
            let parts = enumerant_nodes(metadata, Decoration::KIND, found.kind.0, found.operands)?;
            Some(tuple(metadata, parts))
        });
        let entries: Vec<Md> = entries.collect();
        (!entries.is_empty()).then(|| tuple(metadata, entries))
    }
}

/// The decorations that become attributes, flags, types or names.
const TRANSLATED: &[Decoration] = &[
    Decoration::Alignment,
    Decoration::BuiltIn,
    Decoration::Constant,
    Decoration::FPFastMathMode,
    Decoration::FPMaxErrorDecorationINTEL,
    Decoration::FuncParamAttr,
    Decoration::LinkageAttributes,
    Decoration::MaxByteOffset,
    Decoration::NoContraction,
    Decoration::NoSignedWrap,
    Decoration::NoUnsignedWrap,
    Decoration::ReferencedIndirectlyINTEL,
    Decoration::SpecId,
];

pub(crate) fn int_node(metadata: &Metadata, number: u32) -> Md {
    metadata.push(MdNode::Int(Type::I32, number.into()))
}

pub(crate) fn string_node(metadata: &Metadata, text: &str) -> Md {
    metadata.push(MdNode::String(text.into()))
}

pub(crate) fn tuple(metadata: &Metadata, elements: impl IntoIterator<Item = Md>) -> Md {
    metadata.push(MdNode::Tuple(elements.into_iter().map(Some).collect()))
}

/// A tuple that starts with itself, which is how LLVM keeps loops and alias scopes apart.
pub(crate) fn distinct_tuple(metadata: &Metadata, rest: impl IntoIterator<Item = Md>) -> Md {
    let node = metadata.reserve();
    metadata.define(node, MdNode::Tuple([node].into_iter().chain(rest).map(Some).collect()));
    node
}

/// An enumerant's number, then its operands. `None` if it takes an id, which metadata cannot give.
pub(crate) fn enumerant_nodes(
    metadata: &Metadata,
    kind: OperandKind,
    value: u32,
    mut words: &[u32],
) -> Option<Vec<Md>> {
    let mut specs: &[OperandSpec] = kind.enumerant(value).map_or(&[], |known| known.parameters());
    if specs.iter().any(|spec| spec.kind.category() == Category::Id) {
        return None;
    }
    let mut nodes = vec![int_node(metadata, value)];
    while let [word, rest @ ..] = words {
        let kind = specs.first().map(|spec| spec.kind);
        if specs.first().is_some_and(|spec| spec.quantifier != Quantifier::Any) {
            specs = &specs[1..];
        }
        if kind == Some(OperandKind::LiteralString) {
            nodes.push(string_node(metadata, &text(words)));
            words = after_text(words);
            continue;
        }
        nodes.push(match kind {
            Some(OperandKind::LiteralFloat) => {
                metadata.push(MdNode::Float(Type::FLOAT, (*word).into()))
            }
            _ => int_node(metadata, *word),
        });
        words = rest;
    }
    Some(nodes)
}
