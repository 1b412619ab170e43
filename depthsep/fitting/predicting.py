"""`depthsep predict`: a saved network applied to raw rows."""

import logging
import re
from pathlib import Path

from analysis.formats import to_csv
from depthsep.fitting.exporting.fidelity import check_int8_rows, check_precision
from depthsep.fitting.int8.model import Int8Model
from depthsep.fitting.outputs import check_out, write_out
from depthsep.fitting.saved_model import load_model
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions
from trainables.errors import InputError
from trainables.paths import user_path
from trainables.words import counted

log = logging.getLogger("depthsep")


def _holds_predictions(first_line: bytes) -> bool:
    header = rb'prediction(,probability_[^,"\n]*|,"probability_([^"]|"")*")*\n'
    return re.fullmatch(header, first_line) is not None


def _check_out(out: Path, folder: Path, path: Path, force: bool) -> None:
    same_file = out.exists() and path.exists() and out.samefile(path)
    if same_file or out.resolve().is_relative_to(path.resolve()):
        raise InputError(f"--out: {out} is the input itself. Name a new file.")
    check_out(out, folder, _holds_predictions, "predictions.csv", force)


def predict_file(
    folder: Path,
    path: Path,
    options: ReadOptions,
    out: Path,
    force: bool = False,
    precision: str = "double",
) -> None:
    """Write one row of predictions to `out` for each row of the table at `path`."""
    if precision not in ("double", "int8"):
        raise InputError(f"--precision: {precision!r} must be double or int8.")
    folder, path, out = map(user_path, (folder, path, out))
    model = load_model(folder)
    _check_out(out, folder, path, force)
    rows = read_new_rows(path, options, model.encoder)
    log.info("Read %s as %s.", path.name, rows.description)
    for warning in rows.warnings:
        log.warning("%s", warning)
    if precision == "int8":
        log.info("%s", check_precision(model, precision))
        check_int8_rows(model, rows.frame)
    predictor = Int8Model(model) if precision == "int8" else model
    write_out(out, to_csv(predictor.predict_typed(rows.frame)).encode())
    log.info("Wrote %s to %s.", counted(len(rows.frame), "prediction"), out)
