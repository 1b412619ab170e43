"""What could make a gap between the depths, or a failure to learn, a false one."""

from collections.abc import Iterator

import pandas as pd

from analysis.rules import CELL
from analysis.tables.complexity import LEARNED, UNDERFIT, learners
from analysis.tables.targets import with_papers_objective
from trainables.words import counted, depth, series

_CONSTANT = 0.9
"""A network with this much training error is all but constant, and a larger λ changes nothing."""
_MUCH_LOWER, _NEAR = 0.9, 4


def _where(cells: pd.DataFrame, of: pd.DataFrame) -> str:
    places = cells[["task", "d", "hidden_layers"]].drop_duplicates()
    names = [
        f"{depth(layers)} on {task} at d = {d}" for task, d, layers in places.itertuples(False)
    ]
    shown = series(names[:3]) if len(names) <= 3 else f"such as {series(names[:2])}"
    return f"{len(cells):,} of {counted(len(of), 'case')} ({shown})"


def at_an_end(path: pd.DataFrame, cells: pd.DataFrame) -> Iterator[str]:
    ends = path.groupby(list(CELL))["lam"].agg(least="min", largest="max").reset_index()
    chosen = cells.merge(ends).query(f"least < largest and train_error < {_CONSTANT}")
    for end in ("least", "largest"):
        if len(found := chosen[chosen["lam"] == chosen[end]]):
            yield (
                f"The chosen λ is the {end} that was tried in {_where(found, cells)}, so a better "
                "one may lie beyond. Widen `lambda_range` or `lambdas`."
            )


def _local_minima(path: pd.DataFrame, cells: pd.DataFrame) -> Iterator[str]:
    """Two solves of one λ that end far apart show that descent does not find the optimum."""
    solves = path.groupby([*CELL, "lam"])["objective"].agg(["min", "max"]).reset_index()
    apart = solves[solves["min"] < _MUCH_LOWER * solves["max"]].rename(columns={"lam": "apart"})
    missed = cells[(cells["outcome"] != LEARNED) & (cells["hidden_layers"] > 1)].merge(apart)
    stuck = missed[(missed["apart"] / missed["lam"]).between(1 / _NEAR, _NEAR)]
    if len(stuck := stuck.drop_duplicates(list(CELL))):
        yield (
            f"Descent met poor local minima near the chosen λ, and missed ε, in "
            f"{_where(stuck, cells)}. The samples may not be to blame: raise `training.steps`, "
            "`training.lr` or `restarts`."
        )


def _unfitted(path: pd.DataFrame, cells: pd.DataFrame) -> Iterator[str]:
    solvable = cells["task"].isin(with_papers_objective(path)["task"])  # by the convex solver
    shallow = cells[solvable].query("hidden_layers == 1 and solver == 'descent'")
    convex = path.query("solver == 'convex'")[["task", "d", "samples", "seed"]].drop_duplicates()
    marked = shallow.merge(convex, how="left", indicator="tried")
    stuck = marked[(marked["outcome"] == UNDERFIT) & (marked["tried"] == "left_only")]
    if len(stuck):
        yield (
            f"Descent could not fit the training rows at depth 2 in {len(stuck):,} of "
            f"{counted(len(shallow), 'case')} (on {series(stuck['task'].unique()[:3])}), and "
            "those are no evidence of separation. To tell a weak solver from a weak depth, set "
            "`solver: convex` (up to a few thousand samples), lower the least λ, or raise "
            "`training.width` and `training.steps`."
        )


def cautions(path: pd.DataFrame, cells: pd.DataFrame) -> Iterator[str]:
    """`cells` are the path's outcomes."""
    yield from _unfitted(path, cells)
    yield from at_an_end(learners(path), learners(cells))
    yield from _local_minima(learners(path), learners(cells))
