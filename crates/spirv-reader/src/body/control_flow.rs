//! Blocks, branches and phis. Of structured control flow, only the hints for loops are kept.

use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};
use spirv_llc_ir::{AttachmentKind, Block, Md, Op, Type, Value};
use spirv_llc_mc_desc::{LoopControl, Opcode};

use super::Decoder;
use super::operands::Values;
use crate::Result;
use crate::context::{distinct_tuple, int_node, string_node, tuple};

/// The `!llvm.loop` nodes that wait for their branches.
#[derive(Default)]
pub(super) struct LoopHints {
    /// By header. Any later branch to it closes its loop.
    of_headers: HashMap<Block, Md>,
    of_next_branch: Option<Md>,
}

impl Decoder<'_> {
    pub(super) fn phi(&mut self) -> Result<Value> {
        let (pairs, odd) = self.inst.args.as_chunks::<2>();
        self.inst.ensure(odd.is_empty())?;
        let mut incoming = SmallVec::<[(Value, Block); 4]>::new();
        for &[value, block] in pairs {
            incoming.push((self.value(value)?, self.block_of(block)?));
        }
        let ty = self.result;
        Ok(self.b().phi(ty, &incoming))
    }

    pub(super) fn control_flow(&mut self) -> Result<()> {
        use Opcode as O;
        let inst = self.inst;
        let (op, operands): (Op, Values) = match inst.opcode {
            O::Label => {
                self.block = self.block_of(inst.result)?;
                self.body.order.push(self.block);
                self.forget_line();
                return Ok(());
            }
            _ if self.body.order.is_empty() => return Err(inst.invalid("is outside any block")),
            O::LoopMerge => {
                let hint = self.loop_hint(inst.rest(2));
                self.loops.of_headers.extend(hint.map(|hint| (self.block, hint)));
                return Ok(());
            }
            O::LoopControlINTEL => {
                self.loops.of_next_branch = self.loop_hint(inst.args);
                return Ok(());
            }
            O::Branch => (Op::Jump(self.block_of(inst.take::<1>()?[0])?), smallvec![]),
            O::BranchConditional => {
                let [condition, if_true, if_false] = inst.take()?;
                let targets = [self.block_of(if_true)?, self.block_of(if_false)?];
                (Op::Branch(targets), smallvec![self.value(condition)?])
            }
            O::Switch => self.switch()?,
            O::Return => (Op::Return, smallvec![]),
            O::ReturnValue => (Op::Return, Values::from_slice(&self.operands::<1>()?)),
            _ => (Op::Unreachable, smallvec![]),
        };
        let terminator = self.b().inst(op, Type::VOID, &operands);

        let of_header = |block| self.loops.of_headers.get(block).copied();
        let closed = self.body.dfg.blocks(terminator).iter().find_map(of_header);
        if let Some(hint) = self.loops.of_next_branch.take().or(closed) {
            self.body.attach(terminator, AttachmentKind::Loop, hint);
        }
        Ok(())
    }

    fn switch(&mut self) -> Result<(Op, Values)> {
        let inst = self.inst;
        let [selector, default] = inst.take()?;
        let selector = self.value(selector)?;
        let ty = self.ty(selector);
        let width = ty.int_bits().filter(|_| ty.is_int()).ok_or_else(|| inst.misfit())?;
        let literal_words = width.div_ceil(32) as usize;
        let cases = inst.rest(2).chunks_exact(literal_words + 1);
        inst.ensure(cases.remainder().is_empty())?;

        let mut targets = vec![self.block_of(default)?];
        let mut operands: Values = smallvec![selector];
        for case in cases {
            let (literal, label) = case.split_at(literal_words);
            targets.push(self.block_of(label[0])?);
            operands.push(match *literal {
                [word] => self.b().constant(ty, word.into()),
                _ => self.b().big(ty, &num_bigint::BigUint::from_slice(literal)),
            });
        }
        Ok((Op::Switch(self.body.dfg.block_list(targets)), operands))
    }

    /// The node for a `LoopControl` and its parameters, if it says how to unroll.
    fn loop_hint(&self, words: &[u32]) -> Option<Md> {
        let metadata = &self.module.metadata;
        let control = LoopControl(*words.first()?);
        let (name, count) = if control.contains(LoopControl::DontUnroll) {
            ("llvm.loop.unroll.disable", None)
        } else if control.contains(LoopControl::PartialCount) {
            // Parameters are in the order of their bits.
            let earlier = LoopControl::KIND.enumerants_in(control.0 % LoopControl::PartialCount.0);
            let skipped: usize = earlier.map(|bit| bit.parameters().len()).sum();
            ("llvm.loop.unroll.count", Some(*words.get(1 + skipped)?))
        } else if control.contains(LoopControl::Unroll) {
            ("llvm.loop.unroll.enable", None)
        } else {
            return None;
        };
        let count = count.map(|count| int_node(metadata, count));
        let property = tuple(metadata, [string_node(metadata, name)].into_iter().chain(count));
        Some(distinct_tuple(metadata, [property]))
    }
}
