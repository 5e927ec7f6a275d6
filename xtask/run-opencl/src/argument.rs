//! The arguments of a kernel, as the command line spells them.

use std::fs;
use std::ptr::null_mut;

use anyhow::{Context as _, Result, bail};
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::kernel::ExecuteKernel;
use opencl3::memory::{
    Buffer, CL_ADDRESS_NONE, CL_FILTER_NEAREST, CL_MEM_COPY_HOST_PTR, CL_MEM_OBJECT_IMAGE1D_BUFFER,
    ClMem, Image, Sampler,
};
use opencl3::types::{CL_BLOCKING, cl_image_desc, cl_image_format};

pub(crate) enum Argument<'a> {
    Buffer(&'a str, Buffer<u8>),
    /// An image of texels in a buffer is read back through that.
    TexelBuffer(&'a str, Buffer<u8>, Image),
    Image(&'a str, Image, [usize; 3]),
    Sampler(Sampler),
}

impl<'a> Argument<'a> {
    pub(crate) fn parse(context: &Context, text: &'a str) -> Result<Self> {
        if let Some(mask) = text.strip_prefix("sampler:") {
            let mask: u32 = mask.parse()?;
            let addressing = CL_ADDRESS_NONE + (mask >> 1 & 7);
            let filter = CL_FILTER_NEAREST + (mask >> 5 & 1);
            #[allow(deprecated, reason = "its successor takes an untyped list")]
            return Ok(Self::Sampler(Sampler::create(context, mask & 1, addressing, filter)?));
        }
        match text.strip_prefix("image:") {
            Some(image) => Self::image(context, image),
            None => Ok(Self::Buffer(text, buffer(context, text)?)),
        }
    }

    fn image(context: &Context, text: &'a str) -> Result<Self> {
        let (numbers, file) = text.split_once(':').context("an image needs a file")?;
        let numbers = numbers.split(',').map(str::parse).collect::<Result<Vec<u32>, _>>()?;
        let [image_type, image_channel_order, image_channel_data_type, ref size @ ..] = numbers[..]
        else {
            bail!("an image needs a type and a format")
        };
        let region = [0, 1, 2].map(|at| size.get(at).map_or(1, |&extent| extent as usize));
        let format = cl_image_format { image_channel_order, image_channel_data_type };
        let texels = (image_type == CL_MEM_OBJECT_IMAGE1D_BUFFER).then(|| buffer(context, file));
        let texels = texels.transpose()?;
        // The runtime ignores the extents that the type lacks.
        let description = cl_image_desc {
            image_type,
            image_width: region[0],
            image_height: region[1],
            image_depth: region[2],
            image_array_size: size.last().map_or(1, |&layers| layers as usize),
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: texels.as_ref().map_or(null_mut(), ClMem::get),
        };
        // SAFETY: the file has the image's texels, which the call copies.
        let create =
            |flags, bytes| unsafe { Image::create(context, flags, &format, &description, bytes) };
        Ok(match texels {
            Some(texels) => Self::TexelBuffer(file, texels, create(0, null_mut())?),
            None => {
                let mut bytes = fs::read(file)?;
                Self::Image(file, create(CL_MEM_COPY_HOST_PTR, bytes.as_mut_ptr().cast())?, region)
            }
        })
    }

    pub(crate) fn pass(&self, launch: &mut ExecuteKernel<'_>) {
        // SAFETY: it outlives the launch, and the runtime checks it against the parameter.
        unsafe {
            match self {
                Self::Buffer(_, buffer) => launch.set_arg(buffer),
                Self::TexelBuffer(.., image) | Self::Image(_, image, _) => {
                    launch.set_arg(&image.get())
                }
                Self::Sampler(sampler) => launch.set_arg(&sampler.get()),
            };
        }
    }

    /// Writes its bytes back to its file.
    pub(crate) fn save(&self, queue: &CommandQueue) -> Result<()> {
        let (Self::Buffer(file, _) | Self::TexelBuffer(file, ..) | Self::Image(file, ..)) = self
        else {
            return Ok(());
        };
        let mut bytes = fs::read(file)?;
        // SAFETY: the reads block, and `bytes` has the argument's length.
        unsafe {
            if let Self::Buffer(_, buffer) | Self::TexelBuffer(_, buffer, _) = self {
                queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, &mut bytes, &[])?;
            } else if let Self::Image(_, image, region) = self {
                let origin = [0; 3];
                let [origin, region] = [origin.as_ptr(), region.as_ptr()];
                let bytes = bytes.as_mut_ptr().cast();
                queue.enqueue_read_image(image, CL_BLOCKING, origin, region, 0, 0, bytes, &[])?;
            }
        }
        Ok(fs::write(file, bytes)?)
    }
}

fn buffer(context: &Context, file: &str) -> Result<Buffer<u8>> {
    let mut bytes = fs::read(file)?;
    let start = bytes.as_mut_ptr().cast();
    // SAFETY: the pointer and length are those of `bytes`, which the call copies.
    Ok(unsafe { Buffer::create(context, CL_MEM_COPY_HOST_PTR, bytes.len(), start) }?)
}
