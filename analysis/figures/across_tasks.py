"""Figures that sum up many tasks."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import tables
from analysis.figures.panels import facets, panels, spread, with_setup
from analysis.figures.sheet import Size
from analysis.figures.style import GREY, Look, colour, key, mark, styled, thin
from analysis.figures.text import title
from analysis.tables.by_task import BOOSTING, UNCLEAR, task_regrets
from analysis.tables.ranks import mean_ranks
from trainables.words import layers, metric_name

_MOST_SETUPS = 4
_LINEAR_UP_TO = 0.01
_TICKS = (-1, -0.1, -0.03, -0.01, 0, 0.01, 0.03, 0.1, 1)
_MOST_HEIGHT, _LEAST_ROW = 7.9, 0.11
"""In inches."""
_SIDES = {
    "budget": ("under a parameter budget", "#000000", "s", -0.17),
    "norm": ("under a norm penalty", "#E69F00", "o", 0.17),
}


def _draw_regrets(ax: Axes, rows: pd.DataFrame, tasks: list[str], depths: list[int]) -> None:
    offsets = dict(zip(depths, np.linspace(-0.45, 0.45, len(depths) + 2)[1:], strict=False))
    for depth in depths:
        part = rows[rows["hidden_layers"] == depth]
        y = part["task"].map(tasks.index) + offsets[depth]
        look: Look = {"color": colour(depth), "marker": "o", "label": layers(depth)}
        if depth == BOOSTING:
            look = {"color": "black", "marker": "x", "label": "default boosting"}
        ax.hlines(y, part["regret_low"], part["regret_high"], color=look["color"], lw=thin())
        ax.plot(part["regret"], y, ls="", ms=mark(0.8), mew=0.8, **look)


def rows_height(count: int, each: float) -> float:
    """The height of a panel of rows. They close up to fit one page, while their names can."""
    return max(min(_MOST_HEIGHT, 0.5 + each * count), _LEAST_ROW * count)


def _task_rows(axes: list[Axes], metrics: pd.Series) -> None:
    """Give each task of `metrics` a row of the panels, which share their axes."""
    names = [f"{title(str(task), 28)} ({metric_name(metric)})" for task, metric in metrics.items()]
    axes[0].set_yticks(range(len(names)), names)
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    for ax in axes:
        for position in range(0, len(names), 2):
            ax.axhspan(position - 0.5, position + 0.5, color="#f4f4f4", lw=0, zorder=0)
        ax.axvline(0, color=GREY, lw=thin(), zorder=1)
        ax.grid(axis="y", visible=False)


def gap_axis(ax: Axes, gaps: pd.DataFrame) -> None:
    """Most gaps between scores are small and a few are large, so the scale turns logarithmic."""
    ax.set_xscale("symlog", linthresh=_LINEAR_UP_TO, linscale=0.8)
    ax.set_xticks(_TICKS, [f"{tick:g}".replace("-", "−") for tick in _TICKS])
    ax.minorticks_off()
    low, high = gaps.fillna(0).min().min(), gaps.fillna(0).max().max()
    ax.set_xlim(min(1.2 * low, -_LINEAR_UP_TO / 4), max(1.2 * high, 1.1 * _LINEAR_UP_TO))


@styled
def regret_by_task(
    runs: pd.DataFrame,
    baselines: pd.DataFrame | None = None,
    *,
    figsize: Size | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The test score that each depth loses to the one that validates best, with 95% intervals.

    It is a mean over the budgets, on a scale that is logarithmic beyond 0.01. The tasks on which
    the shallowest network loses most come first. Up to four variants have a panel each.

    Args:
        runs: `results.runs`, or some of its rows.
        baselines: `results.baselines`, to set default boosting beside the networks.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.regret_by_task(results.runs, results.baselines).savefig("figure.pdf")
    """
    regrets = with_setup(task_regrets(runs, baselines), runs)
    networks = regrets[regrets["hidden_layers"] != BOOSTING].sort_values("hidden_layers")
    shallowest = networks.drop_duplicates(["task", "setup"])
    tasks = list(shallowest.groupby("task")["regret"].mean().sort_values(ascending=False).index)
    layout = {"height": rows_height(len(tasks), 0.36), "wide": True, "sharex": True, "sharey": True}
    sheet, parts = facets(regrets, ["setup"], figsize, ax, _MOST_SETUPS, per_row=4, **layout)
    for ax, rows in parts:
        _draw_regrets(ax, rows, tasks, sorted(set(regrets["hidden_layers"])))
        ax.set_xlabel("test score lost to the leading depth")
        ax.tick_params(axis="x", labelrotation=90 if len(parts) > 2 else 0)
    gap_axis(sheet.axes[0], regrets[["regret", "regret_low", "regret_high"]])
    _task_rows(sheet.axes, regrets.groupby("task")["metric"].first()[tasks])
    return sheet.finish(columns=5)


