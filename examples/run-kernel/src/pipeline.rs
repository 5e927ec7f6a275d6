//! A compute pipeline and its dispatch.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::slice;
use std::time::Duration;

use anyhow::{Context as _, Result};
use ash::vk;

use crate::Device;

const STAGE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// What a descriptor refers to.
pub enum Resource {
    /// A buffer, or an array of them.
    Buffers(Vec<vk::DescriptorBufferInfo>),
    /// An image or a sampler.
    Image(vk::DescriptorImageInfo),
    /// A buffer of texels.
    Texels(vk::BufferView),
}

/// One binding of one set.
#[allow(missing_docs)]
pub struct Descriptor {
    pub set: u32,
    pub binding: u32,
    pub ty: vk::DescriptorType,
    pub resource: Resource,
}

impl Descriptor {
    fn write(&self, set: vk::DescriptorSet) -> vk::WriteDescriptorSet<'_> {
        let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(self.binding);
        match &self.resource {
            Resource::Buffers(buffers) => write.buffer_info(buffers),
            Resource::Image(image) => write.image_info(slice::from_ref(image)),
            Resource::Texels(view) => write.texel_buffer_view(slice::from_ref(view)),
        }
        .descriptor_type(self.ty)
    }

    fn count(&self) -> u32 {
        if let Resource::Buffers(buffers) = &self.resource { buffers.len() as u32 } else { 1 }
    }
}

/// All that a module is run with.
#[derive(Default)]
pub struct Dispatch {
    /// The name of the entry point.
    pub entry: String,
    /// The size that its sub-groups must have.
    pub subgroup_size: Option<u32>,
    /// The specialisation constants, by their ids.
    pub constants: BTreeMap<u32, u32>,
    /// Its resources.
    pub descriptors: Vec<Descriptor>,
    /// A whole number of words.
    pub push_constants: Vec<u8>,
    /// The number of work-groups along each axis.
    pub groups: [u32; 3],
}

impl Dispatch {
    /// Runs the module `code` so many `times`, and gives how long each took.
    pub fn run(&self, device: &Device, code: &[u32], times: u32) -> Result<Vec<Duration>> {
        let (layout, sets) = self.bind(&device.raw, STAGE)?;
        let pipeline = self.build(&device.raw, code, layout)?;
        let point = vk::PipelineBindPoint::COMPUTE;
        let [x, y, z] = self.groups;
        // SAFETY: the objects are never destroyed. A faulty module can harm only this process.
        let record = |commands| unsafe {
            device.raw.cmd_bind_pipeline(commands, point, pipeline);
            if !sets.is_empty() {
                device.raw.cmd_bind_descriptor_sets(commands, point, layout, 0, &sets, &[]);
            }
            if !self.push_constants.is_empty() {
                device.raw.cmd_push_constants(commands, layout, STAGE, 0, &self.push_constants);
            }
            device.raw.cmd_dispatch(commands, x, y, z);
        };
        (0..times).map(|_| device.submit(record)).collect()
    }

    /// The layout of a pipeline with these `stages`, and its sets with their descriptors written.
    pub fn bind(
        &self,
        device: &ash::Device,
        stages: vk::ShaderStageFlags,
    ) -> Result<(vk::PipelineLayout, Vec<vk::DescriptorSet>)> {
        let count = self.descriptors.iter().map(|it| it.set + 1).max().unwrap_or(0);
        let mut declared = vec![Vec::new(); count as usize];
        let mut sizes = Vec::new();
        for it in &self.descriptors {
            let binding = vk::DescriptorSetLayoutBinding::default().binding(it.binding);
            let binding = binding.stage_flags(stages).descriptor_type(it.ty);
            declared[it.set as usize].push(binding.descriptor_count(it.count()));
            sizes.push(vk::DescriptorPoolSize { ty: it.ty, descriptor_count: it.count() });
        }
        let size = self.push_constants.len() as u32;
        let range =
            (size > 0).then_some(vk::PushConstantRange { stage_flags: stages, offset: 0, size });
        // SAFETY: each structure outlives the call that reads it.
        unsafe {
            let mut layouts = Vec::new();
            for bindings in &declared {
                let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(bindings);
                layouts.push(device.create_descriptor_set_layout(&info, None)?);
            }
            let mut sets = Vec::new();
            if count > 0 {
                let info = vk::DescriptorPoolCreateInfo::default().max_sets(count);
                let pool = device.create_descriptor_pool(&info.pool_sizes(&sizes), None)?;
                let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
                sets = device.allocate_descriptor_sets(&info.set_layouts(&layouts))?;
            }
            for it in &self.descriptors {
                device.update_descriptor_sets(&[it.write(sets[it.set as usize])], &[]);
            }
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts);
            let info = info.push_constant_ranges(range.as_slice());
            Ok((device.create_pipeline_layout(&info, None)?, sets))
        }
    }

    fn build(
        &self,
        device: &ash::Device,
        code: &[u32],
        layout: vk::PipelineLayout,
    ) -> Result<vk::Pipeline> {
        let data: Vec<u8> = self.constants.values().flat_map(|value| value.to_ne_bytes()).collect();
        let entry =
            |(offset, &constant_id)| vk::SpecializationMapEntry { constant_id, offset, size: 4 };
        let entries: Vec<_> = (0..).step_by(4).zip(self.constants.keys()).map(entry).collect();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let name = CString::new(&*self.entry)?;
        let mut subgroups = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        let mut stage = vk::PipelineShaderStageCreateInfo::default().stage(STAGE).name(&name);
        if let Some(size) = self.subgroup_size {
            subgroups.required_subgroup_size = size;
            stage = stage.push_next(&mut subgroups);
        }
        // SAFETY: each structure outlives the call that reads it.
        let pipelines = unsafe {
            let info = vk::ShaderModuleCreateInfo::default().code(code);
            let stage = stage.module(device.create_shader_module(&info, None)?);
            let info = vk::ComputePipelineCreateInfo::default().layout(layout);
            let info = info.stage(stage.specialization_info(&constants));
            device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
        };
        Ok(pipelines.map_err(|failure| failure.1).context("the driver cannot build the module")?[0])
    }
}
