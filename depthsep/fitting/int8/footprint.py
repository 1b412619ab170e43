"""The flash and the stack that an int8 model takes on a Cortex-M0, with GCC's -Os.

The constants are counted. The code's sizes were measured, and tests hold them to a compiler.
"""

from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.values import Notation

FLASH_MARGIN, STACK_MARGIN = 256, 64
"""The compiler's figures lie within so many bytes of these."""

_CODE = {
    "always": 30,
    "layer": 26,
    "deep": 100,
    "classes": 50,
    "numbers": 220,
    "squash": 410,
    "markers": 50,
    "cycles": 290,
    "labels": 30,
    "lookups": 70,
}
_NUMBER, _MARKER, _CYCLE, _LABEL = 36, 8, 16, 6
_LONG_CYCLE, _LONG_LABEL = 20, 12
_FRAMES = 48


def has_long_counts(encoder: Encoder) -> bool:
    """Whether the header needs 32 bits to count a column's categories, or its numbers."""
    counts = [len(known) for known in encoder.known_categories.values()]
    return max([*counts, len(encoder.numeric) + len(encoder.dates)]) > 32767


def _markers(encoder: Encoder) -> int:
    shared = len(Notation(".", encoder.missing).numeric_markers)
    own = [*encoder.numeric.values(), *(date.seconds for date in encoder.dates.values())]
    return shared * len(encoder.numeric) + sum(len(how.markers) for how in own)


def _uses(encoder: Encoder, hidden_layers: int) -> dict[str, int]:
    numbers = [*encoder.numeric.values(), *(date.seconds for date in encoder.dates.values())]
    return {
        "always": 1,
        "layer": hidden_layers,
        "deep": hidden_layers > 1,
        "classes": bool(encoder.classes),
        "numbers": bool(numbers),
        "squash": any(how.squash for how in numbers),
        "markers": _markers(encoder) > 0,
        "cycles": any(date.cycles for date in encoder.dates.values()),
        "labels": bool(encoder.known_categories),
        "lookups": bool(encoder.lookups),
    }


def flash_bytes(encoder: Encoder, hidden_layers: int, width: int) -> int:
    outputs = len(encoder.classes) if encoder.classes else 1
    weights = width * (encoder.inputs + (hidden_layers - 1) * width + outputs) + encoder.params
    biases = 2 * hidden_layers * width + 8 * outputs
    columns = _NUMBER * (len(encoder.numeric) + len(encoder.dates))
    cycle, label = (_LONG_CYCLE, _LONG_LABEL) if has_long_counts(encoder) else (_CYCLE, _LABEL)
    columns += _MARKER * _markers(encoder)
    columns += cycle * sum(len(date.cycles) for date in encoder.dates.values())
    columns += label * len(encoder.known_categories)
    code = sum(_CODE[part] * count for part, count in _uses(encoder, hidden_layers).items())
    return weights + biases + columns + code


def stack_bytes(encoder: Encoder, hidden_layers: int, width: int) -> int:
    """The last hidden layer is never stored, and the others take turns in two arrays."""
    outputs = len(encoder.classes) if encoder.classes else 1
    return 2 * encoder.inputs + 2 * width * min(2, hidden_layers - 1) + 4 * outputs + _FRAMES
