"""Figures that sum up many tasks."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import tables
from analysis.figures.grid import MOST_BUDGETS
from analysis.figures.style import (
    GREY,
    PAGE,
    colour,
    key,
    legend,
    panel_grid,
    panels,
    spread,
    styled,
)
from analysis.figures.text import title
from analysis.tables.by_task import BOOSTING, UNCLEAR, task_regrets
from analysis.tables.grid import setups_in_order
from analysis.tables.ranks import mean_ranks
from trainables.words import compact, layers, metric_name, setup_label

MOST_SETUPS = 4
_LINEAR_UP_TO = 0.01
_TICKS = (-1, -0.1, -0.03, -0.01, 0, 0.01, 0.03, 0.1, 1)
_MOST_HEIGHT = 8.5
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
        ink, marker = ("black", "x") if depth == BOOSTING else (colour(depth), "o")
        ax.hlines(y, part["regret_low"], part["regret_high"], color=ink, lw=0.7)
        ax.plot(part["regret"], y, marker, color=ink, ms=3.2, mew=0.8)


def _task_rows(axes: list[Axes], metrics: pd.Series, row_height: float) -> None:
    """Give each task of `metrics` a row of the panels, which share their axes, within one page."""
    names = [f"{title(str(task), 28)} ({metric_name(metric)})" for task, metric in metrics.items()]
    axes[0].set_yticks(range(len(names)), names, size=min(7, 400 / len(names)))
    axes[0].set_ylim(len(names) - 0.5, -0.5)
    for ax in axes:
        for position in range(0, len(names), 2):
            ax.axhspan(position - 0.5, position + 0.5, color="#f4f4f4", lw=0, zorder=0)
        ax.axvline(0, color=GREY, lw=0.6, zorder=1)
        ax.grid(axis="y", visible=False)
    height = min(_MOST_HEIGHT, 1.1 + row_height * len(names))
    axes[0].get_figure(root=True).set_size_inches(PAGE, height)  # type: ignore[union-attr]


def _gap_axis(ax: Axes, gaps: pd.DataFrame) -> None:
    """Most gaps between scores are small and a few are large, so the scale turns logarithmic."""
    ax.set_xscale("symlog", linthresh=_LINEAR_UP_TO, linscale=0.8)
    ax.set_xticks(_TICKS, [f"{tick:g}".replace("-", "−") for tick in _TICKS])
    ax.minorticks_off()
    low, high = gaps.fillna(0).min().min(), gaps.fillna(0).max().max()
    ax.set_xlim(min(1.2 * low, -_LINEAR_UP_TO / 4), max(1.2 * high, 1.1 * _LINEAR_UP_TO))


@styled
def regret_by_task(runs: pd.DataFrame, baselines: pd.DataFrame | None = None) -> Figure:
    """Every task's regret by depth, as the mean over the budgets with its 95% interval.

    The tasks on which the shallowest network loses most come first. Each variant and settings has a
    panel, up to four.

    Args:
        runs: `results.runs`, or some of its rows.
        baselines: `results.baselines`, to set default boosting beside the networks.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.regret_by_task(results.runs, results.baselines).savefig("figure.pdf")
    """
    regrets = task_regrets(runs, baselines)
    setups, depths = setups_in_order(runs)[:MOST_SETUPS], sorted(set(regrets["hidden_layers"]))
    networks = regrets[regrets["hidden_layers"] != BOOSTING].sort_values("hidden_layers")
    shallowest = networks.drop_duplicates(["task", "variant", "settings"])
    tasks = list(shallowest.groupby("task")["regret"].mean().sort_values(ascending=False).index)
    figure, axes = panels(len(setups), len(setups), sharex=True, sharey=True)
    for ax, setup in zip(axes, setups, strict=True):
        rows = regrets[(regrets[["variant", "settings"]] == [*setup]).all(axis=1)]
        _draw_regrets(ax, rows, tasks, depths)
        ax.set_title(title(setup_label(*setup), 30) if len(setups) > 1 else "")
    _gap_axis(axes[0], regrets[["regret", "regret_low", "regret_high"]])
    _task_rows(axes, regrets.groupby("task")["metric"].first()[tasks], row_height=0.36)
    for ax in axes:
        ax.set_xlabel("test score lost to the leading depth")
        ax.tick_params(axis="x", labelrotation=90 if len(setups) > 2 else 0)
    entries = [key(layers(h), color=colour(h), marker="o") for h in depths if h != BOOSTING]
    if BOOSTING in depths:
        entries.append(key("default boosting", color="black", marker="x"))
    legend(figure, entries, 5)
    return figure


@styled
def second_layer(runs: pd.DataFrame, path: pd.DataFrame) -> Figure:
    """What a second hidden layer gains on each task, under a budget and under a norm penalty.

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
    figure, (ax, *_) = panels(min(len(table), 1))
    entries = []
    for side, (label, ink, marker, offset) in _SIDES.items():
        y, clear = np.arange(len(table)) + offset, table[f"{side}_depth"] != UNCLEAR
        ax.hlines(y, table[f"{side}_gain_low"], table[f"{side}_gain_high"], color=ink, lw=0.8)
        for rows, fill in ((clear, ink), (~clear, "white")):
            ax.plot(table[f"{side}_gain"][rows], y[rows], marker, color=ink, mfc=fill)
        entries.append(key(label, color=ink, marker=marker))
    _gap_axis(ax, table.filter(like="_gain"))
    _task_rows([ax], table.set_index("task")["metric"], row_height=0.24)
    ax.set_xlabel("test score with 2 hidden layers, minus that with 1")
    legend(figure, [*entries, key("not clearly different from 0", marker="o", mfc="white", ls="")])
    return figure


