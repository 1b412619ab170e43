"""Writing the one file that `predict` or `export` makes, without harming an input or a result."""

from collections.abc import Callable
from pathlib import Path

from analysis.report.ownership import IN_EVERY_REPORT, REPORT_FOLDERS
from analysis.store.files import EARLIER, INDEX, MODEL_FILES, RUNS, SOURCES, TUNE
from trainables.errors import InputError
from trainables.paths import write_atomically

_STORED_NAMES = (*MODEL_FILES, RUNS, SOURCES, EARLIER, TUNE, *REPORT_FOLDERS, *IN_EVERY_REPORT)
_STORED_SUFFIXES = (".json", ".jsonl", ".parquet", ".safetensors", ".md", ".html")

Recogniser = Callable[[bytes], bool]
"""A recogniser tells from a file's first line whether the same command wrote it."""


def _belongs_to_store(out: Path, folder: Path) -> bool:
    if not out.is_relative_to(folder):
        return False
    top = Path(out.relative_to(folder).parts[0].lower())
    return top.name in _STORED_NAMES or top.suffix in _STORED_SUFFIXES or top.name[0] == "."


def _holds_something_else(out: Path, is_earlier_output: Recogniser) -> bool:
    if not out.is_file():
        return False
    with out.open("rb") as file:
        first_line = file.readline(1_000_000)
    return bool(first_line) and not is_earlier_output(first_line)


def check_out(
    out: Path, folder: Path | None, is_earlier_output: Recogniser, example: str, force: bool
) -> None:
    """`folder` holds the model, and `example` is a name that would do."""
    if out.is_dir():
        raise InputError(f"--out: {out} is a folder. Name a new file, such as {example}.")
    real = out.resolve()
    others = [parent for parent in real.parents[:2] if (parent / INDEX).exists()]
    for results in [folder.resolve(), *others] if folder else others:
        if _belongs_to_store(real, results):
            raise InputError(
                f"--out: {out} is one of the files of the results folder {results}. Name a new "
                f"file, such as {example}."
            )
    if not force and _holds_something_else(out, is_earlier_output):
        raise InputError(
            f"--out: {out} exists, and this command did not write it. Name a new file, or use "
            "--force to replace it."
        )


def write_out(out: Path, content: bytes) -> None:
    try:
        if out.exists() and not out.is_file():  # a pipe or a device cannot be replaced
            out.write_bytes(content)
        else:
            out.resolve().parent.mkdir(parents=True, exist_ok=True)
            write_atomically(out.resolve(), content)
    except OSError as error:
        raise InputError(f"--out: cannot write {out}: {error.strerror}.") from None
