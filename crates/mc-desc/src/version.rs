//! SPIR-V versions.

use std::fmt;

/// A version of SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub enum Version {
    V1_0,
    V1_1,
    V1_2,
    V1_3,
    V1_4,
    V1_5,
    V1_6,
}

impl Version {
    /// Every version, oldest first.
    pub const ALL: [Self; 7] =
        [Self::V1_0, Self::V1_1, Self::V1_2, Self::V1_3, Self::V1_4, Self::V1_5, Self::V1_6];
    /// The newest version.
    pub const LATEST: Self = Self::V1_6;

    /// The version with these numbers, if there is one.
    pub fn new(major: u8, minor: u8) -> Option<Self> {
        Self::ALL.get(usize::from(minor)).copied().filter(|_| major == 1)
    }

    /// Parses `1.4`.
    pub fn parse(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Self::new(major.parse().ok()?, minor.parse().ok()?)
    }

    /// The number after `1.`.
    pub const fn minor(self) -> u8 {
        self as u8
    }

    /// The header's version word.
    pub const fn word(self) -> u32 {
        1 << 16 | (self as u32) << 8
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", self.minor())
    }
}
