"""Why an input was refused."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SourceLocation:
    """A place in the source that the IR was compiled from. Lines and columns start at 1."""

    file: str
    line: int
    column: int | None


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One thing that is wrong, and where. A part that is not known is None."""

    message: str
    input: str | None
    """The input's name, or `archive(member)`."""
    line: int | None
    """The line in a text input, from 1."""
    column: int | None
    """The column in that line, in characters from 1."""
    function: str | None
    """The function, without its `@`."""
    instruction: str | None
    """The instruction, as LLVM IR."""
    source: SourceLocation | None
    """The place in the program's source, if the IR has debug info."""
    help: str | None
    """What to do about it."""


class Error(Exception):
    """A refused input. `str(error)` is the command line's message."""

    diagnostics: tuple[Diagnostic, ...]
    """One for each function that failed, or one for the module."""

    # Unpickling passes only the message, and restores the attributes afterwards.
    def __init__(self, message: str, diagnostics: tuple[Diagnostic, ...] = ()) -> None:
        super().__init__(message)
        self.diagnostics = diagnostics


class InvalidInputError(Error):
    """The input is not well-formed LLVM IR or SPIR-V, or cannot be linked."""


class TargetError(Error):
    """The module's triple is not a SPIR-V target, or the module disagrees with the options."""


class UnsupportedError(Error):
    """The IR is valid, but the allowed version and extensions cannot express it."""


class LimitExceededError(Error):
    """The module is past a limit of SPIR-V or of the compiler."""
