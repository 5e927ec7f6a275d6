//! The type, size and format of an image argument, in OpenCL's terms and in Vulkan's.

use anyhow::{Context as _, Result, ensure};
use ash::vk::{self, Format as F, ImageViewType as View};

/// Rows, by the words of the command line.
pub(crate) type Table<T> = &'static [(&'static str, T)];

/// OpenCL C's name, the view of it, the number of its axes, and whether it has layers.
const TYPES: Table<(Option<View>, usize, bool)> = &[
    ("image1d", (Some(View::TYPE_1D), 1, false)),
    ("image1d_buffer", (None, 1, false)),
    ("image1d_array", (Some(View::TYPE_1D_ARRAY), 1, true)),
    ("image2d", (Some(View::TYPE_2D), 2, false)),
    ("image2d_array", (Some(View::TYPE_2D_ARRAY), 2, true)),
    ("image3d", (Some(View::TYPE_3D), 3, false)),
];

/// A name, its `cl_channel_order`, and the column of [`CHANNELS`] for it.
const ORDERS: Table<(u32, usize)> =
    &[("r", (0x10B0, 0)), ("rg", (0x10B2, 1)), ("rgba", (0x10B5, 2)), ("depth", (0x10BD, 0))];

/// A name, its `cl_channel_type`, its bytes, and the formats with one, two and four such channels.
const CHANNELS: Table<(u32, usize, [F; 3])> = &[
    ("snorm8", (0x10D0, 1, [F::R8_SNORM, F::R8G8_SNORM, F::R8G8B8A8_SNORM])),
    ("snorm16", (0x10D1, 2, [F::R16_SNORM, F::R16G16_SNORM, F::R16G16B16A16_SNORM])),
    ("unorm8", (0x10D2, 1, [F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8A8_UNORM])),
    ("unorm16", (0x10D3, 2, [F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16A16_UNORM])),
    ("i8", (0x10D7, 1, [F::R8_SINT, F::R8G8_SINT, F::R8G8B8A8_SINT])),
    ("i16", (0x10D8, 2, [F::R16_SINT, F::R16G16_SINT, F::R16G16B16A16_SINT])),
    ("i32", (0x10D9, 4, [F::R32_SINT, F::R32G32_SINT, F::R32G32B32A32_SINT])),
    ("u8", (0x10DA, 1, [F::R8_UINT, F::R8G8_UINT, F::R8G8B8A8_UINT])),
    ("u16", (0x10DB, 2, [F::R16_UINT, F::R16G16_UINT, F::R16G16B16A16_UINT])),
    ("u32", (0x10DC, 4, [F::R32_UINT, F::R32G32_UINT, F::R32G32B32A32_UINT])),
    ("f16", (0x10DD, 2, [F::R16_SFLOAT, F::R16G16_SFLOAT, F::R16G16B16A16_SFLOAT])),
    ("f32", (0x10DE, 4, [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT])),
];

#[derive(Clone, Copy)]
pub(crate) struct ImageShape {
    /// Its type in OpenCL C, without `_t`.
    pub name: &'static str,
    /// `None` for a buffer of texels.
    pub view: Option<View>,
    pub extent: vk::Extent3D,
    pub layers: u32,
    pub format: F,
    pub channel_order: u32,
    pub channel_data_type: u32,
    /// The bytes of all its texels.
    pub size: usize,
}

/// The row of a table that has this name.
pub(crate) fn look_up<T: Copy>(table: Table<T>, name: &str) -> Result<(&'static str, T)> {
    table.iter().copied().find(|row| row.0 == name).with_context(|| {
        let names: Vec<_> = table.iter().map(|row| row.0).collect();
        format!("`{name}` is not one of {}", names.join(", "))
    })
}

impl ImageShape {
    /// Reads `TYPE:SIZE:ORDER:CHANNEL:`, and gives the text after it.
    pub(crate) fn parse(text: &str) -> Result<(Self, &str)> {
        let fields: Vec<_> = text.splitn(5, ':').collect();
        let [name, size, order, channel, rest] =
            fields.try_into().ok().context("an image is TYPE:SIZE:ORDER:CHANNEL:TEXELS")?;
        let (name, (view, axes, has_layers)) = look_up(TYPES, name)?;
        let (_, (channel_order, column)) = look_up(ORDERS, order)?;
        let (_, (channel_data_type, channel_size, formats)) = look_up(CHANNELS, channel)?;

        let numbers = size.split('x').map(str::parse).collect::<Result<Vec<u32>, _>>();
        let numbers = numbers.unwrap_or_default();
        let count = axes + usize::from(has_layers);
        ensure!(
            numbers.len() == count && !numbers.contains(&0),
            "the size of an {name} is {count} positive numbers joined by `x`"
        );
        let size = (numbers.iter())
            .try_fold(channel_size << column, |size, &number| size.checked_mul(number as usize))
            .context("the image is too large")?;
        let [width, height, depth] = [0, 1, 2].map(|at| if at < axes { numbers[at] } else { 1 });
        let shape = Self {
            name,
            view,
            extent: vk::Extent3D { width, height, depth },
            layers: numbers.get(axes).copied().unwrap_or(1),
            format: formats[column],
            channel_order,
            channel_data_type,
            size,
        };
        Ok((shape, rest))
    }

    /// Whether it is read with `read_imagei` or `read_imageui`.
    pub(crate) fn has_integers(&self) -> bool {
        (0x10D7..=0x10DC).contains(&self.channel_data_type)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_number_of_an_array_counts_its_layers() {
        let (shape, rest) = ImageShape::parse("image1d_array:5x3:rg:u16:u16x30:1").unwrap();
        assert_eq!((shape.extent.width, shape.extent.height, shape.layers), (5, 1, 3));
        assert_eq!((shape.size, rest), (60, "u16x30:1"));
    }

    #[test]
    fn slips_are_refused() {
        for text in ["image2d", "image2d:4:r:u8:", "image2d:4x0:r:u8:", "image2d:4x4:rgb:u8:"] {
            assert!(ImageShape::parse(text).is_err(), "{text}");
        }
    }
}
