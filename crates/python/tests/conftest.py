import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def root():
    return Path(__file__).parents[3]


@pytest.fixture
def saxpy(root):
    return root / "fixtures/examples/saxpy.ll"


@pytest.fixture
def validate():
    def run(module, environment):
        command = ["spirv-val", "--target-env", environment, "-"]
        subprocess.run(command, input=bytes(module), check=True)

    return run
