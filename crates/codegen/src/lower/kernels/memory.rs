//! The objects that kernels point into. Each is a variable of the module by the time that its
//! place is chosen, whatever it was in the input.

use hashbrown::HashMap;
use spirv_llc_ir::{
    AddressSpace, Align, Body, Builder, CastOp, Edit, EntityRef, Function, GlobalValue, Linkage,
    Module, Op, SecondaryMap, Type, Types, Value, Variable, VariableData,
};
use spirv_llc_transforms::limits;

use crate::support::error::Result;
use crate::target::spaces;

/// Whose memory a variable is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    /// A buffer that the host passes as the argument of this number.
    Argument(u32),
    /// An argument that is passed by value. Only the start of its kernel reads it.
    Value,
    /// Local memory whose size the host gives in the specialisation constant of this id.
    LocalArgument(u32),
    Local,
    /// Each work-item's own.
    Private,
    /// A variable or a constant of the program.
    Data,
    /// The buffer of `printf`.
    Printed,
}

impl Class {
    /// Whether its address, if it needs one, is a device address.
    pub(super) fn is_in_buffer(self) -> bool {
        matches!(self, Self::Argument(_) | Self::Data | Self::Printed)
    }
}

/// What the stages for kernels know beyond the IR.
#[derive(Default)]
pub(crate) struct Memory {
    /// The classes that a variable's declaration does not tell.
    classes: HashMap<Variable, Class>,
    /// For each kernel, the variable that stands for each of its parameters.
    pub(super) arguments: Vec<Vec<Option<Variable>>>,
    /// For a kernel, the variable that stands for what it is told of its images and samplers.
    pub(super) properties: SecondaryMap<Function, Option<Variable>>,
    /// The buffer of `printf`, if that is called.
    pub(super) printed: Option<Variable>,
    /// The next id that no specialisation constant has.
    pub(super) next_constant_id: u32,
    /// For a copy of a function, the function.
    originals: SecondaryMap<Function, Option<Function>>,
    /// For each parameter of a copy, the one variable that it always points into.
    pub(super) anchors: SecondaryMap<Function, Vec<Option<Variable>>>,
    /// The functions as they were before any was copied, callers first, each with its callees.
    pub(super) call_graph: Vec<(Function, Vec<Function>)>,
    /// The variable for an `alloca` of a function. Without recursion, all its copies can share it.
    hoisted: HashMap<(Function, Value), Variable>,
    /// The same variables, by function and in order.
    pub(super) frames: SecondaryMap<Function, Vec<Variable>>,
}

impl Memory {
    pub(super) fn class(&self, module: &Module, variable: Variable) -> Class {
        let data = &module.variables[variable];
        match (self.classes.get(&variable), data.address_space) {
            (Some(&class), _) => class,
            (None, spaces::WORKGROUP) => Class::Local,
            (None, spaces::PRIVATE) => Class::Private,
            (None, _) if data.is_thread_local && !data.is_constant => Class::Private,
            (None, _) => Class::Data,
        }
    }

    pub(super) fn classify(&mut self, variable: Variable, class: Class) {
        self.classes.insert(variable, class);
    }

    pub(super) fn take_constant_id(&mut self) -> u32 {
        self.next_constant_id = self.next_constant_id.wrapping_add(1);
        self.next_constant_id.wrapping_sub(1)
    }

    pub(super) fn note_copy(&mut self, copy: Function, original: Function) {
        self.originals[copy] = Some(original);
    }

    /// Replaces fixed `allocas` by private variables, which other functions can name.
    pub(super) fn hoist(
        &mut self,
        module: &mut Module,
        function: Function,
        body: &mut Body,
        allocas: &[Value],
    ) -> Result<()> {
        let owner = self.originals[function].unwrap_or(function);
        let mut variables = HashMap::new();
        for &alloca in allocas {
            let Op::Alloca(ty, align) = body.dfg[alloca].op else { continue };
            let variable = *self.hoisted.entry((owner, alloca)).or_insert_with(|| {
                let variable = add_variable(module, "", ty, spaces::PRIVATE);
                module.variables[variable].align = Some(align);
                self.frames[owner].push(variable);
                variable
            });
            variables.insert(alloca, variable);
        }
        let is_hoisted = |_: &_, inst| variables.contains_key(&inst);
        limits::rewrite(&module.types, body, is_hoisted, |b, alloca| {
            let address = address_of(b, module, variables[&alloca]);
            Ok(Edit::Replace(b.cast(CastOp::AddrSpaceCast, address, b.ty(alloca))))
        })
    }
}

/// Adds a variable that starts undefined.
pub(super) fn add_variable(
    module: &mut Module,
    name: &str,
    ty: Type,
    space: AddressSpace,
) -> Variable {
    let initializer = Some(module.constants.undef(ty));
    let data = VariableData::new(name.into(), ty, space);
    module.variables.push(VariableData { linkage: Linkage::Internal, initializer, ..data })
}

/// The type of memory whose size only the host knows.
pub(super) fn unsized_bytes(types: &Types) -> Type {
    types.array(Type::I8, 0)
}

pub(super) fn address_of(b: &mut Builder<'_>, module: &Module, variable: Variable) -> Value {
    let global = GlobalValue::Variable(variable);
    b.body.dfg.leaf(Op::Global(global), module.address_type(global))
}

pub(super) fn align_of(module: &Module, variable: Variable) -> Align {
    let data = &module.variables[variable];
    data.align.unwrap_or(Align::ONE).max(module.types.align(data.ty))
}

/// A place within a variable that holds several objects.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub(super) host: Variable,
    pub(super) offset: u32,
}

/// Where the variables have gone that are now part of others.
pub(super) type Placements = SecondaryMap<Variable, Option<Placement>>;

/// Makes a body name the hosts of the variables that have moved.
pub(super) fn relocate(module: &Module, body: &mut Body, placements: &Placements) {
    let count = body.dfg.len();
    body.build_at_entry(&module.types, |b| {
        for value in (0..count).map(Value::new) {
            if let Op::Global(GlobalValue::Variable(variable)) = b.body.dfg[value].op
                && let Some(Placement { host, offset }) = placements[variable]
            {
                let host = address_of(b, module, host);
                let place = b.byte_offset(host, offset.into());
                let place = b.cast(CastOp::AddrSpaceCast, place, b.ty(value));
                b.body.dfg.replace(value, place);
            }
        }
    });
    body.dfg.resolve_aliases();
}
