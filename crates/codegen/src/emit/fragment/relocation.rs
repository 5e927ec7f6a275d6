//! Turns a fragment's words into final ones.

use spirv_llc_mc_desc::Section;

use super::{REF_BIT, REQUEST_BIT, Ref};

const LOCALS: usize = 1;
const FIRST_REQUEST: usize = 2;

/// Literals, locals and requests come in no pattern, so a word picks its row without a branch.
pub(crate) struct Relocation {
    /// What is added to a literal, to a local id, and to each request that is resolved so far.
    offsets: Vec<u32>,
}

impl Relocation {
    pub(crate) fn new(request_count: usize) -> Self {
        let mut offsets = Vec::with_capacity(FIRST_REQUEST + request_count);
        offsets.resize(FIRST_REQUEST, 0);
        Self { offsets }
    }

    /// Gives the next request its final word.
    pub(crate) fn resolve_next(&mut self, word: u32) {
        let request = Ref::request(self.offsets.len() - FIRST_REQUEST);
        self.offsets.push(word.wrapping_sub(request.0));
    }

    /// Gives local 0 its final id. The others follow it.
    pub(crate) fn start_locals_at(&mut self, id: u32) {
        self.offsets[LOCALS] = id.wrapping_sub(REF_BIT);
    }

    #[inline]
    pub(crate) fn word(&self, word: impl Into<u32>) -> u32 {
        const REQUEST_ROWS: i64 = FIRST_REQUEST as i64 - (REF_BIT | REQUEST_BIT) as i64;
        let word = word.into();
        // The first is the higher only for a request.
        let row = (i64::from(word) + REQUEST_ROWS).max((word / REF_BIT).into());
        word.wrapping_add(self.offsets[row as usize])
    }

    pub(crate) fn apply(&self, section: &mut Section) {
        let has_long_instruction = section.has_long_instruction();
        let mut words = section.words_mut();
        if !has_long_instruction {
            return words.iter_mut().for_each(|word| *word = self.word(*word));
        }
        // The top bit of such an instruction's first word is no mark of a `Ref`.
        while let Some((header, rest)) = words.split_first_mut() {
            let (operands, next) = rest.split_at_mut((*header >> 16) as usize - 1);
            operands.iter_mut().for_each(|word| *word = self.word(*word));
            words = next;
        }
    }
}

#[cfg(test)]
mod tests {
    use spirv_llc_mc_desc::{Opcode, Section};

    use super::{REF_BIT, Ref, Relocation};

    #[test]
    fn only_references_change_in_an_instruction_of_any_length() {
        let mut relocation = Relocation::new(2);
        relocation.resolve_next(5);
        relocation.resolve_next(u32::MAX);
        relocation.start_locals_at(100);
        for repeats in [1, 8191, 8192, 16_000] {
            let section_of = |operands: [u32; 4]| {
                let mut section = Section::new();
                section.push(Opcode::Phi, &operands.repeat(repeats));
                section.begin(Opcode::Store).words(&operands);
                section
            };
            let mut section =
                section_of([REF_BIT - 1, REF_BIT | 3, Ref::request(0).0, Ref::request(1).0]);
            relocation.apply(&mut section);
            assert_eq!(section, section_of([REF_BIT - 1, 103, 5, u32::MAX]));
        }
    }
}
