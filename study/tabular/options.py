"""Overrides for reading a table: flags of `fit` and `predict`, and keys of a table task."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ValidationError, field_validator

from analysis.errors import InputError
from trainables.quantities import Many
from trainables.sections import Section, explain

Text = Annotated[str, BeforeValidator(str)]
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class ReadOptions(Section):
    sep: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    missing: Many[Text] | None = None
    sheet: Text | None = None

    @field_validator("sep")
    @classmethod
    def _one_character(cls, sep: str | None) -> str | None:
        if sep is not None and len(sep := _SEPARATORS.get(sep.lower(), sep)) != 1:
            raise ValueError(f"{sep!r} must be one character, tab or space")
        return sep

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"{encoding!r} is unknown. Try utf-8, cp1252 or utf-16") from None

    @classmethod
    def from_flags(cls, **values: Any) -> Self:
        try:
            return cls.model_validate({k: v for k, v in values.items() if v not in (None, [])})
        except ValidationError as error:
            raise InputError(explain(error)) from None


class TableOptions(ReadOptions):
    target: Text
    kind: Literal["regression", "classification"] | None = None
    drop: Many[Text] | None = None
    keep: Many[Text] | None = None
    categorical: Many[Text] | None = None
