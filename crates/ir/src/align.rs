//! Alignments.

/// An alignment in bytes: a power of two up to 2³².
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Align(u8);

impl Align {
    /// Any address.
    pub const ONE: Self = Self(0);
    const MAX_LOG2: u8 = 32;

    /// The alignment of `bytes`, if LLVM allows it.
    pub fn new(bytes: u64) -> Option<Self> {
        if bytes.is_power_of_two() { Self::from_log2(bytes.trailing_zeros().into()) } else { None }
    }

    /// The alignment of 2 to the power of `log2`, if LLVM allows it.
    pub fn from_log2(log2: u64) -> Option<Self> {
        (log2 <= Self::MAX_LOG2.into()).then_some(Self(log2 as u8))
    }

    /// The least alignment of at least `bytes`.
    pub fn covering(bytes: u64) -> Self {
        bytes.checked_next_power_of_two().and_then(Self::new).unwrap_or(Self(Self::MAX_LOG2))
    }

    /// The alignment in bytes.
    pub const fn bytes(self) -> u64 {
        1 << self.0
    }

    /// What is known of an address `offset` bytes past one so aligned.
    pub fn at_offset(self, offset: u64) -> Self {
        Self(self.0.min(offset.trailing_zeros() as u8))
    }

    /// Rounds `offset` up to a multiple, saturating.
    pub const fn round_up(self, offset: u64) -> u64 {
        offset.saturating_add(self.bytes() - 1) & !(self.bytes() - 1)
    }
}
