//! Settles where the host puts each argument and each of the module's buffers.
//!
//! ```text
//! push constants    the addresses of the module's buffers, the properties of the kernel's images
//!                   and samplers, then its values and addresses
//! a set             the literal samplers
//! a set             a binding for each buffer, image and sampler, by its argument's number; then
//!                   one for the values, if they do not fit in the push constants
//! a set             the module's data
//! a set             the buffer of `printf`
//! ```
//!
//! Hosts expect the sets in that order, and no number for one that would be empty.

use spirv_llc_ir::{Align, Body, Function, Module, SecondaryMap, Type, Variable};

use super::memory::{Memory, Placement, Placements, add_variable, address_of, align_of};
use super::printing;
use crate::support::error::{Error, Fault};
use crate::target::module_info::{BoundBuffer, ModuleInfo};
use crate::target::reflection::{
    ArgumentKind, ArgumentProperty, Binding, BufferContents, BufferPlace, Kernel, ModuleBuffer,
    Slot,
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
        mut buffers: Vec<(Variable, BufferContents)>,
    ) -> Result<(AddressHolders, Prologues), Vec<Error>> {
        let mut reflection = self.info.reflection.take().unwrap_or_default();
        let mut holders = AddressHolders::new();
        let printed = BufferContents::Printf { size: printing::BUFFER_SIZE };
        buffers.extend(self.memory.printed.map(|variable| (variable, printed)));
        let mut shared = Vec::new();
        if self.passes_addresses {
            shared.extend(buffers.iter().map(|&(buffer, _)| self.holder(&mut holders, buffer)));
        }

        let mut prologues = Prologues(SecondaryMap::new());
        for (index, kernel) in reflection.kernels.iter_mut().enumerate() {
            let copies = self
                .kernel(kernel, index, &shared, &mut holders)
                .map_err(|fault| fault.in_function(&kernel.name))?;
            prologues.0[self.info.entry_points[index].function] =
                copies.into_iter().map(|copy| (copy.holder, copy.from)).collect();
        }
        let mut arguments = reflection.kernels.iter().flat_map(|kernel| &kernel.arguments);
        let has_argument_set = arguments.any(|argument| has_binding(argument.kind));
        reflection.buffers =
            self.place_buffers(buffers, self.info.argument_set + u32::from(has_argument_set));
        self.info.reflection = Some(reflection);
        Ok((holders, prologues))
    }

    fn place_buffers(
        &mut self,
        buffers: Vec<(Variable, BufferContents)>,
        set: u32,
    ) -> Vec<ModuleBuffer> {
        let place = |(number, (variable, contents))| {
            if self.passes_addresses {
                let place = BufferPlace::PushConstant { offset: number * ADDRESS_SIZE };
                return ModuleBuffer { place, contents };
            }
            let binding = match contents {
                BufferContents::Printf { .. } if number > 0 => Binding { set: set + 1, binding: 0 },
                _ => Binding { set, binding: number },
            };
            let is_writable = !matches!(contents, BufferContents::Constants(_));
            let buffer = BoundBuffer { binding, is_uniform: false, is_writable, may_alias: false };
            self.info.bound_buffers.insert(variable, buffer);
            ModuleBuffer { place: BufferPlace::Binding(binding), contents }
        };
        (0..).zip(buffers).map(place).collect()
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

        let shared_size = shared.len() as u32 * ADDRESS_SIZE;
        kernel.properties.iter_mut().for_each(|property| property.offset += shared_size);
        let last_property = kernel.properties.last();
        let fixed_size = last_property.map_or(shared_size, |it| it.offset + ArgumentProperty::SIZE);
        let fixed_size = u64::from(fixed_size);

        // A kernel's values all go in the push constants, or all in a buffer.
        let mut push_size = self.pack(kernel, variables, None, fixed_size);
        let mut buffer = None;
        if push_size > MAX_PUSH_CONSTANTS {
            let binding = Binding { set: self.info.argument_set, binding: variables.len() as u32 };
            // clvk keeps the properties and the values in one array, so they must not overlap.
            let start = if kernel.properties.is_empty() { 0 } else { fixed_size };
            let size = self.pack(kernel, variables, Some(binding), start);
            if size > MAX_UNIFORM_BUFFER || fixed_size > MAX_PUSH_CONSTANTS {
                return Err(Fault::limit(format!(
                    "Vulkan promises room for only {MAX_UNIFORM_BUFFER} bytes of arguments, and \
                     {MAX_PUSH_CONSTANTS} for the addresses of a module's data and the properties \
                     of images and samplers"
                )));
            }
            // Without scalar layout, a uniform buffer's arrays must have a stride of 16 bytes.
            let rows = self.module.types.array(Type::I32.vector(4), size.div_ceil(16));
            let variable = add_variable(self.module, "arguments", rows, spaces::UNIFORM);
            let bound =
                BoundBuffer { binding, is_uniform: true, is_writable: false, may_alias: false };
            self.info.bound_buffers.insert(variable, bound);
            buffer = Some(variable);
            push_size = fixed_size;
        }
        let words = self.module.types.array(Type::I32, push_size.div_ceil(4));
        let pushed = add_variable(self.module, "arguments", words, spaces::PUSH_CONSTANT);
        if let Some(properties) = self.memory.properties[self.info.entry_points[index].function] {
            self.placements[properties] = Some(Placement { host: pushed, offset: shared_size });
        }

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

fn has_binding(kind: ArgumentKind) -> bool {
    match kind {
        ArgumentKind::Buffer(_) | ArgumentKind::Image(..) | ArgumentKind::Sampler(_) => true,
        ArgumentKind::Address(slot) | ArgumentKind::Value(slot) => slot.buffer.is_some(),
        ArgumentKind::Local { .. } => false,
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
