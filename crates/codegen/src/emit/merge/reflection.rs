//! The interface of kernels on Vulkan, as `NonSemantic.ClspvReflection`. Its instructions name
//! functions, so they end the module.

use spirv_llc_ir::Type;
use spirv_llc_mc_desc::{
    BuiltIn, Decoration, ExtInst, ExtInstSet, Id, Opcode, Section, clspv_reflection as clspv,
};

use crate::emit::registry::Registry;
use crate::support::error::Result;
use crate::target::literals::string_words;
use crate::target::module_info::EntryPoint;
use crate::target::reflection::{
    Argument, ArgumentKind, ArgumentProperty, Binding, BufferContents, BufferPlace, ImageKind,
    Kernel, ModuleBuffer, PropertyKind, Reflection, Slot,
};

/// The size of a device address.
const ADDRESS_SIZE: u32 = 8;
/// The one flag of a kernel.
const MAY_USE_PRINTF: u32 = 1;

/// Declares the size of a work-group, and gives the instructions of the reflection.
pub(super) fn emit(registry: &mut Registry<'_>) -> Result<Section> {
    let program = registry.program;
    let mut writer = Writer { registry, section: Section::default() };
    let Some(reflection) = &program.info.reflection else { return Ok(writer.section) };
    if let Some(ids) = reflection.workgroup_size_ids {
        declare_workgroup_size(writer.registry, ids)?;
    }
    if program.options.embeds_reflection {
        writer.module(reflection, &program.info.entry_points)?;
    }
    Ok(writer.section)
}

fn declare_workgroup_size(registry: &mut Registry<'_>, ids: [u32; 3]) -> Result<()> {
    let mut words = vec![registry.ty(Type::I32.vector(3))?.0];
    for id in ids {
        words.push(registry.specialized(id, 1)?.0);
    }
    let size = registry.define(Opcode::SpecConstantComposite, &words)?;
    registry.decorate(size, Decoration::BuiltIn, &[BuiltIn::WorkgroupSize.0])
}

#[derive(Clone, Copy)]
enum Operand<'a> {
    Id(Id),
    Number(u32),
    Text(&'a str),
}

fn numbers<'a>(numbers: &[u32]) -> Vec<Operand<'a>> {
    numbers.iter().copied().map(Operand::Number).collect()
}

fn hexadecimal(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
    digits.filter_map(|digit| char::from_digit(digit.into(), 16)).collect()
}

struct Writer<'r, 'a> {
    registry: &'r mut Registry<'a>,
    section: Section,
}

