"""Summaries of each cell of the grid over its seeds."""

import numpy as np
import pandas as pd

from analysis.inference import half_width

CONDITION = ["task", "settings", "budget"]
CELL = [*CONDITION, "hidden_layers"]


def in_order(runs: pd.DataFrame) -> pd.DataFrame:
    """Sorted, so that the order of rows cannot reach a result."""
    place = [*CELL, "seed"]
    if runs.duplicated(place).any():
        raise ValueError(
            "Some cell has two different runs for one seed, as when folders were run with other "
            "training settings. Select one folder, or tell them apart in the `settings` column."
        )
    return runs.sort_values(place).reset_index(drop=True)


def scores(runs: pd.DataFrame) -> pd.DataFrame:
    """Mean scores of the finished runs, with a 95% interval for the test score.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `settings`, `budget` and `hidden_layers`, with `width`, `params`,
        `metric`, the number of `seeds` that finished, the mean `test_score` between
        `test_score_low` and `test_score_high`, the mean `val_score`, and `train_test_gap`.

    Example:
        >>> table = analysis.tables.scores(results.runs)
    """
    runs = in_order(runs)
    table = (
        runs.assign(gap=runs["train_score"] - runs["test_score"])
        .groupby(CELL)
        .agg(
            width=("width", "first"),
            params=("params", "first"),
            metric=("metric", "first"),
            seeds=("test_score", "count"),
            test_score=("test_score", "mean"),
            sd=("test_score", "std"),
            val_score=("val_score", "mean"),
            train_test_gap=("gap", "mean"),
        )
    )
    half = half_width(table.pop("sd"), table["seeds"])
    table.insert(5, "test_score_low", table["test_score"] - half)
    table.insert(6, "test_score_high", table["test_score"] + half)
    return table.reset_index()


def convergence(runs: pd.DataFrame) -> pd.DataFrame:
    """Median effort to reach the validation threshold. A run that never did counts as infinite.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `settings`, `budget` and `hidden_layers`, with the number of `seeds`,
        how many `reached` the threshold, and the median `epochs_to_threshold`, `flops_to_threshold`
        and `seconds_to_threshold`.

    Example:
        >>> table = analysis.tables.convergence(results.runs)
    """
    runs = in_order(runs).query("status != 'failed'")
    efforts = ["epochs_to_threshold", "flops_to_threshold", "seconds_to_threshold"]
    counts = runs.groupby(CELL).agg(seeds=("seed", "size"), reached=(efforts[0], "count"))
    censored = runs.fillna(dict.fromkeys(efforts, np.inf))
    return counts.join(censored.groupby(CELL)[efforts].median()).reset_index()


def reliability(runs: pd.DataFrame) -> pd.DataFrame:
    """The shares of runs that diverged, raised an error, or were still going at the epoch cap.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `settings`, `budget` and `hidden_layers`, with the number of `seeds`,
        `diverged_rate`, `failed_rate` and `epoch_cap_rate`.

    Example:
        >>> table = analysis.tables.reliability(results.runs)
    """
    runs = in_order(runs)
    flags = runs[CELL].assign(
        diverged_rate=runs["status"] == "diverged",
        failed_rate=runs["status"] == "failed",
        epoch_cap_rate=runs["hit_epoch_cap"].fillna(False).astype(bool),
    )
    table = flags.groupby(CELL).mean()
    table.insert(0, "seeds", flags.groupby(CELL).size())
    return table.reset_index()


def tuned_settings(runs: pd.DataFrame) -> pd.DataFrame:
    """The learning rate and weight decay that tuning chose for each cell.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each tuned `task`, `budget` and `hidden_layers`, with its `lr` and `weight_decay`.

    Example:
        >>> table = analysis.tables.tuned_settings(results.runs)
    """
    tuned = in_order(runs).query("settings == 'tuned'").drop_duplicates(CELL)
    return tuned[["task", "budget", "hidden_layers", "lr", "weight_decay"]].reset_index(drop=True)
