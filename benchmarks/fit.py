"""`depthsep fit` on a small and a large table of 20 columns."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.common import measure, size


def write_table(path: Path, rows: int) -> None:
    x = np.random.default_rng(0).normal(size=(20, rows)).round(4)
    y = np.sin(2 * x[0]) * x[1] + np.abs(x[2:6]).sum(axis=0)
    csv.write_csv(pa.table({f"x{i}": column for i, column in enumerate(x)} | {"y": y}), path)


if __name__ == "__main__":
    cases = [(5000, "20K", ["--quick"]), (5000, "20K", []), (1_000_000, "500", ["--quick"])]
    for rows, limit, flags in size(cases, [(60, "50", ["--quick"])]):
        with tempfile.TemporaryDirectory() as directory:
            table = Path(directory, "table.csv")
            write_table(table, rows)
            usage = measure(
                "fit", table, "--target", "y", "--max-params", limit, "--out", directory, *flags
            )
        driver, worker = max(usage.driver_bytes.values()) / 1e9, usage.worker_bytes / 1e9
        print(
            f"{rows} rows, {limit} {flags}: {usage.seconds:.0f} s, driver {driver:.1f} GB, "
            f"worker {worker:.1f} GB",
            flush=True,
        )
