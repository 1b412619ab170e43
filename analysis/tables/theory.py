"""The computed bounds, and the measurements that stand beside them."""

import numpy as np
import pandas as pd

from analysis import rules
from analysis.tables.complexity import outcomes
from analysis.tables.targets import on_paper_target
from trainables.words import learner


def cost_bounds(theory: pd.DataFrame) -> pd.DataFrame:
    """For f_d: the least depth-2 cost within ε, and the cost of a depth-3 network within it.

    Args:
        theory: `results.theory`. Other targets are left out.

    Returns:
        A row for each `d`, with its `r2_lower`, `r3_upper`, `samples_lower`, `degree`, `pieces`,
        `norm_squared`, `a_2d`, `r2_sharp`, `samples_sharp`, `samples_theta` and `r3_sharp`, as
        in `theory`.

    Example:
        >>> table = analysis.tables.cost_bounds(results.theory)
    """
    names = [
        "d",
        "r2_lower",
        "r3_upper",
        "samples_lower",
        "degree",
        "pieces",
        "norm_squared",
        "a_2d",
        "r2_sharp",
        "samples_sharp",
        "samples_theta",
        "r3_sharp",
    ]
    finished = theory.query("status == 'ok'").dropna(subset="r3_upper").sort_values("d")
    return finished.reindex(columns=names).reset_index(drop=True)


def crossing(
    bounds: pd.DataFrame, depth2: str = "r2_lower", depth3: str = "r3_upper"
) -> int | None:
    """The first d computed from which depth 2's lower bound stays above depth 3's upper one."""
    above = (bounds[depth2] > bounds[depth3])[::-1].cummin()[::-1]
    return int(bounds["d"][above].min()) if above.any() else None


def cost_exponent(bounds: pd.DataFrame) -> float:
    """The slope of log cost on log d for the depth-3 network."""
    if bounds["d"].nunique() < 2:
        return np.nan
    return float(np.polyfit(np.log(bounds["d"]), np.log(bounds["r3_upper"]), 1)[0])


def generalisation(path: pd.DataFrame) -> pd.DataFrame:
    """Depth 3's measured test minus training loss, beside the Rademacher bound on it.

    The bound is vacuous if it exceeds the loss of predicting the mean.

    Args:
        path: `results.path`, or some of its rows.

    Returns:
        A row for each `task`, `d`, `samples` and `start`, with the median `cost`, `measured_gap`,
        `rademacher` and `gap_bound` of the validation choice, and `bound_is`: vacuous or
        informative.

    Example:
        >>> table = analysis.tables.generalisation(results.path)
    """
    picks = rules.validation_choice(path[path["rademacher"].notna()])
    table = (
        picks.assign(measured_gap=picks["test_loss"] - picks["train_loss"])
        .groupby(["task", "d", "samples", "start"])[
            ["cost", "measured_gap", "rademacher", "gap_bound", "train_variance"]
        ]
        .median()
    )
    vacuous = table["gap_bound"] > table.pop("train_variance")
    return table.assign(bound_is=np.where(vacuous, "vacuous", "informative")).reset_index()


def paper_target(path: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """Every approach to f_d: medians and ranges. A witness is represented, and not learned.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `d`, `samples`, `network`, `noise` and `rule`, with `seeds`, how many came
        `under_epsilon`, `relative_error` from `relative_error_low` to `relative_error_high`,
        the pick's `train_error` and `cost`, the path's `least_train_error`, and the most
        common `outcome`.

    Example:
        >>> table = analysis.tables.paper_target(results.path)
    """
    path = on_paper_target(path)
    cells = outcomes(path, epsilon)
    unaided = rules.validation_choice(path.query("hidden_layers == 1")).merge(
        cells[[*rules.CELL, "least_train_error", "outcome"]]
    )
    cells = pd.concat([cells, unaided.assign(rule="validation")])
    cells["noise"] = cells["task"].map(path.groupby("task")["noise"].first())
    table = (
        cells.assign(under_epsilon=cells["relative_error"] <= epsilon)
        .groupby(["noise", "d", "samples", *rules.LEARNER, "rule"])
        .agg(
            seeds=("seed", "size"),
            under_epsilon=("under_epsilon", "sum"),
            relative_error=("relative_error", "median"),
            relative_error_low=("relative_error", "min"),
            relative_error_high=("relative_error", "max"),
            train_error=("train_error", "median"),
            least_train_error=("least_train_error", "median"),
            cost=("cost", "median"),
            outcome=("outcome", lambda outcome: outcome.mode().iloc[0]),
        )
        .reset_index()
    )
    table.insert(3, "network", [*map(learner, *(table.pop(name) for name in rules.LEARNER))])
    table.insert(3, "noise", table.pop("noise"))
    return table
