//! Reinterprets values: cuts and joins the bytes of some to make others.

use smallvec::SmallVec;
use spirv_llc_ir::{BinaryOp, Builder, Type, Value};

/// Scalars and vectors of whole bytes, each after its byte offset, in order.
#[derive(Default)]
pub(super) struct Fragments(SmallVec<[(u32, Value); 4]>);

fn size(b: &Builder<'_>, ty: Type) -> u32 {
    b.types.store_size(ty) as u32
}

/// The type of whole bytes that a number or a vector is stored as.
pub(super) fn stored_type(b: &Builder<'_>, ty: Type) -> Type {
    if b.types.bits(ty.scalar()).is_multiple_of(8) { ty } else { Type::int(8 * size(b, ty)) }
}

impl Fragments {
    /// The bytes of one number or vector.
    pub(super) fn of(b: &mut Builder<'_>, mut value: Value) -> Self {
        let ty = b.ty(value);
        let stored = stored_type(b, b.ty(value));
        if stored != ty {
            let bits = b.bitcast(value, Type::int(b.types.bits(ty) as u32));
            value = b.zext_or_trunc(bits, stored);
        }
        Self([(0, value)].into_iter().collect())
    }

    pub(super) fn push(&mut self, at: u32, value: Value) {
        self.0.push((at, value));
    }

    /// The number or vector of type `ty` that starts at byte `at`. Bytes that no fragment has are
    /// zero.
    pub(super) fn read(&self, b: &mut Builder<'_>, at: u32, ty: Type) -> Value {
        let stored = stored_type(b, ty);
        if stored != ty {
            let bytes = self.read(b, at, stored);
            let bits = b.zext_or_trunc(bytes, Type::int(b.types.bits(ty) as u32));
            return b.bitcast(bits, ty);
        }
        let first = self.first_reaching(b, at);
        let length = size(b, ty);
        if let Some(&(start, value)) = self.0.get(first)
            && (start, size(b, b.ty(value))) == (at, length)
            && ty.lanes() <= 4
            && b.ty(value).lanes() <= 4
            && (ty.lanes().is_multiple_of(b.ty(value).lanes())
                || b.ty(value).lanes().is_multiple_of(ty.lanes()))
        {
            return b.bitcast(value, ty);
        }
        if ty.is_vector() {
            let step = length / ty.lanes();
            let lanes: SmallVec<[Value; 4]> =
                (0..ty.lanes()).map(|lane| self.read(b, at + lane * step, ty.scalar())).collect();
            return b.vector(&lanes);
        }
        let scalars = self.scalars(b, first, at, at + length);
        match scalars[..] {
            [(start, value)] if (start, size(b, b.ty(value))) == (at, length) => {
                b.bitcast(value, ty)
            }
            // A double is joined as a vector, since a device that has doubles may lack 64-bit
            // integers.
            _ if length == 8 => {
                let halves = [at, at + 4].map(|at| join(b, &scalars, at, Type::I32));
                let pair = b.vector(&halves);
                b.bitcast(pair, ty)
            }
            _ => {
                let bits = join(b, &scalars, at, Type::int(8 * length));
                b.bitcast(bits, ty)
            }
        }
    }

    fn first_reaching(&self, b: &Builder<'_>, at: u32) -> usize {
        self.0.partition_point(|&(start, value)| start + size(b, b.ty(value)) <= at)
    }

    /// The scalars that overlap a range of bytes.
    fn scalars(
        &self,
        b: &mut Builder<'_>,
        first: usize,
        from: u32,
        to: u32,
    ) -> SmallVec<[(u32, Value); 4]> {
        let mut scalars = SmallVec::new();
        for &(start, value) in self.0[first..].iter().take_while(|fragment| fragment.0 < to) {
            let ty = b.ty(value);
            let step = size(b, ty.scalar());
            for lane in
                from.saturating_sub(start) / step..(to - start).div_ceil(step).min(ty.lanes())
            {
                scalars.push((
                    start + lane * step,
                    if ty.is_vector() { b.extract_lane(value, lane) } else { value },
                ));
            }
        }
        scalars
    }
}

/// The integer that starts at byte `at`.
fn join(b: &mut Builder<'_>, scalars: &[(u32, Value)], at: u32, ty: Type) -> Value {
    let mut joined = None;
    let end = at + size(b, ty);
    for &(mut start, mut value) in scalars {
        let mut length = size(b, b.ty(value));
        if start >= end || start + length <= at {
            continue;
        }
        let word = at.saturating_sub(start) / 4;
        if length == 8 && (end.min(start + 8) - start - 1) / 4 == word {
            let pair = b.bitcast(value, Type::I32.vector(2));
            start += 4 * word;
            value = b.extract_lane(pair, word);
            length = 4;
        }
        let mut bits = b.bitcast(value, Type::int(8 * length));
        if start < at {
            bits = b.binary_with(BinaryOp::LShr, bits, (8 * (at - start)).into());
        }
        bits = b.zext_or_trunc(bits, ty);
        if start > at {
            bits = b.binary_with(BinaryOp::Shl, bits, (8 * (start - at)).into());
        }
        joined = Some(joined.map_or(bits, |joined| b.or(joined, bits)));
    }
    joined.unwrap_or_else(|| b.zero(ty))
}
