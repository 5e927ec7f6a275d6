//! Phis, merge instructions and terminators.

use spirv_llc_ir::{Block, Dfg, Op, SecondaryMap, Type, Value};
use spirv_llc_mc_desc::Opcode;

use super::operands::Words;
use super::{Selected, Selector};
use crate::emit::fragment::Ref;
use crate::target::structure::Merge;

/// A phi's operands may come later than it does, so they are filled in at the end of the function.
#[derive(Default)]
pub(super) struct Phis {
    /// Each phi, with the position of its first operand.
    unfilled: Vec<(Value, usize)>,
    /// The entries of the phis of pointers, in the order of the phis.
    pointer_edges: Vec<PointerEdge>,
    /// The first and the last of those that leave each block.
    leaving: SecondaryMap<Block, Option<[u32; 2]>>,
}

struct PointerEdge {
    phi: Value,
    pointer: Value,
    /// The pointer, cast in the block that the edge leaves to the phi's pointee.
    passed: Ref,
    /// The next edge that leaves the same block.
    next: Option<u32>,
}

impl Phis {
    pub(super) fn add_pointer_edges(&mut self, dfg: &Dfg, phi: Value) {
        for (pointer, from) in dfg.incoming(phi) {
            let edge = self.pointer_edges.len() as u32;
            match &mut self.leaving[from] {
                Some([_, last]) => {
                    self.pointer_edges[std::mem::replace(last, edge) as usize].next = Some(edge)
                }
                none => *none = Some([edge; 2]),
            }
            self.pointer_edges.push(PointerEdge { phi, pointer, passed: Ref::NONE, next: None });
        }
    }
}

impl Selector<'_, '_> {
    pub(super) fn phi(&mut self, inst: Value) -> Selected {
        let (ty, pointee) = match self.dfg.ty(inst).address_space() {
            Some(space) => (self.out.pointer_type(self.solved(inst), space), self.solved(inst)),
            None => (self.out.ty(self.dfg.ty(inst)), Type::VOID),
        };
        let blocks = self.dfg.blocks(inst);
        let mut words = Words::from_elem(0, 2 * blocks.len());
        for ([_value, label], &from) in words.as_chunks_mut().0.iter_mut().zip(blocks) {
            *label = self.label(from);
        }
        let start = self.out.code.words().len();
        let id = self.out.define_core(Opcode::Phi, ty, &words);
        if self.out.code.words().len() == start {
            return self.refuse("a phi has more predecessors than one SPIR-V instruction can list");
        }
        // The operands follow the opcode, the type and the result.
        self.phis.unfilled.push((inst, start + 3));
        Selected { id, pointee }
    }

    pub(super) fn fill_phis(&mut self) {
        let dfg = self.dfg;
        let Phis { unfilled, pointer_edges, .. } = std::mem::take(&mut self.phis);
        let mut passed = pointer_edges.iter().map(|edge| edge.passed);
        for (phi, start) in unfilled {
            for (index, &value) in dfg.operands(phi).iter().enumerate() {
                let cast = if dfg.ty(phi).is_pointer() { passed.next() } else { None };
                self.out.code.words_mut()[start + 2 * index] =
                    cast.unwrap_or_else(|| self.value(value)).into();
            }
        }
    }

    pub(super) fn terminator(&mut self, inst: Value) -> Selected {
        // Nothing may precede a phi, so the pointers that this block passes to phis are cast here.
        let mut pending = self.phis.leaving[self.block].map(|[first, _]| first);
        while let Some(edge) = pending {
            let PointerEdge { phi, pointer, next, .. } = self.phis.pointer_edges[edge as usize];
            self.phis.pointer_edges[edge as usize].passed = self.pointer(pointer, self.solved(phi));
            pending = next;
        }

        // A merge instruction must stand right before its branch.
        self.merge_instruction();
        let dfg = self.dfg;
        match (dfg[inst].op, dfg.operands(inst)) {
            (Op::Jump(target), _) => self.out.code.push(Opcode::Branch, &[self.label(target)]),
            // SPIR-V 1.6 wants two different targets.
            (Op::Branch([target, other]), _)
                if target == other
                    && !matches!(self.structure[self.block], Some(Merge::Selection { .. })) =>
            {
                self.out.code.push(Opcode::Branch, &[self.label(target)]);
            }
            (Op::Branch([if_true, if_false]), &[condition]) => {
                let words =
                    [self.value(condition).into(), self.label(if_true), self.label(if_false)];
                self.out.code.push(Opcode::BranchConditional, &words);
            }
            (Op::Switch(targets), [selector, cases @ ..]) => {
                self.switch(*selector, cases, &dfg[targets])
            }
            (Op::Return, &[result]) => {
                let signature =
                    self.types.as_function(self.program.pointees.signature(self.function));
                let result = self
                    .value_as(result, signature.map_or(Type::VOID, |signature| signature.result));
                self.out.code.push(Opcode::ReturnValue, &[result.into()]);
            }
            (Op::Return, _) => self.out.code.push(Opcode::Return, &[]),
            _ if self.follows_spirv_terminator() => {}
            _ => self.out.code.push(Opcode::Unreachable, &[]),
        }
        Selected::NONE
    }

    fn merge_instruction(&mut self) {
        match self.structure[self.block] {
            Some(Merge::Selection { merge, control }) => {
                self.out.emit(Opcode::SelectionMerge, &[self.label(merge), control.0]);
            }
            Some(Merge::Loop { merge, continue_target, control, parameter }) => {
                let mut words =
                    Words::from_slice(&[self.label(merge), self.label(continue_target), control.0]);
                words.extend(parameter.map(|parameter| self.out.literal(parameter)));
                self.out.emit(Opcode::LoopMerge, &words);
            }
            Some(Merge::LoopHint { control, parameter }) => {
                let mut words = Words::from_slice(&[control.0]);
                words.extend(parameter.map(|parameter| self.out.literal(parameter)));
                self.out.emit(Opcode::LoopControlINTEL, &words);
            }
            None => {}
        }
    }

    fn switch(&mut self, selector: Value, cases: &[Value], targets: &[Block]) {
        let is_wide = self.dfg.ty(selector).int_bits() > Some(32);
        let mut words = Words::from_slice(&[self.value(selector).into(), self.label(targets[0])]);
        for (&case, &target) in cases.iter().zip(&targets[1..]) {
            let Some(number) =
                self.dfg.as_unsigned(case).filter(|_| self.dfg.ty(case).int_bits() <= Some(64))
            else {
                self.refuse("a switch is wider than 64 bits");
                return;
            };
            words.push(self.out.literal(number as u32));
            words.extend(is_wide.then(|| self.out.literal((number >> 32) as u32)));
            words.push(self.label(target));
        }
        self.out.code.push(Opcode::Switch, &words);
    }
}
