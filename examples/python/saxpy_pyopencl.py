"""Compiles a kernel's LLVM IR and launches it through PyOpenCL.

It needs `pip install pyopencl`, and an OpenCL device that takes SPIR-V.
"""

from pathlib import Path

import numpy as np
import pyopencl as cl

import spirv_llc

KERNEL = Path(__file__).parents[2] / "fixtures" / "examples" / "saxpy.ll"


def main() -> None:
    # Every device that takes SPIR-V takes version 1.0.
    module = spirv_llc.compile(KERNEL, max_version="1.0")

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    saxpy = cl.Kernel(cl.Program(context, bytes(module)).build(), "saxpy")

    x = np.array([1, 2, 3, 4], dtype=np.float32)
    y = np.array([10, 20, 30, 40], dtype=np.float32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    x_buffer = cl.Buffer(context, flags, hostbuf=x)
    y_buffer = cl.Buffer(context, flags, hostbuf=y)
    saxpy(queue, x.shape, None, np.float32(2), x_buffer, y_buffer)
    cl.enqueue_copy(queue, y, y_buffer)
    print(y.tolist())


if __name__ == "__main__":
    main()
