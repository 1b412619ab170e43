"""Which depth is best: comparisons paired by seed, ranked on validation and reported on test."""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from analysis import inference
from analysis.tables.grid import CONDITION, overlap, setups_in_order
from analysis.tables.standings import (
    SHOWN_AS_GOOD,
    decision,
    on_top,
    regret_interval,
    rests_on_epochs,
    scored,
    standings,
)
from trainables.words import series

_OVER_CONDITIONS = ["variant", "settings", "metric", "hidden_layers"]


def best_sets(runs: pd.DataFrame) -> pd.DataFrame:
    """Each depth's standing in each condition.

    The best set holds the depths that none beats on validation. `leader` marks the highest mean
    validation score, and an exact tie has none. `regret` is the mean test score of the leader, or
    of those that tie, minus this one's.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant`, `settings`, `budget` and `hidden_layers`, with `metric`,
        `seeds`, the mean `val_score` and `test_score`, `leader`, `in_best_set`, the `standing` in
        words, the corrected `p_value` of its being the best, `regret` with its 95% interval from
        `regret_low` to `regret_high`, the test score of the `worst_seed`, and the
        `unseen_failure_rate`: up to this share of runs may score lower still (at 95%).
        A depth that was cut short has its `max_epochs` as `within_epochs`.

    Example:
        >>> table = analysis.tables.best_sets(results.runs)
    """
    return standings(runs)


def decisions(runs: pd.DataFrame) -> pd.DataFrame:
    """Which depth wins on each task, at each budget.

    A winner beats every other depth. In a tie, two or more are shown to be as good as any.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant`, `settings` and `budget`, with the most `seeds` that a
        depth had, the `decision` (winner, tie or open), and as text the `hidden_layers` that won,
        that tied, or that are still unbeaten. A win or tie that rests on a depth which was cut
        short holds only `within_epochs`.

    Example:
        >>> table = analysis.tables.decisions(results.runs)
    """
    table: list[tuple[Any, ...]] = []
    for place, rows in best_sets(runs).groupby(CONDITION):
        if len(rows) > 1:
            outcome = decision(rows["standing"])
            named = (
                rows["in_best_set"] if outcome == "open" else rows["standing"].isin(SHOWN_AS_GOOD)
            )
            depths = series(rows["hidden_layers"][named])
            epochs = np.nan if outcome == "open" else rests_on_epochs(rows)
            table.append((*place, rows["seeds"].max(), outcome, depths, epochs))
    columns = [*CONDITION, "seeds", "decision", "hidden_layers", "within_epochs"]
    return pd.DataFrame(table, columns=columns)


