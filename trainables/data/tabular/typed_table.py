"""From a table of cells to the rows that can be learned from, each column with its type."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from trainables.data.tabular import dates
from trainables.data.tabular.cells import place
from trainables.data.tabular.columns import ColumnReader, read_weights
from trainables.data.tabular.labels import one_truth
from trainables.data.tabular.options import DateOrder, Layout, TableOptions
from trainables.data.tabular.reading import Table
from trainables.data.tabular.roles import Roles, find_roles
from trainables.data.tabular.selection import UNUSABLE, why_useless
from trainables.data.tabular.splitting import distinct_rows
from trainables.data.tabular.totals import total_lines
from trainables.data.tabular.values import FEW_VALUES, Notation, decimal_mark
from trainables.errors import InputError

MAX_CLASSES = 1000


@dataclass(frozen=True)
class TypedTable:
    frame: pd.DataFrame
    """Numbers, dates, and text with "" for a gap, by line. The target is floats or class names."""
    roles: Roles
    layout: Layout
    description: str
    units: dict[str, str]
    unnamed: list[str]
    dropped: dict[str, str]
    """The reason, by name."""
    rows_without_target: int
    zones: dict[str, str]
    """The time zone of each column of dates that has one."""
    spellings: dict[str, list[str]]
    """For each column of text, how the file spells the categories that reading has tidied."""
    warnings: list[str]
    """There is a warning for each guess."""
    markers: dict[str, list[float]]
    """The numbers that were read as gaps in one column alone."""
    weights: pd.Series | None
    """How much each row counts, if the user said so."""

    @cached_property
    def distinct(self) -> pd.DataFrame:
        """The rows without their copies, which would hide an identifier or pass for likeness."""
        return distinct_rows(self.frame)

    @cached_property
    def useless(self) -> dict[str, str]:
        """Why each column that is no input is none, those that were dropped included."""
        reasons = {
            name: why_useless(self.distinct[name], self.roles, name in self.unnamed)
            for name in self.frame.columns.drop(self.roles.target)
        }
        return {name: reason for name, reason in reasons.items() if reason} | self.dropped

    @property
    def features(self) -> list[str]:
        """The columns that may be inputs."""
        names = self.frame.columns.drop(self.roles.target)
        return [name for name in names if name not in self.useless]


def _check_target(target: pd.Series) -> None:
    if target.empty:
        raise InputError(f"The target {target.name!r} is empty in every row.")
    if target.nunique() == 1:
        raise InputError(
            f"The target {target.name!r} has only one class or value ({target.iloc[0]}), so there "
            "is nothing to learn."
        )
    most = min(MAX_CLASSES, max(FEW_VALUES, len(target) / 2))
    if target.dtype == "str" and target.nunique() > most:
        raise InputError(
            f"The target {target.name!r} has {target.nunique():,} different values in "
            f"{len(target):,} rows ({place(target)}): too many for classes. Choose another "
            "target, or for a quantity use --kind regression."
        )


def _layout(
    table: Table, options: TableOptions, target: str, notation: Notation, order: DateOrder | None
) -> Layout:
    unicode = options.encoding is None or options.encoding.startswith(("utf", "ascii"))
    return Layout(
        target=target,
        columns=list(table.columns),
        has_header=table.has_header,
        separator=table.source.separator,
        quote=table.source.quote,
        decimal=notation.decimal,
        missing=list(notation.missing),
        code_page=None if unicode else options.encoding,
        sheet=options.sheet,
        date_order=order,
    )


def type_columns(
    table: Table, options: TableOptions, markers: dict[str, list[float]]
) -> TypedTable:
    """Decide what each column holds, and read it as that. `markers` are gaps, by column."""
    roles = find_roles(table, options)
    dropped = {name: UNUSABLE for name, kind in table.types.items() if kind is None}
    dropped |= dict.fromkeys(roles.drop, "as asked")
    dropped |= {roles.weight: "the rows' weights"} if roles.weight else {}
    unread = set(dropped) - {roles.target, roles.group, roles.time}
    text = {*roles.categorical, roles.group} - {roles.target, roles.time}

    cells = {name: one_truth(each) for name, each in table.columns.items() if name not in unread}
    untyped = {name: each for name, each in cells.items() if name not in text}
    decimal = options.decimal or decimal_mark(untyped.values(), table.source.separator)
    reader = ColumnReader(table, Notation(decimal, options.missing or ()), untyped, markers)

    candidates = cells.pop(roles.target).drop(total_lines(table, reader.parsed, reader.warnings))
    target = reader.target(candidates, options.kind)
    _check_target(target)
    rows_without_target, weights = len(candidates) - len(target), None
    if roles.weight:
        written = one_truth(table.columns[roles.weight])[target.index]
        weights = read_weights(written, reader.notation, reader.warnings)
        target = target[weights.index]
        _check_target(target)

    cells = {name: each.loc[target.index] for name, each in cells.items()}
    dated = sorted(name for name in cells if name in untyped and dates.holds_dates(cells[name]))
    order = options.dates or dates.date_order([cells[name] for name in dated], reader.warnings)
    for name, each in cells.items():
        if name in text:
            cells[name] = reader.labels(each)
        elif name in dated:
            cells[name] = reader.dates(each, order)
        else:
            cells[name] = reader.feature(each, ordered=name == roles.time)
    frame = pd.DataFrame(cells | {roles.target: target})

    return TypedTable(
        frame=frame,
        roles=roles,
        layout=_layout(table, options, roles.target, reader.notation, order),
        description=table.description + (", with decimal commas" if decimal == "," else ""),
        units={name: u for name, u in reader.units.items() if u and frame[name].dtype == float},
        unnamed=table.unnamed,
        dropped=dropped,
        rows_without_target=rows_without_target,
        zones=reader.zones,
        spellings=reader.spellings,
        warnings=reader.warnings,
        markers=markers,
        weights=weights,
    )
