"""The files of a results folder, and how to read them."""

import hashlib
import json
from pathlib import Path
from typing import Any

from analysis.errors import FolderError

FORMAT_VERSION = 1
MANIFEST, INDEX, RUNS = "manifest.json", "index.jsonl", "runs"

Json = dict[str, Any]


class CorruptRecordError(FolderError):
    """A record is torn, altered, or not the one that its name says."""


def checksum(record: Json) -> str:
    body = {name: value for name, value in record.items() if name != "checksum"}
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]


def check_version(document: Json, path: Path) -> None:
    if document["format_version"] > FORMAT_VERSION:
        raise FolderError(
            f"{path} has format version {document['format_version']}, but this depthsep reads up "
            f"to version {FORMAT_VERSION}. Upgrade depthsep, or use another folder."
        )


def read_versioned(path: Path) -> Json:
    try:
        document: Json = json.loads(path.read_bytes())
        check_version(document, path)
    except (FileNotFoundError, NotADirectoryError):
        raise FolderError(f"{path.parent} has no {path.name}: depthsep did not write it.") from None
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError):
        raise CorruptRecordError(f"{path} is damaged, or depthsep did not write it.") from None
    return document


def record_path(folder: Path, key: str, suffix: str = ".json") -> Path:
    return folder / RUNS / f"{key}{suffix}"


def read_record(folder: Path, key: str) -> Json | None:
    path = record_path(folder, key)
    if not path.exists():
        return None
    record = read_versioned(path)
    if record.get("key") != key or record.get("checksum") != checksum(record):
        raise CorruptRecordError(f"{path} is damaged: its checksum does not match.")
    return record


def read_index(folder: Path) -> list[Json]:
    """The runs of the folder's current study. A last line cut short by a crash is left out."""
    try:
        return [json.loads(line) for line in (folder / INDEX).read_bytes().split(b"\n")[:-1]]
    except (FileNotFoundError, ValueError):
        raise FolderError(
            f"{folder / INDEX} is missing or damaged. Run the study's command again to rebuild it."
        ) from None
