"""Users' names in figures: wrapped between words, with their maths, in a font that has them."""

import re
import unicodedata
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from analysis.labels import CLOSE, MARKED_FORMULA, OPEN, typeset

_FONT = "DejaVu Sans"
_MOST_LINES = 3
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Japanese and Chinese, in which a line may end after any character."""
_WORD = re.compile(
    f"(?:{OPEN}[^{CLOSE}]*{CLOSE}|[{_UNSPACED}]|[^ _/(,{OPEN}{_UNSPACED}]+|.)[ _/(,]*"
)


def _length(text: str) -> int:
    """Measure a text in the widths of a Latin letter."""
    shown = typeset(text, formula=lambda formula: re.sub(r"\\[a-zA-Z]+|[_^{}]", "", formula) + " ")
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in shown.rstrip())


def title(text: str, width: int = 40) -> str:
    """Wrap a title at spaces and punctuation. What does not fit ends in an ellipsis."""
    lines = [""]
    for word in _WORD.findall(" ".join(text.split())):
        if lines[-1] and _length(lines[-1] + word) > width:
            lines.append("")
        too_long = _length(word) > width and OPEN not in word
        lines[-1] += f"{word[: width - 1]}… " if too_long else word
    shown = "\n".join(line.rstrip() for line in lines[:_MOST_LINES])
    return shown + ("…" if len(lines) > _MOST_LINES else "")


@cache
def _default_characters() -> set[int]:
    return set(font_manager.get_font(font_manager.findfont(_FONT)).get_charmap())


@cache
def _installed_fonts() -> list[str]:
    """matplotlib's own list misses those installed since it was made."""
    return sorted(font_manager.findSystemFonts(), key=lambda p: ("regular" not in p.lower(), p))


@cache
def _family_for(char: str) -> str | None:
    """Find an installed font that has this character."""
    for path in _installed_fonts():
        with suppress(RuntimeError, OSError):  # a font of bitmaps, or a damaged one
            font = font_manager.get_font(path)
            if font.get_char_index(ord(char)):
                font_manager.fontManager.addfont(path)
                return str(font.family_name)
    return None


def _unusual(text: Text) -> list[str]:
    characters = sorted(set(text.get_text()) - {"\n", OPEN, CLOSE})
    return [char for char in characters if ord(char) not in _default_characters()]


def set_names(figure: Figure) -> None:
    """Give each text the fonts that it needs, and turn the maths that was asked for on."""
    for text in figure.findobj(Text):
        if families := {*filter(None, map(_family_for, _unusual(text)))}:
            text.set_fontfamily([_FONT, *sorted(families)])
        if MARKED_FORMULA.search(text.get_text()):
            text.set_text(typeset(text.get_text(), lambda words: words.replace("$", r"\$")))
            text.set_parse_math(True)


def missing_characters(figure: Figure) -> str:
    """List the characters that are drawn as boxes. A line with maths has only the default font."""
    missing = {
        char
        for text in figure.findobj(Text)
        for char in _unusual(text)
        if (text.get_parse_math() and "$" in text.get_text()) or _family_for(char) is None
    }
    return "".join(sorted(missing))
