"""The searches of a config's `grid` section."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

from analysis.errors import InputError
from analysis.store.files import Json
from study.config.schema import Grid, Tuning
from study.planning.searches import Job, Point, Search, Steps, minimise, single_run, tuning_loss
from study.planning.tasks import Task
from trainables.models.base import Shape
from trainables.models.catalogue import Mlp
from trainables.quantities import rounded
from trainables.settings import Compute
from trainables.specs import GridSpec

TUNING_SEED = 2**32 - 1
"""Settings are tuned on a seed of their own, so that no scored seed is favoured."""

TUNING_RANGES = {"lr": (1e-4, 1e-1), "weight_decay": (1e-4, 3.0)}


def count_runs(grid: Grid) -> int:
    per_cell = len(grid.seeds) if grid.tune is None or grid.tune.compare else 0
    if grid.tune:
        per_cell += grid.tune.trials + len(grid.seeds)
    return len(grid.tasks) * len(grid.hidden_layers) * len(grid.budgets) * per_cell


def _first_points(spec: GridSpec, tuning: Tuning) -> list[Point]:
    """The task's own settings, then a faster rate, then that with a strong decay."""
    own = {"lr": spec.training.lr, "weight_decay": spec.training.weight_decay}
    fast = own | {"lr": rounded(5 * own["lr"])}
    points: list[Point] = []
    for candidate in (own, fast, fast | {"weight_decay": 0.5}):
        point: Point = {name: candidate[name] for name in tuning.parameters}
        if point not in points:
            points.append(point)
    return points[: max(1, tuning.trials - 1)]


@dataclass(frozen=True)
class _Cell:
    """One task, depth and budget, on any seed."""

    task: Task
    spec: GridSpec

    @property
    def shape(self) -> Shape:
        return Shape(self.task.inputs, self.task.outputs, self.spec.hidden_layers)

    @cached_property
    def width(self) -> int:
        spec = self.spec
        width = spec.model.width_for(spec.budget, self.shape, spec.rounding)
        if width == 0:
            raise InputError(
                f"grid.budgets: {spec.budget} is too small for {spec.hidden_layers} hidden layers "
                f"on {self.task.label}, which need {spec.model.parameters(self.shape, 1)} "
                "parameters or more. Raise the budget or lower hidden_layers."
            )
        return width

    @cached_property
    def seconds(self) -> float:
        return self.spec.model.seconds(
            self.shape, self.width, self.spec.training, self.spec.compute
        )

    @cached_property
    def memory(self) -> float:
        training = self.spec.training
        data = 12 * (training.train_rows + training.test_rows) * (self.task.floats_a_row + 2)
        return data + self.spec.model.memory(self.shape, self.width, training, self.spec.compute)

    @property
    def description(self) -> str:
        size = f"hidden_layers={self.spec.hidden_layers} budget={self.spec.budget}"
        return f"grid {self.task.label} {size} width={self.width}"

    def _job(self, seed: int, point: Point, labels: Json, **changes: Any) -> Job:
        training = self.spec.training.model_copy(update=point)
        spec = self.spec.model_copy(update={"seed": seed, "training": training, **changes})
        place = {
            "task": self.task.label,
            "hidden_layers": spec.hidden_layers,
            "budget": spec.budget,
            "seed": seed,
            "lr": training.lr,
            "weight_decay": training.weight_decay,
        }
        return Job(spec, place | labels, self.seconds)

    def _scored_job(self, seed: int, tuned: Point | None = None) -> Job:
        unchanged = self.spec.training == self.task.protocol and self.spec.model == Mlp()
        untuned = "protocol" if unchanged else "custom"
        labels = {
            "table": "grid",
            "settings": untuned if tuned is None else "tuned",
            "as_published": unchanged and self.task.in_budget_paper,
        }
        return self._job(seed, tuned or {}, labels)

    def _tuning_job(self, point: Point, number: int, phase: str) -> Job:
        labels = {"table": "tuning", "trial": number, "phase": phase}
        return self._job(TUNING_SEED, point, labels, keep_weights=False)

    def _tune_and_score(self, tuning: Tuning, seeds: list[int]) -> Steps[None]:
        tried = yield from minimise(
            {name: TUNING_RANGES[name] for name in tuning.parameters},
            _first_points(self.spec, tuning),
            tuning.trials,
            self.spec.hidden_layers,
            self._tuning_job,
            tuning_loss,
        )
        finished = [(point, result) for point, result in tried if result["status"] == "ok"]
        best = min(finished, key=lambda pair: tuning_loss(pair[1]))[0] if finished else {}
        yield [self._scored_job(seed, tuned=best) for seed in seeds]

    def searches(self, tuning: Tuning | None, seeds: list[int]) -> Iterator[Search]:
        if tuning:
            runs, begin = tuning.trials + len(seeds), partial(self._tune_and_score, tuning, seeds)
            yield Search(f"{self.description} tuned", begin, runs, runs * self.seconds, self.memory)
        if tuning is None or tuning.compare:
            for seed in seeds:
                job = self._scored_job(seed)
                yield single_run(f"{self.description} seed={seed}", job, self.memory)


def searches(
    grid: Grid, tasks: Sequence[Task], compute: Compute, keep_weights: bool = False
) -> Iterator[Search]:
    overrides = grid.training.model_dump(exclude_none=True)
    for task, budget, layers in product(tasks, grid.budgets, grid.hidden_layers):
        spec = GridSpec(
            task=task.ref,
            hidden_layers=layers,
            budget=budget,
            rounding=grid.rounding,
            seed=0,
            training=task.protocol.model_copy(update=overrides),
            model=grid.model,
            keep_weights=keep_weights,
            compute=grid.model.compute(compute),
        )
        yield from _Cell(task, spec).searches(grid.tune, grid.seeds)
