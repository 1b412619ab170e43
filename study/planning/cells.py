"""A cell of the grid: one task, variant, depth and budget, and the jobs that it can ask for."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from analysis.store.files import Json
from study.planning.searches import Job, Point
from study.planning.task import Task
from trainables.models.base import Shape, Size
from trainables.optimizers.base import Optimizer
from trainables.optimizers.catalogue import optimizer_named
from trainables.specs import GridSpec
from trainables.words import NO_VARIANT

TUNING_SEED = 2**32 - 1
"""Tuning has seeds of its own, from this one down, so that no scored seed is favoured."""


def tuning_seeds(count: int) -> list[int]:
    return [TUNING_SEED - number for number in range(count)]


@dataclass(frozen=True)
class Choice:
    """What tuning chose for a cell."""

    point: Point
    on_edge: str | None = None
    """The parameters whose value lies at an end of its range."""


@dataclass(frozen=True)
class Cell:
    task: Task
    spec: GridSpec
    size: Size
    labels: Json
    """What all its runs share in the tables."""
    scored_labels: Json
    """What its scored runs have besides, if they are not tuned."""

    @property
    def shape(self) -> Shape:
        return Shape(self.task.inputs, self.task.outputs, self.spec.hidden_layers)

    @property
    def optimizer(self) -> Optimizer:
        return optimizer_named(self.spec.training.optimizer, momentum=self.spec.training.momentum)

    @cached_property
    def memory(self) -> float:
        training = self.spec.training
        rows = training.train_rows + training.test_rows + 2 * self.spec.fresh_rows
        network = self.spec.model.memory(self.shape, self.size, training, self.spec.compute)
        return network + 12 * rows * (self.task.floats_a_row + 2)

    @property
    def group(self) -> str:
        """The name of the cell's task and variant."""
        variant = self.labels["variant"]
        return f"grid {self.task.label}" + ("" if variant == NO_VARIANT else f" [{variant}]")

    @property
    def description(self) -> str:
        size = f"hidden_layers={self.spec.hidden_layers} budget={self.spec.budget}"
        return f"{self.group} {size} width={self.size.width}"

    def own_point(self, names: Iterable[str]) -> Point:
        return {name: getattr(self.spec.training, name) for name in names}

    def _job(self, seed: int, changes: dict[str, Any], labels: Json, **of_spec: Any) -> Job:
        training = self.spec.training.model_copy(update=changes)
        task = self.task.for_seed(seed)
        own = {"task": task.ref, "seed": seed, "training": training}
        spec = self.spec.model_copy(update=own | of_spec)
        place = {"hidden_layers": spec.hidden_layers, "budget": spec.budget, "seed": seed}
        seconds = spec.model.seconds(self.shape, self.size, training, spec.compute)
        return Job(spec, self.labels | task.facts | place | labels, seconds)

    def scored_job(self, seed: int, tuned: Choice | None = None) -> Job:
        labels = {"table": "grid", **self.scored_labels}
        if tuned is None:
            return self._job(seed, {}, labels)
        return self._job(
            seed, tuned.point, labels | {"settings": "tuned", "on_edge": tuned.on_edge}
        )

    def tuning_job(self, seed: int, changes: dict[str, Any], **labels: Any) -> Job:
        labels["table"] = "tuning"
        return self._job(seed, changes, labels, keep_weights=False, fresh_rows=0)
