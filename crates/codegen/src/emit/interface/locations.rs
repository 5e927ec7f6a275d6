//! The locations that inputs and outputs occupy, each of four 32-bit components.

use std::ops::Range;

use hashbrown::HashMap;
use spirv_llc_ir::{Type, Types};

use crate::target::spirv_type::TargetKind;

pub(super) const COMPONENTS: u32 = 4;

/// The same components in each of a run of locations.
pub(super) struct Footprint {
    pub(super) locations: Range<u32>,
    pub(super) components: Range<u32>,
}

impl Footprint {
    /// `None` if the type cannot stand there.
    pub(super) fn new(
        types: &Types,
        ty: Type,
        location: u32,
        component: Option<u32>,
    ) -> Option<Self> {
        let locations =
            location..location.checked_add(location_count(types, ty, &mut HashMap::new())?)?;
        let element = std::iter::successors(Some(ty), |&ty| Some(types.as_array(ty)?.0)).last()?;
        let Some(width) = component_count(element).filter(|&width| width <= COMPONENTS) else {
            return component.is_none().then_some(Self { locations, components: 0..COMPONENTS });
        };
        let first = component.unwrap_or(0);
        let fits = first <= COMPONENTS - width && first.is_multiple_of(width / element.lanes());
        fits.then(|| Self { locations, components: first..first + width })
    }
}

fn component_count(ty: Type) -> Option<u32> {
    ty.scalar_bits().filter(|_| ty.scalar() != Type::I1).map(|bits| bits.div_ceil(32) * ty.lanes())
}

/// Literal structs share their parts, so each is counted once, in `known`.
fn location_count(types: &Types, ty: Type, known: &mut HashMap<Type, u32>) -> Option<u32> {
    if let Some(&count) = known.get(&ty) {
        return Some(count);
    }
    let count = if let Some((element, length)) = types.as_array(ty) {
        location_count(types, element, known)?.checked_mul(length.try_into().ok()?)?
    } else if let Some(structure) = types.as_struct(ty) {
        structure
            .fields
            .iter()
            .try_fold(0u32, |sum, &field| sum.checked_add(location_count(types, field, known)?))?
    } else if TargetKind::of(types, ty) == Some(TargetKind::Inline) {
        // An inline type is not looked into.
        1
    } else {
        component_count(ty)?.div_ceil(COMPONENTS)
    };
    known.insert(ty, count);
    Some(count)
}
