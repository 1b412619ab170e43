"""Signs that a cell's score says more about its training than about its depth."""

from collections.abc import Iterator
from itertools import combinations
from typing import Any

import pandas as pd

from analysis.inference import mean_interval
from analysis.store.migration import with_variants
from analysis.tables.grid import CELL, in_order, overlap
from analysis.tables.standings import AS_GOOD, near_chance, scored
from trainables.words import compact, counted

_RISE = 0.005
"""A run is improving if its validation score rose by this much in its last quarter."""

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


def _trends(curves: pd.DataFrame) -> pd.DataFrame:
    """Measure how each run's validation score and training loss changed in its last quarter."""
    run = [*CELL, "seed"]
    curves = with_variants(curves).sort_values("epoch")
    last_epoch = curves.groupby(run, observed=True)["epoch"].transform("max")
    whole, earlier = (
        rows.groupby(run, observed=True)[["val_score", "train_loss"]]
        for rows in (curves, curves[curves["epoch"] <= 0.75 * last_epoch])
    )
    trend = {
        "new_best_by": whole.max()["val_score"] - earlier.max()["val_score"],
        "rise": whole.last()["val_score"] - earlier.last()["val_score"],
        "loss_kept": whole.last()["train_loss"] / earlier.last()["train_loss"],
        "loss_over_least": whole.last()["train_loss"] / earlier.min()["train_loss"],
    }
    return pd.DataFrame(trend).reset_index().astype(dict.fromkeys(CELL[:3], "str"))


def _stopped_too_soon(ended: pd.DataFrame) -> pd.Series:
    """Mark the runs that patience may have stopped wrongly.

    A run whose training loss goes on falling while validation gains nothing is overfitting, and was
    stopped rightly. That leaves one that climbs back after a jump in its loss, and one whose
    accuracy is still near chance, where it hides any progress.
    """
    overfits = ended["train_score"] - ended["val_score"] > AS_GOOD
    climbing_back = (ended["rise"] > _RISE) & (ended["loss_over_least"] > 2) & ~overfits
    by_accuracy = (ended["metric"] == "accuracy") & (ended.get("checkpoint", "score") == "score")
    unlearned = near_chance(ended) & (ended["train_score"] < 0.8)
    on_plateau = by_accuracy & unlearned & (ended["loss_kept"] < 0.95)
    return (climbing_back | on_plateau) & (ended["val_score"] < 1 - AS_GOOD)


def _cut_short(runs: pd.DataFrame, curves: pd.DataFrame) -> Iterator[Caution]:
    stops_early = runs["hit_epoch_cap"].notna()  # a run with a fixed schedule is never cut short
    ended = runs[(runs["status"] == "ok") & stops_early].merge(_trends(curves))
    capped = ended["hit_epoch_cap"].astype(bool)
    # The rate has decayed by the last quarter, so any rise counts in a run that has hardly begun.
    least_rise = (ended["train_score"] >= 0) * _RISE
    improving = (ended["best_epoch"] >= 0.9 * ended["epochs"]) & (ended["new_best_by"] > least_rise)
    hits = {"max_epochs": capped & improving, "patience": ~capped & _stopped_too_soon(ended)}
    for setting, hit in hits.items():
        for place, flags in hit.groupby([ended[name] for name in CELL]):
            # Noise alone gives some runs a late best, so the cap has to hold back half of them.
            if flags.mean() >= 0.5 if setting == "max_epochs" else flags.any():
                count = f"{flags.sum()} of {counted(len(flags), 'run')}"
                detail = f"{count} still improving: raise training.{setting}"
                yield *place, f"cut short by {setting}", detail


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
