"""What may be wrong with a table, though only its user can tell. Each warning names its remedy.

Nothing here changes the data, and whatever looks at the target sees no test row's.
"""

from collections.abc import Iterator
from shlex import quote

import numpy as np
import pandas as pd

from trainables.data.tabular.cells import place
from trainables.data.tabular.encoder import Encoder, as_seconds
from trainables.data.tabular.names import listed
from trainables.data.tabular.roles import Roles
from trainables.data.tabular.scaling import fit_numeric
from trainables.data.tabular.selection import IDENTIFIER, NAMES, ROW_NUMBERS, UNUSABLE
from trainables.data.tabular.time_order import are_dates_as_numbers
from trainables.data.tabular.typed_table import TypedTable
from trainables.data.tabular.values import FEW_VALUES
from trainables.words import counted

_SAMPLE_ROWS = 5000
_GIVEN_AWAY = {"quantity": 0.99, "classes": 0.96}
_LEAST_PAIRS = 20
_LEAST_CLASS_ROWS = 10
_RARE_SHARE = 0.15  # of the share that a class would have if all were equal


def _identifiers(typed: TypedTable) -> Iterator[str]:
    held = {
        ROW_NUMBERS: "row numbers",
        IDENTIFIER: "an identifier",
        NAMES: "text that seldom repeats",
    }
    for name, reason in typed.useless.items():
        if reason in held:
            yield (
                f"Column {name!r} holds {held[reason]}, so it was dropped. If it is a real input, "
                f"use --keep {quote(name)}."
            )
        elif reason == UNUSABLE:
            yield f"Column {name!r} holds {reason}, so it was dropped."


def _gives_away(column: pd.Series, target: pd.Series) -> bool:
    """Whether rows that are neighbours in the column have all but the same target.

    The rows must come shuffled, or ties would inherit the order of a sorted target.
    """
    codes = column.factorize(sort=True)[0]
    order = np.argsort(codes, kind="stable")
    # Categories have no order, and a few numbers may be codes: only equal ones are neighbours.
    unordered = column.dtype == "str" or codes.max() < FEW_VALUES
    pairs = np.diff(codes[order]) == 0 if unordered else np.full(len(codes) - 1, True)
    if pairs.sum() < max(_LEAST_PAIRS, len(codes) / 2):
        return False
    if target.dtype == float:
        ranks = target.rank().to_numpy()
        miss = np.mean(np.diff(ranks[order])[pairs] ** 2) / (2 * ranks.var())
        return bool(1 - miss >= _GIVEN_AWAY["quantity"])
    classes = target.factorize()[0]
    changes = np.count_nonzero(np.diff(classes[order])[pairs])
    if not unordered:
        changes -= classes.max()  # even a perfect column passes from each class to the next
    by_chance = pairs.sum() * (1 - ((np.bincount(classes) / len(classes)) ** 2).sum())
    return bool(by_chance >= FEW_VALUES and 1 - changes / by_chance >= _GIVEN_AWAY["classes"])


def _leaks(train: pd.DataFrame, features: list[str], roles: Roles) -> Iterator[str]:
    rows, target = train.sample(min(len(train), _SAMPLE_ROWS), random_state=0), roles.target
    for name in features if len(features) > 1 else []:
        if name not in (*roles.keep, roles.time) and _gives_away(rows[name], rows[target]):
            yield (
                f"Column {name!r} alone all but gives away the target {target!r}. If it is not "
                f"known when you predict, use --drop {quote(name)}; if it is, "
                f"--keep {quote(name)}."
            )


def _odd_values(frame: pd.DataFrame, encoder: Encoder) -> Iterator[str]:
    for name, how in encoder.numeric.items():
        assert how.seen
        if len(extreme := frame[name][how.extreme(frame[name].to_numpy())]):
            more = f", like {counted(len(extreme) - 1, 'more cell')}" if len(extreme) > 1 else ""
            yield (
                f"{place(extreme)} is extreme{more}: the rest run from {how.seen[0]:.6g} to "
                f"{how.seen[1]:.6g}. Such a number is not taken at face value. Fix it, or use "
                f"--missing {extreme.iloc[0]:.12g}."
            )
        if are_dates_as_numbers(name, *how.seen):
            yield (
                f"Column {name!r} looks like dates saved as numbers, whose hour, weekday and "
                "season are lost. Save them as dates, such as 2024-01-31."
            )
    for name, date in encoder.dates.items():
        if len(extreme := frame[name][date.seconds.extreme(as_seconds(frame[name]))]):
            yield (
                f"{place(extreme)} is extreme, far from the other dates. Fix it, or if it marks a "
                "gap, name it with --missing."
            )


def _odd_test_targets(train: pd.Series, test: pd.Series) -> Iterator[str]:
    """Nothing may change the rows that give the score."""
    how = fit_numeric(train.to_numpy(), real=np.full(len(train), True))
    if len(extreme := test[how.extreme(test.to_numpy())]):
        yield (
            f"{place(extreme)} is extreme, and it is a test row, so it weighs heavily on the "
            "score. If it is a slip, fix it."
        )


def _near_spellings(frame: pd.DataFrame, encoder: Encoder) -> Iterator[str]:
    for name in [*encoder.categorical, encoder.target]:
        labels = frame[name]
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


def _rare_classes(target: pd.Series) -> Iterator[str]:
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


def check(
    typed: TypedTable,
    encoder: Encoder,
    train: pd.DataFrame,
    test: pd.DataFrame,
    observed: pd.Series,
) -> Iterator[str]:
    """`train` holds no copies. `observed` has each target as often as a frequency says."""
    yield from typed.warnings
    yield from _identifiers(typed)
    yield from _leaks(train, encoder.features, typed.roles)
    yield from _odd_values(typed.frame, encoder)
    yield from _near_spellings(typed.frame, encoder)
    if encoder.classes:
        yield from _rare_classes(observed)
    else:
        yield from _odd_test_targets(train[encoder.target], test[encoder.target])
