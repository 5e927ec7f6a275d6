//! `run-opencl MODULE KERNEL ITEMS BUFFER...` runs a kernel as one work-group of `ITEMS`
//! work-items. Each `BUFFER` is a file that holds an argument's bytes, and gets them back
//! afterwards.

#![allow(unsafe_code)]

use std::fs;

use anyhow::{Context as _, Result, anyhow, bail};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [module, kernel, items, files @ ..] = &arguments[..] else {
        bail!("usage: run-opencl MODULE KERNEL ITEMS BUFFER...");
    };
    let items: usize = items.parse()?;

    let device = *get_all_devices(CL_DEVICE_TYPE_ALL)?.first().context("no OpenCL device")?;
    let context = Context::from_device(&Device::new(device))?;
    let queue = CommandQueue::create_default(&context, 0)?;
    let program = Program::create_and_build_from_il(&context, &fs::read(module)?, "")
        .map_err(|log| anyhow!("the runtime cannot build the module: {log}"))?;
    let kernel =
        Kernel::create(&program, kernel).with_context(|| format!("no kernel named {kernel}"))?;

    let mut buffers = Vec::new();
    for file in files {
        let mut bytes = fs::read(file)?;
        // SAFETY: the pointer and length are those of `bytes`, which the call copies.
        let buffer = unsafe {
            Buffer::<u8>::create(
                &context,
                CL_MEM_COPY_HOST_PTR,
                bytes.len(),
                bytes.as_mut_ptr().cast(),
            )
        }?;
        buffers.push((file, bytes, buffer));
    }
    let mut launch = ExecuteKernel::new(&kernel);
    for (_, _, buffer) in &buffers {
        // SAFETY: the buffer outlives the launch, and the runtime checks it against the parameter.
        unsafe { launch.set_arg(buffer) };
    }
    // SAFETY: a faulty kernel can only harm this process, whose failure the caller reports.
    unsafe {
        launch.set_global_work_size(items).set_local_work_size(items).enqueue_nd_range(&queue)
    }?
    .wait()?;

    for (file, bytes, buffer) in &mut buffers {
        // SAFETY: the read blocks, and `bytes` has the buffer's length.
        unsafe { queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, bytes, &[]) }?;
        fs::write(file, bytes)?;
    }
    Ok(())
}
