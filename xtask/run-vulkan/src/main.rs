//! `run-vulkan LOADER MODULE OUT IN` runs the compute shader `main` as one workgroup. `OUT` and
//! `IN` are files that hold two buffers' bytes, and `OUT` gets its bytes back afterwards.
//! `CONTRIBUTING.md` lists where they are bound.
//!
//! With further arguments such as `vertex=vs fragment=ps`, it draws with those entry points instead,
//! and `OUT` gets the pixels.

#![allow(unsafe_code)]

mod device;
mod draw;

use std::fs::{self, File};

use anyhow::{Result, bail, ensure};
use ash::vk::{self, DescriptorType};
use run_kernel::{Buffer, Descriptor, Dispatch, Resource};

use self::draw::Pipeline;

const PUSH_CONSTANT_BYTES: usize = 128;
/// The array of buffers has this many, each starting this many bytes further into `IN`.
const ARRAY: (u64, u64) = (4, 64);

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [loader, module, output, input, stages @ ..] = &arguments[..] else {
        bail!("usage: run-vulkan LOADER MODULE OUT IN [STAGE=ENTRY...]")
    };
    let code = ash::util::read_spv(&mut File::open(module)?)?;
    let bytes = fs::read(input)?;
    ensure!(bytes.len() >= 256, "IN must have at least 256 bytes");

    let pipeline = Pipeline::parse(stages)?;
    let device = device::open(loader, pipeline.has(vk::ShaderStageFlags::MESH_EXT))?;
    let mut out = device.buffer(&fs::read(output)?)?;
    let input = device.buffer(&bytes)?;
    let whole = |buffer: &Buffer| Resource::Buffers(vec![buffer.starting_at(0)]);
    let array = (0..ARRAY.0).map(|index| input.starting_at(index * ARRAY.1)).collect();
    let ints = device::texels(&device, &out, vk::Format::R32_SINT)?;
    let vectors = device::texels(&device, &input, vk::Format::R32G32B32A32_UINT)?;
    let sampling = vk::DescriptorImageInfo {
        sampler: device::sampler(&device)?,
        image_view: device::texture(&device, &bytes)?,
        image_layout: vk::ImageLayout::GENERAL,
    };
    let resources = [
        (DescriptorType::STORAGE_BUFFER, whole(&out)),
        (DescriptorType::STORAGE_BUFFER, whole(&input)),
        (DescriptorType::UNIFORM_BUFFER, whole(&input)),
        (DescriptorType::STORAGE_TEXEL_BUFFER, Resource::Texels(ints)),
        (DescriptorType::UNIFORM_TEXEL_BUFFER, Resource::Texels(vectors)),
        (DescriptorType::STORAGE_BUFFER, Resource::Buffers(array)),
        (DescriptorType::SAMPLED_IMAGE, Resource::Image(sampling)),
        (DescriptorType::SAMPLER, Resource::Image(sampling)),
    ];
    let descriptor = |(binding, (ty, resource))| Descriptor { set: 0, binding, ty, resource };
    let dispatch = Dispatch {
        entry: "main".to_owned(),
        descriptors: (0..).zip(resources).map(descriptor).collect(),
        push_constants: bytes[..PUSH_CONSTANT_BYTES].to_vec(),
        groups: [1; 3],
        ..Dispatch::default()
    };
    if stages.is_empty() {
        dispatch.run(&device, &code, 1)?;
    } else {
        ensure!(out.bytes().len() >= 256, "OUT must have at least 256 bytes");
        pipeline.draw(&device, &code, &dispatch, &out)?;
    }
    Ok(fs::write(output, out.bytes())?)
}
