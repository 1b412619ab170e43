"""The searches of a config's `grid` section."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from analysis.errors import InputError
from analysis.store.files import Json
from study.config.schema import Grid, Tuning
from study.planning.estimates import grid_memory, grid_seconds
from study.planning.searches import Job, Point, Search, Steps, just, minimise, rounded
from study.planning.tasks import Task
from trainables.models.budgets import count_parameters, width_for
from trainables.specs import Compute, GridSpec

TUNING_SEED = 2**32 - 1
"""Settings are tuned on a seed of their own, so that no scored seed is favoured."""

_RANGES = {"lr": (1e-4, 1e-1), "weight_decay": (1e-4, 3.0)}


def count_runs(grid: Grid) -> int:
    per_cell = len(grid.seeds)
    if grid.tune:
        per_cell = per_cell * (1 + grid.tune.compare) + grid.tune.trials
    return len(grid.tasks) * len(grid.hidden_layers) * len(grid.budgets) * per_cell


def _job(label: str, spec: GridSpec, table: str = "grid", **labels: Any) -> Job:
    place = {
        "table": table,
        "task": label,
        "hidden_layers": spec.hidden_layers,
        "budget": spec.budget,
        "seed": spec.seed,
        "lr": spec.training.lr,
        "weight_decay": spec.training.weight_decay,
        "max_epochs": spec.training.max_epochs,
    }
    return Job(spec, place | labels, grid_seconds(spec))


def _with(spec: GridSpec, point: Point, **changes: Any) -> GridSpec:
    return spec.model_copy(update={"training": spec.training.model_copy(update=point), **changes})


def _first_points(spec: GridSpec, tuning: Tuning) -> list[Point]:
    """The task's own settings, then a faster rate, then that with a strong decay."""
    own = {"lr": spec.training.lr, "weight_decay": spec.training.weight_decay}
    fast = own | {"lr": rounded(5 * own["lr"])}
    points: list[Point] = []
    for candidate in (own, fast, fast | {"weight_decay": 0.5}):
        point: Point = {name: candidate[name] for name in tuning.parameters}
        points += [] if point in points else [point]
    return points[: max(1, tuning.trials - 1)]


def _tuning_loss(result: Json) -> float:
    return float(1e-6 * result["val_loss"] - result["val_score"])  # accuracies often tie


def _tuned(label: str, spec: GridSpec, grid: Grid, tuning: Tuning) -> Steps[None]:
    def job(point: Point, number: int, phase: str) -> Job:
        trial = _with(spec, point, seed=TUNING_SEED, keep_weights=False)
        return _job(label, trial, "tuning", trial=number, phase=phase)

    space: dict[str, tuple[float, float]] = {name: _RANGES[name] for name in tuning.parameters}
    first = _first_points(spec, tuning)
    tried = yield from minimise(space, first, tuning.trials, spec.hidden_layers, job, _tuning_loss)
    finished = [pair for pair in tried if pair[1]["status"] == "ok"]
    best = min(finished, key=lambda pair: _tuning_loss(pair[1]))[0] if finished else {}
    yield [_job(label, _with(spec, best, seed=seed), settings="tuned") for seed in grid.seeds]


def _width(task: Task, grid: Grid, layers: int, budget: int) -> int:
    width = width_for(budget, task.inputs, task.outputs, layers, grid.rounding)
    if width == 0:
        least = count_parameters(task.inputs, task.outputs, layers, 1)
        raise InputError(
            f"grid.budgets: {budget} is too small for {layers} hidden layers on {task.label}, "
            f"which need {least} parameters or more. Raise the budget or lower hidden_layers."
        )
    return width


def grid_searches(
    grid: Grid, tasks: list[Task], compute: Compute, keep_weights: bool = False
) -> Iterator[Search]:
    overrides = grid.training.model_dump(exclude_none=True)
    for task, budget, layers in product(tasks, grid.budgets, grid.hidden_layers):
        width = _width(task, grid, layers, budget)
        spec = GridSpec(
            task=task.ref,
            hidden_layers=layers,
            budget=budget,
            rounding=grid.rounding,
            seed=0,
            training=task.protocol.model_copy(update=overrides),
            keep_weights=keep_weights,
            compute=compute,
        )
        seconds, memory = grid_seconds(spec), grid_memory(spec, task.inputs, width)
        cell = f"grid {task.label} hidden_layers={layers} budget={budget} width={width}"
        if grid.tune:
            runs, steps = (
                grid.tune.trials + len(grid.seeds),
                _tuned(task.label, spec, grid, grid.tune),
            )
            yield Search(f"{cell} tuned", steps, runs, runs * seconds, memory)
        for seed in grid.seeds if grid.tune is None or grid.tune.compare else []:
            job = _job(task.label, spec.model_copy(update={"seed": seed}), settings="protocol")
            yield Search(f"{cell} seed={seed}", just([job]), 1, seconds, memory)
