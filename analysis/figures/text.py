"""Users' names in figures: wrapped between words, with their maths, in a font that has them."""

import re
import unicodedata
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from analysis.formats import latex_words
from analysis.labels import CLOSE, FORMULA, OPEN, typeset

_FONT = "DejaVu Sans"
_MOST_LINES = 3
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Japanese and Chinese, in which a line may end after any character."""
_WORD = re.compile(
    f"(?:{OPEN}[^{CLOSE}]*{CLOSE}|[{_UNSPACED}]|[^ _/(,{OPEN}{_UNSPACED}]+|.)[ _/(,]*"
)
_DRAWN_WORD = re.compile(r"(?:\\.|\$[^$]+\$|\{[^{}]*\}| = |[^ _])+[ _]*|[ _]+")
"""A word of an escaped text. A formula is never broken, nor is "d = 4"."""


def _length(text: str) -> int:
    """Measure a text in the widths of a Latin letter."""
    shown = typeset(text, formula=lambda formula: re.sub(r"\\[a-zA-Z]+|[_^{}]", "", formula) + " ")
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in shown.rstrip())


def escaped(text: str) -> str:
    """A user's text as matplotlib reads it, with only the maths that was asked for."""
    return typeset(text, lambda words: words.replace("$", r"\$"))


def title(text: str, width: int = 40) -> str:
    """Wrap and escape a name. What does not fit ends in an ellipsis."""
    lines = [""]
    for word in _WORD.findall(" ".join(text.split())):
        if lines[-1] and _length(lines[-1] + word) > width:
            lines.append("")
        too_long = _length(word) > width and OPEN not in word
        lines[-1] += f"{word[: width - 1]}… " if too_long else word
    shown = "\n".join(line.rstrip() for line in lines[:_MOST_LINES])
    return escaped(shown) + ("…" if len(lines) > _MOST_LINES else "")


def wrap(text: Text, width: float, height: float = 0) -> bool:
    """Break a text's lines to fit these pixels, and say if that changed it."""

    def fits(words: str) -> bool:
        text.set_text(words)
        box = text.get_window_extent()
        return box.height <= height if text.get_rotation() == 90 else box.width <= width

    before, lines = text.get_text(), []
    if not before or fits(before):
        return False
    for line in before.splitlines():
        lines.append("")
        for word in _DRAWN_WORD.findall(line):
            if lines[-1] and not fits((lines[-1] + word).rstrip()):
                lines.append("")
            lines[-1] += word
    text.set_text("\n".join(line.rstrip() for line in lines))
    return text.get_text() != before


def for_latex(text: str) -> str:
    """A figure's text for `text.usetex`, under which a λ or a % would be an error."""

    def words(part: str) -> str:
        return "\n".join(map(latex_words, part.replace(r"\$", "$").split("\n")))

    return "".join(f"${p}$" if n % 2 else words(p) for n, p in enumerate(FORMULA.split(text)))


@cache
def _characters(font_file: str) -> set[int]:
    return set(font_manager.get_font(font_file).get_charmap())


@cache
def _installed_fonts() -> list[str]:
    """matplotlib's own list misses those installed since it was made."""
    return sorted(font_manager.findSystemFonts(), key=lambda p: ("regular" not in p.lower(), p))


@cache
def _family_for(char: str) -> str | None:
    """Find an installed font that has this character."""
    if ord(char) in _characters(font_manager.findfont(_FONT)):
        return _FONT
    for path in _installed_fonts():
        with suppress(RuntimeError, OSError):  # a font of bitmaps, or a damaged one
            font = font_manager.get_font(path)
            if font.get_char_index(ord(char)):
                font_manager.fontManager.addfont(path)
                return str(font.family_name)
    return None


def _unusual(text: Text) -> list[str]:
    """The characters that the text's own font lacks."""
    characters = sorted(char for char in set(text.get_text()) if not char.isascii())
    known = _characters(font_manager.findfont(text.get_fontproperties())) if characters else ()
    return [char for char in characters if ord(char) not in known]


def add_fonts(text: Text) -> None:
    """Let other fonts supply the characters that the text's own lacks."""
    if families := {*filter(None, map(_family_for, _unusual(text)))}:
        text.set_fontfamily([*text.get_fontfamily(), *sorted(families)])


def missing_characters(figure: Figure) -> str:
    """List the characters that are drawn as boxes. A line with maths has only the first font."""
    missing = {
        char
        for text in figure.findobj(Text)
        for char in _unusual(text)
        if FORMULA.search(text.get_text()) or _family_for(char) is None
    }
    return "".join(sorted(missing))
