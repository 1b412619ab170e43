"""What a spec refers to by digest: a custom task's code, or a table's encoded rows."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import safetensors.numpy

from trainables.data.arrays import Dataset, Fold, Split
from trainables.data.user_code import UserCode


@dataclass(frozen=True)
class TaskCode(UserCode):
    probe: Split | None = field(default=None, compare=False)
    """The small sample that it gave when its study began, unless it failed to."""
    scales_target: bool = False
    """Whether runs standardise the target. They do for numbers, but did not before format 4."""


Source = TaskCode | Dataset
Sources = Mapping[str, Source]

_PARTS = ("train", "val", "test")
_OF_CODE = ("text", "path")
_OF_FOLDS = ("groups", "columns", "classes")


def digest(text: str, *splits: Split) -> str:
    hasher = hashlib.sha256(text.encode())
    for split in splits:
        hasher.update(str(split.x.shape).encode())
        hasher.update(np.ascontiguousarray(split.x).data)
        hasher.update(np.ascontiguousarray(split.y).data)
        if split.weights is not None:
            hasher.update(np.ascontiguousarray(split.weights).data)
    return hasher.hexdigest()[:24]


def pack(source: Source) -> bytes:
    """A source as a safetensors file."""
    if isinstance(source, TaskCode):
        arrays = {
            name: np.frombuffer(getattr(source, name).encode(errors="surrogatepass"), np.uint8)
            for name in _OF_CODE
        }
        arrays["scales_target"] = np.array([source.scales_target], np.uint8)
        if source.probe is not None:
            arrays |= {"probe.x": source.probe.x, "probe.y": source.probe.y}
    else:
        arrays = {
            f"{part}.{name}": np.ascontiguousarray(values)
            for part in _PARTS
            for name, values in vars(getattr(source, part)).items()
            if values is not None
        }
    if isinstance(source, Fold):
        arrays |= {name: np.ascontiguousarray(getattr(source, name)) for name in _OF_FOLDS}
    return safetensors.numpy.save(arrays)


def unpack(packed: bytes) -> Source:
    arrays = safetensors.numpy.load(packed)
    if "text" in arrays:
        text, path = (arrays[name].tobytes().decode(errors="surrogatepass") for name in _OF_CODE)
        probe = Split(arrays["probe.x"], arrays["probe.y"]) if "probe.x" in arrays else None
        return TaskCode(text, path, probe, bool(arrays.get("scales_target", False)))
    train, val, test = (
        Split(arrays[f"{part}.x"], arrays[f"{part}.y"], arrays.get(f"{part}.weights"))
        for part in _PARTS
    )
    if "groups" not in arrays:
        return Dataset(train, val, test)
    return Fold(train, val, test, arrays["groups"], arrays["columns"], arrays["classes"].item())
