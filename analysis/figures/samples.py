"""Figures of error and sample complexity."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis import tables
from analysis.figures.panels import facets, spread
from analysis.figures.sheet import Size
from analysis.figures.style import (
    RULE,
    Look,
    by_learner,
    dodge,
    key,
    log_axis,
    marks,
    styled,
    thin,
)
from analysis.figures.text import title
from analysis.tables.complexity import OVERFIT, UNDERFIT

_MISSES: dict[str, Look] = {OVERFIT: {"mfc": "white"}, UNDERFIT: {"marker": "x"}}
_THRESHOLDS: dict[str, Look] = {
    "this or fewer": {"marker": "v"},
    "more than this (fitted)": {"marker": "^", "mfc": "white"},
    "not reached (could not fit)": {"marker": "x"},
}
"""The marks of the thresholds that were not bracketed."""


def _keys(looks: dict[str, Look], shown: pd.Series) -> list[Line2D]:
    plain: Look = {"marker": "o", "ls": ""}
    return [key(name, **plain | look) for name, look in looks.items() if name in set(shown)]


def _plot_seed(ax: Axes, cells: pd.DataFrame, look: Look) -> None:
    x, y, outcome = cells["samples"], cells["relative_error"], cells["outcome"]
    ax.plot(x, y, markevery=list(~outcome.isin(_MISSES)), lw=thin(), **look)
    for miss, changes in _MISSES.items():
        ax.plot(x[outcome == miss], y[outcome == miss], mew=0.8, **marks(look, **changes))


@styled
def error_by_samples(
    path: pd.DataFrame,
    epsilon: float = 0.1,
    task: str | None = None,
    *,
    figsize: Size | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Test error against samples, with a line for each seed. An error under ε counts as learning.

    Depth 2 gets the oracle's λ, and deeper networks choose theirs on validation.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.
        task: The task's name. By default the first.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.error_by_samples(results.path).savefig("figure.pdf")
    """
    task = task or min(path["task"], default="")
    cells = tables.outcomes(path[path["task"] == task], epsilon).dropna(subset="relative_error")
    cells = cells[cells["d"].isin(spread(cells["d"], 9))]
    sheet, parts = facets(cells, ["d"], figsize, ax, sharey=True)
    for ax, part in parts:
        for rows, look in by_learner(part, cells):
            for _, seed in rows.groupby("seed"):
                _plot_seed(ax, seed, look)
        ax.axhline(epsilon, **RULE)
        ax.set_xlim(cells["samples"].min() / 1.6, cells["samples"].max() * 1.6)
        ax.set_xlabel("training samples")
        log_axis(ax.xaxis)
    errors = cells["relative_error"].clip(lower=1e-12)
    ax = sheet.axes[0]  # they share their scale
    ax.set_ylim(min(errors.min(), epsilon) / 1.5, max(errors.max(), 1) * 1.5)
    log_axis(ax.yaxis)
    sheet.title(title(task, 45))
    sheet.ylabel("relative test error")
    return sheet.finish([key(f"ε = {epsilon:g}", **RULE), *_keys(_MISSES, cells["outcome"])])


def _threshold_kinds(needed: pd.DataFrame) -> pd.Series:
    cases = [needed["bound"] == "at most", *(needed["outcome"] == miss for miss in _MISSES)]
    return pd.Series(np.select(cases, list(_THRESHOLDS), "about"), needed.index)


def threshold_keys(needed: pd.DataFrame) -> list[Line2D]:
    return _keys(_THRESHOLDS, _threshold_kinds(needed))


def plot_thresholds(ax: Axes, x: pd.Series, needed: pd.DataFrame, look: Look) -> None:
    """Plot one learner's rows of `tables.samples_needed`. No line leads to one that it missed."""
    known = needed["samples"].where(needed["bound"] != "more than")
    kinds = _threshold_kinds(needed)
    ax.plot(x, known, markevery=list(kinds == "about"), **look)
    for kind, changes in _THRESHOLDS.items():
        ax.plot(x, needed["samples"].where(kinds == kind), **marks(look, **changes))
    high = needed["samples_high"].replace(np.inf, np.nan).fillna(known).where(known.notna())
    ax.vlines(x, needed["samples_low"], high, color=look["color"])


@styled
def samples_needed(
    path: pd.DataFrame, epsilon: float = 0.1, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
    """The samples that each depth needs to learn: the median over seeds, with its interval.

    Depth 2 gets the oracle's λ, and deeper networks choose theirs on validation.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.samples_needed(results.path).savefig("figure.pdf")
    """
    table = tables.samples_needed(path, epsilon)
    sheet, parts = facets(table, ["task"], figsize, ax, sharey=True)
    for ax, part in parts:
        lines = by_learner(part, table)
        dims = np.unique(part["d"])
        room = min(0.02 * len(lines) * (np.ptp(dims) + 1), 0.6 * min(np.diff(dims), default=1))
        for number, (rows, look) in enumerate(lines):
            plot_thresholds(ax, rows["d"] + room * dodge(number, len(lines)), rows, look)
        ax.set(xlabel="d", xticks=spread(part["d"], 10))
        ax.set_xlim(dims[0] - 0.4 - room / 2, dims[-1] + 0.4 + room / 2)
    sizes = table[["samples", "samples_low", "samples_high"]].replace(np.inf, np.nan)
    ax = sheet.axes[0]  # they share their scale
    ax.set_ylim(sizes.min().min() / 2.1, sizes.max().max() * 2.1)
    log_axis(ax.yaxis)
    sheet.ylabel(f"samples to reach ε = {epsilon:g}")
    return sheet.finish(threshold_keys(table))
