"""From a table of cells to a typed DataFrame: numbers, dates, and text with "" for a gap."""

from dataclasses import dataclass, field, replace

import pandas as pd
import pyarrow as pa

from trainables.data.tabular import dates
from trainables.data.tabular.arrow_column import Column
from trainables.data.tabular.names import lines_in_words
from trainables.data.tabular.options import DateOrder, Layout, TableOptions
from trainables.data.tabular.reading import Table
from trainables.data.tabular.totals import find_totals
from trainables.data.tabular.values import (
    FEW_VALUES,
    Notation,
    Numbers,
    check_finite,
    decimal_mark,
    find_unit,
    is_number,
    one_case,
    one_truth,
    place,
)
from trainables.data.tabular.weights import read_weights
from trainables.errors import InputError

MAX_CLASSES = 1000
UNUSABLE = "neither numbers nor text"
_MOST_CLASS_CODES = 5


@dataclass(frozen=True)
class Roles:
    """The columns that the options name, as the table spells them."""

    target: str
    drop: list[str]
    keep: list[str]
    categorical: list[str]
    group: str | None
    time: str | None
    weight: str | None
    found: tuple[str, ...] = ()
    """The group or time, if the user did not name it. Rows that lack one are then not refused."""


@dataclass(frozen=True)
class TypedTable:
    frame: pd.DataFrame
    """The rows that have a target, indexed by line number. Its target is floats or class names."""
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
    weights: pd.Series | None = None
    """How much each row counts, if the user said so."""


def _roles(table: Table, options: TableOptions) -> Roles:
    declared = [name for name, kind in table.types.items() if isinstance(kind, pa.DictionaryType)]
    given = [table.find(name, "categorical") for name in options.categorical or []]
    roles = Roles(
        target=table.find(options.target, "target"),
        drop=[table.find(name, "drop") for name in options.drop or []],
        keep=[table.find(name, "keep") for name in options.keep or []],
        categorical=[*given, *declared],
        group=table.find(options.group, "group") if options.group else None,
        time=table.find(options.time, "time") if options.time else None,
        weight=table.find(options.weight, "weight") if options.weight else None,
    )
    if roles.weight and roles.weight in (roles.target, roles.group, roles.time):
        raise InputError(f"weight: the column {roles.weight!r} already has another role.")
    if roles.target in (*roles.drop, roles.group, roles.time):
        raise InputError(f"{roles.target!r} is the target: it cannot be dropped, or split by.")
    return roles


def _are_codes(cells: pd.Series, numbers: Numbers, has_types: bool) -> bool:
    """Whether a column's digits name things instead of counting them."""
    values, others = numbers
    digits = cells[values.notna()]
    if cells.dtype != "str" or digits.empty:
        return False
    # Where numbers could have been stored as numbers, text that holds nothing else is meant.
    versions = values.nunique() < digits.nunique() <= FEW_VALUES  # such as 1.1 and 1.10
    plain = has_types and cells.str.fullmatch(r"[\d.]*" if versions else r"[-+]?\d*").all()
    if plain and digits.nunique() <= len(digits) / 2:
        return True
    if not digits.str.fullmatch(r"\d+").all():
        return False
    tickets = others[others.str.contains(r"\d") & others.str.contains("[A-Za-z]")]
    mixed = tickets.nunique() > 3 and len(tickets) >= 0.05 * len(cells)
    return bool(digits.str.match(r"0\d").any() or mixed)


def _as_numbers(numbers: Numbers, decimal: str, unit: str | None) -> pd.Series | None:
    """The column's numbers, or None if it is text. Numbers with a little text are an error."""
    values, others = numbers
    if others.empty:
        check_finite(values.to_numpy(), Column.of(values))
        return values
    if is_number(others.head(100)).all() and is_number(others).all():
        raise InputError(
            f"{place(others)} has another decimal mark than {decimal!r}. Use one mark, "
            "or set --decimal."
        )
    if values.nunique() > FEW_VALUES and (len(others) < values.count() or others.nunique() <= 3):
        number = f"a number in {unit}" if unit else "a number"
        raise InputError(
            f"{place(others)} is not {number}, but most of the column is. Fix it, or mark it as a "
            "gap with --missing, or use --categorical or --drop on the column."
        )
    return None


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
        columns=list(table.cells.columns),
        has_header=table.has_header,
        separator=table.source.separator,
        quote=table.source.quote,
        decimal=notation.decimal,
        missing=list(notation.missing),
        code_page=None if unicode else options.encoding,
        sheet=options.sheet,
        date_order=order,
    )


