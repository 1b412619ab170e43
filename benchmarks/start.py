"""The fixed cost of a study, beside the time that its largest libraries take to import."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from benchmarks.common import run_config, size

TWO_RUNS = {
    "grid": {
        "tasks": "smooth_regression",
        "hidden_layers": [1, 2],
        "budgets": 1500,
        "seeds": 0,
        "training": {"max_epochs": 50},
    }
}


def import_seconds() -> float:
    began = time.perf_counter()
    code = size("import torch, ray.tune, pandas, numba, matplotlib.pyplot", "pass")
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - began


def one_round() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch:
        study = run_config(TWO_RUNS, Path(scratch))
    return {"imports": import_seconds(), "two runs": study.seconds}


if __name__ == "__main__":
    medians = pd.DataFrame([one_round() for _ in range(size(3, 1))]).median()
    for name, seconds in medians.items():
        print(f"{name}: {seconds:.1f} s, {seconds / medians['imports']:.2f}x the imports")
