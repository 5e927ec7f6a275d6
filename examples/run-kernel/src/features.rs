//! Opens a device with just what the reflection's `requires` lists.

use std::ffi::CString;

use anyhow::{Context as _, Result, bail, ensure};
use ash::vk;
use run_kernel::{Adapter, Device};
use serde_json::Value;

use crate::json::Members;

/// Opens the best device whose name holds `name`.
pub(crate) fn open_device(requires: &Value, name: &str) -> Result<Device> {
    let unmapped = requires.names("unmapped");
    ensure!(unmapped.is_empty(), "no feature of Vulkan is known to allow {}", unmapped.join(", "));
    let minor =
        requires.text("vulkan")?.strip_prefix("1.").context("an unknown Vulkan")?.parse()?;
    // SAFETY: the library is Vulkan's loader.
    let loader = unsafe { ash::Entry::load() }.context("Vulkan's loader is not installed")?;
    let adapter = Adapter::find(loader, vk::make_api_version(0, 1, minor, 0), name)?;

    let mut missing = missing_properties(&adapter, requires);
    let extensions = requires.names("extensions").into_iter().map(CString::new);
    let extensions = extensions.collect::<Result<Vec<_>, _>>()?;
    // SAFETY: the device is this instance's.
    let offered =
        unsafe { adapter.instance.enumerate_device_extension_properties(adapter.physical) }?;
    for name in &extensions {
        if !offered.iter().any(|it| it.extension_name_as_c_str() == Ok(name)) {
            missing.push(name.to_string_lossy().into_owned());
        }
    }
    let names = requires.names("features");
    let mut features = Features { adapter: &adapter, names: names.clone(), missing: &mut missing };
    let info = features.enable()?;
    ensure!(missing.is_empty(), "{} lacks {}", adapter.name(), missing.join(", "));

    let extensions: Vec<_> = extensions.iter().map(|name| name.as_ptr()).collect();
    adapter.open(info.enabled_extension_names(&extensions), names.contains(&"bufferDeviceAddress"))
}

/// Fails unless a compute pipeline can ask for sub-groups of `size`.
pub(crate) fn check_subgroup_size(adapter: &Adapter, size: u32) -> Result<()> {
    let mut control = vk::PhysicalDeviceSubgroupSizeControlProperties::default();
    let mut query = vk::PhysicalDeviceProperties2::default().push_next(&mut control);
    // SAFETY: the structures outlive the call.
    unsafe { adapter.instance.get_physical_device_properties2(adapter.physical, &mut query) };
    ensure!(
        control.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && size.is_power_of_two()
            && (control.min_subgroup_size..=control.max_subgroup_size).contains(&size),
        "{} cannot make sub-groups of {size} work-items",
        adapter.name()
    );
    Ok(())
}

/// Whether ash's `shader_int8` is Vulkan's `shaderInt8`.
fn is_named(field: &str, name: &str) -> bool {
    field.replace('_', "").eq_ignore_ascii_case(name)
}

struct Features<'a> {
    adapter: &'a Adapter,
    /// Those that are still to be enabled.
    names: Vec<&'a str>,
    missing: &'a mut Vec<String>,
}

