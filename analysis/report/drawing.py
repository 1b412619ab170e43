"""Saving a report's figures, in parallel."""

import base64
import logging
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed
from matplotlib import style
from matplotlib.figure import Figure
from PIL import Image

from analysis.environment import environment
from analysis.figures.text import missing_characters
from analysis.store.files import Json

Drawings = dict[Path, partial[Figure]]
"""How to draw each figure, by its path without a suffix."""

_DPI, _SCREEN_DPI = 200, 130
_MOST_PROCESSES = 4
_LOOK = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "legend.frameon": False,
}


def report_look() -> AbstractContextManager[None]:
    """A report looks the same whatever the user's rcParams are."""
    return style.context(["default", _LOOK])


def _save(stem: Path, draw: partial[Figure]) -> str:
    """Return the characters that it shows as boxes."""
    for library in ("matplotlib.font_manager", "fontTools"):
        logging.getLogger(library).setLevel(logging.ERROR)
    # matplotlib warns of each character that no font has, and the report does so once.
    with report_look(), warnings.catch_warnings(action="ignore"):
        figure = draw()
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)  # or each file would first be drawn once more, unseen
        figure.savefig(stem.with_suffix(".pdf"), dpi=300, metadata={"CreationDate": None})
        figure.savefig(stem.with_suffix(".png"), dpi=_DPI)
        return missing_characters(figure)


def _for_a_page(path: Path, boxes: str) -> Json:
    with Image.open(path) as image:
        width = round(image.width / _DPI * _SCREEN_DPI)
    return {"png": base64.b64encode(path.read_bytes()).decode(), "width": width, "boxes": boxes}


def _in_parallel(calls: Iterable[Any], cores: int) -> Iterator[Any]:
    """The calls begin at once. joblib keeps its processes for the next."""
    processes = min(cores, _MOST_PROCESSES)
    pool = Parallel(
        processes, return_as="generator", initializer=import_module, initargs=["depthsep"]
    )
    # A user's file, such as analysis.py, must not hide a package from the new processes.
    with environment({"PYTHONSAFEPATH": "1"}):
        results: Iterator[Any] = pool(calls)
    return results


def _ready() -> None:
    """To call this, a process must import this module, and with it matplotlib."""


@contextmanager
def processes_starting(cores: int) -> Iterator[None]:
    """Have the processes of `save_figures` start while the body runs."""
    starting = _in_parallel([delayed(_ready)() for _ in range(cores)], cores)
    try:
        yield
    finally:
        list(starting)


def save_figures(drawings: Drawings, cores: int) -> dict[str, Json]:
    """Write each figure as PNG and PDF, and return what a page needs of it, by its name."""
    missing = list(_in_parallel([delayed(_save)(*each) for each in drawings.items()], cores))
    return {
        stem.name: _for_a_page(stem.with_suffix(".png"), boxes)
        for stem, boxes in zip(drawings, missing, strict=True)
    }
