//! `run-vulkan LOADER MODULE OUT IN` runs the compute shader `main` as one workgroup. `OUT` and
//! `IN` are files that hold two buffers' bytes, and `OUT` gets its bytes back afterwards.
//! `CONTRIBUTING.md` lists where they are bound.
//!
//! The process ends after one dispatch, so nothing is destroyed.

#![allow(unsafe_code)]

mod device;

use std::fs::{self, File};

use anyhow::{Result, bail, ensure};
use ash::vk::{self, DescriptorType};

use device::Device;

const PUSH_CONSTANT_BYTES: usize = 128;
/// The array of buffers has this many, each starting this many bytes further into `IN`.
const ARRAY: (u64, u64) = (4, 64);

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [loader, module, output, input] = &arguments[..] else {
        bail!("usage: run-vulkan LOADER MODULE OUT IN")
    };
    let code = ash::util::read_spv(&mut File::open(module)?)?;
    let bytes = fs::read(input)?;
    ensure!(bytes.len() >= 256, "IN must have at least 256 bytes");

    let device = Device::open(loader)?;
    let out = device.buffer(&fs::read(output)?)?;
    let input = device.buffer(&bytes)?;
    let (image, texture) = device.texture(&bytes)?;
    let from = |buffer, offset| vk::DescriptorBufferInfo { buffer, offset, range: vk::WHOLE_SIZE };
    let outs = [from(out.handle, 0)];
    let inputs = [from(input.handle, 0)];
    let array: Vec<_> = (0..ARRAY.0).map(|index| from(input.handle, index * ARRAY.1)).collect();
    let ints = [device.texels(&out, vk::Format::R32_SINT)?];
    let vectors = [device.texels(&input, vk::Format::R32G32B32A32_UINT)?];
    let sampling = [vk::DescriptorImageInfo {
        sampler: device.sampler()?,
        image_view: texture,
        image_layout: vk::ImageLayout::GENERAL,
    }];
    let of = |kind| vk::WriteDescriptorSet::default().descriptor_type(kind);
    let mut bindings = [
        of(DescriptorType::STORAGE_BUFFER).buffer_info(&outs),
        of(DescriptorType::STORAGE_BUFFER).buffer_info(&inputs),
        of(DescriptorType::UNIFORM_BUFFER).buffer_info(&inputs),
        of(DescriptorType::STORAGE_TEXEL_BUFFER).texel_buffer_view(&ints),
        of(DescriptorType::UNIFORM_TEXEL_BUFFER).texel_buffer_view(&vectors),
        of(DescriptorType::STORAGE_BUFFER).buffer_info(&array),
        of(DescriptorType::SAMPLED_IMAGE).image_info(&sampling),
        of(DescriptorType::SAMPLER).image_info(&sampling),
    ];
    device.dispatch(&code, &mut bindings, &bytes[..PUSH_CONSTANT_BYTES], image)?;
    Ok(fs::write(output, out.contents())?)
}
