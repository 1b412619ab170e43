"""An encoder in integers: from scaled numbers and numbered categories to a network's inputs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from depthsep.fitting.int8 import fixed_point
from depthsep.fitting.int8.fixed_point import ASINH_ONE, GAP, INPUT_ONE, LOG_ONE, MOST, Scale
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import (
    CYCLES,
    DAY,
    PLAUSIBLE_BITS,
    Date,
    Encoder,
    Lookup,
    Numeric,
    as_seconds,
)
from trainables.data.tabular.values import Notation

_REACH = 60
"""An input is held within so many standard deviations, which 16 bits have room for."""
_MOST_YEARS_IN_SECONDS = 20


@dataclass(frozen=True)
class Number:
    """An input is `base` ± its distance from `centre`, times `multiplier` / 2^`shift`."""

    name: str
    scale: Scale
    markers: list[float]
    """Values that stand for a gap."""
    marks: list[int]
    """Each marker as a device is given it, or `GAP` if other values may round to the same."""
    low: int
    high: int
    """The value is held between these two."""
    far_low: int
    far_high: int
    """A value beyond these two is extreme."""
    centre: int
    base: int
    multiplier: int
    shift: int
    spread: int
    """With a squash, log₂ of its spread. Without one, the bits that a distance drops first."""
    fill: int
    when_far: tuple[int, int]
    """The input for an extreme value that is held, on the low side and on the high one."""
    squashed: bool
    far_is_gap: bool
    absurd_is_gap: bool
    gap_input: bool

    def encode(self, values: Array) -> Iterator[Array]:
        beyond = np.maximum(self.far_low - values, values - self.far_high)
        is_absurd = beyond >> PLAUSIBLE_BITS > self.far_high - self.far_low
        gaps = np.isin(values, [GAP, *self.marks])
        gaps |= ((beyond > 0) & self.far_is_gap) | (is_absurd & self.absurd_is_gap)
        distance = values.clip(self.low, self.high) - self.centre
        size = np.abs(distance)
        size = fixed_point.asinh(size, self.spread) if self.squashed else size >> self.spread
        step = (size * self.multiplier + (1 << self.shift >> 1)) >> self.shift
        held = np.where(values < self.far_low, *self.when_far)
        inputs = np.where(beyond > 0, held, self.base + np.sign(distance) * step)
        yield np.where(gaps, self.fill, inputs).astype(np.int16)
        if self.gap_input:
            yield gaps * INPUT_ONE


@dataclass(frozen=True)
class Cycle:
    """A date's place in a period is (its day, or its time of day) × `rate` + `phase`."""

    number: int
    """The date's position among the numbers."""
    ticks_a_day: int
    of_day: bool
    rate: int
    phase: int

    def encode(self, ticks: Array) -> Iterator[Array]:
        days, time = np.divmod(ticks, self.ticks_a_day)
        turn = (time if self.of_day else days) * self.rate + self.phase
        for quarter in (0, 2**30):
            yield np.where(ticks == GAP, 0, fixed_point.sine(turn + quarter))


@dataclass(frozen=True)
class Label:
    """Without a table, a category is one input among zeros. With one, it is its row × `step`."""

    name: str
    count: int
    table: Array | None = None
    step: int = 0

    @property
    def width(self) -> int:
        return self.count if self.table is None else self.table.shape[1]

    def encode(self, positions: Array) -> Iterator[Array]:
        if self.table is None:
            yield from (np.arange(self.count)[:, None] == positions) * INPUT_ONE
        else:
            yield from np.pad(self.table, [(0, 1), (0, 0)])[positions].T * self.step


def _held_range(how: Numeric) -> tuple[float, float]:
    """The values beyond which the input no longer changes."""
    ends = how.mean + how.scale * np.clip(how.bounds or (-_REACH, _REACH), -_REACH, _REACH)
    ends = how.squash.undo(ends) if how.squash else ends
    low, high = ends.clip(*how.limits) if how.limits else ends
    return float(low), float(high)


def _number_scale(how: Numeric) -> Scale:
    finest = how.scale * how.squash.spread if how.squash else how.scale
    low, high = _held_range(how)
    if how.squash and how.seen:  # its limits may lie so far out that they would cost all precision
        reach = how.seen[1] - how.seen[0]
        low, high = max(low, how.seen[0] - reach), min(high, how.seen[1] + reach)
    return Scale.decimal(low, high, step=finest / INPUT_ONE)


