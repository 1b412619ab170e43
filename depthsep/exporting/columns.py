"""A model's raw columns, with the positions of the inputs that each one becomes."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import pandas as pd

from study.tabular.encoder import CYCLES, Encoder, Numeric
from study.tabular.values import GAPS, Notation, parse_numbers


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
    spellings: dict[str, int]
    """The position in `categories` that `predict` gives to each text. −1 is unknown."""
    input: int
    """The first of its inputs."""
    values: list[list[float]] | None = None
    """The inputs for each category. Without them, each has a 0 or 1 of its own."""


_RESPELLINGS: list[Callable[[str], str]] = [
    str,
    str.lower,
    str.upper,
    str.title,
    str.capitalize,
    lambda text: text.lstrip("0"),
    lambda text: unicodedata.normalize("NFD", text),
    lambda text: text.replace(" ", "\u00a0"),
    lambda text: f" {text}",  # as after a comma
]


def _spellings(encoder: Encoder, name: str) -> dict[str, int]:
    """Neither C nor ONNX can tidy text as `predict` does, so they look up what it answers."""
    known = encoder.known_categories[name]
    usual = [respell(category) for respell in _RESPELLINGS for category in known]
    texts = [*usual, *encoder.spellings.get(name, []), *GAPS, *encoder.missing]
    cells = pd.Series(texts, dtype="str").str.strip()
    labels = Notation(".", encoder.missing).labels(cells, format_1=encoder.version == 1)
    return dict(zip(texts, encoder.codes(labels, known).tolist(), strict=True))


def raw_columns(encoder: Encoder) -> tuple[list[NumberColumn], list[LabelColumn]]:
    """Positions are handed out in the order in which `Encoder.encode` fills them."""
    positions = count()

    def take(inputs: int = 1) -> int:
        taken = [next(positions) for _ in range(inputs)]
        return taken[0]

    markers = parse_numbers(pd.Series(encoder.missing, dtype="str"), ".").dropna().tolist()
    numbers = [NumberColumn(name, how, take(), markers) for name, how in encoder.numeric.items()]
    labels = [
        LabelColumn(name, known, _spellings(encoder, name), take(len(known)))
        for name, known in encoder.categorical.items()
    ]
    for name, lookup in encoder.lookups.items():
        spellings, first = _spellings(encoder, name), take(lookup.width)
        labels.append(LabelColumn(name, lookup.categories, spellings, first, lookup.values))
    for column in numbers:
        column.gap_input = take() if column.how.gap_input else None
    for name, date in encoder.dates.items():
        column = NumberColumn(name, date.seconds, take())
        column.waves = [Wave(*CYCLES[cycle], take(2)) for cycle in date.cycles]
        column.gap_input = take() if date.seconds.gap_input else None
        numbers.append(column)
    return numbers, labels
