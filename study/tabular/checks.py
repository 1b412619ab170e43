"""The traps that make a score a lie. Each warning is a sentence with its column and its remedy.

Nothing here changes the data, and whatever looks at the target sees no test row's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from shlex import quote

import pandas as pd

from analysis.words import counted
from study.tabular.check_statistics import (
    fixed_within,
    gives_away,
    is_serial,
    likely_marker,
    order_means_nothing,
)
from study.tabular.columns import UNUSABLE, TypedTable
from study.tabular.encoder import Encoder, Numeric, as_seconds
from study.tabular.names import listed
from study.tabular.selection import ID_NAME, IDENTIFIER, NAMES, ROW_NUMBERS, is_whole
from study.tabular.values import FEW_VALUES, place

_SAMPLE_ROWS = 5000
_MOST_GROUP_CANDIDATES = 10
_LEAST_CLASS_ROWS = 10
_RARE_SHARE = 0.15  # of the share that a class would have if all were equal
_WHO = re.compile(r"(?i)(patient|subject|participant|person|user|customer|speaker|animal)s?")
_DATE_NAME = re.compile(r"(?i)(^|[\W_])(date|datetime|day|timestamp|time|when|on|at)$|^date")
_DATE_NUMBERS = ((25_000, 55_000), (6e8, 2.5e9), (6e11, 2.5e12))
"""A spreadsheet's days, and Unix time in seconds and milliseconds."""
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(zip|plz|(zip|post|postal)?[\W_]?code)$")


@dataclass(frozen=True)
class CheckedTable:
    typed: TypedTable
    dropped: dict[str, str]
    encoder: Encoder
    target_scaling: Numeric | None
    distinct: pd.DataFrame
    """Every column, without the copies of a row."""
    train: pd.DataFrame
    """The distinct training rows."""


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
    for name in facts.encoder.numeric if len(facts.encoder.features) > 1 else []:
        values = facts.distinct[name]
        asked = name in facts.typed.roles.keep or name == facts.typed.roles.time
        if not asked and is_whole(values) and is_serial(values):
            yield (
                f"Column {name!r} looks like a serial number or a clock, which can give away a "
                f"sorted target. Use --drop {quote(name)} or --time {quote(name)}, or if it is "
                f"neither, --keep {quote(name)}."
            )


def _find_group(facts: CheckedTable) -> tuple[str | None, list[str]]:
    """A column that marks groups of rows, given or suspected, and those that are fixed in each."""
    roles, rows = facts.typed.roles, facts.distinct.head(4 * _SAMPLE_ROWS)
    counts = rows.drop(columns=roles.target).nunique()
    repeating = counts.index[(counts > FEW_VALUES) & (counts <= 0.9 * len(rows))]
    if roles.group:
        others = repeating.drop(roles.group, errors="ignore")
        return roles.group, fixed_within(rows[roles.group], rows[others])
    whole = [name for name in repeating if rows[name].dtype == "str" or is_whole(rows[name])]
    candidates = [name for name in whole if name != roles.time and name not in roles.keep]
    named = {name for name in candidates if ID_NAME.search(name) or _WHO.fullmatch(name)}
    candidates.sort(key=lambda name: name not in named)
    for name in candidates[:_MOST_GROUP_CANDIDATES]:
        fixed = fixed_within(rows[name], rows[repeating.drop(name)])
        if name in named or len(fixed) >= 2 or (fixed and counts[name] >= 20):
            return name, fixed
    return None, []


def _repeating_identifier(facts: CheckedTable, name: str | None, fixed: list[str]) -> Iterator[str]:
    if name and not facts.typed.roles.group:
        labels = facts.distinct[name]
        sign = f", each with its own {listed(fixed, 3)}" if fixed else ""
        yield (
            f"Column {name!r} looks like an identifier that repeats ({labels.nunique():,} values "
            f"in {len(labels):,} rows{sign}), so the score may come from recognising them. For "
            f"the score on new ones, use --group {quote(name)}."
        )


