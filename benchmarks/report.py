"""`depthsep report` over 50,000 simulated runs with full-length curves."""

import json
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from analysis.store.files import (
    FORMAT_VERSION,
    INDEX,
    checksum,
    read_record,
    record_path,
)
from analysis.store.index import read_index
from benchmarks.common import measure, run_config, size


def multiply(folder: Path) -> None:
    """Copy each task's real record over 5 budgets × 5 depths × 1000 seeds, with noise."""
    originals = [(entry, read_record(folder, entry["key"])) for entry in read_index(folder)]
    random = np.random.default_rng(0)
    budgets, depths = size([1000, 2000, 5000, 10_000, 50_000], [1000]), size([1, 2, 3, 4, 8], [1])
    places = product(originals, budgets, depths, range(size(1000, 2)))
    with (folder / INDEX).open("w") as index:
        for number, ((entry, real), *place) in enumerate(places):
            assert real is not None
            key = f"{number:024x}"
            scores = {name: random.normal(0.9, 0.01) for name in ("val_score", "test_score")}
            record = {
                "format_version": FORMAT_VERSION,
                "key": key,
                "spec": real["spec"],
                "result": real["result"] | scores,
            }
            record_path(folder, key).write_text(json.dumps(record | {"checksum": checksum(record)}))
            labels = dict(zip(("budget", "hidden_layers", "seed"), place, strict=True))
            print(json.dumps(entry | labels | {"key": key}), file=index)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        tasks = ["smooth_regression", "sparse_parity"]
        grid = {"tasks": tasks, "hidden_layers": 1, "budgets": size(1000, 50), "seeds": 0}
        run_config({"grid": grid}, Path(directory))
        multiply(Path(directory))
        usage = measure("report", directory)
        print(
            f"50,000 runs: {usage.seconds:.0f} s, {max(usage.driver_bytes.values()) / 1e9:.2f} GB"
        )
