//! `run-opencl MODULE KERNEL ITEMS ARGUMENT...` runs a kernel as one work-group of `ITEMS`
//! work-items. `MODULE` is SPIR-V, or OpenCL C if it ends in `.cl`.
//!
//! | Argument | Is |
//! |---|---|
//! | `FILE` | a buffer. The file holds its bytes, and gets them back afterwards |
//! | `image:TYPE,ORDER,CHANNEL,EXTENT...:FILE` | likewise an image, by the numbers of OpenCL's API |
//! | `sampler:MASK` | a sampler, by the `CLK_*` bits of OpenCL C |

#![allow(unsafe_code)]

mod argument;

use std::fs;

use anyhow::{Context as _, Result, anyhow, bail};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::program::Program;

use self::argument::Argument;

fn main() -> Result<()> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [module, kernel, items, arguments @ ..] = &words[..] else {
        bail!("usage: run-opencl MODULE KERNEL ITEMS ARGUMENT...");
    };
    let items: usize = items.parse()?;

    let device = *get_all_devices(CL_DEVICE_TYPE_ALL)?.first().context("no OpenCL device")?;
    let context = Context::from_device(&Device::new(device))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = if module.ends_with(".cl") {
        let source = fs::read_to_string(module)?;
        Program::create_and_build_from_source(&context, &source, "-cl-std=CL3.0 -w")
    } else {
        Program::create_and_build_from_il(&context, &fs::read(module)?, "").map_err(String::from)
    };
    let program = program.map_err(|log| anyhow!("the runtime cannot build the module: {log}"))?;
    let kernel =
        Kernel::create(&program, kernel).with_context(|| format!("no kernel named {kernel}"))?;

    let arguments = arguments.iter().map(|text| Argument::parse(&context, text));
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let mut launch = ExecuteKernel::new(&kernel);
    arguments.iter().for_each(|argument| argument.pass(&mut launch));
    // SAFETY: a faulty kernel can only harm this process, whose failure the caller reports.
    unsafe {
        launch.set_global_work_size(items).set_local_work_size(items).enqueue_nd_range(&queue)
    }?
    .wait()?;
    arguments.iter().try_for_each(|argument| argument.save(&queue))
}