@styled
def second_layer(
    runs: pd.DataFrame, path: pd.DataFrame, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
    """What a second hidden layer gains on each task, under a budget and under a norm penalty.

    It is a mean over seeds with its 95% interval, on a scale that is logarithmic beyond 0.01.

    Args:
        runs: `results.runs`, or some of its rows.
        path: `results.path`, or some of its rows, with tasks that `runs` has too.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> runs = results.runs.assign(task="sawtooth", metric="r2")
        >>> path = results.path.query("task == 'sawtooth' and d == d.min()")
        >>> path = path.assign(metric="r2", test_score=0.5, val_score=0.5)
        >>> analysis.figures.second_layer(runs, path).savefig("figure.pdf")
    """
    table = tables.second_layer(runs, path).sort_values("budget_gain", ascending=False)
    height = rows_height(len(table), 0.24)
    sheet, (ax,) = panels(min(len(table), 1), figsize, ax, height=height, wide=True)
    for side, (label, ink, marker, offset) in _SIDES.items():
        y, unclear = np.arange(len(table)) + offset, table[f"{side}_depth"] == UNCLEAR
        ax.hlines(y, table[f"{side}_gain_low"], table[f"{side}_gain_high"], color=ink, lw=thin())
        ax.plot(table[f"{side}_gain"], y, marker, color=ink, label=label)
        ax.plot(table[f"{side}_gain"][unclear], y[unclear], marker, color=ink, mfc="white")
    gap_axis(ax, table.filter(like="_gain"))
    _task_rows([ax], table.set_index("task")["metric"])
    ax.set_xlabel("test score with 2 hidden layers, minus that with 1")
    return sheet.finish([key("not clearly different from 0", marker="o", mfc="white", ls="")])


def _not_told_apart(tests: pd.DataFrame, depth: int) -> list[int]:
    pairs = tests[~tests["differ"]][["hidden_layers", "versus"]].to_numpy().tolist()
    return sorted(other for pair in pairs if depth in pair for other in pair if other != depth)


def _draw_ranks(ax: Axes, tests: pd.DataFrame) -> None:
    """Ties are listed. The usual bars cannot join two depths without those that rank between."""
    ranks = mean_ranks(tests)
    places = range(len(ranks))
    ax.scatter(ranks, places, mark(1.25) ** 2, [*map(colour, ranks.index)])
    ax.set_yticks(places, map(str, ranks.index))
    ax.set_xticks(spread(range(1, len(ranks) + 1), 10))
    ax.set(xlim=(0.8, len(ranks) + 0.2), ylim=(len(ranks) - 0.5, -0.5))
    ax.set_ylabel("hidden layers")
    ties = [", ".join(map(str, _not_told_apart(tests, depth))) for depth in ranks.index]
    beside = ax.secondary_yaxis("right")
    beside.set_yticks(places, [f"≈ {tied}" if tied else "" for tied in ties])
    beside.tick_params(length=0)


@styled
def critical_difference(
    runs: pd.DataFrame, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
    """Each depth's mean rank across tasks, where 1 is the best.

    Beside it are the depths that `rank_tests` cannot tell from it.

    Args:
        runs: `results.runs`, or some of its rows, with three tasks or more.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> copies = [results.runs.assign(task=results.runs["task"] + name) for name in "abc"]
        >>> analysis.figures.critical_difference(pandas.concat(copies)).savefig("figure.pdf")
    """
    tests = with_setup(tables.rank_tests(runs), runs)
    tests = tests[tests["budget"].isin(spread(tests["budget"], 4))]
    per_row, height = max(2, tests["budget"].nunique()), 1.1 + 0.17 * tests["versus"].nunique()
    sheet, parts = facets(
        tests, ["setup", "budget"], figsize, ax, 16, per_row=per_row, height=height
    )
    for ax, rows in parts:
        _draw_ranks(ax, rows)
        ax.set_xlabel(f"mean rank on {rows['tasks'].iloc[0]} tasks")
    return sheet.finish([key("≈ not told apart from these depths", ls="")])
