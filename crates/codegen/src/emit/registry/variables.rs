//! Variables at module scope.

use hashbrown::HashSet;
use spirv_llc_ir::{
    AddressSpace, Align, GlobalValue, Op, Type, Types, Value, Variable, VariableData,
};
use spirv_llc_mc_desc::{BuiltIn, Decoration, Id, LinkageType, Opcode, StorageClass};

use super::{GlobalVariable, Registry, Words};
use crate::emit::linkage::linkage_operands;
use crate::support::error::{Fault, Result};
use crate::target::literals::{alignment_word, string_words};
use crate::target::spaces;
use crate::target::spirv_type::SpirvType;
use crate::target::vulkan_builtins::declared_builtin;

/// SPIR-V's universal limit.
const MAX_VARIABLES: usize = 65_535;

/// Whether `ty` is a cooperative matrix, or an aggregate with one at any depth.
fn holds_matrix(types: &Types, ty: Type) -> bool {
    if !types.holds_target_type(ty) {
        return false;
    }
    let mut seen = HashSet::new();
    let mut pending = vec![ty];
    while let Some(ty) = pending.pop() {
        if let Some(SpirvType::Matrix { .. }) = SpirvType::of(types, ty) {
            return true;
        }
        let aggregate = types.data(ty).filter(|_| types.is_aggregate(ty));
        pending.extend(aggregate.iter().flat_map(|it| it.parts()).filter(|&it| seen.insert(it)));
    }
    false
}

