"""What a column of text cells holds: numbers, categories or gaps."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from analysis.errors import InputError
from study.tabular.cells import as_text
from study.tabular.names import tidy

Mark = Literal[".", ","]
FEW_VALUES = 10
GAPS = ("", "?")
_WORDS_FOR_NOTHING = ("na", "n/a", "n.a.", "#n/a", "nan", "<na>", "null", "none", "\\n")
NUMERIC_GAPS = (*GAPS, *_WORDS_FOR_NOTHING, "-", "--", "–", "—", ".")
"""Among numbers these can only be gaps. Among words, None and NA may well be values."""

_PLAIN = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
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


def place(cells: pd.Series) -> str:
    """The first of these cells, for a message."""
    value = cells.iloc[0]
    shown = f"{value:.12g}" if isinstance(value, float) else repr(str(value)[:40])
    return f"Line {cells.index[0]}, column {cells.name!r}: {shown}"


def sample(cells: pd.Series) -> pd.Series:
    return cells.iloc[:: max(1, len(cells) // _SAMPLE_ROWS)]


def _bare(cells: pd.Series) -> pd.Series:
    """Remove currency and percent signs, and the spaces between thousands."""
    cells = cells.str.replace("−", "-")
    cells = cells.str.replace(r"^\((.*\d.*)\)$|^(\d[\d.,]*)-$", r"-\1\2", regex=True)
    signs = f"^([-+]?)(?:{_MONEY})[{_SPACE}]?|[{_SPACE}]?[%{_SIGNS}]$"
    cells = cells.str.replace(signs, r"\1", regex=True)
    spaced = cells.str.fullmatch(rf"[-+]?\d{{1,3}}(?:[{_SPACE}'’]\d{{3}})+(?:[.,]\d*)?")
    return cells.mask(spaced, cells.str.replace(f"[{_SPACE}'’]", "", regex=True))


def _respelled(cells: pd.Series, decimal: Mark) -> pd.Series:
    """Numbers as programs write them, and "" for the other cells."""
    cells, thousands = _bare(cells), "," if decimal == "." else "."
    cells = cells.mask(cells.str.fullmatch(_GROUPED[decimal]), cells.str.replace(thousands, ""))
    cells = cells.mask(cells.str.contains(thousands, regex=False), "").str.replace(",", ".")
    return cells.where(cells.str.fullmatch(_PLAIN), "")


def parse_numbers(cells: pd.Series, decimal: Mark) -> pd.Series:
    """Floats, with NaN for each cell that is not a number."""
    plain = cells.str.fullmatch(_PLAIN if decimal == "." else r"[-+]?\d+")
    text = cells.where(plain)
    if not plain.all():
        rest = cells[~plain]
        rest = rest[rest.str.match(_NUMBER_START)]  # which spares most text the slow part
        if len(rest):
            rest = _respelled(rest, decimal)
            text = text.fillna(rest[rest != ""])
    return _floats(text.astype("float64[pyarrow]"))


def _floats(numbers: pd.Series) -> pd.Series:
    return pd.Series(numbers.to_numpy(float, na_value=np.nan), numbers.index, name=numbers.name)


def is_number(cells: pd.Series) -> pd.Series:
    """Mark the cells that are numbers, with either decimal mark."""
    numbers = parse_numbers(cells, ".").notna()
    return numbers if numbers.all() else numbers | parse_numbers(cells, ",").notna()


def find_unit(cells: pd.Series) -> str | None:
    """The unit that follows most of a column's numbers, such as m2 or %."""
    if cells.dtype != "str":
        return None
    cells = sample(cells)
    if not cells.str.contains(r"\d.*[^\d.,:/-]").any():
        return None
    cells = cells[cells.str.contains(r"\d")]
    if cells.str.endswith("%").any():
        return "%"
    cells, count = cells[~cells.str.fullmatch(_PLAIN)], len(cells)
    matches = [match for match in map(_WITH_UNIT.fullmatch, cells) if match]
    spaced = any(match[1] for match in matches)
    if 2 * len(matches) <= count or not (spaced or cells.nunique() > FEW_VALUES):
        return None  # 2B and 4K are names
    units = pd.Series([match[2] for match in matches])
    kinds = units.str.lower().str.removesuffix("s").nunique()
    measured = spaced or cells.str.contains(r"\d[.,]\d").any()
    # With a few units the first is returned, and the cells with another are then refused.
    one_measure = kinds == 1 or (kinds <= 3 and measured and cells.nunique() > FEW_VALUES)
    return str(units.mode()[0]) if one_measure else None


