"""Depth 2's certified failures, beside what deeper networks did with the same rows."""

import pandas as pd

from analysis import rules
from analysis.inference import MIN_SEEDS
from analysis.store.migration import upgraded_certificates
from analysis.tables.complexity import learners

_SAMPLE = ["task", "d", "samples", "seed"]


def certificates(certificates: pd.DataFrame) -> pd.DataFrame:
    """For each sample: the cost of memorising it, and the floor under competitive depth-2 networks.

    Args:
        certificates: `results.certificates`.

    Returns:
        A row for each `task`, `d`, `samples` and `seed`, with its `interpolant_cost`,
        `error_floor`, `interpolant`, `network_cost`, `network_residual` and `memorised_rows`.

    Example:
        >>> table = analysis.tables.certificates(results.certificates)
    """
    names = ["interpolant_cost", "error_floor", "interpolant", "network_cost", "network_residual"]
    finished = upgraded_certificates(certificates).query("status == 'ok'")
    return finished[[*_SAMPLE, *names, "memorised_rows"]].reset_index(drop=True)


def validated(path: pd.DataFrame) -> pd.DataFrame:
    """Each cell's validation choice. One that diverged at every λ has a row with no errors."""
    tried = path.query("status not in ('failed', 'stopped')")
    return tried[list(rules.CELL)].drop_duplicates().merge(rules.validation_choice(tried), "left")


def certified(path: pd.DataFrame, certificates: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """Deeper networks, chosen on validation, beside depth 2's floor: medians and ranges.

    The floor is under every competitive depth-2 network on the very rows that they trained on.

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
    picks = validated(learners(path).query("hidden_layers > 1"))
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
