//! A map from constants, of which most are small integers: indices, offsets, lengths and cases.

use hashbrown::HashMap;
use spirv_llc_ir::Type;

/// An `i32` or `i64` indexes an array, unless that would be mostly empty. Any other number is hashed.
pub(crate) struct NumberMap<V> {
    small: [Vec<Option<V>>; 2],
    others: HashMap<(Type, u64), V>,
    count: u64,
}

impl<V> Default for NumberMap<V> {
    fn default() -> Self {
        Self { small: Default::default(), others: HashMap::new(), count: 0 }
    }
}

fn array_of(ty: Type) -> Option<usize> {
    [Type::I32, Type::I64].iter().position(|&indexed| indexed == ty)
}

impl<V: Copy> NumberMap<V> {
    #[inline]
    pub(crate) fn get(&self, ty: Type, bits: u64) -> Option<V> {
        let small = || *self.small[array_of(ty)?].get(usize::try_from(bits).ok()?)?;
        small().or_else(|| self.others.get(&(ty, bits)).copied())
    }

    pub(crate) fn insert(&mut self, ty: Type, bits: u64, value: V) -> V {
        const ALWAYS_SMALL: u64 = 256;
        const ENTRIES_PER_NUMBER: u64 = 8;
        self.count += 1;
        match array_of(ty).filter(|_| bits < ALWAYS_SMALL + ENTRIES_PER_NUMBER * self.count) {
            Some(array) => {
                let (array, index) = (&mut self.small[array], bits as usize);
                array.resize(array.len().max(index + 1), None);
                array[index] = Some(value);
            }
            None => _ = self.others.insert((ty, bits), value),
        }
        value
    }
}
