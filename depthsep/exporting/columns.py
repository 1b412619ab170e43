"""A model's raw columns, with the positions of the inputs that each one becomes."""

from dataclasses import dataclass, field
from itertools import count

import pandas as pd

from study.tabular.encoder import CYCLES, Encoder, Numeric
from study.tabular.values import GAPS, parse_numbers


@dataclass(frozen=True)
class Wave:
    """A date's sine, at `input`, and its cosine, at the position after."""

    step: float
    period: float
    input: int


@dataclass
class NumberColumn:
    """Of numbers, or of dates as seconds since 1970."""

    name: str
    how: Numeric
    input: int
    markers: list[float] = field(default_factory=list)
    """Values that stand for a gap."""
    gap_input: int | None = None
    waves: list[Wave] = field(default_factory=list)


@dataclass(frozen=True)
class LabelColumn:
    name: str
    categories: list[str]
    input: int
    """The first of its inputs."""
    values: list[list[float]] | None = None
    """The inputs for each category. Without them, each has a 0 or 1 of its own."""


def gap_labels(encoder: Encoder) -> list[str]:
    return list(dict.fromkeys([*GAPS, *encoder.missing]))


def raw_columns(encoder: Encoder) -> tuple[list[NumberColumn], list[LabelColumn]]:
    """Positions are handed out in the order in which `Encoder.encode` fills them."""
    positions = count()

    def take(inputs: int = 1) -> int:
        taken = [next(positions) for _ in range(inputs)]
        return taken[0]

    markers = parse_numbers(pd.Series(encoder.missing, dtype="str"), ".").dropna().tolist()
    numbers = [NumberColumn(name, how, take(), markers) for name, how in encoder.numeric.items()]
    labels = [
        LabelColumn(name, known, take(len(known))) for name, known in encoder.categorical.items()
    ]
    for name, lookup in encoder.lookups.items():
        labels.append(LabelColumn(name, lookup.categories, take(lookup.width), lookup.values))
    for column in numbers:
        column.gap_input = take() if column.how.gap_input else None
    for name, date in encoder.dates.items():
        column = NumberColumn(name, date.seconds, take())
        column.waves = [Wave(*CYCLES[cycle], take(2)) for cycle in date.cycles]
        column.gap_input = take() if date.seconds.gap_input else None
        numbers.append(column)
    return numbers, labels