def without_unit(cells: pd.Series, unit: str | None) -> pd.Series:
    if unit is None:
        return cells
    singular = re.escape(unit.removesuffix("s") or unit).replace("\\ ", " ")  # for Arrow's regex
    return cells.str.replace(rf"(\d)[{_SPACE}]?(?i:{singular}s?)$", r"\1", regex=True)


def decimal_mark(frame: pd.DataFrame, separator: str | None, known: Mark | None = None) -> Mark:
    """The mark that the numbers settle. 1,234 settles nothing, and then only a `known` mark can."""
    dots, commas, unclear = 0, 0, list[str]()
    samples = {name: sample(frame[name]) for name in frame.columns if frame[name].dtype == "str"}
    any_comma = any(cells.str.contains(",", regex=False).any() for cells in samples.values())
    for name, cells in samples.items():
        if dots and not any_comma:
            break
        if not cells.str.contains("[.,]").any():
            continue
        cells = without_unit(cells, find_unit(cells))
        dot, comma = parse_numbers(cells, "."), parse_numbers(cells, ",")
        if (dot.notna() | comma.notna() | cells.str.lower().isin(NUMERIC_GAPS)).mean() < 0.9:
            continue
        dots += (dot.notna() & comma.isna()).sum()
        commas += (comma.notna() & dot.isna()).sum()
        unsure = cells[dot.notna() & comma.notna() & (dot != comma)]
        # 1.547 has decimals, unless the file is continental or has a bare 985 beside it.
        continental = separator == ";" or (separator is not None and (dot == comma).any())
        if len(unsure) and (continental or "," in unsure.iloc[0]):
            unclear.append(f"Line {unsure.index[0]}, column {name!r}: {unsure.iloc[0]}")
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


def format_1_label(text: str) -> str:
    """Spell a category as models of format 1 do, to which x² is x2."""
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


class Numbers(NamedTuple):
    values: pd.Series
    """NaN for gaps and for the others."""
    others: pd.Series
    """The cells that are neither numbers nor gaps."""


@dataclass(frozen=True)
class Notation:
    """How one file writes its values."""

    decimal: Mark
    missing: Sequence[str] = ()

    @property
    def numeric_markers(self) -> list[float]:
        return list(parse_numbers(pd.Series(list(self.missing), dtype="str"), ".").dropna())

    def numbers(self, cells: pd.Series, unit: str | None = None) -> Numbers:
        if pd.api.types.is_numeric_dtype(cells):
            values, others = _floats(cells), as_text(cells.iloc[:0])
        else:
            cells = as_text(cells)
            cells = cells.mask(cells.isin(self.missing), "")
            values = parse_numbers(without_unit(cells, unit), self.decimal)
            others = cells[values.isna()]
            others = others[~others.str.lower().isin(NUMERIC_GAPS)]
        if self.missing:
            values = values.mask(values.isin(self.numeric_markers))  # -999 also marks -999.0
        return Numbers(values, others)

    def labels(self, cells: pd.Series, format_1: bool = False) -> pd.Series:
        """Each cell's category, or "" for a gap."""
        codes, texts = as_text(cells).factorize()
        gaps, label = {*GAPS, *self.missing}, format_1_label if format_1 else _label
        labels = pd.array(["" if text in gaps else label(text) for text in texts], dtype="str")
        return pd.Series(labels.take(codes), cells.index, name=cells.name)


def check_finite(values: pd.Series) -> None:
    infinite = values[values.abs() > 1e100]
    if len(infinite):
        raise InputError(
            f"{place(infinite)} is infinite or too large. Fix it, or mark it as a gap "
            "with --missing."
        )
