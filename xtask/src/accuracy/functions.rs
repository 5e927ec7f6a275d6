//! The functions that are measured, and the errors that OpenCL's full profile allows them.

use super::samples::Format;

/// How a kernel calls a function. Its operands are the lanes of `a` and `b`, and its results go to
/// those of `r`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Unary,
    Binary,
    /// A base and an exponent.
    Power,
    /// A float and an integer.
    Scaling,
    Division,
    /// `fma`.
    Ternary,
    /// `ilogb`.
    ToInteger,
    /// It stores a second float.
    TwoFloats,
    /// It stores an integer.
    AndInteger,
    /// `remquo`.
    BinaryAndInteger,
    Length,
    Distance,
    Direction,
}

impl Shape {
    pub(super) fn operand_count(self) -> usize {
        match self {
            Self::Unary | Self::ToInteger | Self::TwoFloats | Self::AndInteger => 1,
            Self::Binary | Self::Power | Self::Scaling | Self::Division => 2,
            Self::BinaryAndInteger => 2,
            Self::Ternary => 3,
            Self::Length | Self::Direction => 4,
            Self::Distance => 8,
        }
    }

    /// OpenCL C, in which `F` is the function.
    fn statement(self) -> &'static str {
        match self {
            Self::Unary => "r.x = F(a.x);",
            Self::Binary | Self::Power => "r.x = F(a.x, a.y);",
            Self::Scaling => "r.x = F(a.x, (int)a.y);",
            Self::Division => "r.x = a.x / a.y;",
            Self::Ternary => "r.x = F(a.x, a.y, a.z);",
            Self::ToInteger => "int n = F(a.x); r.x = n < -2000 ? -2000 : n > 2000 ? 2000 : n;",
            Self::TwoFloats => "T second; r.x = F(a.x, &second); r.y = second;",
            Self::AndInteger => "int n; r.x = F(a.x, &n); r.y = n;",
            Self::BinaryAndInteger => "int n; r.x = F(a.x, a.y, &n); r.y = n;",
            Self::Length => "r.x = F(a);",
            Self::Distance => "r.x = F(a, b);",
            Self::Direction => "r = F(a);",
        }
    }

    /// The same for a routine of the library, which returns all of its results.
    fn routine_statement(self) -> &'static str {
        match self {
            Self::Division => "r.x = rounded_quotient(a.x, a.y);",
            Self::TwoFloats | Self::AndInteger => "r.xy = F(a.x);",
            Self::BinaryAndInteger => "r.xy = F(a.x, a.y);",
            Self::Distance => "r.x = length(a - b);",
            _ => self.statement(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Function {
    pub(super) name: &'static str,
    pub(super) shape: Shape,
    bounds: Bounds,
}

/// In ULPs, for `half`, `float` and `double`.
type Bounds = [Option<f64>; 3];

/// Starts our name for an operation under [`CORRECT_ROUNDING`].
const ROUNDED_PREFIX: &str = "rounded_";
const CORRECT_ROUNDING: &str = "-cl-fp32-correctly-rounded-divide-sqrt";
const HALF_PREFIX: &str = "half_";
/// What the compiler expands in line.
const WITHOUT_ROUTINE: [&str; 6] = ["ceil", "floor", "modf", "rint", "round", "trunc"];

impl Function {
    /// `None` if it is not measured in this format.
    pub(super) fn bound(self, format: Format) -> Option<f64> {
        self.bounds[format as usize]
    }

    /// Its name in `judge.c`.
    pub(super) fn reference(self) -> &'static str {
        self.name.trim_start_matches(ROUNDED_PREFIX).trim_start_matches(HALF_PREFIX)
    }

    pub(super) fn statement(self) -> String {
        self.shape.statement().replace('F', self.name.trim_start_matches(ROUNDED_PREFIX))
    }

    pub(super) fn clang_flags(self) -> Vec<String> {
        Vec::from_iter(self.name.starts_with(ROUNDED_PREFIX).then(|| CORRECT_ROUNDING.to_owned()))
    }

    /// C that calls its routine, if the library has one of its own for this format.
    pub(super) fn routine_statement(self, format: Format) -> Option<String> {
        let routine = match (self.name, format) {
            (_, Format::Half) | ("divide", Format::Float) => return None,
            (name, _) if name.starts_with(HALF_PREFIX) || WITHOUT_ROUTINE.contains(&name) => {
                return None;
            }
            ("sqrt", Format::Double) => "rounded_sqrt",
            (name, _) => name,
        };
        Some(self.shape.routine_statement().replace('F', routine))
    }
}

const EXACT: Bounds = within(0.0, 0.0);
const ROUNDED: Bounds = within(0.5, 0.5);
const HALF_FORM: Bounds = only_float(8192.0);

const fn within(half: f64, others: f64) -> Bounds {
    each(half, others, others)
}

const fn each(half: f64, float: f64, double: f64) -> Bounds {
    [Some(half), Some(float), Some(double)]
}

const fn only_float(bound: f64) -> Bounds {
    [None, Some(bound), None]
}

#[rustfmt::skip]
const GROUPS: &[(Shape, Bounds, &[&str])] = &[
    (Shape::Unary, within(2.0, 2.0), &["cbrt", "log1p"]),
    (Shape::Unary, within(1.0, 2.0), &["rsqrt"]),
    (Shape::Unary, within(2.0, 3.0), &["exp", "exp2", "exp10", "expm1", "log", "log2", "log10"]),
    (Shape::Unary, within(2.0, 4.0), &["acos", "acosh", "asin", "asinh", "cos", "cosh", "cospi"]),
    (Shape::Unary, within(2.0, 4.0), &["sin", "sinh", "sinpi"]),
    (Shape::Unary, within(2.0, 5.0), &["acospi", "asinpi", "atan", "atanh", "atanpi", "tanh"]),
    (Shape::Unary, within(2.5, 5.0), &["tan"]),
    (Shape::Unary, within(2.0, 6.0), &["tanpi"]),
    (Shape::Unary, within(4.0, 16.0), &["erf", "erfc", "tgamma"]),
    (Shape::Unary, each(1.5, 3.0, 0.5), &["sqrt"]),
    (Shape::Unary, only_float(0.5), &["rounded_sqrt"]),
    (Shape::Unary, HALF_FORM, &["half_cos", "half_sin", "half_tan", "half_recip", "half_rsqrt"]),
    (Shape::Unary, HALF_FORM, &["half_exp", "half_exp2", "half_exp10", "half_sqrt"]),
    (Shape::Unary, HALF_FORM, &["half_log", "half_log2", "half_log10"]),
    (Shape::Binary, HALF_FORM, &["half_divide"]),
    (Shape::Power, HALF_FORM, &["half_powr"]),
    (Shape::Unary, EXACT, &["ceil", "floor", "logb", "rint", "round", "trunc"]),
    (Shape::Binary, within(2.0, 6.0), &["atan2", "atan2pi"]),
    (Shape::Binary, within(2.0, 4.0), &["hypot"]),
    (Shape::Binary, ROUNDED, &["fdim"]),
    (Shape::Binary, EXACT, &["fmod", "maxmag", "minmag", "nextafter", "remainder"]),
    (Shape::Power, within(4.0, 16.0), &["pow", "powr"]),
    (Shape::Scaling, within(4.0, 16.0), &["pown", "rootn"]),
    (Shape::Scaling, ROUNDED, &["ldexp"]),
    (Shape::Division, each(1.0, 2.5, 0.5), &["divide"]),
    (Shape::Division, only_float(0.5), &["rounded_divide"]),
    (Shape::Ternary, ROUNDED, &["fma"]),
    (Shape::ToInteger, EXACT, &["ilogb"]),
    (Shape::TwoFloats, ROUNDED, &["fract"]),
    (Shape::TwoFloats, EXACT, &["modf"]),
    (Shape::TwoFloats, within(2.0, 4.0), &["sincos"]),
    (Shape::AndInteger, EXACT, &["frexp"]),
    // OpenCL sets no bound, so this one is ours.
    (Shape::AndInteger, within(4.0, 32.0), &["lgamma_r"]),
    (Shape::BinaryAndInteger, EXACT, &["remquo"]),
    // These three are for four lanes.
    (Shape::Length, each(2.25, 4.75, 9.5), &["length"]),
    (Shape::Distance, each(8.0, 10.5, 13.5), &["distance"]),
    (Shape::Direction, each(5.0, 6.0, 8.5), &["normalize"]),
];

/// In order of name.
pub(super) fn all() -> Vec<Function> {
    let mut functions: Vec<Function> = GROUPS
        .iter()
        .flat_map(|&(shape, bounds, names)| {
            names.iter().map(move |&name| Function { name, shape, bounds })
        })
        .collect();
    functions.sort_by_key(|function| function.name);
    functions
}
