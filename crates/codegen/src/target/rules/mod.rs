//! The one table of what a target has, and of what becomes of each type that it lacks. With no
//! extensions:
//!
//! ```text
//! i24           Widen to i32
//! i128          SplitWords: two i64
//! bfloat        Soften to i16
//! <5 x i32>     SplitVector: <4 x i32> and i32
//! <2 x i128>    Scalarize: two i128, each then split
//! ```
//!
//! A Vulkan device may lack any [`OptionalInt`]. Then `i8` and `i16` are widened too, and words
//! have 32 bits.

mod memory_types;

use spirv_llc_ir::{FloatKind, Type, TypeKind, Types};
use spirv_llc_mc_desc::{Capability, Extension, Version};
use spirv_llc_target_info::Subtarget;

/// An integer type that is a feature of a Vulkan device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum OptionalInt {
    I8,
    I16,
    I64,
}

impl OptionalInt {
    pub(crate) const ALL: [Self; 3] = [Self::I8, Self::I16, Self::I64];

    /// The one that the lanes of `ty` are, or are split into.
    pub(crate) fn holding(ty: Type) -> Option<Self> {
        match ty.int_bits()? {
            8 => Some(Self::I8),
            16 => Some(Self::I16),
            bits => (bits > u32::BITS).then_some(Self::I64),
        }
    }

    const fn bits(self) -> u32 {
        match self {
            Self::I8 => 8,
            Self::I16 => 16,
            Self::I64 => 64,
        }
    }

    pub(crate) const fn capability(self) -> Capability {
        match self {
            Self::I8 => Capability::Int8,
            Self::I16 => Capability::Int16,
            Self::I64 => Capability::Int64,
        }
    }
}

/// A set of small numbers: widths, lengths or formats.
#[derive(Clone, Copy)]
struct Sizes(u128);

impl Sizes {
    const fn of(mut members: &[u32]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = members {
            bits |= 1 << *first;
            members = rest;
        }
        Self(bits)
    }

    #[inline]
    fn contains(self, size: u32) -> bool {
        size < u128::BITS && self.0 >> size & 1 != 0
    }

    fn without(self, size: u32) -> Self {
        Self(self.0 & !(1 << size))
    }
}

const CORE_WIDTHS: Sizes = Sizes::of(&[1, 8, 16, 32, 64]);
const CORE_WIDTHS_AND_4: Sizes = Sizes::of(&[1, 4, 8, 16, 32, 64]);
const ANY_WIDTH_TO_A_WORD: Sizes = Sizes((1 << (u64::BITS + 1)) - 2);
const KERNEL_LENGTHS: Sizes = Sizes::of(&[2, 3, 4, 8, 16]);
const SHADER_LENGTHS: Sizes = Sizes::of(&[2, 3, 4]);

/// What becomes of the values of a type: one step, which may give types that need another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    /// The target has it.
    Legal,
    /// An integer, or each lane, is held in this wider type. **The bits above its own width are
    /// always zero.**
    Widen(Type),
    /// A float, or each lane, is held as its bits, in this integer type.
    Soften(Type),
    /// An integer is held as [words](Rules::word), lowest first. The last is widened.
    SplitWords,
    /// A vector is held as the longest vectors that the target has, and perhaps one scalar.
    SplitVector,
    /// A vector is held as its lanes.
    Scalarize,
    /// An aggregate is held in this type, its memory type.
    Relayout(Type),
    /// It has no meaning on a device.
    Refuse,
}

/// What one target has.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub(crate) types: &'a Types,
    widths: Sizes,
    /// Runtimes that take any width of integer fail on vectors of the odd ones.
    lane_widths: Sizes,
    lengths: Sizes,
    /// What integers that are too wide are split into.
    pub(crate) word: Type,
    /// Which of [`OptionalInt::ALL`] the target has, though one function does without them.
    spared: [bool; OptionalInt::ALL.len()],
    /// The least width to widen to. Narrower integers would cost a shader a capability.
    pub(crate) narrowest: u32,
    has_bfloat: bool,
    pub(crate) has_bfloat_arithmetic: bool,
    /// Whether one condition can select between vectors or aggregates.
    pub(crate) has_composite_select: bool,
    /// Whether memory is bytes. A shader's is typed: it has no layout for us to keep, and can hold
    /// `i1`.
    pub(crate) has_physical_memory: bool,
}

