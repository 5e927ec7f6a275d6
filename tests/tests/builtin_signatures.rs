//! A builtin that is declared with any types at all compiles or is refused with its cause. Nothing
//! panics.

use spirv_llc::Options;
use spirv_llc::cli::testing::{is_broken_stage, verifying};

const NAMES: &str = "get_global_id fmax frexp upsample shuffle2 any dot dot_acc_sat bitfield_insert convert_int2_sat_rte \
    vload2 vstore_half2_rtz printf async_work_group_copy to_global get_fence barrier atomic_work_item_fence atomic_inc \
    atomic_cmpxchg atomic_fetch_sub_explicit atomic_compare_exchange_weak atomic_init read_imagef write_imagei \
    get_image_dim get_image_array_size __translate_sampler_initializer work_group_broadcast sub_group_clustered_rotate \
    work_group_reduce_xor intel_sub_group_block_read2 intel_sub_group_shuffle_up intel_sub_group_media_block_read \
    __read_pipe_2_bl ndrange_2D __enqueue_kernel_varargs __get_kernel_work_group_size_impl __spirv_Select __spirv_Load \
    __spirv_Store __spirv_PtrDiff __spirv_SpecConstant __spirv_SpecConstantComposite __spirv_AccessChain \
    __spirv_IAddCarry __spirv_ImageSampleExplicitLod __spirv_GetKernelMaxNumSubgroups __spirv_FNegate __spirv_ocl_nan \
    __spirv_CooperativeMatrixLoadKHR __spirv_BuiltInSubgroupEqMask";

const TYPES: [&str; 14] = [
    "i32",
    "i32",
    "i1",
    "i64",
    "i24",
    "float",
    "bfloat",
    "<2 x i32>",
    "<4 x float>",
    "ptr",
    "ptr addrspace(4)",
    "{ i32, i32 }",
    r#"target("spirv.Image", void, 1, 0, 0, 0, 0, 0, 0)"#,
    r#"target("spirv.CooperativeMatrixKHR", float, 3, 8, 8, 2)"#,
];

const TRIALS_PER_NAME: usize = 40;

#[test]
fn any_signature_compiles_or_is_refused() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut below = |bound: usize| random.usize(..bound);
    let mut compiled = 0;
    let mut refused = 0;
    for name in NAMES.split_whitespace().flat_map(|name| [name; TRIALS_PER_NAME]) {
        // Most overloads repeat a type, so draw from a few.
        let few = [TYPES[below(TYPES.len())], TYPES[below(TYPES.len())], "i32"];
        let result = if below(4) == 0 { "void" } else { few[below(3)] };
        let params: Vec<&str> = (0..below(5)).map(|_| few[below(3)]).collect();
        let args: Vec<String> = params.iter().map(|ty| format!("{ty} zeroinitializer")).collect();
        let symbol = format!("_Z{}{name}i", name.len());
        let params = params.join(", ");
        let args = args.join(", ");
        let source = format!(
            "target triple = \"spirv64\"\ndeclare {result} @{symbol}({params})\n\
             define void @f() {{\n  call {result} @{symbol}({args})\n  ret void\n}}\n"
        );
        match spirv_llc::compile(source.as_bytes(), &verifying(Options::default())) {
            Ok(_) => compiled += 1,
            Err(error) => {
                let message = error.to_string();
                assert!(!is_broken_stage(&error), "{source}\n{message}");
                let causes = [name, "needs the extension", "is not available for the type"];
                assert!(causes.iter().any(|cause| message.contains(cause)), "{source}\n{message}");
                refused += 1;
            }
        }
    }
    assert!(compiled > 20 && refused > 20, "{compiled} compiled and {refused} were refused");
}
