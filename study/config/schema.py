"""The keys of a config and their defaults."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from study.config.grid import Grid, Trials
from study.config.labels import Labels
from study.config.named_files import Files
from trainables.config.entries import Layers, TaskEntry
from trainables.config.penalised import Dimension, Penalised, Samples, StartName
from trainables.quantities import (
    Axis,
    Fraction,
    Many,
    NonNegative,
    Positive,
    Real,
    Seconds,
    Seed,
    Whole,
)
from trainables.sections import Section
from trainables.settings import EngineName
from trainables.specs import PAPERS_TARGET


class SampleSearch(Section):
    min: Samples = 250
    max: Samples = 8000
    bisections: Annotated[Whole, Field(ge=0, le=20)] = 2

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}). Swap them")
        return self


class LambdaPath(Section):
    points: Annotated[Whole, Field(ge=2, le=64)] = 12
    guided: Annotated[Whole, Field(ge=0, le=64)] = 2


class Separation(Penalised):
    tasks: Many[TaskEntry] = [TaskEntry(name="sawtooth")]
    dims: Axis[Dimension] = [2, 3, 4]
    samples: Axis[Samples] = [500, 1000, 2000, 4000]
    sample_search: SampleSearch | None = None
    hidden_layers: Axis[Layers] = [1, 2]
    seeds: Axis[Seed] = [0, 1, 2]
    lambda_path: LambdaPath = Field(default_factory=LambdaPath)
    lambda_trials: Trials | None = None
    lambda_range: Axis[Positive] | None = None
    """A limit, if it is given. Otherwise a path begins on its own range, and may leave that."""
    lambdas: Axis[Positive] | None = None
    starts: Axis[StartName] = ["random"]
    noise: Axis[NonNegative] = [0.0]
    epsilon: Fraction = 0.1
    alpha: Annotated[Real, Field(ge=1)] = 2.0
    certify: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.sample_search and "samples" in self.model_fields_set:
            raise ValueError("samples and sample_search both choose sample sizes. Keep one")
        if self.all_samples and (self.sample_search or "samples" in self.model_fields_set):
            raise ValueError("all_samples replaces samples and sample_search. Keep one")
        if self.lambdas and {"lambda_trials", "lambda_range"} & self.model_fields_set:
            raise ValueError("lambdas replaces the search. Remove lambda_trials and lambda_range")
        if "lambda_path" in self.model_fields_set and (self.lambdas or self.lambda_trials):
            raise ValueError("lambda_path, lambda_trials and lambdas each choose the λs. Keep one")
        if self.lambda_range is not None and len(self.lambda_range) != 2:
            raise ValueError("lambda_range takes two values, like [1e-6, 1e-1]")
        self.check_depths(self.starts, self.hidden_layers)
        return self

    def resolved(self) -> dict[str, Any]:
        unused = {"samples"} if self.sample_search or self.all_samples else set()
        unused |= {"lambda_trials", "lambda_range"} if self.lambdas else set()
        unused |= {"lambda_path"} if self.lambdas or self.lambda_trials else set()
        return self.model_dump(mode="json", exclude=unused, exclude_none=True)


class Theory(Section):
    tasks: Many[TaskEntry] = [TaskEntry(name=PAPERS_TARGET.name, **PAPERS_TARGET.parameters)]
    dims: Axis[Annotated[Whole, Field(ge=2, le=64)]] = [2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 24, 32, 40]
    epsilon: Annotated[Real, Field(ge=1e-12, lt=1)] = 0.25


class Config(Section):
    grid: Grid | None = None
    separation: Many[Separation] | None = None
    theory: Theory | None = None
    engine: EngineName = "tuned"
    keep_weights: bool | None = None
    time_limit: Seconds | None = None
    labels: Labels | None = None
    files: Files = {}

    @model_validator(mode="before")
    @classmethod
    def _bare_sections(cls, value: Any) -> Any:
        """`grid:` with nothing under it asks for the defaults."""
        if not isinstance(value, dict):
            return value
        bare = [
            key for key in ("grid", "separation", "theory") if key in value and value[key] is None
        ]
        return value | {key: {} for key in bare}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.grid or self.separation or self.theory):
            raise ValueError("there is nothing to run. Add a grid, separation or theory section")
        # The report has one ε and one α, so a block that leaves them out follows the others.
        for key in ("epsilon", "alpha"):
            blocks = self.separation or []
            given = {getattr(block, key) for block in blocks if key in block.model_fields_set}
            if len(given) > 1:
                raise ValueError(f"the separation blocks disagree on {key}. Give it once")
            for block in blocks if given else []:
                setattr(block, key, min(given))
        return self

    def given(self) -> dict[str, Any]:
        """The keys that were set, in a form that loads again as the same config."""
        return self.model_dump(mode="json", exclude_unset=True)

    def resolved(self) -> dict[str, Any]:
        """Every key with its value, in a form that loads again as a config."""
        sections = self.model_dump(mode="json", exclude={"separation", "files"}, exclude_none=True)
        if self.separation:
            sections["separation"] = [block.resolved() for block in self.separation]
        return sections
