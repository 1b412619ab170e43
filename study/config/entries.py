"""What several sections of a config share."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from trainables.quantities import Count

Layers = Annotated[Count, Field(le=1000)]
Trials = Annotated[Count, Field(le=1000)]
Split = Literal["per_seed", "fixed"]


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
        return ".py:" in self.name

    @property
    def given(self) -> dict[str, Any]:
        return self.model_extra or {}


class TaskEntry(Entry):
    """A built-in task, FILE.py:FUNCTION, or a table's file."""
