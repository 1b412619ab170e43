"""From a table of cells to a typed DataFrame: numbers, dates, and text with "" for a gap."""

from dataclasses import dataclass, field

import pandas as pd

from analysis.errors import InputError
from study.tabular import dates
from study.tabular.options import DateOrder, Layout, TableOptions
from study.tabular.reading import Table
from study.tabular.totals import summary_rows
from study.tabular.values import (
    FEW_VALUES,
    Notation,
    Numbers,
    check_finite,
    decimal_mark,
    find_unit,
    is_number,
    one_case,
    place,
)

MAX_CLASSES = 1000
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


@dataclass(frozen=True)
class Typed:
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
    summary_rows: dict[int, str]
    guessed_dates: pd.Series | None
    """Cells such as 01/02/2024, if nothing settled their order."""
    respelled: list[str]
    """Columns in which words that differ only in case were joined."""


def _roles(table: Table, options: TableOptions) -> Roles:
    roles = Roles(
        target=table.find(options.target, "target"),
        drop=[table.find(name, "drop") for name in options.drop or []],
        keep=[table.find(name, "keep") for name in options.keep or []],
        categorical=[table.find(name, "categorical") for name in options.categorical or []],
        group=table.find(options.group, "group") if options.group else None,
        time=table.find(options.time, "time") if options.time else None,
    )
    if roles.target in (*roles.drop, roles.group, roles.time):
        raise InputError(f"{roles.target!r} is the target: it cannot be dropped, or split by.")
    return roles


def _are_codes(cells: pd.Series, numbers: Numbers, typed_file: bool) -> bool:
    """Whether a column's digits name things instead of counting them."""
    if cells.dtype != "str":
        return isinstance(cells.dtype, pd.CategoricalDtype)
    values, others = numbers
    digits = cells[values.notna()]
    if digits.empty or not digits.str.fullmatch(r"\d+").all():
        return False
    tickets = others[others.str.contains(r"\d") & others.str.contains("[A-Za-z]")]
    mixed = tickets.nunique() > 3 and len(tickets) >= 0.05 * len(cells)
    stored_as_text = typed_file and others.empty and digits.nunique() <= len(digits) / 2
    only_digits = len(digits) == (cells != "").sum()
    return bool(digits.str.match(r"0\d").any() or mixed or (stored_as_text and only_digits))


def _as_numbers(numbers: Numbers, decimal: str, unit: str | None) -> pd.Series | None:
    """The column's numbers, or None if it is text. Numbers with a little text are an error."""
    values, others = numbers
    if others.empty:
        check_finite(values)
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


def _date_order(
    columns: list[pd.Series], given: DateOrder | None
) -> tuple[DateOrder | None, pd.Series | None]:
    order, doubt = (given, None) if given else dates.date_order(columns)
    return order if doubt is None else dates.steadier_order(doubt), doubt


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

    notation: Notation
    units: dict[str, str | None]
    parsed: dict[str, Numbers]
    typed_file: bool
    respelled: list[str] = field(default_factory=list)

    def _numbers(self, cells: pd.Series) -> Numbers:
        values, others = self.parsed[str(cells.name)]
        return Numbers(values.loc[cells.index], others[others.index.isin(cells.index)])

    def labels(self, cells: pd.Series) -> pd.Series:
        written = self.notation.labels(cells)
        labels = one_case(written)
        if labels is not written:
            self.respelled.append(str(cells.name))
        return labels

    def feature(self, cells: pd.Series, ordered: bool) -> pd.Series:
        numbers = self._numbers(cells)
        if not ordered and _are_codes(cells, numbers, self.typed_file):
            return self.labels(cells)
        values = _as_numbers(numbers, self.notation.decimal, self.units[str(cells.name)])
        if values is None or (values.nunique() == 1 and values.hasnans):  # one value, or blank
            return self.labels(cells)
        return values

    def target(self, cells: pd.Series, kind: str | None) -> pd.Series:
        """Floats for a regression, or class names. Rows without a target are left out."""
        numbers = self._numbers(cells)
        repeats = numbers.values.nunique() <= len(cells) / 2
        if kind is None and repeats and _are_codes(cells, numbers, self.typed_file):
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
        names = self.labels(cells)
        return names[names != ""]


def _reader(table: Table, cells: pd.DataFrame, options: TableOptions) -> _Reader:
    decimal = options.decimal or decimal_mark(cells, table.source.separator)
    notation = Notation(decimal, options.missing or ())
    units = {name: find_unit(cells[name]) for name in cells.columns}
    parsed = {name: notation.numbers(cells[name], unit) for name, unit in units.items()}
    # A writer that stored no number as a number tells nothing by storing digits as text.
    has_types = table.source.names is not None and not (table.cells.dtypes == "str").all()
    return _Reader(notation, units, parsed, has_types)


def type_columns(table: Table, options: TableOptions) -> Typed:
    """Decide what each column holds, and read it as that."""
    roles = _roles(table, options)
    dropped = {table.cells.columns[i]: "neither numbers nor text" for i in table.source.unusable}
    dropped |= dict.fromkeys(roles.drop, "as asked")
    unread = set(dropped) - {roles.target, roles.group, roles.time}
    text = {*roles.categorical, roles.group} - {roles.target, roles.time, None}
    reader = _reader(table, table.cells.drop(columns=list(unread | text)), options)

    totals = summary_rows(table.cells, {name: n.values for name, n in reader.parsed.items()})
    cells = table.cells.drop(index=list(totals), columns=list(unread))
    target = reader.target(cells[roles.target], options.kind)
    _check_target(target)
    rows_without_target = len(cells) - len(target)
    cells = cells.drop(columns=roles.target).loc[target.index]

    dated = {name for name in cells.columns if name not in text and dates.holds_dates(cells[name])}
    order, guessed = _date_order([cells[name] for name in sorted(dated)], options.dates)
    columns = {}
    for name in cells.columns:
        if name in text:
            columns[name] = reader.labels(cells[name])
        elif name in dated:
            columns[name] = dates.read_dates(cells[name], order, reader.notation.missing)
        else:
            columns[name] = reader.feature(cells[name], ordered=name == roles.time)
    frame = pd.DataFrame(columns | {roles.target: target})

    commas = ", with decimal commas" if reader.notation.decimal == "," else ""
    return Typed(
        frame=frame,
        roles=roles,
        layout=_layout(table, options, roles.target, reader.notation, order),
        description=table.description + commas,
        units={name: u for name, u in reader.units.items() if u and frame[name].dtype == float},
        unnamed=table.unnamed,
        dropped=dropped,
        rows_without_target=rows_without_target,
        summary_rows=totals,
        guessed_dates=guessed,
        respelled=reader.respelled,
    )
