//! Settles where the host puts each argument and each of the module's buffers.
//!
//! ```text
//! push constants    the addresses of the module's buffers, then the kernel's values and addresses
//! the first set     a binding for each buffer, by its argument's number; then one for the values,
//!                   if they do not fit in the push constants
//! the next set      the module's buffers
//! ```

use spirv_llc_ir::{Align, Body, Function, Module, SecondaryMap, Type, Variable};

use super::memory::{Memory, Placement, Placements, add_variable, address_of, align_of};
use crate::support::error::{Error, Fault};
use crate::target::module_info::{BoundBuffer, ModuleInfo};
use crate::target::reflection::{
    ArgumentKind, Binding, BufferContents, BufferPlace, Kernel, ModuleBuffer, Slot,
};
use crate::target::spaces;

/// The least that Vulkan promises of push constants, and of a uniform buffer.
const MAX_PUSH_CONSTANTS: u64 = 128;
const MAX_UNIFORM_BUFFER: u64 = 16_384;

const ADDRESS_SIZE: u32 = 8;

/// For each buffer that is passed as an address, the private variable that holds it. Each kernel
/// fills these first, so that the functions that kernels share need not know their layouts.
pub(super) type AddressHolders = SecondaryMap<Variable, Option<Variable>>;

/// A copy that a kernel starts with: to a holder, from a place among its values.
struct AddressCopy {
    holder: Variable,
    from: Placement,
}

pub(super) struct Layout<'a> {
    pub(super) module: &'a mut Module,
    pub(super) memory: &'a Memory,
    pub(super) info: &'a mut ModuleInfo,
    pub(super) placements: &'a mut Placements,
    pub(super) passes_addresses: bool,
}

/// What the start of each kernel must still do.
pub(super) struct Prologues(SecondaryMap<Function, Vec<(Variable, Placement)>>);

