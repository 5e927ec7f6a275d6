//! Flattens types into the scalars, vectors, pointers and handles that they hold.

use std::rc::Rc;

use hashbrown::HashMap;
use smallvec::SmallVec;
use spirv_llc_ir::{Type, Types};

/// The most members, at any depth, of a type that is flattened.
const MAX_MEMBERS: u32 = 1 << 13;

/// A member that is no array or struct.
pub(super) struct Leaf {
    pub(super) ty: Type,
    pub(super) offset: u64,
    /// Its indices in `extractvalue`.
    pub(super) path: SmallVec<[u32; 4]>,
}

/// Whether a leaf's type is a pointer or a handle, which have no bits that a shader can see.
pub(super) fn is_opaque(ty: Type) -> bool {
    ty.scalar_bits().is_none()
}

/// Remembers the leaves of each type.
pub(super) struct Leaves<'a> {
    types: &'a Types,
    known: HashMap<Type, Option<Rc<[Leaf]>>>,
}

impl<'a> Leaves<'a> {
    pub(super) fn new(types: &'a Types) -> Self {
        Self { types, known: HashMap::new() }
    }

    /// The leaves of `ty` in order, without padding; `None` if there are too many.
    pub(super) fn of(&mut self, ty: Type) -> Option<Rc<[Leaf]>> {
        let flatten = || {
            let mut leaves = Vec::new();
            let whole = Leaf { ty, offset: 0, path: SmallVec::new() };
            collect(self.types, whole, &mut leaves, &mut { MAX_MEMBERS }).map(|()| leaves.into())
        };
        self.known.entry(ty).or_insert_with(flatten).clone()
    }

    /// Whether `ty` is an array or struct with a pointer or handle in it.
    pub(super) fn is_opaque_aggregate(&mut self, ty: Type) -> bool {
        self.types.is_aggregate(ty)
            && !self.types.holds_only_numbers(ty)
            && self.of(ty).is_some_and(|leaves| leaves.iter().any(|leaf| is_opaque(leaf.ty)))
    }
}

fn collect(types: &Types, part: Leaf, leaves: &mut Vec<Leaf>, budget: &mut u32) -> Option<()> {
    if !types.is_aggregate(part.ty) {
        leaves.extend((!types.is_padding(part.ty)).then_some(part));
        return Some(());
    }
    let count = u32::try_from(types.member_count(part.ty)?).ok()?;
    *budget = budget.checked_sub(count)?;
    (0..count).try_for_each(|index| {
        let ty = types.member(part.ty, index.into())?;
        let offset = part.offset.checked_add(types.member_offset(part.ty, index.into())?)?;
        collect(
            types,
            Leaf { ty, offset, path: part.path.iter().copied().chain([index]).collect() },
            leaves,
            budget,
        )
    })
}
