"""Which files of a folder depthsep may replace.

A report's file is ours if the folder's record holds its checksum. So a file that the user put
there is theirs, whatever its name, and so is one that they edited.
"""

import hashlib
import logging
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from analysis.store.files import (
    EARLIER,
    FORMAT_VERSION,
    INDEX,
    LOCK,
    MANIFEST,
    MODEL_FILES,
    RUNS,
    SOURCES,
    WRITTEN,
    CorruptRecordError,
    read_manifest,
    read_record,
    read_versioned,
    write_json,
)
from analysis.store.history import has_our_model, next_numbered
from analysis.store.migration import OLD_LISTING, OLD_MARK, old_report_files
from trainables.errors import FolderError
from trainables.paths import write_atomically
from trainables.words import series

log = logging.getLogger("depthsep")

Record = dict[str, list[str]]
"""The checksums that each file may have, by its path. It has two while it is being replaced."""

REPORT_FOLDERS = ("tables", "figures")
IN_EVERY_REPORT = (
    "report.html",
    "report.md",
    "grid.csv",
    "grid.parquet",
    "path.csv",
    "path.parquet",
)
"""A user's file of such a name is refused before any training. The others are known only after."""

_MOST_NAMED = 8


def _checksum(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16] if path.is_file() else None


def _existing(folder: Path, names: Iterable[str]) -> list[str]:
    return [name for name in names if (folder / name).is_symlink() or (folder / name).exists()]


def _holds_a_record(folder: Path) -> bool:
    for path in (folder / RUNS).glob("*.json"):
        with suppress(CorruptRecordError):
            return read_record(folder, path.stem) is not None
    return False


def holds_a_study(folder: Path) -> bool:
    if (folder / MANIFEST).exists():
        # If it is damaged or another program's, the records will tell.
        with suppress(CorruptRecordError):
            return bool(read_manifest(folder))
    return _holds_a_record(folder)


def _stays_inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts


def _read_record(folder: Path) -> Record:
    path = folder / WRITTEN
    if not path.exists():
        return {}
    with suppress(CorruptRecordError):
        files = read_versioned(path).get("checksums")
        if isinstance(files, dict) and all(isinstance(sums, list) for sums in files.values()):
            return {name: sums for name, sums in files.items() if _stays_inside(name)}
    raise FolderError(f"{path} is damaged, or depthsep did not write it. Move it away.")


def _write_record(folder: Path, record: Record) -> None:
    write_json(folder / WRITTEN, {"format_version": FORMAT_VERSION, "checksums": record})


def _unrecorded_report(folder: Path) -> Record:
    names = old_report_files(folder, has_record=(folder / WRITTEN).exists())
    if not (names and ((folder / OLD_MARK).exists() or holds_a_study(folder))):
        return {}
    return {name: [found] for name in names if (found := _checksum(folder / name))}


def our_files(folder: Path) -> Record:
    """The files of the folder's report that are as depthsep wrote them."""
    record = _read_record(folder) | _unrecorded_report(folder)
    found = {name: _checksum(folder / name) for name in record}
    return {name: [now] for name, now in found.items() if now and now in record[name]}


def _refuse(folder: Path, names: list[str], remedy: str) -> None:
    if names:
        more = [f"{len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else []
        raise FolderError(
            f"{folder} holds {series([*names[:_MOST_NAMED], *more])}, which depthsep did not "
            f"write as it is now, and would replace. Move {'them' if names[1:] else 'it'} away, "
            f"{remedy}."
        )


def _in_the_way(folder: Path, ours: Record, writes_model: bool) -> list[str]:
    found = [name for name in _existing(folder, IN_EVERY_REPORT) if name not in ours]
    if not holds_a_study(folder):
        found += _existing(folder, [MANIFEST, INDEX])
    if (folder / LOCK).exists() and (folder / LOCK).stat().st_size:
        found.append(LOCK)
    directories = _existing(folder, [RUNS, SOURCES, EARLIER, *REPORT_FOLDERS])
    found += [name for name in directories if not (folder / name).is_dir()]
    if writes_model and not has_our_model(folder):
        found += _existing(folder, MODEL_FILES)
    return found


def check_writable(folder: Path, inputs: Iterable[Path], writes_model: bool) -> None:
    """Refuse a folder in which a study would replace a user's file, or one of its own inputs."""
    if folder.exists() and not folder.is_dir():
        raise FolderError(f"--out: {folder} is a file. Name a folder.")
    ours = our_files(folder)
    _refuse(folder, _in_the_way(folder, ours, writes_model), "or use another folder")
    names = [*ours, MANIFEST, INDEX, *(MODEL_FILES if has_our_model(folder) else ())]
    replaced = [folder / name for name in names if (folder / name).exists()]
    for path in inputs:
        if any(map(path.samefile, replaced)):
            raise FolderError(
                f"--out: {path} is an input, and the results in {folder} would replace it. "
                "Use another folder."
            )


def _keep_unrecorded_report(folder: Path) -> None:
    """Without checksums, nothing tells whether the user has edited it."""
    if names := _unrecorded_report(folder):
        kept = next_numbered(folder / EARLIER / "reports")
        for name in names:
            (kept / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, kept / name)
        log.info("The report that %s held is kept in %s, in case you edited it.", folder, kept)


def publish(draft: Path, folder: Path) -> None:
    """Make the files of `draft` the folder's report, and remove the rest of the last one.

    The record is written first, so that a kill at any moment leaves only files that it knows.
    """
    ours = our_files(folder)
    names = sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*"))
    new = {name: [found] for name in names if (found := _checksum(draft / name))}
    changed = [name for name in new if [_checksum(folder / name)] != new[name]]
    theirs = [name for name in _existing(folder, changed) if name not in ours]
    _refuse(folder, theirs, "and run the command again: no finished run is repeated")
    _keep_unrecorded_report(folder)
    _write_record(folder, {name: ours.get(name, []) + new.get(name, []) for name in ours | new})
    if _unrecorded_report(folder):
        for name in (OLD_LISTING, OLD_MARK):
            (folder / name).unlink(missing_ok=True)
    for name in changed:
        (folder / name).parent.mkdir(exist_ok=True)
        write_atomically(folder / name, (draft / name).read_bytes())
    for name in ours.keys() - new.keys():
        (folder / name).unlink()
    _write_record(folder, new)
