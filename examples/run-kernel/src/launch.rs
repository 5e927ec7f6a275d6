//! Puts a kernel's work sizes, its arguments and its module's data where the reflection says.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};
use ash::vk::DescriptorType;
use run_kernel::{Buffer, Descriptor, Device, Dispatch, Resource};
use serde_json::Value;

use crate::data::Data;
use crate::image::{self, Image};
use crate::json::{Members, from_hex};
use crate::sampler;

/// A group's size along the first axis, if nobody chooses one. Every device allows it.
const DEFAULT_GROUP: u32 = 64;

const IMAGE_KINDS: [(&str, DescriptorType); 4] = [
    ("sampled_image", DescriptorType::SAMPLED_IMAGE),
    ("storage_image", DescriptorType::STORAGE_IMAGE),
    ("uniform_texel_buffer", DescriptorType::UNIFORM_TEXEL_BUFFER),
    ("storage_texel_buffer", DescriptorType::STORAGE_TEXEL_BUFFER),
];

/// The sizes of `clEnqueueNDRangeKernel`, with one to three axes. Each but `global` may be empty.
#[derive(Default)]
pub(crate) struct WorkSizes {
    pub global: Vec<u32>,
    pub local: Vec<u32>,
    pub offset: Vec<u32>,
}

/// A dispatch, and where its results will be.
pub(crate) struct Prepared {
    pub dispatch: Dispatch,
    /// The bytes of each argument that is a buffer or an image that can be written.
    pub buffers: Vec<Option<Buffer>>,
    /// The images that must first be copied to theirs.
    pub images: Vec<Image>,
    /// The records of `printf`.
    pub printed: Option<Buffer>,
}

pub(crate) fn prepare(
    device: &Device,
    module: &Value,
    kernel: &Value,
    sizes: &WorkSizes,
    arguments: &[Data],
) -> Result<Prepared> {
    let parameters = kernel.list("arguments");
    ensure!(
        arguments.len() == parameters.len(),
        "the kernel takes {} arguments, not {}",
        parameters.len(),
        arguments.len()
    );
    let dispatch = Dispatch {
        entry: kernel.text("name")?.to_owned(),
        subgroup_size: kernel.optional_number("subgroup_size"),
        ..Dispatch::default()
    };
    let samples_integers = parameters.iter().zip(arguments).any(|(parameter, data)| {
        parameter["kind"] == "sampled_image" && data.image.is_some_and(|it| it.has_integers())
    });
    let mut launch = Launch {
        device,
        dispatch,
        uniforms: BTreeMap::new(),
        images: Vec::new(),
        printed: None,
        samples_integers,
    };
    launch.work_sizes(&module["specialization_ids"], kernel, sizes)?;
    module.list("buffers").iter().try_for_each(|buffer| launch.module_buffer(buffer))?;
    for literal in module.list("samplers") {
        launch.bind_sampler(literal, literal.number("mask")?)?;
    }
    let mut buffers = Vec::new();
    for (index, (parameter, data)) in parameters.iter().zip(arguments).enumerate() {
        let buffer = launch.argument(parameter, data);
        buffers.push(buffer.with_context(|| format!("in {}", name_of(index, parameter)))?);
    }
    for ((set, binding), bytes) in std::mem::take(&mut launch.uniforms) {
        launch.bind((set, binding), DescriptorType::UNIFORM_BUFFER, &device.buffer(&bytes)?);
    }
    let Launch { dispatch, images, printed, .. } = launch;
    Ok(Prepared { dispatch, buffers, images, printed })
}

/// What an argument is called in the output.
pub(crate) fn name_of(index: usize, parameter: &Value) -> String {
    parameter.text("name").map_or_else(|_| format!("argument {index}"), str::to_owned)
}

struct Launch<'a> {
    device: &'a Device,
    dispatch: Dispatch,
    /// The bytes of each uniform buffer, by its set and binding.
    uniforms: BTreeMap<(u32, u32), Vec<u8>>,
    images: Vec<Image>,
    printed: Option<Buffer>,
    samples_integers: bool,
}

