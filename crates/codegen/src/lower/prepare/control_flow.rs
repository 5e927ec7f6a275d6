//! Traps, and switches past SPIR-V's limit.

use spirv_llc_ir::{Access, Align, Edit, Flags, FlowBuilder, FunctionData, Op, Type, Value};

use super::expander::Expander;

/// SPIR-V's universal limit.
pub(super) const MAX_SWITCH_CASES: usize = 16_383;

impl Expander<'_, '_> {
    /// Stops the invocation. `OpUnreachable` would not: it lets a driver delete the check that led
    /// here.
    ///
    /// An entry point returns. Any other function that still has a trap was called from outside the
    /// module or through a pointer. It has no way to stop its caller, so it never returns.
    pub(super) fn trap(&mut self, function: &FunctionData) -> Edit {
        if function.is_kernel() || function.attributes.string("hlsl.shader").is_some() {
            let result = self
                .types
                .as_function(function.signature)
                .map_or(Type::VOID, |signature| signature.result);
            let result = (result != Type::VOID).then(|| self.zero(result));
            self.ret(result);
            self.start_dead_block();
        } else {
            // The volatile store keeps a driver from assuming that the loop ends.
            let variable = self.alloca(Type::I32);
            let zero = self.i32(0);
            let store = Op::Store(Access::plain(Align::covering(4)));
            self.forever(|e| {
                e.flagged(store, Type::VOID, Flags::VOLATILE, &[zero, variable]);
            });
        }
        Edit::Remove
    }

    /// Makes a chain of switches, each the default of the one before.
    pub(super) fn split_switch(&mut self, switch: Value) -> Edit {
        let operands = self.operands(switch);
        let targets = self.body.dfg.blocks(switch).to_vec();
        let mut parts = operands[1..]
            .chunks(MAX_SWITCH_CASES)
            .zip(targets[1..].chunks(MAX_SWITCH_CASES))
            .peekable();
        while let Some((cases, case_targets)) = parts.next() {
            let next = parts.peek().map(|_| self.new_block());
            let blocks = self
                .body
                .dfg
                .block_list([next.unwrap_or(targets[0])].iter().chain(case_targets).copied());
            self.inst(Op::Switch(blocks), Type::VOID, &[&operands[..1], cases].concat());
            if let Some(next) = next {
                self.start_block(next);
            }
        }
        Edit::Remove
    }
}
