"""Keeping the study that a folder held, when another takes its place."""

import json
from pathlib import Path

from analysis.errors import FolderError
from analysis.store.files import (
    EARLIER,
    INDEX,
    MANIFEST,
    MODEL_FILES,
    Json,
    read_manifest,
    read_versioned,
    record_path,
    write_atomically,
)
from analysis.store.index import read_index


def stored_manifest(folder: Path) -> Json | None:
    try:
        return read_manifest(folder)
    except FolderError:
        return None


def stored_config(folder: Path) -> Json:
    return dict((stored_manifest(folder) or {}).get("config", {}))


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


def _config_file(config: Json) -> bytes:
    note = "# Paths in here start at the folder of the config that this is a copy of.\n"
    text = json.dumps(config, indent=2, ensure_ascii=False)  # JSON is YAML
    return f"{note}{text}\n".encode(errors="backslashreplace")


def set_aside(folder: Path) -> Path | None:
    """Keep the folder's study, and its model, under earlier/. The records stay where they are."""
    copied = [name for name in (MANIFEST, INDEX) if (folder / name).exists()]
    moved = MODEL_FILES if has_our_model(folder) else ()
    if not (copied or moved):
        return None
    kept = next_numbered(folder / EARLIER)
    kept.mkdir(parents=True)
    for name in copied:
        write_atomically(kept / name, (folder / name).read_bytes())
    config = stored_config(folder)
    if config and "fit" not in config:
        write_atomically(kept / "config.yaml", _config_file(config))
    for name in moved:
        if (folder / name).exists():
            (folder / name).replace(kept / name)
    return kept
