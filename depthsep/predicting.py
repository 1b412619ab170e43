"""`depthsep predict`: a saved network applied to raw rows."""

import logging
from pathlib import Path

from analysis.errors import InputError
from analysis.formats import to_csv
from analysis.store.files import EARLIER, INDEX, MODEL_FILES, RUNS, SOURCES, TUNE, write_atomically
from analysis.words import counted
from depthsep.saved_model import load_model
from study.tabular.new_rows import read_new_rows
from study.tabular.options import ReadOptions

log = logging.getLogger("depthsep")

_STORED_NAMES = (*MODEL_FILES, RUNS, SOURCES, EARLIER, TUNE, "tables", "figures")
_STORED_SUFFIXES = (".json", ".jsonl", ".parquet", ".safetensors", ".md", ".html")


def _holds_predictions(path: Path) -> bool:
    with path.open("rb") as file:
        return file.readline(100).startswith((b"prediction\n", b"prediction,probability_"))


def _belongs_to_store(out: Path, folder: Path) -> bool:
    """In a results folder, predictions may only go to a new file or replace earlier ones."""
    if not out.is_relative_to(folder):
        return False
    top = Path(out.relative_to(folder).parts[0].lower())
    reserved = top.name in _STORED_NAMES or top.suffix in _STORED_SUFFIXES or top.name[0] == "."
    return reserved or (out.exists() and not _holds_predictions(out))


def _check_out(out: Path, folder: Path, path: Path) -> None:
    real = out.resolve()
    is_input = real.is_relative_to(path.resolve()) or (
        out.exists() and path.exists() and out.samefile(path)
    )
    if out.is_dir() or is_input:
        raise InputError(f"--out: {out} is a folder or the input itself. Name a new file.")
    others = [parent for parent in real.parents[:2] if (parent / INDEX).exists()]
    for results in (folder.resolve(), *others):
        if _belongs_to_store(real, results):
            raise InputError(
                f"--out: {out} is one of the files of the results folder {results}. Name a new "
                "file, such as predictions.csv."
            )


def _write(out: Path, content: bytes) -> None:
    try:
        if out.exists() and not out.is_file():  # a pipe or a device cannot be replaced
            out.write_bytes(content)
        else:
            out.resolve().parent.mkdir(parents=True, exist_ok=True)
            write_atomically(out.resolve(), content)
    except OSError as error:
        raise InputError(f"--out: cannot write {out}: {error.strerror}.") from None


def predict_file(folder: Path, path: Path, options: ReadOptions, out: Path) -> None:
    """Write one row of predictions to `out` for each row of the table at `path`."""
    model = load_model(folder)
    _check_out(out, folder, path)
    rows = read_new_rows(path, options, model.encoder)
    log.info("Read %s as %s.", path.name, rows.description)
    for warning in rows.warnings:
        log.warning("%s", warning)
    _write(out, to_csv(model.predictions(rows.frame)).encode())
    log.info("Wrote %s to %s.", counted(len(rows.frame), "prediction"), out)
