//! The attributes of functions and parameters that matter to a backend. The readers skip the rest.

use std::sync::Arc;

use bitflags::bitflags;

use crate::{Align, Type};

bitflags! {
    /// A function's attributes that take no value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FunctionFlags: u8 {
        /// `alwaysinline`.
        const ALWAYS_INLINE = 1 << 0;
        /// `noinline`.
        const NO_INLINE = 1 << 1;
        /// `optnone`.
        const OPT_NONE = 1 << 2;
        /// `memory(none)`, once `readnone`.
        const READ_NONE = 1 << 3;
        /// A `memory(…)` that reads and never writes, once `readonly`.
        const READ_ONLY = 1 << 4;
        /// `noreturn`.
        const NO_RETURN = 1 << 5;
        /// `convergent`. Only the SPIR-V reader gives it, for the optimiser that follows.
        const CONVERGENT = 1 << 6;
    }

    /// A parameter's or result's attributes that take no value.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ParamFlags: u16 {
        /// `zeroext`.
        const ZERO_EXT = 1 << 0;
        /// `signext`.
        const SIGN_EXT = 1 << 1;
        /// `byval`: the callee gets a copy of the pointee.
        const BY_VAL = 1 << 2;
        /// `sret`.
        const STRUCT_RET = 1 << 3;
        /// `noalias`.
        const NO_ALIAS = 1 << 4;
        /// `captures(none)`, once `nocapture`.
        const NO_CAPTURE = 1 << 5;
        /// `readonly`.
        const READ_ONLY = 1 << 6;
        /// `readnone`.
        const READ_NONE = 1 << 7;
        /// `byref`.
        const BY_REF = 1 << 8;
        /// `noundef`: the value is neither `undef` nor poison.
        const NO_UNDEF = 1 << 9;
    }
}

impl ParamFlags {
    /// Those that make a parameter the address of a value whose type they give.
    pub const IN_MEMORY: Self = Self::BY_VAL.union(Self::BY_REF).union(Self::STRUCT_RET);
}

/// What is known of a parameter or result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct ParamAttributes {
    /// The attributes without a value.
    pub flags: ParamFlags,
    /// The type in `byval(…)`, `sret(…)` or `byref(…)`, or else what a typed pointer pointed to.
    pub pointee: Option<Type>,
    /// `align`.
    pub align: Option<Align>,
    /// `dereferenceable(…)`, or 0.
    pub dereferenceable: u64,
}

/// The attributes of a function. Those of a call are not kept.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FunctionAttributes {
    /// The attributes without a value.
    pub flags: FunctionFlags,
    /// The attributes that are named by a string.
    pub strings: StringAttributes,
    /// The result's attributes.
    pub result: ParamAttributes,
    /// The parameters' attributes. Trailing parameters without any may be left out.
    pub params: Vec<ParamAttributes>,
}

/// `"key"="value"`.
pub type StringAttribute = (Box<str>, Box<str>);

/// A list that the functions of one attribute group share. It is sorted, so that each can search it
/// however long it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct StringAttributes(Arc<[StringAttribute]>);

impl StringAttributes {
    /// The attributes, by key. Of those with one key, the first that was given comes first.
    pub fn pairs(&self) -> &[StringAttribute] {
        &self.0
    }
}

impl From<Vec<StringAttribute>> for StringAttributes {
    fn from(mut pairs: Vec<StringAttribute>) -> Self {
        pairs.sort_by(|first, second| first.0.cmp(&second.0));
        Self(pairs.into())
    }
}

impl FunctionAttributes {
    /// The value of a string attribute, which is empty for a key that stands alone.
    pub fn string(&self, key: &str) -> Option<&str> {
        let pairs = self.strings.pairs();
        pairs
            .get(pairs.partition_point(|pair| &*pair.0 < key))
            .filter(|pair| &*pair.0 == key)
            .map(|pair| &*pair.1)
    }

    /// The attributes of a parameter.
    pub fn param(&self, index: usize) -> ParamAttributes {
        self.params.get(index).copied().unwrap_or_default()
    }
}
