//! The choices that one compilation is given.

use std::num::NonZeroUsize;

use spirv_llc_target_info::Subtarget;

use crate::Stage;

/// How to compile a module.
#[derive(Clone, Debug)]
pub struct Options {
    /// What the output may use.
    pub target: Subtarget,
    /// The most threads to use; `None` for one a core. The output does not depend on it.
    pub threads: Option<NonZeroUsize>,
    /// Whether to measure each stage.
    pub time_stages: bool,
    /// The stages after which to print each function.
    pub print_after: Vec<Stage>,
}

impl Options {
    /// `llc`'s defaults for a target.
    pub fn new(target: Subtarget) -> Self {
        Self { target, threads: None, time_stages: false, print_after: Vec::new() }
    }
}