impl Writer<'_, '_> {
    fn write(&mut self, instruction: ExtInst, operands: &[Operand<'_>]) -> Result<Id> {
        let registry = &mut *self.registry;
        let void = registry.ty(Type::VOID)?;
        let set = registry.import(ExtInstSet::ClspvReflection)?;
        let id = registry.module.fresh_id();
        let mut words = vec![void.0, id.0, set.0, instruction.number()];
        for &operand in operands {
            let operand = match operand {
                Operand::Id(id) => id,
                Operand::Number(number) => registry.number(Type::I32, number.into())?,
                Operand::Text(text) => registry.share(Opcode::String, &string_words(text))?,
            };
            words.push(operand.0);
        }
        self.section.push(Opcode::ExtInst, &words);
        Ok(id)
    }

    fn module(&mut self, reflection: &Reflection, entries: &[EntryPoint]) -> Result<()> {
        let constants = [
            (clspv::SpecConstantWorkgroupSize, reflection.workgroup_size_ids.map(Vec::from)),
            (clspv::SpecConstantGlobalOffset, reflection.global_offset_ids.map(Vec::from)),
            (clspv::SpecConstantWorkDim, reflection.work_dim_id.map(|id| vec![id])),
        ];
        for (instruction, ids) in constants {
            if let Some(ids) = ids {
                self.write(instruction, &numbers(&ids))?;
            }
        }
        reflection.buffers.iter().try_for_each(|buffer| self.buffer(buffer))?;
        for sampler in &reflection.literal_samplers {
            let Binding { set, binding } = sampler.binding;
            self.write(clspv::LiteralSampler, &numbers(&[set, binding, sampler.mask.0]))?;
        }
        for (id, string) in (0..).zip(&reflection.printf_strings) {
            let head = vec![Operand::Number(id), Operand::Text(&string.text)];
            self.write(clspv::PrintfInfo, &[head, numbers(&string.argument_sizes)].concat())?;
        }
        reflection
            .kernels
            .iter()
            .zip(entries)
            .try_for_each(|(kernel, entry)| self.kernel(kernel, entry))
    }

    fn buffer(&mut self, buffer: &ModuleBuffer) -> Result<()> {
        let text;
        let (contents, relocations, [bound, addressed]) = match &buffer.contents {
            BufferContents::Constants(bytes) => {
                text = hexadecimal(bytes);
                let forms =
                    [clspv::ConstantDataStorageBuffer, clspv::ConstantDataPointerPushConstant];
                (Operand::Text(&text), &[][..], forms)
            }
            BufferContents::Variables { bytes, relocations } => {
                text = hexadecimal(bytes);
                let forms = [
                    clspv::ProgramScopeVariablesStorageBuffer,
                    clspv::ProgramScopeVariablePointerPushConstant,
                ];
                (Operand::Text(&text), &relocations[..], forms)
            }
            &BufferContents::Printf { size } => {
                let forms =
                    [clspv::PrintfBufferStorageBuffer, clspv::PrintfBufferPointerPushConstant];
                (Operand::Number(size), &[][..], forms)
            }
        };
        let (instruction, mut operands) = match buffer.place {
            BufferPlace::Binding(Binding { set, binding }) => (bound, numbers(&[set, binding])),
            BufferPlace::PushConstant { offset } => (addressed, numbers(&[offset, ADDRESS_SIZE])),
        };
        operands.push(contents);
        self.write(instruction, &operands)?;
        for relocation in relocations {
            let operands = numbers(&[relocation.target, relocation.offset, relocation.size]);
            self.write(clspv::ProgramScopeVariablePointerRelocation, &operands)?;
        }
        Ok(())
    }

    fn kernel(&mut self, kernel: &Kernel, entry: &EntryPoint) -> Result<()> {
        // Hosts read the size of a sub-group from the kernel's attributes, as the source has them.
        let attributes = (kernel.required_subgroup_size)
            .map_or_else(String::new, |size| format!("intel_reqd_sub_group_size({size})"));
        let operands = [
            Operand::Id(self.registry.function(entry.function)),
            Operand::Text(&kernel.name),
            Operand::Number(kernel.arguments.len() as u32),
            Operand::Number(if kernel.may_print { MAY_USE_PRINTF } else { 0 }),
            Operand::Text(&attributes),
        ];
        let id = self.write(clspv::Kernel, &operands)?;
        if let Some(size) = kernel.required_size {
            let operands = [vec![Operand::Id(id)], numbers(&size)].concat();
            self.write(clspv::PropertyRequiredWorkgroupSize, &operands)?;
        }
        for property in &kernel.properties {
            let instruction = match property.kind {
                PropertyKind::ChannelOrder => clspv::ImageArgumentInfoChannelOrderPushConstant,
                PropertyKind::ChannelDataType => {
                    clspv::ImageArgumentInfoChannelDataTypePushConstant
                }
                PropertyKind::SamplerMask => clspv::NormalizedSamplerMaskPushConstant,
            };
            let place = numbers(&[property.ordinal, property.offset, ArgumentProperty::SIZE]);
            self.write(instruction, &[vec![Operand::Id(id)], place].concat())?;
        }
        (0..)
            .zip(&kernel.arguments)
            .try_for_each(|(ordinal, argument)| self.argument(id, ordinal, argument))
    }

    fn argument(&mut self, kernel: Id, ordinal: u32, argument: &Argument) -> Result<()> {
        let in_slot = |Slot { buffer, offset, size }, pushed, in_buffer| match buffer {
            None => (pushed, vec![offset, size]),
            Some(Binding { set, binding }) => (in_buffer, vec![set, binding, offset, size]),
        };
        let (instruction, place) = match argument.kind {
            ArgumentKind::Buffer(Binding { set, binding }) => {
                (clspv::ArgumentStorageBuffer, vec![set, binding])
            }
            ArgumentKind::Address(slot) => {
                in_slot(slot, clspv::ArgumentPointerPushConstant, clspv::ArgumentPointerUniform)
            }
            ArgumentKind::Value(slot) => {
                in_slot(slot, clspv::ArgumentPodPushConstant, clspv::ArgumentPodUniform)
            }
            ArgumentKind::Local { length_id, element_size } => {
                (clspv::ArgumentWorkgroup, vec![length_id, element_size])
            }
            ArgumentKind::Image(kind, Binding { set, binding }) => {
                let instruction = match kind {
                    ImageKind::Sampled => clspv::ArgumentSampledImage,
                    ImageKind::Storage => clspv::ArgumentStorageImage,
                    ImageKind::UniformTexelBuffer => clspv::ArgumentUniformTexelBuffer,
                    ImageKind::StorageTexelBuffer => clspv::ArgumentStorageTexelBuffer,
                };
                (instruction, vec![set, binding])
            }
            ArgumentKind::Sampler(Binding { set, binding }) => {
                (clspv::ArgumentSampler, vec![set, binding])
            }
        };
        let mut operands =
            [vec![Operand::Id(kernel), Operand::Number(ordinal)], numbers(&place)].concat();
        if !argument.name.is_empty() {
            operands.push(Operand::Id(
                self.write(clspv::ArgumentInfo, &[Operand::Text(&argument.name)])?,
            ));
        }
        self.write(instruction, &operands).map(drop)
    }
}
