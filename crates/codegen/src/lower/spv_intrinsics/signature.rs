//! The types that an intrinsic takes and gives. LLVM's verifier checks these; ours knows nothing of
//! the target.

use spirv_llc_ir::{FunctionType, Type, Types};

#[derive(Clone, Copy)]
pub(super) enum Kind {
    Is(Type),
    /// A float or a vector of them.
    Floats,
    /// An integer or a vector of them.
    Ints,
    /// Either of those.
    Numbers,
    /// One integer.
    Int,
    /// The type of the first parameter.
    Same,
    /// A lane of the first parameter.
    Lane,
    /// The first parameter's shape, with lanes of this type.
    Shaped(Type),
    /// A target extension type.
    Handle,
    Pointer,
    /// One or more parameters of any types.
    Rest,
}

pub(super) const VOID: Kind = Kind::Is(Type::VOID);
pub(super) const BOOL: Kind = Kind::Is(Type::I1);
pub(super) const WORD: Kind = Kind::Is(Type::I32);
pub(super) const FLOAT: Kind = Kind::Is(Type::FLOAT);

/// The result, then the parameters.
pub(super) type Signature = &'static [Kind];

pub(super) fn matches(types: &Types, expected: Signature, found: &FunctionType) -> bool {
    let first = found.params.first().copied().unwrap_or(Type::VOID);
    let fits = |(&kind, &ty): (&Kind, &Type)| match kind {
        Kind::Is(wanted) => ty == wanted,
        Kind::Floats => [Type::HALF, Type::FLOAT, Type::DOUBLE].contains(&ty.scalar()),
        Kind::Ints => ty.int_bits().is_some(),
        Kind::Numbers => ty.scalar_bits().is_some(),
        Kind::Int => ty.is_int(),
        Kind::Same => ty == first,
        Kind::Lane => ty == first.scalar(),
        Kind::Shaped(lane) => ty == first.with_scalar(lane),
        Kind::Handle => types.as_target(ty).is_some(),
        Kind::Pointer => ty.is_pointer(),
        Kind::Rest => true,
    };
    let listed = [&found.result].into_iter().chain(&found.params);
    let count = 1 + found.params.len();
    let is_open = matches!(expected.last(), Some(Kind::Rest));
    !found.variadic
        && (count == expected.len() || is_open && count > expected.len())
        && expected.iter().zip(listed).all(fits)
}
