//! What the functions of a module share.

use cranelift_entity::{PrimaryMap, entity_impl};

use crate::{
    AddressSpace, Align, Attachments, Dfg, FunctionAttributes, FunctionType, Metadata, Op,
    StringAttributes, Type, Types, Value,
};

/// The variables that list constructors and destructors. An entry has a priority, a function, and
/// perhaps a global whose comdat it goes with.
pub const STRUCTOR_ARRAYS: [&str; 2] = ["llvm.global_ctors", "llvm.global_dtors"];

/// A function of a [`Module`], defined or only declared.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Function(u32);
entity_impl!(Function, "function");

/// A global variable of a [`Module`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(u32);
entity_impl!(Variable, "variable");

/// An alias of a [`Module`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Alias(u32);
entity_impl!(Alias, "alias");

/// A comdat of a [`Module`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Comdat(u32);
entity_impl!(Comdat, "comdat");

/// Anything named with `@`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum GlobalValue {
    /// A function.
    Function(Function),
    /// A variable.
    Variable(Variable),
    /// An alias.
    Alias(Alias),
}

keywords! {
    /// How a global is seen from other modules.
    pub enum Linkage {
        External = "external", Private = "private", Internal = "internal",
        AvailableExternally = "available_externally", LinkOnce = "linkonce", LinkOnceOdr = "linkonce_odr",
        Weak = "weak", WeakOdr = "weak_odr", Common = "common", Appending = "appending", ExternWeak = "extern_weak",
    }
}

impl Linkage {
    /// Whether only this module sees the global.
    pub const fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }
}

keywords! {
    /// How a global is seen from outside its shared object.
    pub enum Visibility {
        Default = "default", Hidden = "hidden", Protected = "protected",
    }
}

keywords! {
    /// Which of several modules' comdats of one name a linker keeps, in bitcode's order.
    pub enum ComdatSelection {
        Any = "any", ExactMatch = "exactmatch", Largest = "largest",
        NoDeduplicate = "nodeduplicate", SameSize = "samesize",
    }
}

/// A group of definitions that a linker keeps or drops together.
#[derive(Clone, Debug)]
pub struct ComdatData {
    /// The name without its `$`.
    pub name: Box<str>,
    /// How a linker chooses among namesakes.
    pub selection: ComdatSelection,
}

/// All that a device backend tells apart among calling conventions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallingConvention {
    /// `spir_kernel`, or another target's convention for kernels.
    Kernel,
    /// Any other.
    Function,
}

/// A function's declaration. Its [`Body`](crate::Body) is kept apart.
#[derive(Clone, Debug)]
pub struct FunctionData {
    /// The name without its `@`; empty if it has only a number.
    pub name: Box<str>,
    /// A function type.
    pub signature: Type,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its visibility.
    pub visibility: Visibility,
    /// Whether it is a kernel.
    pub calling_convention: CallingConvention,
    /// Where its address points.
    pub address_space: AddressSpace,
    /// Its attributes and its parameters'.
    pub attributes: FunctionAttributes,
    /// A declaration's metadata. A definition's is in its body, where bitcode keeps it.
    pub attachments: Attachments,
    /// The group that it is linked with.
    pub comdat: Option<Comdat>,
    /// Whether it has a body.
    pub is_defined: bool,
}

impl FunctionData {
    /// A plain external declaration.
    pub fn new(name: Box<str>, signature: Type) -> Self {
        Self {
            name,
            signature,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            calling_convention: CallingConvention::Function,
            address_space: AddressSpace::DEFAULT,
            attributes: FunctionAttributes::default(),
            attachments: Attachments::default(),
            comdat: None,
            is_defined: false,
        }
    }

    /// The declaration of a function that the compiler adds, and that only this module sees.
    pub fn internal(name: Box<str>, signature: Type) -> Self {
        Self { linkage: Linkage::Internal, is_defined: true, ..Self::new(name, signature) }
    }

    /// Whether the host can launch it.
    pub fn is_kernel(&self) -> bool {
        self.calling_convention == CallingConvention::Kernel
    }
}

/// A global variable.
#[derive(Clone, Debug)]
pub struct VariableData {
    /// The name without its `@`; empty if it has only a number.
    pub name: Box<str>,
    /// The type of what it holds.
    pub ty: Type,
    /// Where it lives.
    pub address_space: AddressSpace,
    /// Its linkage.
    pub linkage: Linkage,
    /// Its visibility.
    pub visibility: Visibility,
    /// Whether it is never written.
    pub is_constant: bool,
    /// `thread_local`: each invocation has its own.
    pub is_thread_local: bool,
    /// `externally_initialized`: the host may replace its first value.
    pub is_externally_initialized: bool,
    /// A value of [`Module::constants`]; `None` for a declaration.
    pub initializer: Option<Value>,
    /// `align`.
    pub align: Option<Align>,
    /// The group that it is linked with.
    pub comdat: Option<Comdat>,
    /// Its attributes, which only other tools read.
    pub attributes: StringAttributes,
    /// Its metadata.
    pub attachments: Attachments,
}

