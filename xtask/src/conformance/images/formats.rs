//! The types and formats of the images that are tested, and how each host names them.

/// A type of image, with the size that it is tested at.
pub(super) struct Shape {
    pub name: &'static str,
    /// Its `cl_mem_object_type`.
    pub number: u32,
    pub axes: usize,
    /// The extent along each axis, then any layers. None is a power of two.
    pub size: &'static [usize],
}

pub(super) const BUFFER: Shape =
    Shape { name: "image1d_buffer", number: 0x10F6, axes: 1, size: &[13] };
pub(super) const PLANE: Shape = Shape { name: "image2d", number: 0x10F1, axes: 2, size: &[5, 3] };

/// Those that take a sampler.
pub(super) const SAMPLED_SHAPES: &[Shape] = &[
    Shape { name: "image1d", number: 0x10F4, axes: 1, size: &[7] },
    Shape { name: "image1d_array", number: 0x10F5, axes: 1, size: &[7, 3] },
    PLANE,
    Shape { name: "image2d_array", number: 0x10F3, axes: 2, size: &[5, 3, 6] },
    Shape { name: "image3d", number: 0x10F2, axes: 3, size: &[5, 3, 6] },
];

impl Shape {
    pub(super) fn texels(&self) -> usize {
        self.size.iter().product()
    }
}

/// The type that a kernel reads a channel as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Number {
    Float,
    Signed,
    Unsigned,
}

pub(super) struct Format {
    /// `ORDER:CHANNEL`, for the example host.
    pub name: &'static str,
    /// Its `cl_channel_order` and `cl_channel_type`.
    pub numbers: [u32; 2],
    pub texel_size: usize,
    pub read_as: Number,
}

const fn format(
    name: &'static str,
    numbers: [u32; 2],
    texel_size: usize,
    read_as: Number,
) -> Format {
    Format { name, numbers, texel_size, read_as }
}

/// One of each type of number, for every type of image.
pub(super) const MAIN_FORMATS: &[Format] = &[
    format("rgba:f32", [0x10B5, 0x10DE], 16, Number::Float),
    format("rgba:i16", [0x10B5, 0x10D8], 8, Number::Signed),
    format("rgba:u8", [0x10B5, 0x10DA], 4, Number::Unsigned),
];

/// For 2D images. With one channel, the border is opaque.
pub(super) const OTHER_FORMATS: &[Format] = &[
    format("rgba:unorm8", [0x10B5, 0x10D2], 4, Number::Float),
    format("rgba:u32", [0x10B5, 0x10DC], 16, Number::Unsigned),
    format("r:f32", [0x10B0, 0x10DE], 4, Number::Float),
    format("r:i32", [0x10B0, 0x10D9], 4, Number::Signed),
];

impl Format {
    pub(super) fn random_texels(&self, count: usize, random: &mut fastrand::Rng) -> Vec<u8> {
        let size = count * self.texel_size;
        if self.name.ends_with("f32") {
            let channel = |_| (f32::from(random.i8(..)) / 128.0).to_le_bytes();
            return (0..size / 4).flat_map(channel).collect();
        }
        (0..size).map(|_| random.u8(..)).collect()
    }
}