def _date_scale(date: Date) -> Scale:
    """Count from a midnight amid the training rows, in seconds, or in minutes for a long span."""
    low, high = date.seconds.seen or _held_range(date.seconds)
    is_long = high - low > _MOST_YEARS_IN_SECONDS * 365 * DAY
    return Scale(float((low + high) // 2 // DAY * DAY), 1 / 60 if is_long else 1.0)


def _marks(how: Numeric, scale: Scale, markers: list[float]) -> list[int]:
    wholes = scale.whole(np.array([*markers, *how.markers])).tolist()
    low, high = scale.whole(np.array(how.seen or _held_range(how)))
    return [GAP if low <= whole <= high or abs(whole) == MOST else whole for whole in wholes]


def _number(name: str, how: Numeric, scale: Scale, markers: list[float]) -> Number:
    low, high = (int(scale.whole(end)) for end in _held_range(how))
    # A value that 32 bits cannot hold is extreme too.
    far_low, far_high = (
        scale.whole(np.array(how.limits)).clip(1 - MOST, MOST - 1).tolist()
        if how.limits
        else (-MOST, MOST)
    )
    if how.squash:
        centre, base = int(scale.whole(how.squash.centre)), -how.mean / how.scale
        spread = round(LOG_ONE * np.clip(math.log2(how.squash.spread * scale.factor), -31, 31))
        slope = 1 / ASINH_ONE / how.scale
    else:
        centre = int(scale.whole(how.mean).clip(low, high))
        base = (float(scale.real(centre)) - how.mean) / how.scale
        spread = max(0, max(high - centre, centre - low).bit_length() - 16)
        slope = 2**spread / scale.factor / how.scale
    shift = int(np.clip(math.floor(math.log2(32767 / (INPUT_ONE * slope))), 0, 30))
    # Where 32 bits end before a limit does, a value that they cannot hold need not be a slip.
    has_room = np.abs([far_low, far_high]) < MOST - 1
    held_at = np.where(has_room, how.held_at or _held_range(how), scale.real(np.array([low, high])))
    special = np.array([np.nan, *held_at])
    fill, *when_far = (round(INPUT_ONE * x) for x in how.encode(special).clip(-_REACH, _REACH))
    return Number(
        name,
        scale,
        [*markers, *how.markers],
        _marks(how, scale, markers),
        *(low, high, far_low, far_high, centre),
        base=round(np.clip(INPUT_ONE * base, -MOST, MOST)),
        multiplier=min(32767, round(INPUT_ONE * slope * 2**shift)),
        shift=shift,
        spread=spread,
        fill=fill,
        when_far=(when_far[0], when_far[1]),
        squashed=how.squash is not None,
        far_is_gap=not how.held,
        absurd_is_gap=how.held_at is not None,
        gap_input=how.gap_input,
    )


def _cycles(number: int, date: Date, scale: Scale) -> Iterator[Cycle]:
    ticks_a_day = round(DAY * scale.factor)
    for step, period in (CYCLES[name] for name in date.cycles):
        rate = 2**32 / ticks_a_day if step < DAY else 2**32 * DAY / period
        phase = round(2**32 * (scale.origin % period) / period) % 2**32
        yield Cycle(number, ticks_a_day, step < DAY, round(rate), phase)


def _lookup(name: str, how: Lookup) -> Label:
    values = INPUT_ONE * np.clip(how.values, -_REACH, _REACH)
    step = max(1, math.ceil(np.abs(values).max() / 127))
    return Label(name, len(values), np.round(values / step).astype(np.int64), step)


class IntegerEncoder:
    """Its inputs come in the order that suits a loop in C: numbers, then cycles, then labels."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, markers = encoder, list(Notation(".", encoder.missing).numeric_markers)
        self.numbers = [
            _number(name, how, _number_scale(how), markers) for name, how in encoder.numeric.items()
        ]
        self.cycles: list[Cycle] = []
        for name, date in encoder.dates.items():
            self.cycles += _cycles(len(self.numbers), date, _date_scale(date))
            self.numbers.append(_number(name, date.seconds, _date_scale(date), []))
        self.labels = [Label(name, len(known)) for name, known in encoder.categorical.items()]
        self.labels += [_lookup(name, how) for name, how in encoder.lookups.items()]

    @property
    def order(self) -> list[int]:
        """For each of its inputs, that input's position in the model's own encoder."""
        positions: dict[str, list[int]] = {}
        for position, column in enumerate(self._encoder.input_columns):
            positions.setdefault(column, []).append(position)
        order, waves = [], []
        for number in self.numbers:  # a column's value comes first, and its gap input last
            value, *others = positions[number.name]
            order += [value, others.pop()] if number.gap_input else [value]
            waves += others
        return order + waves + [each for label in self.labels for each in positions[label.name]]

    def ranges(self) -> Array:
        """The least and the greatest value of each input, as two rows."""
        numbers = [np.array([number.low, number.high, GAP]) for number in self.numbers]
        columns = [
            x for pair in zip(self.numbers, numbers, strict=True) for x in Number.encode(*pair)
        ]
        columns += [np.array([-INPUT_ONE, INPUT_ONE])] * (2 * len(self.cycles))
        for label in self.labels:
            columns += label.encode(np.arange(-1, label.count))
        return np.array([[x.min(), x.max()] for x in columns], np.int64).T

    def whole_values(self, rows: pd.DataFrame) -> tuple[Array, Array]:
        """Turn typed rows into what a device is given: its numbers and its labels, by row."""
        encoder = self._encoder
        numbers = np.zeros((len(rows), len(self.numbers)), np.int64)
        for place, number in enumerate(self.numbers):
            column = rows[number.name]
            values = as_seconds(column) if number.name in encoder.dates else column.to_numpy()
            numbers[:, place] = np.where(
                np.isin(values, number.markers), GAP, number.scale.whole(values)
            )
        labels = [
            encoder.codes(rows[name], known) for name, known in encoder.known_categories.items()
        ]
        return numbers, np.array(labels, np.int64).reshape(-1, len(rows)).T

    def encode(self, numbers: Array, labels: Array) -> Array:
        inputs = [x for n, number in enumerate(self.numbers) for x in number.encode(numbers[:, n])]
        inputs += [x for cycle in self.cycles for x in cycle.encode(numbers[:, cycle.number])]
        inputs += [x for n, label in enumerate(self.labels) for x in label.encode(labels[:, n])]
        return np.column_stack(inputs).astype(np.int64)
