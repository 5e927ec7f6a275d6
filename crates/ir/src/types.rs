//! The handle of a type. Scalars and vectors are packed into it, so most questions need no table.

use std::fmt;

use crate::limits::{MAX_ADDRESS_SPACE, MAX_INT_BITS, MAX_LANES, MAX_VECTOR_BITS, TypeError};

keywords! {
    /// A floating-point format.
    pub enum FloatKind {
        Half = "half",
        BFloat = "bfloat",
        Float = "float",
        Double = "double",
        X86Fp80 = "x86_fp80",
        Fp128 = "fp128",
        PpcFp128 = "ppc_fp128",
    }
}

impl FloatKind {
    /// The width of the format.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

/// The number of an address space. Its meaning is the target's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AddressSpace(u16);

impl AddressSpace {
    /// The space of a plain `ptr`.
    pub const DEFAULT: Self = Self(0);

    /// A space that the compiler itself names.
    pub const fn new(number: u8) -> Self {
        Self(number as u16)
    }

    /// A space that the input names.
    pub fn try_new(number: u64) -> Result<Self, TypeError> {
        if number <= MAX_ADDRESS_SPACE.into() {
            Ok(Self(number as u16))
        } else {
            Err(TypeError::AddressSpace(number))
        }
    }

    /// The number in `addrspace(…)`.
    pub const fn number(self) -> u32 {
        self.0 as u32
    }
}

/// A type. Equal handles mean equal types.
///
/// The low two bits are a tag. A scalar or vector keeps its width, format or address space in the
/// next 16 bits and its lanes (0 for a scalar) in the top 14. Any other type keeps a number in all
/// 30: one of four fixed ones, or else an index into [`Types`](crate::Types).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

/// What a [`Type`] is, as far as its handle says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeKind {
    /// No value.
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// A float.
    Float(FloatKind),
    /// An opaque pointer.
    Pointer(AddressSpace),
    /// This many lanes of a scalar.
    Vector(Type, u32),
    /// A block's name.
    Label,
    /// Metadata passed to an intrinsic.
    Metadata,
    /// A convergence token.
    Token,
    /// Described by [`Types::data`](crate::Types::data).
    Interned,
}

const TAG_MASK: u32 = 3;
const PAYLOAD_SHIFT: u32 = 2;
const LANES_SHIFT: u32 = 18;
const SCALAR_MASK: u32 = (1 << LANES_SHIFT) - 1;

const OTHER: u32 = 0;
const INT: u32 = 1;
const FLOAT: u32 = 2;
const POINTER: u32 = 3;

const VOID: u32 = OTHER;
const LABEL: u32 = OTHER | 1 << PAYLOAD_SHIFT;
const METADATA: u32 = OTHER | 2 << PAYLOAD_SHIFT;
const TOKEN: u32 = OTHER | 3 << PAYLOAD_SHIFT;
const FIRST_INTERNED: u32 = OTHER | 4 << PAYLOAD_SHIFT;

#[allow(missing_docs, reason = "named as in LLVM")]
impl Type {
    pub const VOID: Self = Self(VOID);
    pub const LABEL: Self = Self(LABEL);
    pub const METADATA: Self = Self(METADATA);
    pub const TOKEN: Self = Self(TOKEN);
    pub const I1: Self = Self::int(1);
    pub const I8: Self = Self::int(8);
    pub const I16: Self = Self::int(16);
    pub const I32: Self = Self::int(32);
    pub const I64: Self = Self::int(64);
    pub const HALF: Self = Self::float(FloatKind::Half);
    pub const BFLOAT: Self = Self::float(FloatKind::BFloat);
    pub const FLOAT: Self = Self::float(FloatKind::Float);
    pub const DOUBLE: Self = Self::float(FloatKind::Double);
    pub const PTR: Self = Self::pointer(AddressSpace::DEFAULT);
}

impl Type {
    /// An integer type that the compiler derives. The handle has room for widths below twice
    /// [`MAX_INT_BITS`].
    pub const fn int(bits: u32) -> Self {
        debug_assert!(bits > 0 && bits < 2 * MAX_INT_BITS);
        Self(INT | bits << PAYLOAD_SHIFT)
    }

    /// An integer type that the input names.
    pub fn try_int(bits: u64) -> Result<Self, TypeError> {
        if (1..=MAX_INT_BITS.into()).contains(&bits) {
            Ok(Self::int(bits as u32))
        } else {
            Err(TypeError::IntBits(bits))
        }
    }

    /// A float type.
    pub const fn float(kind: FloatKind) -> Self {
        Self(FLOAT | (kind as u32) << PAYLOAD_SHIFT)
    }

    /// The pointer into `space`.
    pub const fn pointer(space: AddressSpace) -> Self {
        Self(POINTER | space.number() << PAYLOAD_SHIFT)
    }

    /// A vector of this scalar type. The handle has room for lengths below twice [`MAX_LANES`].
    pub const fn vector(self, lanes: u32) -> Self {
        debug_assert!(self.is_scalar() && lanes > 0 && lanes < 2 * MAX_LANES);
        Self(self.0 | lanes << LANES_SHIFT)
    }

