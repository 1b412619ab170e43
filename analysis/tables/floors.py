"""Depth 2's certified failures, beside what deeper networks did with the same rows."""

import numpy as np
import pandas as pd

from analysis import rules
from analysis.inference import MIN_SEEDS
from analysis.tables.complexity import learners, samples_needed
from analysis.tables.targets import on_paper_target

_SAMPLE = ["task", "d", "samples", "seed"]


def certificates(certificates: pd.DataFrame) -> pd.DataFrame:
    """For each sample: the cost of memorising it, and the floor under its depth-2 frontier.

    Args:
        certificates: `results.certificates`.

    Returns:
        A row for each `task`, `d`, `samples` and `seed`, with its `interpolant_cost`,
        `error_floor`, `interpolant`, `network_cost` and `network_residual`.

    Example:
        >>> table = analysis.tables.certificates(results.certificates)
    """
    names = ["interpolant_cost", "error_floor", "interpolant", "network_cost", "network_residual"]
    return certificates.query("status == 'ok'")[[*_SAMPLE, *names]].reset_index(drop=True)


def certified(path: pd.DataFrame, certificates: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """Deeper networks, chosen on validation, beside depth 2's floor: medians and ranges.

    The floor is that of the very rows on which they were trained.

    Args:
        path: `results.path`, or some of its rows.
        certificates: `results.certificates`.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `task`, `hidden_layers`, `start`, `solver`, `d` and `samples`, with the
        `val_samples` that came on top, the `seeds`, and how many are `separated`: the network is
        within ε and the floor above it. Over all those seeds, the median `relative_error` ranges
        from `relative_error_low` to `relative_error_high`, and the `error_floor` from
        `error_floor_low` to `error_floor_high`.

    Example:
        >>> table = analysis.tables.certified(results.path, results.certificates)
    """
    deeper = learners(path).query("hidden_layers > 1 and status not in ('failed', 'stopped')")
    # A seed that diverged at every λ has no pick, and counts as one that does not separate.
    picks = (
        deeper[list(rules.CELL)].drop_duplicates().merge(rules.validation_choice(deeper), "left")
    )
    floors = certificates.query("status == 'ok'")[[*_SAMPLE, "error_floor"]]
    rows = picks[[*rules.CELL, "relative_error", "val_samples"]].merge(floors, on=_SAMPLE)
    rows["separated"] = (rows["relative_error"] <= epsilon) & (rows["error_floor"] > epsilon)
    table = rows.groupby(["task", *rules.LEARNER, "d", "samples"]).agg(
        val_samples=("val_samples", "max"),
        seeds=("seed", "size"),
        separated=("separated", "sum"),
        relative_error=("relative_error", "median"),
        relative_error_low=("relative_error", "min"),
        relative_error_high=("relative_error", "max"),
        error_floor=("error_floor", "median"),
        error_floor_low=("error_floor", "min"),
        error_floor_high=("error_floor", "max"),
    )
    return table.reset_index()


def separates(table: pd.DataFrame) -> pd.Series:
    """Mark the rows with enough `seeds` for a verdict, most of which are `separated`."""
    return (table["seeds"] >= MIN_SEEDS) & (table["separated"] > table["seeds"] / 2)


def clearest_sizes(table: pd.DataFrame) -> pd.DataFrame:
    """Keep, for each learner and d of `certified`, the least size at which most seeds separate."""
    place = ["task", *rules.LEARNER, "d"]
    ranked = table.assign(verdict=separates(table)).sort_values(
        [*place, "verdict", "separated", "samples"],
        ascending=[*[True] * len(place), False, False, True],
    )
    return ranked.drop_duplicates(place).drop(columns="verdict")


def measured_thresholds(path: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """The samples that depth 3 needed for f_d without noise, from its most successful start."""
    clean = on_paper_target(path).query("noise == 0 and hidden_layers == 2")
    needed = samples_needed(clean, epsilon).query("bound != 'more than'")
    return needed[needed["start"].isin(needed["start"].mode()[:1])].sort_values("d")


def sample_exponent(thresholds: pd.DataFrame) -> float:
    """The slope of log samples on log d, over the thresholds that were bracketed."""
    known = thresholds.query("bound == 'about'")
    if known["d"].nunique() < 2:
        return np.nan
    logs = np.log(known[["d", "samples"]].to_numpy(float))
    return float(np.polyfit(logs[:, 0], logs[:, 1], 1)[0])
