//! Extensions, and sets of them.

use std::fmt;

use crate::generated::tables::EXTENSION_NAMES;

/// A SPIR-V extension: a dense index, in the order of the names.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Extension(pub(crate) u8);

impl Extension {
    /// Looks up a full name, such as `SPV_KHR_linkonce_odr`.
    pub fn from_name(name: &str) -> Option<Self> {
        EXTENSION_NAMES
            .binary_search_by(|span| span.text().cmp(name))
            .ok()
            .map(|index| Self(index as u8))
    }

    /// Every extension that has a name here.
    pub fn all() -> impl Iterator<Item = Self> {
        (0..Self::COUNT).map(|index| Self(index as u8))
    }

    /// The full name.
    pub fn name(self) -> &'static str {
        EXTENSION_NAMES[usize::from(self.0)].text()
    }

    #[inline]
    const fn word_and_bit(self) -> (usize, u64) {
        (self.0 as usize / 64, 1 << (self.0 % 64))
    }
}

impl fmt::Display for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A set of extensions.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct ExtensionSet([u64; Extension::COUNT.div_ceil(64)]);

impl ExtensionSet {
    /// No extension.
    pub const EMPTY: Self = Self([0; _]);

    /// Every extension.
    pub fn all() -> Self {
        Extension::all().collect()
    }

    /// Whether `extension` is a member.
    #[inline]
    pub const fn contains(&self, extension: Extension) -> bool {
        let (word, bit) = extension.word_and_bit();
        self.0[word] & bit != 0
    }

    /// Adds a member.
    #[inline]
    pub const fn insert(&mut self, extension: Extension) {
        let (word, bit) = extension.word_and_bit();
        self.0[word] |= bit;
    }

    /// Removes a member.
    pub const fn remove(&mut self, extension: Extension) {
        let (word, bit) = extension.word_and_bit();
        self.0[word] &= !bit;
    }

    /// The members of either set.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    /// The members, sorted by name.
    pub fn iter(self) -> impl Iterator<Item = Extension> {
        Extension::all().filter(move |&extension| self.contains(extension))
    }
}

impl Extend<Extension> for ExtensionSet {
    fn extend<I: IntoIterator<Item = Extension>>(&mut self, extensions: I) {
        extensions.into_iter().for_each(|extension| self.insert(extension));
    }
}

impl FromIterator<Extension> for ExtensionSet {
    fn from_iter<I: IntoIterator<Item = Extension>>(extensions: I) -> Self {
        let mut set = Self::EMPTY;
        set.extend(extensions);
        set
    }
}

impl fmt::Debug for ExtensionSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
