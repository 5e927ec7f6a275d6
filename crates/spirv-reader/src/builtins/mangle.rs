//! As much of the Itanium C++ ABI's mangling as builtins use.
//!
//! ```text
//! fract(float4, global float4 *)        _Z5fractDv4_fPU3AS1S_
//! ```

use std::io::Write;

use smallvec::SmallVec;
use spirv_llc_ir::{AddressSpace, FloatKind, Type};

/// How a function takes an integer. SPIR-V's types do not say, so its instruction decides.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sign {
    Signed,
    Unsigned,
}

/// Each scalar, with its letters when signed and unsigned, and its name in OpenCL C.
const SCALARS: [(Type, [&str; 2], &str); 10] = [
    (Type::I32, ["i", "j"], "int"),
    (Type::FLOAT, ["f", "f"], "float"),
    (Type::I64, ["l", "m"], "long"),
    (Type::I8, ["c", "h"], "char"),
    (Type::I16, ["s", "t"], "short"),
    (Type::I1, ["b", "b"], "bool"),
    (Type::DOUBLE, ["d", "d"], "double"),
    (Type::HALF, ["Dh", "Dh"], "half"),
    (Type::float(FloatKind::BFloat), ["DF16b", "DF16b"], "bfloat"),
    (Type::VOID, ["v", "v"], "void"),
];

/// A number or a vector as OpenCL C spells it, such as `uchar4`.
pub(crate) fn number_name(ty: Type, sign: Sign) -> String {
    let is_unsigned = sign == Sign::Unsigned && ty.int_bits() > Some(1);
    let mut name = String::from(if is_unsigned { "u" } else { "" });
    match SCALARS.iter().find(|row| row.0 == ty.scalar()) {
        Some(row) => name += row.2,
        None => name += &format!("int{}_t", ty.scalar_bits().unwrap_or(0)),
    }
    if ty.is_vector() {
        name += &ty.lanes().to_string();
    }
    name
}

/// A parameter's type, mangled without substitutions. A [`MARK`] stands before each part that may
/// become one: `|P|U3AS1|Dv4_f`.
#[derive(Clone)]
pub(super) struct CType(SmallVec<[u8; 32]>);

/// No name has it, as a string ends there.
const MARK: u8 = 0;

impl CType {
    pub(super) fn void() -> Self {
        Self::of("v")
    }

    fn of(text: &str) -> Self {
        Self(SmallVec::from_slice(text.as_bytes()))
    }

    /// This type within another that is written before it.
    fn within(mut self, prefix: &[u8]) -> Self {
        self.0.insert_from_slice(0, prefix);
        self.0.insert(0, MARK);
        self
    }

    pub(super) fn number(ty: Type, sign: Sign) -> Self {
        let scalar = match (SCALARS.iter().find(|row| row.0 == ty.scalar()), ty.int_bits()) {
            (Some(row), _) => Self::of(row.1[sign as usize]),
            (None, Some(bits)) => Self::of(&format!("{}{bits}_", ["DB", "DU"][sign as usize])),
            (None, None) => Self::void(),
        };
        if ty.is_vector() { scalar.within(format!("Dv{}_", ty.lanes()).as_bytes()) } else { scalar }
    }

    /// A class or an enumeration.
    pub(super) fn named(name: &str) -> Self {
        Self::of(&format!("\0{}{name}", name.len()))
    }

    /// `void (^)()`.
    pub(super) fn block() -> Self {
        Self::of("\0FvvE").within(b"U13block_pointer")
    }

    /// The `...` of a variadic function.
    pub(super) fn ellipsis() -> Self {
        Self::of("z")
    }

    pub(super) fn atomic(self) -> Self {
        self.within(b"U7_Atomic")
    }

    /// A pointer to this type. `qualifiers` may be `V` for volatile and `K` for const.
    pub(super) fn pointer(self, space: AddressSpace, qualifiers: &str) -> Self {
        let qualified = match (space.number(), qualifiers) {
            (0, "") => self,
            (0, _) => self.within(qualifiers.as_bytes()),
            (space, _) => self.within(format!("U3AS{space}{qualifiers}").as_bytes()),
        };
        qualified.within(b"P")
    }

    /// The type by itself, as it stands in a name that tells a function's result.
    pub(super) fn spelling(&self) -> String {
        self.0.iter().filter(|&&byte| byte != MARK).map(|&byte| char::from(byte)).collect()
    }
}

pub(super) fn mangle<'a>(name: &str, params: impl IntoIterator<Item = &'a CType>) -> String {
    let mut symbol = Vec::with_capacity(name.len() + 32);
    _ = write!(symbol, "_Z{}{name}", name.len());
    let head = symbol.len();
    // Only so many substitutions are looked for, which keeps a long list of operands linear.
    const MAX_SEEN: usize = 256;
    let mut seen = SmallVec::<[&[u8]; 8]>::new();
    for CType(param) in params {
        let known = seen.len();
        let mut rest = &param[..];
        while let Some((&byte, after)) = rest.split_first() {
            if byte != MARK {
                symbol.push(byte);
            } else if let Some(position) = seen[..known].iter().position(|&part| part == after) {
                write_substitution(&mut symbol, position);
                break;
            } else if known < MAX_SEEN {
                // An inner part is complete first, and so has the lower number.
                seen.insert(known, after);
            }
            rest = after;
        }
    }
    if symbol.len() == head {
        symbol.push(b'v');
    }
    String::from_utf8(symbol).expect("whole strings were joined")
}

/// `S_`, then `S0_` and on in base 36.
fn write_substitution(symbol: &mut Vec<u8>, position: usize) {
    const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    symbol.push(b'S');
    if let Some(number) = position.checked_sub(1) {
        symbol.extend(Some(number / 36).filter(|&high| high > 0).map(|high| DIGITS[high]));
        symbol.push(DIGITS[number % 36]);
    }
    symbol.push(b'_');
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::{GENERIC, GLOBAL, PRIVATE};

    /// The expected names are clang's.
    #[test]
    fn repeats_become_substitutions() {
        let int = CType::number(Type::I32, Sign::Signed);
        let float4 = CType::number(Type::FLOAT.vector(4), Sign::Signed);
        let order = CType::named("memory_order");
        let atomic = int.clone().atomic().pointer(GENERIC, "V");
        let expected = int.clone().pointer(GENERIC, "");

        assert_eq!(mangle("f", []), "_Z1fv");
        assert_eq!(mangle("f", [&CType::void().pointer(PRIVATE, "K")]), "_Z1fPKv");
        assert_eq!(
            mangle("f", [&float4, &float4.clone().pointer(GLOBAL, "")]),
            "_Z1fDv4_fPU3AS1S_"
        );
        assert_eq!(
            mangle("f", [&atomic, &expected, &int, &order, &order]),
            "_Z1fPU3AS4VU7_AtomiciPU3AS4ii12memory_orderS4_"
        );
    }
}
