"""Saving a report's figures, in parallel."""

import base64
import logging
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path

import matplotlib as mpl
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from PIL import Image

from analysis.environment import environment
from analysis.figures.style import STYLE
from analysis.figures.text import missing_characters
from analysis.store.files import Json

Drawings = dict[Path, partial[Figure]]
"""How to draw each figure, by its path without a suffix."""

_DPI, _SCREEN_DPI = 200, 130
_FIGURES_A_PROCESS = 4  # fewer would not repay its start


def _save(stem: Path, draw: partial[Figure]) -> str:
    """Return the characters that it shows as boxes."""
    for library in ("matplotlib.font_manager", "fontTools"):
        logging.getLogger(library).setLevel(logging.ERROR)
    figure = draw()
    # matplotlib warns of each character that no font has, and the report does so once.
    with mpl.rc_context(STYLE), warnings.catch_warnings(action="ignore"):
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine("none")  # the layout is done
        figure.savefig(stem.with_suffix(".pdf"), dpi=300, metadata={"CreationDate": None})
        figure.savefig(stem.with_suffix(".png"), dpi=_DPI)
        return missing_characters(figure)


def _for_a_page(path: Path, boxes: str) -> Json:
    with Image.open(path) as image:
        width = round(image.width / _DPI * _SCREEN_DPI)
    return {"png": base64.b64encode(path.read_bytes()).decode(), "width": width, "boxes": boxes}


def save_figures(drawings: Drawings, cores: int) -> dict[str, Json]:
    """Write each figure as PNG and PDF, and return what a page needs of it, by its name."""
    processes = max(1, min(cores, len(drawings) // _FIGURES_A_PROCESS))
    # A user's file, such as analysis.py, must not hide a package from the new processes.
    pool = Parallel(processes, initializer=import_module, initargs=["depthsep"])
    with environment({"PYTHONSAFEPATH": "1"}):
        missing = pool(delayed(_save)(stem, draw) for stem, draw in drawings.items())
    return {
        stem.name: _for_a_page(stem.with_suffix(".png"), boxes)
        for stem, boxes in zip(drawings, missing, strict=True)
    }
