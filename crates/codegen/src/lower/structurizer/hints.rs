//! The source's wishes for a loop or a branch, such as `[unroll]` and `[flatten]`.

use spirv_llc_ir::{AttachmentKind, Body, Value};
use spirv_llc_mc_desc::{LoopControl, SelectionControl, Version};

use crate::lower::context::Context;

/// How many of a loop's properties are searched for a hint. Any number of loops may share one list.
const MAX_PROPERTIES: usize = 64;

pub(super) fn selection_control(
    cx: Context<'_>,
    body: &Body,
    terminator: Value,
) -> SelectionControl {
    // The numbers of HLSL's `[branch]` and `[flatten]`.
    const BRANCH: u64 = 1;
    const FLATTEN: u64 = 2;
    let hint = body.attachment(terminator, AttachmentKind::ControlFlowHint);
    match hint.and_then(|hint| cx.module.metadata.int_at(hint, 1)) {
        Some(BRANCH) => SelectionControl::DontFlatten,
        Some(FLATTEN) => SelectionControl::Flatten,
        _ => SelectionControl::None,
    }
}

pub(super) struct LoopHint {
    pub(super) control: LoopControl,
    /// The operand of a control that has one.
    pub(super) parameter: Option<u32>,
}

impl LoopHint {
    pub(super) fn plain(control: LoopControl) -> Self {
        Self { control, parameter: None }
    }
}

/// What the branch that closes a loop asks for, if anything.
pub(super) fn loop_control(cx: Context<'_>, body: &Body, latch: Value) -> Option<LoopHint> {
    let metadata = &cx.module.metadata;
    let properties = metadata.tuple(body.attachment(latch, AttachmentKind::Loop)?);
    properties.iter().take(MAX_PROPERTIES).flatten().find_map(|&property| {
        let count = metadata.int_at(property, 1).and_then(|count| u32::try_from(count).ok());
        match (metadata.string_at(property, 0)?.strip_prefix("llvm.loop.unroll.")?, count) {
            ("disable", _) | ("count", Some(1)) => Some(LoopHint::plain(LoopControl::DontUnroll)),
            ("count", Some(2..)) if cx.target.max_version() >= Version::V1_4 => {
                Some(LoopHint { control: LoopControl::PartialCount, parameter: count })
            }
            ("enable" | "full" | "count", _) => Some(LoopHint::plain(LoopControl::Unroll)),
            _ => None,
        }
    })
}
