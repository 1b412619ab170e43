"""Signs that a cell's score says more about its training than about its depth."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from analysis.inference import mean_interval
from analysis.tables.grid import CELL, cut_short_cells, in_order, overlap
from analysis.tables.standings import AS_GOOD, scored
from trainables.words import compact, counted

Caution = tuple[Any, ...]


def _on_edge(runs: pd.DataFrame) -> Iterator[Caution]:
    if "on_edge" not in runs:
        return
    for place, rows in runs.dropna(subset="on_edge").groupby(CELL):
        detail = (
            f"{rows['on_edge'].iloc[0]}: widen tune.ranges, or raise tune.extend or tune.trials"
        )
        yield *place, "tuned to the edge of a range", detail


def _beaten_by_less(runs: pd.DataFrame) -> Iterator[Caution]:
    depths = scored(runs).groupby(["task", "variant", "settings", "hidden_layers"])
    for (*group, layers), rows in depths:
        val = rows.pivot(index="seed", columns="budget", values="val_score")
        losses: dict[Any, str] = {}
        for smaller, larger in combinations(val.columns, 2):
            gain, low, _ = mean_interval(val[smaller] - val[larger], overlap=overlap(rows))
            if gain > AS_GOOD and low > 0:
                detail = f"{compact(float(smaller))} is {gain:.3f} better on validation"
                losses.setdefault(larger, detail)
        for budget, detail in losses.items():
            yield *group, budget, layers, "beaten by a smaller budget", detail


def _cut_short(runs: pd.DataFrame) -> Iterator[Caution]:
    for *place, setting, cut, sound, epochs, _ in cut_short_cells(runs).itertuples(index=False):
        count = f"{cut} of {counted(sound, 'run')}"
        detail = f"{count} still improving within {epochs:,} epochs: raise training.{setting}"
        yield *place, f"cut short by {setting}", detail


def cautions(runs: pd.DataFrame, curves: pd.DataFrame | None = None) -> pd.DataFrame:
    """Signs that a cell's score says more about its training than about its depth.

    Args:
        runs: `results.runs`, or some of its rows.
        curves: Not needed, as `runs` says which were `cut_short`.

    Returns:
        A row for each `task`, `variant`, `settings`, `budget` and `hidden_layers` and each
        `caution` that applies to it, with the `detail`.

    Example:
        >>> table = analysis.tables.cautions(results.runs)
    """
    runs = in_order(runs)
    found = [*_on_edge(runs), *_beaten_by_less(runs), *_cut_short(runs)]
    table = pd.DataFrame(found, columns=[*CELL, "caution", "detail"])
    return table.sort_values(["caution", *CELL], ignore_index=True)
