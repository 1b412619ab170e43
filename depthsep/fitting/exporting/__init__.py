"""`depthsep export`: a saved network with its preprocessing, as a C header or an ONNX graph."""

import logging
from os import PathLike
from typing import Any

from depthsep.fitting.exporting import costs
from depthsep.fitting.exporting.c_header import c_header
from depthsep.fitting.exporting.fidelity import check_precision
from depthsep.fitting.outputs import check_out, write_out
from depthsep.fitting.saved_model import SavedModel, load_model
from trainables.errors import InputError
from trainables.paths import user_path
from trainables.shortages import naming_shortages
from trainables.words import series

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

    docs/how-to/export.md says how to call each. Its arithmetic is first compared with `predict`.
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
    agreement = check_precision(model, precision)
    if format == "c":
        content = c_header(model, out.stem, precision).encode()
    else:
        from depthsep.fitting.exporting.onnx_graph import onnx_model  # onnx is slow to import

        content = onnx_model(model, precision == "float").SerializeToString()
    lost = [costs.score_lost(model)] if precision == "int8" else []
    write_out(out, content)
    log.info("%s", " ".join([f"Wrote {out}.", costs.size(model, precision), agreement, *lost]))
