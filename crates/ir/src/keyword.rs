//! Enums whose variants map one to one to words of LLVM's text.

/// Declares a fieldless enum with `ALL`, `name`, `from_name` and `Display`.
macro_rules! keywords {
    ($(#[$meta:meta])* pub enum $Enum:ident { $($(#[$variant_meta:meta])* $Variant:ident = $name:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $Enum {
            $(#[doc = concat!("`", $name, "`.")] $(#[$variant_meta])* $Variant,)*
        }

        impl $Enum {
            /// Every variant, in order of declaration.
            pub const ALL: &[Self] = &[$(Self::$Variant,)*];

            /// The spelling in LLVM's text.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$Variant => $name,)*
                }
            }

            /// The variant with this spelling.
            pub fn from_name(name: &str) -> Option<Self> {
                Self::from_bytes(name.as_bytes())
            }

            /// The variant with this spelling, in text that is not known to be UTF-8.
            #[inline]
            #[allow(non_upper_case_globals, reason = "patterns named after their variants")]
            pub fn from_bytes(name: &[u8]) -> Option<Self> {
                $(const $Variant: &[u8] = $name.as_bytes();)*
                match name {
                    $($Variant => Some(Self::$Variant),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Display for $Enum {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.name())
            }
        }
    };
}
