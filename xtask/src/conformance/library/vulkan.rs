//! For Vulkan, each overload is called by a kernel. The module must be valid, or the call refused
//! for a reason that is listed here.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Result, anyhow, ensure};

use super::overloads::{Header, Overload};
use crate::conformance::{Case, Workbench};
use crate::tools::SPIRV_TOOLS;

pub(super) const HEADER: Header = Header { version: "3.0", arch: "spirv64" };

/// How many modules the overloads are spread over, since the validator is slow on a large one.
const PARTS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Device {
    /// Vulkan 1.3 with every type.
    Full,
    /// Vulkan 1.1 without the optional integers.
    Small,
}

impl Device {
    pub(super) const ALL: [Self; 2] = [Self::Full, Self::Small];

    pub(super) fn name(self) -> &'static str {
        if self == Self::Full { "vulkan1.3" } else { "vulkan1.1" }
    }

    pub(super) fn flags(self) -> Vec<String> {
        let triple = format!("--mtriple=spirv-unknown-{}-compute", self.name());
        let avoided = "--avoid-spirv-capabilities=Int8,Int16,Int64".to_owned();
        [triple].into_iter().chain((self == Self::Small).then_some(avoided)).collect()
    }
}

pub(super) fn cases() -> impl Iterator<Item = Case> {
    Device::ALL.into_iter().flat_map(|device| {
        let stem = format!("library/{}", device.name());
        let refusals = Case::new(format!("{stem}-refusals"), move |bench| refuse(bench, device));
        let part = move |part| {
            Case::new(format!("{stem}-part-{part}"), move |bench| sweep(bench, device, part))
        };
        (0..PARTS).map(part).chain([refusals])
    })
}

/// The header's overloads, which are read once for all cases.
pub(super) fn overloads(bench: &Workbench) -> Result<impl Iterator<Item = &'static Overload>> {
    static ALL: OnceLock<Result<Vec<Overload>>> = OnceLock::new();
    let all = ALL.get_or_init(|| HEADER.overloads(bench));
    Ok(all.as_ref().map_err(|error| anyhow!("{error:#}"))?.iter())
}

/// What the error must say, if the device cannot have this overload.
fn refusal(overload: &Overload, device: Device) -> Option<&'static str> {
    let name = &overload.name;
    let mentions =
        |word| overload.params.iter().chain([&overload.result]).any(|ty| ty.contains(word));
    let is_wide = || ["long", "double", "ptr"].into_iter().any(mentions);
    if mentions("reserve_id_t") {
        Some("Vulkan has no pipes")
    } else if ["queue_t", "clk_event_t", "ndrange_t"].into_iter().any(mentions) {
        Some("Vulkan has no device-side enqueue")
    } else if name.starts_with("intel_sub_group") && mentions("image") {
        Some("Vulkan has no OpSubgroupImage")
    } else if (name == "get_image_num_mip_levels" || mentions("sampler_t")) && mentions("write") {
        Some("only a read-only")
    } else if device == Device::Small
        && name.starts_with("atom")
        && name != "atomic_init"
        && is_wide()
    {
        Some("cannot be emulated")
    } else {
        None
    }
}

fn sweep(bench: &Workbench, device: Device, part: usize) -> Result<()> {
    let overloads: Vec<&Overload> =
        overloads(bench)?.filter(|overload| refusal(overload, device).is_none()).collect();
    let mut chunks = overloads.chunks(overloads.len().div_ceil(PARTS));
    let own = chunks.nth(part).unwrap_or_default();
    let ir = HEADER.compile(bench, &kernels(own))?;

    let mut flags = device.flags();
    flags.push("--spirv-ext=+SPV_KHR_shader_clock".into());
    let module = bench.compile(&ir, &flags)?;
    match device {
        Device::Full => bench.validate(&module)?,
        Device::Small => {
            let mut validator = SPIRV_TOOLS.command("spirv-val")?;
            bench.run(validator.args(["--target-env", device.name()]).arg(&module))?;
        }
    }
    if part == 0 {
        println!("{}: {} overloads to lower", device.name(), overloads.len());
    }
    Ok(())
}

/// Each reason is tried on the first and the last overload that has it.
fn refuse(bench: &Workbench, device: Device) -> Result<()> {
    let mut groups = BTreeMap::<&str, [&Overload; 2]>::new();
    for overload in overloads(bench)? {
        if let Some(reason) = refusal(overload, device) {
            groups.entry(reason).or_insert([overload; 2])[1] = overload;
        }
    }
    for (reason, group) in groups {
        for overload in group {
            let ir = HEADER.compile(bench, &kernels(&[overload]))?;
            let messages = bench.refusal(&ir, &device.flags())?;
            ensure!(messages.contains(reason), "`{reason}` is not in:\n{messages}");
        }
    }
    Ok(())
}

fn is_handle(ty: &str) -> bool {
    ty.contains("image") || ty == "sampler_t"
}

/// A kernel for each name and set of handles, which makes all such calls.
fn kernels(overloads: &[&Overload]) -> String {
    let mut bodies = BTreeMap::<(&str, String), String>::new();
    for overload in overloads {
        let handles = overload.params.iter().enumerate().filter(|(_, ty)| is_handle(ty));
        let params = handles.map(|(index, ty)| format!(", {ty} handle{index}")).collect();
        let call = overload.call(overload.params.iter().enumerate().map(argument).collect());
        let statement = match overload.result.as_str() {
            "void" | "event_t" | "clk_event_t" | "queue_t" => format!("    {call};\n"),
            ty => format!("    *(global {ty} *)out = {call};\n"),
        };
        bodies.entry((&overload.name, params)).or_default().push_str(&statement);
    }
    let kernel = |(number, ((name, handles), body))| {
        format!(
            "kernel void {name}_{number}(global long16 *out, global long16 *in, \
             local long16 *shared, constant long16 *fixed{handles}) {{\n    \
             long16 own[1];\n    event_t event = 0;\n    reserve_id_t reservation;\n    \
             clk_event_t marker;\n    queue_t queue;\n{body}}}\n"
        )
    };
    bodies.into_iter().enumerate().map(kernel).collect()
}

/// What a kernel passes as one parameter.
fn argument((index, ty): (usize, &String)) -> String {
    let spaces = [("__local", "shared"), ("__constant", "fixed"), ("__private", "own")];
    match ty.as_str() {
        ty if is_handle(ty) => format!("handle{index}"),
        "event_t" => "event".into(),
        "__generic event_t *" => "&event".into(),
        "reserve_id_t" => "reservation".into(),
        "clk_event_t" => "marker".into(),
        "queue_t" => "queue".into(),
        ty if ty.ends_with('*') => {
            let memory = spaces.iter().find(|(space, _)| ty.contains(space));
            format!("({ty}){}", memory.map_or("out", |(_, memory)| memory))
        }
        ty => format!("*(global {ty} *)(in + {index})"),
    }
}
