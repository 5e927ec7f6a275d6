//! The one way that stages change instructions: walk the function and rebuild each block that has
//! work.

use cranelift_entity::EntityRef;
use hashbrown::HashMap;
use smallvec::SmallVec;

use crate::{Block, Body, Builder, Dfg, Types, Value};

/// What becomes of the instruction that a rewrite visits. Whatever was built comes before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    /// It stays, with any changes made to it in place.
    Keep,
    /// It goes, and its uses mean this value.
    Replace(Value),
    /// It goes, and nothing uses it.
    Remove,
}

impl Body {
    /// Calls `edit` on each instruction that `wanted` picks, in order, with a builder just before
    /// it. What `edit` builds is not visited. A block with nothing wanted costs one scan.
    ///
    /// `edit` sees the operands after earlier replacements. It may end the block and continue in
    /// new ones, which then take the rest of the block; phis in the old successors follow. After an
    /// error the body is fit only to be dropped or to have the failed instruction printed.
    pub fn rewrite<E>(
        &mut self,
        types: &Types,
        mut wanted: impl FnMut(&Dfg, Value) -> bool,
        mut edit: impl FnMut(&mut Builder<'_>, Value) -> Result<Edit, E>,
    ) -> Result<(), E> {
        let old_block_count = self.blocks.len();
        // The order is built anew, so that a block that `edit` starts follows the one that it came
        // from.
        let old_order = std::mem::take(&mut self.order);
        self.order.reserve(old_order.len());
        // Each block that was split, with the run of the new order that it became.
        let mut splits = Vec::new();
        let mut rest = Vec::new();
        for block in old_order {
            let position = self.order.len();
            self.order.push(block);
            let Some(first) = self.blocks[block].iter().position(|&inst| wanted(&self.dfg, inst))
            else {
                continue;
            };

            // A builder only appends, so the rest of the block is taken out and put back one by
            // one.
            rest.extend(self.blocks[block].drain(first..));
            let mut builder = Builder::new(self, types, block);
            for (at, inst) in rest.drain(..).enumerate() {
                // The first was asked about above, and `wanted` may count what it sees.
                if at > 0 && !wanted(&builder.body.dfg, inst) {
                    builder.place(inst);
                    continue;
                }
                builder.body.dfg.resolve_operands(inst);
                builder.location = builder.body.locations[inst];
                match edit(&mut builder, inst)? {
                    Edit::Replace(new) if new != inst => builder.body.dfg.replace(inst, new),
                    Edit::Keep | Edit::Replace(_) => builder.place(inst),
                    Edit::Remove => {}
                }
            }
            if self.order.len() > position + 1 {
                splits.push((block, position..self.order.len()));
            }
        }

        // Phis and uses are corrected once for the whole walk, which keeps it linear.
        if !splits.is_empty() {
            self.retarget_phis(&splits, old_block_count);
        }
        self.dfg.resolve_aliases();
        Ok(())
    }

    /// Makes phis in the old blocks name the pieces of each split block that now branch to them.
    fn retarget_phis(
        &mut self,
        splits: &[(Block, std::ops::Range<usize>)],
        old_block_count: usize,
    ) {
        let mut was_split = vec![false; old_block_count];
        // By split block and old successor, the pieces that branch there.
        let mut sources = HashMap::<(Block, Block), SmallVec<[Block; 2]>>::new();
        for (old, pieces) in splits {
            was_split[old.index()] = true;
            for &piece in &self.order[pieces.clone()] {
                for &successor in
                    self.successors(piece).iter().filter(|block| block.index() < old_block_count)
                {
                    let list = sources.entry((*old, successor)).or_default();
                    if list.last() != Some(&piece) {
                        list.push(piece);
                    }
                }
            }
        }

        // An entry for a split block becomes one for each such piece, of which there may be none.
        let is_split = |block: Block| was_split.get(block.index()) == Some(&true);
        let mut incoming = Vec::new();
        for block in (0..old_block_count).map(Block::new) {
            for at in 0..self.phis(block).len() {
                let phi = self.blocks[block][at];
                if !self.dfg.blocks(phi).iter().any(|&from| is_split(from)) {
                    continue;
                }
                incoming.clear();
                for (value, from) in self.dfg.incoming(phi) {
                    match sources.get(&(from, block)) {
                        Some(pieces) => incoming.extend(pieces.iter().map(|&piece| (value, piece))),
                        None if is_split(from) => {}
                        None => incoming.push((value, from)),
                    }
                }
                self.dfg.set_incoming(phi, &incoming);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use crate::{Body, Builder, Edit, Op, Type, Types};

    #[test]
    fn phis_follow_a_split_block_and_a_replaced_value() {
        let mut body = Body::new(&[Type::I32]);
        let types = Types::default();
        let param = body.params[0];
        let entry = body.append_block();
        let mut b = Builder::new(&mut body, &types, entry);
        let frozen = b.inst(Op::Freeze, Type::I32, &[param]);
        let exit = b.new_block();
        b.jump(exit);
        b.start_block(exit);
        let phi = b.phi(Type::I32, &[(frozen, entry)]);
        b.ret(Some(phi));

        let split = |b: &mut Builder<'_>, _| {
            let next = b.new_block();
            b.jump(next);
            b.start_block(next);
            Ok::<_, Infallible>(Edit::Replace(param))
        };
        let Ok(()) = body.rewrite(&types, |dfg, inst| dfg[inst].op == Op::Freeze, split);

        let [first, middle, last] = body.order[..] else { panic!("expected three blocks") };
        assert_eq!((first, last), (entry, exit));
        assert_eq!(body.dfg.incoming(phi).collect::<Vec<_>>(), [(param, middle)]);
    }
}
