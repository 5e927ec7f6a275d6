//! As much of the Itanium C++ ABI's mangling as builtins use: a function's name and its parameters'
//! types.

use smallvec::SmallVec;
use spirv_llc_ir::{Type, stack};

/// Deeper types end the parameter list early.
const MAX_DEPTH: u32 = 32;

/// What a C type is, below any pointers, vectors and qualifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Element<'a> {
    /// A float, a `bool` or an unsigned integer.
    Unsigned(Type),
    Signed(Type),
    /// A class or an enumeration, by the last part of its name.
    Named(&'a str),
    /// `void`, a function, or a template's value.
    Other,
}

/// A parameter's type. Qualifiers and address spaces are dropped, since the IR has those that
/// matter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CType<'a> {
    pub(super) element: Element<'a>,
    pub(super) lanes: u32,
    /// How many pointers or references lead to the element.
    pub(super) indirections: u32,
}

impl<'a> CType<'a> {
    const OTHER: Self = Self::of(Element::Other);

    const fn of(element: Element<'a>) -> Self {
        Self { element, lanes: 1, indirections: 0 }
    }
}

/// A mangled function name, split after the name so that only builtins have their parameters
/// parsed.
pub(super) struct Mangled<'a> {
    pub(super) name: &'a str,
    parser: Parser<'a>,
    is_nested: bool,
}

impl<'a> Mangled<'a> {
    /// Takes a function at file scope, or in OpenCL C++'s namespace for builtins.
    pub(super) fn parse(symbol: &'a str) -> Option<Self> {
        let rest = symbol.strip_prefix("_Z")?;
        let mut parser = Parser {
            rest,
            substitutions: SmallVec::new(),
            template_args: SmallVec::new(),
            depth: 0,
        };
        let is_nested = parser.eat("N2cl7__spirv");
        if is_nested {
            parser.substitutions.extend([CType::OTHER; 2]);
        }
        Some(Self { name: parser.source_name()?, parser, is_nested })
    }

    /// The parameters, as far as they can be understood: tools that mangle by hand get
    /// substitutions wrong.
    pub(super) fn params(self) -> SmallVec<[CType<'a>; 8]> {
        let mut parser = self.parser;
        let mut params = SmallVec::new();
        if parser.function_head(self.is_nested).is_some() && parser.rest != "v" {
            params.extend(std::iter::from_fn(|| parser.ty()));
        }
        params
    }
}

