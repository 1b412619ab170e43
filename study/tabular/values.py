"""What a column of text cells holds: numbers, categories or gaps."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.errors import InputError

GAPS = ("", "?")
NUMERIC_GAPS = (
    *GAPS,
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "nan",
    "<na>",
    "null",
    "none",
    "\\n",
    "-",
    "--",
    "–",
    "—",
    ".",
)
"""Among numbers these can only be gaps. Among words, None and NA may well be values."""

_PLAIN = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
_GROUPED = {
    ".": r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?",
    ",": r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?",
}
_SAMPLE_ROWS = 2000


def _bare(cells: pd.Series) -> pd.Series:
    """Without currency and percent signs, or spaces between thousands."""
    cells = cells.str.replace("−", "-").str.replace(
        r"^\((.*\d.*)\)$|^(\d[\d.,]*)-$", r"-\1\2", regex=True
    )
    cells = cells.str.replace("^([-+]?)[$€£¥][ \u00a0]?|[ \u00a0]?[%$€£¥]$", r"\1", regex=True)
    spaced = cells.str.fullmatch("[-+]?\\d{1,3}(?:[ \u00a0\u202f'’]\\d{3})+(?:[.,]\\d*)?")
    return cells.mask(spaced, cells.str.replace("[ \u00a0\u202f'’]", "", regex=True))


def parse_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    """Floats, with NaN for each cell that is not a number."""
    if decimal != "." or not cells.str.fullmatch(f"{_PLAIN}|").all():
        cells = _bare(cells)
        thousands = "," if decimal == "." else "."
        cells = cells.mask(cells.str.fullmatch(_GROUPED[decimal]), cells.str.replace(thousands, ""))
        cells = cells.mask(cells.str.contains(thousands, regex=False), "").str.replace(",", ".")
    numbers = cells.where(cells.str.fullmatch(_PLAIN)).astype("float64[pyarrow]")
    return pd.Series(numbers.to_numpy(float, na_value=np.nan), cells.index, name=cells.name)


def is_number(cells: pd.Series) -> pd.Series:
    """With either decimal mark."""
    return parse_numbers(cells, ".").notna() | parse_numbers(cells, ",").notna()


def decimal_mark(frame: pd.DataFrame, separator: str | None, known: str | None = None) -> str:
    """The mark that the numbers settle. 1,234 settles nothing, and then only a `known` mark can."""
    votes, doubt = {".": 0, ",": 0}, None
    for name, cells in frame.iloc[:: max(1, len(frame) // _SAMPLE_ROWS)].items():
        dot, comma = parse_numbers(cells, "."), parse_numbers(cells, ",")
        if (dot.notna() | comma.notna() | cells.str.lower().isin(NUMERIC_GAPS)).mean() < 0.9:
            continue
        votes["."] += int((dot.notna() & comma.isna()).sum())
        votes[","] += int((comma.notna() & dot.isna()).sum())
        unsure = cells[dot.notna() & comma.notna() & (dot != comma)]
        if len(unsure) and not known and (separator == ";" or "," in unsure.iloc[0]):
            doubt = f"Line {unsure.index[0]}, column {name!r}: {unsure.iloc[0]}"
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if doubt:
        raise InputError(
            f"{doubt} may have decimals or thousands. Say which with --decimal . or --decimal ,"
        )
    return known or "."


def _category(text: str) -> str:
    text = unicodedata.normalize("NFKC", re.sub(r"^'(?=[=+\-@])", "", text))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)  # one program's 2.0 is another's 2


@dataclass(frozen=True)
class Notation:
    """How one file writes its values."""

    decimal: str
    missing: Sequence[str] = ()

    def numbers(self, cells: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The numbers, with NaN for gaps, and the cells that are neither."""
        cells = cells.mask(cells.isin(self.missing), "")
        values = parse_numbers(cells, self.decimal)
        others = cells[values.isna()]
        markers = parse_numbers(pd.Series(list(self.missing), dtype="str"), ".")
        values = values.mask(values.isin(markers))  # -999 also marks -999.0
        return values, others[~others.str.lower().isin(NUMERIC_GAPS)]

    def categories(self, cells: pd.Series) -> pd.Series:
        """Each cell's category, or "" for a gap."""
        gaps, names, spellings = {*GAPS, *self.missing}, {}, dict[str, str]()
        for text in cells.value_counts().index:
            name = "" if text in gaps else _category(text)
            # Words take their most frequent case. In codes such as Aa and aa, case is meaning.
            is_word = len(name) > 2 or name.casefold() == "no"
            names[text] = spellings.setdefault(name.casefold(), name) if is_word else name
        return cells.map(names).astype("str")


def place(cells: pd.Series) -> str:
    """The first of these cells, for a message."""
    return f"Line {cells.index[0]}, column {cells.name!r}: {str(cells.iloc[0])[:40]!r}"


def check_finite(values: pd.Series) -> None:
    if len(infinite := values[values.abs() > 1e100]):
        raise InputError(
            f"{place(infinite)} is infinite or too large. Fix it, or mark it as a gap "
            "with --missing."
        )
