import subprocess
import sysconfig
from pathlib import Path

import spirv_llc

COMMAND = Path(sysconfig.get_path("scripts")) / "spirv-llc"


def test_a_binary_goes_to_standard_output_unchanged(saxpy):
    written = subprocess.check_output([COMMAND, saxpy, "-filetype=obj", "-o", "-"])
    assert written == bytes(spirv_llc.compile(saxpy))


def test_a_refusal_is_a_message_and_status_one():
    outcome = subprocess.run([COMMAND], input=b"nonsense", capture_output=True, check=False)
    assert (outcome.returncode, outcome.stdout) == (1, b"")
    assert outcome.stderr.startswith(b"<stdin>:1:1: error: ")


def test_a_link_chooses_the_dialect(saxpy, tmp_path):
    link = tmp_path / "llvm-spirv"
    link.symlink_to(COMMAND)
    written = subprocess.check_output([link, saxpy, "-o", "-"])
    assert written == bytes(spirv_llc.compile(saxpy, dialect="llvm-spirv"))
