"""Pieces of a matrix over all pairs of rows, each small enough for a cache."""

from collections.abc import Iterator

_TILE = 512


def tiles(rows: int, size: int = _TILE) -> Iterator[slice]:
    return (slice(top, min(top + size, rows)) for top in range(0, rows, size))


def lower_blocks(rows: int, size: int = _TILE) -> Iterator[tuple[slice, slice]]:
    return ((down, across) for down in tiles(rows, size) for across in tiles(down.stop, size))
