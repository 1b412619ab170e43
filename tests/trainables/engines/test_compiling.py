"""The cache of compiled kernels, on a copy of the package with one tiny kernel."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

KERNEL = """
from engines.compiling import kernel
from engines.simd import LANES

@kernel("intp()")
def lanes():
    return LANES

print(lanes(), sum(lanes.stats.cache_hits.values()))
"""


@pytest.fixture
def engines(tmp_path):
    (tmp_path / "engines").mkdir()
    shutil.copy(ROOT / "trainables/engines/compiling.py", tmp_path / "engines")
    (tmp_path / "engines/simd.py").write_text("LANES = 16")
    (tmp_path / "engines/kernels.py").write_text(KERNEL)
    return tmp_path / "engines"


def lanes_and_cache_hits(engines, **env):
    env = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA", "XDG"))} | env
    command = [sys.executable, "-B", "-m", "engines.kernels"]
    return subprocess.check_output(command, cwd=engines.parent, env=env, text=True).split()


@pytest.mark.slow
def test_a_kernel_is_cached_until_a_file_that_it_uses_changes(engines):
    assert lanes_and_cache_hits(engines) == ["16", "0"]
    assert lanes_and_cache_hits(engines) == ["16", "1"]
    (engines / "simd.py").write_text("LANES = 8")
    assert lanes_and_cache_hits(engines) == ["8", "0"]


def test_with_nowhere_to_write_a_kernel_is_compiled_all_the_same(engines):
    (engines / "__pycache__").touch()  # a file in the way stops root too, as a mode would not
    assert lanes_and_cache_hits(engines, HOME=os.devnull) == ["16", "0"]
