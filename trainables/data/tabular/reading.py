"""From a grid of cells to a table with named columns, for `fit` and `predict` alike."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from trainables.data.tabular.arrow_column import Column
from trainables.data.tabular.cells import Cells, arrays_of, frame_cells, stripped
from trainables.data.tabular.files import read_cells
from trainables.data.tabular.names import lines_in_words, match_columns, tidy
from trainables.data.tabular.options import Layout, ReadOptions
from trainables.data.tabular.values import NUMERIC_GAPS, is_number
from trainables.errors import InputError
from trainables.sections import suggestion
from trainables.words import counted

Source = Path | pd.DataFrame
_TOP_ROWS = 200
_TITLE_ROWS = 20


@dataclass(frozen=True)
class Table:
    columns: dict[str, Column]
    source: Cells
    """The format that the cells came in. Its own copy of them is emptied, to save memory."""
    has_header: bool
    description: str
    unnamed: list[str]
    """Columns with a blank in the header, which are called by their number."""
    types: dict[str, Any]
    """The Arrow type of each column of a typed format."""
    warnings: list[str]

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The columns as one DataFrame, indexed by line number."""
        columns = {name: column.series() for name, column in self.columns.items()}
        return pd.DataFrame(columns, self.source.lines)

    def find(self, name: str, role: str) -> str:
        found = match_columns([name], self.cells.columns)
        if not found:
            hint = "--no-header" if self.has_header else "--header"
            raise InputError(
                f"{role}: there is no column {name!r}. {suggestion(name, self.cells.columns[:200])}"
                f" The file was read as {self.description}; --sep, --encoding and {hint} change "
                "that."
            )
        return found[name]


