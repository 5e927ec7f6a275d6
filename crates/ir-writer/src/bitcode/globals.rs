//! The records of comdats, variables, functions and aliases, in the order of their numbers.

use spirv_llc_ir::{
    AddressSpace, Comdat, EntityRef, Function, GlobalValue, Linkage, Module, SecondaryMap, Type,
    Value,
};
use spirv_llc_ir_reader::codes::{metadata, module as code};

use super::attributes::AttributeTable;
use super::calls::{C_CONVENTION, convention};
use super::constants::Constants;
use super::function::{Implied, push_attachments};
use super::operators::alignment;
use super::records::{Operand, Records, Slot};

/// The module's own records, and the table of the names that they have.
#[derive(Default)]
pub(super) struct Globals {
    pub records: Records,
    pub names: Vec<u8>,
    /// Each function's place among the `function_count` that have a record.
    pub function_places: SecondaryMap<Function, u32>,
    pub function_count: u32,
}

impl Globals {
    /// The values of initialisers and aliasees are added to `constants`.
    pub(super) fn new(
        module: &Module,
        implied: &[Implied],
        is_named: &SecondaryMap<Function, bool>,
        attributes: &mut AttributeTable,
        constants: &mut Constants<'_>,
    ) -> Self {
        let mut globals = Self::default();
        for comdat in module.comdats.values() {
            globals.name(&comdat.name);
            globals.records.number(comdat.selection as u32 + 1);
            globals.records.end(code::COMDAT);
        }
        globals.add_variables(module, attributes, constants);
        for (function, data) in &module.functions {
            // The declaration of an intrinsic gives way to the one that its calls imply.
            if !is_named[function] && !data.is_defined && data.name.starts_with("llvm.") {
                continue;
            }
            globals.function_places[function] = globals.function_count;
            globals.function_count += 1;
            globals.name(&data.name);
            globals.add_function(module, function);
        }
        for (name, signature) in implied {
            globals.name(name);
            globals.add_intrinsic(*signature, module.types.data_layout.program_space);
        }
        for alias in module.aliases.values() {
            globals.name(&alias.name);
            globals.add_alias(module, alias.linkage, alias.aliasee, constants);
        }
        globals
    }

    /// Starts a record.
    fn name(&mut self, name: &str) {
        self.records.numbers([self.names.len() as u64, name.len() as u64]);
        self.names.extend(name.bytes());
    }

    fn add_variables(
        &mut self,
        module: &Module,
        attributes: &mut AttributeTable,
        constants: &mut Constants<'_>,
    ) {
        const HAS_EXPLICIT_TYPE: u32 = 2;
        for data in module.variables.values() {
            self.name(&data.name);
            let out = &mut self.records;
            out.ty(data.ty);
            let space = data.address_space.number();
            out.number(u32::from(data.is_constant) | HAS_EXPLICIT_TYPE | space << 2);
            let initializer = data.initializer.map(|value| constants.slot(value));
            out.push(initializer.map_or(Operand::Number(0), Slot::optional));
            out.numbers([linkage(data.linkage), data.align.map_or(0, alignment), NO_SECTION]);
            out.numbers([data.visibility as u32, data.is_thread_local.into(), NAMED_ADDRESS]);
            out.numbers([data.is_externally_initialized.into(), NO_DLL_STORAGE]);
            out.number(comdat(data.comdat.filter(|_| initializer.is_some())));
            out.number(attributes.add_of_variable(&data.attributes));
            out.end(code::VARIABLE);
        }
    }

    fn add_function(&mut self, module: &Module, function: Function) {
        let data = &module.functions[function];
        let out = &mut self.records;
        out.ty(data.signature);
        out.numbers([convention(data), (!data.is_defined).into(), linkage(data.linkage)]);
        out.push(Operand::AttributesOf(function));
        let group = comdat(data.comdat.filter(|_| data.is_defined));
        self.end_function(data.visibility as u32, group, data.address_space);
    }

    /// LLVM knows an intrinsic's attributes.
    fn add_intrinsic(&mut self, signature: Type, space: AddressSpace) {
        const IS_DECLARATION: u32 = 1;
        const NO_ATTRIBUTES: u32 = 0;
        let out = &mut self.records;
        out.ty(signature);
        out.numbers([C_CONVENTION, IS_DECLARATION, linkage(Linkage::External), NO_ATTRIBUTES]);
        self.end_function(0, 0, space);
    }

    fn end_function(&mut self, visibility: u32, comdat: u32, space: AddressSpace) {
        // The zeros are for what we do not keep: alignment, collector and prologue, then prefix,
        // personality and `dso_local`.
        self.records.numbers([0, NO_SECTION, visibility, 0, NAMED_ADDRESS, 0, NO_DLL_STORAGE]);
        self.records.numbers([comdat, 0, 0, 0, space.number()]);
        self.records.end(code::FUNCTION);
    }

    /// The type of what an alias names is not kept, and changes nothing.
    fn add_alias(
        &mut self,
        module: &Module,
        own_linkage: Linkage,
        aliasee: Value,
        constants: &mut Constants<'_>,
    ) {
        let out = &mut self.records;
        out.ty(Type::I8);
        out.number(module.constants.ty(aliasee).address_space().unwrap_or_default().number());
        out.push(constants.slot(aliasee).absolute());
        out.number(linkage(own_linkage));
        out.end(code::ALIAS);
    }
}

const NO_SECTION: u32 = 0;
const NAMED_ADDRESS: u32 = 0;
const NO_DLL_STORAGE: u32 = 0;

fn comdat(comdat: Option<Comdat>) -> u32 {
    comdat.map_or(0, |comdat| comdat.index() as u32 + 1)
}

fn linkage(linkage: Linkage) -> u32 {
    match linkage {
        Linkage::External => 0,
        Linkage::Appending => 2,
        Linkage::Internal => 3,
        Linkage::ExternWeak => 7,
        Linkage::Common => 8,
        Linkage::Private => 9,
        Linkage::AvailableExternally => 12,
        Linkage::Weak => 16,
        Linkage::WeakOdr => 17,
        Linkage::LinkOnce => 18,
        Linkage::LinkOnceOdr => 19,
    }
}

/// The metadata of variables and of declared functions. A definition's is in its own block.
pub(super) fn draft_attachments(out: &mut Records, module: &Module) {
    for global in module.globals() {
        let attachments = match global {
            GlobalValue::Variable(variable) => &module.variables[variable].attachments,
            GlobalValue::Function(function) if !module.defines(global) => {
                &module.functions[function].attachments
            }
            _ => continue,
        };
        if attachments.iter().next().is_some() {
            out.push(Slot::of_global(global).absolute());
            push_attachments(out, module, attachments);
            out.end(metadata::GLOBAL_ATTACHMENT);
        }
    }
}