impl Registry<'_> {
    /// A variable of the module, after those that its initialiser names.
    pub(crate) fn variable(&mut self, root: Variable) -> Result<Id> {
        if let Some(id) = self.variables[root] {
            return Ok(id);
        }
        let mut started = HashSet::<_>::from_iter([root]);
        // Each variable in progress, with its references and how many of them are defined.
        let mut path = vec![(root, self.references(root), 0)];
        loop {
            let (variable, references, defined) =
                path.last_mut().expect("the root is the last to go");
            match references.get(*defined) {
                Some(&next) if self.variables[next].is_some() => *defined += 1,
                Some(&next) if started.insert(next) => path.push((next, self.references(next), 0)),
                // It was started and is not defined, so it is on the path.
                Some(_) => {
                    let name = &self.program.module.variables[*variable].name;
                    return Err(Fault::unsupported(format!(
                        "the initialiser of `{name}` depends on its own address"
                    )));
                }
                None => {
                    let id = self.define_module_variable(*variable, references)?;
                    self.variables[*variable] = Some(id);
                    path.pop();
                    if path.is_empty() {
                        return Ok(id);
                    }
                }
            }
        }
    }

    /// Where a variable is among those that are defined.
    pub(crate) fn variable_position(&self, id: Id) -> usize {
        self.global_variables.partition_point(|variable| variable.id < id)
    }

    pub(crate) fn class_of(&self, variable: Id) -> StorageClass {
        self.global_variables[self.variable_position(variable)].class
    }

    /// The variables that an initialiser names.
    fn references(&self, variable: Variable) -> Vec<Variable> {
        let constants = &self.program.module.constants;
        let mut pending = Vec::from_iter(self.program.module.variables[variable].initializer);
        let mut seen = HashSet::new();
        let mut references = Vec::new();
        while let Some(value) = pending.pop() {
            match constants[value].op {
                Op::Global(GlobalValue::Variable(other)) => references.push(other),
                _ if !constants.operands(value).is_empty() && seen.insert(value) => {
                    pending.extend(constants.operands(value).iter().rev());
                }
                _ => {}
            }
        }
        references
    }

    fn define_module_variable(
        &mut self,
        variable: Variable,
        references: &[Variable],
    ) -> Result<Id> {
        let program = self.program;
        let global = GlobalValue::Variable(variable);
        let constants = &program.module.constants;
        let data = &program.module.variables[variable];
        // Any other variable has been given bytes in place of its booleans.
        if program.target.is_opencl() && data.ty.scalar() == Type::I1 {
            let message = format!("`@{}` is no builtin that holds booleans", data.name);
            return Err(Fault::unsupported(message));
        }
        if holds_matrix(program.types, data.ty) {
            return Err(Fault::unsupported(format!(
                "`@{}` holds a cooperative matrix, which only a function's variable can",
                data.name
            )));
        }
        let ty = self.pointer_type(data.ty, data.address_space)?;
        let initializer = self.needed_initializer(variable)?;
        let initializer = initializer.map(|value| self.constant(constants, value)).transpose()?;
        let references = references.iter().filter_map(|&other| self.variables[other]).collect();
        let id = self.define_variable(ty, data.address_space, initializer, references)?;

        self.name(id, &data.name);
        for (decoration, literals) in program.info.decorations.get(&global).into_iter().flatten() {
            self.decorate(id, *decoration, literals)?;
        }
        if program.target.is_opencl() {
            self.describe_memory(id, data.is_constant, data.align)?;
        }
        if let Some(words) = linkage_operands(
            program,
            global,
            data.linkage,
            data.visibility,
            data.initializer.is_some(),
        )? {
            self.decorate(id, Decoration::LinkageAttributes, &words)?;
        }
        Ok(id)
    }

    /// A variable's initialiser, unless it can go without.
    fn needed_initializer(&mut self, variable: Variable) -> Result<Option<Value>> {
        let program = self.program;
        let data = &program.module.variables[variable];
        let Some(value) = data.initializer else { return Ok(None) };
        let is_needed = match program.module.constants[value].op {
            // Runtimes built on the Khronos translator take constant memory that lacks one for an
            // import. So it gets zeros.
            Op::Undef => {
                program.target.is_opencl()
                    && self.storage_class(data.address_space)? == StorageClass::UniformConstant
                    && self.has_null(data.ty)?
            }
            // A null image or sampler cannot be used.
            Op::Null if program.types.as_target(data.ty).is_some() => self.has_null(data.ty)?,
            _ => true,
        };
        Ok(is_needed.then_some(value))
    }

    fn has_null(&mut self, ty: Type) -> Result<bool> {
        let id = self.ty(ty)?;
        Ok(!self.without_null.contains_key(&id))
    }

    fn describe_memory(&mut self, id: Id, is_constant: bool, align: Option<Align>) -> Result<()> {
        if is_constant {
            self.decorate(id, Decoration::Constant, &[])?;
        }
        align.map_or(Ok(()), |align| {
            self.decorate(id, Decoration::Alignment, &[alignment_word(align)])
        })
    }

    fn define_variable(
        &mut self,
        ty: Id,
        space: AddressSpace,
        initializer: Option<Id>,
        references: Vec<Id>,
    ) -> Result<Id> {
        let class = self.storage_class(space)?;
        if matches!(class, StorageClass::Function | StorageClass::Generic) {
            return Err(Fault::unsupported(format!(
                "a global variable cannot be in the storage class {class}"
            )));
        }
        let is_filled_by_host = matches!(
            class,
            StorageClass::Input
                | StorageClass::Uniform
                | StorageClass::StorageBuffer
                | StorageClass::PushConstant
        );
        if is_filled_by_host && initializer.is_some() {
            return Err(Fault::unsupported(format!(
                "a variable in the storage class {class} cannot be initialised"
            )));
        }
        if self.global_variables.len() == MAX_VARIABLES {
            return Err(Fault::limit(format!(
                "SPIR-V allows a module no more than {MAX_VARIABLES} global variables"
            )));
        }
        let words: Words = [ty.0, class.0].into_iter().chain(initializer.map(u32::from)).collect();
        let id = self.define(Opcode::Variable, &words)?;
        self.global_variables.push(GlobalVariable { id, class, references });
        Ok(id)
    }

    pub(super) fn constant_variable(
        &mut self,
        ty: Id,
        space: AddressSpace,
        initializer: Id,
        align: Align,
    ) -> Result<Id> {
        let key = [ty.0, initializer.0, align.bytes().ilog2()];
        if let Some(&id) = self.constant_variables.get(&key) {
            return Ok(id);
        }
        let id = self.define_variable(ty, space, Some(initializer), Vec::new())?;
        if self.program.target.is_opencl() {
            self.describe_memory(id, true, Some(align))?;
        }
        self.constant_variables.insert(key, id);
        Ok(id)
    }

    pub(super) fn builtin_variable(&mut self, builtin: BuiltIn, ty: Type) -> Result<Id> {
        if let Some(&id) = self.builtins.get(&(builtin, ty)) {
            return Ok(id);
        }
        // A shader may have only one variable for a builtin.
        let module = self.program.module;
        let is_same = |data: &VariableData| {
            (data.address_space, data.ty) == (spaces::INPUT, ty)
                && declared_builtin(module, data) == Some(builtin)
        };
        if self.program.target.is_vulkan()
            && let Some((declared, _)) = module.variables.iter().find(|entry| is_same(entry.1))
        {
            let id = self.variable(declared)?;
            self.builtins.insert((builtin, ty), id);
            return Ok(id);
        }
        let pointer = self.pointer_type(ty, spaces::INPUT)?;
        let id = self.define_variable(pointer, spaces::INPUT, None, Vec::new())?;
        self.decorate(id, Decoration::BuiltIn, &[builtin.0])?;
        if self.program.target.is_opencl() {
            // OpenCL runtimes find builtins as imports of this name.
            let name = format!("__spirv_BuiltIn{builtin}");
            let mut linkage = string_words(&name);
            linkage.push(LinkageType::Import.0);
            self.name(id, &name);
            self.describe_memory(id, true, None)?;
            self.decorate(id, Decoration::LinkageAttributes, &linkage)?;
        }
        self.builtins.insert((builtin, ty), id);
        Ok(id)
    }
}
