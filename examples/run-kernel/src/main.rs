//! Launches a kernel that spirv-llc compiled for Vulkan, and prints its buffers. All that it knows
//! of the kernel is the JSON of `--reflect`.

#![allow(unsafe_code)]

mod data;
mod features;
mod image;
mod image_shape;
mod json;
mod launch;
mod printing;
mod sampler;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;

use self::data::Data;
use self::json::Members;
use self::launch::{Prepared, WorkSizes};

const USAGE: &str = "\
usage: run-kernel MODULE.spv REFLECTION.json KERNEL [OPTION...] ARGUMENT...

  --global X[,Y[,Z]]  the work-items [default: 1]
  --local X[,Y[,Z]]   the size of a work-group [default: the kernel's, or one that divides]
  --offset X[,Y[,Z]]  the first global id [default: 0]
  --device TEXT       use a device whose name holds the text [default: a GPU, if there is one]
  --save FOLDER       write the buffer of argument N to FOLDER/N.bin, and do not print it
  --time COUNT        launch so many times, and print the seconds that the fastest took

An argument is a value, what a buffer starts with, or the size of local memory:

  f32:2.5             a float; the types are u8 to u64, i8 to i64, f32 and f64
  i32:1,2,3,4         four ints
  f32x256:1,2         256 floats, which repeat the values; f32x256 alone is zeros
  u8:1/u8x3/f32:2     several runs, such as the members and the padding of a struct
  file:PATH           the bytes of a file
  null                a null pointer

Or it is an image or a sampler:

  image2d:4x3:rgba:unorm8:u8x48:1,2
                      its type, size, channel order and channel type, then its texels as above. An
                      array's size ends in its layers. The orders are r, rg, rgba and depth, and the
                      types u8 to u32, i8 to i32, f16, f32, and unorm or snorm 8 or 16
  sampler:clamp,linear
                      some of: normalized; clamp_to_edge, clamp, repeat or mirrored_repeat; nearest
                      or linear";

#[derive(Default)]
struct CommandLine {
    /// The files, the kernel and the arguments.
    words: Vec<String>,
    sizes: WorkSizes,
    device: String,
    save: Option<PathBuf>,
    timed_launches: Option<u32>,
}

impl CommandLine {
    fn parse(mut words: impl Iterator<Item = String>) -> Result<Self> {
        let mut line = Self::default();
        line.sizes.global = vec![1];
        while let Some(word) = words.next() {
            let mut value = || words.next().with_context(|| format!("{word} takes a value"));
            let axes = |text: String| {
                let sizes = text.split(',').map(str::parse).collect::<Result<Vec<u32>, _>>().ok();
                let sizes = sizes.filter(|sizes| sizes.len() <= 3);
                sizes.with_context(|| format!("{word} takes one to three numbers"))
            };
            match &*word {
                "--global" => line.sizes.global = axes(value()?)?,
                "--local" => line.sizes.local = axes(value()?)?,
                "--offset" => line.sizes.offset = axes(value()?)?,
                "--device" => line.device = value()?,
                "--save" => line.save = Some(value()?.into()),
                "--time" => {
                    line.timed_launches = Some(value()?.parse().context("--time takes a number")?);
                }
                _ if word.starts_with('-') => bail!("unknown option {word}\n{USAGE}"),
                _ => line.words.push(word),
            }
        }
        Ok(line)
    }
}

fn run() -> Result<()> {
    let mut out = io::stdout().lock();
    if std::env::args().any(|word| word == "--help") {
        return Ok(writeln!(out, "{USAGE}")?);
    }
    let line = CommandLine::parse(std::env::args().skip(1))?;
    let [module, reflection, name, arguments @ ..] = &line.words[..] else { bail!(USAGE) };
    let code = (File::open(module).and_then(|mut file| ash::util::read_spv(&mut file)))
        .with_context(|| format!("cannot read {module} as a SPIR-V binary"))?;
    let reflection =
        read_reflection(reflection).with_context(|| format!("cannot read {reflection}"))?;
    let kernels = reflection.list("entry_points");
    let Some(kernel) = kernels.iter().find(|kernel| kernel["name"] == **name) else {
        let names: Vec<_> = kernels.iter().flat_map(|kernel| kernel.text("name")).collect();
        bail!("the module has no kernel `{name}`, only: {}", names.join(", "))
    };
    let arguments = arguments.iter().map(|text| Data::parse(text)).collect::<Result<Vec<_>>>()?;

    let device = features::open_device(&reflection["requires"], &line.device)?;
    if let Some(size) = kernel.optional_number("subgroup_size") {
        features::check_subgroup_size(&device.adapter, size)?;
    }
    let Prepared { dispatch, buffers, images, printed } =
        launch::prepare(&device, &reflection, kernel, &line.sizes, &arguments)?;
    let times = dispatch.run(&device, &code, line.timed_launches.unwrap_or(1))?;

    if let Some(mut printed) = printed {
        out.write_all(&printing::text(reflection.list("printf_strings"), printed.bytes())?)?;
    }
    images.iter().try_for_each(|image| image.download(&device))?;
    for (index, buffer) in buffers.into_iter().enumerate() {
        let Some(mut buffer) = buffer else { continue };
        if let Some(folder) = &line.save {
            let path = folder.join(format!("{index}.bin"));
            fs::write(&path, buffer.bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        } else {
            let name = launch::name_of(index, &kernel["arguments"][index]);
            writeln!(out, "{name}: {}", arguments[index].show(buffer.bytes()))?;
        }
    }
    if let (Some(_), Some(fastest)) = (line.timed_launches, times.iter().min()) {
        writeln!(out, "{:.6} s on {}", fastest.as_secs_f64(), device.adapter.name())?;
    }
    Ok(())
}

fn read_reflection(path: &str) -> Result<Value> {
    let reflection: Value = serde_json::from_slice(&fs::read(path)?)?;
    ensure!(reflection.number("version")? == 1, "this host reads only version 1");
    ensure!(reflection.text("source")? == "opencl", "it describes shaders, not kernels");
    Ok(reflection)
}

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("run-kernel: error: {error:#}");
    ExitCode::FAILURE
}
