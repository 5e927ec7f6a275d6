//! The arguments of a kernel, as the command line spells them.

use std::fs;

use anyhow::{Context as _, Result, bail, ensure};

use crate::image_shape::ImageShape;
use crate::sampler;

/// Far above what a device takes in one buffer; it stops a slip from filling the memory.
const MAX_COUNT: usize = 1 << 30;

/// A type of number.
struct Format {
    name: &'static str,
    size: usize,
    parse: fn(&str) -> Option<Vec<u8>>,
    show: fn(&[u8]) -> Option<String>,
}

macro_rules! formats {
    ($($ty:ident)*) => {
        &[$(Format {
            name: stringify!($ty),
            size: size_of::<$ty>(),
            parse: |text| Some(text.parse::<$ty>().ok()?.to_le_bytes().into()),
            show: |bytes| Some($ty::from_le_bytes(bytes.try_into().ok()?).to_string()),
        }),*]
    };
}

const FORMATS: &[Format] = formats!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);

/// The bytes of one argument. A null pointer has none.
#[derive(Default)]
pub(crate) struct Data {
    pub bytes: Vec<u8>,
    /// Given if the bytes are texels.
    pub image: Option<ImageShape>,
    /// The mask of a sampler, which has no bytes.
    pub sampler: Option<u32>,
    /// The type of each run of numbers, and how many it has.
    runs: Vec<(&'static Format, usize)>,
}

impl Data {
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let place = || format!("in the argument `{text}`");
        if let Some(words) = text.strip_prefix("sampler:") {
            let sampler = Some(sampler::parse(words).with_context(place)?);
            return Ok(Self { sampler, ..Self::default() });
        }
        if !text.starts_with("image") {
            return Self::parse_bytes(text);
        }
        let (shape, texels) = ImageShape::parse(text).with_context(place)?;
        let data = Self::parse_bytes(texels)?;
        let size = data.bytes.len();
        ensure!(size == shape.size, "`{text}` must have {} bytes, not {size}", shape.size);
        Ok(Self { image: Some(shape), ..data })
    }

    fn parse_bytes(text: &str) -> Result<Self> {
        let mut data = Self::default();
        if let Some(path) = text.strip_prefix("file:") {
            data.bytes = fs::read(path).with_context(|| format!("cannot read {path}"))?;
            data.runs.push((&FORMATS[0], data.bytes.len()));
        } else if text != "null" {
            for run in text.split('/') {
                data.append(run).with_context(|| format!("in the argument `{text}`"))?;
            }
        }
        Ok(data)
    }

    /// Adds `TYPE[xCOUNT][:VALUES]`.
    fn append(&mut self, run: &str) -> Result<()> {
        let (shape, values) = run.split_once(':').unwrap_or((run, "0"));
        let (name, count) = match shape.split_once('x') {
            Some((name, count)) => (name, count.parse().context("the count is not a number")?),
            None => (shape, values.split(',').count()),
        };
        let Some(format) = FORMATS.iter().find(|format| format.name == name) else {
            let names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
            bail!("`{name}` is not one of the types {}", names.join(", "))
        };
        let parse =
            |value| (format.parse)(value).with_context(|| format!("`{value}` is no {name}"));
        let values = values.split(',').map(parse).collect::<Result<Vec<_>>>()?;
        ensure!(values.len() <= count, "there are more than {count} values");
        ensure!(count <= MAX_COUNT, "the count is above {MAX_COUNT}");
        self.bytes.extend(values.iter().cycle().take(count).flatten());
        self.runs.push((format, count));
        Ok(())
    }

    /// What has become of its bytes, as numbers of the types that they were given in.
    pub(crate) fn show(&self, mut bytes: &[u8]) -> String {
        let mut numbers = Vec::new();
        for &(format, count) in &self.runs {
            let run = bytes.split_off(..format.size * count).unwrap_or_default();
            numbers.extend(run.chunks(format.size).filter_map(format.show));
        }
        numbers.join(" ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_repeat_and_runs_join() {
        let data = Data::parse("u8x3:1,2/u8/i16:-2,3").unwrap();
        assert_eq!(data.bytes, [1, 2, 1, 0, 0xFE, 0xFF, 3, 0]);
        assert_eq!(data.show(&data.bytes), "1 2 1 0 -2 3");
    }

    #[test]
    fn slips_are_refused() {
        for text in ["", "7", "f33:1", "u8:256", "u8x:1", "u8x1:1,2", "u8:", "u8x99999999999"] {
            assert!(Data::parse(text).is_err(), "{text}");
        }
    }
}
