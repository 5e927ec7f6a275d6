//! A device, its memory and its queue.

use std::ffi::CStr;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use ash::vk;

/// A device that is not open yet.
pub struct Adapter {
    /// For asking what the device has.
    pub instance: ash::Instance,
    /// The device.
    pub physical: vk::PhysicalDevice,
    /// Its name, its version and its limits.
    pub properties: vk::PhysicalDeviceProperties,
    /// Keeps the library loaded.
    _loader: ash::Entry,
}

impl Adapter {
    /// The likeliest to be fast of the devices whose names hold `name`. It is used as one of
    /// Vulkan `version`.
    pub fn find(loader: ash::Entry, version: u32, name: &str) -> Result<Self> {
        use vk::PhysicalDeviceType as Kind;
        let application = vk::ApplicationInfo::default().api_version(version);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the structures outlive the calls, and the devices are this instance's.
        let (instance, devices) = unsafe {
            let instance = loader.create_instance(&info, None).context("no Vulkan driver")?;
            let describe = |device| (device, instance.get_physical_device_properties(device));
            let devices: Vec<_> =
                instance.enumerate_physical_devices()?.into_iter().map(describe).collect();
            (instance, devices)
        };
        let (physical, properties) = (devices.into_iter())
            .filter(|(_, it)| it.api_version >= version && name_of(it).contains(name))
            .min_by_key(|(_, it)| {
                (it.device_type != Kind::DISCRETE_GPU, it.device_type == Kind::CPU)
            })
            .with_context(|| {
                let named =
                    if name.is_empty() { String::new() } else { format!(" named `{name}`") };
                format!("no device{named} has Vulkan 1.{}", vk::api_version_minor(version))
            })?;
        Ok(Self { instance, physical, properties, _loader: loader })
    }

    /// As the driver gives it.
    pub fn name(&self) -> String {
        name_of(&self.properties)
    }

    /// Opens the device, with the features and extensions of `info`. If `has_addresses`, they
    /// include `bufferDeviceAddress`.
    pub fn open(self, info: vk::DeviceCreateInfo<'_>, has_addresses: bool) -> Result<Device> {
        // SAFETY: the structures outlive the call, and the queue is one that the device has.
        unsafe {
            let families = self.instance.get_physical_device_queue_family_properties(self.physical);
            let family = (families.iter())
                .position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))
                .context("the device has no compute queue")? as u32;
            let queue = vk::DeviceQueueCreateInfo::default().queue_family_index(family);
            let queues = [queue.queue_priorities(&[1.0])];
            let raw = self.instance.create_device(
                self.physical,
                &info.queue_create_infos(&queues),
                None,
            )?;
            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            let pool = raw.create_command_pool(&pool, None)?;
            Ok(Device {
                queue: raw.get_device_queue(family, 0),
                raw,
                adapter: self,
                pool,
                has_addresses,
            })
        }
    }
}

fn name_of(properties: &vk::PhysicalDeviceProperties) -> String {
    properties.device_name_as_c_str().map(CStr::to_string_lossy).unwrap_or_default().into_owned()
}

/// An open device.
pub struct Device {
    /// Its functions.
    pub raw: ash::Device,
    /// What it was opened from.
    pub adapter: Adapter,
    queue: vk::Queue,
    pool: vk::CommandPool,
    has_addresses: bool,
}

/// A buffer that the host can read and write between dispatches.
pub struct Buffer {
    /// For descriptors.
    pub handle: vk::Buffer,
    /// Its device address, or zero if the device was opened without them.
    pub address: u64,
    mapped: *mut [u8],
}

impl Buffer {
    /// Its bytes.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the memory stays mapped, and `Device::submit` waits for the device.
        unsafe { &mut *self.mapped }
    }

    /// All of it from `offset` on, for a descriptor.
    pub fn starting_at(&self, offset: u64) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo { buffer: self.handle, offset, range: vk::WHOLE_SIZE }
    }
}