/// A member of a structure of features: its name in ash, and the way to it.
type Field<T> = (&'static str, fn(&mut T) -> &mut vk::Bool32);

macro_rules! fields {
    ($($field:ident)*) => { &[$((stringify!($field), |it| &mut it.$field)),*] };
}

impl Features<'_> {
    fn enable(&mut self) -> Result<vk::DeviceCreateInfo<'static>> {
        let Adapter { instance, physical, .. } = self.adapter;
        // SAFETY: the device is this instance's.
        let offered = unsafe { instance.get_physical_device_features(*physical) };
        let core: &[Field<vk::PhysicalDeviceFeatures>] = fields!(
            shader_float64 shader_int16 shader_int64
            shader_storage_image_read_without_format shader_storage_image_write_without_format
        );
        let mut info = vk::DeviceCreateInfo::default();
        if let Some(wanted) = self.take(offered, core) {
            info = info.enabled_features(wanted);
        }
        macro_rules! chain {
            ($($structure:ident { $($field:ident)* })*) => {$(
                info = self.chain::<vk::$structure<'_>>(info, fields!($($field)*));
            )*};
        }
        // The extensions' own structures serve in the later versions that have them as core.
        chain! {
            PhysicalDevice16BitStorageFeatures {
                storage_buffer16_bit_access uniform_and_storage_buffer16_bit_access
                storage_push_constant16
            }
            PhysicalDevice8BitStorageFeatures {
                storage_buffer8_bit_access uniform_and_storage_buffer8_bit_access
                storage_push_constant8
            }
            PhysicalDeviceBufferDeviceAddressFeatures { buffer_device_address }
            PhysicalDeviceMaintenance4Features { maintenance4 }
            PhysicalDeviceScalarBlockLayoutFeatures { scalar_block_layout }
            PhysicalDeviceShaderAtomicFloatFeaturesEXT {
                shader_buffer_float32_atomics shader_buffer_float32_atomic_add
                shader_buffer_float64_atomics shader_buffer_float64_atomic_add
                shader_shared_float32_atomics shader_shared_float32_atomic_add
                shader_shared_float64_atomics shader_shared_float64_atomic_add
            }
            PhysicalDeviceShaderAtomicFloat2FeaturesEXT {
                shader_buffer_float16_atomics shader_buffer_float16_atomic_add
                shader_buffer_float16_atomic_min_max shader_buffer_float32_atomic_min_max
                shader_buffer_float64_atomic_min_max shader_shared_float16_atomics
                shader_shared_float16_atomic_add shader_shared_float16_atomic_min_max
                shader_shared_float32_atomic_min_max shader_shared_float64_atomic_min_max
            }
            PhysicalDeviceShaderAtomicInt64Features {
                shader_buffer_int64_atomics shader_shared_int64_atomics
            }
            PhysicalDeviceShaderClockFeaturesKHR { shader_subgroup_clock shader_device_clock }
            PhysicalDeviceShaderExpectAssumeFeaturesKHR { shader_expect_assume }
            PhysicalDeviceShaderFloat16Int8Features { shader_float16 shader_int8 }
            PhysicalDeviceShaderFloatControls2FeaturesKHR { shader_float_controls2 }
            PhysicalDeviceShaderIntegerDotProductFeatures { shader_integer_dot_product }
            PhysicalDeviceShaderMaximalReconvergenceFeaturesKHR { shader_maximal_reconvergence }
            PhysicalDeviceShaderSubgroupExtendedTypesFeatures { shader_subgroup_extended_types }
            PhysicalDeviceShaderSubgroupRotateFeaturesKHR {
                shader_subgroup_rotate shader_subgroup_rotate_clustered
            }
            PhysicalDeviceSubgroupSizeControlFeatures { subgroup_size_control }
            PhysicalDeviceUniformBufferStandardLayoutFeatures { uniform_buffer_standard_layout }
            PhysicalDeviceVulkanMemoryModelFeatures {
                vulkan_memory_model vulkan_memory_model_device_scope
            }
            PhysicalDeviceZeroInitializeWorkgroupMemoryFeatures {
                shader_zero_initialize_workgroup_memory
            }
        }
        if !self.names.is_empty() {
            bail!("this host cannot enable {}", self.names.join(", "));
        }
        Ok(info)
    }

    /// Adds a structure to `info`, if any of its features is wanted.
    fn chain<T>(
        &mut self,
        info: vk::DeviceCreateInfo<'static>,
        fields: &[Field<T>],
    ) -> vk::DeviceCreateInfo<'static>
    where
        T: vk::ExtendsPhysicalDeviceFeatures2 + vk::ExtendsDeviceCreateInfo + Default + 'static,
    {
        if !self.names.iter().any(|name| fields.iter().any(|field| is_named(field.0, name))) {
            return info;
        }
        let mut offered = T::default();
        let mut query = vk::PhysicalDeviceFeatures2::default().push_next(&mut offered);
        let Adapter { instance, physical, .. } = self.adapter;
        // SAFETY: the structures outlive the call.
        unsafe { instance.get_physical_device_features2(*physical, &mut query) };
        self.take(offered, fields).map_or(info, |wanted| info.push_next(wanted))
    }

    /// A structure with just the wanted features on, or `None` if it has none of them.
    fn take<T: Default>(&mut self, mut offered: T, fields: &[Field<T>]) -> Option<&'static mut T> {
        let mut wanted = None;
        for (field, member) in fields {
            for name in self.names.extract_if(.., |name| is_named(field, name)) {
                *member(wanted.get_or_insert_with(T::default)) = vk::TRUE;
                if *member(&mut offered) == vk::FALSE {
                    self.missing.push(name.to_owned());
                }
            }
        }
        wanted.map(|wanted| Box::leak(Box::new(wanted)))
    }
}

/// Properties are not enabled: a device has them or not.
fn missing_properties(adapter: &Adapter, requires: &Value) -> Vec<String> {
    use vk::SubgroupFeatureFlags as Operation;
    let mut floats = vk::PhysicalDeviceFloatControlsProperties::default();
    let mut subgroups = vk::PhysicalDeviceSubgroupProperties::default();
    let mut query = vk::PhysicalDeviceProperties2::default().push_next(&mut subgroups);
    let properties = requires.names("properties");
    if !properties.is_empty() {
        query = query.push_next(&mut floats);
    }
    // SAFETY: the structures outlive the call.
    unsafe { adapter.instance.get_physical_device_properties2(adapter.physical, &mut query) };

    let modes: &[Field<vk::PhysicalDeviceFloatControlsProperties<'_>>] = fields!(
        shader_signed_zero_inf_nan_preserve_float16 shader_signed_zero_inf_nan_preserve_float32
        shader_signed_zero_inf_nan_preserve_float64 shader_denorm_preserve_float16
        shader_denorm_preserve_float32 shader_denorm_preserve_float64
        shader_denorm_flush_to_zero_float16 shader_denorm_flush_to_zero_float32
        shader_denorm_flush_to_zero_float64 shader_rounding_mode_rte_float16
        shader_rounding_mode_rte_float32 shader_rounding_mode_rte_float64
        shader_rounding_mode_rtz_float16 shader_rounding_mode_rtz_float32
        shader_rounding_mode_rtz_float64
    );
    let operations = [
        ("BASIC", Operation::BASIC),
        ("VOTE", Operation::VOTE),
        ("ARITHMETIC", Operation::ARITHMETIC),
        ("BALLOT", Operation::BALLOT),
        ("SHUFFLE", Operation::SHUFFLE),
        ("SHUFFLE_RELATIVE", Operation::SHUFFLE_RELATIVE),
        ("CLUSTERED", Operation::CLUSTERED),
        ("QUAD", Operation::QUAD),
    ];
    let mut has_mode = |name: &str| {
        modes
            .iter()
            .any(|(field, member)| is_named(field, name) && *member(&mut floats) == vk::TRUE)
    };
    let has_operation = |name: &str| {
        operations.iter().any(|&(short, bit)| {
            name == format!("VK_SUBGROUP_FEATURE_{short}_BIT")
                && subgroups.supported_operations.contains(bit)
        })
    };
    let modes = properties.into_iter().filter(|name| !has_mode(name));
    let operations = requires.names("subgroup_operations").into_iter();
    modes.chain(operations.filter(|name| !has_operation(name))).map(str::to_owned).collect()
}
