"""`predict` beside scikit-learn's boosting on the same rows, in processor time."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import depthsep
from benchmarks.common import size

ROWS = size(500, 100)
BATCH = size(100_000, 10)


def numbers(columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(columns)
    table = pd.DataFrame(rng.normal(size=(ROWS, columns))).add_prefix("x")
    return table.assign(y=np.sin(table["x0"]) + table["x1"] * table["x2"] + table["x3"])


def mixed() -> pd.DataFrame:
    rng, table = np.random.default_rng(0), numbers(6)
    return table.assign(
        x4=table["x4"].mask(rng.random(ROWS) < 0.1),
        rooms=rng.integers(1, 30, ROWS),
        town=pd.Categorical(rng.choice(["Ash", "Elm", "Oak", "Yew"], ROWS)),
        kind=rng.choice(["flat", "house", "barn"], ROWS),
        sold=pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 1000, ROWS), "D"),
    )


def with_text() -> pd.DataFrame:
    """As `read_csv` leaves dates, and numbers that have a unit."""
    table = mixed()
    area = (100 + 20 * table["x5"]).map("{:.1f} m2".format)
    return table.assign(sold=table["sold"].astype("str"), x5=area)


def classes(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(y=pd.qcut(table["y"], 3, ["low", "middle", "high"]).astype("str"))


def tables() -> dict[str, pd.DataFrame]:
    return {
        **{f"{columns} numbers": numbers(columns) for columns in size([5, 20, 60], [])},
        **size({"mixed": mixed(), "mixed, with text": with_text()}, {}),
        "mixed, 3 classes": classes(with_text()),
    }


def for_boosting(rows: pd.DataFrame) -> pd.DataFrame:
    """Boosting reads neither dates nor text. Converting them is not counted in its time."""
    if "sold" not in rows:
        return rows
    return rows.assign(
        x5=rows["x5"].astype("str").str.removesuffix(" m2").astype(float),
        kind=rows["kind"].astype("category"),
        sold=pd.to_datetime(rows["sold"]).astype("int64"),
    )


def milliseconds(calls: list[tuple[Callable[..., Any], pd.DataFrame]], repeats: int) -> list[float]:
    """The median time of each call. They take turns, so that a busy machine slows them alike."""
    times = np.zeros((repeats, len(calls)))
    for repeat in range(repeats):
        for number, (predict, rows) in enumerate(calls):
            began = time.process_time()
            predict(rows)
            times[repeat, number] = time.process_time() - began
    return list(1000 * np.median(times, axis=0))


def compare(table: pd.DataFrame, folder: Path) -> Iterator[tuple[str, int, float, float]]:
    model, rows = depthsep.load_model(folder), table.drop(columns="y")
    has_classes, plain = table["y"].dtype == "str", for_boosting(rows)
    boosting = HistGradientBoostingClassifier() if has_classes else HistGradientBoostingRegressor()
    boosting.fit(plain, table["y"])
    for method in ["predict", "predict_proba"] if has_classes else ["predict"]:
        for count, repeats in (1, size(200, 2)), (BATCH, size(3, 1)):
            chosen = np.arange(count) % ROWS
            calls = [
                (getattr(model, method), rows.iloc[chosen]),
                (getattr(boosting, method), plain.iloc[chosen]),
            ]
            ours, theirs = milliseconds(calls, repeats)
            yield method, count, ours, theirs


if __name__ == "__main__":
    found = []
    for name, table in tables().items():
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            depthsep.fit(table, "y", out=folder, max_params=300, quick=True, executor="process")
            found += [(name, *line) for line in compare(table, Path(folder))]
    times = pd.DataFrame(found, columns=["table", "method", "rows", "depthsep ms", "boosting ms"])
    times["ratio"] = times["depthsep ms"] / times["boosting ms"]
    print(times.sort_values("rows", kind="stable").round(2).to_string(index=False))