def _not_told_apart(tests: pd.DataFrame, depth: int) -> list[int]:
    pairs = tests[~tests["differ"]][["hidden_layers", "versus"]].to_numpy().tolist()
    return sorted(other for pair in pairs if depth in pair for other in pair if other != depth)


def _draw_ranks(ax: Axes, tests: pd.DataFrame) -> None:
    """Ties are listed. The usual bars cannot join two depths without those that rank between."""
    ranks = mean_ranks(tests)
    places = range(len(ranks))
    ax.scatter(ranks, places, 25, [*map(colour, ranks.index)])
    ax.set_yticks(places, map(str, ranks.index))
    ax.set_xticks(spread(range(1, len(ranks) + 1), 10))
    ax.set(xlim=(0.8, len(ranks) + 0.2), ylim=(len(ranks) - 0.5, -0.5))
    ax.set(xlabel="mean rank", ylabel="hidden layers")
    ties = [", ".join(map(str, _not_told_apart(tests, depth))) for depth in ranks.index]
    beside = ax.secondary_yaxis("right")
    beside.set_yticks(places, [f"≈ {tied}" if tied else "" for tied in ties])
    beside.tick_params(length=0)


@styled
def critical_difference(runs: pd.DataFrame) -> Figure:
    """Each depth's mean rank across tasks, beside the depths that `rank_tests` cannot tell from it.

    Args:
        runs: `results.runs`, or some of its rows, with three tasks or more.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> copies = [results.runs.assign(task=results.runs["task"] + name) for name in "abc"]
        >>> analysis.figures.critical_difference(pandas.concat(copies)).savefig("figure.pdf")
    """
    tests = tables.rank_tests(runs)
    by_setup = dict(list(tests.groupby(["variant", "settings"])))
    setups = [setup for setup in setups_in_order(runs) if setup in by_setup][:MOST_SETUPS]
    budgets, height = spread(tests["budget"], MOST_BUDGETS), 1.1 + 0.17 * tests["versus"].nunique()
    figure, axes = panel_grid(len(setups), len(budgets), height)
    for ax, (setup, budget) in zip(axes, [(s, b) for s in setups for b in budgets], strict=True):
        rows = by_setup[setup][by_setup[setup]["budget"] == budget]
        if rows.empty:  # a variant may have budgets of its own
            ax.set_axis_off()
            continue
        _draw_ranks(ax, rows)
        name = f"{title(setup_label(*setup), 30)}\n" if len(setups) > 1 else ""
        ax.set_title(f"{name}{compact(budget)} parameters, {rows['tasks'].iloc[0]} tasks")
    legend(figure, [key("≈ not told apart from these depths", ls="")])
    return figure
