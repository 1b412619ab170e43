"""Depths ranked across tasks, where each task is one observation (Demšar, 2006)."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import scipy

from analysis.inference import LEVEL, holm
from analysis.tables.grid import CONDITION
from analysis.tables.standings import standings

MANY_TASKS = 3
"""From this many tasks on, a study is summed up across them."""
CONTEST = ["variant", "settings", "budget"]
"""The depths are ranked apart for each of these."""

_DECIMALS = 12  # so that rounding errors break no tie
_PAIR_COLUMNS = ["hidden_layers", "versus", "tasks", "mean_rank", "versus_mean_rank"]


def _ranked(runs: pd.DataFrame) -> pd.DataFrame:
    """Rank the depths of each condition. A task that lacks some depth is left out."""
    table = standings(runs).astype({"val_score": float, "test_score": float, "regret": float})
    table = table.dropna(subset="val_score").round(
        {"val_score": _DECIMALS, "test_score": _DECIMALS}
    )
    depths = table.groupby(CONTEST)["hidden_layers"].transform("nunique")
    table = table[(table.groupby(CONDITION)["task"].transform("size") == depths) & (depths > 1)]
    ranks = table.groupby(CONDITION)[["val_score", "test_score"]].rank(ascending=False)
    return table.assign(rank=ranks["val_score"], test_rank=ranks["test_score"])


def ranking(runs: pd.DataFrame) -> pd.DataFrame:
    """Each depth's mean rank across tasks, and its regret, apart for each metric.

    On a task, the depth with the highest mean validation score has rank 1, and ties share theirs.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `variant`, `settings`, `budget`, `metric` and `hidden_layers`, with the
        number of `tasks` that ran every depth, the `mean_rank`, the `mean_regret` and the
        `worst_regret` on test, and the `mean_test_rank` that test scores would give.

    Example:
        >>> table = analysis.tables.ranking(results.runs)
    """
    return (
        _ranked(runs)
        .groupby([*CONTEST, "metric", "hidden_layers"], as_index=False)
        .agg(
            tasks=("task", "size"),
            mean_rank=("rank", "mean"),
            mean_regret=("regret", "mean"),
            worst_regret=("regret", "max"),
            mean_test_rank=("test_rank", "mean"),
        )
    )


def _friedman(scores: pd.DataFrame) -> float:
    """Test that the depths rank alike. For two depths the pairwise test says that."""
    if scores.shape[1] < 3:
        return np.nan
    if (scores.nunique(axis=1) == 1).all():
        return 1.0
    return float(scipy.stats.friedmanchisquare(*scores.to_numpy().T).pvalue)


def _wilcoxon(differences: pd.Series) -> float:
    unequal = differences.round(_DECIMALS).loc[lambda each: each != 0]
    return float(scipy.stats.wilcoxon(unequal).pvalue) if len(unequal) > 1 else 1.0


def _signed_rank_sum(differences: pd.Series) -> float:
    """Its sign says which side Wilcoxon's test favours."""
    return float((np.sign(differences) * differences[differences != 0].abs().rank()).sum())


def rank_tests(runs: pd.DataFrame) -> pd.DataFrame:
    """Which depths differ across tasks: Friedman's test, and then Wilcoxon's for each pair.

    Both take each task's mean validation scores, whatever its metric. It needs three tasks or
    more, and with fewer than six no pair can differ.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `variant`, `settings`, `budget`, `hidden_layers` and deeper depth `versus`,
        with the number of `tasks`, `mean_rank` and `versus_mean_rank` over all of them,
        `friedman_p`, the pair's `p_value` after Holm's correction for the other pairs, and whether
        the two `differ`: both tests pass at 5%, and the pair's favours the better mean rank.

    Example:
        >>> table = analysis.tables.rank_tests(results.runs)
    """
    found: list[tuple[Any, ...]] = []
    for contest, rows in _ranked(runs).groupby(CONTEST):
        scores = rows.pivot(index="task", columns="hidden_layers", values="val_score")
        if len(scores) < MANY_TASKS:
            continue
        ranks, overall = rows.groupby("hidden_layers")["rank"].mean(), _friedman(scores)
        pairs = list(combinations(scores.columns, 2))
        p_values = holm(np.array([_wilcoxon(scores[a] - scores[b]) for a, b in pairs]))
        for (a, b), p in zip(pairs, p_values, strict=True):
            agree = _signed_rank_sum(scores[a] - scores[b]) * (ranks[b] - ranks[a]) > 0
            differ = p < LEVEL and not overall >= LEVEL and agree
            found.append((*contest, a, b, len(scores), ranks[a], ranks[b], overall, p, differ))
    return pd.DataFrame(
        found, columns=[*CONTEST, *_PAIR_COLUMNS, "friedman_p", "p_value", "differ"]
    )


def mean_ranks(tests: pd.DataFrame) -> pd.Series:
    """Each depth's mean rank, best first, from one contest's rows of `rank_tests`."""
    first = tests.set_index("hidden_layers")["mean_rank"]
    second = tests.set_index("versus")["versus_mean_rank"]
    ranks: pd.Series = pd.concat([first, second]).groupby(level=0).first()
    return ranks.sort_values(kind="stable")
