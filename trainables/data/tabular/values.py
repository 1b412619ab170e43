"""What a column of text cells holds: numbers, categories or gaps."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import multimode
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from trainables.data.arrays import Array
from trainables.data.tabular.arrow_column import TEXT, Column
from trainables.data.tabular.names import tidy
from trainables.errors import InputError

Mark = Literal[".", ","]
FEW_VALUES = 10
MOST_NUMBER = 1e100
GAPS = ("", "?")
_WORDS_FOR_NOTHING = ("na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "none", "\\n")
NUMERIC_GAPS = (*GAPS, *_WORDS_FOR_NOTHING, "-", "--", "–", "—", ".")
"""Among numbers these can only be gaps. Among words, None and NA may well be values."""

# Arrow reads ASCII alone, while \d takes any script's digits, and (?i) takes İ for I.
_PLAIN = r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[iI](?i:nf)(?:inity|INITY)?)"
_GROUPED = {
    ".": r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3})(?:\.\d*)?",
    ",": r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?",
}
_SPACE = " \u00a0\u202f"
_SIGNS = "$€£¥₹₩₽₺₪₫₴₦฿"
_MONEY = rf"(?:US|[ACR])\$|[{_SIGNS}]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|Rs\.?|kr\.?"
_NUMBER_START = rf"[-+−(]*(?:{_MONEY})?[-+−.,{_SPACE}]*(?:\d|(?i:inf))"
_UNIT = r"(?:[^\W\d_]|[°/‰])\S*(?: [a-z]\S*)?"  # m2, °C, sq ft
_WITH_UNIT = re.compile(rf"[-+−]?[.,]?\d[\d.,'’{_SPACE}]*?([{_SPACE}]?)({_UNIT})")
_OTHER_WIDTH = re.compile("[\uff01-\uffee]+")  # the same letters, as East Asian keyboards type them
_SAMPLE_ROWS = 2000


def place(cells: pd.Series | Column) -> str:
    """The first of these cells, for a message."""
    cells = cells.series() if isinstance(cells, Column) else cells
    value = cells.iloc[0]
    shown = f"{value:.12g}" if isinstance(value, float) else repr(str(value)[:40])
    return f"Line {cells.index[0]}, column {cells.name!r}: {shown}"


def is_blank(values: pd.Series) -> pd.Series:
    """Mark the gaps of a typed column."""
    return values == "" if values.dtype == "str" else values.isna()


def sample(cells: Column) -> Column:
    step = len(cells) // _SAMPLE_ROWS
    return Column(cells.array[::step], cells.lines[::step], cells.name) if step > 1 else cells


def _bare(cells: Column) -> Column:
    """Remove currency and percent signs, and the spaces between thousands."""
    cells = cells.replace("−", "-").replace(r"^\((.*\d.*)\)$|^(\d[\d.,]*)-$", r"-\1\2")
    cells = cells.replace(f"^([-+]?)(?:{_MONEY})[{_SPACE}]?|[{_SPACE}]?[%{_SIGNS}]$", r"\1")
    spaced = cells.fullmatch(rf"[-+]?\d{{1,3}}(?:[{_SPACE}'’]\d{{3}})+(?:[.,]\d*)?")
    return cells.mask(spaced, cells.replace(f"[{_SPACE}'’]", ""))


def _respelled(cells: Column, decimal: Mark) -> Column:
    """Numbers as programs write them, and nulls for the other cells."""
    cells, thousands = _bare(cells), "," if decimal == "." else r"\."
    cells = cells.mask(cells.fullmatch(_GROUPED[decimal]), cells.replace(thousands, ""))
    cells = cells.mask(cells.contains(thousands)).replace(",", ".")
    return cells.mask(~cells.fullmatch(_PLAIN), None)


def parse_numbers(cells: Column, decimal: Mark) -> Array:
    """Floats, with NaN for each cell that is not a number."""
    rest = ~cells.fullmatch(_PLAIN if decimal == "." else "[-+]?[0-9]+")
    values = cells.mask(rest, None).floats().copy()
    if rest.any():
        rest[rest] = cells[rest].match(_NUMBER_START)  # which spares most text the slow part
    if rest.any():
        values[rest] = _respelled(cells[rest], decimal).floats()
    return values


def is_number(cells: pd.Series) -> pd.Series:
    """Mark the cells that are numbers, with either decimal mark."""
    text = Column.of(cells).text()
    others = np.isnan(parse_numbers(text, "."))
    return text.series(~(others & np.isnan(parse_numbers(text, ",")) if others.any() else others))


def means_nothing(cells: Column) -> Array:
    """Mark the cells that are gaps in a column of numbers or dates."""
    return cells.lower().isin(NUMERIC_GAPS)


def find_unit(cells: Column) -> str | None:
    """The unit that follows most of a column's numbers, such as m2 or %."""
    if not cells.is_text:
        return None
    cells = sample(cells)
    if not cells.contains(r"\d.*[^\d.,:/-]").any():
        return None
    cells = cells[cells.contains(r"\d")]
    if cells.endswith("%").any():
        return "%"
    cells, count = cells[~cells.fullmatch(_PLAIN)], len(cells)
    matches = [match for match in map(_WITH_UNIT.fullmatch, cells.tolist()) if match]
    spaced, varied = any(match[1] for match in matches), len(set(cells.tolist())) > FEW_VALUES
    if 2 * len(matches) <= count or not (spaced or varied):
        return None  # 2B and 4K are names
    units = [match[2] for match in matches]
    kinds = len({unit.lower().removesuffix("s") for unit in units})
    measured = spaced or cells.contains(r"\d[.,]\d").any()
    # With a few units the first is returned, and the cells with another are then refused.
    return min(multimode(units)) if kinds == 1 or (kinds <= 3 and measured and varied) else None


