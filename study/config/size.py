"""Limits on a config's size, checked without expanding it.

YAML's aliases let a few hundred bytes stand for gigabytes, or for a list that contains itself.
"""

from collections.abc import Mapping
from typing import Any

from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from trainables.errors import InputError

MAX_CONFIG_BYTES = 2_000_000
MAX_NESTING = 50

TOO_DEEP = f"The config is nested more than {MAX_NESTING} levels deep, or contains itself."


def _parts(value: Any) -> list[Any] | None:
    if isinstance(value, MappingNode):
        return [node for pair in value.value for node in pair]
    if isinstance(value, SequenceNode):
        return list(value.value)
    if isinstance(value, Mapping):
        return [*value, *value.values()]
    return list(value) if isinstance(value, list | tuple | set) else None


def _length(scalar: Any) -> int:
    value = scalar.value if isinstance(scalar, ScalarNode) else scalar
    return len(value) if isinstance(value, str | bytes | range) else 1


def check_size(document: Any) -> None:
    """`document` is made of YAML's nodes, or of Python's dicts and lists."""
    known: dict[tuple[int, int], int] = {}

    def size(value: Any, level: int) -> int:
        if level > MAX_NESTING:
            raise InputError(TOO_DEEP)
        place = id(value), level
        if place not in known:
            parts = _parts(value)
            total = _length(value) if parts is None else sum(size(p, level + 1) for p in parts)
            known[place] = max(1, total)
        return known[place]

    if size(document, 0) > MAX_CONFIG_BYTES:
        raise InputError(
            "Written out in full, without aliases, the config would be over "
            f"{MAX_CONFIG_BYTES:,} bytes: too large for a config."
        )