impl Launch<'_> {
    fn work_sizes(&mut self, ids: &Value, kernel: &Value, sizes: &WorkSizes) -> Result<()> {
        let axes = |given: &[u32], rest| [0, 1, 2].map(|at| given.get(at).copied().unwrap_or(rest));
        let global = axes(&sizes.global, 1);
        let required = kernel.numbers("workgroup_size");
        let local = match (&*sizes.local, &*required) {
            ([], []) => [DEFAULT_GROUP.min(1 << global[0].trailing_zeros().min(31)), 1, 1],
            ([], size) | (size, _) => axes(size, 1),
        };
        ensure!(required.is_empty() || required == local, "the local size must be {required:?}");
        let limits = &self.device.adapter.properties.limits;
        let most = limits.max_compute_work_group_invocations;
        let items = local.iter().fold(1, |items: u32, &size| items.saturating_mul(size));
        ensure!((1..=most).contains(&items), "a work-group must have 1 to {most} work-items");
        for axis in 0..3 {
            let (global, local) = (global[axis], local[axis]);
            ensure!(global % local == 0, "the local size {local} does not divide {global}");
            ensure!(
                local <= limits.max_compute_work_group_size[axis]
                    && global / local <= limits.max_compute_work_group_count[axis],
                "the device cannot run {} groups of {local} along axis {axis}",
                global / local
            );
            self.dispatch.groups[axis] = global / local;
        }

        let constants = &mut self.dispatch.constants;
        constants.extend(ids.numbers("workgroup_size").into_iter().zip(local));
        constants.extend(ids.numbers("global_offset").into_iter().zip(axes(&sizes.offset, 0)));
        constants.extend(ids.optional_number("work_dim").zip(Some(sizes.global.len() as u32)));
        Ok(())
    }

    /// A longer-lived host makes these once, so that the variables keep their values.
    fn module_buffer(&mut self, description: &Value) -> Result<()> {
        let mut buffer = match description.text("kind")? {
            "constants" | "variables" => {
                self.device.buffer(&from_hex(description.text("data")?)?)?
            }
            "printf" => self.device.buffer(&vec![0; description.number("capacity")? as usize])?,
            kind => bail!("this host does not know buffers of the kind `{kind}`"),
        };
        for relocation in description.list("relocations") {
            let address = buffer.address + u64::from(relocation.number("target")?);
            let (offset, size) = (relocation.number("offset")?, relocation.number("size")?);
            let place = buffer.bytes().iter_mut().skip(offset as usize).take(size as usize);
            place.zip(address.to_le_bytes()).for_each(|(place, byte)| *place = byte);
        }
        if description.get("offset").is_some() {
            self.fill_slot(description, &buffer.address.to_le_bytes())?;
        } else {
            self.bind(binding_of(description)?, DescriptorType::STORAGE_BUFFER, &buffer);
        }
        if description["kind"] == "printf" {
            self.printed = Some(buffer);
        }
        Ok(())
    }

    fn argument(&mut self, parameter: &Value, data: &Data) -> Result<Option<Buffer>> {
        let is_null = data.bytes.is_empty();
        let kind = parameter.text("kind")?;
        if let Some(&(_, ty)) = IMAGE_KINDS.iter().find(|row| row.0 == kind) {
            return self.image(parameter, data, ty);
        }
        ensure!(data.image.is_none(), "it is no image");
        ensure!(data.sampler.is_none() || kind == "sampler", "it is no sampler");
        match kind {
            // A kernel that is passed bindings never tests them for null.
            "buffer" => {
                let buffer = self.device.buffer(&data.bytes)?;
                self.bind(binding_of(parameter)?, DescriptorType::STORAGE_BUFFER, &buffer);
                return Ok((!is_null).then_some(buffer));
            }
            "address" if is_null => self.fill_slot(parameter, &0_u64.to_le_bytes())?,
            "address" => {
                let buffer = self.device.buffer(&data.bytes)?;
                self.fill_slot(parameter, &buffer.address.to_le_bytes())?;
                return Ok(Some(buffer));
            }
            "value" => self.fill_slot(parameter, &data.bytes)?,
            "local" => {
                let most = self.device.adapter.properties.limits.max_compute_shared_memory_size;
                let size = data.bytes.len();
                ensure!(size <= most as usize, "the device has only {most} bytes of local memory");
                let length = (size as u32).div_ceil(parameter.number("element_size")?.max(1));
                self.dispatch.constants.insert(parameter.number("length_id")?, length.max(1));
            }
            // The kernel normalises the coordinates itself, if the mask says that they are not.
            "sampler" => {
                let mask = data.sampler.context("it must be a sampler")?;
                self.property(parameter, "sampler_mask", mask)?;
                self.bind_sampler(parameter, mask | sampler::NORMALIZED)?;
            }
            kind => bail!("this host does not know arguments of the kind `{kind}`"),
        }
        Ok(None)
    }

    fn image(
        &mut self,
        parameter: &Value,
        data: &Data,
        ty: DescriptorType,
    ) -> Result<Option<Buffer>> {
        use DescriptorType as Type;
        let shape = data.image.context("it must be an image")?;
        let is_buffer = matches!(ty, Type::UNIFORM_TEXEL_BUFFER | Type::STORAGE_TEXEL_BUFFER);
        // A typedef hides the name of the type, and the IR may have none.
        let declared = parameter.text("type").ok().filter(|name| name.starts_with("image"));
        let declared = declared.and_then(|name| name.strip_suffix("_t"));
        ensure!(
            is_buffer == shape.view.is_none()
                && declared.is_none_or(|name| name.trim_end_matches("_depth") == shape.name),
            "it is no {}",
            shape.name
        );
        self.property(parameter, "channel_order", shape.channel_order)?;
        self.property(parameter, "channel_data_type", shape.channel_data_type)?;

        let texels = self.device.buffer(&data.bytes)?;
        let (resource, image) = image::create(self.device, shape, ty, &texels)?;
        let (set, binding) = binding_of(parameter)?;
        self.dispatch.descriptors.push(Descriptor { set, binding, ty, resource });
        let is_written = matches!(ty, Type::STORAGE_IMAGE | Type::STORAGE_TEXEL_BUFFER);
        self.images.extend(image.filter(|_| is_written));
        Ok(is_written.then_some(texels))
    }

    /// Tells the kernel a fact about an image or a sampler, if it asks.
    fn property(&mut self, parameter: &Value, key: &str, value: u32) -> Result<()> {
        parameter.get(key).map_or(Ok(()), |slot| self.fill_slot(slot, &value.to_le_bytes()))
    }

    fn bind_sampler(&mut self, place: &Value, mask: u32) -> Result<()> {
        let (set, binding) = binding_of(place)?;
        let resource = sampler::create(self.device, mask, self.samples_integers)?;
        let ty = DescriptorType::SAMPLER;
        self.dispatch.descriptors.push(Descriptor { set, binding, ty, resource });
        Ok(())
    }

    fn bind(&mut self, (set, binding): (u32, u32), ty: DescriptorType, buffer: &Buffer) {
        let resource = Resource::Buffers(vec![buffer.starting_at(0)]);
        self.dispatch.descriptors.push(Descriptor { set, binding, ty, resource });
    }

    /// A slot with a binding is in that uniform buffer, and any other in the push constants.
    fn fill_slot(&mut self, slot: &Value, bytes: &[u8]) -> Result<()> {
        let (offset, size) = (slot.number("offset")? as usize, slot.number("size")? as usize);
        ensure!(bytes.len() == size, "it takes {size} bytes, not {}", bytes.len());
        let block = match slot.get("binding") {
            Some(_) => self.uniforms.entry(binding_of(slot)?).or_default(),
            None => &mut self.dispatch.push_constants,
        };
        block.resize(block.len().max(offset + size).next_multiple_of(4), 0);
        block[offset..][..size].copy_from_slice(bytes);
        Ok(())
    }
}

fn binding_of(place: &Value) -> Result<(u32, u32)> {
    Ok((place.number("set")?, place.number("binding")?))
}
