"""The files of a results folder: their names, and reading and writing each one safely."""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from analysis.store.migration import upgraded_model, upgraded_record
from trainables.errors import FolderError
from trainables.paths import write_atomically
from trainables.settings import Json as Json
from trainables.words import series

FORMAT_VERSION = 4
MANIFEST, INDEX, LOCK, WRITTEN = "manifest.json", "index.jsonl", ".lock", "written.json"
RUNS, SOURCES, EARLIER, TUNE = "runs", "sources", "earlier", "tune"
MODEL_FILES = ("model.json", "model.safetensors", "data.json", "held_out.csv", "candidates.json")
"""What `fit` adds to a folder."""
WEIGHTS, UNDECIDED = ".safetensors", ".undecided"
"""The suffixes of a run's weights: kept for good, or until the rules have chosen among the λs."""
_DRAFT = ".depthsep-draft"
_CHUNK_BYTES = 2**20

_MANIFEST_FIELDS = {
    "written": str,
    "config": dict,
    "compute": dict,
    "planned_runs": int,
    "versions": dict,
    "hardware": dict,
}


class CorruptRecordError(FolderError):
    """A file is torn, altered, or not the one that its name says."""


def write_json(path: Path, document: Json) -> None:
    write_atomically(path, json.dumps(document, indent=2).encode() + b"\n")


@contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """An empty folder for files that are not ready, inside a locked one."""
    draft = folder / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)  # a kill may have left one
    draft.mkdir()
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def checksum(record: Json) -> str:
    body = {name: value for name, value in record.items() if name != "checksum"}
    return hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]


def weights_checksum(weights: bytes) -> str:
    """The `checksum` of {"bytes": weights.hex()}, without that text, which could be huge."""
    hasher = hashlib.sha256(b'{"bytes": "')
    for start in range(0, len(weights), _CHUNK_BYTES):
        hasher.update(weights[start : start + _CHUNK_BYTES].hex().encode())
    hasher.update(b'"}')
    return hasher.hexdigest()[:16]


def require(document: Json, fields: Iterable[str], place: object) -> None:
    """`place` names the document in the error."""
    if absent := [name for name in fields if document.get(name) is None]:
        raise CorruptRecordError(f"{place} is damaged: it lacks {series(absent)}.")


def read_versioned(path: Path) -> Json:
    try:
        document: Json = json.loads(path.read_bytes())
        if document["format_version"] <= FORMAT_VERSION:
            return upgraded_model(document)
    except (FileNotFoundError, NotADirectoryError):
        raise FolderError(f"{path.parent} has no {path.name}: depthsep did not write it.") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, IsADirectoryError):
        raise CorruptRecordError(f"{path} is damaged, or depthsep did not write it.") from None
    except OSError as error:
        raise FolderError(f"{path} cannot be read: {error.strerror}.") from None
    raise FolderError(
        f"{path} has format version {document['format_version']}, but this depthsep reads up "
        f"to version {FORMAT_VERSION}. Upgrade depthsep, or use another folder."
    )


def read_manifest(folder: Path) -> Json:
    if (folder / "tuner.pkl").exists():
        raise FolderError(
            f"{folder} is a Tune experiment. Pass its ResultGrid to `depthsep.load`, which writes "
            f"the results folder {folder / 'depthsep'}. After that, load that folder."
        )
    manifest = read_versioned(folder / MANIFEST)
    fields = _MANIFEST_FIELDS.items()
    if absent := [name for name, kind in fields if not isinstance(manifest.get(name), kind)]:
        raise CorruptRecordError(
            f"{folder / MANIFEST} is damaged: it lacks {series(absent)}. Run the study's command "
            "again to rebuild it."
        )
    return manifest


def records_folder(folder: Path) -> Path:
    """An earlier study, or a draft, shares the records of the folder that it is kept in."""
    if folder.name == _DRAFT:
        return folder.parent
    parent = folder.resolve().parent
    return parent.parent if parent.name == EARLIER and not (folder / RUNS).exists() else folder


def record_path(folder: Path, key: str, suffix: str = ".json") -> Path:
    return folder / RUNS / f"{key}{suffix}"


def weights_path(folder: Path, key: str) -> Path | None:
    """The file that holds a run's weights, if any does."""
    paths = (record_path(folder, key, suffix) for suffix in (UNDECIDED, WEIGHTS))
    return next((path for path in paths if path.exists()), None)


def source_path(folder: Path, digest: str) -> Path:
    return folder / SOURCES / f"{digest}.safetensors"


def read_record(folder: Path, key: str) -> Json | None:
    path = record_path(folder, key)
    if not path.exists():
        return None
    record = read_versioned(path)
    if record.get("key") != key or record.get("checksum") != checksum(record):
        raise CorruptRecordError(f"{path} is damaged: its checksum does not match.")
    return upgraded_record(record)


def read_weights(folder: Path, record: Json) -> bytes | None:
    """The safetensors file of a run, if one was kept and has not been deleted."""
    path = weights_path(folder, record["key"]) if "weights" in record else None
    if path is None:
        return None
    weights = path.read_bytes()
    if weights_checksum(weights) != record["weights"]:
        raise CorruptRecordError(f"{path} is damaged: its checksum does not match.")
    return weights
