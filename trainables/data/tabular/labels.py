"""When two spellings are one category, in training rows and in new ones."""

import re
import unicodedata
from collections import defaultdict

import pandas as pd

from trainables.data.tabular.cells import is_text, rewritten
from trainables.data.tabular.names import tidy

_OTHER_WIDTH = re.compile("[\uff01-\uffee]+")  # the same letters, as East Asian keyboards type them
_DIGITS, _TRUTHS = {"true": "1", "false": "0"}, {"1": "true", "0": "false"}
_GAPS_TO_PANDAS = {"NA", "N/A", "n/a", "#N/A", "#NA", "<NA>", "NaN", "nan", "None", "NULL", "null"}
_MOST_WITH_TRUTHS = 10


def label(text: str) -> str:
    text = _OTHER_WIDTH.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    text = tidy(re.sub(r"^'(?=[=+\-@])|[\u200b\ufeff]", "", text))
    return re.sub(r"^(-?\d+)[.,]00?$", r"\1", text)  # one program's 2.0 is another's 2


def folded_label(text: str) -> str:
    text = unicodedata.normalize("NFKC", re.sub(r"^'(?=[=+\-@])", "", text))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", text)


def one_case(labels: pd.Series) -> pd.Series:
    """Words take their most frequent case. In codes such as Aa, or AaBb and AABb, it is meaning."""
    spellings = defaultdict(list)
    for text in labels.value_counts().index.tolist():
        if len(text) > 2 or text.lower() == "no":
            spellings[text.lower()].append(text)
    merged: dict[str, str] = {}
    for word, found in spellings.items():
        if len(set(found) - {word, word.upper(), word.title(), word.capitalize()}) > 1:
            return labels
        merged |= dict.fromkeys(found[1:], found[0])
    return rewritten(labels, lambda text: merged.get(text, text)) if merged else labels


def truths_as_numbers(cells: pd.Series) -> pd.Series:
    """TRUE as 1 and FALSE as 0, as they are to a spreadsheet."""
    return rewritten(cells, lambda text: _DIGITS.get(text.lower(), text))


def one_truth(cells: pd.Series) -> pd.Series:
    """A column that has both ways to write a truth value gets the digits."""
    has_digits = is_text(cells) and cells.isin(["0", "1", "0.0", "1.0"]).any()
    has_both = has_digits and cells.str.lower().isin(_DIGITS).any()
    return truths_as_numbers(cells) if has_both else cells


def known_truths(labels: pd.Series, known: list[str]) -> pd.Series:
    """Spell TRUE and 1, and FALSE and 0, as the training rows did."""
    words = {name.lower() for name in known} - {""} if len(known) <= _MOST_WITH_TRUTHS else set()
    if words and words <= _DIGITS.keys():
        return rewritten(labels, lambda text: _TRUTHS.get(text, text))
    has_digits = words & _TRUTHS.keys() and not words & _DIGITS.keys()
    return truths_as_numbers(labels) if has_digits else labels


def undo_pandas_gaps(labels: pd.Series, known: list[str], notes: list[str]) -> pd.Series:
    """`pandas.read_csv` turns a category such as NA or None into a gap."""
    lost = [name for name in known if name in _GAPS_TO_PANDAS]
    if not (lost and (labels == "").any()):
        return labels
    is_clear = len(lost) == 1 and "" not in known
    notes.append(
        f"Column {labels.name!r} has gaps, and pandas reads its category {lost[0]!r} as one. They "
        f"were taken as {repr(lost[0]) if is_clear else 'gaps'}. To tell the two apart, use "
        "read_csv(..., keep_default_na=False)."
    )
    return labels.replace("", lost[0]) if is_clear else labels
