"""Signs that a cell's score says more about its training than about its depth."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from analysis.inference import mean_interval
from analysis.store.migration import with_variants
from analysis.tables.grid import CELL, in_order, overlap
from analysis.tables.standings import AS_GOOD, scored
from analysis.words import compact, counted

_RISE = 0.002
"""A run is improving if its validation score rose by this much in its last quarter."""

Caution = tuple[Any, ...]


def _on_edge(runs: pd.DataFrame) -> Iterator[Caution]:
    if "on_edge" not in runs:
        return
    for place, rows in runs.dropna(subset="on_edge").groupby(CELL):
        detail = f"{rows['on_edge'].iloc[0]}: widen tune.ranges, or raise tune.extend"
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


def _last_quarter(curves: pd.DataFrame) -> pd.DataFrame:
    """Measure how each run's validation score and training loss changed in its last quarter."""
    run = [*CELL, "seed"]
    curves = with_variants(curves).sort_values("epoch")
    last_epoch = curves.groupby(run, observed=True)["epoch"].transform("max")
    end = curves.groupby(run, observed=True).last()
    before = curves[curves["epoch"] <= 0.75 * last_epoch].groupby(run, observed=True).last()
    trend = {
        "rise": end["val_score"] - before["val_score"],
        "loss_kept": end["train_loss"] / before["train_loss"],
    }
    return pd.DataFrame(trend).reset_index().astype(dict.fromkeys(CELL[:3], "str"))


def _cut_short(runs: pd.DataFrame, curves: pd.DataFrame) -> Iterator[Caution]:
    ended = runs[runs["status"] == "ok"].merge(_last_quarter(curves))
    capped = ended["hit_epoch_cap"].astype(bool)
    peaked_late = ended["best_epoch"] >= 0.9 * ended["epochs"]
    # One that patience stopped has not beaten its best for long, but it may be climbing back, or
    # still be fitting its training rows on a plateau near chance.
    on_plateau = ended["epochs_to_threshold"].isna() & (ended["train_score"] < 0.8)
    recovering = (ended["rise"] > _RISE) | (on_plateau & (ended["loss_kept"] < 0.95))
    reasons = {
        "cut short by max_epochs": capped & peaked_late & (ended["rise"] > _RISE),
        "cut short by patience": ~capped & recovering & (ended["val_score"] < 1 - AS_GOOD),
    }
    for reason, hit in reasons.items():
        for place, flags in hit.groupby([ended[name] for name in CELL]):
            if flags.any():
                detail = f"{flags.sum()} of {counted(len(flags), 'run')} still improving"
                yield *place, reason, detail


def cautions(runs: pd.DataFrame, curves: pd.DataFrame | None = None) -> pd.DataFrame:
    """Signs that a cell's score says more about its training than about its depth.

    Args:
        runs: `results.runs`, or some of its rows.
        curves: `results.curves`. Without it, runs that were cut short are not looked for.

    Returns:
        A row for each `task`, `variant`, `settings`, `budget` and `hidden_layers` and each
        `caution` that applies to it, with the `detail`.

    Example:
        >>> table = analysis.tables.cautions(results.runs, results.curves)
    """
    runs = in_order(runs)
    found = [*_on_edge(runs), *_beaten_by_less(runs)]
    if curves is not None and len(curves):
        found += _cut_short(runs, curves)
    table = pd.DataFrame(found, columns=[*CELL, "caution", "detail"])
    return table.sort_values(["caution", *CELL], ignore_index=True)
