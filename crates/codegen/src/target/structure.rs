//! The merge instructions of a structured function: what the structurizer tells the selector.

use spirv_llc_ir::{Block, SecondaryMap};
use spirv_llc_mc_desc::{LoopControl, SelectionControl};

/// The construct that a block heads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Merge {
    Selection {
        merge: Block,
        control: SelectionControl,
    },
    Loop {
        merge: Block,
        continue_target: Block,
        control: LoopControl,
        /// The operand of a control that takes one, such as `PartialCount`.
        parameter: Option<u32>,
    },
    /// No construct: only a loop's control, as `OpLoopControlINTEL`.
    LoopHint {
        control: LoopControl,
        parameter: Option<u32>,
    },
}

/// Each block's merge instruction, if it has one.
pub(crate) type Structure = SecondaryMap<Block, Option<Merge>>;
