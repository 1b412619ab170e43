"""Where the published preset's time goes: what comes before, beside and after its training."""

import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.common import run_config, run_times, size
from study.execution.machine import cores

GRID: dict[str, Any] = size({}, {"hidden_layers": 1, "budgets": 100, "training": {"max_epochs": 2}})

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        began = time.time()
        whole = run_config({"grid": GRID | {"seeds": 42}}, Path(scratch)).seconds
        starts, ends = run_times(Path(scratch))
    training = (ends - starts).sum() / cores()
    parts = {
        "starting Python, Ray and the first worker": starts.min() - began,
        "training, for each core": training,
        "between runs, and waiting for the last": ends.max() - starts.min() - training,
        "stopping Ray, and the report": began + whole - ends.max(),
    }
    for name, seconds in parts.items():
        print(f"{name}: {seconds:.1f} s")
    print(f"in all: {whole:.1f} s, {whole / training:.2f}x the training")
