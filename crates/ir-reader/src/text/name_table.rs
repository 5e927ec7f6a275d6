//! Tables of what names stand for.
//!
//! LLVM makes a name unique by appending a counter, so names that are close in the text end in
//! numbers that are close. Such a name is found by that number, which keeps a large function's
//! table in the cache where hashing would not.

use std::borrow::Cow;

use hashbrown::HashMap;

use super::names::Name;

/// How many names are found by one number. Any more are hashed.
const MAX_CHAIN: usize = 8;

/// A name that ends in a number.
#[derive(Clone, Copy)]
struct Suffixed {
    /// The bytes before the number, after a 1 that marks their start.
    stem: u128,
    number: usize,
}

/// A link of the chain of names that end in one number.
struct Link<T> {
    stem: u128,
    next: Option<u32>,
    value: Option<T>,
}

enum Search {
    Found(usize),
    /// The name is not in the table, and its chain has room.
    Absent(Suffixed),
    Hashed,
}

/// A map from names. Numbers index arrays, unless they are too large for the text that they come
/// from.
pub(super) struct Table<'a, T> {
    index_limit: u64,
    numbered: Vec<Option<T>>,
    first_links: Vec<Option<u32>>,
    links: Vec<Link<T>>,
    large_numbers: HashMap<u64, Option<T>>,
    other_names: HashMap<Cow<'a, [u8]>, Option<T>>,
}

impl<'a, T: Copy> Table<'a, T> {
    pub(super) fn for_text_of(length: usize) -> Self {
        let (numbered, first_links, links, large_numbers, other_names) = Default::default();
        Self {
            index_limit: length as u64 / 8,
            numbered,
            first_links,
            links,
            large_numbers,
            other_names,
        }
    }

    #[inline(always)]
    pub(super) fn get(&self, name: Name<'_>) -> Option<T> {
        match name {
            Name::Number(number) if number < self.index_limit => {
                *self.numbered.get(number as usize)?
            }
            Name::Number(number) => *self.large_numbers.get(&number)?,
            _ => self.get_spelled(name),
        }
    }

    fn get_spelled(&self, name: Name<'_>) -> Option<T> {
        let name = name.bytes();
        match self.search(&name) {
            Search::Found(link) => self.links[link].value,
            Search::Absent(_) => None,
            Search::Hashed => *self.other_names.get(&*name)?,
        }
    }

    #[inline]
    pub(super) fn slot(&mut self, name: Name<'a>) -> &mut Option<T> {
        match name {
            Name::Number(number) if number < self.index_limit => {
                reach(&mut self.numbered, number as usize)
            }
            Name::Number(number) => self.large_numbers.entry(number).or_default(),
            _ => self.spelled_slot(name),
        }
    }

    fn spelled_slot(&mut self, name: Name<'a>) -> &mut Option<T> {
        let name = name.bytes();
        match self.search(&name) {
            Search::Found(link) => &mut self.links[link].value,
            Search::Absent(Suffixed { stem, number }) => {
                let next = reach(&mut self.first_links, number).replace(self.links.len() as u32);
                &mut self.links.push_mut(Link { stem, next, value: None }).value
            }
            Search::Hashed => self.other_names.entry(name).or_default(),
        }
    }

    #[inline]
    fn search(&self, name: &[u8]) -> Search {
        let Some(wanted) =
            Suffixed::parse(name).filter(|name| (name.number as u64) < self.index_limit)
        else {
            return Search::Hashed;
        };
        let mut next = self.first_links.get(wanted.number).copied().flatten();
        for _ in 0..MAX_CHAIN {
            match next.map(|link| link as usize) {
                Some(link) if self.links[link].stem == wanted.stem => return Search::Found(link),
                Some(link) => next = self.links[link].next,
                None => return Search::Absent(wanted),
            }
        }
        Search::Hashed
    }
}

impl Suffixed {
    #[inline]
    fn parse(name: &[u8]) -> Option<Self> {
        const MAX_DIGITS: usize = 9;
        let digits =
            name.iter().rev().take(MAX_DIGITS).take_while(|byte| byte.is_ascii_digit()).count();
        let (stem, digits) = name.split_at(name.len() - digits);
        // With a leading zero, two names would have the same stem and number.
        if matches!(digits, [] | [b'0', _, ..]) || stem.len() >= size_of::<u128>() {
            return None;
        }
        Some(Self {
            stem: stem.iter().fold(1, |packed, &byte| packed << 8 | u128::from(byte)),
            number: digits.iter().fold(0, |number, &digit| 10 * number + usize::from(digit - b'0')),
        })
    }
}

/// An entry of an array that grows to hold it.
#[inline]
fn reach<T: Copy>(entries: &mut Vec<Option<T>>, index: usize) -> &mut Option<T> {
    if index >= entries.len() {
        entries.resize(index + 32, None);
    }
    &mut entries[index]
}

#[cfg(test)]
mod tests {
    use super::{Name, Table};

    #[test]
    fn names_that_look_alike_stay_apart() {
        let stems = [
            "a",
            "b",
            "c",
            "d",
            "e",
            "f",
            "g",
            "h",
            "i",
            "\0a",
            "\0",
            "fifteen.letters",
            "sixteen..letters",
        ];
        let suffixes = ["", "0", "00", "7", "07", "70", "999", "1000", "1234567890", "2234567890"];
        let names: Vec<String> =
            stems.iter().flat_map(|stem| suffixes.map(|end| format!("{stem}{end}"))).collect();
        let mut table = Table::for_text_of(8000);
        for (index, name) in names.iter().enumerate() {
            assert_eq!(table.get(Name::Plain(name.as_bytes())), None, "{name}");
            assert_eq!(table.slot(Name::Plain(name.as_bytes())).replace(index), None, "{name}");
        }
        for (index, name) in names.iter().enumerate() {
            assert_eq!(table.get(Name::Plain(name.as_bytes())), Some(index), "{name}");
        }
        assert_eq!(table.get(Name::Quoted(b"\\61\\37")), table.get(Name::Plain(b"a7")));
    }
}
