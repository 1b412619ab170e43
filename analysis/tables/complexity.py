"""Sample complexity: who learned, why not, and with how many samples."""

import statistics
from typing import Any

import numpy as np
import pandas as pd

from analysis import rules
from analysis.inference import median_ranks

LEARNED, OVERFIT, UNDERFIT = "learned", "fitted, did not generalise", "could not fit"
LEARNER = ["task", "d", "hidden_layers", "start"]


def outcomes(path: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """The headline pick of each cell, with a diagnosis.

    Depth 2 gets the oracle and deeper networks the validation choice. A cell has fitted its data
    if its training error is under ε anywhere on its path.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `task`, `d`, `samples`, `hidden_layers`, `start` and `seed`, with the `rule`
        used, the path's `least_train_error`, the pick's `lam`, `solver`, `width`, `cost` and
        `relative_error`, and the `outcome` in words.

    Example:
        >>> table = analysis.tables.outcomes(results.path)
    """
    cell, shallow = list(rules.CELL), path["hidden_layers"] == 1
    picks = pd.concat([rules.oracle(path[shallow]), rules.validation_choice(path[~shallow])])
    table = (
        path.groupby(cell)
        .agg(least_train_error=("train_error", "min"))
        .reset_index()
        .merge(picks[[*cell, "lam", "solver", "width", "cost", "relative_error"]], how="left")
    )
    table.insert(len(cell), "rule", np.where(table["hidden_layers"] == 1, "oracle", "validation"))
    error = table["relative_error"]
    table["outcome"] = np.select(
        [
            error.isna(),
            table["start"] == "construction",
            error <= epsilon,
            table["least_train_error"] < epsilon,
        ],
        ["no finished run", "witness", LEARNED, OVERFIT],
        UNDERFIT,
    )
    return table


def thresholds(path: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """For each seed: the least samples that learned, and the most below that which only fitted."""
    cells = outcomes(path, epsilon).query("outcome not in ('witness', 'no finished run')")
    seed = [*LEARNER, "seed"]
    cells = cells.assign(needed=cells["samples"].where(cells["outcome"] == LEARNED, np.inf))
    below = cells["samples"] < cells.groupby(seed)["needed"].transform("min")
    overfit = cells["samples"].where(below & (cells["outcome"] == OVERFIT), 0)
    return (
        cells.assign(overfit=overfit, failed=cells["samples"].where(below))
        .groupby(seed)
        .agg(
            needed=("needed", "min"),
            overfit=("overfit", "max"),
            failed=("failed", "max"),
            least=("samples", "min"),
            most=("samples", "max"),
        )
        .reset_index()
    )


def _over_seeds(seeds: pd.DataFrame) -> dict[str, Any]:
    needed = np.sort(seeds["needed"].to_numpy())
    middle, low, high, coverage = median_ranks(len(needed))
    censored = bool(np.isinf(needed[middle]))
    unreached = seeds[np.isinf(seeds["needed"])]
    samples = int(unreached["most"].min() if censored else needed[middle])
    if censored:
        fitted = (unreached["overfit"] >= samples).mean() > 0.5
        bound, diagnosis = "more than", OVERFIT if fitted else UNDERFIT
    else:
        bound, diagnosis = "at most" if samples <= seeds["least"].min() else "about", LEARNED
    interval = len(needed) > 1 and np.isfinite(needed[low])
    return {
        "seeds": len(needed),
        "reached": len(needed) - len(unreached),
        "bound": bound,
        "samples": samples,
        "samples_low": needed[low] if interval else np.nan,
        "samples_high": needed[high] if interval else np.nan,
        "coverage": coverage if interval else np.nan,
        "last_failure": seeds["failed"].median() if bound == "about" else np.nan,
        "outcome": diagnosis,
    }


def samples_needed(path: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """m(ε, d): the median over seeds of the least size tried that reached ε.

    `bound` is "more than" for a censored point, and "at most" if the smallest size was enough.
    Otherwise the threshold lies between `last_failure` and `samples`.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `task`, `d`, `hidden_layers` and `start`, with `seeds`, how many `reached` ε,
        `bound`, the median `samples` between `samples_low` and `samples_high`, that interval's
        `coverage`, `last_failure`, and the `outcome` in words.

    Example:
        >>> table = analysis.tables.samples_needed(results.path, epsilon=0.2)
    """
    rows = [
        dict(zip(LEARNER, place, strict=True)) | _over_seeds(seeds)
        for place, seeds in thresholds(path, epsilon).groupby(LEARNER)
    ]
    names = "seeds reached bound samples samples_low samples_high coverage last_failure outcome"
    return pd.DataFrame(rows, columns=[*LEARNER, *names.split()])


def sample_ratios(path: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """Depth 3 against the depth-2 oracle, seed by seed; medians, with the range over seeds.

    `depth3_over_depth2` is the ratio of samples needed, if every seed bracketed both thresholds.
    `depth2_fails_at` is the largest multiple of depth 3's samples at which depth 2 fitted its data
    and still failed: the evidence of separation. It is 0 for a seed that gives none.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `task`, `d` and `start`, with `seeds`, in how many `depth3_learned` and
        `depth2_learned`, `depth3_over_depth2` from `depth3_over_depth2_low` to
        `depth3_over_depth2_high`, `depth2_fails_at` from `depth2_fails_at_low` to
        `depth2_fails_at_high`, and its mirror image `depth3_fails_at`.

    Example:
        >>> table = analysis.tables.sample_ratios(results.path)
    """
    seeds = thresholds(path, epsilon)
    pairs = seeds.query("hidden_layers == 2").merge(
        seeds.query("hidden_layers == 1"), on=["task", "d", "seed"], suffixes=("", "_2")
    )
    pairs["learned"] = np.isfinite(pairs["needed"])
    pairs["learned_2"] = np.isfinite(pairs["needed_2"])
    # Learning at the smallest size tried puts no lower bound on the threshold.
    bracketed = (pairs["needed"] > pairs["least"]) & (pairs["needed_2"] > pairs["least_2"])
    measured = pairs["learned"] & pairs["learned_2"] & bracketed
    pairs["ratio"] = (pairs["needed"] / pairs["needed_2"]).where(measured)
    pairs["fails_at"] = pairs["overfit_2"] / pairs["needed"]
    pairs["reverse"] = pairs["overfit"] / pairs["needed_2"]
    table = pairs.groupby(["task", "d", "start"]).agg(
        seeds=("seed", "size"),
        depth3_learned=("learned", "sum"),
        depth2_learned=("learned_2", "sum"),
        measured=("ratio", "count"),
        depth3_over_depth2=("ratio", "median"),
        depth3_over_depth2_low=("ratio", "min"),
        depth3_over_depth2_high=("ratio", "max"),
        depth2_fails_at=("fails_at", statistics.median_low),
        depth2_fails_at_low=("fails_at", "min"),
        depth2_fails_at_high=("fails_at", "max"),
        depth3_fails_at=("reverse", statistics.median_low),
    )
    partial = table.pop("measured") < table["seeds"]
    table.loc[partial, table.columns.str.startswith("depth3_over")] = np.nan
    return table.reset_index()
