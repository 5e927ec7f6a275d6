"""Compiles LLVM IR of any version to SPIR-V, and back, with no LLVM linked.

>>> module = compile("define spir_kernel void @nothing() { ret void }")
>>> "OpEntryPoint Kernel" in module.assembly()
True
"""

from ._errors import (
    Diagnostic,
    Error,
    InvalidInputError,
    LimitExceededError,
    SourceLocation,
    TargetError,
    UnsupportedError,
)
from ._native import VERSION as _VERSION
from ._native import Module, compile, reverse

__version__: str = _VERSION

__all__ = [
    "Diagnostic",
    "Error",
    "InvalidInputError",
    "LimitExceededError",
    "Module",
    "SourceLocation",
    "TargetError",
    "UnsupportedError",
    "compile",
    "reverse",
]
