"""A model as one C99 header. The user's text appears only inside string literals."""

import hashlib
import math
import re
import textwrap
import unicodedata
from collections.abc import Iterable

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import ArrayLike

from depthsep.exporting.columns import LabelColumn, raw_columns
from depthsep.saved_model import SavedModel

_NEEDS_ESCAPE = re.compile(rb'[^ -~]|["\\?]')  # two question marks could begin a trigraph


def _string(text: str) -> str:
    """Octal escapes have a fixed length, so the next character cannot join one."""
    raw = text.encode(errors="surrogatepass")
    escaped = _NEEDS_ESCAPE.sub(lambda found: b"\\%03o" % found[0][0], raw)
    return f'"{escaped.decode()}"'


def _lines(items: Iterable[str]) -> str:
    return textwrap.fill(", ".join(items), 96, break_on_hyphens=False).replace("\n", "\n    ")


def _floats(values: ArrayLike) -> str:
    """The shortest digits that give each 32-bit float back."""
    return _lines(f"{value!s}f" for value in np.asarray(values, np.float32).ravel())


def _identifier(name: str) -> str:
    """A file's name, made fit for C. A character outside ASCII becomes its code, as in u00e9."""
    composed = unicodedata.normalize("NFC", name).lower()
    spelled = re.sub(r"[^\x00-\x7f]", lambda found: f"u{ord(found[0]):04x}", composed)
    words = re.findall("[a-z0-9]+", spelled)
    return "_".join(words if words and not words[0][0].isdigit() else ["model", *words])


def _aliases(column: LabelColumn, version: int) -> dict[str, int]:
    """The spellings that the header's own search would get wrong, and so must list."""

    def loose(text: str) -> bytes:
        raw = text.encode(errors="surrogatepass")
        return (raw.lstrip(b"0") or b"0") if raw.isdigit() and version > 1 else raw.lower()

    exact = {name: position for position, name in enumerate(column.categories)}
    alike = {loose(name): position for name, position in exact.items()}
    return {
        text: position
        for text, position in column.spellings.items()
        if position != exact.get(bare := text.strip(" "), alike.get(loose(bare), -1))
    }


def c_header(model: SavedModel, name: str) -> str:
    """Every name in the header begins with `name`, made fit for C."""
    environment = Environment(
        loader=PackageLoader("depthsep.exporting", ""),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"string": _string, "floats": _floats}
    environment.tests["finite"] = math.isfinite
    encoder, prefix = model.encoder, _identifier(name)
    numbers, labels = raw_columns(encoder)
    weights = b"".join(values.tobytes() for layer in model.layers for values in layer)
    return environment.get_template("model.h.jinja").render(
        p=prefix,
        P=prefix.upper(),
        model=model,
        encoder=encoder,
        numbers=numbers,
        labels=labels,
        aliases=[_aliases(column, encoder.version) for column in labels],
        fingerprint=hashlib.sha256(weights).hexdigest()[:8].upper(),
        widest=max(encoder.inputs, *(len(biases) for _, biases in model.layers)),
        squashes=any(column.how.squash for column in numbers),
        waves=any(column.waves for column in numbers),
    )
