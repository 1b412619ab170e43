"""What may be wrong with a table, though only its user can tell. Each warning names its remedy.

Nothing here changes the data, and whatever looks at the target sees no test row's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

import numpy as np
import pandas as pd

from trainables.data.tabular.check_statistics import gives_away
from trainables.data.tabular.columns import UNUSABLE, TypedTable
from trainables.data.tabular.encoder import Encoder, as_seconds
from trainables.data.tabular.names import listed
from trainables.data.tabular.scaling import fit_numeric
from trainables.data.tabular.selection import IDENTIFIER, NAMES, ROW_NUMBERS
from trainables.data.tabular.time_order import are_dates_as_numbers
from trainables.data.tabular.values import place
from trainables.words import counted

_SAMPLE_ROWS = 5000
_LEAST_CLASS_ROWS = 10
_RARE_SHARE = 0.15  # of the share that a class would have if all were equal


@dataclass(frozen=True)
class CheckedTable:
    typed: TypedTable
    dropped: dict[str, str]
    encoder: Encoder
    train: pd.DataFrame
    """The distinct training rows."""
    test: pd.DataFrame
    observed: pd.Series
    """The target of each observation. A row of a table of frequencies stands for many."""


def _identifiers(facts: CheckedTable) -> Iterator[str]:
    held = {
        ROW_NUMBERS: "row numbers",
        IDENTIFIER: "an identifier",
        NAMES: "text that seldom repeats",
    }
    for name, reason in facts.dropped.items():
        if reason in held:
            yield (
                f"Column {name!r} holds {held[reason]}, so it was dropped. If it is a real input, "
                f"use --keep {quote(name)}."
            )
        elif reason == UNUSABLE:
            yield f"Column {name!r} holds {reason}, so it was dropped."


def _leaks(facts: CheckedTable, rows: pd.DataFrame) -> Iterator[str]:
    features, target, roles = facts.encoder.features, facts.encoder.target, facts.typed.roles
    for name in features if len(features) > 1 else []:
        if name not in (*roles.keep, roles.time) and gives_away(rows[name], rows[target]):
            yield (
                f"Column {name!r} alone all but gives away the target {target!r}. If it is not "
                f"known when you predict, use --drop {quote(name)}; if it is, "
                f"--keep {quote(name)}."
            )


def _odd_values(facts: CheckedTable) -> Iterator[str]:
    for name, how in facts.encoder.numeric.items():
        values = facts.typed.frame[name]
        extreme = values[how.extreme(values.to_numpy())]
        if len(extreme) and how.seen:
            more = f", like {counted(len(extreme) - 1, 'more cell')}" if len(extreme) > 1 else ""
            yield (
                f"{place(extreme)} is extreme{more}: the rest run from {how.seen[0]:.6g} to "
                f"{how.seen[1]:.6g}. Such a number is not taken at face value. Fix it, or use "
                f"--missing {extreme.iloc[0]:.12g}."
            )


def _odd_test_targets(facts: CheckedTable) -> Iterator[str]:
    """Nothing may change the rows that give the score."""
    target, test = facts.encoder.target, facts.test
    if facts.encoder.classes or test.empty:
        return
    known = facts.train[target].to_numpy()
    how = fit_numeric(known, real=np.full(len(known), True))
    if len(extreme := test[target][how.extreme(test[target].to_numpy())]):
        yield (
            f"{place(extreme)} is extreme, and it is a test row, so it weighs heavily on the "
            "score. If it is a slip, fix it."
        )


def _odd_dates(facts: CheckedTable) -> Iterator[str]:
    for name, date in facts.encoder.dates.items():
        dates = facts.typed.frame[name]
        extreme = dates[date.seconds.extreme(as_seconds(dates))]
        if len(extreme):
            yield (
                f"{place(extreme)} is extreme, far from the other dates. Fix it, or if it marks a "
                "gap, name it with --missing."
            )


def _near_spellings(facts: CheckedTable) -> Iterator[str]:
    for name in [*facts.encoder.categorical, facts.encoder.target]:
        labels = facts.typed.frame[name]
        first: dict[str, str] = {}
        for label in labels.value_counts().index if labels.dtype == "str" else []:
            word = label.rstrip(".,;")
            usual = first.setdefault(word.lower() if len(word) > 2 else word, label)
            if word and usual != label:
                yield (
                    f"{place(labels[labels == label])} is another category than {usual!r}. If they "
                    "are one, spell them alike."
                )
                break


def _dates_as_numbers(facts: CheckedTable) -> Iterator[str]:
    for name, how in facts.encoder.numeric.items():
        if how.seen and are_dates_as_numbers(name, *how.seen):
            yield (
                f"Column {name!r} looks like dates saved as numbers, whose hour, weekday and "
                "season are lost. Save them as dates, such as 2024-01-31."
            )


def _rare_classes(facts: CheckedTable) -> Iterator[str]:
    if facts.encoder.classes is None:
        return
    target = facts.observed
    counts = target.value_counts()
    rare = counts[counts < max(_LEAST_CLASS_ROWS, _RARE_SHARE * len(target) / len(counts))]
    if len(rare):
        names = listed([f"{name} ({counted(count, 'row')})" for name, count in rare.items()], 10)
        yield (
            f"The target {target.name!r} has rare classes: {names} of {len(target):,}. Always "
            f"answering {counts.index[0]} is right {counts.iloc[0] / len(target):.1%} of the time, "
            "so judge by recall and AUC instead of accuracy (see --metric), or merge classes, or "
            "add rows."
        )


def check(facts: CheckedTable) -> list[str]:
    rows = facts.train.sample(min(len(facts.train), _SAMPLE_ROWS), random_state=0)
    return [
        *facts.typed.warnings,
        *_identifiers(facts),
        *_leaks(facts, rows),
        *_odd_values(facts),
        *_odd_test_targets(facts),
        *_odd_dates(facts),
        *_near_spellings(facts),
        *_dates_as_numbers(facts),
        *_rare_classes(facts),
    ]
