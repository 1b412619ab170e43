"""Overrides for reading a table: flags of `fit` and `predict`, and keys of a table task."""

import codecs
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ValidationError, field_validator

from trainables.errors import InputError
from trainables.quantities import Many, whole_number
from trainables.sections import Section, explain

Text = Annotated[str, BeforeValidator(str)]
DateOrder = Literal["dmy", "mdy"]
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


class ReadOptions(Section):
    sep: str | None = None
    encoding: str | None = None
    header: bool | None = None
    decimal: Literal[".", ","] | None = None
    dates: DateOrder | None = None
    missing: Many[Text] | None = None
    sheet: Text | None = None

    @field_validator("sep")
    @classmethod
    def _one_character(cls, sep: str | None) -> str | None:
        if sep is None:
            return None
        sep = _SEPARATORS.get(sep.lower(), sep)
        if len(sep) != 1 or sep in '"\r\n':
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
            plain = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in values.items()}
            return cls.model_validate({k: v for k, v in plain.items() if v not in (None, [])})
        except ValidationError as error:
            raise InputError(explain(error)) from None


class TableOptions(ReadOptions):
    target: Text
    kind: Literal["regression", "classification"] | None = None
    drop: Many[Text] | None = None
    keep: Many[Text] | None = None
    categorical: Many[Text] | None = None
    group: Text | None = None
    time: Text | None = None
    test: Text | None = None
    whole_test: bool | None = None
    weight: Text | None = None


class Layout(BaseModel):
    """How `fit` read its file. `predict` falls back on this where new rows leave it open."""

    target: str
    columns: list[str]
    """Every column of the file, for reading one without a header."""
    has_header: bool
    separator: str | None = None
    quote: str | None = None
    decimal: Literal[".", ","]
    missing: list[str]
    code_page: str | None = None
    """The encoding of files that are not Unicode."""
    sheet: str | None = None
    date_order: DateOrder | None = None


def parse_limit(limit: int | str, flag: str = "--max-params") -> int:
    try:
        return whole_number(str(limit))
    except ValueError as error:
        raise InputError(f"{flag}: {error}.") from None
