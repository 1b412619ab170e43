"""Saving a report's figures: in parallel, and only those that have changed."""

import base64
import hashlib
import io
import logging
import warnings
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import matplotlib as mpl
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from PIL import Image

from analysis.environment import environment
from analysis.figures.style import STYLE
from analysis.figures.text import missing_characters
from analysis.store.files import Json
from trainables.paths import write_atomically

Drawings = dict[Path, partial[Figure]]
"""How to draw each figure, by its path without a suffix."""

_DPI, _SCREEN_DPI = 200, 130
_FIGURES_A_PROCESS = 4  # fewer would not repay its start
_STAMP, _BOXES = "Drawn from", "Missing characters"


@cache
def _code() -> bytes:
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return b"".join([mpl.__version__.encode(), *(path.read_bytes() for path in sources)])


def _fingerprint(draw: partial[Figure]) -> str:
    hasher = hashlib.sha256(_code())
    for data in draw.args:
        if isinstance(data, pd.DataFrame):
            hasher.update(pd.util.hash_pandas_object(data, index=False).to_numpy().tobytes())
        else:
            hasher.update(ascii(data).encode())
    return hasher.hexdigest()


def _is_current(stem: Path, draw: partial[Figure]) -> bool:
    try:
        with Image.open(stem.with_suffix(".png")) as image:
            image.verify()
            # One with boxes is drawn again, as a font may have been installed since.
            same = image.info.get(_STAMP) == _fingerprint(draw) and not image.info.get(_BOXES)
            return same and stem.with_suffix(".pdf").exists()
    except (OSError, SyntaxError):  # how Pillow reports a damaged file
        return False


def _write(figure: Figure, stem: Path, kind: str, **settings: Any) -> None:
    content = io.BytesIO()
    figure.savefig(content, format=kind, **settings)
    write_atomically(stem.with_suffix(f".{kind}"), content.getvalue())


def _save(stem: Path, draw: partial[Figure]) -> None:
    for library in ("matplotlib.font_manager", "fontTools"):
        logging.getLogger(library).setLevel(logging.ERROR)
    figure = draw()
    # matplotlib warns of each character that no font has, and the report does so once.
    with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine("none")  # the layout is done
        _write(figure, stem, "pdf", dpi=300, metadata={"CreationDate": None})
        # Last, as its stamp vouches for both.
        notes = {_STAMP: _fingerprint(draw), _BOXES: missing_characters(figure)}
        _write(figure, stem, "png", dpi=_DPI, metadata=notes)


def _for_a_page(path: Path) -> Json:
    with Image.open(path) as image:
        width, boxes = round(image.width / _DPI * _SCREEN_DPI), image.info.get(_BOXES, "")
    return {"png": base64.b64encode(path.read_bytes()).decode(), "width": width, "boxes": boxes}


def save_figures(drawings: Drawings, cores: int) -> dict[str, Json]:
    """Write each figure as PNG and PDF, and return what a page needs of it, by its name."""
    changed = {stem: draw for stem, draw in drawings.items() if not _is_current(stem, draw)}
    processes = max(1, min(cores, len(changed) // _FIGURES_A_PROCESS))
    # A user's file, such as analysis.py, must not hide a package from the new processes.
    pool = Parallel(processes, initializer=import_module, initargs=["depthsep"])
    with environment({"PYTHONSAFEPATH": "1"}):
        pool(delayed(_save)(stem, draw) for stem, draw in changed.items())
    return {stem.name: _for_a_page(stem.with_suffix(".png")) for stem in drawings}
