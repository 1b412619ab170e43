"""Settings that cannot change, and whose JSON form is what a run's key hashes."""

from collections.abc import Iterable
from typing import Any, ClassVar, TypeVar

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

from trainables.sections import suggestion


class Frozen(BaseModel):
    """A field is left out of the JSON form while it has its default.

    So a new field changes no stored key, provided that its default does what was done before it
    existed and is never changed afterwards.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    format_1_fields: ClassVar[tuple[str, ...]] = ()
    """The exceptions, which format 1 hashed even at their defaults. Never add to these."""

    def _tags(self) -> dict[str, str]:
        return {}

    @model_serializer(mode="wrap")
    def _without_defaults(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        values: dict[str, Any] = serialise(self)
        for name, field in type(self).model_fields.items():
            if name not in self.format_1_fields and getattr(self, name) == field.default:
                values.pop(name, None)
        return self._tags() | values


class Named(Frozen):
    """One of a list of alternatives. Its JSON form says which."""

    name: ClassVar[str]

    def _tags(self) -> dict[str, str]:
        return {"name": self.name}


N = TypeVar("N", bound=Named)


def choose(name: object, alternatives: Iterable[type[N]], noun: str) -> type[N]:
    """The alternative of this name. `noun` says what they are, for the error."""
    by_name = {alternative.name: alternative for alternative in alternatives}
    if not isinstance(name, str) or name not in by_name:
        raise ValueError(f"unknown {noun} {name!r}. {suggestion(name, by_name)}")
    return by_name[name]