@dataclass
class _Reader:
    """Reads one table's columns. Numbers are parsed once, before any row is left out."""

    table: Table
    notation: Notation
    units: dict[str, str | None]
    parsed: dict[str, Numbers]
    warnings: list[str]
    zones: dict[str, str] = field(default_factory=dict)
    spellings: dict[str, list[str]] = field(default_factory=dict)

    @property
    def _has_types(self) -> bool:
        """A writer that stored everything as text tells nothing by storing digits as text."""
        return any(
            kind not in (pa.string(), pa.large_string()) for kind in self.table.types.values()
        )

    def _numbers(self, cells: pd.Series) -> Numbers:
        values, others = self.parsed[str(cells.name)]
        return Numbers(values.loc[cells.index], others[others.index.isin(cells.index)])

    def totals(self) -> list[int]:
        """The lines to leave out. A typed table keeps all its rows."""
        totals, suspects = find_totals(self.table.cells.iloc[:, 0], self.parsed)
        if self.table.types:
            totals, suspects = [], sorted(totals + suspects)
        if totals:
            self.warnings.append(f"Left out {lines_in_words(totals)}: a total of other rows.")
        if suspects:
            self.warnings.append(
                f"Kept {lines_in_words(suspects)}, which may be a total of other rows. If so, "
                "remove it from the table."
            )
        return totals

    def labels(self, cells: pd.Series) -> pd.Series:
        name, column = str(cells.name), Column.of(cells)
        written = self.notation.labels(column).series()
        labels = written if self.table.types else one_case(written)
        if labels is not written:
            joined = written[written != labels]
            self.warnings.append(
                f"{place(joined)} was read as {labels[joined.index[0]]!r}, from which it differs "
                "only in case. If they are two categories, rename one."
            )
        text = column.text().series()
        distinct = set(text.unique()) if self.table.source.padded else set()
        padded = [cell for cell in self.table.source.padded if cell.strip() in distinct]
        self.spellings[name] = sorted({*text[text != labels].unique(), *padded})
        return labels

    def _as_categories(self, cells: pd.Series, numbers: Numbers) -> pd.Series:
        if 0 < len(numbers.others) <= 0.05 * numbers.values.count():
            self.warnings.append(
                f"{place(numbers.others)} is not a number, so all of its column was read as "
                "categories. If that is wrong, fix it, or mark it as a gap with --missing."
            )
        return self.labels(cells)

    def feature(self, cells: pd.Series, ordered: bool) -> pd.Series:
        numbers = self._numbers(cells)
        if not ordered and _are_codes(cells, numbers, self._has_types):
            return self.labels(cells)
        values = _as_numbers(numbers, self.notation.decimal, self.units[str(cells.name)])
        if values is None:
            return self._as_categories(cells, numbers)
        is_flag = cells.dtype == "str" and values.nunique() == 1 and values.hasnans
        return self.labels(cells) if is_flag else values

    def target(self, cells: pd.Series, kind: str | None) -> pd.Series:
        """Floats for a regression, or class names. Rows without a target are left out."""
        numbers = self._numbers(cells)
        repeats = numbers.values.nunique() <= len(cells) / 2
        declared = isinstance(self.table.types.get(str(cells.name)), pa.DictionaryType)
        if kind is None and repeats and (declared or _are_codes(cells, numbers, self._has_types)):
            kind = "classification"
        if kind == "regression" and len(numbers.others):
            raise InputError(
                f"{place(numbers.others)} is not a number, so this cannot be a regression."
            )
        values = None
        if kind != "classification" or numbers.others.empty:
            values = _as_numbers(numbers, self.notation.decimal, self.units[str(cells.name)])
        if values is not None and values.count():
            values = values.dropna()
            codes = values.nunique() <= _MOST_CLASS_CODES and (values % 1 == 0).all()
            if kind == "regression" or (kind is None and not codes):
                return values
            cells = cells.loc[values.index]
        names = self._as_categories(cells, numbers)
        return names[names != ""]

    def date_order(self, columns: list[Column]) -> DateOrder | None:
        order, unsure = dates.date_order(columns)
        if unsure is not None:
            order = dates.steadier_order(unsure)
            if order is None:
                raise InputError(
                    f"{place(unsure)} may start with the day or the month, and no date settles "
                    "it. Say which with --dates dmy or --dates mdy."
                )
            first, other = ("day", "mdy") if order == "dmy" else ("month", "dmy")
            self.warnings.append(
                f"{place(unsure)} may start with the day or the month, and was read with the "
                f"{first} first. If that is wrong, use --dates {other}."
            )
        return order

    def dates(self, cells: Column, order: DateOrder | None) -> pd.Series:
        name = str(cells.name)
        zone = getattr(self.table.types.get(name), "tz", None) or dates.usual_zone(cells)
        if zone:
            self.zones[name] = zone
        found = cells.series(dates.read_dates(cells, order, self.notation.missing, zone))
        years = found[dates.lacks_century(cells)].dt.year
        if years.min() < 2000 or years.max() > 2030:
            self.warnings.append(
                f"Column {name!r} has years of two digits, which were read as {years.min():.0f} to "
                f"{years.max():.0f}. If that is wrong, write them in full."
            )
        return found


