"""The names that a report shows for tasks and variants, and the maths in them.

A dollar sign in a user's text is a dollar sign. So maths that was asked for travels between two
noncharacters, which Unicode reserves for such use, until a page, table or figure sets it. Where
a user's own text holds them, `as_words` spells them out on the way in.
"""

import re
from collections.abc import Callable

OPEN, CLOSE = "\ufdd0", "\ufdd1"
MARKED_FORMULA = re.compile(f"{OPEN}([^{CLOSE}]*){CLOSE}")

Label = str | dict[str, str]
"""Text, or `{"math": text}` for text with formulas between dollar signs."""


def as_words(text: str) -> str:
    """A user's text, with escapes for the marks of maths and for what UTF-8 cannot hold."""
    return re.sub(f"[{OPEN}{CLOSE}\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


def mark_formulas(label: Label) -> str:
    if isinstance(label, str):
        return as_words(label)
    return re.sub(r"\$([^$]+)\$", rf"{OPEN}\1{CLOSE}", as_words(label["math"]))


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
