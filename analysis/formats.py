"""A table as CSV, Markdown or LaTeX, with users' text kept as text in each."""

import re
import unicodedata
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from analysis.labels import typeset
from trainables.words import inert, interval, lower_bound, metric_name, number, upper_bound

_MARKDOWN = re.compile(r"[\\`*\[\]<>|$&~#]|(?<![^\W_])_|_(?![^\W_])")
_GREEK = "αβγδζηθικμνξπρστυφχψω"
_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "–": "--",
    "−": "$-$",
    "…": r"\dots{}",
    "≈": r"$\approx$",
    "²": r"$^2$",
    "×": r"$\times$",
    "√": r"$\surd$",
    "→": r"$\to$",
    "ε": r"$\varepsilon$",
    "λ": r"$\lambda$",
}
_LATEX |= {char: rf"$\{unicodedata.name(char).split()[-1].lower()}$" for char in _GREEK}
_LATEX |= {"—": "---", "‘": "`", "’": "'", "“": "``", "”": "''"}
_LOWER_BOUNDS = {
    "error_floor",
    "first_samples",
    "last_samples",
    "lower",
    "r2_lower",
    "r2_sharp",
    "samples_lower",
    "samples_sharp",
}
_UPPER_BOUNDS = {
    "gap_bound",
    "interpolant_cost",
    "r3_sharp",
    "r3_upper",
    "upper",
    "rademacher",
    "samples_theta",
}
_SENTENCE = 45
RULES = "".join(rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom"))
"""booktabs' rules, or plain lines in a document that has not loaded it."""


def to_csv(table: pd.DataFrame) -> str:
    safe = table.rename(columns=inert)
    for name in safe.select_dtypes(include=["str", "object"]):
        safe[name] = safe[name].map(inert)
    return safe.to_csv(index=False, lineterminator="\n")


def to_labelled_csv(table: pd.DataFrame) -> str:
    """A report's table, whose labels may hold maths. A user's own rows go through `to_csv`."""
    shown = table.rename(columns=typeset)
    for name in shown.select_dtypes(include=["str", "object"]):
        shown[name] = shown[name].map(lambda cell: typeset(cell) if isinstance(cell, str) else cell)
    return to_csv(shown)


def percent(share: float) -> str:
    return f"{round(100 * share):,}%"


def _cell(value: Any, column: str) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, str):
        return metric_name(value) if column == "metric" else " ".join(value.split())
    if pd.isna(value):
        return "–"
    if "error_removed" in column:
        return percent(value)
    if column.endswith("gain") or column == "change":
        return f"{round(value, 4) + 0.0:.4f}"
    if "score" in column or "regret" in column or column == "worst_seed":
        return f"{round(value, 3) + 0.0:.3f}"
    if column in _LOWER_BOUNDS:
        return lower_bound(value)
    return upper_bound(value) if column in _UPPER_BOUNDS else number(value)


def as_text(table: pd.DataFrame, headings: dict[str, str] | None = None) -> pd.DataFrame:
    """Cells as a reader sees them, with `x`, `x_low` and `x_high` joined into one."""
    text = pd.DataFrame({name: [_cell(v, name) for v in table[name]] for name in table.columns})
    for name in table.columns:
        if f"{name}_low" in table:
            ends = table[[f"{name}_low", f"{name}_high"]].to_numpy(float, na_value=np.nan)
            show, cells = partial(_cell, column=name), zip(text[name], ends, strict=True)
            text[name] = [cell + interval(low, high, show) for cell, (low, high) in cells]
            text = text.drop(columns=[f"{name}_low", f"{name}_high"])
    return text.rename(columns=lambda name: (headings or {}).get(name, name.replace("_", " ")))


def numeric_columns(table: pd.DataFrame) -> list[bool]:
    """Say, for each column of `as_text(table)`, whether it is set flush right."""
    numeric = set(table.select_dtypes("number").columns)
    return [name in numeric for name in table.columns if not name.endswith(("_low", "_high"))]


def _spelled_out(sign: re.Match[str]) -> str:
    """Spell out a sign in a formula that would end a table's cell or open a tag."""
    return {"|": r"\vert{}", "<": r"\lt{}", ">": r"\gt{}"}[sign[0]]


def markdown_text(text: str) -> str:
    return typeset(
        " ".join(text.split()),
        words=lambda words: _MARKDOWN.sub(r"\\\g<0>", words),
        formula=lambda formula: f"${re.sub('[|<>]', _spelled_out, formula)}$",
    )


def to_markdown(table: pd.DataFrame, headings: dict[str, str] | None = None) -> str:
    text = as_text(table, headings)
    lines = [[markdown_text(cell) for cell in row] for row in (text.columns, *text.to_numpy())]
    lines.insert(1, ["--:" if right else ":--" for right in numeric_columns(table)])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def _latex_character(char: str) -> str:
    """What pdflatex cannot set without more packages is shown as its code point."""
    accented = ord(char) < 0x100 and unicodedata.normalize("NFD", char)[0].isascii()
    if char in _LATEX or (char.isprintable() and (accented or char in "ßæøÆØ")):
        return _LATEX.get(char, char)
    return f"(U+{ord(char):04X})"


def latex_words(words: str) -> str:
    return "".join(map(_latex_character, words))


def latex_formula(formula: str) -> str:
    """matplotlib sets Unicode and a bare & in a formula, and pdflatex does not."""
    escaped = re.sub(r"(?<!\\)[&#%]", r"\\\g<0>", formula)
    chars = (c if c.isascii() else r"{\mbox{" + _latex_character(c) + "}}" for c in escaped)
    return f"${''.join(chars)}$"


def to_latex(table: pd.DataFrame) -> str:
    text = as_text(table)
    kinds = [
        "r" if right else "p{4cm}" if text[name].str.len().max() > _SENTENCE else "l"
        for name, right in zip(text.columns, numeric_columns(table), strict=True)
    ]
    header, *rows = (
        " & ".join(typeset(cell, latex_words, latex_formula) for cell in row) + r" \\"
        for row in (text.columns, *text.to_numpy())
    )
    opening = [f"{RULES}%", rf"\begin{{tabular}}{{{''.join(kinds)}}}", r"\toprule"]
    return "\n".join([*opening, header, r"\midrule", *rows, r"\bottomrule", r"\end{tabular}", ""])
