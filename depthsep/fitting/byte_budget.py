"""From a budget of flash to one of parameters."""

from bisect import bisect_right
from collections.abc import Iterable

from depthsep.fitting.int8.footprint import FLASH_MARGIN, flash_bytes
from depthsep.fitting.search import LEAST_WIDTH
from trainables.data.tabular.encoder import Encoder
from trainables.errors import InputError
from trainables.models.budgets import count_parameters


def spare_bytes(encoder: Encoder, max_bytes: int) -> int:
    """What the smallest network and its code leave. Learned encodings take their share of this."""
    return max(0, max_bytes - FLASH_MARGIN - flash_bytes(encoder, 1, 1) + encoder.params)


def most_parameters(encoder: Encoder, depths: Iterable[int], max_bytes: int) -> int:
    """The largest limit under which a network of any of these depths surely fits, as int8."""
    outputs, room = len(encoder.classes) if encoder.classes else 1, max_bytes - FLASH_MARGIN
    if (least := flash_bytes(encoder, 1, 1)) > room:
        raise InputError(
            f"--max-bytes: {max_bytes:,} is too small. With its code and its {encoder.inputs} "
            f"inputs, the smallest network may take {least + FLASH_MARGIN:,}."
        )

    def limit(depth: int) -> int:
        """One parameter short of the first network that is too large."""
        widest = bisect_right(range(1, room), room, key=lambda w: flash_bytes(encoder, depth, w))
        too_large = count_parameters(
            encoder.inputs, outputs, depth, max(widest + 1, LEAST_WIDTH if depth > 1 else 1)
        )
        return encoder.params + too_large - 1

    return min(map(limit, depths))