    /// A vector type that the input names.
    pub fn try_vector(self, lanes: u64) -> Result<Self, TypeError> {
        let bits = lanes.saturating_mul(self.scalar_bits().unwrap_or(0).into());
        if !self.is_scalar() {
            Err(TypeError::LaneType)
        } else if !(1..=MAX_LANES.into()).contains(&lanes) {
            Err(TypeError::Lanes(lanes))
        } else if bits > MAX_VECTOR_BITS {
            Err(TypeError::VectorBits(bits))
        } else {
            Ok(self.vector(lanes as u32))
        }
    }

    pub(crate) const fn interned(index: usize) -> Self {
        Self(FIRST_INTERNED + ((index as u32) << PAYLOAD_SHIFT))
    }

    /// The index of an interned type, for dense side tables. It varies with thread timing: never
    /// order output by it.
    #[inline]
    pub const fn interned_index(self) -> Option<usize> {
        if self.tag() == OTHER && self.0 >= FIRST_INTERNED {
            Some(((self.0 - FIRST_INTERNED) >> PAYLOAD_SHIFT) as usize)
        } else {
            None
        }
    }

    /// The handle as a number, to embed in a [`TargetOp`](crate::TargetOp).
    pub const fn to_bits(self) -> u32 {
        self.0
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    const fn tag(self) -> u32 {
        self.0 & TAG_MASK
    }

    const fn payload(self) -> u32 {
        (self.0 & SCALAR_MASK) >> PAYLOAD_SHIFT
    }

    const fn has_lane_field(self) -> bool {
        self.tag() != OTHER
    }

    /// Unpacks the handle.
    #[inline]
    pub fn kind(self) -> TypeKind {
        match self.tag() {
            _ if self.is_vector() => TypeKind::Vector(self.scalar(), self.lanes()),
            INT => TypeKind::Int(self.payload()),
            FLOAT => TypeKind::Float(FloatKind::ALL[self.payload() as usize]),
            POINTER => TypeKind::Pointer(AddressSpace(self.payload() as u16)),
            _ => match self.0 {
                VOID => TypeKind::Void,
                LABEL => TypeKind::Label,
                METADATA => TypeKind::Metadata,
                TOKEN => TypeKind::Token,
                _ => TypeKind::Interned,
            },
        }
    }

    /// Whether this is one integer, float or pointer.
    #[inline]
    pub const fn is_scalar(self) -> bool {
        self.has_lane_field() && self.0 >> LANES_SHIFT == 0
    }

    /// Whether this is a vector, even of one lane.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.has_lane_field() && self.0 >> LANES_SHIFT != 0
    }

    /// Whether this is a scalar integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        self.tag() == INT && self.is_scalar()
    }

    /// Whether this is a scalar float.
    #[inline]
    pub const fn is_float(self) -> bool {
        self.tag() == FLOAT && self.is_scalar()
    }

    /// Whether this is a scalar pointer.
    #[inline]
    pub const fn is_pointer(self) -> bool {
        self.tag() == POINTER && self.is_scalar()
    }

    /// A vector's lane type, and any other type itself.
    #[inline]
    pub const fn scalar(self) -> Self {
        if self.has_lane_field() { Self(self.0 & SCALAR_MASK) } else { self }
    }

    /// Whether this is the integer, float or pointer type `scalar`, or a vector of it.
    #[inline]
    pub const fn has_lanes_of(self, scalar: Self) -> bool {
        self.0 & SCALAR_MASK == scalar.0
    }

    /// A vector's length, and 1 for any other type.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.0 >> LANES_SHIFT } else { 1 }
    }

    /// This type's shape with lanes of `scalar`: `<4 x float>` with `i1` is `<4 x i1>`, and `float`
    /// with `i1` is `i1`.
    #[inline]
    pub const fn with_scalar(self, scalar: Self) -> Self {
        if self.is_vector() { scalar.vector(self.lanes()) } else { scalar }
    }

    /// The width of an integer, or of each lane of an integer vector.
    #[inline]
    pub const fn int_bits(self) -> Option<u32> {
        if self.tag() == INT { Some(self.payload()) } else { None }
    }

    /// The format of a float, or of each lane of a float vector.
    #[inline]
    pub fn float_kind(self) -> Option<FloatKind> {
        (self.tag() == FLOAT).then(|| FloatKind::ALL[self.payload() as usize])
    }

    /// The space of a pointer, or of each lane of a pointer vector.
    #[inline]
    pub const fn address_space(self) -> Option<AddressSpace> {
        if self.tag() == POINTER { Some(AddressSpace(self.payload() as u16)) } else { None }
    }

    /// The width of an integer or float, or of each lane of a vector of them.
    #[inline]
    pub fn scalar_bits(self) -> Option<u32> {
        self.int_bits().or_else(|| self.float_kind().map(FloatKind::bits))
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            TypeKind::Void => f.write_str("void"),
            TypeKind::Int(bits) => write!(f, "i{bits}"),
            TypeKind::Float(kind) => f.write_str(kind.name()),
            TypeKind::Pointer(AddressSpace::DEFAULT) => f.write_str("ptr"),
            TypeKind::Pointer(space) => write!(f, "ptr addrspace({})", space.number()),
            TypeKind::Vector(scalar, lanes) => write!(f, "<{lanes} x {scalar:?}>"),
            TypeKind::Label => f.write_str("label"),
            TypeKind::Metadata => f.write_str("metadata"),
            TypeKind::Token => f.write_str("token"),
            TypeKind::Interned => write!(f, "type#{}", (self.0 - FIRST_INTERNED) >> PAYLOAD_SHIFT),
        }
    }
}
