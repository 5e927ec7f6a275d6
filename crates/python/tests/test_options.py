"""Each keyword does what its flag does."""

import subprocess
import sys

import pytest

import spirv_llc

VULKAN = "spirv1.6-unknown-vulkan1.3-compute"
KERNEL = """
target triple = "spirv64"
define spir_kernel void @k(ptr addrspace(1) %p, float %x) #0 !kernel_arg_type !0 !dbg !4 {
  %old = atomicrmw fadd ptr addrspace(1) %p, float %x monotonic, !dbg !6
  %wide = load i64, ptr addrspace(1) %p
  %twice = shl i64 %wide, 1
  store i64 %twice, ptr addrspace(1) %p
  ret void
}
define void @other(ptr %out, i32 %n) {
  %room = alloca i32, i32 %n
  store volatile i32 %n, ptr %room
  ret void
}
attributes #0 = { "tuning"="fast" }
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!3}
!0 = !{!"float*", !"float"}
!1 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "k.cl", directory: "/src")
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = distinct !DISubprogram(name: "k", file: !2, line: 1, type: !5, unit: !1)
!5 = !DISubroutineType(types: !{})
!6 = !DILocation(line: 2, column: 3, scope: !4)
"""
ATOMICS = "SPV_EXT_shader_atomic_float_add"
ON_VULKAN = {"target": VULKAN}

# The options to start from, one more keyword, and the flags that say both.
CASES = [
    ({}, {"target": "spirv32"}, "-mtriple=spirv32"),
    ({}, {"dialect": "llvm-spirv"}, "--dialect=llvm-spirv --spirv-debug-info-version=none"),
    ({}, {"max_version": "1.2"}, "--spirv-max-version=1.2"),
    ({}, {"extensions": ATOMICS}, f"--spirv-ext=+{ATOMICS}"),
    ({}, {"extensions": ["all", f"-{ATOMICS}"]}, f"--spirv-ext=all,-{ATOMICS}"),
    ({}, {"entries": {"other"}}, "--entry=other"),
    ({}, {"stack_size": 256}, "--stack-size=256"),
    ({}, {"debug_info": "ocl-100"}, "--spirv-debug-info-version=ocl-100"),
    ({}, {"contraction": "fast"}, "--spirv-fp-contract=fast"),
    ({}, {"preserve_aux_data": True}, "--spirv-preserve-auxdata"),
    (
        {},
        {"kernel_argument_strings": True},
        "--preserve-ocl-kernel-arg-type-metadata-through-string",
    ),
    (ON_VULKAN, {"buffers": "addresses"}, f"-mtriple={VULKAN} --buffers=addresses"),
    (ON_VULKAN, {"omit_reflection": True}, f"-mtriple={VULKAN} --omit-reflection"),
    (
        ON_VULKAN,
        {"avoided_capabilities": ["Int64"]},
        f"-mtriple={VULKAN} --avoid-spirv-capabilities=Int64",
    ),
]


@pytest.mark.parametrize(("base", "keyword", "flags"), CASES, ids=[case[2] for case in CASES])
def test_a_keyword_changes_the_module_as_its_flag_does(base, keyword, flags):
    command = [sys.executable, "-m", "spirv_llc", "--filetype=obj", *flags.split()]
    expected = subprocess.run(command, input=KERNEL.encode(), capture_output=True, check=True)
    assert bytes(spirv_llc.compile(KERNEL, **base, **keyword)) == expected.stdout
    assert bytes(spirv_llc.compile(KERNEL, **base)) != expected.stdout


def test_unknown_intrinsics_are_imported_by_prefix():
    ir = "declare void @llvm.mine.op()\ndefine void @f() { call void @llvm.mine.op() ret void }"
    assert '"llvm.mine.op" Import' in spirv_llc.compile(ir, unknown_intrinsics="llvm.mi").assembly()
    with pytest.raises(spirv_llc.UnsupportedError):
        spirv_llc.compile(ir, unknown_intrinsics="llvm.yours")


@pytest.mark.parametrize(
    "keyword",
    ["target", "dialect", "max_version", "extensions", "avoided_capabilities", "debug_info"],
)
def test_a_wrong_value_names_its_keyword(keyword):
    with pytest.raises(ValueError, match=f"^{keyword}: .*nonsense"):
        spirv_llc.compile("", **{keyword: "nonsense"})
