import pickle

import pytest

import spirv_llc

UNSUPPORTED = """
define spir_kernel void @k() !dbg !3 {
  call void asm "nop", ""(), !dbg !5
  ret void
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_OpenCL, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "k.cl", directory: "")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "k", file: !1, line: 1, type: !4, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 7, column: 3, scope: !3)
"""


def refusal(data, **options):
    with pytest.raises(spirv_llc.Error) as caught:
        spirv_llc.compile(data, **options)
    return caught.value


def test_a_syntax_error_has_its_input_and_its_place():
    error = refusal({"good.ll": "", "bad.ll": "define void @f() {\n  return\n}"})
    (diagnostic,) = error.diagnostics
    assert isinstance(error, spirv_llc.InvalidInputError)
    assert (diagnostic.input, diagnostic.line, diagnostic.column) == ("bad.ll", 2, 3)
    assert str(error).startswith("bad.ll:2:3: error: ")
    assert diagnostic.message in str(error)


def test_an_input_is_named_by_its_path_or_its_index(tmp_path):
    path = tmp_path / "bad.ll"
    path.write_text("nonsense")
    assert refusal(path).diagnostics[0].input == str(path)
    assert refusal(["", "nonsense"]).diagnostics[0].input == "<input 1>"


def test_an_unsupported_instruction_has_its_function_and_its_source():
    error = refusal(UNSUPPORTED)
    (diagnostic,) = error.diagnostics
    assert isinstance(error, spirv_llc.UnsupportedError)
    assert diagnostic.function == "k"
    assert "asm" in diagnostic.instruction
    assert diagnostic.source == spirv_llc.SourceLocation("k.cl", 7, 3)


def test_a_foreign_triple_is_a_target_error_with_advice():
    error = refusal('target triple = "x86_64-unknown-linux-gnu"')
    assert isinstance(error, spirv_llc.TargetError)
    assert "-mtriple" in error.diagnostics[0].help


def test_a_limit_has_its_own_class():
    nested = "[1 x " * 5000 + "i8" + "]" * 5000
    assert isinstance(refusal(f"@g = external global {nested}"), spirv_llc.LimitExceededError)


def test_an_error_can_cross_to_another_process():
    error = refusal(UNSUPPORTED)
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.diagnostics) == (type(error), str(error), error.diagnostics)


def test_mistakes_of_the_caller_are_pythons_own_errors(tmp_path):
    with pytest.raises(TypeError, match="not int"):
        spirv_llc.compile(3)
    with pytest.raises(FileNotFoundError):
        spirv_llc.compile(tmp_path / "missing.ll")
    with pytest.raises(ValueError, match="zero"):
        spirv_llc.compile("", threads=0)
