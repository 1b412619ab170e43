"""Turning a typed DataFrame into a network's inputs, by a few numbers that are saved as JSON."""

from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, PositiveFloat, model_validator

from study.tabular.options import Layout
from trainables.data import Array

Cycle = Literal["hour", "weekday", "season"]
DAY = 86_400
CYCLES: dict[Cycle, tuple[int, float]] = {
    "hour": (1, DAY),
    "weekday": (DAY, 7 * DAY),
    "season": (DAY, 365.2425 * DAY),
}
"""The step that the time is rounded down to, and the period, in seconds."""


class Squash(BaseModel):
    """asinh((value − centre) / spread): straight near the centre, and a logarithm far from it."""

    centre: float
    spread: PositiveFloat

    def __call__(self, values: Array) -> Array:
        return np.asarray(np.arcsinh((values - self.centre) / self.spread))

    def undo(self, squashed: Array) -> Array:
        return np.asarray(self.centre + self.spread * np.sinh(squashed))


class Numeric(BaseModel):
    """Enters as (value − mean) / scale, after `fill` for a gap and then any `squash`."""

    fill: float
    mean: float
    scale: PositiveFloat
    squash: Squash | None = None
    seen: tuple[float, float] | None = None
    """The range of the training rows, extreme cells aside."""
    limits: tuple[float, float] | None = None
    """A value beyond these is extreme, and counts as a gap."""
    bounds: tuple[float, float] | None = None
    """The input is held between these."""
    gap_input: bool = False
    """Whether one more input is 1 for a gap, and else 0."""
    unit: str | None = None
    codes: bool = False
    """A few whole numbers, which may stand for categories: new text there counts as a gap."""

    def extreme(self, values: Array) -> Array:
        low, high = self.limits or (-np.inf, np.inf)
        return np.asarray((values < low) | (values > high))

    def gaps(self, values: Array) -> Array:
        return np.asarray(np.isnan(values) | self.extreme(values))

    def filled(self, values: Array) -> Array:
        values = np.where(self.gaps(values), self.fill, values)
        return self.squash(values) if self.squash else values

    def encode(self, values: Array) -> Array:
        inputs = (self.filled(values) - self.mean) / self.scale
        return np.clip(inputs, *self.bounds) if self.bounds else inputs


class Date(BaseModel):
    """Enters as seconds since 1970, and as a sine and a cosine for each cycle (0, 0 for a gap)."""

    seconds: Numeric
    cycles: list[Cycle]
    zone: str | None = None
    """The seconds count the time that clocks show in this time zone."""

    def encode(self, dates: pd.Series) -> Iterator[Array]:
        seconds = as_seconds(dates)
        yield self.seconds.encode(seconds)
        for cycle in self.cycles:
            step, period = CYCLES[cycle]
            angle = 2 * np.pi * (seconds // step * step % period) / period
            yield np.nan_to_num(np.sin(angle))
            yield np.nan_to_num(np.cos(angle))
        if self.seconds.gap_input:
            yield self.seconds.gaps(seconds)


class Lookup(BaseModel):
    """Enters as its category's row of `values`, or as zeros if it is not listed."""

    categories: list[str]
    values: list[list[float]]
    width: int

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if [len(row) for row in self.values] != [self.width] * len(self.categories):
            raise ValueError("each category needs a row of `width` values")
        return self


class Encoder(Layout):
    """The inputs are, in this order: `numeric`, `categorical`, `lookups`, gap inputs, `dates`."""

    version: int = 1
    numeric: dict[str, Numeric]
    categorical: dict[str, list[str]]
    """A 0 or 1 for each listed category."""
    lookups: dict[str, Lookup] = Field(default_factory=dict)
    dates: dict[str, Date] = Field(default_factory=dict)
    spellings: dict[str, list[str]] = Field(default_factory=dict)
    """For the exports: other ways in which the table wrote each column's categories."""
    classes: list[str] | None
    target_mean: float
    target_scale: float
    target_unit: str | None = None

    @property
    def features(self) -> list[str]:
        """The columns that the inputs are made from."""
        return [*self.numeric, *self.categorical, *self.lookups, *self.dates]

    @property
    def known_categories(self) -> dict[str, list[str]]:
        return self.categorical | {name: how.categories for name, how in self.lookups.items()}

    @property
    def input_columns(self) -> list[str]:
        """For each input, the column that it is made from."""
        counts = [(name, 1) for name in self.numeric]
        counts += [(name, len(known)) for name, known in self.categorical.items()]
        counts += [(name, how.width) for name, how in self.lookups.items()]
        counts += [(name, 1) for name, how in self.numeric.items() if how.gap_input]
        for name, date in self.dates.items():
            counts.append((name, 2 * len(date.cycles) + (2 if date.seconds.gap_input else 1)))
        return [name for name, count in counts for _ in range(count)]

    @property
    def inputs(self) -> int:
        return len(self.input_columns)

    @property
    def params(self) -> int:
        """The learned numbers that count towards a model's size. Scales fold into the weights."""
        return sum(len(how.categories) * how.width for how in self.lookups.values())

    def codes(self, labels: pd.Series, known: list[str]) -> Array:
        """Positions in `known`, and −1 for the rest. Case and leading zeros may differ."""
        loose = str.casefold if self.version == 1 else _loose
        exact = {name: code for code, name in enumerate(known)}
        alike = {loose(name): code for name, code in exact.items()}
        rows, distinct = labels.factorize()
        found = [exact.get(name, alike.get(loose(name), -1)) for name in distinct]
        return np.array(found, np.int64).take(rows)

    def _inputs(self, frame: pd.DataFrame, looked_up: dict[str, Array]) -> Iterator[Array]:
        for name, number in self.numeric.items():
            yield number.encode(frame[name].to_numpy())
        for name, known in self.categorical.items():
            codes = self.codes(frame[name], known)
            yield from (codes == code for code in range(len(known)))
        for name, lookup in self.lookups.items():
            table = np.array([*lookup.values, [0.0] * lookup.width])
            yield from looked_up.get(name, table[self.codes(frame[name], lookup.categories)]).T
        for name, number in self.numeric.items():
            if number.gap_input:
                yield number.gaps(frame[name].to_numpy())
        for name, date in self.dates.items():
            yield from date.encode(frame[name])

    def encode(self, frame: pd.DataFrame, looked_up: dict[str, Array] | None = None) -> Array:
        """`looked_up` stands in for the lookups: a training row must not see its own target."""
        x = np.empty((self.inputs, len(frame)), np.float32)
        for position, values in enumerate(self._inputs(frame, looked_up or {})):
            x[position] = values
        return np.ascontiguousarray(x.T)

    def encode_target(self, target: pd.Series) -> Array:
        if self.classes:
            return self.codes(target, self.classes)
        return ((target - self.target_mean) / self.target_scale).to_numpy(np.float32)


def _loose(label: str) -> str:
    return (label.lstrip("0") or "0") if label.isdigit() else label.lower()


def as_seconds(dates: pd.Series) -> Array:
    return np.asarray((dates.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