impl<'a> Rules<'a> {
    pub(crate) fn new(target: &Subtarget, types: &'a Types) -> Self {
        let is_opencl = target.is_opencl();
        let opencl_allows = |extension| is_opencl && target.allows(extension);
        let has_bfloat = target.allows(Extension::SPV_KHR_bfloat16);
        let lane_widths =
            if opencl_allows(Extension::SPV_INTEL_int4) { CORE_WIDTHS_AND_4 } else { CORE_WIDTHS };
        let has_any_width = opencl_allows(Extension::SPV_INTEL_arbitrary_precision_integers)
            || opencl_allows(Extension::SPV_ALTERA_arbitrary_precision_integers);
        let mut rules = Self {
            types,
            widths: if has_any_width { ANY_WIDTH_TO_A_WORD } else { lane_widths },
            lane_widths,
            lengths: if is_opencl { KERNEL_LENGTHS } else { SHADER_LENGTHS },
            word: Type::I64,
            spared: [false; _],
            narrowest: if is_opencl { 8 } else { 32 },
            has_bfloat,
            has_bfloat_arithmetic: has_bfloat
                && opencl_allows(Extension::SPV_INTEL_bfloat16_arithmetic),
            has_composite_select: target.final_version(Version::V1_0) >= Version::V1_4,
            has_physical_memory: target.has_physical_addressing(),
        };
        if !is_opencl {
            let avoided =
                OptionalInt::ALL.into_iter().filter(|int| target.avoids(int.capability()));
            avoided.for_each(|int| rules.remove(int));
        }
        rules
    }

    fn remove(&mut self, int: OptionalInt) {
        self.widths = self.widths.without(int.bits());
        self.lane_widths = self.lane_widths.without(int.bits());
        if int == OptionalInt::I64 {
            self.word = Type::I32;
        }
    }

    pub(crate) fn has(&self, int: OptionalInt) -> bool {
        self.widths.contains(int.bits())
    }

    /// Makes `int` illegal for a function that keeps it out of memory, aggregates and calls. Those
    /// have the same types in every function.
    pub(crate) fn spare(&mut self, int: OptionalInt) {
        self.spared[int as usize] |= self.has(int);
        self.remove(int);
    }

    /// The rules with nothing [spared](Self::spare).
    fn of_target(mut self) -> Self {
        for int in OptionalInt::ALL {
            if std::mem::take(&mut self.spared[int as usize]) {
                self.widths.0 |= 1 << int.bits();
                self.lane_widths.0 |= 1 << int.bits();
            }
        }
        self.word = if self.has(OptionalInt::I64) { Type::I64 } else { Type::I32 };
        self
    }

    /// The width of a [`word`](Self::word).
    pub(crate) fn word_bits(&self) -> u32 {
        if self.word == Type::I64 { u64::BITS } else { u32::BITS }
    }

    /// How many words hold a number, or each lane of a vector.
    pub(crate) fn word_count(&self, ty: Type) -> usize {
        ty.scalar_bits().unwrap_or(0).div_ceil(self.word_bits()) as usize
    }

    /// Whether `ty` is an integer that the target takes as an index, a length or a selector.
    #[inline]
    pub(crate) fn is_core_int(&self, ty: Type) -> bool {
        ty == Type::I32
            || ty == self.word
            || matches!(ty, Type::I8 | Type::I16) && self.is_legal(ty)
    }

    /// Whether the selector takes values of `ty`.
    #[inline]
    pub(crate) fn is_legal(&self, ty: Type) -> bool {
        if ty.interned_index().is_some() {
            return self.memory_type(ty) == ty;
        }
        let has_lane = match (ty.int_bits(), ty.float_kind()) {
            (Some(bits), _) => {
                if ty.is_vector() { self.lane_widths } else { self.widths }.contains(bits)
            }
            (_, Some(FloatKind::Half | FloatKind::Float | FloatKind::Double)) => true,
            (_, Some(kind)) => kind == FloatKind::BFloat && self.has_bfloat,
            _ => return !ty.is_vector(),
        };
        has_lane && (!ty.is_vector() || self.has_length(ty.lanes()))
    }

