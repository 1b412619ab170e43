r"""The names that are shown for tasks and variants, and the maths in them.

A column of labels is written as matplotlib reads text: $x$ is a formula, and \$ a dollar sign.
Anywhere else, a dollar sign in a user's text is a dollar sign. So maths that was asked for travels
between two noncharacters, which Unicode reserves for such use, until a page, table or figure sets
it. Where a user's own text holds them, `as_words` spells them out on the way in.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd  # a config is checked long before pandas is needed

OPEN, CLOSE = "\ufdd0", "\ufdd1"
MARKED_FORMULA = re.compile(f"{OPEN}([^{CLOSE}]*){CLOSE}")
FORMULA = re.compile(r"(?<!\\)\$([^$]+)\$")
"""A formula in a column of labels, or in a figure's text."""
LABELS = {name: f"{name}_label" for name in ("task", "variant", "variant_family")}
"""The columns of names, each with the column of its labels."""

Label = str | dict[str, str]
"""Text, or `{"math": text}` for text with formulas between dollar signs."""


def as_words(text: str) -> str:
    """A user's text, with escapes for the marks of maths and for what UTF-8 cannot hold."""
    return re.sub(f"[{OPEN}{CLOSE}\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def as_column(label: Label) -> str:
    """A config's label, as a column holds it."""
    return as_words(label.replace("$", r"\$") if isinstance(label, str) else label["math"])


def mark_formulas(label: Label) -> str:
    return FORMULA.sub(rf"{OPEN}\1{CLOSE}", as_column(label)).replace(r"\$", "$")


def typeset(
    text: str,
    words: Callable[[str], str] = str,
    formula: Callable[[str], str] = "${}$".format,
) -> str:
    """`text` with each formula set by `formula`, and what lies between them by `words`."""
    return "".join(
        formula(part) if place % 2 else words(part)
        for place, part in enumerate(MARKED_FORMULA.split(text))
    )


def label_names(frames: Iterable[pd.DataFrame]) -> dict[str, str]:
    """Each name's label, with its formulas marked. No two names come to look alike."""
    names: dict[str, str] = {}
    used: set[str] = set()
    for frame in frames:
        for column in (column for column in LABELS if column in frame):
            used.update(frame[column].unique())
            pairs = frame.reindex(columns=[column, LABELS[column]]).dropna().drop_duplicates()
            # A label that several names have is that of rows which the user has renamed.
            for name, text in pairs.drop_duplicates(LABELS[column], keep=False).to_numpy():
                if (label := mark_formulas({"math": str(text)})) not in names.values():
                    names.setdefault(name, label)
    while clashes := [name for name, label in names.items() if label in used - names.keys()]:
        del names[clashes[0]]
    return names


def labelled(frame: pd.DataFrame, names: dict[str, str]) -> pd.DataFrame:
    """Put the labels of `label_names` in place of the names. Their own columns are then spent."""

    def rename(column: pd.Series) -> pd.Series:
        renamed = column.astype("str").replace(names)
        return renamed.astype("category") if column.dtype == "category" else renamed

    renamed = {column: rename(frame[column]) for column in LABELS if names and column in frame}
    return frame.assign(**renamed).drop(columns=[*LABELS.values()], errors="ignore")
