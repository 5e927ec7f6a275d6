//! The names of the stages, and the clock that times them.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

macro_rules! stages {
    ($($(#[$meta:meta])* $Variant:ident = $name:literal,)*) => {
        /// A step of the pipeline, in order.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
    /// With `--entry`: makes the entry points kernels, and all else internal.
    Entries = "entries",
    /// OpenCL: turns into traps, or reports, what is reached and not defined.
    UndefinedSymbols = "undefined-symbols",
    /// Turns `__spirv_AbortKHR` into its instruction or a trap.
    Aborts = "aborts",
    /// Vulkan: replaces the uses of `__spirv_BuiltIn*` variables.
    BuiltinVariables = "builtin-variables",
    /// Gives their types back to images and samplers that are passed as pointers.
    Handles = "handles",
    /// OpenCL: turns tables of distances into tables of pointers.
    RelativeTables = "relative-tables",
    /// OpenCL: turns functions' addresses into numbers, and indirect calls into switches.
    FunctionPointers = "function-pointers",
    /// Passes the spare arguments of variadic calls in a buffer.
    Variadics = "variadics",
    /// OpenCL: turns each cycle of the call graph into one function.
    Recursion = "recursion",
    /// OpenCL: puts `alloca`s of run-time size on a stack in private memory.
    SoftwareStack = "software-stack",
    /// OpenCL: rewrites the variables, aliases and constructors that SPIR-V cannot declare.
    Globals = "globals",
    /// With `--entry`: passes the addresses of writable variables down from the kernels.
    VariableTable = "variable-table",
    /// Vulkan: inlines the functions that pass pointers or handles, and drops those that nothing
    /// reaches.
    Inliner = "inliner",
    /// Vulkan: moves local variables from memory into values.
    Promotion = "promotion",
    /// Kernels on Vulkan: binds images and samplers, and rewrites their instructions.
    Images = "images",
    /// Kernels on Vulkan: copies a function for each set of objects that it is passed.
    Specialization = "specialization",
    /// Vulkan: makes a kernel's `printf` append a record to a buffer, and a shader's `DebugPrintf`.
    Printf = "printf",
    /// Vulkan: makes numbers of the pointers that cannot be traced.
    PointerForms = "pointer-forms",
    /// Vulkan: asks for NaNs, infinities and signed zeros where the IR needs them.
    StrictFloats = "strict-floats",
    /// OpenCL: removes the phis and selects of images and samplers.
    ImageChoices = "image-choices",
    /// Lowers the calls of `llvm.spv.*`.
    SpvIntrinsics = "spv-intrinsics",
    /// Vulkan: removes pointer casts and pointer arithmetic.
    LogicalAddressing = "logical-addressing",
    /// Vulkan: lowers the calls that only a geometry, mesh or task shader can make.
    StageInstructions = "stage-instructions",
    /// Carries traps up to the entry points.
    Traps = "traps",
    /// Looks builtins up and lowers their calls.
    Builtins = "builtins",
    /// Kernels on Vulkan: expands the builtins and the accesses that only OpenCL has.
    KernelBuiltins = "kernel-builtins",
    /// OpenCL: supplies the functions of C's and the compiler's libraries.
    Runtime = "runtime",
    /// OpenCL: turns `fp128` arithmetic into calls of the runtime library.
    QuadFloats = "quad-floats",
    /// Kernels on Vulkan: calls the maths library where Vulkan is less precise than OpenCL.
    Maths = "maths",
    /// Vulkan: computes in 32 bits the 64-bit arithmetic that needs no more.
    Narrowing = "narrowing",
    /// Expands what has no single SPIR-V instruction.
    Prepare = "prepare",
    /// Rewrites the types that the target lacks.
    Legalizer = "legalizer",
    /// OpenCL: keeps the unrolling hints of loops.
    LoopHints = "loop-hints",
    /// Orders the blocks of a function that has gained some.
    BlockOrder = "block-order",
    /// Vulkan: builds each vector in one step, and removes what is repeated or unused.
    CleanUp = "clean-up",
    /// Vulkan: structures control flow.
    Structurizer = "structurizer",
    /// Gives signatures and variables the types that legalized bodies expect.
    Signatures = "signatures",
    /// OpenCL: puts thunks behind the function pointers that need them.
    Thunks = "thunks",
    /// Finds the entry points, and gives kernels the parameters that the host can pass.
    EntryPoints = "entry-points",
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
        Self(is_running.then_some([const { AtomicU64::new(0) }; _]))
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
        let totals =
            self.0.into_iter().flatten().map(|nanos| Duration::from_nanos(nanos.into_inner()));
        Stage::ALL.iter().copied().zip(totals).filter(|total| !total.1.is_zero()).collect()
    }
}
