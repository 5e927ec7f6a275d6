//! Makes the image of an argument, and copies its texels to and from a buffer.

use anyhow::{Result, ensure};
use ash::vk::{self, DescriptorType, ImageLayout, ImageViewType as View};
use run_kernel::{Buffer, Device, Resource};

use crate::image_shape::ImageShape;

/// An image whose texels the host sees in a buffer.
pub(crate) struct Image {
    handle: vk::Image,
    texels: vk::Buffer,
    shape: ImageShape,
}

/// What a descriptor of type `ty` refers to, and its image unless it reads `texels` in place.
pub(crate) fn create(
    device: &Device,
    shape: ImageShape,
    ty: DescriptorType,
    texels: &Buffer,
) -> Result<(Resource, Option<Image>)> {
    let Some(view_type) = shape.view else {
        return Ok((Resource::Texels(texel_buffer(device, shape, ty, texels)?), None));
    };
    let handle = allocate(device, shape, view_type, ty)?;
    let image = Image { handle, texels: texels.handle, shape };
    image.upload(device)?;
    let info = vk::ImageViewCreateInfo::default().image(handle).view_type(view_type);
    let info = info.format(shape.format).subresource_range(image.whole());
    // SAFETY: the view has the image's own type and format.
    let view = unsafe { device.raw.create_image_view(&info, None) }?;
    let info = vk::DescriptorImageInfo::default().image_view(view);
    Ok((Resource::Image(info.image_layout(ImageLayout::GENERAL)), Some(image)))
}

fn texel_buffer(
    device: &Device,
    shape: ImageShape,
    ty: DescriptorType,
    texels: &Buffer,
) -> Result<vk::BufferView> {
    let adapter = &device.adapter;
    let feature = match ty {
        DescriptorType::STORAGE_TEXEL_BUFFER => vk::FormatFeatureFlags::STORAGE_TEXEL_BUFFER,
        _ => vk::FormatFeatureFlags::UNIFORM_TEXEL_BUFFER,
    };
    let info = vk::BufferViewCreateInfo::default().buffer(texels.handle).format(shape.format);
    // SAFETY: every buffer is made with the texel usages, and the format and size are checked.
    unsafe {
        let offered =
            adapter.instance.get_physical_device_format_properties(adapter.physical, shape.format);
        ensure!(
            offered.buffer_features.contains(feature)
                && shape.extent.width <= adapter.properties.limits.max_texel_buffer_elements,
            "the device has no such image"
        );
        Ok(device.raw.create_buffer_view(&info.range(shape.size as u64), None)?)
    }
}

fn allocate(
    device: &Device,
    shape: ImageShape,
    view_type: View,
    ty: DescriptorType,
) -> Result<vk::Image> {
    use vk::ImageUsageFlags as Usage;
    let image_type = match view_type {
        View::TYPE_1D | View::TYPE_1D_ARRAY => vk::ImageType::TYPE_1D,
        View::TYPE_3D => vk::ImageType::TYPE_3D,
        _ => vk::ImageType::TYPE_2D,
    };
    let access = if ty == DescriptorType::STORAGE_IMAGE { Usage::STORAGE } else { Usage::SAMPLED };
    let info = vk::ImageCreateInfo::default()
        .image_type(image_type)
        .format(shape.format)
        .extent(shape.extent)
        .mip_levels(1)
        .array_layers(shape.layers)
        .samples(vk::SampleCountFlags::TYPE_1)
        .usage(access | Usage::TRANSFER_SRC | Usage::TRANSFER_DST);
    let fits = |most: &vk::ImageFormatProperties| {
        shape.extent.width <= most.max_extent.width
            && shape.extent.height <= most.max_extent.height
            && shape.extent.depth <= most.max_extent.depth
            && shape.layers <= most.max_array_layers
    };
    let adapter = &device.adapter;
    // SAFETY: the device has such images, and the memory is allocated to their requirements.
    unsafe {
        let most = adapter.instance.get_physical_device_image_format_properties(
            adapter.physical,
            info.format,
            info.image_type,
            info.tiling,
            info.usage,
            info.flags,
        );
        ensure!(most.as_ref().is_ok_and(fits), "the device has no such image");
        let image = device.raw.create_image(&info, None)?;
        let needs = device.raw.get_image_memory_requirements(image);
        let memory = vk::MemoryAllocateInfo::default()
            .allocation_size(needs.size)
            .memory_type_index(needs.memory_type_bits.trailing_zeros());
        device.raw.bind_image_memory(image, device.raw.allocate_memory(&memory, None)?, 0)?;
        Ok(image)
    }
}

impl Image {
    fn whole(&self) -> vk::ImageSubresourceRange {
        let range = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        range.level_count(1).layer_count(self.shape.layers)
    }

    fn all_texels(&self) -> [vk::BufferImageCopy; 1] {
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        let copy = vk::BufferImageCopy::default().image_extent(self.shape.extent);
        [copy.image_subresource(layers.layer_count(self.shape.layers))]
    }

    fn upload(&self, device: &Device) -> Result<()> {
        let transition = vk::ImageMemoryBarrier::default()
            .image(self.handle)
            .subresource_range(self.whole())
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .new_layout(ImageLayout::GENERAL);
        let stage = vk::PipelineStageFlags::ALL_COMMANDS;
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the buffer has as many texels as the image.
        let record = |commands| unsafe {
            device.raw.cmd_pipeline_barrier(commands, stage, stage, flags, &[], &[], &[transition]);
            device.raw.cmd_copy_buffer_to_image(
                commands,
                self.texels,
                self.handle,
                ImageLayout::GENERAL,
                &self.all_texels(),
            );
        };
        device.submit(record).map(drop)
    }

    /// Brings what the kernel wrote to the buffer.
    pub(crate) fn download(&self, device: &Device) -> Result<()> {
        // SAFETY: the buffer has as many texels as the image.
        let record = |commands| unsafe {
            device.raw.cmd_copy_image_to_buffer(
                commands,
                self.handle,
                ImageLayout::GENERAL,
                self.texels,
                &self.all_texels(),
            );
        };
        device.submit(record).map(drop)
    }
}