def _leaks(facts: CheckedTable, rows: pd.DataFrame) -> Iterator[str]:
    features, target = facts.encoder.features, facts.encoder.target
    for name in features if len(features) > 1 else []:
        if name not in facts.typed.roles.keep and gives_away(rows[name], rows[target]):
            yield (
                f"Column {name!r} alone all but gives away the target {target!r}. If it is not "
                f"known when you predict, use --drop {quote(name)}; if it is, "
                f"--keep {quote(name)}."
            )


def _odd_values(facts: CheckedTable) -> Iterator[str]:
    quantities = dict(facts.encoder.numeric)
    if facts.target_scaling:
        quantities[facts.encoder.target] = facts.target_scaling
    for name, how in quantities.items():
        values = facts.typed.frame[name]
        marker = likely_marker(values)
        if marker is not None:
            yield (
                f"Column {name!r} has {marker:.12g} in {counted((values == marker).sum(), 'row')}, "
                f"apart from its other values. If that marks a gap, use --missing {marker:.12g}."
            )
        extreme = values[how.extreme(values.to_numpy()) & (values != marker)]
        if len(extreme) and how.seen:
            more = f", like {counted(len(extreme) - 1, 'more cell')}" if len(extreme) > 1 else ""
            effect = "Such a cell counts as a gap"
            if name == facts.encoder.target:
                effect = "Training takes it as the nearer of those, and the test as it is"
            yield (
                f"{place(extreme)} is extreme{more}: the rest run from {how.seen[0]:.6g} to "
                f"{how.seen[1]:.6g}. {effect}. Fix it, or use --missing {extreme.iloc[0]:.12g}."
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
        low, high = how.seen or (0, 0)
        counts_time = any(first < low and high < last for first, last in _DATE_NUMBERS)
        spells_dates = low > 19e6 and high < 21e6  # such as 20240131
        if spells_dates or (counts_time and _DATE_NAME.search(name)):
            yield (
                f"Column {name!r} looks like dates saved as numbers, whose hour, weekday and "
                "season are lost. Save them as dates, such as 2024-01-31."
            )


def _rare_classes(facts: CheckedTable) -> Iterator[str]:
    if facts.encoder.classes is None:
        return
    target = facts.typed.frame[facts.encoder.target]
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


def _many_whole_numbers(values: pd.Series, least: int) -> bool:
    return is_whole(values) and least < values.nunique() <= values.count() / 3


def _codes_as_quantities(
    facts: CheckedTable, rows: pd.DataFrame, of_group: set[str]
) -> Iterator[str]:
    """The columns `of_group` are passed over: with few groups, any of them looks like a code."""
    target, roles = rows[facts.encoder.target], facts.typed.roles
    numeric = [name for name in facts.encoder.numeric if name != roles.time]
    if _many_whole_numbers(target, 5) and order_means_nothing(target, rows[numeric]):
        yield (
            f"The target {target.name!r} has {target.nunique():,} whole numbers and was taken as a "
            "quantity, but their order seems to mean nothing. For classes, use --kind "
            "classification."
        )
    outcome = target.to_frame()
    if facts.encoder.classes:
        frequent = target.value_counts().index[:FEW_VALUES]
        outcome = pd.DataFrame({label: (target == label).astype(float) for label in frequent})
    for name in numeric:
        if name in roles.keep or name in of_group or not _many_whole_numbers(rows[name], 2):
            continue
        many = rows[name].nunique() > FEW_VALUES
        if _CODE_NAME.search(name) or (many and order_means_nothing(rows[name], outcome)):
            yield (
                f"Column {name!r} has {facts.distinct[name].nunique():,} whole numbers and was "
                "taken as a quantity, but they look like codes. If so, use "
                f"--categorical {quote(name)}."
            )


def check(facts: CheckedTable) -> list[str]:
    rows = facts.train.sample(min(len(facts.train), _SAMPLE_ROWS), random_state=0)
    group, fixed = _find_group(facts)
    return [
        *facts.typed.warnings,
        *_identifiers(facts),
        *_repeating_identifier(facts, group, fixed),
        *_leaks(facts, rows),
        *_odd_values(facts),
        *_odd_dates(facts),
        *_near_spellings(facts),
        *_dates_as_numbers(facts),
        *_rare_classes(facts),
        *_codes_as_quantities(facts, rows, {group, *fixed} if group else set()),
    ]
