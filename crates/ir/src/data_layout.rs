//! The `target datalayout` string.

use std::fmt;
use std::str::FromStr;

use thiserror::Error;

use crate::{AddressSpace, Align};

/// A malformed data layout.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
#[error("the data layout has a malformed part, {0:?}")]
pub struct DataLayoutError(String);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct PointerSpec {
    space: AddressSpace,
    bits: u32,
    align: Align,
}

/// Alignments by width in bits, in rising order.
#[derive(Clone, Debug, PartialEq, Eq)]
struct AlignTable(Vec<(u32, Align)>);

impl AlignTable {
    fn set(&mut self, bits: u32, align: Align) {
        match self.0.binary_search_by_key(&bits, |entry| entry.0) {
            Ok(at) => self.0[at].1 = align,
            Err(at) => self.0.insert(at, (bits, align)),
        }
    }

    fn exact(&self, bits: u64) -> Option<Align> {
        self.0.iter().find(|entry| u64::from(entry.0) == bits).map(|entry| entry.1)
    }
}

/// How a target lays out memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    /// Whether the most significant byte comes first.
    pub big_endian: bool,
    /// Where functions live.
    pub program_space: AddressSpace,
    /// Where `alloca` allocates.
    pub alloca_space: AddressSpace,
    /// Where globals go by default.
    pub globals_space: AddressSpace,
    /// Whether a vector is aligned only as its lanes are (`ve`).
    pub(crate) vectors_align_as_lanes: bool,
    pub(crate) aggregate_align: Align,
    /// Address space 0 comes first and serves every space that is not listed.
    pointers: Vec<PointerSpec>,
    ints: AlignTable,
    floats: AlignTable,
    vectors: AlignTable,
}

impl Default for DataLayout {
    /// What the language reference gives an empty string.
    fn default() -> Self {
        let table = |rows: &[(u32, u64)]| {
            AlignTable(rows.iter().map(|&(bits, bytes)| (bits, Align::covering(bytes))).collect())
        };
        Self {
            big_endian: false,
            program_space: AddressSpace::DEFAULT,
            alloca_space: AddressSpace::DEFAULT,
            globals_space: AddressSpace::DEFAULT,
            vectors_align_as_lanes: false,
            aggregate_align: Align::ONE,
            pointers: vec![PointerSpec {
                space: AddressSpace::DEFAULT,
                bits: 64,
                align: Align::covering(8),
            }],
            ints: table(&[(1, 1), (8, 1), (16, 2), (32, 4), (64, 4)]),
            floats: table(&[(16, 2), (32, 4), (64, 8), (128, 16)]),
            vectors: table(&[(64, 8), (128, 16)]),
        }
    }
}

impl DataLayout {
    fn pointer(&self, space: AddressSpace) -> &PointerSpec {
        self.pointers.iter().find(|spec| spec.space == space).unwrap_or(&self.pointers[0])
    }

    /// The width of a pointer: 1 to 64 bits.
    #[inline]
    pub fn pointer_bits(&self, space: AddressSpace) -> u32 {
        self.pointer(space).bits
    }

