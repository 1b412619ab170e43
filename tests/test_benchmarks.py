"""Each benchmark still runs. Nothing here looks at how long anything takes."""

import re
import runpy
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

from benchmarks import common, devices, small_trees
from tests.helpers import ROOT, depthsep
from trainables.data.arrays import Fold, Split

SCRIPTS = [path for path in sorted(ROOT.glob("benchmarks/*.py")) if "__main__" in path.read_text()]


def measure_here(*arguments):
    depthsep(*arguments)
    return common.Usage(seconds=1, driver_bytes={time.time(): 1})


@pytest.mark.slow
@pytest.mark.usefixtures("unrendered", "few_teachers")
@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_a_benchmark_runs_at_a_tiny_size(script, monkeypatch, capsys):
    if script.stem == "flash" and devices.missing_tools():
        pytest.skip("no cross-compilers")
    monkeypatch.setattr(sys, "argv", [str(script), "--tiny"])
    monkeypatch.setattr(common, "measure", measure_here)
    monkeypatch.setattr("depthsep.running.write_and_log_report", lambda *_: None)
    if script.stem == "accuracy":  # its rivals' libraries change torch's global settings
        command = [sys.executable, "-m", "benchmarks.accuracy", "--tiny"]
        printed = subprocess.check_output(command, cwd=ROOT, text=True)
    else:
        runpy.run_path(str(script), run_name="__main__")
        printed = capsys.readouterr().out
    assert re.search(r"\d\.\d", printed)
    assert "nan" not in printed.lower()


def test_the_gpu_benchmark_says_that_it_needs_one(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["gpu.py"])
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    with pytest.raises(SystemExit, match="no CUDA GPU"):
        runpy.run_path(str(ROOT / "benchmarks/gpu.py"), run_name="__main__")


def test_the_real_command_is_measured_and_its_failure_is_noticed():
    assert common.measure("--version").driver_bytes
    with pytest.raises(SystemExit, match="failed"):
        common.measure("--no-such-flag")


@pytest.mark.skipif(devices.missing_tools(), reason="no cross-compilers")
@pytest.mark.parametrize(("classes", "inputs"), [(0, 4), (2, 300), (5, 128)])
def test_the_boosted_rival_answers_in_c_as_lightgbm_does(classes, inputs):
    x = np.random.default_rng(0).normal(size=(600, inputs)).astype("f")
    y = np.sin(2 * x[:, 0]) + x[:, -1]
    rows = Split(x, pd.qcut(y, classes, labels=False) if classes else y)
    fold = Fold(rows[:400], rows[400:], rows[400:], np.arange(400), np.arange(inputs), classes)
    model = small_trees.train_boosting(6, 0.3, fold, 300)
    expected = model.predict(small_trees.whole(fold.test.x))
    if classes:
        expected = expected > 0.5 if classes == 2 else expected.argmax(axis=1)
    program = small_trees.boosted_program(model, classes)
    np.testing.assert_allclose(program.predict(fold.test.x), expected, atol=1e-3)
    nodes = 50 * 11 * (3 if inputs <= 128 else 4)  # 50 trees of 6 leaves
    assert 0.9 * nodes < program.flash() < nodes + 300
