"""Telling a header from the titles, units, notes and data around it, a few rows at a time."""

from itertools import islice, zip_longest

import numpy as np
import pandas as pd

from trainables.data.tabular.names import match_columns
from trainables.data.tabular.values import is_number, means_nothing
from trainables.errors import InputError

TITLE_ROWS = 20
Row = list[str]


def as_lists(rows: pd.DataFrame) -> list[Row]:
    """Each row with as many cells as it had fields."""
    return [[cell for cell in row if isinstance(cell, str)] for row in rows.to_numpy()]


def has_words(cells: Row) -> bool:
    return not all(means_nothing(cell) or is_number(cell) for cell in cells)


def _above_numbers(rows: list[Row], share: float) -> Row:
    """The first row's cells in the columns whose other cells are numbers, by over this share."""
    columns = zip_longest(*rows, fillvalue="")
    return [top for top, *below in columns if sum(map(is_number, below)) > share * len(below)]


def first_row(top: list[Row], names: list[str]) -> int:
    """The position of the header, or of the first data row: what is above it is a title."""
    filled = [sum(map(bool, row)) for row in top]
    typical = np.quantile([count for count in filled if count], 0.6, method="higher")

    def merit(position: int) -> tuple[int, bool]:
        row, first_below = top[position], [row[0] for row in top[position + 1 : position + 3]]
        comment = row[0].startswith("# ") and not match_columns(names, row[:1])
        row_names = len(row) == typical - 1 and first_below == ["1", "2"]  # as R writes
        return len(match_columns(names, row)), (len(row) >= typical or row_names) and not comment

    def is_data(row: Row) -> bool:
        """A whole row of numbers and gaps is no title, however many its gaps."""
        return len(row) >= typical and not has_words(row)

    candidates = (n for n, row in enumerate(top) if filled[n] > typical / 2 or is_data(row))
    return max(islice(candidates, TITLE_ROWS), key=merit)


def is_header(top: list[Row], line: int, names: list[str]) -> bool:
    """Whether the first row is one. `names` is empty where the target was given by its number."""
    first, counts = top[0], [[str(i + start) for i in range(len(top[0]))] for start in (0, 1)]
    if match_columns(names, first):
        return True
    if len(first) > 2 and first in counts:  # as pandas names columns that have no names
        if len(first) <= 5 and "".join(cell for row in top for cell in row).isdigit():
            raise InputError(
                f"Line {line} may number the columns, or be a row like the others. Say which with "
                "--header or --no-header."
            )
        return True
    above_numbers = _above_numbers(top, 0.5)
    return has_words(above_numbers) if above_numbers else bool(names)


def are_units(top: list[Row], missing: list[str]) -> bool:
    """Whether the first row holds words above numbers, and nothing that a row of data might."""
    words = [cell for cell in top[0] if cell]
    if any(cell in missing or is_number(cell.lstrip("<>≤≥=~ ")) for cell in words):
        return False
    if any(first and first in below for first, *below in zip_longest(*top)):
        return False
    units = [cell for cell in _above_numbers(top, 0.9) if cell]
    return len(units) > len(words) / 2 and has_words(units)


def is_note(row: Row, width: int) -> bool:
    """A note under the table is a lone first cell: a phrase, or a word in a short row."""
    is_lone = width > 2 and not any(row[1:]) and has_words(row[:1])
    return is_lone and (len(row) < width or " " in row[0])
