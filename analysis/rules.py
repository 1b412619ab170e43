"""The norm paper's learning rules, as functions of the path table.

The path table, `results.path`, has a row for each λ. A cell is one learner's path on one sample.
Each rule returns the rows that it picks in every cell; a cell where it has no pick is absent. Only
finished runs count. Ties go to the lower cost, then the lower training loss, then the larger λ.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

__all__ = ["alpha_region", "frontier", "oracle", "theta_rule", "validation_choice"]

LEARNER = ("hidden_layers", "start", "solver")
"""These columns say how a network is learned."""
CELL = ("task", "d", "samples", *LEARNER, "seed")
"""The rows that share these columns are one regularization path."""


def _cell_columns(path: pd.DataFrame, by: Sequence[str]) -> list[str]:
    """Leave "solver" out of the grouping columns if the frame lacks it."""
    return [name for name in by if name != "solver" or name in path]


def _candidates(path: pd.DataFrame, max_width: int | None) -> pd.DataFrame:
    usable = path["status"] == "ok"
    if max_width is not None:
        usable &= (path["width"] <= max_width).fillna(False)
    return path[usable]


def _least(rows: pd.DataFrame, column: str, by: Sequence[str]) -> pd.DataFrame:
    by = _cell_columns(rows, by)
    order = list(dict.fromkeys([*by, column, "cost", "train_loss", "lam"]))
    ranked = rows.sort_values(order, ascending=[name != "lam" for name in order])
    return ranked.drop_duplicates(list(by))


def frontier(
    path: pd.DataFrame, *, max_width: int | None = None, by: Sequence[str] = CELL
) -> pd.DataFrame:
    """The rows that no other row of their cell beats on both training loss and cost.

    Args:
        path: `results.path`, or some of its rows.
        max_width: Consider only networks at most this wide.
        by: The columns that make a cell.

    Returns:
        Rows of `path`, with all its columns.

    Example:
        >>> rows = analysis.rules.frontier(results.path)
    """
    by = _cell_columns(path, by)
    rows = _candidates(path, max_width).sort_values([*by, "cost", "train_loss", "lam"])
    points = rows[[*by, "cost", "train_loss"]].reset_index(drop=True)
    cells = points.groupby(list(by)).ngroup()
    least_loss_so_far = (
        points["train_loss"].groupby(cells).cummin().groupby(cells).shift().fillna(np.inf)
    )
    # Equal points do not beat each other, so all are kept or all dropped.
    equal = points.groupby(list(points.columns)).ngroup()
    kept = (points["train_loss"] < least_loss_so_far).groupby(equal).transform("first")
    return rows.loc[kept.to_numpy(bool)]


def theta_rule(
    path: pd.DataFrame, theta: float, *, max_width: int | None = None, by: Sequence[str] = CELL
) -> pd.DataFrame:
    """Each cell's cheapest row whose relative training error, `train_error`, is at most θ.

    Args:
        path: `results.path`, or some of its rows.
        theta: The relative training error that counts as fitting.
        max_width: Consider only networks at most this wide.
        by: The columns that make a cell.

    Returns:
        Rows of `path`, with all its columns.

    Example:
        >>> rows = analysis.rules.theta_rule(results.path, theta=0.05)
    """
    rows = _candidates(path, max_width)
    return _least(rows[rows["train_error"] <= theta], "cost", by)


def alpha_region(
    path: pd.DataFrame,
    theta: float,
    alpha: float = 2.0,
    *,
    max_width: int | None = None,
    by: Sequence[str] = CELL,
) -> pd.DataFrame:
    """Every row that the α-relaxed rule may return: error ≤ αθ and cost ≤ α × the θ rule's.

    Args:
        path: `results.path`, or some of its rows.
        theta: The relative training error that counts as fitting.
        alpha: How far the α-relaxed rule may exceed the θ rule's error and cost.
        max_width: Consider only networks at most this wide.
        by: The columns that make a cell.

    Returns:
        Rows of `path`, with all its columns.

    Example:
        >>> rows = analysis.rules.alpha_region(results.path, theta=0.05)
    """
    rows, by = _candidates(path, max_width), _cell_columns(path, by)
    least = theta_rule(rows, theta, by=by)[[*by, "cost"]]
    limit = alpha * rows[list(by)].merge(least, on=list(by), how="left")["cost"].to_numpy()
    return rows[(rows["train_error"] <= alpha * theta) & (rows["cost"] <= limit)]


def oracle(
    path: pd.DataFrame, *, max_width: int | None = None, by: Sequence[str] = CELL
) -> pd.DataFrame:
    """The frontier point with the least loss on the oracle's own fresh sample.

    Args:
        path: `results.path`, or some of its rows.
        max_width: Consider only networks at most this wide.
        by: The columns that make a cell.

    Returns:
        Rows of `path`, with all its columns.

    Example:
        >>> rows = analysis.rules.oracle(results.path)
    """
    return _least(frontier(path, max_width=max_width, by=by), "oracle_loss", by)


def validation_choice(
    path: pd.DataFrame, *, max_width: int | None = None, by: Sequence[str] = CELL
) -> pd.DataFrame:
    """Each cell's row with the least validation loss.

    Args:
        path: `results.path`, or some of its rows.
        max_width: Consider only networks at most this wide.
        by: The columns that make a cell.

    Returns:
        Rows of `path`, with all its columns.

    Example:
        >>> rows = analysis.rules.validation_choice(results.path)
    """
    return _least(_candidates(path, max_width), "val_loss", by)
