"""The `spirv-llc` command, which `python -m spirv_llc` also runs."""

import signal
import sys

from ._native import run_command


def main() -> int:
    """Runs the command line, and returns its exit status."""
    # Python's own handler would act on Ctrl-C only after the compiler has returned.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return 0 if run_command(sys.argv) else 1


if __name__ == "__main__":
    sys.exit(main())
