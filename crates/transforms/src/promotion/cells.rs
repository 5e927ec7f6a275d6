//! Divides a group of allocas into cells, each of which can become a variable, and matches accesses
//! to cells.
//!
//! ```text
//! alloca { i32, <2 x float>, ptr }    cells: i32 at 0, <2 x float> at 8, ptr at 16
//! load i32 at 0                       cell 0
//! load float at 12                    lane 1 of cell 1
//! load i16 at 2                       no match, so the alloca stays in memory
//! ```

use std::ops::Range;

use smallvec::{SmallVec, smallvec};
use spirv_llc_ir::{Align, Type, Types};

use super::leaves::{Leaf, is_opaque};

/// The most cells that plain data is split into. Larger variables do no harm in memory.
pub(super) const MAX_PLAIN_CELLS: usize = 64;
/// The most pairs of a leaf and a cell that one access at a varying offset is expanded over.
const MAX_CHOICES: usize = 1 << 16;
/// The allocas of a group are laid out in turn, each at a multiple of this, within offsets that fit
/// an `i32`.
const OBJECT_ALIGN: u64 = 256;

#[derive(Clone, Copy)]
pub(super) struct Cell {
    pub(super) ty: Type,
    pub(super) offset: i64,
}

/// A cell, or one lane of it.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) cell: usize,
    pub(super) lane: Option<u32>,
    /// The address, in the group, at which the access means this place.
    pub(super) address: i64,
}

/// One leaf of an access, or one lane of it, with the places that it may mean.
pub(super) struct Piece {
    pub(super) ty: Type,
    pub(super) places: SmallVec<[Place; 1]>,
}

/// The pieces of one leaf: the whole of it, or each of its lanes.
pub(super) type Pieces = SmallVec<[Piece; 1]>;

/// The cells of a group, in order of offset.
#[derive(Default)]
pub(super) struct Cells {
    pub(super) cells: Vec<Cell>,
    size: u64,
    pub(super) holds_opaque: bool,
}

impl Cells {
    /// Appends an alloca, and gives its offset in the group.
    pub(super) fn add(&mut self, size: u64, leaves: &[Leaf]) -> Option<i64> {
        let base = self.size;
        // The gap keeps a pointer past the end of one alloca from equalling the next one's.
        self.size =
            base.checked_add(size).filter(|&end| end < 1 << 30)?.next_multiple_of(OBJECT_ALIGN)
                + OBJECT_ALIGN;
        self.cells.extend(
            leaves.iter().map(|leaf| Cell { ty: leaf.ty, offset: (base + leaf.offset) as i64 }),
        );
        self.holds_opaque |= leaves.iter().any(|leaf| is_opaque(leaf.ty));
        Some(base as i64)
    }

    pub(super) fn is_worth_splitting(&self) -> bool {
        self.holds_opaque || self.cells.len() <= MAX_PLAIN_CELLS
    }

    /// The cells that a copy or fill covers, if it cuts none and covers no padding that may matter.
    pub(super) fn covered(&self, types: &Types, offset: i64, length: u64) -> Option<&[Cell]> {
        let bytes = offset..offset.checked_add(length.try_into().ok()?)?;
        let end = |cell: &Cell| cell.offset + types.store_size(cell.ty) as i64;
        let cells = &self.cells[self.cells.partition_point(|cell| end(cell) <= bytes.start)..];
        let cells = &cells[..cells.partition_point(|cell| cell.offset < bytes.end)];
        let is_inside = |cell: &Cell| cell.offset >= bytes.start && end(cell) <= bytes.end;
        let is_dense =
            || Some(cells.iter().map(|cell| types.bits(cell.ty)).sum()) == length.checked_mul(8);
        (cells.iter().all(is_inside) && (self.holds_opaque || is_dense())).then_some(cells)
    }

