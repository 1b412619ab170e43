"""How the time from a file to a dataset grows with its rows and columns."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import size
from trainables.data.arrays import Array
from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.prepare import prepare


def write_table(path: Path, rows: int, columns: int) -> None:
    """In turn: measurements, skewed amounts with gaps, counts, categories and dates."""
    rng = np.random.default_rng(0)
    start = np.datetime64("2020-01-01T00:00")
    makers: list[Callable[[], Array]] = [
        lambda: rng.normal(size=rows).round(4),
        lambda: np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(5, 2, rows).round(2)),
        lambda: rng.integers(0, 40, rows),
        lambda: np.char.add("c", rng.integers(0, 20, rows).astype(str)),
        lambda: start + rng.integers(0, 10**6, rows),
    ]
    table = pd.DataFrame({f"x{i}": makers[i % len(makers)]() for i in range(columns)})
    table.assign(y=rng.normal(size=rows).round(4)).to_csv(path, index=False)


def cpu_seconds(path: Path, shape: dict[str, int]) -> float:
    write_table(path, **shape)
    times = []
    for _ in range(size(2, 1)):
        began = time.process_time()
        prepare(path, TableOptions(target="y"), max_params=20_000)
        times.append(time.process_time() - began)
    return min(times)


if __name__ == "__main__":
    cases = size(
        {"rows": {"rows": 50_000, "columns": 10}, "columns": {"rows": 500, "columns": 100}},
        {"rows": {"rows": 60, "columns": 5}},
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        for grown, shape in cases.items():
            small = cpu_seconds(path, shape)
            large = cpu_seconds(path, shape | {grown: 10 * shape[grown]})
            print(
                f"{shape}: {small:.2f} s; ten times the {grown}: {large:.2f} s, "
                f"{large / small:.1f} times as long",
                flush=True,
            )
