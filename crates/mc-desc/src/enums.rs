//! The shape of the generated enumerant types.

use crate::{
    AddressingModel, Availability, BuiltIn, Capability, Decoration, ExecutionMode, MemoryModel,
    OperandKind, StorageClass,
};

/// An open newtype for an operand kind, whose constants the generated code adds.
macro_rules! value_enum {
    ($name:ident) => {
        #[doc = concat!("A `", stringify!($name), "` operand.")]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $name {
            /// The kind, which knows each value's name, availability and parameters.
            pub const KIND: OperandKind = OperandKind::$name;
        }

        impl From<$name> for u32 {
            #[inline]
            fn from(value: $name) -> u32 {
                value.0
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                Self::KIND.write_value(self.0, f)
            }
        }
    };
}

/// The same, for a mask.
macro_rules! bit_enum {
    ($name:ident) => {
        value_enum!($name);

        impl $name {
            /// Whether every bit of `other` is set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;

            #[inline]
            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitOrAssign for $name {
            #[inline]
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    };
}

/// Look-ups for the kinds that messages name and that requirements follow.
macro_rules! with_lookups {
    ($($name:ident),*) => {$(
        impl $name {
            /// Looks up the specification's name or an alias.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::KIND.enumerant_named(name).map(|enumerant| Self(enumerant.value()))
            }

            /// What the value needs, if the grammar knows it.
            pub fn availability(self) -> Option<Availability> {
                Self::KIND.enumerant(self.0).map(|enumerant| enumerant.availability())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                Self::KIND.write_value(self.0, f)
            }
        }
    )*};
}

with_lookups!(
    AddressingModel,
    BuiltIn,
    Capability,
    Decoration,
    ExecutionMode,
    MemoryModel,
    StorageClass
);

impl Capability {
    /// The capabilities that declaring this one also declares, one step deep.
    pub fn implies(self) -> &'static [Capability] {
        OperandKind::Capability
            .enumerant(self.0)
            .map_or(&[], |enumerant| enumerant.availability().capabilities)
    }
}
