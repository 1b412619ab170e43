"""A flat config: the settings of one run in one dict, as Ray Tune and Optuna hand them out."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from pydantic import ValidationError, model_validator

from trainables.config.budgeted import Budgeted, TrainingOverrides, cells
from trainables.config.entries import Layers, PenalisedModelEntry, TaskEntry, as_in_yaml
from trainables.config.isolation import Origin
from trainables.config.models import look_up_penalised_model
from trainables.config.penalised import Dimension, Learner, Penalised, Samples, StartName
from trainables.config.table_tasks import with_rows, with_samples
from trainables.config.task import Task
from trainables.config.tasks import look_up
from trainables.errors import InputError
from trainables.job import Job
from trainables.models.catalogue import MODELS
from trainables.quantities import Count, NonNegative, Positive, Seed
from trainables.results import Result
from trainables.sections import Section, check_keys, explain
from trainables.settings import EngineName, Json, compute_for
from trainables.solvers.catalogue import SOLVERS
from trainables.specs import GridSpec, PathSpec

S = TypeVar("S", bound=Section)


@dataclass(frozen=True)
class SingleRun:
    job: Job
    task: Task

    @property
    def spec(self) -> GridSpec | PathSpec:
        assert isinstance(self.job.spec, GridSpec | PathSpec)
        return self.job.spec

    def record(self, result: Result | None) -> Json:
        """Its place, its spec and any result, but for the weights."""
        spec = self.spec.model_dump(mode="json")
        record = {"key": self.job.key, "labels": self.job.labels, "spec": spec}
        if result is None:
            return record
        return record | {"result": {k: v for k, v in vars(result).items() if k != "weights"}}


class _Run(Section):
    task: TaskEntry
    seed: Seed = 0
    engine: EngineName = "tuned"


class _BudgetedRun(_Run, Budgeted):
    hidden_layers: Layers = 1
    budget: Count = 1

    @model_validator(mode="after")
    def _has_a_size(self) -> Self:
        for key in ("hidden_layers", "budget"):
            if key not in self.model_fields_set and "widths" not in self.model.given:
                raise ValueError(f"{key} is missing")
        return self


class _PenalisedRun(_Run, Penalised):
    hidden_layers: Layers
    lam: Positive
    d: Dimension | None = None
    samples: Samples | None = None
    start: StartName = "random"
    noise: NonNegative = 0.0

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if "d" in self.task.given:
            raise ValueError("d goes beside `task`, and not inside it")
        for key in ("d", "samples"):
            if getattr(self, key) is None and not self.task.is_table:
                raise ValueError(f"{key} is missing")
        self.all_samples = self.samples is None
        self.check_depths([self.start], [self.hidden_layers])
        return self


def _checked(config: Mapping[str, Any], kind: type[S], sections: Mapping[str, Iterable[str]]) -> S:
    """Put each key into the section where a config file has it, and check them all."""
    own = [key for key in kind.model_fields if key == "model" or key not in sections]
    inner = [key for keys in sections.values() for key in keys]
    given = {key: value for key, value in as_in_yaml(config).items() if value is not None}
    if nested := [key for key in config if key in sections and key not in own]:
        raise InputError(f"{nested[0]}: the config is flat, so put its keys beside `task`.")
    if "target" in config:
        raise InputError('target: it goes inside `task`, as in {"name": FILE, "target": COLUMN}.')
    try:
        check_keys(config, [key for key in (*own, *inner) if key != "all_samples"])
    except ValueError as error:
        raise InputError(f"config: {error}") from None
    for key, value in given.items():
        if isinstance(value, list) and key != "widths":
            raise InputError(f"{key}: a run takes one value. Tune's grid_search tries several.")
    as_file = {key: given[key] for key in own if key in given}
    if not isinstance(model := as_file.get("model", {}), dict):
        as_file["model"] = {"name": model}
    for name, keys in sections.items():
        as_file[name] = as_file.get(name, {}) | {key: given[key] for key in keys if key in given}
    try:
        return kind.model_validate(as_file)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def budgeted_run(config: Mapping[str, Any], origin: Origin, device: str) -> SingleRun:
    model_keys = {key: None for kind in MODELS for key in kind.model_fields}
    sections = {"training": [*TrainingOverrides.model_fields], "model": [*model_keys]}
    run = _checked(config, _BudgetedRun, sections)
    training: Json = {key: values[0] for key, values in run.training.given.items()}
    (task,) = look_up(run.task, origin, split_seeds=[run.seed] if run.split == "per_seed" else [])
    task = with_rows(task, training.get("train_rows"), training.get("test_rows"))
    compute = compute_for(run.engine, device)
    (cell,) = cells(task, run, training, [run.hidden_layers], [run.budget], compute, origin)
    return SingleRun(cell.job(run.seed), task)


def penalised_run(config: Mapping[str, Any], origin: Origin, device: str) -> SingleRun:
    sections = {solver.config_key: [*solver.options.model_fields] for solver in SOLVERS}
    sections["model"] = [key for key in PenalisedModelEntry.model_fields if key != "name"]
    run = _checked(config, _PenalisedRun, sections)
    split_seeds = [run.seed] if run.split == "per_seed" else []
    (task,) = look_up(run.task, origin, [run.d] if run.d else [], split_seeds)
    run.check_objective(task, [run.start])
    run.check_samples(task, run.samples or 0, run.noise)
    task = with_samples(task, [run.seed], [run.samples] if run.samples else [])
    model = look_up_penalised_model(run.model, [task], [run.hidden_layers], origin)
    compute = compute_for(run.engine, device)
    learner = Learner(
        run, task, run.noise, model, run.hidden_layers, run.start, run.seed, compute, origin
    )
    samples = run.samples or task.most_samples or 0
    return SingleRun(learner.job(samples, learner.method(samples, learner.solver), run.lam), task)
