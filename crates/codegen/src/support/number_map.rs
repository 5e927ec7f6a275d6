//! A map from constants, of which most are small integers: indices, offsets, lengths and cases.

use std::hash::BuildHasher;

/// Room for a small module's types or constants, so that its tables never grow.
pub(crate) const FEW: usize = 56;

use hashbrown::{DefaultHashBuilder, HashTable};
use spirv_llc_ir::Type;

/// An `i32` or `i64` indexes an array, unless that would be mostly empty. Any other number is
/// hashed.
pub(crate) struct NumberMap<V> {
    small: [Vec<Option<V>>; 2],
    others: Vec<Entry<V>>,
    /// Positions in `others`. A table of random numbers has millions, and a hash table's spare
    /// slots would hold more memory than all else if they were whole entries.
    positions: HashTable<u32>,
    hasher: DefaultHashBuilder,
    count: u64,
}

struct Entry<V> {
    ty: Type,
    bits: u64,
    value: V,
}

impl<V> Default for NumberMap<V> {
    fn default() -> Self {
        Self {
            small: Default::default(),
            others: Vec::new(),
            positions: HashTable::new(),
            hasher: DefaultHashBuilder::default(),
            count: 0,
        }
    }
}

#[inline]
fn array_of(ty: Type) -> Option<usize> {
    [Type::I32, Type::I64].iter().position(|&indexed| indexed == ty)
}

impl<V: Copy> NumberMap<V> {
    /// Finds most numbers, without hashing.
    #[inline(always)]
    pub(crate) fn get_small(&self, ty: Type, bits: u64) -> Option<V> {
        *self.small[array_of(ty)?].get(usize::try_from(bits).ok()?)?
    }

    #[inline]
    pub(crate) fn get(&self, ty: Type, bits: u64) -> Option<V> {
        self.get_small(ty, bits).or_else(|| {
            let entry = |&position: &u32| &self.others[position as usize];
            let is_it = |position: &u32| entry(position).bits == bits && entry(position).ty == ty;
            self.positions
                .find(self.hasher.hash_one((ty, bits)), is_it)
                .map(|position| entry(position).value)
        })
    }

    /// Adds a number that is not in the map.
    pub(crate) fn insert(&mut self, ty: Type, bits: u64, value: V) -> V {
        const ALWAYS_SMALL: u64 = 256;
        const ENTRIES_PER_NUMBER: u64 = 8;
        self.count += 1;
        match array_of(ty).filter(|_| bits < ALWAYS_SMALL + ENTRIES_PER_NUMBER * self.count) {
            Some(array) => {
                let array = &mut self.small[array];
                let index = bits as usize;
                array.resize(array.len().max(index + 1), None);
                array[index] = Some(value);
            }
            None => {
                let position = self.others.len() as u32;
                self.others.push(Entry { ty, bits, value });
                let hash = |&position: &u32| {
                    let entry = &self.others[position as usize];
                    self.hasher.hash_one((entry.ty, entry.bits))
                };
                self.positions.insert_unique(hash(&position), position, hash);
            }
        }
        value
    }
}
