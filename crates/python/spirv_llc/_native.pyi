from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, Literal, SupportsIndex, TypeAlias, final, overload

__all__ = ["VERSION", "Module", "compile", "reverse", "run_command"]

_Binary: TypeAlias = bytes | bytearray | memoryview | PathLike[str] | Module
_Input: TypeAlias = _Binary | str
_Names: TypeAlias = str | Iterable[str]
_DebugInfo: TypeAlias = Literal["ocl-100", "nonsemantic-shader-100", "nonsemantic-shader-200"]
_Builtins: TypeAlias = Literal["CL1.2", "CL2.0", "SPV-IR", "SPV-IR-variables"]

VERSION: str

@final
class Module:
    def __bytes__(self) -> bytes: ...
    @property
    def version(self) -> str: ...
    def assembly(self, *, readable_names: bool = False) -> str: ...
    def reflection(self) -> dict[str, Any] | None: ...

def compile(
    data: _Input | Sequence[_Input] | Mapping[str, _Input],
    *,
    target: str | None = None,
    dialect: Literal["llc", "llvm-spirv"] = "llc",
    max_version: str | None = None,
    extensions: _Names | None = None,
    avoided_capabilities: _Names | None = None,
    entries: _Names | None = None,
    stack_size: int | None = None,
    buffers: Literal["auto", "bindings", "addresses"] = "auto",
    omit_reflection: bool = False,
    debug_info: _DebugInfo | None = None,
    contraction: Literal["on", "off", "fast"] = "on",
    unknown_intrinsics: _Names | None = None,
    kernel_argument_strings: bool = False,
    preserve_aux_data: bool = False,
    threads: int | None = None,
) -> Module: ...
@overload
def reverse(
    data: _Binary,
    *,
    text: Literal[False] = False,
    llvm_version: int | None = None,
    builtins: _Builtins = "CL1.2",
    specializations: Mapping[int, SupportsIndex | bytes] | None = None,
    kernel_argument_names: bool = False,
    max_version: str | None = None,
    extensions: _Names | None = None,
    threads: int | None = None,
) -> bytes: ...
@overload
def reverse(
    data: _Binary,
    *,
    text: Literal[True],
    llvm_version: int | None = None,
    builtins: _Builtins = "CL1.2",
    specializations: Mapping[int, SupportsIndex | bytes] | None = None,
    kernel_argument_names: bool = False,
    max_version: str | None = None,
    extensions: _Names | None = None,
    threads: int | None = None,
) -> str: ...
def run_command(words: Sequence[str]) -> bool: ...
