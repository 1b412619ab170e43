"""A model as one C99 header."""

import hashlib
import math
from functools import partial
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from depthsep.fitting.exporting import c_names, c_text
from depthsep.fitting.exporting.fidelity import holds_in_floats
from depthsep.fitting.exporting.spellings import spellings
from depthsep.fitting.int8 import fixed_point, footprint
from depthsep.fitting.int8.model import Int8Model
from depthsep.fitting.saved_model import SavedModel
from trainables.data.tabular.encoder import DAY, PLAUSIBLE_BITS, Encoder, Numeric
from trainables.data.tabular.operations import Operations
from trainables.data.tabular.values import Notation


def _aliases(encoder: Encoder, name: str) -> dict[str, int]:
    """Select the spellings that the header's own search would get wrong, and so must list."""

    def loose(text: str) -> bytes:
        raw = text.encode(errors="surrogatepass")
        if raw.isdigit() and not encoder.folds_labels:
            return raw.lstrip(b"0") or b"0"
        return raw.lower()

    exact = {text: position for position, text in enumerate(encoder.known_categories[name])}
    alike = {loose(text): position for text, position in exact.items()}
    return {
        text: position
        for text, position in spellings(encoder, name).items()
        if position != exact.get(bare := text.strip(" "), alike.get(loose(bare), -1))
    }


class _Expressions(Operations):
    """Writes C expressions. Where one stands for several inputs, `i` counts them."""

    def __init__(self, prefix: str, real: str) -> None:
        self.prefix, self.literal = prefix, partial(c_text.literal, real=real)
        self.tables: list[list[list[float]]] = []

    def is_nan(self, value: str) -> str:
        return f"{self.prefix}_is_gap(&{value})"

    def equals(self, value: str, constant: float) -> str:
        is_finite = math.isfinite(constant)  # `is_nan` has the others
        return f"{value} == {self.literal(constant)}" if is_finite else "0"

    def is_outside(self, value: str, low: float, high: float) -> str:
        return f"{value} < {self.literal(low)} || {value} > {self.literal(high)}"

    def either(self, first: str, second: str) -> str:
        return f"{first} || {second}"

    def where(self, condition: str, constant: float, otherwise: str) -> str:
        return f"({condition} ? {self.literal(constant)} : {otherwise})"

    def standardise(self, value: str, centre: float, scale: float) -> str:
        return f"({value} - {self.literal(centre)}) / {self.literal(scale)}"

    def asinh(self, value: str) -> str:
        return f"{self.prefix}_asinh({value})"

    def clip(self, value: str, low: float, high: float) -> str:
        return f"{self.prefix}_clip({value}, {self.literal(low)}, {self.literal(high)})"

    def hold(self, value: str, limits: tuple[float, float], ends: tuple[float, float]) -> str:
        return f"{self.prefix}_hold({value}, {', '.join(map(self.literal, (*limits, *ends)))})"

    def sine_and_cosine(self, seconds: str, step: int, period: int) -> tuple[str, str]:
        """The header knows the step: a second for a period of one day, and else a day."""
        days = self.literal(period / DAY)
        sine, cosine = (f"{self.prefix}_wave({seconds}, {days}, {n})" for n in (0, 1))
        return sine, cosine

    def one_hot(self, position: str, count: int) -> str:
        return f"{position} == i"

    def look_up(self, position: str, table: list[list[float]]) -> str:
        entry = f"{self.prefix}_lookup_{len(self.tables)}[{position} * {len(table[0])} + i]"
        self.tables.append(table)
        return f"{position} < 0 ? 0 : {self.prefix.upper()}_READ(float, {entry})"


def _number_conditions(encoder: Encoder, c: _Expressions) -> dict[str, list[str]]:
    """For each number: when it is given as a gap, and when it lies outside its limits."""
    markers = Notation(".", encoder.missing).numeric_markers
    scalings = [(how, markers) for how in encoder.numeric.values()]
    scalings += [(date.seconds, []) for date in encoder.dates.values()]
    gaps, outside = [], []
    for position, (how, own_markers) in enumerate(scalings):
        value = f"numbers[{position}]"
        unlimited = Numeric(fill=0, mean=0, scale=1, markers=how.markers)
        gaps.append(f"({unlimited.gaps(value, c, own_markers)})")
        outside.append(
            f"!{gaps[-1]} && ({c.is_outside(value, *how.limits)})" if how.limits else "0"
        )
    return {"gaps": gaps, "outside": outside}


