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

from depthsep.exporting.spellings import spellings
from depthsep.saved_model import SavedModel
from study.tabular.encoder import Encoder
from study.tabular.operations import Operations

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


def _aliases(encoder: Encoder, name: str) -> dict[str, int]:
    """Select the spellings that the header's own search would get wrong, and so must list."""

    def loose(text: str) -> bytes:
        raw = text.encode(errors="surrogatepass")
        return (raw.lstrip(b"0") or b"0") if raw.isdigit() and encoder.version > 1 else raw.lower()

    exact = {text: position for position, text in enumerate(encoder.known_categories[name])}
    alike = {loose(text): position for text, position in exact.items()}
    return {
        text: position
        for text, position in spellings(encoder, name).items()
        if position != exact.get(bare := text.strip(" "), alike.get(loose(bare), -1))
    }


class _Expressions(Operations):
    """Writes C expressions. Where one stands for several inputs, `i` counts them."""

    def __init__(self, prefix: str) -> None:
        self.prefix = prefix
        self.tables: list[list[list[float]]] = []

    def is_nan(self, value: str) -> str:
        return f"{self.prefix}_is_gap(&{value})"

    def equals(self, value: str, constant: float) -> str:
        return f"{value} == {constant}" if math.isfinite(constant) else "0"  # `is_nan` has those

    def is_outside(self, value: str, low: float, high: float) -> str:
        return f"{value} < {low} || {value} > {high}"

    def either(self, first: str, second: str) -> str:
        return f"{first} || {second}"

    def where(self, condition: str, constant: float, otherwise: str) -> str:
        return f"({condition} ? {constant} : {otherwise})"

    def standardise(self, value: str, centre: float, scale: float) -> str:
        return f"({value} - ({centre})) / {scale}"

    def asinh(self, value: str) -> str:
        return f"{self.prefix}_asinh({value})"

    def clip(self, value: str, low: float, high: float) -> str:
        return f"{self.prefix}_clip({value}, {low}, {high})"

    def sine_and_cosine(self, seconds: str, step: int, period: int) -> tuple[str, str]:
        sine, cosine = (f"{self.prefix}_wave({seconds}, {step}, {period}, {n})" for n in (0, 1))
        return sine, cosine

    def one_hot(self, position: str, count: int) -> str:
        return f"{position} == i"

    def look_up(self, position: str, table: list[list[float]]) -> str:
        name = f"{self.prefix}_lookup_{len(self.tables)}"
        self.tables.append(table)
        return f"{position} < 0 ? 0 : {name}[{position} * {len(table[0])} + i]"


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
    encoder, expressions = model.encoder, _Expressions(_identifier(name))
    numbers, labels = [*encoder.numeric, *encoder.dates], encoder.known_categories
    columns = {column: f"numbers[{n}]" for n, column in enumerate(numbers)}
    columns |= {column: f"categories[{n}]" for n, column in enumerate(labels)}
    blocks = list(encoder.blocks(columns, expressions))
    weights = b"".join(values.tobytes() for layer in model.layers for values in layer)
    return environment.get_template("model.h.jinja").render(
        p=expressions.prefix,
        P=expressions.prefix.upper(),
        fingerprint=hashlib.sha256(weights).hexdigest()[:8].upper(),
        model=model,
        encoder=encoder,
        numbers=numbers,
        labels=labels,
        aliases=[_aliases(encoder, column) for column in labels],
        blocks=blocks,
        tables=expressions.tables,
        encoding_code=" ".join(block.value for block in blocks),
        widest=max(encoder.inputs, *(len(biases) for _, biases in model.layers)),
    )