def with_regrets(runs: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Give each run its seed's `leading` test score, and its `regret`. `table` is `best_sets`."""
    rows = scored(runs).merge(table[[*CONDITION, "hidden_layers"]].assign(top=on_top(table)))
    of_top = rows["test_score"].where(rows["top"])
    leading = of_top.groupby([rows[name] for name in (*CONDITION, "seed")]).transform("mean")
    return rows.assign(leading=leading, regret=leading - rows["test_score"])


def mean_regret(rows: pd.DataFrame) -> tuple[float, float, float]:
    """One depth's mean regret and its interval. Each seed's mean over conditions is one value."""
    regrets = rows.pivot(index="seed", columns=["task", "budget"], values="regret").dropna()
    return regret_interval(regrets.mean(axis=1), rows)


def _mean_regrets(runs: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    groups = with_regrets(runs, table).groupby(_OVER_CONDITIONS)
    columns = [*_OVER_CONDITIONS, "mean_regret", "mean_regret_low", "mean_regret_high"]
    return pd.DataFrame([(*place, *mean_regret(rows)) for place, rows in groups], columns=columns)


def robustness(runs: pd.DataFrame) -> pd.DataFrame:
    """The test score that each depth loses to the leader on validation; below 0, it scores more.

    It is taken over all conditions, apart for each metric.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `variant`, `settings`, `metric` and `hidden_layers`. Of its `conditions`, it
        counts those `in_best_set`, those `shown_as_good` as any, and its `leads`. It also has
        `mean_regret` with its 95% interval from `mean_regret_low` to `mean_regret_high`,
        `worst_regret`, the test score of the `worst_seed`, and the fewest `seeds`.

    Example:
        >>> table = analysis.tables.robustness(results.runs)
    """
    table = best_sets(runs)
    counts = (
        table.assign(as_good=table["standing"].isin(SHOWN_AS_GOOD))
        .groupby(_OVER_CONDITIONS, as_index=False)
        .agg(
            worst_regret=("regret", "max"),
            conditions=("budget", "size"),
            in_best_set=("in_best_set", "sum"),
            shown_as_good=("as_good", "sum"),
            leads=("leader", "sum"),
            worst_seed=("worst_seed", "min"),
            seeds=("seeds", "min"),
        )
    )
    setups = pd.DataFrame(setups_in_order(runs), columns=["variant", "settings"])
    return setups.merge(_mean_regrets(runs, table).merge(counts))


def _wins(rows: pd.DataFrame) -> pd.DataFrame:
    """Count the share of budgets won, for each seed and pair of depths. A tie is half a win."""
    test = rows.pivot(index=["seed", "budget"], columns="hidden_layers", values="test_score")
    pairs = list(permutations(test.columns, 2))
    won = pd.DataFrame({(a, b): (np.sign(test[a] - test[b]) + 1) / 2 for a, b in pairs}, test.index)
    return won.groupby("seed").mean().dropna(axis=1, how="all")


def win_probabilities(runs: pd.DataFrame) -> pd.DataFrame:
    """How often one depth has the higher test score than another, on the same seed and budget.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant`, `settings`, `hidden_layers` and the depth that it plays
        `versus`, with `seeds` and the `probability` of a win, between `probability_low` and
        `probability_high`.

    Example:
        >>> table = analysis.tables.win_probabilities(results.runs)
    """
    table: list[tuple[Any, ...]] = []
    for place, rows in scored(runs).groupby(["task", "variant", "settings"]):
        wins = _wins(rows)
        low, high = inference.share_intervals(wins.to_numpy(float), overlap(rows))
        columns = zip(wins.columns, wins.count(), wins.mean(), low, high, strict=True)
        table += [(*place, *pair, *values) for pair, *values in columns]
    pair = ["task", "variant", "settings", "hidden_layers", "versus", "seeds"]
    return pd.DataFrame(
        table, columns=[*pair, "probability", "probability_low", "probability_high"]
    )


def sensitivity(runs: pd.DataFrame) -> pd.DataFrame:
    """Does the winner change between the task's own settings and tuned ones?

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant` and `budget` that ran both ways, with `protocol_leader`,
        `protocol_best_set` and `protocol_test_score` for the untuned runs, `tuned_leader`,
        `tuned_best_set` and `tuned_test_score`, and `winner_changes`: yes, no or not separated.

    Example:
        >>> table = analysis.tables.sensitivity(results.runs)
    """
    table = []
    for (task, variant, budget), rows in best_sets(runs).groupby(["task", "variant", "budget"]):
        untuned = "protocol" if (rows["settings"] == "protocol").any() else "custom"
        sides = [rows[rows["settings"] == settings] for settings in (untuned, "tuned")]
        leaders = [side[on_top(side)] for side in sides]
        if any(side.empty for side in leaders):
            continue
        best = [set(side["hidden_layers"][side["in_best_set"]]) for side in sides]
        first, second = (set(side["hidden_layers"]) for side in leaders)
        if first & second:
            change = "no"
        else:
            change = "not separated" if first & best[1] and second & best[0] else "yes"
        row = {"task": task, "variant": variant, "budget": budget}
        for name, side, members in zip(("protocol", "tuned"), leaders, best, strict=True):
            row[f"{name}_leader"] = series(side["hidden_layers"])
            row[f"{name}_best_set"] = series(sorted(members))
            row[f"{name}_test_score"] = side["test_score"].mean()
        table.append(row | {"winner_changes": change})
    return pd.DataFrame(table)
