"""One look for all figures, which yields to whatever the user has set in rcParams."""

import inspect
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter, NullLocator

from analysis.figures.text import escaped
from analysis.labels import label_names, labelled
from analysis.rules import LEARNER
from analysis.store.trials import best_trials
from trainables.words import compact, learner

COLUMN, PAGE = 3.4, 7.0
"""Widths in inches."""
FONT_SIZE = 8.0
GREY = "#666666"

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = {1: "#D55E00", 2: "#0072B2", 4: "#009E73", 8: "#CC79A7", 3: "#E69F00", 6: "#56B4E9"}
_MORE_COLOURS = ("#000000", "#332288", "#999933", "#882255", "#888888")
TASK_COLOURS = ("#000000", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#999933")
"""For a figure that tells targets apart by colour. The first depths' colours are not among them."""
_STARTS: dict[str, tuple[Any, str]] = {
    "random": ("-", "o"),
    "spectral": ("--", "s"),
    "cheap_spectral": ((0, (7, 2)), "D"),
    "construction": (":", "*"),
    "cheap_construction": ((0, (1, 3)), "P"),
    "memoriser": ("-.", "^"),
}
"""The line and the mark of each start."""
_SOLVERS = {"descent": (0.0, "o"), "growth": (-0.45, ">"), "convex": (0.4, "d")}
"""How far each solver's colour is mixed with black (below 0) or white, and its mark."""
_MORE_SOLVERS = ((-0.25, "<"), (0.2, "p"), (-0.65, "h"), (0.55, "X"))
_ARGUMENTS = {
    "figsize": "The width and height in inches. By default it is a column or a page wide.",
    "ax": "Your own axes to draw on, if the rows need only one panel. Their figure is returned.",
}

Look = dict[str, Any]
"""Keywords of matplotlib's `plot`. What has a label is listed in the legend."""

RULE: Look = {"color": GREY, "ls": "-."}
UNDER_FLOOR: Look = {"color": _COLOURS[1], "alpha": 0.13, "lw": 0}

P = ParamSpec("P")


def colour(hidden_layers: int) -> str:
    """Give a depth's colour, which is the same in every figure."""
    return _COLOURS.get(hidden_layers, _MORE_COLOURS[hidden_layers % len(_MORE_COLOURS)])


def thin() -> float:
    """The width of a minor line."""
    return float(mpl.rcParams["lines.linewidth"] * 2 / 3)


def mark(share: float) -> float:
    """The size of a mark that is this share of the usual."""
    return float(mpl.rcParams["lines.markersize"] * share)


def dodge(number: int, count: int) -> float:
    """Where one of several series stands, from -0.5 to 0.5, so that no bar hides another."""
    return (number + 0.5) / count - 0.5


def learner_look(rows: pd.DataFrame, others: Sequence[str] = ()) -> Look:
    """Give one learner its name, colour, line and mark. `others` are the unusual solvers drawn."""
    layers, start, solver = rows[list(LEARNER)].iloc[0]
    unusual = _MORE_SOLVERS[[*others, solver].index(solver) % len(_MORE_SOLVERS)]
    mix, solvers_marker = _SOLVERS.get(solver, unusual)
    line, marker = _STARTS[start]
    return {
        "label": escaped(learner(layers, start, solver)),
        "color": tuple((1 - abs(mix)) * np.array(to_rgb(colour(layers))) + max(mix, 0)),
        "ls": line,
        "marker": solvers_marker if start == "random" else marker,
        "ms": mark(1.3 if layers == 1 else 0.95),  # so that it shows under a deeper network's mark
    }


def by_learner(
    frame: pd.DataFrame, whole: pd.DataFrame | None = None
) -> list[tuple[pd.DataFrame, Look]]:
    """`whole` has the rows of all panels, so that a learner looks the same in each."""
    others = sorted(set((frame if whole is None else whole)["solver"]) - _SOLVERS.keys())
    return [(rows, learner_look(rows, others)) for _, rows in frame.groupby(list(LEARNER))]


def marks(look: Look, **changes: Any) -> Look:
    """The marks of a line alone, which need no entry of their own in the legend."""
    return look | {"ls": "", "label": None} | changes


def _is_unset(name: Any) -> bool:
    value, default = mpl.rcParams[name], mpl.rcParamsDefault[name]
    # A number that the user set is another object, even where it equals the default, as 10 pt does.
    return value is default if isinstance(default, float) else bool(value == default)


def users_figsize(rows: int) -> tuple[float, float] | None:
    """The size in rcParams, if the user set one. It is that of one row of panels."""
    width, height = mpl.rcParams["figure.figsize"]
    return None if _is_unset("figure.figsize") else (width, rows * height)


def _unset_sizes() -> dict[Any, Any]:
    """Our sizes, for a printed page, where the user has set none.

    It has no switches, such as the grid: one that was set to its default cannot be told from one
    that was not set.
    """
    rc = mpl.rcParams
    small = 0.875 * (FONT_SIZE if _is_unset("font.size") else rc["font.size"])
    titles = "medium" if _is_unset("axes.titlesize") else rc["axes.titlesize"]
    ours = {
        "font.size": FONT_SIZE,
        "axes.titlesize": titles,
        "figure.titlesize": titles,
        "figure.labelsize": rc["axes.labelsize"],
        "legend.fontsize": small,
        "legend.columnspacing": 1,
        "xtick.labelsize": small,
        "ytick.labelsize": small,
        "lines.linewidth": 1.2,
        "lines.markersize": 4,
    }
    return {name: value for name, value in ours.items() if _is_unset(name)}


def _as_shown(arguments: dict[str, Any]) -> dict[str, Any]:
    """A figure's arguments, with a search's best trials alone, and with labels for names."""
    frames = {k: best_trials(v) for k, v in arguments.items() if isinstance(v, pd.DataFrame)}
    names = label_names(frames.values())
    task = {"task": names[arguments["task"]]} if arguments.get("task") in names else {}
    return {name: labelled(frame, names) for name, frame in frames.items()} | task


def styled(draw: Callable[P, Figure]) -> Callable[P, Figure]:
    """Draw in our look and with the study's labels, and document `figsize` and `ax`."""
    signature = inspect.signature(draw)

    @wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> Figure:
        given = signature.bind(*args, **kwargs)
        given.arguments.update(_as_shown(given.arguments))
        # The user's axes must match the other panels of their figure.
        sizes = _unset_sizes() if given.arguments.get("ax") is None else {}
        with mpl.rc_context(sizes | {"text.parse_math": True}):
            return draw(*given.args, **given.kwargs)

    shared = [f"\n    {k}: {text}" for k, text in _ARGUMENTS.items() if k in signature.parameters]
    returns = "\n\nReturns:"
    in_style.__doc__ = (inspect.getdoc(draw) or "").replace(returns, "".join(shared) + returns)
    return in_style


def log_axis(axis: Axis, ticks: Sequence[float] | None = None) -> None:
    """A log scale with plain labels. Call it after plotting, as the ticks depend on the range."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    low, high = axis.get_view_interval()
    if ticks is not None:
        axis.set_ticks(ticks)
        axis.set_minor_locator(NullLocator())
    elif high < 4 * low:  # too narrow for round ticks, and it would magnify noise
        axis.axes.set(**{f"{axis.axis_name}lim": (low / 2, high * 2)})  # type: ignore[attr-defined]
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    elif high < 300 * low:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 50 * low else (1, 3)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: compact(float(f"{value:.10g}"))))
    axis.set_minor_formatter(NullFormatter())


def key(label: str, **look: Any) -> Line2D:
    """A legend entry for what many lines have in common."""
    look.setdefault("color", GREY)
    return Line2D([], [], label=label, **look)
