"""A model as one C99 header. The user's text appears only inside string literals."""

import re
import textwrap
from collections.abc import Iterable

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from numpy.typing import ArrayLike

from depthsep.exporting.columns import gap_labels, raw_columns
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
    words = re.findall("[a-z0-9]+", name.lower())
    return "_".join(words if words and not words[0][0].isdigit() else ["model", *words])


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
    encoder, prefix = model.encoder, _identifier(name)
    numbers, labels = raw_columns(encoder)
    return environment.get_template("model.h.jinja").render(
        p=prefix,
        P=prefix.upper(),
        model=model,
        encoder=encoder,
        numbers=numbers,
        labels=labels,
        gap_labels=gap_labels(encoder),
        widest=max(encoder.inputs, *(len(biases) for _, biases in model.layers)),
        squashes=any(column.how.squash for column in numbers),
        waves=any(column.waves for column in numbers),
    )
