"""A grid's variants, written out: one for each label and each value of a listed training key."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Any

from study.config import grid as config
from trainables.errors import InputError
from trainables.words import NO_VARIANT, settings_label


@dataclass(frozen=True)
class Variant:
    label: str
    family: str
    """The label without the number of training rows, for scaling laws."""
    number: int
    grid: config.Grid
    """The grid, with this variant's tasks, depths, budgets, model and tuning."""
    training: dict[str, Any]
    """One value for each key that is overridden."""
    shared_training: dict[str, Any]
    """The overrides that come from the grid, and not from a named variant."""


def _named(grid: config.Grid) -> Iterator[tuple[str | None, config.Variant, config.Grid]]:
    named: dict[Any, config.Variant] = grid.variants or {None: config.Variant()}
    for label, variant in named.items():
        own = {key: getattr(variant, key) for key in ("tasks", "hidden_layers", "budgets", "tune")}
        changes = {key: value for key, value in own.items() if value is not None}
        yield label, variant, grid.model_copy(update=changes | {"model": grid.model_of(variant)})


def count_cells(grid: config.Grid) -> Iterator[tuple[config.Grid, int]]:
    """Yield each named variant's grid and its number of cells, without writing them out."""
    for _, variant, own in _named(grid):
        values = (grid.training.given | variant.training.given).values()
        cells = len(own.tasks) * len(own.hidden_layers) * len(own.budgets)
        yield own, cells * math.prod(map(len, values))


def _label(name: str | None, listed: dict[str, Any]) -> str:
    return ", ".join(filter(None, [name, settings_label(listed)])) or NO_VARIANT


def variants(grid: config.Grid) -> list[Variant]:
    found: dict[str, Variant] = {}
    for name, variant, own in _named(grid):
        axes = grid.training.given | variant.training.given
        for values in product(*axes.values()):
            training = dict(zip(axes, values, strict=True))
            listed = {key: value for key, value in training.items() if len(axes[key]) > 1}
            label = _label(name, listed)
            if label in found:
                raise InputError(f"variants: two would be labelled {label!r}. Rename one.")
            listed.pop("train_rows", None)
            shared = {k: v for k, v in training.items() if k not in variant.training.given}
            found[label] = Variant(label, _label(name, listed), len(found), own, training, shared)
    return list(found.values())