struct Parser<'a> {
    rest: &'a str,
    substitutions: SmallVec<[CType<'a>; 8]>,
    template_args: SmallVec<[CType<'a>; 4]>,
    depth: u32,
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, prefix: &str) -> Option<()> {
        self.eat(prefix).then_some(())
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn take_while(&mut self, wanted: impl Fn(&u8) -> bool) -> Option<&'a str> {
        self.take(self.rest.bytes().take_while(wanted).count())
    }

    fn number(&mut self) -> Option<usize> {
        self.take_while(u8::is_ascii_digit)?.parse().ok()
    }

    fn source_name(&mut self) -> Option<&'a str> {
        let length = self.number()?;
        self.take(length)
    }

    /// The index in `S_`, `S0_`, `T_` and so on, after the letter.
    fn index(&mut self, radix: u32) -> Option<usize> {
        let digits = self.take_while(|&byte| byte.is_ascii_digit() || byte.is_ascii_uppercase())?;
        self.expect("_")?;
        if digits.is_empty() {
            Some(0)
        } else {
            usize::from_str_radix(digits, radix).ok()?.checked_add(1)
        }
    }

    /// What stands between a function's name and its parameters. Only a template's result type is
    /// mangled.
    fn function_head(&mut self, is_nested: bool) -> Option<()> {
        let is_template = self.eat("I");
        if is_template {
            self.substitutions.push(CType::OTHER);
            self.template_args = self.args_to_end()?;
        }
        if is_nested {
            self.expect("E")?;
        }
        if is_template {
            self.ty()?;
        }
        Some(())
    }

    fn args_to_end(&mut self) -> Option<SmallVec<[CType<'a>; 4]>> {
        let mut args = SmallVec::new();
        while !self.eat("E") {
            args.push(self.ty()?);
        }
        Some(args)
    }

    /// A type or a template's argument.
    fn ty(&mut self) -> Option<CType<'a>> {
        if let Some(element) = self.fundamental() {
            return Some(CType::of(element));
        }
        if self.depth == MAX_DEPTH || !stack::has_room() {
            return None;
        }
        self.depth += 1;
        let ty = self.compound();
        self.depth -= 1;
        ty
    }

    fn fundamental(&mut self) -> Option<Element<'a>> {
        use Element::{Other, Signed, Unsigned};
        let (length, element) = match self.rest.as_bytes() {
            [b'v' | b'z', ..] => (1, Other),
            [b'b', ..] => (1, Unsigned(Type::I1)),
            [b'c' | b'a', ..] => (1, Signed(Type::I8)),
            [b'h', ..] => (1, Unsigned(Type::I8)),
            [b's', ..] => (1, Signed(Type::I16)),
            [b't', ..] => (1, Unsigned(Type::I16)),
            [b'i', ..] => (1, Signed(Type::I32)),
            [b'j', ..] => (1, Unsigned(Type::I32)),
            [b'l' | b'x', ..] => (1, Signed(Type::I64)),
            [b'm' | b'y', ..] => (1, Unsigned(Type::I64)),
            [b'f', ..] => (1, Unsigned(Type::FLOAT)),
            [b'd', ..] => (1, Unsigned(Type::DOUBLE)),
            [b'D', b'h', ..] => (2, Unsigned(Type::HALF)),
            [b'D', b'F', b'1', b'6', b'_', ..] => (5, Unsigned(Type::HALF)),
            [b'D', b'F', b'1', b'6', b'b', ..] => (5, Unsigned(Type::BFLOAT)),
            _ => return None,
        };
        self.take(length).and(Some(element))
    }

    fn compound(&mut self) -> Option<CType<'a>> {
        let ty = match self.rest.as_bytes() {
            [b'0'..=b'9' | b'S' | b'T', ..] => return self.unscoped_name(),
            [b'N', ..] => return self.nested_name(),
            [b'L', ..] => return self.literal(),
            [b'X' | b'J', ..] => {
                return self.take(1).and_then(|_| self.args_to_end()).and(Some(CType::OTHER));
            }
            [b'P' | b'R' | b'O', ..] => {
                self.take(1)?;
                let pointee = self.ty()?;
                CType { indirections: pointee.indirections.saturating_add(1), ..pointee }
            }
            [b'F', ..] => self.take(1).and_then(|_| self.args_to_end()).and(Some(CType::OTHER))?,
            [b'A', ..] => self.take(1).and_then(|_| self.index(10)).and_then(|_| self.ty())?,
            _ if self.eat("Dv") => {
                let lanes = self.number()?.try_into().ok()?;
                self.expect("_")?;
                CType { lanes, ..self.ty()? }
            }
            _ if self.eat("U7_Atomic") => self.ty()?,
            _ => self.qualified()?,
        };
        self.substitutions.push(ty);
        Some(ty)
    }

    /// A type after its address space and other qualifiers, which make one substitution together.
    fn qualified(&mut self) -> Option<CType<'a>> {
        let before = self.rest.len();
        while !self.rest.starts_with("U7_Atomic") {
            if self.eat("U") {
                self.source_name()?;
            } else if !(self.eat("r") || self.eat("V") || self.eat("K")) {
                break;
            }
        }
        if self.rest.len() < before { self.ty() } else { None }
    }

    fn literal(&mut self) -> Option<CType<'a>> {
        self.expect("L")?;
        self.ty()?;
        self.take_while(|&byte| byte != b'E')?;
        self.expect("E").and(Some(CType::OTHER))
    }

    /// One part of a name: a new one, or a reference to an earlier one.
    fn name_part(&mut self) -> Option<CType<'a>> {
        let is_in_std = self.eat("St");
        let ty = if !is_in_std && self.eat("S") {
            let index = self.index(36)?;
            return Some(self.substitutions.get(index).copied().unwrap_or(CType::OTHER));
        } else if self.eat("T") {
            let index = self.index(10)?;
            self.template_args.get(index).copied().unwrap_or(CType::OTHER)
        } else {
            CType::of(Element::Named(self.source_name()?))
        };
        self.substitutions.push(ty);
        Some(ty)
    }

    fn unscoped_name(&mut self) -> Option<CType<'a>> {
        let ty = self.name_part()?;
        if self.eat("I") {
            self.args_to_end()?;
            self.substitutions.push(ty);
        }
        Some(ty)
    }

    fn nested_name(&mut self) -> Option<CType<'a>> {
        self.expect("N")?;
        loop {
            let ty = self.unscoped_name()?;
            if self.eat("E") {
                return Some(ty);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spell(symbol: &str) -> Option<String> {
        let mangled = Mangled::parse(symbol)?;
        let name = mangled.name;
        let params = mangled.params().into_iter().map(|param| {
            let element = match param.element {
                Element::Unsigned(ty) => format!("{ty:?}"),
                Element::Signed(ty) => format!("signed {ty:?}"),
                Element::Named(name) => name.into(),
                Element::Other => "?".into(),
            };
            let lanes = if param.lanes > 1 { format!(" x {}", param.lanes) } else { String::new() };
            element + &lanes + &"*".repeat(param.indirections as usize)
        });
        Some(format!("{name}({})", params.collect::<Vec<_>>().join(", ")))
    }

    #[test]
    fn signatures_are_understood() {
        for (symbol, expected) in [
            ("_Z12get_work_dimv", "get_work_dim()"),
            ("_Z5clampDv4_sS_S_", "clamp(signed i16 x 4, signed i16 x 4, signed i16 x 4)"),
            ("_Z6remquoDv2_DhS_PU3AS3Dv2_i", "remquo(half x 2, half x 2, signed i32 x 2*)"),
            ("_Z1fPU3AS3Dv2_hPU3AS1KS_m9ocl_event", "f(i8 x 2*, i8 x 2*, i64, ocl_event)"),
            (
                "_Z1fPU3AS4VU7_AtomicjPU3AS4jj12memory_orderS4_",
                "f(i32*, i32*, i32, memory_order, memory_order)",
            ),
            ("_Z1fIDv2_lLi3EEvPU3AS1T_N5__spv5Scope4FlagES6_", "f(signed i64 x 2*, Flag, Flag)"),
            ("_Z1fIfLm8EEP1mIT_XT0_EES1_", "f(float)"),
            ("_ZN2cl7__spirv4fabsEf", "fabs(float)"),
            ("_Z1fiS9_f", "f(signed i32, ?, float)"),
        ] {
            assert_eq!(spell(symbol).as_deref(), Some(expected));
        }
    }

    #[test]
    fn other_names_are_refused() {
        for symbol in
            ["fabs", "_Z", "_Z9fabs", "_ZN2ns4fabsEf", "_Z1é", "_Z99999999999999999999999f"]
        {
            assert_eq!(spell(symbol), None, "{symbol}");
        }
    }

    #[test]
    fn damage_only_shortens_the_parameters() {
        let symbol = "_Z1fIDv2_lLi3EEvPU3AS1T_N5__spv5Scope4FlagES6_";
        for end in 4..symbol.len() {
            assert!(
                Mangled::parse(&symbol[..end]).is_some_and(|mangled| mangled.params().len() < 3)
            );
        }
        assert_eq!(
            spell(&format!("_Z1fi{}i", "P".repeat(1 << 20))).as_deref(),
            Some("f(signed i32)")
        );
    }
}
