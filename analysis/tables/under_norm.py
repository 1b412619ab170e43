"""Depths under a norm penalty, compared by their scores as the grid's are."""

import pandas as pd

from analysis import rules
from analysis.tables.by_task import GAIN_COLUMNS, depth_gains
from analysis.tables.grid import setups_in_order

_SHARED = ["task", "hidden_layers", "seed", "status", "metric", "val_score", "test_score"]
_CELL = [name for name in rules.CELL if name != "solver"]
GAIN = [*GAIN_COLUMNS, "depth"]


def chosen_networks(path: pd.DataFrame) -> pd.DataFrame:
    """Each depth's validation choice from a random start, by whichever solver."""
    rows = path.query("start == 'random'")
    return rules.validation_choice(rows, by=_CELL)


def _diverged_cells(path: pd.DataFrame) -> pd.DataFrame:
    """A row for each depth and sample that diverged at every λ, so that it counts against it."""
    rows = path.query("start == 'random' and status not in ('failed', 'stopped')")
    never = (rows["status"] == "diverged").groupby([rows[name] for name in _CELL]).transform("all")
    return rows[never].drop_duplicates(_CELL)


def norm_gains(path: pd.DataFrame) -> pd.DataFrame:
    """On which tasks depth pays under a norm penalty. Every depth chooses its λ on validation.

    It is `depth_gains`, with the numbers of samples in the place of the budgets.

    Args:
        path: `results.path`, or some of its rows. Only those that have a `test_score` count.

    Returns:
        A row for each `task` and `d`, with `metric`, `seeds`, the fewest `hidden_layers` and the
        `deeper` depth, their mean `test_score` and `deeper_test_score`, the `gain` with its 95%
        interval from `gain_low` to `gain_high`, its corrected `p_value`, the verdict on `depth`
        (pays, costs or unclear), and the share `error_removed`, from `error_removed_low` to
        `error_removed_high`.

    Example:
        >>> table = analysis.tables.norm_gains(results.path)
    """
    picks = pd.concat([chosen_networks(path).dropna(subset="test_score"), _diverged_cells(path)])
    as_runs = picks[[*_SHARED, "val_samples", "split_overlap"]].assign(
        variant=picks["d"], settings="", budget=picks["samples"]
    )
    table = depth_gains(as_runs).drop(columns=["settings", "boosting_test_score", "within_epochs"])
    return table.rename(columns={"variant": "d"})


def second_layer(runs: pd.DataFrame, path: pd.DataFrame) -> pd.DataFrame:
    """What a second hidden layer gains under a parameter budget, and under a norm penalty.

    The budget's runs are those of the first variant, tuned if it was.

    Args:
        runs: `results.runs`, or some of its rows.
        path: `results.path`, or some of its rows.

    Returns:
        A row for each `task` that both have, with its `metric`. As in `depth_gains`, it has
        `budget_gain` from `budget_gain_low` to `budget_gain_high` with the verdict `budget_depth`,
        and `norm_gain` from `norm_gain_low` to `norm_gain_high` with `norm_depth`. As shares of
        the error they are `budget_error_removed`, from `budget_error_removed_low` to
        `budget_error_removed_high`, and `norm_error_removed`, from `norm_error_removed_low` to
        `norm_error_removed_high`.

    Example:
        >>> table = analysis.tables.second_layer(results.runs, results.path)
    """
    runs, path = (rows[rows["hidden_layers"] <= 2] for rows in (runs, path))
    setups = setups_in_order(runs)
    if setups:
        first, settings = setups[0]
        settings = "tuned" if (first, "tuned") in setups else settings
        runs = runs[(runs["variant"] == first) & (runs["settings"] == settings)]
    sides = {
        "budget": depth_gains(runs),
        "norm": norm_gains(path).drop_duplicates("task", keep=False),
    }
    budget, norm = (
        table.set_index(["task", "metric"])[GAIN].add_prefix(f"{name}_")
        for name, table in sides.items()
    )
    return budget.join(norm, how="inner").reset_index()
