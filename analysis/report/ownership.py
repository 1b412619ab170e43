"""Which files of a folder depthsep may replace.

A folder is ours if it holds our manifest, a record of ours, or our report on other folders. In any
other, no file is touched.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from analysis.errors import FolderError
from analysis.store.files import (
    INDEX,
    LOCK,
    MANIFEST,
    MODEL_FILES,
    RUNS,
    CorruptRecordError,
    read_manifest,
    read_record,
)
from analysis.store.history import has_our_model
from analysis.words import series

LISTING = ".written"
"""This file lists the tables and figures of the last report."""
SOURCES = ".reported-from"
"""This file lists the results folders behind a report that stands in a folder of its own."""

_STUDY_FILES = (
    MANIFEST,
    INDEX,
    LISTING,
    "report.html",
    "report.md",
    "grid.csv",
    "grid.parquet",
    "path.csv",
    "path.parquet",
)
_SUFFIXES = {"tables": (".csv", ".md", ".tex"), "figures": (".png", ".pdf")}
_OTHER_NAMES = (
    "chosen_networks",
    "errors",
    "leads",
    "missing",
    "no_reverse",
    "recommendation",
    "surviving_claims",
    "candidates",
    "confusion",
    "importance",
    "precision_recall",
    "residuals",
    "thresholds",
    "score_by_size",
)
"""These tables and figures are not named after a public function."""


def report_files(folder: Path) -> list[Path]:
    """The files in tables/ and figures/ that have a name which a report might write."""
    found = [
        path
        for directory, suffixes in _SUFFIXES.items()
        for path in sorted(folder.glob(f"{directory}/*"))
        if path.suffix in suffixes
    ]
    if not found:
        return []

    from analysis import figures, tables  # slow to import, and seldom needed

    names = (*tables.__all__, *figures.__all__, *_OTHER_NAMES)
    return [path for path in found if path.stem.rstrip("_0123456789") in names]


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


def _existing(folder: Path, names: Iterable[str]) -> list[Path]:
    return [folder / name for name in names if (folder / name).exists()]


def _lies_elsewhere_and_is_not_ours(path: Path) -> bool:
    """tables/ or figures/ may be a link to a folder of the user's, which a report then marks."""
    return path.parent.is_symlink() and not (path.parent / LISTING).exists()


def _others_files(folder: Path, writes_model: bool) -> list[Path]:
    found = []
    only_a_report = (folder / SOURCES).exists() and not (folder / MANIFEST).exists()
    if not (only_a_report or holds_a_study(folder)):
        found += _existing(folder, _STUDY_FILES) + report_files(folder)
        found += [path for path in _existing(folder, [LOCK]) if path.stat().st_size]
    found += [path for path in _existing(folder, [RUNS, *_SUFFIXES]) if not path.is_dir()]
    found += [path for path in report_files(folder) if _lies_elsewhere_and_is_not_ours(path)]
    if writes_model and not has_our_model(folder):
        found += _existing(folder, MODEL_FILES)
    return found


def _is_replaced(path: Path, folder: Path) -> bool:
    path, folder = path.resolve(), folder.resolve()
    if path.parent.parent == folder and path.parent.name in _SUFFIXES:
        return path in report_files(folder)
    ours = (*_STUDY_FILES, *MODEL_FILES) if has_our_model(folder) else _STUDY_FILES
    return any(map(path.samefile, _existing(folder, ours)))


def check_writable(folder: Path, inputs: Iterable[Path], writes_model: bool) -> None:
    """Refuse a folder in which a study would replace a user's file, or one of its own inputs."""
    if folder.exists() and not folder.is_dir():
        raise FolderError(f"--out: {folder} is a file. Name a folder.")
    if at_risk := _others_files(folder, writes_model):
        names = series(path.relative_to(folder).as_posix() for path in at_risk[:8])
        raise FolderError(
            f"--out: {folder} holds {names}, which depthsep did not write and would replace. "
            "Use another folder."
        )
    for path in inputs:
        if _is_replaced(path, folder):
            raise FolderError(
                f"--out: {path} is an input, and the results in {folder} would replace it. "
                "Use another folder."
            )