impl Layout<'_> {
    pub(super) fn run(
        mut self,
        buffers: Vec<(Variable, BufferContents)>,
    ) -> Result<(AddressHolders, Prologues), Vec<Error>> {
        let mut reflection = self.info.reflection.take().unwrap_or_default();
        let mut holders = AddressHolders::new();
        let mut shared = Vec::new();
        for (number, (variable, contents)) in (0..).zip(buffers) {
            let place = if self.passes_addresses {
                shared.push(self.holder(&mut holders, variable));
                BufferPlace::PushConstant { offset: number * ADDRESS_SIZE }
            } else {
                let binding = Binding { set: self.info.argument_set + 1, binding: number };
                let is_writable = !matches!(contents, BufferContents::Constants(_));
                let buffer =
                    BoundBuffer { binding, is_uniform: false, is_writable, may_alias: false };
                self.info.bound_buffers.insert(variable, buffer);
                BufferPlace::Binding(binding)
            };
            reflection.buffers.push(ModuleBuffer { place, contents });
        }

        let mut prologues = Prologues(SecondaryMap::new());
        for (index, kernel) in reflection.kernels.iter_mut().enumerate() {
            let copies = self
                .kernel(kernel, index, &shared, &mut holders)
                .map_err(|fault| fault.in_function(&kernel.name))?;
            prologues.0[self.info.entry_points[index].function] =
                copies.into_iter().map(|copy| (copy.holder, copy.from)).collect();
        }
        self.info.reflection = Some(reflection);
        Ok((holders, prologues))
    }

    fn holder(&mut self, holders: &mut AddressHolders, buffer: Variable) -> Variable {
        *holders[buffer].get_or_insert_with(|| {
            let name = format!("{}.address", self.module.variables[buffer].name);
            add_variable(self.module, &name, Type::I64, spaces::PRIVATE)
        })
    }

    fn kernel(
        &mut self,
        kernel: &mut Kernel,
        index: usize,
        shared: &[Variable],
        holders: &mut AddressHolders,
    ) -> Result<Vec<AddressCopy>, Fault> {
        let variables = &self.memory.arguments[index];
        if self.passes_addresses {
            for argument in &mut kernel.arguments {
                if let ArgumentKind::Buffer(_) = argument.kind {
                    let slot = Slot { buffer: None, offset: 0, size: ADDRESS_SIZE };
                    argument.kind = ArgumentKind::Address(slot);
                }
            }
        }

        // A kernel's values all go in the push constants, or all in a buffer.
        let shared_size = shared.len() as u64 * u64::from(ADDRESS_SIZE);
        let mut push_size = self.pack(kernel, variables, None, shared_size);
        let mut buffer = None;
        if push_size > MAX_PUSH_CONSTANTS {
            let binding = Binding { set: self.info.argument_set, binding: variables.len() as u32 };
            let size = self.pack(kernel, variables, Some(binding), 0);
            if size > MAX_UNIFORM_BUFFER || shared_size > MAX_PUSH_CONSTANTS {
                return Err(Fault::limit(format!(
                    "Vulkan promises room for only {MAX_UNIFORM_BUFFER} bytes of arguments and 16 \
                     addresses of a module's data"
                )));
            }
            // Without scalar layout, a uniform buffer's arrays must have a stride of 16 bytes.
            let rows = self.module.types.array(Type::I32.vector(4), size.div_ceil(16));
            let variable = add_variable(self.module, "arguments", rows, spaces::UNIFORM);
            let bound =
                BoundBuffer { binding, is_uniform: true, is_writable: false, may_alias: false };
            self.info.bound_buffers.insert(variable, bound);
            buffer = Some(variable);
            push_size = shared_size;
        }
        let words = self.module.types.array(Type::I32, push_size.div_ceil(4));
        let pushed = add_variable(self.module, "arguments", words, spaces::PUSH_CONSTANT);

        let mut copies = Vec::new();
        for (number, &holder) in (0..).zip(shared) {
            let from = Placement { host: pushed, offset: number * ADDRESS_SIZE };
            copies.push(AddressCopy { holder, from });
        }
        for (argument, &variable) in kernel.arguments.iter().zip(variables) {
            let at = |slot: Slot| Placement { host: buffer.unwrap_or(pushed), offset: slot.offset };
            match (argument.kind, variable) {
                (ArgumentKind::Value(slot), Some(variable)) => {
                    self.placements[variable] = Some(at(slot))
                }
                (ArgumentKind::Address(slot), Some(variable)) => {
                    copies.push(AddressCopy {
                        holder: self.holder(holders, variable),
                        from: at(slot),
                    });
                }
                _ => {}
            }
        }
        Ok(copies)
    }

    /// Gives the values and addresses their slots from `start` on, and gives where they end.
    fn pack(
        &self,
        kernel: &mut Kernel,
        variables: &[Option<Variable>],
        buffer: Option<Binding>,
        start: u64,
    ) -> u64 {
        let mut end = start;
        for (argument, &variable) in kernel.arguments.iter_mut().zip(variables) {
            let (slot, align) = match (&mut argument.kind, variable) {
                (ArgumentKind::Value(slot), Some(variable)) => {
                    (slot, align_of(self.module, variable))
                }
                (ArgumentKind::Address(slot), _) => (slot, Align::covering(ADDRESS_SIZE.into())),
                _ => continue,
            };
            let offset = align.clamp(Align::covering(4), Align::covering(16)).round_up(end);
            *slot = Slot { buffer, offset: offset as u32, size: slot.size };
            end = offset + u64::from(slot.size);
        }
        end
    }
}

impl Prologues {
    pub(super) fn build(&self, module: &Module, function: Function, body: &mut Body) {
        let align = Align::covering(ADDRESS_SIZE.into());
        body.build_at_entry(&module.types, |b| {
            for &(holder, Placement { host, offset }) in &self.0[function] {
                let values = address_of(b, module, host);
                let place = b.byte_offset(values, offset.into());
                let address = b.load(Type::I64, place, align);
                let holder = address_of(b, module, holder);
                b.store(address, holder, align);
            }
        });
    }
}
