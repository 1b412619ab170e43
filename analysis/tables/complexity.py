"""Sample complexity: who learned, why not, and with how many samples."""

from typing import Any

import numpy as np
import pandas as pd

from analysis import rules
from analysis.inference import median_ranks
from trainables.words import WITNESSES

LEARNED, OVERFIT, UNDERFIT = "learned", "fitted, did not generalise", "could not fit"
_LEARNER_ON_TASK = ["task", "d", *rules.LEARNER]


def _closest_fits(path: pd.DataFrame) -> pd.DataFrame:
    cell = list(rules.CELL)
    closest = path.sort_values(["train_error", "lam"]).drop_duplicates(cell)
    names = {
        "train_error": "least_train_error",
        "lam": "fit_lam",
        "relative_error": "fit_relative_error",
    }
    return closest[[*cell, *names]].rename(columns=names).sort_values(cell)


def outcomes(path: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """The headline pick of each cell, with a diagnosis.

    Depth 2 gets the oracle and deeper networks the validation choice. A cell has fitted its data
    if its training error is under ε anywhere on its path. The closest fit is often another network
    than the pick, so each has columns of its own.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `task`, `d`, `samples`, `hidden_layers`, `start`, `solver` and `seed`, with
        the `rule` used; the closest fit's `least_train_error`, `fit_lam` and `fit_relative_error`;
        the pick's `lam`, `width`, `cost`, `train_error` and `relative_error`; the `val_samples`
        that came on top; and the `outcome` in words.

    Example:
        >>> table = analysis.tables.outcomes(results.path)
    """
    path = path[path["status"] != "stopped"]
    cell, shallow = list(rules.CELL), path["hidden_layers"] == 1
    picks = pd.concat([rules.oracle(path[shallow]), rules.validation_choice(path[~shallow])])
    shown = ["lam", "width", "cost", "train_error", "relative_error", "val_samples"]
    table = _closest_fits(path).merge(picks.reindex(columns=[*cell, *shown]), how="left")
    table.insert(len(cell), "rule", np.where(table["hidden_layers"] == 1, "oracle", "validation"))
    error = table["relative_error"]
    table["outcome"] = np.select(
        [
            error.isna(),
            table["start"].isin(WITNESSES),
            error <= epsilon,
            table["least_train_error"] < epsilon,
        ],
        ["no finished run", "witness", LEARNED, OVERFIT],
        UNDERFIT,
    )
    return table


def learners(path: pd.DataFrame) -> pd.DataFrame:
    """The rows that try to learn: not the witness, which knows the target, nor the memoriser."""
    return path[~path["start"].isin([*WITNESSES, "memoriser"])]


def thresholds(path: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """For each seed, find the least samples that learned, and the most that only fitted.

    Fitting without learning counts only below the size at which any solver learned.
    """
    # A run that failed is missing, but one that diverged has tried and not learned.
    cells = outcomes(learners(path).query("status not in ('failed', 'stopped')"), epsilon)
    seed = [*_LEARNER_ON_TASK, "seed"]
    cells = cells.assign(needed=cells["samples"].where(cells["outcome"] == LEARNED, np.inf))
    needed = cells.groupby(seed)["needed"].transform("min")
    by_any_solver = cells.groupby([name for name in seed if name != "solver"])["needed"]
    below, unlearned = cells["samples"] < needed, cells["samples"] < by_any_solver.transform("min")
    cells["val_samples"] = cells["val_samples"].astype(float).where(cells["samples"] == needed)
    cells["fitted"] = cells["samples"].where(below & (cells["outcome"] == OVERFIT), 0)
    overfit = cells["fitted"].where(unlearned, 0)
    return (
        cells.assign(overfit=overfit, failed=cells["samples"].where(below))
        .groupby(seed)
        .agg(
            needed=("needed", "min"),
            val_samples=("val_samples", "max"),
            fitted=("fitted", "max"),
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
        fitted = (unreached["fitted"] >= samples).mean() > 0.5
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
        "val_samples": seeds["val_samples"][seeds["needed"] == samples].max(),
    }


def samples_needed(path: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """The samples needed, m(ε, d): the least size tried that reached ε, as a median over seeds.

    `bound` is "more than" for a censored point, and "at most" if the smallest size was enough.
    Otherwise the threshold lies between `last_failure` and `samples`.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `task`, `d`, `hidden_layers`, `start` and `solver`, with `seeds`, how many
        `reached` ε, `bound`, the median `samples` between `samples_low` and `samples_high`, that
        interval's `coverage`, `last_failure`, the `outcome` in words, and the `val_samples` that
        came on top.

    Example:
        >>> table = analysis.tables.samples_needed(results.path, epsilon=0.2)
    """
    rows = [
        dict(zip(_LEARNER_ON_TASK, place, strict=True)) | _over_seeds(seeds)
        for place, seeds in thresholds(path, epsilon).groupby(_LEARNER_ON_TASK)
    ]
    names = "seeds reached bound samples samples_low samples_high coverage last_failure outcome"
    return pd.DataFrame(rows, columns=[*_LEARNER_ON_TASK, *names.split(), "val_samples"])
