"""Settling from a table's own signs what the options leave open, and saying so in one line each.

Each step gives the table as the matching option would have, and `--keep COLUMN` undoes any of them.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from shlex import quote
from typing import Any

import pandas as pd

from trainables.data.tabular.cells import as_text
from trainables.data.tabular.dates import read_if_dates
from trainables.data.tabular.likeness import in_order_of, likeness, order_means_nothing, outcomes
from trainables.data.tabular.markers import column_markers, target_markers
from trainables.data.tabular.names import words_of
from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.reading import Table
from trainables.data.tabular.selection import is_serial, is_whole
from trainables.data.tabular.splitting import can_split_by_time, distinct_rows
from trainables.data.tabular.subjects import KIND, find_subjects, fixed_within, other_identifiers
from trainables.data.tabular.time_order import come_and_go, find_time
from trainables.data.tabular.typed_table import MAX_CLASSES, type_columns
from trainables.data.tabular.values import FEW_VALUES, Notation
from trainables.errors import InputError
from trainables.words import counted, series

_SAMPLE_ROWS = 5000
_CODE_NAME = re.compile(r"\b(zip|plz|(zip|post|postal) ?code|(?<!of )code)$")


def _undo(name: str) -> str:
    return f"To undo: --keep {quote(name)}."


def _many_whole_numbers(values: pd.Series, least: int) -> bool:
    return is_whole(values) and least < values.nunique() <= values.count() / 3


def _are_codes(values: pd.Series, outcome: pd.DataFrame) -> bool:
    name = str(values.name)
    if not _many_whole_numbers(values, 2):
        return False
    called_id = words_of(name).endswith(" id") and KIND.search(words_of(name))
    if _CODE_NAME.search(words_of(name)) or (called_id and values.nunique() <= FEW_VALUES):
        return True
    return values.nunique() > FEW_VALUES and order_means_nothing(values, outcome)


def _describes_a_category(rows: pd.DataFrame, name: str) -> bool:
    """A town's population has no order in the target either, but it is a quantity."""
    labels = (values for _, values in rows.items() if values.dtype == "str")
    return not _CODE_NAME.search(words_of(name)) and any(
        fixed_within(each, rows[[name]]) for each in labels
    )


