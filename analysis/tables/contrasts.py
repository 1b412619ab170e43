"""Which conditions of a task differ in one factor, found from the columns of their runs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import pandas as pd

from trainables.words import compact, series

LENGTHS = ("max_epochs", "flops", "patience")
SIZES = ("budget", "train_rows", *LENGTHS)
"""Of each of these, the least is compared with the most."""
NOT_SET = "none"
_STALLED = "until stalled"

_MLP = ("init", "activation", "residual", "norm")
_TUNED = ("lr", "weight_decay", "warmup")
_FACTS = (
    *("model", *_MLP, "model_settings", "optimizer", "momentum", "tuning", *_TUNED, "average"),
    *("batch_size", "checkpoint", *LENGTHS, "train_rows", "test_rows", "budget"),
)
_OF_A_FIXED_LENGTH = {"patience", "lr", "average", "batch_size"}
_BRINGS = {
    "model": {*_MLP, "model_settings"},
    **{name: {"model_settings"} for name in _MLP},
    "optimizer": {"lr", "weight_decay", "momentum", "batch_size"},
    "tuning": {*_TUNED, "variant"},
    "budget": {"variant"},
    "train_rows": {"batch_size", "max_epochs", "patience", "weight_decay"},
    "flops": {"max_epochs", *_OF_A_FIXED_LENGTH},
    "max_epochs": _OF_A_FIXED_LENGTH,
}
"""The settings that change with another by default, and are then no factor of their own."""

Facts = dict[str, Any]
Pair = tuple[int, int]


@dataclass(frozen=True)
class Contrast:
    """A factor's change from one level to another, in every place where a task had both."""

    factor: str
    before: str
    after: str
    along_with: str
    pairs: list[Pair]
    """The numbers of the conditions at the two levels."""


def _facts(run: pd.Series) -> Facts:
    """What a condition asked for, without what tuning and longer training made of it."""
    known = run.dropna().to_dict()
    facts = {name: known.get(name) for name in (*_FACTS, "variant")} | {"tuning": "untuned"}
    if run["settings"] == "tuned":
        facts |= dict.fromkeys(("tuning", *_TUNED), "tuned")
    facts["longer"] = known.get("epochs_factor", 1)
    for name in ("max_epochs", "patience"):
        facts[name] = known[name] // facts["longer"] if name in known else None
        if facts["flops"]:  # it sets them, for each network
            facts[name] = None
    if known.get("min_gain"):  # the run stops itself, so its cap only orders it among the lengths
        facts |= {"cap": facts["max_epochs"], "max_epochs": _STALLED, "patience": None}
    return facts


def _causes(differing: set[str]) -> tuple[str, ...]:
    brought = {name for each in differing for name in _BRINGS.get(each, ())}
    return tuple(name for name in (*_FACTS, "variant") if name in differing - brought)


def _differing(first: Facts, second: Facts) -> set[str]:
    """Two variants that no column tells apart differ in `variant`."""
    names = {name for name in _FACTS if first[name] != second[name]}
    unexplained = set(_causes(names)) <= {"budget", "tuning"}
    return names | {"variant"} if unexplained and first["variant"] != second["variant"] else names


def _splits(one: set[str], other: set[str], whole: set[str]) -> bool:
    """A third level of the same factor splits nothing, whatever it brings with it."""
    return one < whole and other < whole and _causes(one) != _causes(other)


def _neighbours(facts: list[Facts]) -> Iterator[tuple[Pair, set[str]]]:
    """The pairs whose difference no third condition splits into two smaller ones."""
    apart = [[_differing(first, second) for second in facts] for first in facts]
    for a, b in combinations(range(len(facts)), 2):
        whole = apart[a][b]
        steps = zip(apart[a], apart[b], strict=True)
        if whole and not any(_splits(one, other, whole) for one, other in steps):
            yield (a, b), whole


def _size(facts: Facts, name: str) -> float:
    if facts[name] == _STALLED:
        return float(facts["cap"])
    return float(facts[name] * (facts["longer"] if name in ("max_epochs", "patience") else 1))


def _ends(pairs: list[Pair]) -> list[Pair]:
    """Of pairs that each rise, those that go from the least to the most."""
    lower, higher = map(set, zip(*pairs, strict=True))
    return [(a, b) for a, b in pairs if a not in higher and b not in lower] or pairs


def _word(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return NOT_SET if value is None else value if isinstance(value, str) else compact(value)


def _level(side: list[Facts], causes: tuple[str, ...]) -> str:
    name, *others = causes
    if not others and name in SIZES and side[0][name] not in (None, _STALLED):
        return series(map(compact, sorted({_size(facts, name) for facts in side})), "or")
    return ", ".join(_word(side[0][name]) for name in causes)


def _contrast(facts: list[Facts], causes: tuple[str, ...], pairs: list[Pair]) -> Contrast:
    sides = [[facts[n] for n in side] for side in zip(*pairs, strict=True)]
    names = {(facts[a]["variant"], facts[b]["variant"]) for a, b in pairs}
    if (len(causes) > 1 or causes == ("model_settings",)) and len(names) == 1:
        causes = ("variant",)  # its label says it best
    others = {name for a, b in pairs for name in _differing(facts[a], facts[b])}
    if any(facts[a]["longer"] != facts[b]["longer"] for a, b in pairs):
        others.add("max_epochs")
    others -= {*causes, "model_settings"}
    before, after = (_level(side, causes) for side in sides)
    return Contrast(", ".join(causes), before, after, ", ".join(sorted(others)), pairs)


def contrasts(conditions: list[pd.Series]) -> list[Contrast]:
    """`conditions` has a run of each condition of one task, in the order of the config."""
    facts = [*map(_facts, conditions)]
    found: dict[tuple[tuple[str, ...], tuple[int, ...]], list[Pair]] = defaultdict(list)
    for (a, b), differing in _neighbours(facts):
        causes = _causes(differing)
        levels: tuple[int, ...] = ()
        if len(causes) == 1 and causes[0] in SIZES and facts[a][causes[0]] and facts[b][causes[0]]:
            rises = _size(facts[a], causes[0]) <= _size(facts[b], causes[0])
        else:  # levels are numbered by where the config first has them
            values = [[each[name] for name in causes] for each in facts]
            first, second = values.index(values[a]), values.index(values[b])
            levels, rises = tuple(sorted((first, second))), first <= second
        found[causes, levels].append((a, b) if rises else (b, a))
    return [
        _contrast(facts, causes, pairs if levels else _ends(pairs))
        for (causes, levels), pairs in found.items()
    ]
