"""Figures of error and sample complexity."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis import tables
from analysis.figures.style import (
    GREY,
    colour,
    key,
    learner_look,
    legend,
    log_axis,
    panels,
    spread,
    styled,
)
from analysis.figures.text import title
from analysis.rules import LEARNER
from analysis.tables.complexity import LEARNED, OVERFIT, UNDERFIT, learners
from trainables.words import learner

_MARKS: dict[str, dict[str, Any]] = {
    LEARNED: {"marker": "o"},
    OVERFIT: {"marker": "o", "mfc": "white"},
    UNDERFIT: {"marker": "x"},
    "witness": {"marker": "*"},
}
_CENSORED: dict[str, tuple[str, dict[str, Any]]] = {
    OVERFIT: ("more than this (fitted)", {"marker": "^", "mfc": "white"}),
    UNDERFIT: ("not reached (could not fit)", {"marker": "x"}),
}


def learner_name(rows: pd.DataFrame) -> str:
    return learner(*rows[list(LEARNER)].iloc[0])


def learner_keys(
    path: pd.DataFrame, oracle: bool = True, marks: dict[str, str] | None = None
) -> list[Line2D]:
    keys = []
    for (layers, start, _), rows in path.groupby(list(LEARNER)):
        label = learner_name(rows) + (", oracle" if oracle and layers == 1 else "")
        keys.append(key(label, marker=marks[str(start)] if marks else None, **learner_look(rows)))
    return keys


def _size(hidden_layers: int) -> float:
    """Depth 2's marks are larger, so that they still show where a deeper network's lie on them."""
    return 5.5 if hidden_layers == 1 else 3.2


def _seed_lines(ax: Axes, cells: pd.DataFrame) -> None:
    for _, rows in cells.groupby([*LEARNER, "seed"]):
        ax.plot(rows["samples"], rows["relative_error"], lw=0.7, alpha=0.7, **learner_look(rows))
    for _, rows in cells.groupby([*LEARNER, "outcome"]):
        layers, look = rows["hidden_layers"].iloc[0], _MARKS[rows["outcome"].iloc[0]]
        look = look | {"color": learner_look(rows)["color"], "ms": _size(layers), "mew": 0.8}
        ax.plot(rows["samples"], rows["relative_error"], ls="", **look)


def _name_lone_starts(ax: Axes, cells: pd.DataFrame) -> None:
    """A start that was tried at one size has no line to tell it from the others by."""
    if cells["start"].nunique() == 1:
        return
    middle = np.sqrt(np.prod(ax.get_xlim()))
    for _, rows in cells.query("start != 'random'").groupby(["hidden_layers", "start"]):
        if rows["samples"].nunique() == 1:
            first = rows.iloc[0]
            shift, side = (-4, "right") if first["samples"] > middle else (4, "left")
            ax.annotate(
                first["start"],
                (first["samples"], rows["relative_error"].median()),
                (shift, 0),
                textcoords="offset points",
                color=colour(first["hidden_layers"]),
                ha=side,
                va="center",
                size=6,
            )


@styled
def error_by_samples(path: pd.DataFrame, epsilon: float = 0.1, task: str | None = None) -> Figure:
    """Test error against samples on one task (by default the first), a line for each seed.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.
        task: The task's label. By default the first.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.error_by_samples(results.path).savefig("figure.pdf")
    """
    task = task or min(path["task"], default="")
    cells = tables.outcomes(path[path["task"] == task], epsilon).dropna(subset="relative_error")
    dims = spread(cells["d"], 9)
    figure, axes = panels(len(dims), height=2.0, sharey=True)
    for ax, d in zip(axes, dims, strict=True):
        _seed_lines(ax, cells[cells["d"] == d])
        ax.axhline(epsilon, color=GREY, linestyle="-.", linewidth=0.7)
        ax.set(title=f"d = {d}", xlabel="training samples")
        ax.set_xlim(cells["samples"].min() / 1.6, cells["samples"].max() * 1.6)
        _name_lone_starts(ax, cells[cells["d"] == d])
        log_axis(ax.xaxis)
    errors = cells["relative_error"].clip(lower=1e-12)
    axes[0].set_ylim(min(errors.min(), epsilon) / 1.5, max(errors.max(), 1) * 1.5)
    log_axis(axes[0].yaxis)
    figure.suptitle(title(task, 45))
    figure.supylabel("relative test error", size=8)
    shown = set(cells["outcome"])
    marks = [key(name, ls="", **look) for name, look in _MARKS.items() if name in shown]
    entries = [
        *learner_keys(path[path["task"] == task]),
        key(f"ε = {epsilon:g}", ls="-.", lw=0.7),
        *marks,
    ]
    legend(figure, entries, 3 if len(dims) > 1 else 1)
    return figure


def _needed(ax: Axes, rows: pd.DataFrame) -> None:
    layers, ink, x = rows["hidden_layers"].iloc[0], learner_look(rows)["color"], rows["d"]
    marks: dict[str, Any] = {"ls": "", "color": ink, "ms": 1.2 * _size(layers)}
    known = rows["bound"] != "more than"
    ax.plot(x, rows["samples"].where(known), **learner_look(rows))
    high = rows["samples_high"].replace(np.inf, np.nan).fillna(rows["samples"])
    ax.vlines(x[known], rows["samples_low"][known], high[known], color=ink, linewidth=1)
    for bound, marker in (("about", "o"), ("at most", "v")):
        ax.plot(x, rows["samples"].where(rows["bound"] == bound), marker=marker, **marks)
    for outcome, (_, look) in _CENSORED.items():
        ax.plot(x, rows["samples"].where(rows["outcome"] == outcome), **marks, **look)


@styled
def samples_needed(path: pd.DataFrame, epsilon: float = 0.1) -> Figure:
    """m(ε, d) against d, a panel per task: the median over seeds, with its interval.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.samples_needed(results.path).savefig("figure.pdf")
    """
    table = tables.samples_needed(path, epsilon)
    tasks = sorted(set(table["task"]))[:9]
    figure, axes = panels(len(tasks), height=2.2, sharey=True)
    for ax, task in zip(axes, tasks, strict=True):
        part = table[table["task"] == task]
        for _, rows in part.groupby(list(LEARNER)):
            _needed(ax, rows)
        ax.set(title=title(task, 32), xlabel="d")
        ax.set_xticks(spread(part["d"], 10))
        ax.set_xlim(part["d"].min() - 0.4, part["d"].max() + 0.4)
    sizes = table[["samples", "samples_low", "samples_high"]].replace(np.inf, np.nan)
    axes[0].set_ylim(sizes.min().min() / 2.1, sizes.max().max() * 2.1)
    log_axis(axes[0].yaxis)
    figure.supylabel(f"samples to reach ε = {epsilon:g}", size=8)
    shown = set(table["outcome"])
    marks = [key(name, ls="", **look) for why, (name, look) in _CENSORED.items() if why in shown]
    if (table["bound"] == "at most").any():
        marks.append(key("this or fewer", marker="v", ls=""))
    legend(figure, [*learner_keys(learners(path)), *marks], 3 if len(tasks) > 1 else 1)
    return figure
