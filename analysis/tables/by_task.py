"""Each task summed up over its budgets: whether depth pays on it, and what each depth loses."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis.inference import LEVEL, Array, holm, p_of_no_difference, ratio_interval
from analysis.tables.comparison import best_sets, mean_regret, with_regrets
from analysis.tables.grid import cut_short_cells, overlap
from analysis.tables.standings import gap_interval, score_step, scored

PAYS, COSTS, UNCLEAR = "pays", "costs", "unclear"
BOOSTING = 0
"""What stands for default boosting in place of a number of hidden layers."""

GAIN_COLUMNS = [name + end for name in ("gain", "error_removed") for end in ("", "_low", "_high")]

_TASK = ["task", "variant", "settings"]
_COLUMNS = [
    *_TASK,
    *("metric", "seeds", "hidden_layers", "deeper", "test_score", "deeper_test_score"),
    *("boosting_test_score", *GAIN_COLUMNS, "p_value", "within_epochs", "unfinished"),
]


def _boosting_scores(runs: pd.DataFrame, baselines: pd.DataFrame | None) -> pd.Series:
    """Default boosting's test score on the very rows of each run, where it has one."""
    if baselines is None or "task_digest" not in runs:
        return pd.Series(np.nan, runs.index)
    return runs["task_digest"].map(baselines.groupby("task_digest")["test_score"].first())


def _paired(scores: pd.DataFrame, shallow: int, deeper: int) -> pd.DataFrame:
    """The scores of two depths in each seed, as means over the budgets that both have."""
    both = scores[[shallow, deeper]].dropna()
    budgets = both.index.get_level_values("budget").nunique()
    seeds = both.groupby("seed")
    return seeds.mean()[seeds.size() == budgets]


def gains_in(pair: pd.DataFrame) -> pd.Series:
    return pair.iloc[:, 1] - pair.iloc[:, 0]


def gain_of(pair: pd.DataFrame, runs: pd.DataFrame) -> dict[str, float]:
    """The `GAIN_COLUMNS`. `pair` has each seed's score with fewer layers, and with more."""
    gains, errors = gains_in(pair), 1 - pair.iloc[:, 0]
    share = np.minimum(ratio_interval(gains.to_numpy(), errors.to_numpy(), overlap(runs)), 1)
    return dict(zip(GAIN_COLUMNS, (*gap_interval(gains, runs), *share), strict=True))


def gain_test(pair: pd.DataFrame, runs: pd.DataFrame, choices: int) -> dict[str, Any]:
    """The evidence for a gain, if the deeper of the `pair` was one of so many `choices`."""
    gains, (shallow, deeper) = gains_in(pair), pair.columns
    p_value = p_of_no_difference(gains.to_numpy(), score_step(runs), overlap(runs))
    cut = cut_short_cells(runs[runs["hidden_layers"] == (shallow if gains.mean() > 0 else deeper)])
    return {
        "p_value": p_value * choices * runs["looks"].max(),
        "within_epochs": float(cut["max_epochs"].max()),
        "unfinished": not cut["fixed_epochs"].all(),
    }


def verdicts_on_depth(gains: pd.Series, p_values: pd.Series, unfinished: pd.Series) -> Array:
    clear = (p_values < LEVEL) & ~unfinished.astype(bool)
    return np.where(clear, np.where(gains > 0, PAYS, COSTS), UNCLEAR)


def _gain_row(rows: pd.DataFrame) -> dict[str, Any] | None:
    shallow, *others = sorted(set(rows["hidden_layers"]))
    by_depth = partial(rows.pivot, index=["seed", "budget"], columns="hidden_layers")
    val = by_depth(values="val_score")
    on_val = pd.Series({h: gains_in(_paired(val, shallow, h)).mean() for h in others})
    if on_val.count() == 0:
        return None
    deeper = others[on_val.argmax()]
    pair = _paired(by_depth(values="test_score"), shallow, deeper)
    return {
        **{name: rows[name].iloc[0] for name in (*_TASK, "metric")},
        "seeds": len(pair),
        "hidden_layers": shallow,
        "deeper": deeper,
        "test_score": pair[shallow].mean(),
        "deeper_test_score": pair[deeper].mean(),
        "boosting_test_score": rows.groupby("seed")["boosting"].first()[pair.index].mean(),
        **gain_of(pair, rows),
        **gain_test(pair, rows, len(others)),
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
        unclear. `error_removed`, from `error_removed_low` to `error_removed_high`, is the gain
        over one minus `test_score`. If the depth that is behind was cut short, the gain holds only
        `within_epochs`, and it is unclear unless those epochs were fixed.

    Example:
        >>> table = analysis.tables.depth_gains(results.runs, results.baselines)
    """
    runs = scored(runs)
    groups = runs.assign(boosting=_boosting_scores(runs, baselines)).groupby(_TASK)
    found = [row for _, rows in groups if (row := _gain_row(rows))]
    table = pd.DataFrame(found, columns=_COLUMNS)
    table["p_value"] = holm(table["p_value"].to_numpy(float))
    unfinished = table.pop("unfinished")
    return table.assign(depth=verdicts_on_depth(table["gain"], table["p_value"], unfinished))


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