@dataclass
class Settler:
    table: Table
    options: TableOptions
    actions: list[str] = field(default_factory=list)
    _markers: dict[str, list[float]] = field(default_factory=dict)
    _dropped: dict[str, str] = field(default_factory=dict)
    _found: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self._read()

    def _read(self, **changes: Any) -> None:
        self.options = self.options.model_copy(update=changes)
        typed = type_columns(self.table, self.options, self._markers)
        roles = replace(typed.roles, found=self._found)
        self.typed = replace(typed, roles=roles, dropped=typed.dropped | self._dropped)

    def _drop(self, name: str, reason: str) -> None:
        self._dropped[name] = reason
        self.typed = replace(self.typed, dropped=self.typed.dropped | self._dropped)

    def _open(self, names: Iterable[str]) -> list[str]:
        """The columns of which the user has said nothing that settles them."""
        roles = self.typed.roles
        settled = {*roles.keep, roles.target, roles.group, roles.time, roles.weight}
        return [name for name in names if name not in settled]

    def gaps(self) -> None:
        frame, target = self.typed.frame, self.typed.roles.target
        seen, weights = frame, self.typed.weights
        if weights is not None:  # a row that counts double repeats its values
            seen = pd.concat([frame, frame[weights >= 2 * weights.min()]])
        found = {name: column_markers(seen[name]) for name in self._open(frame.columns)}
        if target not in self.typed.roles.keep and frame.shape[1] > 1:
            found[target] = target_markers(seen[target], seen.drop(columns=target))
        self._markers = {name: markers for name, markers in found.items() if markers}
        for name, markers in self._markers.items():
            rows = counted(pd.to_numeric(frame[name]).isin(markers).sum(), "row")
            self.actions.append(
                f"Took {series(f'{each:.12g}' for each in markers)} in {name!r} for a gap "
                f"({rows}), as it lies apart from the other values. {_undo(name)}"
            )
        if self._markers:
            self._read()

    def _unread_signs(self, lines: pd.Index) -> dict[str, pd.Series]:
        """The columns that the user dropped. Rows are no less related for that."""
        found, layout = {}, self.typed.layout
        for name in self.typed.roles.drop:
            cells = as_text(self.table.columns[name][lines])
            with suppress(InputError):  # it may have been dropped for that very fault
                found[name] = read_if_dates(cells, layout)
            if found.get(name) is cells:
                numbers, others = Notation(layout.decimal).numbers(cells)
                found[name] = cells if len(others) else numbers
        return found

    def relations(self) -> None:
        """Keep each subject's rows together, and split by time where neighbours are alike."""
        roles, rows = self.typed.roles, self.typed.distinct
        target, rows = rows[roles.target], rows.drop(columns=roles.target)
        rows = rows.assign(**self._unread_signs(rows.index))
        candidates, group, time = self._open(rows.columns), roles.group, roles.time
        are_people = False
        if not group:
            group, are_people = find_subjects(rows, target, candidates)
        if not time and rows.shape[1] > 1:
            time = find_time(rows, target, candidates, rows[group] if group else None)
        if time and not roles.time and not can_split_by_time(rows[time], target):
            if time not in roles.drop:
                self._drop(time, "a date that gives the target away")
                self.actions.append(
                    f"Dropped {time!r}: it gives the target away, and a split by it would leave a "
                    f"part with one value. {_undo(time)}"
                )
            time = None
        if group and time and not come_and_go(rows[group], rows[time]):
            group, time = self._one_of(group, time, are_people)
        self._split_by(group, time)

    def _one_of(self, group: str, time: str, are_people: bool) -> tuple[str | None, str | None]:
        """No split can heed both. What the user asked for comes first, and then people."""
        roles = self.typed.roles
        if roles.group and roles.time:
            return group, time
        if roles.group or (are_people and not roles.time):
            self.actions.append(
                f"Did not split by {time!r}, as each {group!r} comes back throughout: the score is "
                f"one for new ones, and no forecast's. For that, use --time {quote(time)} alone."
            )
            return group, None
        if are_people and group not in roles.drop:
            self._drop(group, "the identifier of a person")
        self.actions.append(
            f"Did not split by {group!r}, as each comes back throughout the time: the score is one "
            f"for those that are known. For new ones, use --group {quote(group)} alone."
        )
        return None, time

    def _split_by(self, group: str | None, time: str | None) -> None:
        roles, changes = self.typed.roles, {}
        if group and not roles.group:
            changes["group"] = group
            self.actions.append(
                f"Took {group!r} for the identifier of a subject: its rows stay on one side of the "
                f"split, and it is no input. {_undo(group)}"
            )
        if time and not roles.time:
            changes["time"] = time
            self.actions.append(
                f"Split by {time!r}, as neighbours in time have like targets: the score is a "
                f"forecast's. {_undo(time)}"
            )
        if changes:
            self._found = tuple(changes.values())
            self._read(**changes)

    def _inputs(self) -> list[str]:
        return self._open(self.typed.features)

    def identifiers(self) -> None:
        frame, group = self.typed.frame, self.typed.roles.group
        for name in other_identifiers(frame[group], frame[self._inputs()]) if group else []:
            self._drop(name, f"an identifier within {group}")
            self.actions.append(
                f"Dropped {name!r}, as each of its values belongs to one {group!r}. {_undo(name)}"
            )

    def serial_numbers(self, train: pd.Index) -> None:
        """`train` has the lines of the training rows, so that no test row's target is seen."""
        rows, inputs = self.typed.distinct, self._inputs()
        seen, target = rows[rows.index.isin(train)], self.typed.roles.target
        for name in inputs if len(inputs) > 1 else []:
            if not (is_whole(rows[name]) and is_serial(rows[name], seen[target])):
                continue
            if likeness(outcomes(seen[target]), in_order_of(seen[name])):
                self._drop(name, "a serial number")
                self.actions.append(
                    f"Dropped {name!r}, a serial number that gives the target away. {_undo(name)}"
                )

    def codes(self, train: pd.Index) -> None:
        frame, roles = self.typed.frame, self.typed.roles
        rows = distinct_rows(frame.loc[train])
        rows = rows.sample(min(len(rows), _SAMPLE_ROWS), random_state=0)
        numbers, target = rows[self._inputs()].select_dtypes(float), rows[roles.target]
        changes: dict[str, Any] = {}
        may_be_classes = self.options.kind is None and frame[roles.target].nunique() <= MAX_CLASSES
        if (
            may_be_classes
            and _many_whole_numbers(target, 5)
            and order_means_nothing(target, numbers)
        ):
            changes["kind"], target = "classification", target.astype("str")
            self.actions.append(
                f"Took the whole numbers of the target {roles.target!r} for classes, as their "
                "order means nothing. To undo: --kind regression."
            )
        # With few groups, whatever is fixed in each would pass for a code.
        traits = fixed_within(rows[roles.group], numbers) if roles.group else []
        outcome = outcomes(target)
        codes = [name for name in numbers.columns.drop(traits) if _are_codes(rows[name], outcome)]
        codes = [name for name in codes if not _describes_a_category(rows, name)]
        for name in codes:
            changes["categorical"] = [*(self.options.categorical or []), *codes]
            self.actions.append(f"Took the numbers of {name!r} for categories. {_undo(name)}")
        if changes:
            self._read(**changes)
