"""How a table's columns become a network's inputs. An encoder is saved as JSON with its model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, PositiveFloat, model_validator

from trainables.data.arrays import Array
from trainables.data.tabular.cells import distinct
from trainables.data.tabular.operations import NUMPY, Operations, Value
from trainables.data.tabular.options import Layout
from trainables.data.tabular.values import MOST_NUMBER, Notation

PLAUSIBLE_BITS = 8
"""No reading lies 2⁸ times the span of its limits beyond them: over 1,000 training ranges."""
Cycle = Literal["hour", "weekday", "season"]
DAY = 86_400
CYCLES: dict[Cycle, tuple[int, int]] = {
    "hour": (1, DAY),
    "weekday": (DAY, 7 * DAY),
    "season": (DAY, round(365.2425 * DAY)),
}
"""Each cycle has a step that the time is rounded down to, and a period. Both are in seconds."""
_OPTIONAL_STEPS = ("squash", "limits", "held_at", "bounds")
_TILE_CELLS = 50_000  # which stay in the processor's cache
Rows = pd.DataFrame | Mapping[str, Any]
"""Typed columns by name: floats, dates, and labels as a Series."""


class Block(NamedTuple):
    """One input, or several side by side, made from one column."""

    column: str
    value: Value
    width: int = 1


class Squash(BaseModel):
    """asinh((value − centre) / spread) is straight near the centre, and a logarithm far from it."""

    centre: float
    spread: PositiveFloat

    def __call__(self, values: Value, ops: Operations = NUMPY) -> Value:
        return ops.asinh(ops.standardise(values, self.centre, self.spread))

    def undo(self, squashed: Array) -> Array:
        """The values, held within those that a table may have."""
        with np.errstate(over="ignore"):
            values = self.centre + self.spread * np.sinh(squashed)
        return np.asarray(values.clip(-MOST_NUMBER, MOST_NUMBER))


class Numeric(BaseModel):
    """A number enters as (value − mean) / scale, after `fill` for a gap and then any `squash`."""

    fill: float
    mean: float
    scale: PositiveFloat
    squash: Squash | None = None
    seen: tuple[float, float] | None = None
    """The range of the training rows, extreme cells aside."""
    limits: tuple[float, float] | None = None
    """A value beyond these is extreme. It counts as a gap, unless it is `held`."""
    held: bool = False
    """Whether an extreme value is held: at an end of `held_at`, or else at its limit."""
    held_at: tuple[float, float] | None = None
    """With this, a value that is not even `plausible` is a gap all the same."""
    markers: list[float] = Field(default_factory=list)
    """Values that stand for a gap in this column, such as −999."""
    bounds: tuple[float, float] | None = None
    """The input is held between these."""
    gap_input: bool = False
    """Whether one more input is 1 for a gap, and else 0."""
    unit: str | None = None
    codes: bool = False
    """Whether it has a few whole numbers, which may name categories. New text is then a gap."""

    @property
    def plausible(self) -> tuple[float, float] | None:
        """A value beyond these counts as a gap."""
        if not (self.limits and self.held):
            return self.limits
        low, high = self.limits
        reach = (high - low) * 2**PLAUSIBLE_BITS
        return (low - reach, high + reach) if self.held_at else None

    def extreme(self, values: Value) -> Value:
        return NUMPY.is_outside(values, *self.limits or (-np.inf, np.inf))

    def gaps(self, values: Value, ops: Operations = NUMPY, markers: Sequence[float] = ()) -> Value:
        gaps = ops.is_nan(values)
        for marker in (*markers, *self.markers):
            gaps = ops.either(gaps, ops.equals(values, marker))
        if limits := self.plausible:
            gaps = ops.either(gaps, ops.is_outside(values, *limits))
        return gaps

    def filled(
        self, values: Value, ops: Operations = NUMPY, markers: Sequence[float] = ()
    ) -> Value:
        values = ops.where(self.gaps(values, ops, markers), self.fill, values)
        if self.limits and self.held:
            values = ops.hold(values, self.limits, self.held_at or self.limits)
        return self.squash(values, ops) if self.squash else values

    def encode(
        self, values: Value, ops: Operations = NUMPY, markers: Sequence[float] = ()
    ) -> Value:
        inputs = ops.standardise(self.filled(values, ops, markers), self.mean, self.scale)
        return ops.clip(inputs, *self.bounds) if self.bounds else inputs


def _side_by_side(alike: list[Numeric]) -> Numeric:
    """One `Numeric` that encodes several columns at once. Each of its numbers is an array."""

    def joined(parts: Sequence[Any], field: str) -> Any:
        values = [getattr(part, field) for part in parts]
        if values[0] is None:
            return None
        if isinstance(values[0], Squash):
            return Squash.model_construct(**{f: joined(values, f) for f in Squash.model_fields})
        return tuple(np.array(values).T) if isinstance(values[0], Sequence) else np.array(values)

    fields = ("fill", "mean", "scale", "markers", *_OPTIONAL_STEPS)
    return alike[0].model_copy(update={field: joined(alike, field) for field in fields})


def _encode_together(numbers: list[Numeric], columns: list[Array], markers: list[float]) -> Array:
    """What each `encode` gives, by column and row. Columns that take the same steps share them."""
    groups = defaultdict(list)
    for position, how in enumerate(numbers):
        absent = [getattr(how, step) is None for step in _OPTIONAL_STEPS]
        steps = *absent, how.held, len(how.markers)
        groups[steps].append(position)
    x = np.empty((len(columns), len(columns[0])), np.float32)
    for positions in groups.values():
        how = _side_by_side([numbers[position] for position in positions])
        tile = 1 + _TILE_CELLS // len(positions)
        for top in range(0, x.shape[1], tile):
            values = np.array([columns[position][top : top + tile] for position in positions])
            x[positions, top : top + tile] = how.encode(values.T, NUMPY, markers).T
    return x


class Date(BaseModel):
    """A date enters as seconds since 1970, and as a sine and a cosine for each of its cycles."""

    seconds: Numeric
    cycles: list[Cycle]
    zone: str | None = None
    """The seconds count the time that clocks show in this time zone."""

    def encode(self, seconds: Value, ops: Operations) -> Iterator[Value]:
        yield self.seconds.encode(seconds, ops)
        for cycle in self.cycles:
            for wave in ops.sine_and_cosine(seconds, *CYCLES[cycle]):
                yield ops.where(ops.is_nan(seconds), 0.0, wave)
        if self.seconds.gap_input:
            yield self.seconds.gaps(seconds, ops)


class Lookup(BaseModel):
    """A category enters as its row of `values`, or as zeros if it is not listed."""

    categories: list[str]
    values: list[list[float]]
    width: int

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if [len(row) for row in self.values] != [self.width] * len(self.categories):
            raise ValueError("each category needs a row of `width` values")
        return self


class Encoder(Layout):
    """All that a model knows of its table. `blocks` says what the inputs are."""

    numeric: dict[str, Numeric]
    categorical: dict[str, list[str]]
    """These columns enter as a 0 or 1 for each listed category."""
    lookups: dict[str, Lookup] = Field(default_factory=dict)
    dates: dict[str, Date] = Field(default_factory=dict)
    spellings: dict[str, list[str]] = Field(default_factory=dict)
    """For the exports: other ways in which the table wrote each column's categories."""
    classes: list[str] | None
    target_mean: float
    target_scale: float
    target_unit: str | None = None
    folds_labels: bool = False
    """Whether labels are compared in NFKC form, where x² is x2, and with their leading zeros."""
    durations_in_seconds: bool = True
    """If not, a duration is the count of its own unit, or in a workbook the text of a clock."""

    @property
    def features(self) -> list[str]:
        """The columns that the inputs are made from."""
        return [*self.numeric, *self.categorical, *self.lookups, *self.dates]

    @property
    def known_categories(self) -> dict[str, list[str]]:
        return self.categorical | {name: how.categories for name, how in self.lookups.items()}

    def blocks(self, columns: Mapping[str, Value], ops: Operations = NUMPY) -> Iterator[Block]:
        """Describe the inputs, in order.

        `columns` holds numbers as they are, dates as seconds, and categories as their positions.
        """
        for name, number in self.numeric.items():
            yield Block(name, number.encode(columns[name], ops, self._markers()))
        yield from self._after_numbers(columns, ops)

    def _markers(self) -> list[float]:
        return Notation(".", self.missing).numeric_markers

    def _after_numbers(self, columns: Mapping[str, Value], ops: Operations) -> Iterator[Block]:
        for name, known in self.categorical.items():
            yield Block(name, ops.one_hot(columns[name], len(known)), len(known))
        for name, lookup in self.lookups.items():
            yield Block(name, ops.look_up(columns[name], lookup.values), lookup.width)
        for name, number in self.numeric.items():
            if number.gap_input:
                yield Block(name, number.gaps(columns[name], ops, self._markers()))
        for name, date in self.dates.items():
            yield from (Block(name, value) for value in date.encode(columns[name], ops))

    @property
    def input_columns(self) -> list[str]:
        """For each input, the column that it is made from."""
        no_rows = dict.fromkeys(self.features, np.zeros(0, int))
        return [block.column for block in self.blocks(no_rows) for _ in range(block.width)]

    @property
    def inputs(self) -> int:
        return len(self.input_columns)

    @property
    def params(self) -> int:
        """The learned numbers that count towards a model's size. Scales fold into the weights."""
        return sum(len(how.categories) * how.width for how in self.lookups.values())

    def codes(self, labels: pd.Series, known: list[str]) -> Array:
        """Positions in `known`, and −1 for the rest. Case and leading zeros may differ."""
        loose = str.casefold if self.folds_labels else _loose
        exact = {name: code for code, name in enumerate(known)}
        rows, names = distinct(labels)
        inexact = any(name not in exact for name in names)
        alike = {loose(name): code for name, code in exact.items()} if inexact else {}
        found = [exact.get(name, alike.get(loose(name), -1)) for name in names]
        return np.array(found, np.int64).take(rows)

    def encode(self, rows: Rows, looked_up: dict[str, Array] | None = None) -> Array:
        """`looked_up` stands in for the lookups: a training row must not see its own target."""
        columns = {name: np.asarray(rows[name]) for name in self.numeric}
        columns |= {name: as_seconds(rows[name]) for name in self.dates}
        for name, known in self.known_categories.items():
            columns[name] = self.codes(rows[name], known)
        inputs = []
        if numbers := [columns[name] for name in self.numeric]:
            inputs.append(_encode_together([*self.numeric.values()], numbers, self._markers()))
        for name, value, _ in self._after_numbers(columns, NUMPY):
            value = looked_up[name] if looked_up and name in looked_up else value
            inputs.append(np.array(value.T, np.float32, ndmin=2))
        return np.concatenate(inputs).T.copy()

    def encode_target(self, target: pd.Series) -> Array:
        if self.classes:
            return self.codes(target, self.classes)
        return ((target - self.target_mean) / self.target_scale).to_numpy(np.float32)


def _loose(label: str) -> str:
    return (label.lstrip("0") or "0") if label.isdigit() else label.lower()


def as_seconds(dates: pd.Series | Array) -> Array:
    return np.asarray((np.asarray(dates) - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
