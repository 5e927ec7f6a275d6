//! Numbers in order of first use.

use std::hash::Hash;

use hashbrown::HashMap;

/// A list without repeats, in which each item's place can be looked up.
pub(super) struct Numbering<T> {
    numbers: HashMap<T, u32>,
    items: Vec<T>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Self { numbers: HashMap::new(), items: Vec::new() }
    }
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    /// The number of `item`, which is added if it is new.
    #[inline]
    pub(super) fn add(&mut self, item: T) -> u32 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u32 - 1
        })
    }

    #[inline]
    pub(super) fn get(&self, item: &T) -> Option<u32> {
        self.numbers.get(item).copied()
    }

    /// The number of an item that was added.
    #[inline]
    pub(super) fn number(&self, item: &T) -> u32 {
        self.numbers[item]
    }

    pub(super) fn items(&self) -> &[T] {
        &self.items
    }

    pub(super) fn into_items(self) -> Vec<T> {
        self.items
    }
}