def without_unit(cells: Column, unit: str | None) -> Column:
    if unit is None:
        return cells
    singular = re.escape(unit.removesuffix("s") or unit).replace("\\ ", " ")  # for Arrow's regex
    return cells.replace(rf"(\d)[{_SPACE}]?(?i:{singular}s?)$", r"\1")


def decimal_mark(
    columns: Iterable[Column], separator: str | None, known: Mark | None = None
) -> Mark:
    """The mark that the numbers settle. 1,234 settles nothing, and then only a `known` mark can."""
    dots, commas, unclear = 0, 0, list[str]()
    samples = [sample(cells) for cells in columns if cells.is_text]
    if known == "." and not any(cells.contains(r",|\..*\.").any() for cells in samples):
        return known  # only a comma or a second point could speak against it
    any_comma = any(cells.contains(",").any() for cells in samples)
    for cells in samples:
        if dots and not any_comma:
            break
        if not cells.contains("[.,]").any():
            continue
        cells = without_unit(cells, find_unit(cells))
        dot, comma = parse_numbers(cells, "."), parse_numbers(cells, ",")
        by_dot, by_comma = ~np.isnan(dot), ~np.isnan(comma)
        if (by_dot | by_comma | means_nothing(cells)).mean() < 0.9:
            continue
        dots += (by_dot & ~by_comma).sum()
        commas += (by_comma & ~by_dot).sum()
        unsure = cells[by_dot & by_comma & (dot != comma)]
        # 1.547 has decimals, unless the file is continental or has a bare 985 beside it.
        continental = separator == ";" or (separator is not None and (dot == comma).any())
        if len(unsure) and (continental or "," in unsure.tolist()[0]):
            unclear.append(f"Line {unsure.lines[0]}, column {cells.name!r}: {unsure.tolist()[0]}")
    if dots or commas:
        return "." if dots >= commas else ","
    if unclear and not known:
        raise InputError(
            f"{unclear[0]} may have decimals or thousands. Say which with --decimal . or "
            "--decimal ,"
        )
    return known or "."


