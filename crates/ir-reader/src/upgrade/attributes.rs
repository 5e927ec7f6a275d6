//! The attributes that become flags, under their names in text and their numbers in bitcode.

use spirv_llc_ir::{FunctionFlags, ParamFlags};

/// The numbers of `ptx_kernel`, `spir_kernel` and `amdgpu_kernel`.
pub(crate) const KERNEL_CONVENTIONS: [u64; 3] = [71, 76, 91];

/// What an attribute means on a function, and what on a parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FlagAttribute {
    pub(crate) on_function: FunctionFlags,
    pub(crate) on_param: ParamFlags,
}

macro_rules! flag_attributes {
    ($($name:literal, $code:literal => [$($function:ident)?], [$($param:ident)?];)*) => {
        impl FlagAttribute {
            /// The attribute of this name in text.
            pub(crate) fn from_name(name: &[u8]) -> Option<Self> {
                Self::from_code(match name {
                    $($name => $code,)*
                    _ => return None,
                })
            }

            /// The attribute of this number in bitcode.
            pub(crate) fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self {
                        on_function: FunctionFlags::empty()$(.union(FunctionFlags::$function))?,
                        on_param: ParamFlags::empty()$(.union(ParamFlags::$param))?,
                    }),)*
                    _ => None,
                }
            }
        }
    };
}

flag_attributes! {
    b"alwaysinline", 2 => [ALWAYS_INLINE], [];
    b"byval", 3 => [], [BY_VAL];
    b"noalias", 9 => [], [NO_ALIAS];
    b"nocapture", 11 => [], [NO_CAPTURE];
    b"noinline", 14 => [NO_INLINE], [];
    b"noreturn", 17 => [NO_RETURN], [];
    b"readnone", 20 => [READ_NONE], [READ_NONE];
    b"readonly", 21 => [READ_ONLY], [READ_ONLY];
    b"signext", 24 => [], [SIGN_EXT];
    b"sret", 29 => [], [STRUCT_RET];
    b"zeroext", 34 => [], [ZERO_EXT];
    b"optnone", 37 => [OPT_NONE], [];
    b"convergent", 43 => [CONVERGENT], [];
    b"noundef", 68 => [], [NO_UNDEF];
    b"byref", 69 => [], [BY_REF];
}

/// The flags for a `memory(…)` that reads or writes some location.
pub(crate) fn memory_flags(reads: bool, writes: bool) -> FunctionFlags {
    match (reads, writes) {
        (false, false) => FunctionFlags::READ_NONE,
        (true, false) => FunctionFlags::READ_ONLY,
        (_, true) => FunctionFlags::empty(),
    }
}
