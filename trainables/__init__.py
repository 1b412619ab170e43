"""Training one network. `BudgetedMLP` and `PenalisedMLP` do that as Ray Tune trainables.

docs/how-to/tune.md is the guide.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trainables.budgeted_mlp import BudgetedMLP
    from trainables.penalised_mlp import PenalisedMLP

__all__ = ["BudgetedMLP", "PenalisedMLP"]

_MODULES = {"BudgetedMLP": "trainables.budgeted_mlp", "PenalisedMLP": "trainables.penalised_mlp"}


def __getattr__(name: str) -> Any:
    """Import on first use, as nothing else here needs Ray."""
    if name not in _MODULES:
        raise AttributeError(f"module 'trainables' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
