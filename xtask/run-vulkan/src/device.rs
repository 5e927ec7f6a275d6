//! As much of Vulkan as one dispatch on lavapipe needs. Its only memory type is coherent and
//! visible to the host.

use anyhow::{Context as _, Result};
use ash::vk;

/// The width and height of the texture, whose texels have four bytes.
const TEXTURE_SIDE: u32 = 8;

pub(crate) struct Device {
    device: ash::Device,
    /// Keeps the library loaded.
    _loader: ash::Entry,
}

pub(crate) struct Buffer {
    pub(crate) handle: vk::Buffer,
    mapped: *const [u8],
}

impl Buffer {
    pub(crate) fn contents(&self) -> Vec<u8> {
        // SAFETY: the memory stays mapped, and `dispatch` has waited for the device.
        unsafe { &*self.mapped }.to_vec()
    }
}

impl Device {
    /// The first device, with every feature that it has.
    pub(crate) fn open(loader: &str) -> Result<Self> {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_3);
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
        let mut features = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut v11)
            .push_next(&mut v12)
            .push_next(&mut v13);
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // SAFETY: the library is Vulkan's loader, and each structure outlives the call that reads
        // it.
        unsafe {
            let loader = ash::Entry::load_from(loader)?;
            let instance = loader.create_instance(
                &vk::InstanceCreateInfo::default().application_info(&application),
                None,
            )?;
            let physical =
                *instance.enumerate_physical_devices()?.first().context("no Vulkan device")?;
            instance.get_physical_device_features2(physical, &mut features);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .push_next(&mut features);
            Ok(Self { device: instance.create_device(physical, &info, None)?, _loader: loader })
        }
    }

    fn memory(
        &self,
        needs: vk::MemoryRequirements,
    ) -> Result<(vk::DeviceMemory, &'static mut [u8])> {
        // SAFETY: the mapping has the allocation's length, and neither is ever released.
        unsafe {
            let memory = self.device.allocate_memory(
                &vk::MemoryAllocateInfo::default().allocation_size(needs.size),
                None,
            )?;
            let start =
                self.device.map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())?;
            Ok((memory, std::slice::from_raw_parts_mut(start.cast(), needs.size as usize)))
        }
    }

    pub(crate) fn buffer(&self, bytes: &[u8]) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER;
        // SAFETY: the memory is allocated to the buffer's requirements.
        unsafe {
            let handle = self.device.create_buffer(
                &vk::BufferCreateInfo::default().size(bytes.len() as u64).usage(usage),
                None,
            )?;
            let (memory, mapped) =
                self.memory(self.device.get_buffer_memory_requirements(handle))?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            mapped[..bytes.len()].copy_from_slice(bytes);
            Ok(Buffer { handle, mapped: &mapped[..bytes.len()] })
        }
    }

    pub(crate) fn texels(&self, buffer: &Buffer, format: vk::Format) -> Result<vk::BufferView> {
        let info = vk::BufferViewCreateInfo::default()
            .buffer(buffer.handle)
            .format(format)
            .range(vk::WHOLE_SIZE);
        // SAFETY: every buffer is made with the texel usages.
        Ok(unsafe { self.device.create_buffer_view(&info, None) }?)
    }

    /// A square of normalised RGBA texels, filled row by row.
    pub(crate) fn texture(&self, bytes: &[u8]) -> Result<(vk::Image, vk::ImageView)> {
        let format = vk::Format::R8G8B8A8_UNORM;
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width: TEXTURE_SIDE, height: TEXTURE_SIDE, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(vk::ImageTiling::LINEAR)
            .usage(vk::ImageUsageFlags::SAMPLED)
            .initial_layout(vk::ImageLayout::PREINITIALIZED);
        // SAFETY: the memory is allocated to the image's requirements, and a linear image may be
        // written by the host.
        unsafe {
            let image = self.device.create_image(&info, None)?;
            let (memory, mapped) = self.memory(self.device.get_image_memory_requirements(image))?;
            self.device.bind_image_memory(image, memory, 0)?;
            let level = vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR);
            let layout = self.device.get_image_subresource_layout(image, level);
            for (row, texels) in
                (0..TEXTURE_SIDE.into()).zip(bytes.chunks(4 * TEXTURE_SIDE as usize))
            {
                mapped[(layout.offset + layout.row_pitch * row) as usize..][..texels.len()]
                    .copy_from_slice(texels);
            }
            let view = vk::ImageViewCreateInfo::default()
                .image(image)
                .view_type(vk::ImageViewType::TYPE_2D);
            Ok((
                image,
                self.device.create_image_view(
                    &view.format(format).subresource_range(whole_image()),
                    None,
                )?,
            ))
        }
    }

    /// It takes the nearest texel, and repeats.
    pub(crate) fn sampler(&self) -> Result<vk::Sampler> {
        // SAFETY: the defaults are a valid sampler.
        Ok(unsafe { self.device.create_sampler(&vk::SamplerCreateInfo::default(), None) }?)
    }

    /// Runs one workgroup, with `bindings` numbered from zero in set 0, and waits for it.
    pub(crate) fn dispatch(
        &self,
        code: &[u32],
        bindings: &mut [vk::WriteDescriptorSet<'_>],
        push_constants: &[u8],
        image: vk::Image,
    ) -> Result<()> {
        let device = &self.device;
        let stage = vk::ShaderStageFlags::COMPUTE;
        let point = vk::PipelineBindPoint::COMPUTE;
        let mut declared = Vec::new();
        let mut sizes = Vec::new();
        for (number, write) in (0..).zip(&mut *bindings) {
            let ty = write.descriptor_type;
            let descriptor_count = write.descriptor_count;
            let binding =
                vk::DescriptorSetLayoutBinding::default().binding(number).stage_flags(stage);
            declared.push(binding.descriptor_type(ty).descriptor_count(descriptor_count));
            sizes.push(vk::DescriptorPoolSize { ty, descriptor_count });
            write.dst_binding = number;
        }
        let ranges = [vk::PushConstantRange {
            stage_flags: stage,
            offset: 0,
            size: push_constants.len() as u32,
        }];
        let transition = vk::ImageMemoryBarrier::default()
            .image(image)
            .subresource_range(whole_image())
            .old_layout(vk::ImageLayout::PREINITIALIZED)
            .new_layout(vk::ImageLayout::GENERAL)
            .dst_access_mask(vk::AccessFlags::SHADER_READ);
        // SAFETY: each object is made before its use and never destroyed. A faulty shader can only
        // harm this process, whose failure the caller reports.
        unsafe {
            let set_layouts = [device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&declared),
                None,
            )?];
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )?;
            let sets = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default()
                    .descriptor_pool(pool)
                    .set_layouts(&set_layouts),
            )?;
            bindings.iter_mut().for_each(|write| write.dst_set = sets[0]);
            device.update_descriptor_sets(bindings, &[]);

            let layout = vk::PipelineLayoutCreateInfo::default()
                .set_layouts(&set_layouts)
                .push_constant_ranges(&ranges);
            let layout = device.create_pipeline_layout(&layout, None)?;
            let module = device
                .create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            let shader = vk::PipelineShaderStageCreateInfo::default()
                .stage(stage)
                .module(module)
                .name(c"main");
            let pipeline = vk::ComputePipelineCreateInfo::default().stage(shader).layout(layout);
            let pipelines =
                device.create_compute_pipelines(vk::PipelineCache::null(), &[pipeline], None);
            let pipeline = pipelines
                .map_err(|failure| failure.1)
                .context("the driver cannot build the module")?[0];

            let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let buffers = device.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(1),
            )?;
            let commands = buffers[0];
            device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            let before = vk::PipelineStageFlags::TOP_OF_PIPE;
            let after = vk::PipelineStageFlags::COMPUTE_SHADER;
            device.cmd_pipeline_barrier(
                commands,
                before,
                after,
                vk::DependencyFlags::empty(),
                &[],
                &[],
                &[transition],
            );
            device.cmd_bind_pipeline(commands, point, pipeline);
            device.cmd_bind_descriptor_sets(commands, point, layout, 0, &sets, &[]);
            device.cmd_push_constants(commands, layout, stage, 0, push_constants);
            device.cmd_dispatch(commands, 1, 1, 1);
            device.end_command_buffer(commands)?;
            let queue = device.get_device_queue(0, 0);
            device.queue_submit(
                queue,
                &[vk::SubmitInfo::default().command_buffers(&buffers)],
                vk::Fence::null(),
            )?;
            Ok(device.queue_wait_idle(queue)?)
        }
    }
}

fn whole_image() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(1)
}
