"""The flash and the stack that an int8 model takes on a Cortex-M0, with GCC's -Os.

The constants are counted. The code's sizes were measured, and tests hold them to a compiler.
"""

from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.values import Notation

FLASH_MARGIN, STACK_MARGIN = 256, 64
"""The compiler's figures lie within so many bytes of these."""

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


def _code_bytes(encoder: Encoder, hidden_layers: int) -> int:
    """A header holds only the code that its model needs."""
    numbers = [*encoder.numeric.values(), *(date.seconds for date in encoder.dates.values())]
    return (
        30
        + 26 * hidden_layers
        + 100 * (hidden_layers > 1)
        + 50 * bool(encoder.classes)
        + 220 * bool(numbers)
        + 410 * any(how.squash for how in numbers)
        + 50 * (_markers(encoder) > 0)
        + 290 * any(date.cycles for date in encoder.dates.values())
        + 30 * bool(encoder.known_categories)
        + 70 * bool(encoder.lookups)
    )


def flash_bytes(encoder: Encoder, hidden_layers: int, width: int) -> int:
    outputs = len(encoder.classes) if encoder.classes else 1
    weights = width * (encoder.inputs + (hidden_layers - 1) * width + outputs) + encoder.params
    biases = 2 * hidden_layers * width + 8 * outputs
    columns = _NUMBER * (len(encoder.numeric) + len(encoder.dates))
    cycle, label = (_LONG_CYCLE, _LONG_LABEL) if has_long_counts(encoder) else (_CYCLE, _LABEL)
    columns += _MARKER * _markers(encoder)
    columns += cycle * sum(len(date.cycles) for date in encoder.dates.values())
    columns += label * len(encoder.known_categories)
    return weights + biases + columns + _code_bytes(encoder, hidden_layers)


def stack_bytes(encoder: Encoder, hidden_layers: int, width: int) -> int:
    """The last hidden layer is never stored, and the others take turns in two arrays."""
    outputs = len(encoder.classes) if encoder.classes else 1
    return 2 * encoder.inputs + 2 * width * min(2, hidden_layers - 1) + 4 * outputs + _FRAMES
