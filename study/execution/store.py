"""Writing a results folder so that a crash at any moment loses nothing finished."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout

from analysis.errors import InputError
from analysis.store.files import (
    FORMAT_VERSION,
    INDEX,
    MANIFEST,
    RUNS,
    CorruptRecordError,
    Json,
    checksum,
    read_record,
    read_versioned,
    record_path,
)
from trainables.results import Result
from trainables.specs import Spec


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, document: Json) -> None:
    write_atomically(path, json.dumps(document, indent=2).encode() + b"\n")


def _lines(entries: list[Json]) -> bytes:
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.damaged: list[str] = []
        if folder.exists() and not folder.is_dir():
            raise InputError(f"--out: {folder} is a file. Name a folder.")
        if (folder / MANIFEST).exists():
            try:
                read_versioned(folder / MANIFEST)
            except CorruptRecordError:
                if not (folder / INDEX).exists():  # some other program's manifest
                    raise

    @contextmanager
    def locked(self) -> Iterator[None]:
        lock = FileLock(self.folder / ".lock", timeout=0)
        try:
            (self.folder / RUNS).mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"Another depthsep is running in {self.folder}. Wait for it, or use another --out."
            ) from None
        except (PermissionError, NotADirectoryError, FileNotFoundError) as error:
            raise InputError(f"--out: cannot write to {self.folder}: {error.strerror}.") from None
        try:
            for leftover in (self.folder / RUNS).glob(".*.partial"):
                leftover.unlink()
            yield
        finally:
            lock.release()

    def get(self, key: str) -> Json | None:
        """A finished result. Failed and damaged runs do not count, so they run again."""
        try:
            record = read_record(self.folder, key)
        except CorruptRecordError:
            self.damaged.append(str(record_path(self.folder, key)))
            return None
        if record is None or record["result"]["status"] == "failed":
            return None
        result: Json = record["result"]
        if "weights" in record and record["weights"] != self._weights_checksum(key):
            self.damaged.append(str(record_path(self.folder, key, ".safetensors")))
            return None
        return result

    def _weights_checksum(self, key: str) -> str | None:
        path = record_path(self.folder, key, ".safetensors")
        return checksum({"bytes": path.read_bytes().hex()}) if path.exists() else None

    def put(self, spec: Spec, result: Result, node: str | None) -> Json:
        key = spec.key
        fields: Json = asdict(result) | {"node": node}
        record = {
            "format_version": FORMAT_VERSION,
            "key": key,
            "spec": spec.model_dump(mode="json"),
            "result": fields,
        }
        if weights := fields.pop("weights", None):
            write_atomically(record_path(self.folder, key, ".safetensors"), weights)
            record["weights"] = self._weights_checksum(key)
        record["checksum"] = checksum(record)
        write_atomically(record_path(self.folder, key), json.dumps(record).encode())
        return fields

    def start_index(self, entries: list[Json]) -> None:
        """Say which runs make up this study. Records of other configs stay, unlisted."""
        write_atomically(self.folder / INDEX, _lines(entries))

    def extend_index(self, entries: list[Json]) -> None:
        with (self.folder / INDEX).open("ab") as file:
            file.write(_lines(entries))
