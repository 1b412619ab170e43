"""Figures that set a grid's variants, or its sizes, side by side."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import tables
from analysis.figures.grid import MOST_BUDGETS, MOST_ROWS, score_label, whole_scores
from analysis.figures.style import (
    colour,
    key,
    legend,
    log_axis,
    panel_grid,
    panels,
    same_scale,
    spread,
    styled,
)
from analysis.figures.text import title
from analysis.tables.grid import setups_in_order
from analysis.tables.scaling import LAW, scaling_points
from trainables.words import NO_VARIANT, compact, layers, setup_label

_LOOKS = [
    ("#000000", "o"),
    ("#E69F00", "s"),
    ("#56B4E9", "^"),
    ("#882255", "D"),
    ("#999933", "v"),
    ("#332288", "P"),
    ("#888888", "X"),
]
_MOST_LAWS = 9


def _mark_lost(ax: Axes, cells: pd.DataFrame, inks: list[str], depths: list[int]) -> None:
    """Cross out each cell that lost a seed, side by side at the foot of the panel."""
    for _, rows in cells.assign(ink=inks).query("lost_seeds > 0").groupby("hidden_layers"):
        offsets = 0.15 * (np.arange(len(rows)) - (len(rows) - 1) / 2)
        x = rows["hidden_layers"].map(depths.index) + offsets
        foot, place = np.zeros(len(rows)), ax.get_xaxis_transform()
        ax.scatter(x, foot, 20, rows["ink"], marker="x", transform=place, clip_on=False, zorder=3)


@styled
def variants(runs: pd.DataFrame) -> Figure:
    """Test score against depth, with a line for each variant: means with 95% intervals.

    A cell that lost a seed has a cross in place of its mean.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.variants(results.runs).savefig("figure.pdf")
    """
    setups = setups_in_order(runs)
    looks = dict(zip(setups, cycle(_LOOKS), strict=False))
    scores = whole_scores(runs)
    tasks, budgets = sorted(set(scores["task"]))[:MOST_ROWS], spread(scores["budget"], MOST_BUDGETS)
    depths = sorted(set(scores["hidden_layers"]))
    figure, axes = panel_grid(len(tasks), len(budgets), 2.0)
    for first in range(0, len(axes), len(budgets)):
        same_scale(axes[first : first + len(budgets)])
    for ax, (task, budget) in zip(axes, [(t, b) for t in tasks for b in budgets], strict=True):
        of_task = scores[scores["task"] == task]
        cells = of_task[of_task["budget"] == budget]
        for setup, rows in cells.groupby(["variant", "settings"]):
            (ink, marker), x = looks[setup], rows["hidden_layers"].map(depths.index)
            ax.plot(x, rows["test_score"], color=ink, marker=marker, ms=3.5, lw=1)
            ax.vlines(x, rows["test_score_low"], rows["test_score_high"], color=ink, lw=0.8)
        inks = [looks[setup][0] for setup in zip(cells["variant"], cells["settings"], strict=True)]
        _mark_lost(ax, cells, inks, depths)
        ax.set_xticks(range(len(depths)), map(str, depths))
        ax.set_xlim(-0.3, len(depths) - 0.7)
        ax.set(title=f"{title(task, 30)}\n{compact(budget)} parameters", xlabel="hidden layers")
        ax.grid(axis="x", visible=False)
        ax.tick_params(labelleft=budget == budgets[0])
        if budget == budgets[0]:
            ax.set_ylabel(score_label(of_task))
    names = [title(setup_label(*setup), 28) for setup in setups]
    named = zip(names, looks.values(), strict=True)
    entries = [key(name, color=ink, marker=marker) for name, (ink, marker) in named]
    if scores["lost_seeds"].any():
        entries.append(key("no mean, as a seed was lost", marker="x", ls=""))
    legend(figure, entries)
    return figure


def _heading(task: str, variant: str, settings: str, against: str, held: float) -> str:
    names = [
        task,
        *([variant] if variant != NO_VARIANT else []),
        *(["tuned"] if settings == "tuned" else []),
    ]
    fixed = f"{compact(held)} {'samples' if against == 'parameters' else 'parameters'}"
    return f"{title(', '.join(names), 32)}\n{fixed}" if held else title(", ".join(names), 32)


@styled
def scaling_laws(runs: pd.DataFrame) -> Figure:
    """Test loss against parameters and against samples, with each depth's fitted exponent.

    Args:
        runs: `results.runs`, or some of its rows. Some depth must have three sizes or more.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> sizes = [results.runs.assign(budget=n, params=n) for n in (100, 200, 400)]
        >>> analysis.figures.scaling_laws(pandas.concat(sizes)).savefig("figure.pdf")
    """
    points = scaling_points(runs).merge(tables.scaling_laws(runs), on=LAW)
    groups = list(points.groupby(LAW[:-1]))[:_MOST_LAWS]
    figure, axes = panels(len(groups), per_row=2, height=2.4)
    by_task: dict[object, list[Axes]] = {}
    for ax, (place, _) in zip(axes, groups, strict=True):
        by_task.setdefault(place[0], []).append(ax)
    for alike in by_task.values():
        same_scale(alike)
    for ax, (_, rows) in zip(axes, groups, strict=True):
        for _, line in rows.groupby("hidden_layers"):
            first, logs = line.iloc[0], np.log(line["loss"]).groupby(line["size"]).mean()
            exponent = f"{first['exponent']:.2f}"
            if pd.notna(first["exponent_low"]):
                exponent += f" [{first['exponent_low']:.2f}, {first['exponent_high']:.2f}]"
            ink = colour(first["hidden_layers"])
            ax.plot(line["size"], line["loss"], ".", color=ink, alpha=0.4, mew=0)
            ax.plot(np.exp(logs), color=ink, label=f"α = {exponent}")
        loss = "test error rate" if first["metric"] == "accuracy" else "relative test error"
        ax.set(title=_heading(*first[LAW[:-1]]), xlabel=first["against"], ylabel=loss)
        ax.legend(fontsize=6, handlelength=1, loc="upper center", ncols=2, columnspacing=1)
    for ax in axes:
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
    for ax, *_ in by_task.values():
        low, high = ax.get_ylim()
        ax.set_ylim(top=high * (high / low) ** 0.25)  # room for the exponents, above all points
    depths = sorted(set(points["hidden_layers"]))
    legend(figure, [key(layers(depth), color=colour(depth)) for depth in depths])
    return figure
