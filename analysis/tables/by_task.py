"""Each task summed up over its budgets: whether depth pays on it, and what each depth loses."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis.inference import LEVEL, holm, p_of_no_difference
from analysis.tables.comparison import best_sets, mean_regret, with_regrets
from analysis.tables.grid import cut_short_cells, overlap
from analysis.tables.standings import gap_interval, mean_over_budgets, score_step, scored

PAYS, COSTS, UNCLEAR = "pays", "costs", "unclear"
BOOSTING = 0
"""What stands for default boosting in place of a number of hidden layers."""

_TASK = ["task", "variant", "settings"]
_GAIN_COLUMNS = [
    *_TASK,
    *("metric", "seeds", "hidden_layers", "deeper", "test_score", "deeper_test_score"),
    *("boosting_test_score", "gain", "gain_low", "gain_high", "p_value", "within_epochs"),
    "unfinished",
]


def _boosting_scores(runs: pd.DataFrame, baselines: pd.DataFrame | None) -> pd.Series:
    """Default boosting's test score on the very rows of each run, where it has one."""
    if baselines is None or "task_digest" not in runs:
        return pd.Series(np.nan, runs.index)
    return runs["task_digest"].map(baselines.groupby("task_digest")["test_score"].first())


def _gains(scores: pd.DataFrame, deeper: int, shallow: int) -> pd.Series:
    """By how much one depth beats the other in each seed, over the budgets that both have."""
    gaps = (scores[deeper] - scores[shallow]).dropna().reset_index(name="gap")
    return mean_over_budgets(gaps, "gap")


def _gain_row(rows: pd.DataFrame) -> dict[str, Any] | None:
    shallow, *others = sorted(set(rows["hidden_layers"]))
    by_depth = partial(rows.pivot, index=["seed", "budget"], columns="hidden_layers")
    val, test = by_depth(values="val_score"), by_depth(values="test_score")
    on_val = pd.Series({h: _gains(val, h, shallow).mean() for h in others})
    if on_val.count() == 0:
        return None
    deeper = others[on_val.argmax()]
    gains = _gains(test, deeper, shallow)
    means = test[[shallow, deeper]].dropna().loc[gains.index].mean()
    p_value = p_of_no_difference(gains.to_numpy(), score_step(rows), overlap(rows))
    cut = cut_short_cells(rows[rows["hidden_layers"] == (shallow if gains.mean() > 0 else deeper)])
    return {
        **{name: rows[name].iloc[0] for name in (*_TASK, "metric")},
        **dict(zip(("gain", "gain_low", "gain_high"), gap_interval(gains, rows), strict=True)),
        "seeds": len(gains),
        "hidden_layers": shallow,
        "deeper": deeper,
        "test_score": means[shallow],
        "deeper_test_score": means[deeper],
        "boosting_test_score": rows.groupby("seed")["boosting"].first()[gains.index].mean(),
        "p_value": p_value * len(others) * rows["looks"].max(),
        "within_epochs": float(cut["max_epochs"].max()),
        "unfinished": not cut["fixed_epochs"].all(),
    }


def depth_gains(runs: pd.DataFrame, baselines: pd.DataFrame | None = None) -> pd.DataFrame:
    """On which tasks depth pays: the shallowest network against the best of the deeper ones.

    The deeper one is chosen on validation. A seed's mean over the budgets is one observation.

    Args:
        runs: `results.runs`, or some of its rows.
        baselines: `results.baselines`, to set default boosting beside the networks.

    Returns:
        A row for each `task`, `variant` and `settings`, with `metric`, `seeds`, the fewest
        `hidden_layers` and the `deeper` depth, their mean `test_score` and `deeper_test_score`,
        `boosting_test_score`, the `gain` with its 95% interval from `gain_low` to `gain_high`, its
        `p_value` corrected for all depths and rows, and the verdict on `depth`: pays, costs or
        unclear. If the depth that is behind was cut short, the gain holds only `within_epochs`,
        and it is unclear unless those epochs were fixed.

    Example:
        >>> table = analysis.tables.depth_gains(results.runs, results.baselines)
    """
    runs = scored(runs)
    groups = runs.assign(boosting=_boosting_scores(runs, baselines)).groupby(_TASK)
    found = [row for _, rows in groups if (row := _gain_row(rows))]
    table = pd.DataFrame(found, columns=_GAIN_COLUMNS)
    table["p_value"] = holm(table["p_value"].to_numpy(float))
    clear = (table["p_value"] < LEVEL) & ~table.pop("unfinished").astype(bool)
    return table.assign(depth=np.where(clear, np.where(table["gain"] > 0, PAYS, COSTS), UNCLEAR))


def task_regrets(runs: pd.DataFrame, baselines: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each depth's regret on each task over the budgets, and boosting's to the same leaders."""
    rows = with_regrets(runs, best_sets(runs))
    once = rows.drop_duplicates([*_TASK, "budget", "seed"])
    boosting = once.assign(
        hidden_layers=BOOSTING, regret=once["leading"] - _boosting_scores(once, baselines)
    )
    place = [*_TASK, "metric", "hidden_layers"]
    groups = pd.concat([rows, boosting.dropna(subset="regret")]).groupby(place)
    found = [(*where, *mean_regret(part)) for where, part in groups]
    return pd.DataFrame(found, columns=[*place, "regret", "regret_low", "regret_high"])