def _filled(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.fillna("") != ""


def _texts(row: pd.Series) -> list[str]:
    return [cell for cell in row if isinstance(cell, str)]


def _has_words(row: pd.Series) -> bool:
    cells = row.fillna("").astype("str")
    return bool((~is_number(cells) & ~cells.str.lower().isin(NUMERIC_GAPS)).any())


def _first_row(top: pd.DataFrame, names: list[str]) -> int:
    """The position of the header, or of the first data row: what is above it is a title."""
    filled, fields = _filled(top).sum(axis=1).to_numpy(), top.count(axis=1).to_numpy()
    typical = pd.Series(filled[filled > 0]).quantile(0.6, interpolation="higher")

    def merit(position: int) -> tuple[int, bool]:
        row = _texts(top.iloc[position])
        found = len(match_columns(names, row))
        comment = row[0].startswith("# ") and not match_columns(names, row[:1])
        first_below = list(top.iloc[position + 1 : position + 3, 0])
        row_names = fields[position] == typical - 1 and first_below == ["1", "2"]  # as R writes
        whole = fields[position] >= typical or row_names
        return found, whole and not comment

    def is_data(position: int) -> bool:
        """A whole row of numbers and gaps is no title, however many its gaps."""
        return bool(fields[position] >= typical and not _has_words(top.iloc[position]))

    candidates = (row for row in range(len(top)) if filled[row] > typical / 2 or is_data(row))
    return max(islice(candidates, _TITLE_ROWS), key=merit)


def _looks_like_header(top: pd.DataFrame, names: list[str]) -> bool:
    """`names` is empty where the target was given by its number."""
    first, body = top.iloc[0].fillna(""), top.iloc[1:].fillna("")
    counts = [[str(i + start) for i in range(len(first))] for start in (0, 1)]
    if match_columns(names, first):
        return True
    if len(first) > 2 and list(first) in counts:  # as pandas names columns that have no names
        if len(first) <= 5 and body.apply(lambda cells: cells.str.fullmatch(r"\d*")).all(axis=None):
            raise InputError(
                f"Line {top.index[0]} may number the columns, or be a row like the others. Say "
                "which with --header or --no-header."
            )
        return True
    numeric = [column for column in body.columns if is_number(body[column]).mean() > 0.5]
    return _has_words(first[numeric]) if numeric else bool(names)


def _find_start(
    rows: pd.DataFrame, header: bool | None, names: list[str], fitted: Layout | None
) -> tuple[int, bool]:
    """The position of the table's first row, and whether that row is a header."""
    top = rows.head(_TOP_ROWS)
    if fitted is None:
        names = [name for name in names if not name.isdigit()]  # data may hold any number
        start = _first_row(top, names)
        return start, _looks_like_header(top.iloc[start:], names) if header is None else header
    if header is False:
        return 0, False  # a new row may be as empty as a title
    if fitted.has_header:
        return _first_row(top, names), True
    first = [cell for cell in _texts(top.iloc[0]) if cell]
    numbered = len(set(first)) == len(first) and set(names) <= set(first) <= set(fitted.columns)
    return 0, numbered or bool(header)


def _is_note(row: pd.Series) -> bool:
    """A note under the table is a lone first cell: a phrase, or a word in a short row."""
    cells = row.fillna("").astype("str")
    if len(cells) < 3 or (cells[1:] != "").any() or not _has_words(cells[:1]):
        return False
    return bool(row.isna().any() or " " in cells.iloc[0])


def _without_notes(rows: pd.DataFrame) -> pd.DataFrame:
    while len(rows) > 1 and _is_note(rows.iloc[-1]):
        rows = rows.iloc[:-1]
    return rows


def _new_rows(rows: pd.DataFrame, width: int, cells: Cells) -> pd.DataFrame:
    """Keep each row that has all its fields, however empty, so that predictions line up."""
    used = _filled(rows).any(axis=1)
    if cells.separator is None:  # a sheet, whose end may be empty
        return rows.loc[: rows.index[used].max()] if used.any() else rows.iloc[:0]
    short = rows.iloc[:, width - 1].isna()
    rows = rows.loc[~short | used]
    has_note = len(rows) and width > 2 and rows.iloc[-1].count() == 1 and _has_words(rows.iloc[-1])
    return rows.iloc[:-1] if has_note else rows


def _check_fields(rows: pd.DataFrame, width: int, form: str) -> None:
    odd = rows[rows.iloc[:, width - 1].isna() | _filled(rows.iloc[:, width:]).any(axis=1)]
    if len(odd):
        raise InputError(
            f"Line {odd.index[0]} has {counted(odd.iloc[0].count(), 'field')}, but the table has "
            f"{width} (read as {form}). Fix that line, or set --sep."
        )


def _header_names(rows: pd.DataFrame, last_used: int) -> list[str]:
    names, body = _texts(rows.iloc[0])[:last_used], rows.iloc[1:_TOP_ROWS]
    one_short = last_used == len(names) + 1 and (body.count(axis=1) > len(names)).mean() > 0.9
    return ["", *names] if one_short and body.iloc[:, 0].is_unique else names  # R's row names


def _fitted_names(rows: pd.DataFrame, last_used: int, fitted: Layout) -> list[str]:
    """New rows without a header have the columns that `fit` saw, with or without the target."""
    fields = int(rows.head(_TITLE_ROWS).count(axis=1).max())
    if last_used <= len(fitted.columns) <= fields:
        return fitted.columns
    if fields == len(fitted.columns) - 1:
        return [name for name in fitted.columns if name != fitted.target]
    raise InputError(
        f"Without a header the file needs the {len(fitted.columns)} columns that fit saw, in "
        f"order (the target may be left out), but it has {fields}."
    )


def _with_suffixes(names: list[str]) -> list[str]:
    """A name that repeats becomes name.1, name.2 and so on, as in pandas."""
    taken, repeats, distinct = set(names), Counter[str](), []
    for name in names:
        while repeats[name] and f"{name}.{repeats[name]}" in taken:
            repeats[name] += 1
        distinct.append(f"{name}.{repeats[name]}" if repeats[name] else name)
        repeats[name] += 1
    return distinct


def _has_cells(cells: Cells, position: int) -> bool:
    return not Column(cells.arrays[position], cells.lines, None).text().is_empty().all()


def _named(cells: Cells, names: list[str], header: bool, how: str) -> Table:
    if cells.lines.empty:
        raise InputError(f"The table has no rows. It was read as {cells.form}, {how}.")
    kept = [i for i, name in enumerate(names) if name or _has_cells(cells, i)]
    written = [tidy(names[i]) or str(i + 1) for i in kept]
    columns = _with_suffixes(written)
    return Table(
        columns={
            name: Column(cells.arrays[i], cells.lines, name)
            for i, name in zip(kept, columns, strict=True)
        },
        source=replace(cells, arrays=[]),
        has_header=header,
        description=f"{cells.form}, {how}",
        unnamed=[column for i, column in zip(kept, columns, strict=True) if not names[i]],
        types={name: cells.types[i] for i, name in zip(kept, columns, strict=True) if cells.types},
        warnings=[
            f"Several columns are named {name!r}, so a later one is called {column!r}."
            for name, column in zip(written, columns, strict=True)
            if name != column
        ],
    )


def _are_units(first: pd.Series, below: pd.DataFrame, missing: list[str]) -> bool:
    """Whether a row holds words above numbers, and nothing that a row of data might hold."""
    words = first[first != ""]
    like_data = is_number(words.str.lstrip("<>≤≥=~ ")) | words.isin(missing)
    if words.empty or like_data.any() or below[words.index].eq(words).any(axis=None):
        return False
    numeric = [column for column in words.index if is_number(below[column]).mean() > 0.9]
    return len(numeric) > len(words) / 2 and _has_words(first[numeric])


def _extra_headers(rows: pd.DataFrame, missing: list[str]) -> list[int]:
    """The lines that repeat the header, and a row of units directly under it."""
    header, body = rows.iloc[0].fillna(""), rows.iloc[1:]
    if body.empty or not _has_words(header):
        return []
    alike = body[body.iloc[:, 0] == header.iloc[0]].fillna("")
    lines = list(alike.index[(alike == header).all(axis=1)])
    first, below = body.iloc[0].fillna("").astype("str"), body.iloc[1:_TOP_ROWS].fillna("")
    if _are_units(first, below, missing):
        lines.append(body.index[0])
    return sorted(set(lines))


def _from_text(
    cells: Cells, options: ReadOptions, names: list[str], fitted: Layout | None
) -> Table:
    grid = cells.grid()
    used = _filled(grid).any(axis=1)
    if not used.any():
        raise InputError("The table has no rows.")
    rows = grid if fitted else grid[used]
    start, header = _find_start(rows, options.header, names, fitted)
    rows = rows.iloc[start:] if fitted else _without_notes(rows.iloc[start:])
    used_columns = _filled(rows).any().to_numpy().nonzero()[0]
    last_used = used_columns[-1] + 1
    if fitted and not (header and (fitted.has_header or set(names) <= set(rows.iloc[0]))):
        found = _fitted_names(rows, last_used, fitted)
    elif header:
        found = _header_names(rows, last_used)
    else:
        count = min(rows.iloc[0].count(), last_used) - used_columns[0]
        found = [""] * used_columns[0] + [str(i + 1) for i in range(count)]
    body = rows.iloc[1:] if header else rows
    if fitted:
        body = _new_rows(body, len(found), cells)
    how = f"with a header on line {rows.index[0]}" if header else "with no header"
    if skipped := used.sum() - used[body.index].sum() - int(header):
        how += f", skipping {counted(skipped, 'line')} of titles or notes"
    missing = [*(options.missing or ()), *(fitted.missing if fitted else ())]
    extra = _extra_headers(rows.loc[[rows.index[0], *body.index]], missing) if header else []
    body = body.drop(extra)
    _check_fields(body, len(found), cells.form)
    table = _named(replace(cells, arrays=arrays_of(body), lines=body.index), found, header, how)
    if extra:
        table.warnings.append(f"Left out {lines_in_words(extra)}: a second header, or units.")
    return table


def read_table(
    source: Source, options: ReadOptions, names: list[str], fitted: Layout | None = None
) -> Table:
    """`names` are the columns that must be there, and `fitted` is given for a model's new rows."""
    if isinstance(source, pd.DataFrame):
        cells = stripped(frame_cells(source))
    else:
        cells = stripped(read_cells(source, options, names, fitted))
    if cells.names is None:
        return _from_text(cells, options, names, fitted)
    return _named(cells, cells.names, True, "with named columns")
