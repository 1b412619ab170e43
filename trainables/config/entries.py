"""How a config names a task or a model."""

import os
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from trainables.data.tabular.public_tables import OPENML, SUITE
from trainables.data.tasks.built_in import TASKS
from trainables.data.user_code import is_custom
from trainables.models.catalogue import read_model
from trainables.models.mlp import Mlp
from trainables.quantities import Count, Whole
from trainables.sections import check_keys, explain

Layers = Annotated[Count, Field(le=1000)]
Split = Literal["per_seed", "fixed"]


def as_in_yaml(value: Any) -> Any:
    """Python's ranges, tuples, paths and arrays, as a YAML file would have them."""
    if isinstance(value, Mapping):
        return {key: as_in_yaml(part) for key, part in value.items()}
    if isinstance(value, list | tuple | range):
        return [as_in_yaml(part) for part in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


class Entry(BaseModel):
    """A name, and whatever parameters go with it."""

    model_config = ConfigDict(extra="allow")
    name: str

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, value: Any) -> Any:
        if value is None:
            return {}
        return value if isinstance(value, dict) else {"name": value}

    @model_validator(mode="after")
    def _storable(self) -> Self:
        try:
            self.model_dump(mode="json")
        except ValueError:
            raise ValueError(
                "parameters must be numbers, text, or lists and dicts of those"
            ) from None
        return self

    @property
    def is_custom(self) -> bool:
        return is_custom(self.name)

    @property
    def given(self) -> dict[str, Any]:
        return self.model_extra or {}


class TaskEntry(Entry):
    """A built-in task, FILE.py:FUNCTION, or a table's file."""

    @property
    def is_table(self) -> bool:
        return not self.is_custom and all(kind.name != self.name for kind in TASKS)

    @property
    def is_public(self) -> bool:
        return self.name.startswith((SUITE, OPENML))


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


class PenalisedModelEntry(Entry):
    """The built-in ReLU network with its settings, or FILE.py:FUNCTION with its arguments."""

    name: str = "mlp"
    linear_layers: Annotated[Whole, Field(ge=0, le=100)] = 0
    penalise_biases: bool = True

    @model_validator(mode="after")
    def _known(self) -> Self:
        if self.is_custom and self.linear_layers:
            raise ValueError("linear_layers is for the built-in network. Put them in your module")
        if not self.is_custom and self.name != "mlp":
            raise ValueError(f"unknown model {self.name!r}. Your own is FILE.py:FUNCTION")
        if not self.is_custom:
            check_keys(self.given, type(self).model_fields)
        return self