def _in_floating_point(model: SavedModel, c: _Expressions) -> dict[str, Any]:
    encoder = model.encoder
    columns = {name: f"numbers[{n}]" for n, name in enumerate([*encoder.numeric, *encoder.dates])}
    columns |= {name: f"categories[{n}]" for n, name in enumerate(encoder.known_categories)}
    blocks = list(encoder.blocks(columns, c))
    return {
        "blocks": blocks,
        "tables": c.tables,
        "encoding_code": " ".join(block.value for block in blocks),
        "widest": max(encoder.inputs, *(len(biases) for _, biases in model.layers)),
        "flash": model.bytes,
        "handicaps": np.log(model.thresholds or []),
    }


def _in_integers(model: SavedModel) -> dict[str, Any]:
    int8 = Int8Model(model)
    (*hidden, last), inputs = int8.layers, int8.inputs
    shape = model.encoder, *model.shape
    tables = [label.table.ravel() for label in inputs.labels if label.table is not None]
    return {
        "int8": int8,
        "inputs": inputs,
        "hidden": hidden,
        "last": last,
        "width": shape[-1],
        "weights": np.hstack(
            [*(layer.weights.ravel() for layer in hidden), last.weights.T.ravel()]
        ),
        "biases": np.hstack([layer.biases for layer in hidden]),
        "lookups": np.hstack(tables) if tables else [],
        "squashes": any(number.squashed for number in inputs.numbers),
        "number_names": c_names.column_names(number.name for number in inputs.numbers),
        "label_names": c_names.label_names(model.encoder.known_categories),
        "markers": [(n, value) for n, each in enumerate(inputs.numbers) for value in each.marks],
        "has_long_counts": footprint.has_long_counts(model.encoder),
        "fixed_point": fixed_point,
        "plausible_bits": PLAUSIBLE_BITS,
        "flash": footprint.flash_bytes(*shape),
        "stack": footprint.stack_bytes(*shape),
    }


def _largest_count(model: SavedModel, aliases: list[dict[str, int]]) -> int:
    """The most that an `int` must hold: a layer's size, or a place in a column's table."""
    tables = [len(how.categories) * how.width for how in model.encoder.lookups.values()]
    return max(
        *tables, *map(len, aliases), *(n for weights, _ in model.layers for n in weights.shape)
    )


def c_header(model: SavedModel, name: str, precision: str = "double") -> str:
    """Every name in the header begins with `name`, made fit for C."""
    environment = Environment(
        loader=PackageLoader("depthsep.fitting.exporting", "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    encoder, real = model.encoder, "float" if precision == "float" else "double"
    c = _Expressions(c_text.identifier(name), real)
    environment.filters |= {
        "string": c_text.string,
        "floats": c_text.floats,
        "integers": c_text.integers,
        "plain": c_text.plain,
        "literal": c.literal,
    }
    weights = b"".join(values.tobytes() for layer in model.layers for values in layer)
    aliases = [_aliases(encoder, column) for column in encoder.known_categories]
    is_int8 = precision == "int8"
    return environment.get_template("int8.h.jinja" if is_int8 else "real.h.jinja").render(
        p=c.prefix,
        P=c.prefix.upper(),
        real=real,
        fingerprint=hashlib.sha256(weights).hexdigest()[:8].upper(),
        model=model,
        largest_count=_largest_count(model, aliases),
        needs_64_bits=precision != "float" and not holds_in_floats(model),
        encoder=encoder,
        numbers=[*encoder.numeric, *encoder.dates],
        labels=encoder.known_categories,
        aliases=aliases,
        **_number_conditions(encoder, c),
        **_in_integers(model) if is_int8 else _in_floating_point(model, c),
    )
