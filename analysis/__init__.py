"""Results to answers. Needs neither torch nor Ray.

`load` reads results folders; `tables`, `figures` and `rules` are functions of its DataFrames.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from trainables.errors import FolderError

if TYPE_CHECKING:
    from analysis import figures, rules, tables
    from analysis.store.loading import Results, load

__all__ = ["FolderError", "Results", "figures", "load", "rules", "tables"]


def __getattr__(name: str) -> Any:
    """Import on first use: a study reads its store long before it needs pandas or matplotlib."""
    if name in ("figures", "rules", "tables"):
        return import_module(f"analysis.{name}")
    if name in ("Results", "load"):
        return getattr(import_module("analysis.store.loading"), name)
    raise AttributeError(f"module 'analysis' has no attribute {name!r}")