def _parsed(cells: Column, notation: Notation, unit: str | None, markers: list[float]) -> Numbers:
    values, others = notation.numbers(cells, unit, markers)
    return Numbers(cells.series(values), cells[others].text().series())


def _reader(
    table: Table, left_out: set[str | None], options: TableOptions, markers: dict[str, list[float]]
) -> _Reader:
    cells = {name: column for name, column in table.columns.items() if name not in left_out}
    decimal = options.decimal or decimal_mark(cells.values(), table.source.separator)
    notation = Notation(decimal, options.missing or ())
    units = {name: find_unit(column) for name, column in cells.items()}
    units |= {name: "s" for name in units if isinstance(table.types.get(name), pa.DurationType)}
    parsed = {
        name: _parsed(cells[name], notation, unit, markers.get(name, []))
        for name, unit in units.items()
    }
    return _Reader(table, notation, units, parsed, [*table.warnings])


def type_columns(
    table: Table, options: TableOptions, markers: dict[str, list[float]]
) -> TypedTable:
    """Decide what each column holds, and read it as that. `markers` are gaps, by column."""
    table = replace(
        table, columns={name: one_truth(cells) for name, cells in table.columns.items()}
    )
    roles = _roles(table, options)
    dropped = {name: UNUSABLE for name, kind in table.types.items() if kind is None}
    dropped |= dict.fromkeys(roles.drop, "as asked")
    dropped |= {roles.weight: "the rows' weights"} if roles.weight else {}
    unread = set(dropped) - {roles.target, roles.group, roles.time}
    text = {*roles.categorical, roles.group} - {roles.target, roles.time, None}
    reader = _reader(table, unread | text, options, markers)

    cells = table.cells.drop(index=reader.totals(), columns=list(unread))
    target = reader.target(cells[roles.target], options.kind)
    _check_target(target)
    rows_without_target = len(cells) - len(target)
    weights = None
    if roles.weight:
        weights = read_weights(
            table.cells[roles.weight][target.index], reader.notation, reader.warnings
        )
        target = target[weights.index]
        _check_target(target)
    cells = cells.drop(columns=roles.target).loc[target.index]

    untyped = {name: Column.of(cells[name]) for name in cells.columns if name not in text}
    dated = {name: column for name, column in untyped.items() if dates.holds_dates(column)}
    order = options.dates or reader.date_order([dated[name] for name in sorted(dated)])
    columns = {}
    for name in cells.columns:
        if name in text:
            columns[name] = reader.labels(cells[name])
        elif name in dated:
            columns[name] = reader.dates(dated[name], order)
        else:
            columns[name] = reader.feature(cells[name], ordered=name == roles.time)
    frame = pd.DataFrame(columns | {roles.target: target})

    commas = ", with decimal commas" if reader.notation.decimal == "," else ""
    return TypedTable(
        frame=frame,
        roles=roles,
        layout=_layout(table, options, roles.target, reader.notation, order),
        description=table.description + commas,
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
