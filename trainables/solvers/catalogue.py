"""The list of solvers."""

from typing import Any

from trainables.settings import choose
from trainables.solvers.base import Solver
from trainables.solvers.convex import Convex
from trainables.solvers.descent import Descent
from trainables.solvers.growth import Growth

SOLVERS: list[type[Solver]] = [Descent, Convex, Growth]


def solver_named(name: object) -> type[Solver]:
    return choose(name, SOLVERS, "solver")


def read_solver(stored: Any) -> Solver:
    """A solver from its JSON form."""
    if isinstance(stored, Solver):
        return stored
    settings = dict(stored)
    # The two solvers of format 1 store no name, and are told apart by their settings.
    unnamed = Descent.name if "widths" in settings else Convex.name
    return solver_named(settings.pop("name", unnamed))(**settings)
