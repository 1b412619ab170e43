"""The index: a line for each run of a study, with the run's key and its place in the tables."""

import json
from pathlib import Path

from analysis.store.files import INDEX, CorruptRecordError, Json, record_path, records_folder
from analysis.store.schema import DEFAULT_LABELS, PLACE
from trainables.words import counted, series

_REBUILD = "Run the study's command again to rebuild it; no finished run is lost."


def as_lines(entries: list[Json]) -> bytes:
    return "".join(json.dumps(entry) + "\n" for entry in entries).encode()


def _entry(line: bytes) -> Json:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        raise ValueError("is not JSON") from None
    if not isinstance(entry, dict) or str(entry.get("table")) not in PLACE:
        raise ValueError("names no table")
    needed = [name for name in ("key", *PLACE[entry["table"]]) if name not in DEFAULT_LABELS]
    if absent := [name for name in needed if entry.get(name) is None]:
        raise ValueError(f"lacks {series(absent)}")
    if not (isinstance(entry["key"], str) and entry["key"].isalnum()):
        raise ValueError("has no valid key")
    return entry


def read_index(folder: Path) -> list[Json]:
    """The runs of the folder's current study. A last line cut short by a crash is left out."""
    path = folder / INDEX
    if not path.is_file():
        raise CorruptRecordError(f"{path} is missing. {_REBUILD}")
    entries = []
    for number, line in enumerate(path.read_bytes().split(b"\n")[:-1], 1):
        try:
            entries.append(_entry(line))
        except ValueError as fault:
            raise CorruptRecordError(
                f"{path} is damaged: line {number} {fault}. {_REBUILD}"
            ) from None
    return entries


def check_whole(folder: Path, entries: list[Json], manifest: Json) -> None:
    """Refuse an index that has lost lines."""
    expected = manifest.get("indexed_runs", 0)
    if len(entries) < manifest["planned_runs"]:
        # An unfinished study always lists a run that has no record yet.
        records = records_folder(folder)
        all_stored = all(record_path(records, entry["key"]).exists() for entry in entries)
        if all_stored and len(read_index(folder)) == len(entries):  # and it has not just grown
            expected = manifest["planned_runs"]
    if len(entries) < expected:
        raise CorruptRecordError(
            f"{folder / INDEX} is truncated: it lists {counted(len(entries), 'run')} of "
            f"{expected:,}. {_REBUILD}"
        )