    /// Whether every type has one size and alignment under both layouts, and `alloca` one space.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let mut spaces = self.pointers.iter().chain(&other.pointers).map(|pointer| pointer.space);
        let pointer =
            |layout: &Self, space| (layout.pointer_bits(space), layout.pointer_align(space));
        let widths = |own: &AlignTable, others: &AlignTable| -> Vec<u32> {
            own.0.iter().chain(&others.0).map(|&(bits, _)| bits).collect()
        };
        self.big_endian == other.big_endian
            && self.alloca_space == other.alloca_space
            && self.vectors_align_as_lanes == other.vectors_align_as_lanes
            && self.aggregate_align == other.aggregate_align
            && spaces.all(|space| pointer(self, space) == pointer(other, space))
            && (widths(&self.ints, &other.ints).into_iter())
                .all(|bits| self.int_align(bits) == other.int_align(bits))
            && (widths(&self.floats, &other.floats).into_iter())
                .all(|bits| self.float_align(bits) == other.float_align(bits))
            && (widths(&self.vectors, &other.vectors).into_iter().map(u64::from))
                .all(|bits| self.vector_align(bits) == other.vector_align(bits))
    }

    pub(crate) fn pointer_align(&self, space: AddressSpace) -> Align {
        self.pointer(space).align
    }

    /// An unlisted width aligns as the next wider one, or else as the widest.
    pub(crate) fn int_align(&self, bits: u32) -> Align {
        self.ints
            .0
            .iter()
            .find(|entry| entry.0 >= bits)
            .or(self.ints.0.last())
            .map_or(Align::ONE, |entry| entry.1)
    }

    pub(crate) fn float_align(&self, bits: u32) -> Align {
        self.floats.exact(bits.into()).unwrap_or_else(|| Align::covering(bits.div_ceil(8).into()))
    }

    pub(crate) fn vector_align(&self, bits: u64) -> Align {
        self.vectors.exact(bits).unwrap_or_else(|| Align::covering(bits.div_ceil(8)))
    }

    fn apply(&mut self, spec: &str) -> Option<()> {
        let space = |text: &str| {
            AddressSpace::try_new(if text.is_empty() { 0 } else { text.parse().ok()? }).ok()
        };
        let align = |text: &str| {
            text.parse::<u64>().ok().filter(|bits| bits % 8 == 0).and_then(|b| Align::new(b / 8))
        };
        let (letter, rest) = spec.split_at_checked(1)?;
        let mut fields = rest.split(':');
        let first = fields.next()?;
        match letter {
            "e" | "E" if rest.is_empty() => self.big_endian = letter == "E",
            "v" if rest == "e" => self.vectors_align_as_lanes = true,
            "P" => self.program_space = space(first)?,
            "A" => self.alloca_space = space(first)?,
            "G" => self.globals_space = space(first)?,
            "i" => self.ints.set(first.parse().ok()?, align(fields.next()?)?),
            "f" => self.floats.set(first.parse().ok()?, align(fields.next()?)?),
            "v" => self.vectors.set(first.parse().ok()?, align(fields.next()?)?),
            "a" => {
                self.aggregate_align = fields
                    .next()
                    .and_then(|f| if f == "0" { Some(Align::ONE) } else { align(f) })?
            }
            "p" => {
                // Letters before the number and a name after it describe the pointer's
                // representation, not its size.
                let number = first.trim_start_matches(char::is_alphabetic).split('(').next()?;
                let space = space(number)?;
                let bits = fields.next()?.parse().ok().filter(|&bits| bits > 0)?;
                let pointer =
                    PointerSpec { space, bits: u32::min(bits, 64), align: align(fields.next()?)? };
                match self.pointers.iter_mut().find(|spec| spec.space == space) {
                    Some(spec) => *spec = pointer,
                    None => self.pointers.push(pointer),
                }
            }
            // Stack and function alignment, mangling and native widths do not affect the layout of
            // data.
            "S" | "s" | "F" | "m" | "n" => {}
            _ => return None,
        }
        Some(())
    }
}

impl FromStr for DataLayout {
    type Err = DataLayoutError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut layout = Self::default();
        for spec in text.split('-').filter(|spec| !spec.is_empty()) {
            layout.apply(spec).ok_or_else(|| DataLayoutError(spec.into()))?;
        }
        Ok(layout)
    }
}

/// The string that gives this layout, without the parts that are the defaults.
impl fmt::Display for DataLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let usual = Self::default();
        let in_bits = |align: Align| 8 * align.bytes();
        f.write_str(if self.big_endian { "E" } else { "e" })?;
        if self.vectors_align_as_lanes {
            f.write_str("-ve")?;
        }
        for pointer in self.pointers.iter().filter(|spec| !usual.pointers.contains(spec)) {
            write!(f, "-p{}:{}:{}", pointer.space.number(), pointer.bits, in_bits(pointer.align))?;
        }
        for (letter, own, usual) in [
            ('i', &self.ints, &usual.ints),
            ('f', &self.floats, &usual.floats),
            ('v', &self.vectors, &usual.vectors),
        ] {
            for &(bits, align) in own.0.iter().filter(|entry| !usual.0.contains(entry)) {
                write!(f, "-{letter}{bits}:{}", in_bits(align))?;
            }
        }
        if self.aggregate_align != usual.aggregate_align {
            write!(f, "-a:{}", in_bits(self.aggregate_align))?;
        }
        for (letter, space) in
            [('P', self.program_space), ('A', self.alloca_space), ('G', self.globals_space)]
        {
            if space != AddressSpace::DEFAULT {
                write!(f, "-{letter}{}", space.number())?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_layout_prints_as_it_was_written() {
        for text in ["e", "E-ve-p0:32:32-p3:16:64-i64:64-f80:128-v96:128-a:32-P9-A5-G1"] {
            assert_eq!(text.parse::<super::DataLayout>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn malformed_layouts_are_refused() {
        for layout in ["i64", "i64:12", "p:0:8", "x", "é"] {
            assert!(layout.parse::<super::DataLayout>().is_err(), "{layout}");
        }
    }
}
