"""Depths compared at equal arithmetic, from their learning curves."""

import pandas as pd

from analysis.store.migration import with_variants
from analysis.tables.by_task import GAIN_COLUMNS, depth_gains
from analysis.tables.grid import CELL, CONDITION

_RUN = [*CELL, "seed"]
_SETUP = ["task", "variant", "settings"]


def _with_allowance(runs: pd.DataFrame) -> pd.DataFrame:
    """Give each run the FLOPs of `an_epoch`, and those `allowed`: what the shallowest spent."""
    an_epoch = 6.0 * runs["params"] * (runs["train_rows"] - runs["val_samples"])
    fewest = runs["hidden_layers"] == runs.groupby(CONDITION)["hidden_layers"].transform("min")
    spent = (an_epoch * runs["epochs"]).where(fewest & (runs["status"] == "ok")).astype(float)
    allowed = spent.groupby([runs[name] for name in (*CONDITION, "seed")]).transform("max")
    return runs.assign(an_epoch=an_epoch.astype(float), allowed=allowed).dropna(subset="allowed")


def gains_at_equal_flops(runs: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    """Whether depth pays with no more arithmetic than the shallowest network spent, on validation.

    It is `depth_gains`, of the best validation score that each run's curve shows within the FLOPs
    of the shallowest run of its seed and budget. A seed in which that one broke down is left out.

    Args:
        runs: `results.runs`, or some of its rows.
        curves: `results.curves`.

    Returns:
        A row for each `task`, `variant` and `settings`, with `metric`, `seeds`, the fewest
        `hidden_layers` and the `deeper` depth, the `gain` from `gain_low` to `gain_high`, the
        share `error_removed` from `error_removed_low` to `error_removed_high`, the corrected
        `p_value`, the verdict on `depth`, and the mean `flops` that each run was allowed.

    Example:
        >>> table = analysis.tables.gains_at_equal_flops(results.runs, results.curves)
    """
    runs = _with_allowance(with_variants(runs))
    points = with_variants(curves).merge(runs[[*_RUN, "an_epoch", "allowed"]], on=_RUN)
    affordable = points[points["epoch"] * points["an_epoch"] <= points["allowed"]]
    best = affordable.groupby(_RUN, as_index=False).agg(best=("val_score", "max"))
    runs = runs.merge(best, "left", on=_RUN)
    runs = runs[runs["best"].notna() | (runs["status"] != "ok")]
    score = runs["best"].where(runs["status"] == "ok")
    # The allowance is the question here, so a run that it cuts short still counts.
    runs = runs.drop(columns=["fresh_val_score", "cut_short"], errors="ignore")
    table = depth_gains(runs.assign(val_score=score, test_score=score))
    shown = [
        *_SETUP,
        "metric",
        "seeds",
        "hidden_layers",
        "deeper",
        *GAIN_COLUMNS,
        "p_value",
        "depth",
    ]
    return table[shown].join(runs.groupby(_SETUP)["allowed"].mean().rename("flops"), on=_SETUP)
