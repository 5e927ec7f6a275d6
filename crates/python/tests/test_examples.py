"""The examples and the guide's code, run as they are written. They need an OpenCL device."""

import doctest
import runpy
import subprocess
import sys

import numpy as np
import pyopencl as cl

import spirv_llc


def printed_by(example):
    return subprocess.check_output([sys.executable, example], text=True)


def test_the_guide_is_true(root, monkeypatch):
    monkeypatch.chdir(root)
    # A fence that follows an example's output is no part of it.
    text = (root / "docs/guides/python.md").read_text(encoding="utf-8").replace("```", "")
    guide = doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(guide)
    assert failed == 0
    assert attempted > 0


def test_pyopencl_launches_saxpy(root):
    assert printed_by(root / "examples/python/saxpy_pyopencl.py") == "[12.0, 24.0, 36.0, 48.0]\n"


def test_llvmlites_function_is_compiled_for_both_apis(root):
    printed = printed_by(root / "examples/python/squares_llvmlite.py")
    assert 'OpEntryPoint Kernel %squares "squares"' in printed
    assert "'kind': 'buffer', 'name': 'data'" in printed


def test_llvmlites_function_computes_squares(root):
    text = runpy.run_path(root / "examples/python/squares_llvmlite.py")["build_squares"]()
    module = spirv_llc.compile(text, target="spirv64", entries="squares")
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    data = np.arange(-2, 3, dtype=np.int32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
    cl.Kernel(cl.Program(context, bytes(module)).build(), "squares")(queue, [5], None, buffer)
    cl.enqueue_copy(queue, data, buffer)
    assert data.tolist() == [4, 1, 0, 1, 4]