    /// Whether the target has vectors of so many lanes.
    #[inline]
    pub(crate) fn has_length(&self, lanes: u32) -> bool {
        self.lengths.contains(lanes)
    }

    pub(crate) fn action(&self, ty: Type) -> Action {
        if self.is_legal(ty) {
            return Action::Legal;
        }
        let widest = if ty.float_kind().is_some() { u64::BITS } else { self.word_bits() };
        let is_wide = ty.scalar_bits().is_none_or(|bits| bits > widest);
        match (ty.kind(), ty.scalar().kind()) {
            (_, TypeKind::Pointer(_)) if !self.is_stored_by_lanes(ty) => Action::Refuse,
            (TypeKind::Vector(_, lanes), _) if lanes == 1 || is_wide => Action::Scalarize,
            (TypeKind::Vector(..), TypeKind::Int(bits))
                if self.widths.contains(bits) && !self.lane_widths.contains(bits) =>
            {
                Action::Scalarize
            }
            (TypeKind::Vector(_, lanes), _) if !self.has_length(lanes) => Action::SplitVector,
            (_, TypeKind::Int(_)) if is_wide => Action::SplitWords,
            (_, TypeKind::Int(bits)) => Action::Widen(ty.with_scalar(self.widened(bits))),
            (_, TypeKind::Float(kind)) => Action::Soften(ty.with_scalar(Type::int(kind.bits()))),
            _ => match self.memory_type(ty) {
                Type::VOID => Action::Refuse,
                memory => Action::Relayout(memory),
            },
        }
    }

    /// The core integer that holds so many bits, up to a word.
    pub(crate) fn widened(&self, bits: u32) -> Type {
        Type::int(bits.next_power_of_two().max(self.narrowest))
    }

    /// The part of a vector that holds `lane`. A vector that is not split is its own one piece.
    pub(crate) fn piece(&self, ty: Type, lane: u32) -> Piece {
        let piece = |index, start, lanes| Piece { index, start, ty: shaped(ty.scalar(), lanes) };
        match self.action(ty) {
            Action::Scalarize => piece(lane as usize, lane, 1),
            Action::SplitVector => {
                // Pieces of the longest length come first, and are skipped by division. The lanes
                // that are left go into the longest vectors that fit.
                let longest = self.lengths.0.ilog2();
                let mut index = (lane / longest) as usize;
                let mut start = lane / longest * longest;
                loop {
                    let lanes = (2..=longest.min(ty.lanes() - start))
                        .rfind(|&n| self.has_length(n))
                        .unwrap_or(1);
                    if lane < start + lanes {
                        return piece(index, start, lanes);
                    }
                    index += 1;
                    start += lanes;
                }
            }
            _ => Piece { index: 0, start: 0, ty },
        }
    }

    /// Every piece of a vector, in order.
    pub(crate) fn pieces(self, ty: Type) -> impl Iterator<Item = Piece> {
        let after = move |piece: &Piece| Some(piece.lanes().end).filter(|&lane| lane < ty.lanes());
        std::iter::successors(Some(self.piece(ty, 0)), move |piece| {
            after(piece).map(|lane| self.piece(ty, lane))
        })
    }
}

/// A run of a vector's lanes that is held in one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Piece {
    /// Its place among the vector's parts.
    pub(crate) index: usize,
    pub(crate) start: u32,
    /// A shorter vector, or a scalar.
    pub(crate) ty: Type,
}

impl Piece {
    pub(crate) fn lanes(&self) -> std::ops::Range<u32> {
        self.start..self.start + self.ty.lanes()
    }
}

fn shaped(scalar: Type, lanes: u32) -> Type {
    if lanes == 1 { scalar } else { scalar.vector(lanes) }
}
