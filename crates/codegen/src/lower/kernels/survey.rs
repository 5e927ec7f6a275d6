//! What the escapes of all functions add up to: whether the module needs device addresses, which
//! variables need an arena, and why.

use spirv_llc_ir::{AddressSpace, Module, Op, SecondaryMap, Type, Value, Variable};
use spirv_llc_mc_desc::{Capability, Extension, Version};
use spirv_llc_transforms::Bodies;

use super::arenas::Encoding;
use super::data::Data;
use super::escapes::{Escapes, accessed_operands};
use super::memory::{Class, Memory};
use super::webs::{Root, Source, Webs};
use crate::support::error::{Error, Fault, Result};
use crate::support::options::{BufferForm, Options};
use crate::target::requirements::{Need, Requirements};
use crate::target::spaces;

/// Refuses device addresses where the target or the options rule them out.
pub(super) fn check_addresses(module: &Module, options: &Options) -> Result<()> {
    const SUBJECT: &str = "a pointer to global memory that cannot be traced to its buffer";
    let capability = Capability::PhysicalStorageBufferAddresses;
    if options.buffer_form == BufferForm::Bindings || options.target.avoids(capability) {
        return Err(Fault::unsupported(format!("{SUBJECT} needs device addresses"))
            .help("the options rule them out"));
    }
    if Encoding::of(module).number != Type::I64 {
        return Err(Fault::unsupported(format!("{SUBJECT} needs pointers of 64 bits")));
    }
    // The older extension of this name cannot make a pointer of two words.
    let need = match options.target.max_version() < Version::V1_5 {
        true => Need::Extension(Extension::SPV_KHR_physical_storage_buffer),
        false => Need::from(capability),
    };
    Requirements::new(&options.target).require_for(need, &SUBJECT)
}

/// What made a dearer form necessary.
pub(super) enum Cause {
    /// An instruction, with the position of its function among the bodies.
    Instruction(usize, Value),
    Initializer(Variable),
}

impl Cause {
    pub(super) fn locate(&self, fault: Fault, module: &Module, bodies: &Bodies) -> Vec<Error> {
        match *self {
            Self::Instruction(position, inst) => {
                let (function, body) = &bodies[position];
                vec![*fault.at(inst).locate(module, &module.functions[*function].name, body)]
            }
            Self::Initializer(variable) => {
                fault.in_variable(&module.variables[variable].name).into()
            }
        }
    }
}

pub(super) struct Survey<'a> {
    pub(super) module: &'a Module,
    pub(super) bodies: &'a Bodies,
    pub(super) options: &'a Options,
    pub(super) memory: &'a Memory,
    /// What escapes in each of the bodies.
    pub(super) escapes: &'a [Escapes],
}

impl Survey<'_> {
    fn class(&self, root: Root) -> Class {
        match root {
            Root::Alloca(_) => Class::Private,
            Root::Variable(variable) => self.memory.class(self.module, variable),
        }
    }

    fn escaped_roots(&self) -> impl Iterator<Item = (Root, Cause)> {
        self.escapes.iter().enumerate().flat_map(|(position, escapes)| {
            escapes.roots().map(move |(root, inst)| (root, Cause::Instruction(position, inst)))
        })
    }

    pub(super) fn escaped_variables(&self) -> Vec<Variable> {
        let mut is_listed = SecondaryMap::<Variable, bool>::new();
        let variable = |(root, _)| if let Root::Variable(it) = root { Some(it) } else { None };
        let variables = self.escaped_roots().filter_map(variable);
        variables.filter(|&variable| !std::mem::replace(&mut is_listed[variable], true)).collect()
    }

    pub(super) fn cause_of_addresses(&self, data: &Data, is_private_flat: bool) -> Option<Cause> {
        let mut escaped = self.escaped_roots();
        if let Some((_, cause)) = escaped.find(|&(root, _)| self.class(root).is_in_buffer()) {
            return Some(cause);
        }

        // The host may also put addresses in memory. A generic pointer can be one only if the
        // device has them, and some kernel reads what the host wrote.
        let target = &self.options.target;
        let may_be_given =
            self.reads_arguments() && check_addresses(self.module, self.options).is_ok();
        let may_be_global = |space: AddressSpace| match space.number() {
            number if number == target.generic_address_space().into() => may_be_given,
            number if number == target.private_address_space().into() => {
                may_be_given && is_private_flat
            }
            _ => space != spaces::WORKGROUP,
        };
        for (position, (escapes, (_, body))) in self.escapes.iter().zip(self.bodies).enumerate() {
            if let Some((inst, _)) =
                escapes.numeric_accesses(body).find(|&(_, space)| may_be_global(space))
            {
                return Some(Cause::Instruction(position, inst));
            }
        }
        data.holder_of_address().map(Cause::Initializer)
    }

    fn reads_arguments(&self) -> bool {
        let may_be_argument = |webs: &Webs, pointer: Value| match webs.root(pointer) {
            Some(root) => matches!(self.class(root), Class::Argument(_) | Class::Value),
            None => webs.pointer(pointer).is_some_and(|pointer| pointer.source == Source::Merge),
        };
        self.escapes.iter().zip(self.bodies).any(|(escapes, (_, body))| {
            body.insts().any(|inst| {
                let op = body.dfg[inst].op;
                let read = body.dfg.operands(inst)[accessed_operands(op)].last();
                !matches!(op, Op::Store(_) | Op::MemSet(_))
                    && read.is_some_and(|&pointer| may_be_argument(&escapes.webs, pointer))
            })
        })
    }

    /// A remark on the `addresses` and on each object that moves to an arena, if any is printed.
    pub(super) fn remarks(&self, addresses: Option<Cause>) -> Vec<Error> {
        if self.options.print_after.is_empty() {
            return Vec::new();
        }
        let remark = |(root, cause): (Root, Cause)| {
            let memory = if self.class(root) == Class::Private { "private" } else { "local" };
            let message = format!("an object in {memory} memory gets an address because of this");
            cause.locate(Fault::unsupported(message), self.module, self.bodies)
        };
        let message = "the kernels' buffers are passed as device addresses because of this";
        let first = addresses
            .map(|cause| cause.locate(Fault::unsupported(message), self.module, self.bodies));
        first.into_iter().chain(self.escaped_roots().map(remark)).flatten().collect()
    }
}