    /// Matches each leaf of an access at `offset`, plus any multiple of `stride`.
    pub(super) fn fit(
        &self,
        types: &Types,
        leaves: &[Leaf],
        offset: i64,
        stride: u64,
        align: Align,
    ) -> Option<Vec<Pieces>> {
        // A varying offset costs a select for each place, which only pointers and handles are
        // worth.
        if stride != 0 && (!self.holds_opaque || leaves.len() * self.cells.len() > MAX_CHOICES) {
            return None;
        }

        // The alignment may say more than the stride, as after a phi, whose stride is 1.
        let (offset, stride) = if (1..align.bytes()).contains(&stride) {
            (0, align.bytes())
        } else {
            (offset, stride)
        };
        let stride = i64::try_from(stride).ok()?;

        // The places of a `ty` that is `inner` bytes into the access. Each is told by the value of
        // the access's own pointer.
        let piece = |ty, inner: u64| {
            let inner = i64::try_from(inner).ok()?;
            let mut places = match stride {
                0 => smallvec![self.exact_place(types, ty, offset.checked_add(inner)?)?],
                _ => self.possible_places(types, ty, offset.checked_add(inner)?, stride)?,
            };
            places.iter_mut().for_each(|place: &mut Place| place.address -= inner);
            Some(Piece { ty, places })
        };

        // A leaf is matched whole if it can be, and a vector otherwise lane by lane.
        let fit_leaf = |leaf: &Leaf| {
            if (stride == 0 || !leaf.ty.is_vector())
                && let Some(whole) = piece(leaf.ty, leaf.offset)
            {
                return Some(smallvec![whole]);
            }
            let size = lane_size(leaf.ty).filter(|_| leaf.ty.is_vector())?;
            (0..leaf.ty.lanes().into())
                .map(|lane| piece(leaf.ty.scalar(), leaf.offset + lane * size))
                .collect()
        };
        leaves.iter().map(fit_leaf).collect()
    }

    /// The cell, or else the lane, that a `ty` at `address` fills.
    fn exact_place(&self, types: &Types, ty: Type, address: i64) -> Option<Place> {
        let index = self.cells.partition_point(|cell| cell.offset <= address).checked_sub(1)?;
        let cell = self.cells[index];
        if cell.offset == address && can_reinterpret(types, cell.ty, ty) {
            return Some(Place { cell: index, lane: None, address });
        }
        let inside = (address - cell.offset) as u64;
        let size = lane_size(cell.ty)?;
        let is_lane = cell.ty.is_vector()
            && inside.is_multiple_of(size)
            && inside / size < cell.ty.lanes().into();
        (is_lane && can_reinterpret(types, cell.ty.scalar(), ty)).then_some(Place {
            cell: index,
            lane: Some((inside / size) as u32),
            address,
        })
    }

    /// Every place that a scalar may mean; `None` if it may mean part of a number, or nothing.
    fn possible_places(
        &self,
        types: &Types,
        ty: Type,
        offset: i64,
        stride: i64,
    ) -> Option<SmallVec<[Place; 1]>> {
        let mut places = SmallVec::new();
        for (index, cell) in
            self.cells.iter().enumerate().filter(|(_, cell)| is_opaque(cell.ty) == is_opaque(ty))
        {
            let size =
                if cell.ty.is_vector() { lane_size(cell.ty)? } else { types.store_size(cell.ty) }
                    as i64;
            for lane in 0..cell.ty.lanes() {
                let address = cell.offset + i64::from(lane) * size;
                // The lane starts `ahead` bytes after the last address before it that the access
                // may have. Only within `gap` does it overlap neither an access there nor one at
                // the next.
                let ahead = address.checked_sub(offset)?.rem_euclid(stride);
                let gap: Range<i64> = types.store_size(ty) as i64..stride - size + 1;
                if ahead == 0 && can_reinterpret(types, cell.ty.scalar(), ty) {
                    places.push(Place {
                        cell: index,
                        lane: cell.ty.is_vector().then_some(lane),
                        address,
                    });
                } else if !is_opaque(ty) && !gap.contains(&ahead) {
                    return None;
                }
            }
        }
        Some(places).filter(|places| !places.is_empty())
    }
}

/// The bytes in a number, or in each lane, if they are whole.
fn lane_size(ty: Type) -> Option<u64> {
    ty.scalar_bits().filter(|bits| bits.is_multiple_of(8)).map(|bits| (bits / 8).into())
}

fn can_reinterpret(types: &Types, one: Type, other: Type) -> bool {
    one == other
        || lane_size(one).is_some()
            && lane_size(other).is_some()
            && types.bits(one) == types.bits(other)
}
