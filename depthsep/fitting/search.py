"""The search of `fit`: a recipe is chosen on one shape, and then trains the others."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import fmean

import numpy as np

from analysis.store.files import Json
from depthsep.fitting.recipes import (
    REAL_ROWS_ONLY,
    Recipe,
    SearchEffort,
    decay_for,
    distillation_for,
    epochs_for,
    rate_for,
)
from depthsep.fitting.training.spec import FitSpec
from study.planning.searches import Search, Steps, val_loss
from trainables.config.task import Task
from trainables.data.arrays import Fold, Split
from trainables.data.tasks.sources import digest
from trainables.errors import InputError
from trainables.job import Job
from trainables.models.budgets import count_parameters
from trainables.models.mlp import Mlp
from trainables.settings import Compute, TaskRef, Training

LEAST_WIDTH = 5
_TUNED_SIZE, _TUNED_DEPTH = 5000, 4
_PARAMETERS_A_SIZE = 10_000
"""A thorough search gives a size as many depths as have about so many parameters together."""
_BATCH = 256
_BYTES_A_PARAMETER = 40
"""In training: the weights, their gradient, two moments, a checkpoint, and copies to store."""


@dataclass(frozen=True)
class Shape:
    budget: int
    hidden_layers: int


def fold_task(label: str, fold: Fold, files: Sequence[Path]) -> Task:
    for_teachers = Split(fold.columns, fold.groups)
    known = digest(str(fold.classes), fold.train, fold.val, fold.test, for_teachers)
    protocol = Training(
        batch_size=_BATCH,
        warmup=0.03,
        train_rows=len(fold.train) + len(fold.val),
        test_rows=len(fold.test),
    )
    reference = TaskRef(name="table", digest=known)
    return Task(
        label,
        reference,
        protocol,
        fold.inputs,
        fold.outputs,
        fold.inputs,
        source=fold,
        files=tuple(files),
    )


def shapes(task: Task, limit: int, encodings: int, effort: SearchEffort) -> list[Shape]:
    """List each size with the depths that leave a useful width. `encodings` use up the limit."""
    size = partial(count_parameters, task.inputs, task.outputs)
    if limit < encodings + size(1, 1):
        raise InputError(
            f"--max-params: {limit} is too small. With {task.inputs} inputs after encoding, the "
            f"smallest network has {encodings + size(1, 1)} parameters."
        )
    budgets = [(limit - encodings) // divisor for divisor in effort.divisors]
    found = [Shape(*pair) for pair in product(budgets, effort.depths)]
    wide = [shape for shape in found if size(shape.hidden_layers, LEAST_WIDTH) <= shape.budget]
    return wide or [Shape(budgets[0], 1)]


def _mean_loss(results: list[Json]) -> float:
    return fmean(map(val_loss, results))


def _in_grid(settings: str) -> Json:
    return {"table": "grid", "settings": settings, "as_published": False}


@dataclass(frozen=True)
class FitSearch:
    folds: Sequence[Task]
    finals: Sequence[Task]
    """All but the test rows, and then every row if that was asked for."""
    shapes: Sequence[Shape]
    effort: SearchEffort
    compute: Compute
    seed: int

    def _job(self, fold: int, shape: Shape, recipe: Recipe, labels: Json) -> Job:
        task = [*self.folds, *self.finals][fold]
        first = [*self.folds, *self.finals][0].source  # so that all folds have one decay
        assert isinstance(task.source, Fold) and isinstance(first, Fold)
        distillation = distillation_for(task.source, recipe, self.effort)
        epochs = epochs_for(distillation, recipe, shape.budget, self.effort)
        rate, decay = rate_for(recipe, shape.budget, self.effort), decay_for(first, recipe)
        changes = {"lr": rate, "weight_decay": decay, "optimizer": recipe.optimizer}
        changes |= {"max_epochs": epochs, "patience": epochs}
        # A fold's own encoding may have a few more inputs than the one that is saved.
        least = count_parameters(task.inputs, task.outputs, shape.hidden_layers, 1)
        spec = FitSpec(
            task=task.ref,
            hidden_layers=shape.hidden_layers,
            budget=max(shape.budget, least),
            rounding="at_most",
            seed=10 * self.seed + fold,
            training=task.protocol.model_copy(update=changes),
            model=Mlp(init="torch"),
            distillation=distillation,
            compute=self.compute,
            keep_weights=True,
        )
        place = {"task": task.label, **vars(shape), "seed": spec.seed}
        place["fold"] = fold if fold < len(self.folds) else None
        return Job(spec, place | labels, self._seconds(spec, task.source))

    def _seconds(self, spec: FitSpec, fold: Fold) -> float:
        """Guess a run's time, with its share of the time that the teachers take."""
        rows = spec.training.max_epochs * spec.distillation.rows
        teaching = (0.3 + 3e-5 * fold.train.x.size) * (5 if self.effort.thorough else 1)
        shared = min(teaching, 60) / len(self.shapes)
        return shared + self.compute.seconds(5 * spec.budget * rows, 0.7 * rows / _BATCH)

    def _tuned_shape(self) -> Shape:
        def distance(shape: Shape) -> tuple[float, int]:
            size = abs(math.log(shape.budget / _TUNED_SIZE))
            return size, abs(shape.hidden_layers - _TUNED_DEPTH)

        return min(self.shapes, key=distance)

    def _validate(self, networks: Sequence[tuple[Shape, Recipe, Json]]) -> Steps[list[list[Json]]]:
        """Train each network on every fold, and return its results."""
        folds = len(self.folds)
        results = yield [self._job(fold, *each) for each in networks for fold in range(folds)]
        return [results[first : first + folds] for first in range(0, len(results), folds)]

    def _trial(self, number: int, recipe: Recipe) -> tuple[Shape, Recipe, Json]:
        return self._tuned_shape(), recipe, {"table": "tuning", "trial": number, "phase": "span"}

    def _choose_recipe(self) -> Steps[Recipe]:
        recipes = self.effort.recipes
        results = yield from self._validate([self._trial(*each) for each in enumerate(recipes)])
        return recipes[int(np.argmin([*map(_mean_loss, results)]))]

    def _entrants(self, budget: int, losses: dict[Shape, float]) -> list[Shape]:
        """Choose a size's depths: the best at the size below, and those not yet tried."""
        shapes, tuned = [each for each in self.shapes if each.budget == budget], self._tuned_shape()
        if not (self.effort.thorough and losses):
            return shapes
        below, tried = max(each.budget for each in losses), {each.hidden_layers for each in losses}

        def rank(shape: Shape) -> tuple[bool, float]:
            """The shape that chose the recipe comes first, as it is trained already."""
            return shape != tuned, losses.get(Shape(below, shape.hidden_layers), math.inf)

        count = max(1 + (tuned in shapes), round(_PARAMETERS_A_SIZE / budget))
        best = sorted(shapes, key=rank)[:count]
        return [shape for shape in shapes if shape in best or shape.hidden_layers not in tried]

    def _final_jobs(self, shapes: Iterable[Shape], recipe: Recipe) -> list[Job]:
        kinds = enumerate(["refit", "all_rows"][: len(self.finals)], len(self.folds))
        return [
            self._job(fold, shape, recipe, _in_grid(kind))
            for (fold, kind), shape in product(kinds, shapes)
        ]

    def _steps(self) -> Steps[None]:
        if not self.folds:
            yield self._final_jobs(self.shapes, REAL_ROWS_ONLY)
            return
        recipe = yield from self._choose_recipe()
        losses: dict[Shape, float] = {}
        for budget in sorted({shape.budget for shape in self.shapes}):
            shapes = self._entrants(budget, losses)
            networks = [(shape, recipe, _in_grid("tuned")) for shape in shapes]
            results = yield from self._validate(networks)
            losses.update(zip(shapes, map(_mean_loss, results), strict=True))
        yield self._final_jobs(losses, recipe)

    def _expected_jobs(self) -> list[Job]:
        """Run the search on made-up losses, which change the depths but not the number of jobs."""
        steps, jobs = self._steps(), []
        with suppress(StopIteration):
            asked = next(steps)
            while True:
                jobs += asked
                asked = steps.send([{"status": "ok", "val_loss": 0}] * len(asked))
        return jobs

    def search(self) -> Search:
        jobs, task = self._expected_jobs(), self.finals[-1]
        assert isinstance(task.source, Fold)
        rows = distillation_for(task.source, Recipe(), self.effort).rows + len(task.source.test)
        largest = max(shape.budget for shape in self.shapes)
        memory = 24 * rows * (task.inputs + task.outputs) + _BYTES_A_PARAMETER * largest
        seconds = sum(job.seconds for job in jobs)
        return Search(f"fit {task.label}", self._steps, len(jobs), seconds, memory)
