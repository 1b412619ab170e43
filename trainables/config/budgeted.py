"""A cell: one task, depth and budget with its settings, which needs only a seed to be a run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, PlainSerializer

from trainables.config.entries import ModelEntry, Split
from trainables.config.isolation import Origin
from trainables.config.models import Place, look_up_model, sizes_for
from trainables.config.optimizers import look_up_optimizer
from trainables.config.table_training import table_training
from trainables.config.task import Task
from trainables.data.arrays import Dataset
from trainables.engines.choose import able_to_run
from trainables.errors import InputError
from trainables.job import Job
from trainables.models.base import Model, Shape, Size
from trainables.models.budgets import Rounding
from trainables.models.mlp import Mlp
from trainables.optimizers.catalogue import OptimizerName, optimizer_named
from trainables.quantities import Axis, Count, NonNegative, Positive, Real, Share, Whole
from trainables.sections import Section
from trainables.settings import Compute, Json, Training
from trainables.specs import GridSpec

T = TypeVar("T")
Values = Annotated[
    Axis[T], PlainSerializer(lambda values: values[0] if len(values) == 1 else values)
]
"""One value, or several to compare."""

Rows = Annotated[Whole, Field(ge=10)]


class TrainingOverrides(Section):
    lr: Values[Positive] | None = None
    weight_decay: Values[NonNegative] | None = None
    max_epochs: Values[Count] | None = None
    flops: Values[Positive] | None = None
    patience: Values[Count] | None = None
    threshold: Values[Real] | None = None
    batch_size: Values[Count] | None = None
    checkpoint: Values[Literal["score", "loss"]] | None = None
    train_rows: Values[Rows] | None = None
    test_rows: Values[Rows] | None = None
    optimizer: Values[OptimizerName] | None = None
    momentum: Values[Share] | None = None
    warmup: Values[Share] | None = None
    average: Values[Share] | None = None

    @property
    def given(self) -> dict[str, list[Any]]:
        return {key: values for key, values in self if values is not None}


class Budgeted(Section):
    """The keys that a config's grid shares with a single run."""

    fresh_rows: Annotated[Whole, Field(ge=0, le=10**7)] = 0
    split: Split = "per_seed"
    rounding: Rounding = "nearest"
    model: ModelEntry = Field(default_factory=ModelEntry)
    training: TrainingOverrides = Field(default_factory=TrainingOverrides)


@dataclass(frozen=True)
class Cell:
    task: Task
    spec: GridSpec
    size: Size
    labels: Json
    """What its runs share in the tables."""

    @property
    def shape(self) -> Shape:
        return Shape(self.task.inputs, self.task.outputs, self.spec.hidden_layers)

    @property
    def memory(self) -> float:
        training = self.spec.training
        rows = training.train_rows + training.test_rows + 2 * self.spec.fresh_rows
        network = self.spec.model.memory(self.shape, self.size, training, self.spec.compute)
        return network + 12 * rows * (self.task.floats_a_row + 2)

    def changed(self, training: Json, **of_spec: Any) -> "Cell":
        of_spec["training"] = self.spec.training.model_copy(update=training)
        return Cell(self.task, self.spec.model_copy(update=of_spec), self.size, self.labels)

    def job(self, seed: int, **labels: Any) -> Job:
        task = self.task.for_seed(seed)
        spec = self.spec.model_copy(update={"task": task.ref, "seed": seed})
        seconds = spec.model.seconds(self.shape, self.size, spec.training, spec.compute)
        return Job(spec, self.labels | task.facts | {"seed": seed} | labels, seconds)


def _training(task: Task, overrides: Json, size: Size) -> Training:
    given = dict(overrides)
    flops = given.pop("flops", None)
    optimizer = optimizer_named(given.get("optimizer", task.protocol.optimizer))
    if optimizer.needs_all_rows:
        given["batch_size"] = None
    if isinstance(task.source, Dataset):
        training = table_training(task.source, given, by_flops=flops is not None)
    else:
        training = task.protocol.model_copy(update={**optimizer.defaults, **given})
    if flops is None:
        return training
    if "max_epochs" in given:
        raise InputError("training: flops sets max_epochs. Keep one of them.")
    drawn_rows = training.train_rows - training.train_rows // 5
    an_epoch = 6 * size.parameters * (task.most_samples or drawn_rows)
    if flops < an_epoch:
        raise InputError(
            f"training.flops: one epoch of {size.parameters:,} parameters on {task.label} "
            f"takes {an_epoch:.3g}. Raise flops, or lower the budget."
        )
    epochs = int(flops // an_epoch)
    return training.model_copy(
        update={"max_epochs": epochs, "patience": given.get("patience", epochs)}
    )


def _places(task: Task, model: Model, depths: Sequence[int], budgets: Sequence[int]) -> list[Place]:
    if depth := model.own_depth():
        shape = Shape(task.inputs, task.outputs, depth)
        return [(shape, model.parameters(shape, 0))]
    pairs = product(budgets, depths)
    return [(Shape(task.inputs, task.outputs, layers), budget) for budget, layers in pairs]


def cells(
    task: Task,
    settings: Budgeted,
    overrides: Json,
    depths: Sequence[int],
    budgets: Sequence[int],
    compute: Compute,
    origin: Origin,
) -> Iterator[Cell]:
    """A cell for each depth and budget. `overrides` has one value for each training key given."""
    model = look_up_model(settings.model, origin)
    own_optimizer = look_up_optimizer(overrides.get("optimizer"), origin)
    if own_optimizer and isinstance(model, Mlp) and model.init == "mup":
        raise InputError(
            "model: the rates of `init: mup` depend on the optimiser's rule, so it takes a "
            "built-in optimiser. Use another init, and set each layer's rate in your function."
        )
    places = _places(task, model, depths, budgets)
    for (shape, budget), size in sizes_for(model, places, settings.rounding, origin).items():
        if size.width == 0:
            raise InputError(
                f"budgets: {budget} is too small for {shape.hidden_layers} hidden layers on "
                f"{task.label}, which need {size.parameters} parameters or more. Raise the budget "
                "or lower hidden_layers."
            )
        training = _training(task, overrides | own_optimizer, size)
        spec = GridSpec(
            task=task.ref,
            hidden_layers=shape.hidden_layers,
            budget=budget,
            rounding=settings.rounding,
            seed=0,
            training=training,
            model=model,
            fresh_rows=0 if task.source else settings.fresh_rows,
            keep_weights=True,
            compute=able_to_run(training.optimizer, model.compute(compute)),
        )
        is_protocol = (training, model) == (task.protocol, Mlp())
        labels = {
            "table": "grid",
            "task": task.label,
            "hidden_layers": shape.hidden_layers,
            "budget": budget,
            "flops": overrides.get("flops"),
            "settings": "protocol" if is_protocol else "custom",
            "as_published": task.in_budget_paper and is_protocol,
        }
        yield Cell(task, spec, size, labels)
