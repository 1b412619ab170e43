"""One depth's samples against another's."""

import statistics

import numpy as np
import pandas as pd

from analysis.tables.complexity import thresholds

PAIR = ["task", "shallow_layers", "deep_layers", "start", "solver", "shallow_solver"]
"""What names one comparison, which has a row for each d."""


def paired_seeds(path: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """Set each learner's thresholds beside those of every shallower one from a random start."""
    seeds = thresholds(path, epsilon)
    shallow = seeds.query("start == 'random'").drop(columns="start")
    pairs = seeds.merge(shallow, on=["task", "d", "seed"], suffixes=("", "_shallow")).rename(
        columns={
            "hidden_layers": "deep_layers",
            "hidden_layers_shallow": "shallow_layers",
            "solver_shallow": "shallow_solver",
        }
    )
    pairs = pairs[pairs["shallow_layers"] < pairs["deep_layers"]]
    # Learning at the smallest size tried puts no lower bound on the threshold.
    bracketed = (pairs["needed"] > pairs["least"]) & (
        pairs["needed_shallow"] > pairs["least_shallow"]
    )
    learned, shallow_learned = np.isfinite(pairs["needed"]), np.isfinite(pairs["needed_shallow"])
    return pairs.assign(
        learned=learned,
        shallow_learned=shallow_learned,
        ratio=(pairs["needed"] / pairs["needed_shallow"]).where(
            learned & shallow_learned & bracketed
        ),
        fails_at=pairs["overfit_shallow"] / pairs["needed"],
        reverse=pairs["overfit"] / pairs["needed_shallow"],
    )


def depth_ratios(path: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """Ratios of the samples that each pair of depths needs: medians and ranges over seeds.

    The ratio of samples needed is given if every seed bracketed both thresholds. The evidence of
    separation is the largest multiple of the deeper network's samples at which the shallower one
    fitted its data and still failed. It is 0 for a seed that gives none.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `task`, `d` and pair of learners: `shallow_layers` by its `shallow_solver`,
        and `deep_layers` from its `start` by its `solver`. It has
        `seeds`, in how many `deep_learned` and `shallow_learned`, the ratio
        `deep_over_shallow` from `deep_over_shallow_low` to `deep_over_shallow_high`, the evidence
        `shallow_fails_at` from `shallow_fails_at_low` to `shallow_fails_at_high`, its mirror image
        `deep_fails_at`, and the most `val_samples` that came on top of the deeper one's samples.

    Example:
        >>> table = analysis.tables.depth_ratios(results.path)
    """
    grouped = paired_seeds(path, epsilon).groupby(["task", "d", *PAIR[1:]])
    table = grouped.agg(
        seeds=("seed", "size"),
        deep_learned=("learned", "sum"),
        shallow_learned=("shallow_learned", "sum"),
        measured=("ratio", "count"),
        deep_over_shallow=("ratio", "median"),
        deep_over_shallow_low=("ratio", "min"),
        deep_over_shallow_high=("ratio", "max"),
        shallow_fails_at=("fails_at", statistics.median_low),
        shallow_fails_at_low=("fails_at", "min"),
        shallow_fails_at_high=("fails_at", "max"),
        deep_fails_at=("reverse", statistics.median_low),
        val_samples=("val_samples", "max"),
    )
    partial = table.pop("measured") < table["seeds"]
    table.loc[partial, table.columns.str.startswith("deep_over")] = np.nan
    return table.reset_index()


def sample_ratios(path: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """The samples that depth 3 needs, over those of the depth-2 oracle: medians and ranges.

    These are the rows of `depth_ratios` for the norm paper's pair.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `task`, `d`, depth 3's `start` and `solver`, and `depth2_solver`, with
        `seeds`, in how many `depth3_learned` and `depth2_learned`, `depth3_over_depth2` from
        `depth3_over_depth2_low` to `depth3_over_depth2_high`, `depth2_fails_at` from
        `depth2_fails_at_low` to `depth2_fails_at_high`, its mirror image `depth3_fails_at`, and
        `val_samples`.

    Example:
        >>> table = analysis.tables.sample_ratios(results.path)
    """
    table = depth_ratios(path, epsilon).query("shallow_layers == 1 and deep_layers == 2")
    table = table.drop(columns=["shallow_layers", "deep_layers"]).reset_index(drop=True)
    return table.rename(
        columns=lambda name: name.replace("deep", "depth3").replace("shallow", "depth2")
    )
