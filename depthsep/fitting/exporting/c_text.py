"""Values and names as C writes them. A user's text appears only inside string literals."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\?]')  # two question marks could begin a trigraph


def string(text: str) -> str:
    """Octal escapes have a fixed length, so the next character cannot join one."""
    raw = text.encode(errors="surrogatepass")
    escaped = _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], raw)
    return f'"{escaped.decode()}"'


def _lines(items: Iterable[str]) -> str:
    return textwrap.fill(", ".join(items), 96, break_on_hyphens=False).replace("\n", "\n    ")


def floats(values: ArrayLike) -> str:
    """The shortest digits that give each 32-bit float back."""
    return _lines(f"{value!s}f" for value in np.asarray(values, np.float32).ravel())


def words(text: str) -> list[str]:
    """Its runs of letters and digits. A character outside ASCII becomes its code, as in u00e9."""
    composed = unicodedata.normalize("NFC", text).lower()
    spelled = re.sub(r"[^\x00-\x7f]", lambda found: f"u{ord(found[0]):04x}", composed)
    return re.findall("[a-z0-9]+", spelled)


def identifier(name: str) -> str:
    """A file's name, made fit for C."""
    parts = words(name)
    return "_".join(parts if parts and not parts[0][0].isdigit() else ["model", *parts])


def integers(values: ArrayLike) -> str:
    return _lines(map(str, np.ravel(values)))


def literal(value: float, real: str) -> str:
    """A constant of the type `real`, in brackets if it is negative."""
    if real == "float":
        most = float(np.finfo(np.float32).max)
        text = f"{np.float32(min(max(value, -most), most))!s}f"
    else:
        text = repr(float(value))
    return f"({text})" if text.startswith("-") else text


def plain(value: float) -> str:
    """A constant that is an integer where it can be, so that using it needs no floating point.

    It is a long, since a product of two ints has only 16 bits on an AVR.
    """
    return f"({value:.0f}L)" if value % 1 == 0 and abs(value) < 2**63 else f"({value!r})"
