"""Keeping the study that a folder held, when another takes its place."""

import logging
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from analysis.interrupts import uninterrupted
from analysis.store.config_file import write_config
from analysis.store.files import (
    EARLIER,
    INDEX,
    MANIFEST,
    MODEL_FILES,
    Json,
    read_manifest,
    read_versioned,
    record_path,
)
from analysis.store.index import read_index
from trainables.errors import FolderError
from trainables.paths import write_atomically

log = logging.getLogger("depthsep")

_LISTING = (MANIFEST, INDEX)


def stored_manifest(folder: Path) -> Json:
    try:
        return read_manifest(folder)
    except FolderError:
        return {}


def stored_config(folder: Path) -> Json:
    return dict(stored_manifest(folder).get("config", {}))


def listed_keys(folder: Path) -> set[str]:
    """The runs in the folder's tables."""
    try:
        keys = {entry["key"] for entry in read_index(folder)}
    except FolderError:
        return set()
    return {key for key in keys if record_path(folder, key).exists()}


def has_our_model(folder: Path) -> bool:
    if "fit" in stored_config(folder):
        return True
    try:
        return "preprocessing" in read_versioned(folder / MODEL_FILES[0])
    except FolderError:
        return False


def next_numbered(parent: Path) -> Path:
    """A new folder's path, one more than the highest number in `parent`."""
    taken = [int(path.name) for path in parent.glob("*") if path.name.isdecimal()]
    return parent / str(max(taken, default=0) + 1)


def _copy_aside(folder: Path, names: list[str]) -> Path:
    kept = next_numbered(folder / EARLIER)
    kept.mkdir(parents=True)
    try:
        for name in names:
            write_atomically(kept / name, (folder / name).read_bytes())
            shutil.copymode(folder / name, kept / name)
        if manifest := stored_manifest(folder):
            write_config(kept, manifest)
    except BaseException:
        _discard(kept)
        raise
    return kept


def _discard(kept: Path) -> None:
    shutil.rmtree(kept)
    with suppress(OSError):
        kept.parent.rmdir()


def _present(folder: Path, names: Iterable[str]) -> list[str]:
    return [name for name in names if (folder / name).exists()]


def _differing(folder: Path, other: Path, names: Iterable[str]) -> list[str]:
    def content(path: Path) -> bytes | None:
        return path.read_bytes() if path.exists() else None

    return [name for name in names if content(folder / name) != content(other / name)]


def _log_move(folder: Path, kept: Path) -> None:
    log.warning("The model that %s held has moved to %s.", folder, kept)


def set_aside(folder: Path) -> Path | None:
    """Keep the folder's study, and its model, under earlier/. The records stay where they are."""
    model = _present(folder, MODEL_FILES) if has_our_model(folder) else []
    names = [*_present(folder, _LISTING), *model]
    if not names:
        return None
    kept = _copy_aside(folder, names)
    for name in model:
        (folder / name).unlink()
    if model:
        _log_move(folder, kept)
    return kept


def _put_back(folder: Path, kept: Path) -> None:
    """Files are moved, as that needs no room on a disk that may be full."""
    for name in _differing(folder, kept, (*_LISTING, *MODEL_FILES)):
        (folder / name).unlink(missing_ok=True)
        if (kept / name).exists():
            shutil.move(kept / name, folder / name)
    _discard(kept)


def replace_model(folder: Path, draft: Path, save_model: Callable[[], None]) -> None:
    """Save a new model with the study in `draft`, or else leave the folder as it was.

    The old model and its study are kept under earlier/, unless the new model is the same.
    """
    kept = _copy_aside(folder, _present(folder, (*_LISTING, *MODEL_FILES)))
    try:
        save_model()
        for name in _LISTING:
            write_atomically(folder / name, (draft / name).read_bytes())
    except BaseException:
        with uninterrupted():
            _put_back(folder, kept)
        raise
    if _differing(folder, kept, MODEL_FILES):
        _log_move(folder, kept)
    else:
        _discard(kept)
