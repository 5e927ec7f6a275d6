import doctest
import importlib.metadata
import sys
import threading
import time

import spirv_llc

VULKAN = "spirv1.6-unknown-vulkan1.3-compute"
CALLER = """declare i32 @answer()
define void @run(ptr %out) { %a = call i32 @answer() store i32 %a, ptr %out ret void }"""
LIBRARY = "define i32 @answer() { ret i32 42 }"


def test_the_docstring_is_true():
    assert doctest.testmod(spirv_llc) == (0, 2)


def test_the_version_is_the_wheels():
    assert spirv_llc.__version__ == importlib.metadata.version("spirv-llc")


def test_a_module_gives_its_binary_its_text_and_its_version(saxpy, validate):
    module = spirv_llc.compile(saxpy)
    validate(module, "spv1.4")
    assert module.version == "1.4"
    assert 'OpEntryPoint Kernel %saxpy "saxpy"' in module.assembly(readable_names=True)
    assert "%saxpy" not in module.assembly()
    assert module.reflection() is None
    assert repr(module) == f"<spirv_llc.Module(SPIR-V 1.4, {len(bytes(module)) // 4} words)>"


def test_every_form_of_an_input_gives_one_module(saxpy):
    data = saxpy.read_bytes()
    as_windows_saves_it = "\ufeff" + data.decode().replace("\n", "\r\n")
    forms = [data, bytearray(data), memoryview(data), data.decode(), as_windows_saves_it]
    for form in [*forms, [data], (saxpy,), {"saxpy.ll": data}]:
        assert bytes(spirv_llc.compile(form)) == bytes(spirv_llc.compile(saxpy))


def test_a_module_is_an_input(saxpy, validate):
    validate(spirv_llc.compile(spirv_llc.compile(saxpy), target=VULKAN), "vulkan1.3")


def test_several_inputs_are_linked():
    text = spirv_llc.compile([CALLER, LIBRARY], entries=["run"]).assembly(readable_names=True)
    assert "OpEntryPoint Kernel %run" in text
    assert "OpReturnValue %uint_42" in text


def test_names_in_other_scripts_stay_text(tmp_path):
    path = tmp_path / "ядро.ll"
    path.write_text('define spir_kernel void @"核"() { ret void }', encoding="utf-8")
    assert '"核"' in spirv_llc.compile(path).assembly()
    assert spirv_llc.compile(path, target=VULKAN).reflection()["entry_points"][0]["name"] == "核"


def test_reflection_describes_a_kernel_for_vulkan(saxpy):
    reflection = spirv_llc.compile(saxpy, target=VULKAN).reflection()
    (kernel,) = reflection["entry_points"]
    assert reflection["version"] == 1
    assert [argument["name"] for argument in kernel["arguments"]] == ["a", "x", "y"]


def test_other_threads_run_during_a_compilation():
    large = "".join(f"define i32 @f{n}(i32 %x) {{ ret i32 {n} }}\n" for n in range(20_000)).encode()
    is_compiling = False
    seen = []

    def compile_large():
        nonlocal is_compiling
        is_compiling = True
        spirv_llc.compile(large, threads=1)
        is_compiling = False

    # With this interval, a thread gives up the interpreter's lock only of its own accord.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        thread = threading.Thread(target=compile_large)
        thread.start()
        while thread.is_alive():
            seen.append(is_compiling)
            time.sleep(0)
    finally:
        sys.setswitchinterval(interval)
    assert True in seen
