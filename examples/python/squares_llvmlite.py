"""Builds a function with llvmlite, as Numba does, and compiles it for OpenCL and for Vulkan.

It needs `pip install llvmlite`.
"""

from llvmlite import ir

import spirv_llc


def build_squares() -> str:
    """The IR of `void squares(int *data) { data[get_global_id(0)] *= data[get_global_id(0)]; }`."""
    i32 = ir.IntType(32)
    i64 = ir.IntType(64)
    module = ir.Module()
    get_global_id = ir.Function(module, ir.FunctionType(i64, [i32]), "get_global_id")

    squares = ir.Function(module, ir.FunctionType(ir.VoidType(), [i32.as_pointer()]), "squares")
    (data,) = squares.args
    data.name = "data"
    builder = ir.IRBuilder(squares.append_basic_block())
    element = builder.gep(data, [builder.call(get_global_id, [i32(0)])])
    value = builder.load(element)
    builder.store(builder.mul(value, value), element)
    builder.ret_void()
    return str(module)


def main() -> None:
    # This is an ordinary function with a plain pointer. Naming it as an entry makes it a kernel.
    text = build_squares()
    for_opencl = spirv_llc.compile(text, target="spirv64", entries="squares")
    print(for_opencl.assembly(readable_names=True))

    vulkan = "spirv1.6-unknown-vulkan1.3-compute"
    print(spirv_llc.compile(text, target=vulkan, entries="squares").reflection())


if __name__ == "__main__":
    main()
