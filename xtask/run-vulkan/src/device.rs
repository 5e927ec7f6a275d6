//! What a shader's test needs beyond the example host's device: every feature, and fixed images.

use anyhow::Result;
use ash::vk;
use run_kernel::{Adapter, Buffer, Device};

/// The width and height of the texture and of a draw's target.
pub(crate) const SIDE: u32 = 8;
pub(crate) const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;

/// A device with every feature of Vulkan 1.3 that it has, and with mesh shaders if asked.
pub(crate) fn open(loader: &str, with_meshes: bool) -> Result<Device> {
    // SAFETY: the library is Vulkan's loader.
    let loader = unsafe { ash::Entry::load_from(loader) }?;
    let adapter = Adapter::find(loader, vk::API_VERSION_1_3, "")?;
    let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
    let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
    let mut v13 = vk::PhysicalDeviceVulkan13Features::default();
    let mut features = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut v11)
        .push_next(&mut v12)
        .push_next(&mut v13);
    // SAFETY: the structures outlive the call.
    unsafe { adapter.instance.get_physical_device_features2(adapter.physical, &mut features) };
    let mut info = vk::DeviceCreateInfo::default().push_next(&mut features);
    let mut meshes =
        vk::PhysicalDeviceMeshShaderFeaturesEXT::default().mesh_shader(true).task_shader(true);
    let extensions = [ash::ext::mesh_shader::NAME.as_ptr()];
    if with_meshes {
        info = info.enabled_extension_names(&extensions).push_next(&mut meshes);
    }
    adapter.open(info, true)
}

pub(crate) fn texels(
    device: &Device,
    buffer: &Buffer,
    format: vk::Format,
) -> Result<vk::BufferView> {
    let info = vk::BufferViewCreateInfo::default()
        .buffer(buffer.handle)
        .format(format)
        .range(vk::WHOLE_SIZE);
    // SAFETY: every buffer is made with the texel usages.
    Ok(unsafe { device.raw.create_buffer_view(&info, None) }?)
}

/// A square of normalised RGBA texels, filled row by row.
pub(crate) fn texture(device: &Device, bytes: &[u8]) -> Result<vk::ImageView> {
    square(device, vk::ImageUsageFlags::SAMPLED, bytes).map(|(_, view)| view)
}

/// Such a square to draw into.
pub(crate) fn target(device: &Device) -> Result<(vk::Image, vk::ImageView)> {
    square(device, vk::ImageUsageFlags::COLOR_ATTACHMENT | vk::ImageUsageFlags::TRANSFER_SRC, &[])
}

fn square(
    device: &Device,
    usage: vk::ImageUsageFlags,
    bytes: &[u8],
) -> Result<(vk::Image, vk::ImageView)> {
    let info = vk::ImageCreateInfo::default()
        .image_type(vk::ImageType::TYPE_2D)
        .format(FORMAT)
        .extent(vk::Extent3D { width: SIDE, height: SIDE, depth: 1 })
        .mip_levels(1)
        .array_layers(1)
        .samples(vk::SampleCountFlags::TYPE_1)
        .tiling(vk::ImageTiling::LINEAR)
        .usage(usage)
        .initial_layout(vk::ImageLayout::PREINITIALIZED);
    // SAFETY: the memory is allocated to the image's requirements, and a linear image may be
    // written by the host.
    unsafe {
        let image = device.raw.create_image(&info, None)?;
        let (memory, mapped) = device.memory(device.raw.get_image_memory_requirements(image))?;
        device.raw.bind_image_memory(image, memory, 0)?;
        let level = vk::ImageSubresource::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        let layout = device.raw.get_image_subresource_layout(image, level);
        for (row, texels) in (0..SIDE.into()).zip(bytes.chunks(4 * SIDE as usize)) {
            mapped[(layout.offset + layout.row_pitch * row) as usize..][..texels.len()]
                .copy_from_slice(texels);
        }
        let transition = vk::ImageMemoryBarrier::default()
            .image(image)
            .subresource_range(whole_image())
            .old_layout(vk::ImageLayout::PREINITIALIZED)
            .new_layout(vk::ImageLayout::GENERAL);
        let (stage, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        device.submit(|commands| {
            device.raw.cmd_pipeline_barrier(commands, stage, stage, flags, &[], &[], &[transition]);
        })?;
        let view =
            vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
        let view = view.format(FORMAT).subresource_range(whole_image());
        Ok((image, device.raw.create_image_view(&view, None)?))
    }
}

/// It takes the nearest texel, and repeats.
pub(crate) fn sampler(device: &Device) -> Result<vk::Sampler> {
    // SAFETY: the defaults are a valid sampler.
    Ok(unsafe { device.raw.create_sampler(&vk::SamplerCreateInfo::default(), None) }?)
}

fn whole_image() -> vk::ImageSubresourceRange {
    vk::ImageSubresourceRange::default()
        .aspect_mask(vk::ImageAspectFlags::COLOR)
        .level_count(1)
        .layer_count(1)
}
