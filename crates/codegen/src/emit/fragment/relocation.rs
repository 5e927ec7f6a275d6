//! Turns a fragment's words into final ones.

use spirv_llc_mc_desc::Section;

use super::{REF_BIT, REQUEST_BIT, Ref};

/// How many words are rewritten together: one for each bit of a mask.
const RUN: usize = u32::BITS as usize;

/// The final word for each [`Ref`] of a fragment.
pub(crate) struct Relocation {
    /// What is added to a local id.
    local_offset: u32,
    /// The word of each request that is resolved so far.
    requests: Vec<u32>,
}

#[inline]
fn is_request(word: u32) -> bool {
    word >= REF_BIT | REQUEST_BIT
}

impl Relocation {
    pub(crate) fn new(request_count: usize) -> Self {
        Self { local_offset: 0, requests: Vec::with_capacity(request_count) }
    }

    /// Gives the next request its final word.
    pub(crate) fn resolve_next(&mut self, word: u32) {
        self.requests.push(word);
    }

    /// Gives local 0 its final id. The others follow it.
    pub(crate) fn start_locals_at(&mut self, id: u32) {
        self.local_offset = id.wrapping_sub(REF_BIT);
    }

    #[inline]
    pub(crate) fn word(&self, word: impl Into<u32>) -> u32 {
        let word = word.into();
        if is_request(word) { self.of_request(word) } else { self.of_local_or_literal(word) }
    }

    #[inline]
    fn of_request(&self, word: u32) -> u32 {
        self.requests[(word - (REF_BIT | REQUEST_BIT)) as usize]
    }

    /// Leaves a request as it is.
    #[inline]
    fn of_local_or_literal(&self, word: u32) -> u32 {
        word.wrapping_add(if Ref::is_local(word) { self.local_offset } else { 0 })
    }

    /// Literals, locals and requests come in no pattern, so no branch asks which a word is. The
    /// first loop becomes vector instructions, and the second visits only the requests.
    #[inline]
    fn apply_to_run(&self, words: &mut [u32; RUN]) {
        let mut requests = 0u32;
        for (at, word) in words.iter_mut().enumerate() {
            requests |= u32::from(is_request(*word)) << at;
            *word = self.of_local_or_literal(*word);
        }
        while requests != 0 {
            let word = &mut words[requests.trailing_zeros() as usize];
            *word = self.of_request(*word);
            requests &= requests - 1;
        }
    }

    pub(crate) fn apply(&self, section: &mut Section) {
        let has_long_instruction = section.has_long_instruction();
        let mut words = section.words_mut();
        if !has_long_instruction {
            let (runs, rest) = words.as_chunks_mut();
            runs.iter_mut().for_each(|run| self.apply_to_run(run));
            return rest.iter_mut().for_each(|word| *word = self.word(*word));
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
