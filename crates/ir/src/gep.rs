//! A `getelementptr` as arithmetic on bytes.

use smallvec::SmallVec;

use crate::{Dfg, Op, Type, Types, Value};

/// What a `getelementptr` adds to its pointer.
#[derive(Debug, Default)]
pub struct GepOffset {
    /// The bytes that its constant indices add, wrapping.
    pub constant: i64,
    /// Each other index, which is signed, with its stride in bytes.
    pub scaled: SmallVec<[(Value, u64); 2]>,
    /// For each of those indices, the length of the array or vector that it is into; `None` for the
    /// GEP's first.
    pub lengths: SmallVec<[Option<u64>; 2]>,
}

impl Dfg {
    /// The type that a verified `getelementptr` over `source` points to.
    pub fn indexed_type(&self, types: &Types, gep: Value, source: Type) -> Type {
        let member =
            |ty, &index| types.member(ty, self.as_unsigned(index).unwrap_or(0)).unwrap_or(ty);
        self.operands(gep).iter().skip(2).fold(source, member)
    }

    /// The offset of a verified [`Op::Gep`]; zero for any other value.
    pub fn gep_offset(&self, types: &Types, gep: Value) -> GepOffset {
        let mut offset = GepOffset::default();
        let Op::Gep(mut reached) = self[gep].op else { return offset };
        for (at, &index) in self.operands(gep)[1..].iter().enumerate() {
            let known = self.as_signed(index).map(|number| number as u64);
            let outer = reached;
            if at > 0 {
                reached =
                    types.member(outer, known.unwrap_or(0)).expect("the verifier checks the path");
            }
            let bytes = match known {
                Some(number) if at > 0 => types.member_offset(outer, number).unwrap_or(0),
                Some(number) => number.wrapping_mul(types.size(reached)),
                None => {
                    offset.scaled.push((index, types.size(reached)));
                    offset.lengths.push(types.member_count(outer).filter(|_| at > 0));
                    0
                }
            };
            offset.constant = offset.constant.wrapping_add(bytes as i64);
        }
        offset
    }
}
