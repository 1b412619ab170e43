"""Whole paths, and the largest spectral run, in processor time on one core.

python -m benchmarks.paths [paths | spectral]
"""

import resource
import sys
import tempfile
import time
from itertools import product
from typing import Any

import pandas as pd

import depthsep
from analysis import tables
from benchmarks.common import size

SEEDS = {1: [20], 2: [20, 21, 22]}
"""By hidden layers. Depth 2 is dearer, and varies little from seed to seed."""


def timed(block: dict[str, Any]) -> tuple[depthsep.Results, float]:
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        block = block | size({}, {"dims": 5, "samples": 50, "seeds": 0, "training": {"steps": 2}})
        results = depthsep.run({"separation": block}, folder, executor="process", report=False)
        return results, time.process_time() - began


def paths() -> None:
    """The default path against four λs from scratch."""
    rows = []
    for layers, d, samples in product([1, 2], size([2, 3, 4], [2]), size([500, 2000, 4000], [20])):
        cell = {"hidden_layers": layers, "dims": d, "samples": samples}
        row: dict[str, float] = dict(cell)
        for name, choice in (("cold", {"lambda_trials": 4}), ("traced", {})):
            results, row[f"{name}_seconds"] = timed(cell | choice | {"seeds": SEEDS[layers]})
            row[f"{name}_error"] = tables.outcomes(results.path)["relative_error"].median()
        rows.append(row)
    table = pd.DataFrame(rows)
    table["time_ratio"] = table["traced_seconds"] / table["cold_seconds"]
    print(table.to_string(index=False, float_format="%.4f"))
    print(table.groupby("hidden_layers")[["cold_seconds", "traced_seconds"]].sum())


def spectral() -> None:
    """One default run on f_d at d = 16, with its certificate."""
    block = {"tasks": {"name": "sawtooth", "cycles": "paper"}, "dims": 16, "samples": 102_400}
    block |= {"hidden_layers": 2, "starts": "spectral", "lambdas": 1e-7, "certify": True}
    results, seconds = timed(block | {"seeds": 20})
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(
        f"d = 16: error {results.path['relative_error'].item():.4f}, floor "
        f"{results.certificates['error_floor'].item():.4f}, {seconds:.0f} s, {peak:.2f} GB"
    )


if __name__ == "__main__":
    timed({"dims": 2, "samples": 10, "seeds": 0, "training": {"steps": 1}})  # imports
    for part in (spectral, paths):
        if part.__name__ in sys.argv or not {"spectral", "paths"} & {*sys.argv}:
            part()
