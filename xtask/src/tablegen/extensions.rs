//! `docs/reference/extensions.md`: what the compiler does with each extension.

use std::collections::BTreeSet;
use std::fmt::Write;

use anyhow::{Result, ensure};

use self::Without::{Dropped, Emulated, Refused};
use super::grammar::Grammar;

/// What becomes of a feature when its extension is not allowed.
enum Without {
    Emulated(&'static str),
    Dropped,
    Refused,
}

/// Extensions without their `SPV_`, what they are used for, and what happens without them.
type Row = (&'static str, &'static str, Without);

const LOOP: Without = Emulated("a compare-and-swap loop, in kernels");

#[rustfmt::skip]
const KERNELS: &[Row] = &[
    ("ALTERA_arbitrary_precision_fixed_point INTEL_arbitrary_precision_fixed_point", "`__spirv_Fixed*` builtins", Refused),
    ("ALTERA_arbitrary_precision_floating_point INTEL_arbitrary_precision_floating_point", "`__spirv_ArbitraryFloat*` builtins", Refused),
    ("ALTERA_arbitrary_precision_integers INTEL_arbitrary_precision_integers", "scalar integers of any width up to 64", Emulated("wider integers")),
    ("ALTERA_blocking_pipes INTEL_blocking_pipes", "blocking pipe builtins", Refused),
    ("AMD_weak_linkage", "`weak` and `weak_odr`", Emulated("an export, which a linker refuses to replace")),
    ("EXT_arithmetic_fence", "`llvm.arithmetic.fence`", Dropped),
    ("EXT_optnone INTEL_optnone", "`optnone`", Dropped),
    ("EXT_relaxed_printf_string_address_space", "`printf` formats in any memory", Emulated("a copy in constant memory, of a constant format")),
    ("EXT_shader_atomic_float_add", "atomic sums of `float` and `double`", LOOP),
    ("EXT_shader_atomic_float16_add", "atomic sums of `half`", LOOP),
    ("EXT_shader_atomic_float_min_max", "atomic minima and maxima of floats", LOOP),
    ("INTEL_16bit_atomics", "atomics on `i16` and `bfloat`", LOOP),
    ("INTEL_2d_block_io", "2D block builtins", Refused),
    ("INTEL_bfloat16_arithmetic", "arithmetic on `bfloat`", Emulated("`float` arithmetic")),
    ("INTEL_bfloat16_conversion", "conversion builtins", Emulated("integer arithmetic")),
    ("INTEL_bindless_images", "builtins that make images from handles", Refused),
    ("INTEL_cache_controls", "cache controls in metadata and annotations. A pointer keeps its first for loads and its first for stores, since `spirv-val` refuses more", Dropped),
    ("INTEL_float_controls2", "rounding and floating-point modes in `!spirv.ExecutionMode`", Refused),
    ("INTEL_fp_fast_math_mode", "`contract` and `reassoc` on an instruction", Dropped),
    ("INTEL_fp_max_error", "`!fpmath`; the bounds of [`llvm.fpbuiltin`](floating-point.md#llvmfpbuiltin), which hold without it too", Dropped),
    ("INTEL_function_pointers", "addresses of functions, indirect calls, `\"referenced-indirectly\"`, and `llvm.global_ctors` as an array", Emulated("[numbers and switches](../guides/whole-programs.md#calls), within one module")),
    ("INTEL_global_variable_fpga_decorations", "`ImplementInRegisterMap` in `!spirv.Decorations`. `InitMode` is left out, since SPIRV-Tools cannot parse it", Dropped),
    ("INTEL_global_variable_host_access INTEL_global_variable_decorations", "`HostAccess` in `!spirv.Decorations`, under either number. The second is the first's draft, which DPC++ uses", Dropped),
    ("INTEL_inline_assembly", "inline assembly. An empty one needs no extension", Refused),
    ("INTEL_int4", "`i4`", Emulated("`i8`")),
    ("INTEL_joint_matrix", "checked and prefetching cooperative-matrix builtins", Refused),
    ("INTEL_kernel_attributes", "`!max_work_group_size`, `!max_global_work_dim`, `!num_simd_work_items`, `!no_global_work_offset`", Dropped),
    ("INTEL_long_composites", "structs of more than 16,383 members, and constants past one instruction. A variable's long array is nested either way", Refused),
    ("INTEL_media_block_io", "media block builtins", Refused),
    ("INTEL_memory_access_aliasing", "`!alias.scope` and `!noalias`", Dropped),
    ("INTEL_predicated_io", "predicated load and store builtins", Emulated("a branch")),
    ("INTEL_split_barrier", "split barrier builtins", Emulated("a whole barrier at the wait")),
    ("INTEL_subgroup_buffer_prefetch", "block prefetch builtins", Dropped),
    ("INTEL_subgroup_matrix_multiply_accumulate", "its builtin", Refused),
    ("INTEL_subgroups", "shuffles and block access", Emulated("core shuffles, loads and stores, except on images")),
    ("INTEL_tensor_float32_conversion", "its builtin", Emulated("integer arithmetic")),
    ("INTEL_ternary_bitwise_function", "its builtin", Emulated("bitwise instructions")),
    ("INTEL_unstructured_loop_controls", "unrolling hints on any loop", Emulated("`OpLoopMerge`, on a loop with one latch and one exit")),
    ("INTEL_usm_storage_classes", "address spaces 5 and 6", Emulated("global memory")),
    ("INTEL_variable_length_array", "`alloca` of variable length, `llvm.stacksave` and `llvm.stackrestore`", Emulated("[a stack](../guides/whole-programs.md#the-stack) in private memory")),
    ("KHR_abort", "`__spirv_AbortKHR`", Emulated("a trap, without the message")),
    ("KHR_bfloat16", "the type `bfloat`", Emulated("`i16`")),
    ("KHR_bit_instructions", "`llvm.bitreverse` and bit-field builtins", Emulated("shifts and masks")),
    ("KHR_cooperative_matrix", "cooperative matrices", Refused),
    ("KHR_expect_assume", "`llvm.assume` and `llvm.expect`", Dropped),
    ("KHR_float_controls", "denormal and rounding modes in `!spirv.ExecutionMode`, below SPIR-V 1.4; [a shader's own modes](floating-point.md#shaders), which are dropped without it", Refused),
    ("KHR_float_controls2", "fast-math flags and defaults: see [Floating point](floating-point.md)", Emulated("`ContractionOff` and the core flags")),
    ("KHR_fma", "`__spirv_FmaKHR`; a shader's `llvm.fma`", Emulated("OpenCL's `fma`, or a helper")),
    ("KHR_integer_dot_product", "dot-product builtins, below SPIR-V 1.6", Emulated("products and sums")),
    ("KHR_linkonce_odr", "`linkonce_odr`", Emulated("an export")),
    ("KHR_no_integer_wrap_decoration", "`nsw` and `nuw`, below SPIR-V 1.4", Dropped),
    ("KHR_non_semantic_info", "[debug info](../guides/debug-info.md) in a non-semantic set, and a shader's `printf`, below SPIR-V 1.6", Refused),
    ("KHR_shader_clock", "clock builtins and `llvm.readcyclecounter`, which otherwise gives 0", Refused),
    ("KHR_subgroup_rotate", "rotation builtins", Emulated("a shuffle")),
    ("KHR_uniform_group_instructions", "bitwise, logical and product reductions", Emulated("other reductions, except for a work-group's product")),
    ("NV_shader_atomic_fp16_vector", "atomics on two or four lanes of `half`", LOOP),
];

#[rustfmt::skip]
const SHADERS: &[Row] = &[
    ("EXT_demote_to_helper_invocation", "`discard`, below SPIR-V 1.6", Emulated("an instruction that ends the invocation")),
    ("EXT_descriptor_indexing", "arrays of resources with no length or a non-uniform index, below SPIR-V 1.5", Refused),
    ("EXT_mesh_shader", "[mesh and task shaders](shader-stages.md)", Refused),
    ("EXT_shader_image_int64", "images of 64-bit integers", Refused),
    ("EXT_shader_stencil_export", "the output `FragStencilRefEXT`", Refused),
    ("KHR_16bit_storage KHR_8bit_storage", "narrow members of buffers, below SPIR-V 1.3 and 1.5", Refused),
    ("KHR_maximal_reconvergence", "`\"enable-maximal-reconvergence\"`", Dropped),
    ("KHR_physical_storage_buffer", "device addresses, below SPIR-V 1.5", Refused),
    ("KHR_storage_buffer_storage_class", "storage buffers, below SPIR-V 1.3", Refused),
];

const INTRODUCTION: &str = "\
<!-- Generated by `cargo xtask gen` from xtask/src/tablegen/extensions.rs. Do not edit. -->
# Extensions

`--spirv-ext` allows an extension, and a module declares it only if it uses it. An extension in the first two tables is
native when it is allowed. When it is not, its feature is *emulated* in core SPIR-V, *dropped* as a hint, or *refused* with
an error that names the flag.

`--avoid-spirv-capabilities` steers the choices: of several capabilities that enable an instruction, an avoided one is the
last taken, and a hint, a float control or an atomic that has a fallback does without it. A capability that nothing can
replace is still declared. On Vulkan, `Int8`, `Int16` and `Int64` are [emulated](../guides/small-devices.md#emulation).
";

const OTHERS: &str = "
## Only accepted

No IR is translated to the instructions of these. One is declared only where the input names one of its decorations,
execution modes or builtin variables by number.

";

const LINE_WIDTH: usize = 120;

pub(super) fn render(grammar: &Grammar) -> Result<String> {
    let mut page = INTRODUCTION.to_owned();
    let mut others: BTreeSet<&str> = grammar.extensions.iter().map(String::as_str).collect();
    for (title, rows) in [("Kernels", KERNELS), ("Shaders", SHADERS)] {
        write!(page, "\n## {title}\n\n| Extension | Used for | Without it |\n|---|---|---|\n")?;
        for (names, purpose, without) in rows {
            let names: Vec<String> = names.split(' ').map(|name| format!("SPV_{name}")).collect();
            for name in &names {
                ensure!(
                    others.remove(name.as_str()),
                    "{name} is not an extension, or has two rows"
                );
            }
            let without = match without {
                Emulated(means) => &format!("emulated: {means}"),
                Dropped => "dropped",
                Refused => "refused",
            };
            writeln!(page, "| `{}` | {purpose} | {without} |", names.join("`, `"))?;
        }
    }

    page += OTHERS;
    let mut line = String::new();
    for name in others {
        if line.len() + name.len() + "``,".len() > LINE_WIDTH {
            writeln!(page, "{}", std::mem::take(&mut line).trim_end())?;
        }
        write!(line, "`{name}`, ")?;
    }
    writeln!(page, "{}.", line.trim_end_matches([',', ' ']))?;
    Ok(page)
}
