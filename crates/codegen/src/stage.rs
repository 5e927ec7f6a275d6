//! The names of the stages, and the clock that times them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

macro_rules! stages {
    ($($(#[$meta:meta])* $Variant:ident = $name:literal,)*) => {
        /// A step of the pipeline, in order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Stage {
            $($(#[$meta])* $Variant,)*
        }

        impl Stage {
            /// Every stage, in order.
            pub const ALL: &[Self] = &[$(Self::$Variant,)*];

            /// Its name on the command line.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$Variant => $name,)*
                }
            }
        }
    };
}

stages! {
    /// Decodes function bodies.
    Reader = "reader",
    /// Checks what the later stages trust.
    Verifier = "verifier",
    /// Orders blocks and turns constant expressions into instructions.
    Regularizer = "regularizer",
    /// Shaders only: inlines, promotes and removes pointer arithmetic.
    LogicalAddressing = "logical-addressing",
    /// Looks builtins up and lowers their calls.
    Builtins = "builtins",
    /// Expands what has no single SPIR-V instruction.
    Prepare = "prepare",
    /// Rewrites the types that the target lacks.
    Legalizer = "legalizer",
    /// Shaders only: structures control flow.
    Structurizer = "structurizer",
    /// Solves each pointer's SPIR-V type.
    PointeeTypes = "pointee-types",
    /// Turns instructions into words.
    Selector = "selector",
    /// Interns types and constants, and gives the final ids.
    Merge = "merge",
}

impl Stage {
    /// Whether it leaves IR that can be printed.
    pub const fn produces_ir(self) -> bool {
        !matches!(self, Self::Verifier | Self::PointeeTypes | Self::Selector | Self::Merge)
    }
}

/// The time spent in each stage, summed over threads.
pub(crate) struct Clock(Option<[AtomicU64; Stage::ALL.len()]>);

impl Clock {
    pub(crate) fn new(is_running: bool) -> Self {
        Self(is_running.then(Default::default))
    }

    pub(crate) fn time<T>(&self, stage: Stage, work: impl FnOnce() -> T) -> T {
        let started = self.0.as_ref().map(|nanos| (&nanos[stage as usize], Instant::now()));
        let result = work();
        if let Some((nanos, start)) = started {
            nanos.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        }
        result
    }

    /// The stages that ran.
    pub(crate) fn finish(self) -> Vec<(Stage, Duration)> {
        let totals = self.0.into_iter().flatten().map(|nanos| Duration::from_nanos(nanos.into_inner()));
        Stage::ALL.iter().copied().zip(totals).filter(|total| !total.1.is_zero()).collect()
    }
}
