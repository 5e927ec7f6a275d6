import struct

import pytest

import spirv_llc

CONSTANTS = """
declare spir_func i32 @_Z20__spirv_SpecConstantii(i32, i32)
declare spir_func float @_Z20__spirv_SpecConstantif(i32, float)
define spir_kernel void @k(ptr addrspace(1) %i, ptr addrspace(1) %f) {
  %a = call spir_func i32 @_Z20__spirv_SpecConstantii(i32 7, i32 1)
  %b = call spir_func float @_Z20__spirv_SpecConstantif(i32 8, float 1.0)
  store i32 %a, ptr addrspace(1) %i
  store float %b, ptr addrspace(1) %f
  ret void
}
"""


def test_bitcode_is_bytes_that_compile_again(saxpy):
    bitcode = spirv_llc.reverse(bytes(spirv_llc.compile(saxpy)), llvm_version=15)
    assert bitcode.startswith(b"BC\xc0\xde")
    assert "OpFMul" in spirv_llc.compile(bitcode).assembly()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "@_Z13get_global_idj("),
        ({"builtins": "SPV-IR"}, "@_Z33__spirv_BuiltInGlobalInvocationIdi("),
        ({"builtins": "SPV-IR-variables"}, "@__spirv_BuiltInGlobalInvocationId ="),
        ({"kernel_argument_names": True}, "!kernel_arg_name"),
    ],
)
def test_text_follows_the_options(saxpy, options, expected):
    assert expected in spirv_llc.reverse(spirv_llc.compile(saxpy), text=True, **options)


def test_constants_are_given_as_integers_or_bytes():
    module = spirv_llc.compile(CONSTANTS)
    text = spirv_llc.reverse(module, text=True, specializations={7: -5, 8: struct.pack("f", 2.5)})
    assert "store i32 -5," in text
    assert "store float 2.5" in text
    with pytest.raises(TypeError, match=r"struct\.pack"):
        spirv_llc.reverse(module, specializations={8: 2.5})


def test_refusals(saxpy):
    with pytest.raises(spirv_llc.InvalidInputError, match="not a SPIR-V binary"):
        spirv_llc.reverse(saxpy)
    with pytest.raises(spirv_llc.Error, match=r"1\.4"):
        spirv_llc.reverse(spirv_llc.compile(saxpy), max_version="1.2")
    with pytest.raises(ValueError, match="llvm_version"):
        spirv_llc.reverse(b"", llvm_version=14)
