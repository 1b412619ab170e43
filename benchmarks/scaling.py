"""Two workers against one, and the driver under many trivial runs.

python -m benchmarks.scaling [RUNS ...]
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

import depthsep
from benchmarks.common import run_config, size, training_seconds


def workers(scratch: Path) -> None:
    config: dict[str, Any] = size({"grid": {"seeds": [0, 1, 2]}}, {"theory": {"dims": 2}})
    whole = [run_config(config, scratch / str(n), "--workers", n).seconds for n in (1, 2)]
    training = [training_seconds(scratch / str(n)) for n in (1, 2)]
    print(
        f"two workers: {training[0] / training[1]:.2f}x one while training ({training[0]:.0f} "
        f"s), {whole[0] / whole[1]:.2f}x with start-up and report",
        flush=True,
    )


def trivial_runs(scratch: Path, counts: list[int]) -> None:
    training = {"max_epochs": 1, "train_rows": 20, "test_rows": 10}
    grid = {
        "tasks": "smooth_regression",
        "hidden_layers": [1, 2],
        "budgets": 100,
        "training": training,
    }
    for count in counts:
        config, folder = {"grid": grid | {"seeds": list(range(count // 2))}}, scratch / f"n{count}"
        usage = run_config(config, folder)
        print(
            f"{count} runs: {usage.seconds:.0f} s, {training_seconds(folder):.1f} s of it training"
        )
        began = time.perf_counter()
        depthsep.run(config, scratch / f"in process {count}", report=False)
        print(f"  from Python, without a report: {time.perf_counter() - began:.0f} s")
    saved = np.sort([path.stat().st_mtime for path in folder.glob("runs/*.json")])
    times, sizes = zip(*usage.driver_bytes.items(), strict=True)
    for fifth in np.split(saved, 5):
        print(
            f"  {np.ptp(fifth) / len(fifth) * 1e3:.1f} ms a run, driver "
            f"{np.interp(fifth[len(fifth) // 2], times, sizes) / 1e6:.0f} MB"
        )


if __name__ == "__main__":
    asked = [int(word) for word in sys.argv[1:] if word.isdigit()]
    with tempfile.TemporaryDirectory() as directory:
        trivial_runs(Path(directory), asked or size([1000], [10]))
        if not asked:
            workers(Path(directory))
