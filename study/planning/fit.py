"""The search of `fit`: a recipe is chosen on one shape, and then trains every shape."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np

from analysis.errors import InputError
from analysis.store.files import Json
from study.planning.searches import Job, Search, Steps, tpe_study
from study.planning.tasks import Task
from trainables.data import Fold, Split
from trainables.models.budgets import count_parameters
from trainables.models.catalogue import Mlp
from trainables.quantities import rounded
from trainables.settings import Compute, Lessons, TaskRef, Training
from trainables.specs import GridSpec
from trainables.tasks.sources import digest

_LEAST_WIDTH = 5
_TUNED_SIZE, _TUNED_DEPTH = 5000, 4
_SPACE = {"lr": (1e-3, 0.05), "weight_decay": (1e-4, 0.3)}
_EPOCHS, _BATCH = 32, 256
_MOST_SYNTHETIC, _MOST_SYNTHETIC_CELLS = 88_000, 25_000_000


@dataclass(frozen=True)
class Effort:
    thorough: bool
    divisors: tuple[int, ...]
    """The sizes tried are the limit divided by each."""
    depths: tuple[int, ...]
    cross_validated_rows: int
    share_of_rows: float
    """Of the synthetic rows, and so of the steps."""
    full_size: int
    """Larger networks get fewer epochs, so that they take no longer."""


FULL = Effort(True, (1, 4, 16), (1, 2, 4, 8), 2000, 1, 20_000)
QUICK = Effort(False, (1, 8), (1, 2, 4), 500, 0.3, 7000)


@dataclass(frozen=True)
class Recipe:
    lr: float = 0.01
    weight_decay: float = 0.001
    real: bool = True
    synthetic: bool = True


@dataclass(frozen=True)
class Shape:
    budget: int
    hidden_layers: int


def fold_task(label: str, fold: Fold, files: Sequence[Path]) -> Task:
    known = digest(
        str(fold.classes), fold.train, fold.val, fold.test, Split(fold.columns, fold.groups)
    )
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


def shapes(task: Task, limit: int, encodings: int, effort: Effort) -> list[Shape]:
    """Each size, with the depths that leave a useful width. `encodings` count against the limit."""
    size = partial(count_parameters, task.inputs, task.outputs)
    if limit < encodings + size(1, 1):
        raise InputError(
            f"--max-params: {limit} is too small. With {task.inputs} inputs after encoding, the "
            f"smallest network has {encodings + size(1, 1)} parameters."
        )
    budgets = [(limit - encodings) // divisor for divisor in effort.divisors]
    found = [Shape(*pair) for pair in product(budgets, effort.depths)]
    wide = [shape for shape in found if size(shape.hidden_layers, _LEAST_WIDTH) <= shape.budget]
    return wide or [Shape(budgets[0], 1)]


@dataclass(frozen=True)
class FitSearch:
    folds: Sequence[Task]
    refit: Task
    shapes: Sequence[Shape]
    effort: Effort
    compute: Compute
    seed: int

    def _lessons(self, rows: int, columns: int, recipe: Recipe) -> Lessons:
        """Real rows are a tenth of a small table's lessons, and all that a large one has."""
        wanted = min(max(22_000, 30 * rows), 100 * rows, _MOST_SYNTHETIC)
        synthetic = min(round(wanted * self.effort.share_of_rows), _MOST_SYNTHETIC_CELLS // columns)
        real = max(rows, synthetic // 9)
        thorough = self.effort.thorough
        if not recipe.synthetic:
            return Lessons(real_rows=max(real, synthetic), synthetic_rows=0, thorough=thorough)
        return Lessons(
            real_rows=real if recipe.real else 0, synthetic_rows=synthetic, thorough=thorough
        )

    def _epochs(self, lessons: Lessons, budget: int) -> int:
        """Many rows need fewer passes."""
        rows = lessons.real_rows + lessons.synthetic_rows
        most_rows = _EPOCHS * 2 * _MOST_SYNTHETIC * self.effort.share_of_rows
        epochs = min(_EPOCHS, max(3, most_rows / rows))
        return max(2, round(epochs * min(1, max(0.25, self.effort.full_size / budget))))

    def _job(self, fold: int, shape: Shape, recipe: Recipe, labels: Json) -> Job:
        task = [*self.folds, self.refit][fold]
        assert isinstance(task.source, Fold)
        lessons = self._lessons(len(task.source.train), task.inputs + task.outputs, recipe)
        epochs = self._epochs(lessons, shape.budget)
        changes = {"lr": recipe.lr, "weight_decay": recipe.weight_decay}
        changes |= {"max_epochs": epochs, "patience": epochs}
        # A fold's own encoding may have a few more inputs than the one that is saved.
        least = count_parameters(task.inputs, task.outputs, shape.hidden_layers, 1)
        spec = GridSpec(
            task=task.ref,
            hidden_layers=shape.hidden_layers,
            budget=max(shape.budget, least),
            rounding="at_most",
            seed=10 * self.seed + fold,
            training=task.protocol.model_copy(update=changes),
            model=Mlp(init="torch"),
            lessons=lessons,
            compute=self.compute,
            keep_weights=True,
        )
        place = {"task": task.label, **vars(shape), "seed": spec.seed}
        place["fold"] = fold if fold < len(self.folds) else None
        return Job(spec, place | labels, self._seconds(spec, task.source))

    def _seconds(self, spec: GridSpec, fold: Fold) -> float:
        """With a share of its teachers' time."""
        assert spec.lessons
        rows = spec.training.max_epochs * (spec.lessons.real_rows + spec.lessons.synthetic_rows)
        teaching = (0.3 + 3e-5 * fold.train.x.size) * (5 if self.effort.thorough else 1)
        shared = min(teaching, 60) / len(self.shapes)
        return shared + self.compute.seconds(5 * spec.budget * rows, 0.7 * rows / _BATCH)

    def _tuned_shape(self) -> Shape:
        def distance(shape: Shape) -> tuple[float, int]:
            size = abs(math.log(shape.budget / _TUNED_SIZE))
            return size, abs(shape.hidden_layers - _TUNED_DEPTH)

        return min(self.shapes, key=distance)

    def _try(self, recipes: list[Recipe], losses: dict[Recipe, float], phase: str) -> Steps[None]:
        """Add each new recipe's mean validation loss to `losses`."""
        recipes, folds = (
            [each for each in dict.fromkeys(recipes) if each not in losses],
            len(self.folds),
        )
        results = yield [
            self._job(
                fold, self._tuned_shape(), recipe, {"table": "tuning", "trial": n, "phase": phase}
            )
            for n, recipe in enumerate(recipes, len(losses))
            for fold in range(folds)
        ]
        values = [
            result["val_loss"] if result["status"] == "ok" else math.inf for result in results
        ]
        losses.update(zip(recipes, np.reshape(values, (-1, folds)).mean(axis=1), strict=True))

    def _first_recipes(self) -> list[Recipe]:
        recipes = [Recipe(), Recipe(lr=0.025), Recipe(synthetic=False, weight_decay=0.1)]
        return [*recipes, Recipe(lr=0.004), Recipe(real=False)] if self.effort.thorough else recipes

    def _choose_recipe(self) -> Steps[Recipe]:
        if not self.folds:
            return Recipe(synthetic=False, weight_decay=0.1)
        losses: dict[Recipe, float] = {}
        yield from self._try(self._first_recipes(), losses, "span")
        if self.effort.thorough:
            yield from self._try(_proposals(losses, 2), losses, "guided")
        return min(losses, key=losses.__getitem__)

    def _shape_jobs(self, recipe: Recipe) -> list[Job]:
        jobs = []
        for shape, fold in product(self.shapes, range(len(self.folds) + 1)):
            settings = "tuned" if fold < len(self.folds) else "refit"
            labels = {"table": "grid", "settings": settings, "as_published": False}
            jobs.append(self._job(fold, shape, recipe, labels))
        return jobs

    def _steps(self) -> Steps[None]:
        recipe = yield from self._choose_recipe()
        yield self._shape_jobs(recipe)

    def search(self) -> Search:
        trials = (len(self._first_recipes()) + (2 if self.effort.thorough else 0)) * len(self.folds)
        jobs = self._shape_jobs(Recipe())
        jobs += [self._job(0, self._tuned_shape(), Recipe(), {})] * trials
        rows = self.refit.protocol.train_rows + self.refit.protocol.test_rows
        cells = rows * self.refit.inputs + min(
            _MOST_SYNTHETIC * self.refit.inputs, _MOST_SYNTHETIC_CELLS
        )
        seconds = sum(job.seconds for job in jobs)
        return Search(f"fit {self.refit.label}", self._steps, len(jobs), seconds, 24 * cells)


def _proposals(losses: dict[Recipe, float], count: int) -> list[Recipe]:
    """Optuna's rates and decays, for the rows that have done best."""
    best = min(losses, key=losses.__getitem__)
    known = [
        ({name: getattr(recipe, name) for name in _SPACE}, loss)
        for recipe, loss in losses.items()
        if recipe.synthetic == best.synthetic
    ]
    study, ranges = tpe_study(_SPACE, known, seed=0)
    points = [study.ask(ranges).params for _ in range(count)]
    return [
        replace(best, lr=rounded(p["lr"]), weight_decay=rounded(p["weight_decay"])) for p in points
    ]
