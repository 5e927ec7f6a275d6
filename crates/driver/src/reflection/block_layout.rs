//! Which of Vulkan's layout features a module's offsets and strides need, by the specification's
//! "Offset and Stride Assignment".

use std::collections::HashMap;

use spirv_llc_mc_desc::{self as mc, Decoration, Opcode, SectionKind, StorageClass};

use super::declarations::Declarations;

/// The bytes that a vector must not straddle, and the least extended alignment of an aggregate.
const ROW: u64 = 16;

/// The feature that is needed, if any. `scalarBlockLayout` allows all that the other does.
pub(super) fn feature(module: &mc::Module, ids: &Declarations<'_>) -> Option<&'static str> {
    let mut layouts = Layouts { ids, known: HashMap::new() };
    let mut feature = None;
    for instruction in module[SectionKind::Globals].instructions() {
        let Some(mc::Id(id)) = instruction.result() else { continue };
        if let Some(layout) = layouts.compute(id) {
            layouts.known.insert(id, layout);
        }
        let (class, ty) = match (instruction.opcode, instruction.words) {
            (Opcode::Variable, _) if let Some(pointee) = ids.pointee(id) => pointee,
            (Opcode::TypePointer, &[_, class, ty])
                if class == StorageClass::PhysicalStorageBuffer.0 =>
            {
                (StorageClass::PhysicalStorageBuffer, ty)
            }
            _ => continue,
        };
        let Some(layout) = layouts.known.get(&ty) else { continue };
        if layout.base.is_broken || layout.straddles & 1 != 0 {
            return Some("scalarBlockLayout");
        }
        if class == StorageClass::Uniform && layout.extended.is_broken {
            feature = Some("uniformBufferStandardLayout");
        }
    }
    feature
}

/// A type under one rule of alignment.
#[derive(Clone, Copy)]
struct Fit {
    alignment: u64,
    /// Whether some offset or stride within the type breaks the rule.
    is_broken: bool,
}

#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    /// A vector's lanes, by which it is aligned as a member. `None` for an aggregate.
    lane_size: Option<u64>,
    base: Fit,
    extended: Fit,
    /// Bit n says that some vector straddles a row if the type starts n bytes into one.
    straddles: u16,
}

impl Layout {
    fn of_lanes(lane_size: u64, lanes: u64) -> Self {
        let size = lane_size * lanes;
        let fit = Fit { alignment: lane_size * lanes.next_power_of_two(), is_broken: false };
        let straddles = (1..ROW).filter(|start| lanes > 1 && start + size > ROW);
        let straddles = straddles.fold(0, |mask, start| mask | 1 << start);
        Self { size, lane_size: Some(lane_size), base: fit, extended: fit, straddles }
    }

    /// An aggregate with no members yet.
    fn empty() -> Self {
        let [base, extended] = [1, ROW].map(|alignment| Fit { alignment, is_broken: false });
        Self { size: 0, lane_size: None, base, extended, straddles: 0 }
    }

    fn add(&mut self, member: &Self, offset: u64) {
        self.size = self.size.max(offset.saturating_add(member.size));
        self.straddles |= member.straddles.rotate_right((offset % ROW) as u32);
        for (fit, inner) in self.fits().into_iter().zip([member.base, member.extended]) {
            fit.alignment = fit.alignment.max(inner.alignment);
            fit.is_broken |= inner.is_broken
                || !offset.is_multiple_of(member.lane_size.unwrap_or(inner.alignment));
        }
    }

    fn fits(&mut self) -> [&mut Fit; 2] {
        [&mut self.base, &mut self.extended]
    }
}

/// The types that have an explicit layout. Each is declared after its members.
struct Layouts<'a> {
    ids: &'a Declarations<'a>,
    known: HashMap<u32, Layout>,
}

impl Layouts<'_> {
    fn compute(&self, ty: u32) -> Option<Layout> {
        let bytes = |bits: u32| u64::from(bits.div_ceil(8).max(1));
        match self.ids.definition(ty)? {
            (Opcode::TypeInt | Opcode::TypeFloat, &[bits, ..]) => {
                Some(Layout::of_lanes(bytes(bits), 1))
            }
            (Opcode::TypePointer, _) => Some(Layout::of_lanes(bytes(u64::BITS), 1)),
            (Opcode::TypeVector, &[lane, lanes]) => {
                Some(Layout::of_lanes(bytes(self.ids.lane(lane)?.1), lanes.into()))
            }
            (Opcode::TypeArray, &[element, length]) => {
                self.array(ty, element, self.ids.number(length)?.into())
            }
            (Opcode::TypeRuntimeArray, &[element]) => self.array(ty, element, ROW),
            (Opcode::TypeStruct, members) => self.structure(ty, members),
            _ => None,
        }
    }

    fn array(&self, ty: u32, element: u32, length: u64) -> Option<Layout> {
        let layout = self.known.get(&element)?;
        let Some(stride) = self.ids.decoration(ty, None, Decoration::ArrayStride) else {
            // An array of descriptors is laid out as each of them is.
            return self.ids.decoration(element, None, Decoration::Block).map(|_| *layout);
        };
        let stride = u64::from(stride);
        let mut array = Layout::empty();
        for index in (0..length.min(ROW)).chain(length.checked_sub(1)) {
            array.add(layout, index * stride);
        }
        for fit in array.fits() {
            fit.is_broken |= !stride.is_multiple_of(fit.alignment);
        }
        Some(array)
    }

    fn structure(&self, ty: u32, members: &[u32]) -> Option<Layout> {
        let place = |(index, member)| {
            let offset = self.ids.decoration(ty, Some(index), Decoration::Offset)?;
            Some((u64::from(offset), self.known.get(member)?))
        };
        let mut members = (0..).zip(members).map(place).collect::<Option<Vec<_>>>()?;
        members.sort_by_key(|member| member.0);

        let mut structure = Layout::empty();
        members.iter().for_each(|(offset, member)| structure.add(member, *offset));
        // No member may lie in the padding that ends an aggregate.
        for ((offset, member), (next, _)) in members.iter().zip(members.iter().skip(1)) {
            let end = offset.saturating_add(member.size);
            for (fit, inner) in structure.fits().into_iter().zip([member.base, member.extended]) {
                fit.is_broken |= member.lane_size.is_none()
                    && next / inner.alignment < end.div_ceil(inner.alignment);
            }
        }
        Some(structure)
    }
}