impl Device {
    /// Memory that the host can see, on the device if there is room.
    pub fn memory(
        &self,
        needs: vk::MemoryRequirements,
    ) -> Result<(vk::DeviceMemory, &'static mut [u8])> {
        use vk::MemoryPropertyFlags as Is;
        let Adapter { instance, physical, .. } = &self.adapter;
        let mut addressed =
            vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let mut info = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        if self.has_addresses {
            info = info.push_next(&mut addressed);
        }
        // SAFETY: the mapping has the allocation's length, and neither is ever released.
        unsafe {
            let types = instance.get_physical_device_memory_properties(*physical).memory_types;
            let has = |index: u32, flags| types[index as usize].property_flags.contains(flags);
            let mut indices: Vec<u32> = (0..types.len() as u32)
                .filter(|index| needs.memory_type_bits >> index & 1 != 0)
                .filter(|&index| has(index, Is::HOST_VISIBLE | Is::HOST_COHERENT))
                .collect();
            indices.sort_by_key(|&index| !has(index, Is::DEVICE_LOCAL));
            let memory = (indices.into_iter())
                .find_map(|index| {
                    self.raw.allocate_memory(&info.memory_type_index(index), None).ok()
                })
                .with_context(|| format!("cannot allocate {} bytes", needs.size))?;
            let start = self.raw.map_memory(memory, 0, vk::WHOLE_SIZE, Default::default())?;
            Ok((memory, std::slice::from_raw_parts_mut(start.cast(), needs.size as usize)))
        }
    }

    /// A buffer for any use, which starts with `bytes`.
    pub fn buffer(&self, bytes: &[u8]) -> Result<Buffer> {
        use vk::BufferUsageFlags as Usage;
        let mut usage = Usage::STORAGE_BUFFER
            | Usage::UNIFORM_BUFFER
            | Usage::STORAGE_TEXEL_BUFFER
            | Usage::UNIFORM_TEXEL_BUFFER
            | Usage::VERTEX_BUFFER
            | Usage::TRANSFER_SRC
            | Usage::TRANSFER_DST;
        if self.has_addresses {
            usage |= Usage::SHADER_DEVICE_ADDRESS;
        }
        // A kernel may reach its bytes by whole words, and those of a uniform buffer by rows of 16.
        let size = bytes.len().max(1).next_multiple_of(16);
        let info = vk::BufferCreateInfo::default().size(size as u64).usage(usage);
        // SAFETY: the memory is allocated to the buffer's requirements.
        unsafe {
            let handle = self.raw.create_buffer(&info, None)?;
            let (memory, mapped) = self.memory(self.raw.get_buffer_memory_requirements(handle))?;
            self.raw.bind_buffer_memory(handle, memory, 0)?;
            let (mapped, padding) = mapped.split_at_mut(bytes.len());
            mapped.copy_from_slice(bytes);
            padding.fill(0);
            Ok(Buffer { handle, address: self.address(handle), mapped })
        }
    }

    fn address(&self, buffer: vk::Buffer) -> u64 {
        let info = vk::BufferDeviceAddressInfo::default().buffer(buffer);
        let instance = &self.adapter.instance;
        // Vulkan 1.1 has the function only under the extension's name.
        let name = c"vkGetBufferDeviceAddressKHR";
        // SAFETY: with addresses, the device has one of the functions and the buffer the usage.
        unsafe {
            match instance.get_device_proc_addr(self.raw.handle(), name.as_ptr()) {
                _ if !self.has_addresses => 0,
                None => self.raw.get_buffer_device_address(&info),
                Some(_) => ash::khr::buffer_device_address::Device::new(instance, &self.raw)
                    .get_buffer_device_address(&info),
            }
        }
    }

    /// Runs the commands that `record` adds, and gives how long they took. Later commands and the
    /// host see what they wrote.
    pub fn submit(&self, record: impl FnOnce(vk::CommandBuffer)) -> Result<Duration> {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let info = vk::CommandBufferAllocateInfo::default().command_pool(self.pool);
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let (before, after) = (Stage::ALL_COMMANDS, Stage::ALL_COMMANDS | Stage::HOST);
        // SAFETY: the commands are recorded once, and have ended before this returns.
        unsafe {
            let buffers = self.raw.allocate_command_buffers(&info.command_buffer_count(1))?;
            let commands = buffers[0];
            self.raw.begin_command_buffer(commands, &Default::default())?;
            record(commands);
            let flags = vk::DependencyFlags::empty();
            self.raw.cmd_pipeline_barrier(commands, before, after, flags, &[barrier], &[], &[]);
            self.raw.end_command_buffer(commands)?;
            let start = Instant::now();
            let submission = vk::SubmitInfo::default().command_buffers(&buffers);
            self.raw.queue_submit(self.queue, &[submission], vk::Fence::null())?;
            self.raw.queue_wait_idle(self.queue)?;
            Ok(start.elapsed())
        }
    }
}
