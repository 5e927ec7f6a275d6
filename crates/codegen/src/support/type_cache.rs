//! Remembers an answer for each of the few types that a function keeps using, without hashing.

use spirv_llc_ir::Type;

const ENTRIES: usize = 32;

/// A direct-mapped cache: a type that collides with another evicts it.
#[derive(Clone)]
pub(crate) struct TypeCache<V>([Option<(Type, V)>; ENTRIES]);

impl<V: Copy> Default for TypeCache<V> {
    fn default() -> Self {
        Self([None; ENTRIES])
    }
}

impl<V: Copy> TypeCache<V> {
    #[inline(always)]
    fn position(ty: Type) -> usize {
        const GOLDEN_RATIO: u32 = 0x9E37_79B9;
        (ty.to_bits().wrapping_mul(GOLDEN_RATIO) >> (u32::BITS - ENTRIES.ilog2())) as usize
    }

    #[inline(always)]
    pub(crate) fn get(&self, ty: Type) -> Option<V> {
        self.0[Self::position(ty)].filter(|entry| entry.0 == ty).map(|entry| entry.1)
    }

    pub(crate) fn insert(&mut self, ty: Type, answer: V) -> V {
        self.0[Self::position(ty)] = Some((ty, answer));
        answer
    }

    #[inline(always)]
    pub(crate) fn get_or_insert_with(&mut self, ty: Type, work_out: impl FnOnce() -> V) -> V {
        self.get(ty).unwrap_or_else(|| self.insert(ty, work_out()))
    }
}
