//! Samplers, which the reflection gives as the `CLK_*` bits of OpenCL C.

use anyhow::{Result, bail, ensure};
use ash::vk::{self, SamplerAddressMode as Mode};
use run_kernel::{Device, Resource};

use crate::image_shape::{Table, look_up};

pub(crate) const NORMALIZED: u32 = 0x01;
const ADDRESSING: u32 = 0x0E;
const NEAREST: u32 = 0x10;
const LINEAR: u32 = 0x20;

/// Each word of the command line, with the field that it sets and the value.
const WORDS: Table<(u32, u32)> = &[
    ("normalized", (NORMALIZED, NORMALIZED)),
    ("clamp_to_edge", (ADDRESSING, 2)),
    ("clamp", (ADDRESSING, 4)),
    ("repeat", (ADDRESSING, 6)),
    ("mirrored_repeat", (ADDRESSING, 8)),
    ("nearest", (NEAREST | LINEAR, NEAREST)),
    ("linear", (NEAREST | LINEAR, LINEAR)),
];

/// The mask of `WORD,...`.
pub(crate) fn parse(words: &str) -> Result<u32> {
    words.split(',').try_fold(NEAREST, |mask, word| {
        let (_, (field, value)) = look_up(WORDS, word)?;
        Ok(mask & !field | value)
    })
}

/// `for_integers` tells which of Vulkan's two kinds of zero is the colour of the border.
pub(crate) fn create(device: &Device, mask: u32, for_integers: bool) -> Result<Resource> {
    let mode = match mask & ADDRESSING {
        0 | 2 => Mode::CLAMP_TO_EDGE,
        4 => Mode::CLAMP_TO_BORDER,
        6 => Mode::REPEAT,
        8 => Mode::MIRRORED_REPEAT,
        _ => bail!("{mask:#x} is no sampler"),
    };
    let counts_texels = mask & NORMALIZED == 0;
    ensure!(
        !counts_texels || matches!(mode, Mode::CLAMP_TO_EDGE | Mode::CLAMP_TO_BORDER),
        "only a normalized sampler can repeat"
    );
    let filter = if mask & LINEAR == 0 { vk::Filter::NEAREST } else { vk::Filter::LINEAR };
    let info = vk::SamplerCreateInfo::default()
        .unnormalized_coordinates(counts_texels)
        .mag_filter(filter)
        .min_filter(filter)
        .address_mode_u(mode)
        .address_mode_v(mode)
        .address_mode_w(mode)
        .border_color(match for_integers {
            true => vk::BorderColor::INT_TRANSPARENT_BLACK,
            false => vk::BorderColor::FLOAT_TRANSPARENT_BLACK,
        });
    // SAFETY: a sampler that counts texels does not repeat, and has one filter and one level.
    let sampler = unsafe { device.raw.create_sampler(&info, None) }?;
    Ok(Resource::Image(vk::DescriptorImageInfo::default().sampler(sampler)))
}
