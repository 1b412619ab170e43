"""`depthsep export`: a saved network with its preprocessing, as a C header or an ONNX graph."""

import logging
from os import PathLike
from pathlib import Path

from analysis.errors import InputError
from analysis.words import counted
from depthsep.exporting.c_header import c_header
from depthsep.outputs import check_out, write_out
from depthsep.saved_model import load_model

log = logging.getLogger("depthsep")

_EXAMPLES = {"c": "model.h", "onnx": "model.onnx"}


def _is_an_export(first_line: bytes) -> bool:
    """Both formats name their maker at once."""
    return first_line.startswith((b"/* Made by depthsep:", b"\x08\x08\x12\x08depthsep"))


def export(
    folder: str | PathLike[str], format: str, out: str | PathLike[str], *, force: bool = False
) -> None:
    """Write the network that `fit` saved as one file that takes raw rows.

    docs/export.md says how to call each. The size and the arithmetic go to the logger "depthsep".

    Args:
        folder: The folder that `fit` wrote.
        format: "c" for a C99 header, or "onnx".
        out: The file to write. The names in a header begin with this file's name.
        force: Replace `out` even if it is not an earlier export.

    Raises:
        InputError: The format is unknown, or `out` is a file that may not be replaced.
        FolderError: The folder holds no model, or a damaged one.

    Example:
        >>> depthsep.export("houses", "c", "houses.h")
    """
    if format not in _EXAMPLES:
        raise InputError(f"--format: {format!r} must be c or onnx.")
    folder, out = Path(folder).expanduser(), Path(out).expanduser()
    model = load_model(folder)
    check_out(out, folder, _is_an_export, _EXAMPLES[format], force)
    if format == "c":
        content = c_header(model, out.stem).encode()
    else:
        from depthsep.exporting.onnx_graph import onnx_model  # onnx is slow to import

        content = onnx_model(model).SerializeToString()
    write_out(out, content)
    log.info(
        f"Wrote {out}. Its {counted(model.params, 'parameter')} take {model.bytes:,} bytes, and a "
        f"row takes {counted(model.multiply_adds, 'multiply-add')}."
    )
