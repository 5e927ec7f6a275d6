//! Triples, their defaults, and extension lists.

use spirv_llc_mc_desc::{Extension, ExtensionSet, StorageClass, Version};
use spirv_llc_target_info::*;

fn subtarget(triple: &str) -> Subtarget {
    Subtarget::new(triple.parse().unwrap(), false)
}

fn list(text: &str, syntax: ListSyntax) -> Result<ExtensionSet, ExtensionListError> {
    let mut set = ExtensionSet::EMPTY;
    apply_extension_list(&mut set, text, syntax).map(|()| set)
}

#[test]
fn triples_set_the_environment_width_and_version() {
    for (triple, is_shader, width, version) in [
        ("spir--", false, 32, Version::V1_4),
        ("spir64-unknown-unknown", false, 64, Version::V1_4),
        ("spirv32v1.2-unknown-opencl", false, 32, Version::V1_2),
        ("spirv64v1.3-unknown-unknown-unknown", false, 64, Version::V1_3),
        ("spirv64-amd-amdhsa", false, 64, Version::V1_6),
        ("spirv", false, 64, Version::V1_4),
        ("spirv-vulkan1.1-pixel", true, 64, Version::V1_3),
        ("spirv1.6-unknown-vulkan1.3-compute", true, 64, Version::V1_6),
    ] {
        let target = subtarget(triple);
        assert_eq!(
            (target.is_vulkan(), target.pointer_width(), target.max_version()),
            (is_shader, width, version),
            "{triple}"
        );
    }
    assert!(Subtarget::new(Triple::new(Arch::Spirv), true).is_vulkan());
    assert_eq!(subtarget("spirv-unknown-vulkan-pixel").stage(), Some(ShaderStage::Pixel));
}

#[test]
fn a_device_after_the_architecture_changes_nothing() {
    for arch in ["spir", "spir64"] {
        let plain: Triple = arch.parse().unwrap();
        for device in ["x86_64", "gen", "fpga"] {
            assert_eq!(format!("{arch}_{device}-unknown-unknown").parse(), Ok(plain));
        }
    }
}

#[test]
fn other_triples_are_refused() {
    for triple in ["", "x86_64-pc-linux-gnu", "spirv64x", "spirit", "spir64_arm"] {
        assert_eq!(triple.parse::<Triple>(), Err(TripleError::NotSpirv(triple.to_owned())));
    }
    for triple in ["spirv64v1.7", "spirv2.0", "spirv-unknown-vulkan9"] {
        assert_eq!(triple.parse::<Triple>(), Err(TripleError::UnknownVersion(triple.to_owned())));
    }
}

#[test]
fn address_spaces() {
    let mut kernel = subtarget("spirv64");
    assert_eq!(kernel.storage_class(5), Some(StorageClass::CrossWorkgroup));
    assert_eq!(kernel.storage_class(11), None);
    kernel.extensions.insert(Extension::SPV_INTEL_usm_storage_classes);
    assert_eq!(kernel.storage_class(5), Some(StorageClass::DeviceOnlyINTEL));
    kernel.default_address_space_is_generic = true;
    assert_eq!(
        [0, 4].map(|space| kernel.storage_class(space)),
        [StorageClass::Generic, StorageClass::Function].map(Some)
    );
    assert_eq!(
        subtarget("spirv-unknown-vulkan").storage_class(11),
        Some(StorageClass::StorageBuffer)
    );
}

#[test]
fn llc_lists_are_unordered() {
    let set = list("-SPV_KHR_fma,khr", ListSyntax::Llc).unwrap();
    assert!(set.contains(Extension::SPV_KHR_linkonce_odr));
    assert!(!set.contains(Extension::SPV_KHR_fma) && !set.contains(Extension::SPV_EXT_optnone));
    assert_eq!(list("", ListSyntax::Llc), Ok(ExtensionSet::EMPTY));
    assert_eq!(list("all", ListSyntax::Llc), Ok(ExtensionSet::all()));
    for bad in ["+all", "+SPV_KHR_fma,-SPV_KHR_fma", "SPV_KHR_fma", "+SPV_NO_such"] {
        assert!(list(bad, ListSyntax::Llc).is_err(), "{bad}");
    }
}

#[test]
fn translator_lists_apply_in_order() {
    let set = list(
        "+all,-all,+SPV_KHR_fma,+SPV_INTEL_fast_composite,-SPV_KHR_fma",
        ListSyntax::Translator,
    );
    assert_eq!(set, Ok(ExtensionSet::from_iter([Extension::SPV_INTEL_fast_composite])));
    for bad in ["all", "", "+SPV_KHR_fma,"] {
        assert!(list(bad, ListSyntax::Translator).is_err(), "{bad}");
    }
}

#[test]
fn forbidding_a_renamed_extension_forbids_both_names() {
    let set = list("+all,-SPV_INTEL_arbitrary_precision_integers", ListSyntax::Translator).unwrap();
    assert!(!set.contains(Extension::SPV_ALTERA_arbitrary_precision_integers));
}