def _label(text: str) -> str:
    text = _OTHER_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = tidy(re.sub(r"^'(?=[=+\-@])|[\u200b\ufeff]", "", text))
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", text)  # one program's 2.0 is another's 2


def _folded_label(text: str) -> str:
    text = unicodedata.normalize("NFKC", re.sub(r"^'(?=[=+\-@])", "", text))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def one_case(labels: pd.Series) -> pd.Series:
    """Words take their most frequent case. In codes such as Aa, or AaBb and AABb, it is meaning."""
    spellings = defaultdict(list)
    for label in labels.value_counts().index:
        if len(label) > 2 or label.lower() == "no":
            spellings[label.lower()].append(label)
    merged: dict[str, str] = {}
    for word, found in spellings.items():
        if len(set(found) - {word, word.upper(), word.title(), word.capitalize()}) > 1:
            return labels
        merged |= dict.fromkeys(found[1:], found[0])
    return labels.map(merged).fillna(labels).astype("str") if merged else labels


def truths_as_numbers(cells: Column) -> Column:
    """TRUE as 1 and FALSE as 0, as they are to a spreadsheet."""
    if not cells.is_text:
        return cells
    words = cells.lower()
    return cells.mask(words.isin(["true"]), "1").mask(words.isin(["false"]), "0")


def one_truth(cells: Column) -> Column:
    """A column that has both ways to write a truth value gets the digits."""
    if not cells.is_text or not cells.isin(["0", "1", "0.0", "1.0"]).any():
        return cells
    return truths_as_numbers(cells)


class Numbers(NamedTuple):
    values: pd.Series
    """NaN for gaps and for the others."""
    others: pd.Series
    """The cells that are neither numbers nor gaps."""


@lru_cache(64)
def _numbers_among(texts: tuple[str, ...]) -> tuple[float, ...]:
    values = parse_numbers(Column.of(pd.Series(texts, dtype="str")), ".")
    return tuple(values[~np.isnan(values)].tolist())


@dataclass(frozen=True)
class Notation:
    """How one file writes its values."""

    decimal: Mark
    missing: Sequence[str] = ()

    @property
    def numeric_markers(self) -> list[float]:
        return list(_numbers_among(tuple(self.missing)))

    def numbers(
        self, cells: Column, unit: str | None = None, markers: Sequence[float] = ()
    ) -> tuple[Array, Array]:
        """The values, and a mark for each cell that is neither a number nor a gap.

        `markers` are gaps in this column alone.
        """
        if cells.is_text:
            cells = cells.mask(cells.isin(self.missing)) if self.missing else cells
            values = parse_numbers(without_unit(cells, unit), self.decimal)
            others = np.isnan(values)
            if others.any():
                others[others] = ~means_nothing(cells[others])
        else:
            values, others = cells.floats(), np.zeros(len(cells), bool)
        everywhere = self.numeric_markers if self.missing else []  # -999 also marks -999.0
        for marker in (*everywhere, *markers):
            values = np.where(values == marker, np.nan, values)
        return values, others

    def labels(self, cells: Column, folded: bool = False) -> Column:
        """Each cell's category, or "" for a gap."""
        codes, texts = cells.text().factorize()
        gaps, label = {*GAPS, *self.missing}, _folded_label if folded else _label
        labels = ["" if text in gaps else label(text) for text in texts]
        return cells.holding(pa.array(labels, TEXT).take(pa.array(codes)))


def check_finite(values: Array, cells: Column) -> None:
    """`values` were read from `cells`."""
    infinite = np.abs(values) > MOST_NUMBER
    if np.count_nonzero(infinite):
        raise InputError(
            f"{place(cells.series(values)[infinite])} is infinite or too large. Fix it, or mark it "
            "as a gap with --missing."
        )