impl VariableData {
    /// A plain external declaration.
    pub fn new(name: Box<str>, ty: Type, address_space: AddressSpace) -> Self {
        Self {
            name,
            ty,
            address_space,
            linkage: Linkage::External,
            visibility: Visibility::Default,
            is_constant: false,
            is_thread_local: false,
            is_externally_initialized: false,
            initializer: None,
            align: None,
            attributes: StringAttributes::default(),
            comdat: None,
            attachments: Attachments::default(),
        }
    }
}

/// Another name for an address.
#[derive(Clone, Debug)]
pub struct AliasData {
    /// The name without its `@`; empty if it has only a number.
    pub name: Box<str>,
    /// Its linkage.
    pub linkage: Linkage,
    /// A pointer in [`Module::constants`].
    pub aliasee: Value,
}

/// A module without its function bodies.
#[derive(Default)]
pub struct Module {
    /// `target triple`, or empty.
    pub triple: String,
    /// `source_filename`, or empty.
    pub source_filename: String,
    /// The types and the data layout.
    pub types: Types,
    /// Initialisers and aliasees. A body has its own copies of the constants that it uses.
    pub constants: Dfg,
    /// The functions, in the input's order.
    pub functions: PrimaryMap<Function, FunctionData>,
    /// The global variables, in the input's order.
    pub variables: PrimaryMap<Variable, VariableData>,
    /// The aliases, in the input's order.
    pub aliases: PrimaryMap<Alias, AliasData>,
    /// The comdats, which only linking reads.
    pub comdats: PrimaryMap<Comdat, ComdatData>,
    /// The metadata.
    pub metadata: Metadata,
}

impl Module {
    /// The signature of a function.
    pub fn signature(&self, function: Function) -> &FunctionType {
        self.types
            .as_function(self.functions[function].signature)
            .expect("the readers give functions function types")
    }

    /// The type of a global's address; `None` if the module has no such global.
    pub(crate) fn checked_address_type(&self, global: GlobalValue) -> Option<Type> {
        Some(match global {
            GlobalValue::Function(function) => {
                Type::pointer(self.functions.get(function)?.address_space)
            }
            GlobalValue::Variable(variable) => {
                Type::pointer(self.variables.get(variable)?.address_space)
            }
            GlobalValue::Alias(alias) => {
                let aliasee = self.aliases.get(alias)?.aliasee;
                self.constants.get(aliasee)?.ty
            }
        })
    }

    /// Every function, variable and alias.
    pub fn globals(&self) -> impl Iterator<Item = GlobalValue> + use<> {
        let functions = self.functions.keys().map(GlobalValue::Function);
        let variables = self.variables.keys().map(GlobalValue::Variable);
        functions.chain(variables).chain(self.aliases.keys().map(GlobalValue::Alias))
    }

    /// The linkage of a global.
    pub fn linkage(&self, global: GlobalValue) -> Linkage {
        match global {
            GlobalValue::Function(function) => self.functions[function].linkage,
            GlobalValue::Variable(variable) => self.variables[variable].linkage,
            GlobalValue::Alias(alias) => self.aliases[alias].linkage,
        }
    }

    /// Whether a global is more than a declaration.
    pub fn defines(&self, global: GlobalValue) -> bool {
        match global {
            GlobalValue::Function(function) => self.functions[function].is_defined,
            GlobalValue::Variable(variable) => self.variables[variable].initializer.is_some(),
            GlobalValue::Alias(_) => true,
        }
    }

    /// The type of a global's address.
    pub fn address_type(&self, global: GlobalValue) -> Type {
        self.checked_address_type(global).expect("the global is one of this module")
    }

    /// The function or variable that an alias points into, or `global` itself if it is no alias.
    pub fn behind_aliases(&self, mut global: GlobalValue) -> Option<GlobalValue> {
        // The bound ends a cycle, which the verifier has not ruled out yet when modules are linked.
        for _ in 0..=self.aliases.len() {
            let GlobalValue::Alias(alias) = global else { return Some(global) };
            let mut address = self.aliases[alias].aliasee;
            while let Op::Cast(_) | Op::Gep(_) = self.constants[address].op {
                address = *self.constants.operands(address).first()?;
            }
            let Op::Global(next) = self.constants[address].op else { return None };
            global = next;
        }
        None
    }

    /// The name of a global, without its `@`.
    pub fn name(&self, global: GlobalValue) -> &str {
        match global {
            GlobalValue::Function(function) => &self.functions[function].name,
            GlobalValue::Variable(variable) => &self.variables[variable].name,
            GlobalValue::Alias(alias) => &self.aliases[alias].name,
        }
    }
}
