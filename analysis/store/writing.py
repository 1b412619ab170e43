"""Writing a results folder so that a crash at any moment loses nothing finished."""

import json
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from analysis.interrupts import untidy
from analysis.store.config_file import write_config
from analysis.store.files import (
    FORMAT_VERSION,
    INDEX,
    LOCK,
    MANIFEST,
    RUNS,
    UNDECIDED,
    WEIGHTS,
    CorruptRecordError,
    Json,
    checksum,
    read_record,
    read_weights,
    record_path,
    source_path,
    weights_checksum,
    weights_path,
    write_json,
)
from analysis.store.index import as_lines
from trainables.errors import FolderError
from trainables.paths import write_atomically
from trainables.results import UNFINISHED

log = logging.getLogger("depthsep")

_WORTH_A_SYNC = 0.05
"""A run of fewer seconds is not worth a wait for the disk. If its files are torn, it runs again."""
_TORN_RECORD = re.compile(r"\.[0-9a-f]{24}\.(json|safetensors|undecided)\.partial")


class Store:
    def __init__(
        self, folder: Path, listing: Path | None = None, config: Path | None = None
    ) -> None:
        self.folder = folder.absolute()
        self.listing = listing or self.folder
        """The folder of the manifest and the index. In a draft, they displace no other study."""
        self.config = config
        """The config file that is being run."""
        self._indexed = 0

    def _acquire(self, lock: BaseFileLock) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise FolderError(
                f"Another depthsep is running in {self.folder}. Wait for it, or use another --out."
            ) from None
        except OSError as error:
            raise FolderError(f"--out: cannot write to {self.folder}: {error.strerror}.") from None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other commands out. If the body writes nothing, no trace is left."""
        lock = FileLock(self.folder / LOCK, timeout=0)
        new = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
        had_lock_file = (self.folder / LOCK).exists()
        self._acquire(lock)
        try:
            untidy.set()
            yield
        finally:
            lock.release()
            if not (had_lock_file or (self.folder / MANIFEST).exists()):
                with suppress(OSError):
                    (self.folder / LOCK).unlink(missing_ok=True)
                    for path in new:
                        path.rmdir()
            untidy.clear()

    def get(self, key: str, with_weights: bool = False) -> Json | None:
        """A finished result. Failed, stopped and damaged runs do not count, so they run again."""
        try:
            record = read_record(self.folder, key)
            if record is None or record["result"]["status"] in UNFINISHED:
                return None
            weights = read_weights(self.folder, record)
        except CorruptRecordError as error:
            log.warning("%s That run will be repeated.", error)
            return None
        result: Json = record["result"]
        if with_weights and weights is None and result["status"] == "ok":
            return None
        return result

    def put(
        self, key: str, spec: Json, result: Json, weights: bytes | None, undecided: bool = False
    ) -> None:
        """Store a run. Weights that are `undecided` wait for `decide_weights`."""
        record = {"format_version": FORMAT_VERSION, "key": key, "spec": spec, "result": result}
        sync = (result.get("seconds") or 0) >= _WORTH_A_SYNC
        if weights is not None:  # first, so that a kill leaves no record without them
            new = record_path(self.folder, key, UNDECIDED if undecided else WEIGHTS)
            write_atomically(weights_path(self.folder, key) or new, weights, sync)
            record["weights"] = weights_checksum(weights)
        record["checksum"] = checksum(record)
        write_atomically(record_path(self.folder, key), json.dumps(record).encode(), sync)

    def undecided_bytes(self, key: str) -> int:
        path = record_path(self.folder, key, UNDECIDED)
        return path.stat().st_size if path.exists() else 0

    def decide_weights(self, key: str, keep: bool) -> None:
        """Keep undecided weights for good, or drop them. Weights that were kept once stay."""
        path = record_path(self.folder, key, UNDECIDED)
        if not keep:
            path.unlink(missing_ok=True)
        elif path.exists():
            path.replace(path.with_suffix(WEIGHTS))

    def put_source(self, digest: str, packed: bytes) -> None:
        """Keep a task's code or a table's rows, so that its runs can be trained again."""
        path = source_path(self.folder, digest)
        if not path.exists() or path.read_bytes() != packed:
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, packed)

    def put_code(self, place: str, code: bytes) -> None:
        """Keep a Python file that the config names. A copy that is there may have been edited."""
        path = self.folder / place
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            write_atomically(path, code)

    def begin(self, manifest: Json, entries: list[Json]) -> None:
        """Say which runs make up this study. Records of other studies stay, unlisted."""
        self._indexed = len(entries)
        if self.listing == self.folder:
            write_config(self.folder, manifest, self.config)
        self.write_manifest(manifest)  # before the rest, as it marks the folder as ours
        write_atomically(self.listing / INDEX, as_lines(entries))
        (self.folder / RUNS).mkdir(exist_ok=True)
        for leftover in (self.folder / RUNS).glob(".*.partial"):
            if _TORN_RECORD.fullmatch(leftover.name):
                leftover.unlink()

    def extend_index(self, entries: list[Json]) -> None:
        with (self.listing / INDEX).open("ab") as file:
            file.write(as_lines(entries))
        self._indexed += len(entries)

    def write_manifest(self, manifest: Json) -> None:
        stamp = {"format_version": FORMAT_VERSION, "indexed_runs": self._indexed}
        write_json(self.listing / MANIFEST, stamp | manifest)
