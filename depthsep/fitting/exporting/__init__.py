"""`depthsep export`: a saved network with its preprocessing, as a C header or an ONNX graph."""

import logging
from os import PathLike
from typing import Any

from analysis.store.files import read_versioned
from depthsep.fitting.exporting.c_header import c_header
from depthsep.fitting.exporting.fidelity import check_precision
from depthsep.fitting.held_out import HeldOut
from depthsep.fitting.int8 import footprint
from depthsep.fitting.int8.model import in_int8
from depthsep.fitting.metrics import shown
from depthsep.fitting.outputs import check_out, write_out
from depthsep.fitting.saved_model import SavedModel, load_model
from trainables.errors import InputError
from trainables.paths import user_path
from trainables.shortages import naming_shortages
from trainables.words import counted, metric_name, number, series

log = logging.getLogger("depthsep")

_EXAMPLES = {"c": "model.h", "onnx": "model.onnx"}
_PRECISIONS = {"c": ("double", "float", "int8"), "onnx": ("double", "float")}


def _is_an_export(first_line: bytes) -> bool:
    """Both formats name their maker at once."""
    return first_line.startswith((b"/* Made by depthsep:", b"\x08\x08\x12\x08depthsep"))


def _model_of(source: Any) -> SavedModel:
    if isinstance(source, str | PathLike):
        return load_model(source)
    model = source._for_export() if hasattr(source, "_for_export") else source
    if not isinstance(model, SavedModel):
        raise InputError(
            f"A {type(source).__name__} cannot be exported. Give a folder that fit wrote, a model "
            "from load_model, or a fitted BudgetRegressor or BudgetClassifier."
        )
    return model


def _size(model: SavedModel, precision: str) -> str:
    parameters = counted(model.params, "parameter")
    work = f"a row takes {counted(model.multiply_adds, 'multiply-add')}"
    if precision != "int8":
        return f"Its {parameters} take {model.bytes:,} bytes, and {work}."
    shape = model.encoder, *model.shape
    return (
        f"On a Cortex-M0 with -Os, its {parameters} and its code take "
        f"{footprint.flash_bytes(*shape):,} bytes of flash (± {footprint.FLASH_MARGIN}) and "
        f"{footprint.stack_bytes(*shape):,} of stack (± {footprint.STACK_MARGIN}), and {work}."
    )


def int8_scores(model: SavedModel, held_out: HeldOut) -> tuple[float, float]:
    """The score in full precision, and in int8."""
    return held_out.score(model), held_out.score(model, in_int8(model, held_out.rows)[1])


def _score_lost(model: SavedModel) -> str:
    unknown = "No held-out rows come with this model, so the score that int8 loses is not known."
    if model.folder is None:
        return unknown
    try:
        held_out = HeldOut.read(model.folder, model.encoder)
    except InputError:  # only model.json and the weights need to have been copied
        return unknown
    metric, (full, rounded) = held_out.metric, int8_scores(model, held_out)
    lost = metric.error(rounded) - metric.error(full)
    facts = read_versioned(model.folder / "model.json")
    is_unseen = facts.get("scored_key", facts["key"]) == facts["key"]
    rows = "the held-out rows" if is_unseen else "the test rows, on which it was trained too,"
    return (
        f"On {rows} its {metric_name(metric.name)} is {shown(rounded, metric.name)}, "
        f"against {shown(full, metric.name)} in full precision: int8 "
        + (f"loses {number(lost)}." if lost > 0 else "loses nothing.")
    )


@naming_shortages()
def export(
    folder: Any,
    format: str,
    out: str | PathLike[str],
    *,
    precision: str = "double",
    force: bool = False,
) -> None:
    """Write a network that `fit` chose as one file that takes raw rows.

    docs/how-to/export.md says how to call each. Floats and int8 are first compared with `predict`.
    The difference and the size go to the logger "depthsep", and for int8 the score that is lost.

    Args:
        folder: The folder that `fit` wrote, a model from `fit` or `load_model`, or a fitted
            `BudgetRegressor` or `BudgetClassifier`.
        format: "c" for a C99 header, or "onnx".
        out: The file to write. The names in a header begin with this file's name.
        precision: "double", "float" or, for C, "int8".
        force: Replace `out` even if it is not an earlier export.

    Raises:
        InputError: The format or precision is unknown, the precision cannot hold the model's data,
            or `out` may not be replaced. Nothing is written.
        FolderError: The folder holds no model, or a damaged one.

    Example:
        >>> depthsep.export("houses", "c", "houses.h", precision="int8")
    """
    if format not in _EXAMPLES:
        raise InputError(f"--format: {format!r} must be c or onnx.")
    if precision not in _PRECISIONS[format]:
        choices = series(_PRECISIONS[format], "or")
        raise InputError(f"--precision: for {format}, {precision!r} must be {choices}.")
    model, out = _model_of(folder), user_path(out)
    check_out(out, model.folder, _is_an_export, _EXAMPLES[format], force)
    notes = [f"Wrote {out}.", _size(model, precision)]
    if precision != "double":
        notes.append(check_precision(model, precision))
    if precision == "int8":
        notes.append(_score_lost(model))
    if format == "c":
        content = c_header(model, out.stem, precision).encode()
    else:
        from depthsep.fitting.exporting.onnx_graph import onnx_model  # onnx is slow to import

        content = onnx_model(model, precision == "float").SerializeToString()
    write_out(out, content)
    log.info("%s", " ".join(notes))
