"""The keys of a config's `grid` section."""

from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, PlainSerializer, ValidationError, model_validator

from study.config.entries import Entry, Layers, Split, TaskEntry, Trials
from trainables.models.budgets import Rounding
from trainables.models.catalogue import read_model
from trainables.models.mlp import Mlp
from trainables.optimizers.catalogue import OptimizerName
from trainables.quantities import Axis, Count, Many, NonNegative, Positive, Real, Seed, Whole
from trainables.sections import Section, explain

T = TypeVar("T")
Values = Annotated[
    Axis[T], PlainSerializer(lambda values: values[0] if len(values) == 1 else values)
]
"""One value, or several to compare."""

Rows = Annotated[Whole, Field(ge=10)]
Label = Annotated[str, BeforeValidator(str), Field(min_length=1, max_length=200)]
Share = Annotated[NonNegative, Field(lt=1)]
Tunable = Literal["lr", "weight_decay"]


class ModelEntry(Entry):
    """A kind of model and its settings, or FILE.py:FUNCTION and its arguments."""

    name: str = Mlp.name

    @model_validator(mode="after")
    def _known(self) -> Self:
        try:
            if not self.is_custom:
                read_model(self.model_dump())
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        return self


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

    @property
    def given(self) -> dict[str, list[Any]]:
        return {key: values for key, values in self if values is not None}


class Tuning(Section):
    effort: Annotated[Real, Field(ge=4, le=200)] | None = None
    trials: Trials | None = None
    extend: Annotated[Whole, Field(ge=0, le=100)] = 8
    seeds: Annotated[Count, Field(le=100)] = 1
    parameters: Axis[Tunable] = ["lr", "weight_decay"]
    ranges: dict[Tunable, Annotated[Axis[Positive], Field(min_length=2, max_length=2)]] = {}
    warmup: Share | None = None
    compare: bool = True

    @model_validator(mode="after")
    def _effort_or_trials(self) -> Self:
        if self.effort and self.trials:
            raise ValueError("effort and trials both set the size of the search. Keep one")
        if self.trials and self.seeds > 1:
            raise ValueError("trials are made on one seed. For more seeds, use effort")
        if not (self.trials or self.effort):
            self.effort = 6
        return self


class Variant(Section):
    """What differs from the rest of the grid."""

    model: dict[str, Any] | str | None = None
    training: TrainingOverrides = Field(default_factory=TrainingOverrides)
    tune: Tuning | None = None
    tasks: Many[TaskEntry] | None = None
    hidden_layers: Axis[Layers] | None = None
    budgets: Axis[Count] | None = None


class Grid(Section):
    tasks: Many[TaskEntry] = [TaskEntry(name="sparse_parity"), TaskEntry(name="smooth_regression")]
    hidden_layers: Axis[Layers] = [1, 2, 4, 8]
    budgets: Axis[Count] = [5000, 20000, 50000]
    seeds: Axis[Seed] = [0, 1, 2]
    max_seeds: Annotated[Count, Field(le=10_000)] | None = None
    fresh_rows: Annotated[Whole, Field(ge=0, le=10**7)] = 0
    split: Split = "per_seed"
    rounding: Rounding = "nearest"
    model: ModelEntry = Field(default_factory=ModelEntry)
    training: TrainingOverrides = Field(default_factory=TrainingOverrides)
    tune: Tuning | None = None
    variants: Annotated[dict[Label, Variant], Field(min_length=1)] | None = None

    def model_of(self, variant: Variant) -> ModelEntry:
        """A variant's settings go on top of the grid's, unless it names another kind of model."""
        given = {"name": variant.model} if isinstance(variant.model, str) else variant.model or {}
        same_kind = given.get("name", self.model.name) == self.model.name
        return ModelEntry.model_validate(self.model.model_dump() | given if same_kind else given)

    @property
    def with_variants(self) -> "list[Grid | Variant]":
        """The places in which tasks, tuning and the like may be set."""
        return [self, *(self.variants or {}).values()]

    @property
    def has_custom_model(self) -> bool:
        variants = (self.variants or {"": Variant()}).values()
        return any(self.model_of(variant).is_custom for variant in variants)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.max_seeds is not None and not 3 <= len(self.seeds) <= self.max_seeds:
            raise ValueError("with max_seeds, list 3 seeds or more, and no more than max_seeds")
        for label, variant in (self.variants or {}).items():
            try:
                self.model_of(variant)
            except ValidationError as error:
                raise ValueError(explain(error, f"variants.{label}.model")) from None
        return self
