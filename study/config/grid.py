"""The keys of a config's `grid` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from trainables.config.budgeted import Budgeted, TrainingOverrides
from trainables.config.entries import Layers, ModelEntry, TaskEntry
from trainables.quantities import Axis, Count, Many, Positive, Real, Seed, Share, Whole
from trainables.sections import Section, explain

Label = Annotated[str, BeforeValidator(str), Field(min_length=1, max_length=200)]
Trials = Annotated[Count, Field(le=1000)]
Tunable = Literal["lr", "weight_decay"]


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


class Grid(Budgeted):
    tasks: Many[TaskEntry] = [TaskEntry(name="sparse_parity"), TaskEntry(name="smooth_regression")]
    hidden_layers: Axis[Layers] = [1, 2, 4, 8]
    budgets: Axis[Count] = [5000, 20000, 50000]
    seeds: Axis[Seed] = [0, 1, 2]
    max_seeds: Annotated[Count, Field(le=10_000)] | None = None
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
