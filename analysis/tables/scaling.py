"""Scaling laws: how the test loss falls with parameters, and with samples."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from analysis.inference import mean_interval
from analysis.tables.grid import in_order, mostly_sound, overlap

MIN_SIZES = 3

LAW = ["task", "variant", "settings", "against", "held", "hidden_layers"]


def _points(runs: pd.DataFrame) -> Iterator[pd.DataFrame]:
    rows = runs.get("train_rows", 0)
    yield runs.assign(against="parameters", size=runs["params"], held=rows)
    # Another number of rows is a change to the protocol, so all untuned runs go together.
    untuned = runs["settings"].where(runs["settings"] == "tuned", "untuned")
    yield runs.assign(
        against="samples",
        size=rows,
        held=runs["budget"],
        variant=runs["variant_family"],
        settings=untuned,
    )


def scaling_points(runs: pd.DataFrame) -> pd.DataFrame:
    """The `size` and `loss` of each run, for every law that has enough sizes."""
    runs = in_order(runs)
    points = pd.concat(_points(runs[mostly_sound(runs)]), ignore_index=True)
    points = points.assign(loss=1 - points["test_score"], size=points["size"].astype(float))
    points = points[points["loss"] > 0]  # a perfect score has no logarithm
    enough = points.groupby(LAW)["size"].transform("nunique") >= MIN_SIZES
    return points.loc[enough, [*LAW, "metric", "seed", "size", "loss", "split_overlap"]]


def _exponent(points: pd.DataFrame) -> float:
    return float(-np.polyfit(np.log(points["size"]), np.log(points["loss"]), 1)[0])


def scaling_laws(runs: pd.DataFrame) -> pd.DataFrame:
    """The exponent α in loss ∝ size^(−α), for each depth that ran at three sizes or more.

    The loss is one minus the test score. A line is fitted to each seed that has every size.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant`, `settings` and `hidden_layers`, and for what it is
        fitted `against`: parameters, with the training rows `held`, or samples, with the budget
        held. It has the number of `sizes` and `seeds`, and the mean `exponent` with its 95%
        interval, from `exponent_low` to `exponent_high`.

    Example:
        >>> table = analysis.tables.scaling_laws(results.runs)
    """
    rows: list[tuple[Any, ...]] = []
    for law, points in scaling_points(runs).groupby(LAW):
        sizes = points["size"].nunique()
        seeds = [each for _, each in points.groupby("seed") if each["size"].nunique() == sizes]
        if seeds:
            interval = mean_interval([*map(_exponent, seeds)], overlap=overlap(points))
            rows.append((*law, sizes, len(seeds), *interval))
    columns = [*LAW, "sizes", "seeds", "exponent", "exponent_low", "exponent_high"]
    return pd.DataFrame(rows, columns=columns)
