"""Which depth is best: comparisons paired by seed, ranked on validation and reported on test."""

from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from analysis import inference
from analysis.inference import LEVEL, MIN_SEEDS, Array
from analysis.tables.grid import CELL, CONDITION, in_order
from analysis.words import series

AS_GOOD = 0.01
"""A score this close to another is as good as it."""

_BEST_SET = [
    *CELL,
    "metric",
    "seeds",
    "val_score",
    "test_score",
    "leader",
    "in_best_set",
    "standing",
    "p_value",
    "regret",
    "worst_seed",
]


def _scored(runs: pd.DataFrame) -> pd.DataFrame:
    """A failed run is missing. A diverged one scores 0, or the condition's worst if less."""
    runs = in_order(runs).query("status != 'failed'")
    for column in ("val_score", "test_score"):
        floor = runs.groupby(CONDITION)[column].transform("min").fillna(0).clip(upper=0)
        runs = runs.assign(**{column: runs[column].fillna(floor)})
    return runs


def _by_seed(rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return rows.pivot(index="seed", columns="hidden_layers", values=column)


def _condition(rows: pd.DataFrame) -> tuple[pd.DataFrame, Array, Array]:
    """A row for each depth, with the matrices of their validation differences and p-values."""
    val, test = _by_seed(rows, "val_score"), _by_seed(rows, "test_score")
    shared = val.dropna().index if len(val.dropna()) else val.index
    metric = rows["metric"].iloc[0]
    step = 1 / float(rows["val_samples"].min()) if metric == "accuracy" else 0.0
    mean, sd, count = inference.paired_differences(val.to_numpy(float), step)
    shortfall = inference.half_width(sd, count, 2 * LEVEL) - mean
    np.fill_diagonal(shortfall, 0)
    diverged = (rows["status"] == "diverged").groupby(rows["hidden_layers"]).mean()
    table = pd.DataFrame(
        {
            "metric": metric,
            "seeds": val.count(),
            "val_score": val.loc[shared].mean(),
            "test_score": test.loc[shared].mean(),
            "worst_seed": test.min(),
            "unstable": (diverged > diverged.min()) | (diverged == 1),
            "as_good": shortfall.max(axis=1) <= AS_GOOD,
            "comparable": count.min(axis=1) >= MIN_SEEDS,
        }
    )
    stable = table["val_score"].mask(table["unstable"])
    table["leader"] = stable >= stable.max() - 1e-12
    table["regret"] = table["test_score"][table["leader"]].mean() - table["test_score"]
    labelled = table.assign(**{name: rows[name].iloc[0] for name in CONDITION}).reset_index()
    return labelled, mean, inference.paired_p_values(mean, sd, count)


def _adjusted(matrices: list[Array]) -> Iterator[Array]:
    """Holm over every pair of depths in every condition at once."""
    uppers = [np.triu_indices(len(matrix), 1) for matrix in matrices]
    flat = inference.holm(np.concatenate([m[u] for m, u in zip(matrices, uppers, strict=True)]))
    parts = np.split(flat, np.cumsum([len(upper[0]) for upper in uppers]))
    for matrix, upper, part in zip(matrices, uppers, parts, strict=False):
        adjusted = np.full(matrix.shape, np.nan)
        adjusted[upper] = adjusted.T[upper] = part
        yield adjusted


def _judge(table: pd.DataFrame, mean: Array, p: Array) -> pd.DataFrame:
    ahead = (mean < 0) & ~table["unstable"].to_numpy()
    p_value = pd.DataFrame(np.where(ahead, p, np.nan)).min(axis=1)
    beaten = (p_value < LEVEL) & ~table["leader"]
    inside = ~beaten & ~table["unstable"]
    standing = np.select(
        [table["unstable"], beaten, ~table["comparable"], inside.sum() == 1, table["as_good"]],
        ["diverged", "beaten", "too few seeds", "best", "as good as any"],
        "not separated",
    )
    return table.assign(p_value=p_value, in_best_set=inside, standing=standing)


def best_sets(runs: pd.DataFrame) -> pd.DataFrame:
    """Each depth's standing in each condition.

    The best set holds the depths that none beats on validation. `leader` marks the highest mean
    validation score (ties included), and `regret` is the leader's mean test score minus this one's.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `settings`, `budget` and `hidden_layers`, with `metric`, `seeds`, the
        mean `val_score` and `test_score`, `leader`, `in_best_set`, the `standing` in words, the
        least corrected `p_value` against a depth that is ahead, `regret`, and the test score of the
        `worst_seed`.

    Example:
        >>> table = analysis.tables.best_sets(results.runs)
    """
    conditions = [_condition(rows) for _, rows in _scored(runs).groupby(CONDITION)]
    if not conditions:
        return pd.DataFrame(columns=_BEST_SET)
    adjusted = _adjusted([p for _, _, p in conditions])
    judged = [_judge(t, mean, p) for (t, mean, _), p in zip(conditions, adjusted, strict=True)]
    return pd.concat(judged, ignore_index=True)[_BEST_SET]


def robustness(runs: pd.DataFrame) -> pd.DataFrame:
    """Each depth over all conditions, apart for each metric.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `settings`, `metric` and `hidden_layers`. Of its `conditions`, it counts
        those `in_best_set`, those `shown_as_good` as any, and its `leads`. It also has
        `mean_regret`, `worst_regret`, the test score of the `worst_seed`, and the fewest `seeds`.

    Example:
        >>> table = analysis.tables.robustness(results.runs)
    """
    standings = best_sets(runs)
    return (
        standings.assign(as_good=standings["standing"].isin(["best", "as good as any"]))
        .groupby(["settings", "metric", "hidden_layers"])
        .agg(
            conditions=("budget", "size"),
            in_best_set=("in_best_set", "sum"),
            shown_as_good=("as_good", "sum"),
            leads=("leader", "sum"),
            mean_regret=("regret", "mean"),
            worst_regret=("regret", "max"),
            worst_seed=("worst_seed", "min"),
            seeds=("seeds", "min"),
        )
        .reset_index()
    )


def _wins(rows: pd.DataFrame) -> pd.DataFrame:
    """For each seed and ordered pair of depths, the share of budgets won; a tie is half a win."""
    test = rows.pivot(index=["seed", "budget"], columns="hidden_layers", values="test_score")
    pairs = list(permutations(test.columns, 2))
    won = pd.DataFrame({(a, b): (np.sign(test[a] - test[b]) + 1) / 2 for a, b in pairs}, test.index)
    return won.groupby("seed").mean().dropna(axis=1, how="all")


def win_probabilities(runs: pd.DataFrame) -> pd.DataFrame:
    """How often one depth has the higher test score than another, on the same seed and budget.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `settings`, `hidden_layers` and the depth that it plays `versus`,
        with `seeds` and the `probability` of a win, between `probability_low` and
        `probability_high`.

    Example:
        >>> table = analysis.tables.win_probabilities(results.runs)
    """
    table: list[tuple[Any, ...]] = []
    for place, rows in _scored(runs).groupby(["task", "settings"]):
        wins = _wins(rows)
        low, high = inference.share_intervals(wins.to_numpy(float))
        columns = zip(wins.columns, wins.count(), wins.mean(), low, high, strict=True)
        table += [(*place, *pair, *values) for pair, *values in columns]
    names = "task settings hidden_layers versus seeds probability probability_low probability_high"
    return pd.DataFrame(table, columns=names.split())


def sensitivity(runs: pd.DataFrame) -> pd.DataFrame:
    """Does the winner change between the task's own settings and tuned ones?

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task` and `budget` that ran both ways, with `protocol_leader`,
        `protocol_best_set` and `protocol_test_score` for the untuned runs, `tuned_leader`,
        `tuned_best_set` and `tuned_test_score`, and `winner_changes`: yes, no or not separated.

    Example:
        >>> table = analysis.tables.sensitivity(results.runs)
    """
    table = []
    for (task, budget), rows in best_sets(runs).groupby(["task", "budget"]):
        untuned = "protocol" if (rows["settings"] == "protocol").any() else "custom"
        sides = [rows[rows["settings"] == settings] for settings in (untuned, "tuned")]
        leaders = [side[side["leader"]] for side in sides]
        if any(side.empty for side in leaders):
            continue
        best = [set(side["hidden_layers"][side["in_best_set"]]) for side in sides]
        first, second = (set(side["hidden_layers"]) for side in leaders)
        if first & second:
            change = "no"
        else:
            change = "not separated" if first & best[1] and second & best[0] else "yes"
        row = {"task": task, "budget": budget}
        for name, side, members in zip(("protocol", "tuned"), leaders, best, strict=True):
            row[f"{name}_leader"] = series(side["hidden_layers"])
            row[f"{name}_best_set"] = series(sorted(members))
            row[f"{name}_test_score"] = side["test_score"].mean()
        table.append(row | {"winner_changes": change})
    return pd.DataFrame(table)
