"""Figures of the depth × budget grid."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import tables
from analysis.figures.style import (
    GREY,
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
from analysis.store.migration import with_variants
from analysis.tables.grid import in_order
from trainables.words import compact, counted, layers, metric_name, setup_label

MOST_ROWS, MOST_BUDGETS = 8, 4
"""A figure shows this many rows of (task, variant, settings), and budgets, at most."""
_SEEDS = "seeds, spread sideways"


def _groups(frame: pd.DataFrame) -> list[tuple[str, pd.DataFrame]]:
    frame, rows_of = with_variants(frame), ["task", "variant", "settings"]
    several = frame.groupby(rows_of[1:], observed=True).ngroups > 1
    groups = [rows for _, rows in frame.groupby(rows_of, observed=True)][:MOST_ROWS]

    def name(task: str, variant: str, settings: str) -> str:
        return f"{task}, {setup_label(variant, settings)}" if several else task

    return [(name(*rows[rows_of].iloc[0]), rows) for rows in groups]


def _budget_panels(frame: pd.DataFrame) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    """A row of panels for each task, variant and settings, and a column for each budget.

    All the panels of a task have one scale.
    """
    groups, budgets = _groups(frame), spread(frame["budget"], MOST_BUDGETS)
    figure, axes = panel_grid(len(groups), len(budgets), 1.75)
    parts = [(name, b, rows[rows["budget"] == b]) for name, rows in groups for b in budgets]
    filled, rows_begun, of_task = [], set(), defaultdict(list)
    for ax, (name, budget, rows) in zip(axes, parts, strict=True):
        if rows.empty:  # a variant may have budgets of its own
            ax.set_axis_off()
            continue
        ax.set_title(f"{title(name, 30)}\n{compact(budget)} parameters")
        ax.tick_params(labelleft=name not in rows_begun)
        rows_begun.add(name)
        filled.append((ax, rows))
        of_task[rows["task"].iloc[0]].append(ax)
    for compared in of_task.values():
        same_scale(compared)
    return figure, iter(filled)


def score_label(rows: pd.DataFrame) -> str:
    """A run that failed does not know its metric."""
    return f"test {metric_name(next(iter(rows['metric'].dropna()), 'score'))}"


def _label_y(ax: Axes, text: str) -> None:
    """Only the first panel of a row shows the scale that the row shares."""
    if ax.yaxis.get_tick_params().get("labelleft"):
        ax.set_ylabel(text)


def _seeds_by_depth(ax: Axes, rows: pd.DataFrame, column: str, depths: list[int]) -> None:
    for position, depth in enumerate(depths):
        values = rows[rows["hidden_layers"] == depth].sort_values("seed")[column]
        offsets = np.linspace(-0.34, -0.1, len(values))
        x, many = position + offsets, len(values) > 100
        ax.plot(x, values, ".", color=colour(depth), alpha=0.6, mew=0, ms=5, rasterized=many)
    ax.set_xticks(range(len(depths)), map(str, depths))
    ax.set(xlim=(-0.6, len(depths) - 0.5), xlabel="hidden layers")
    ax.grid(axis="x", visible=False)


def _note_below(ax: Axes, position: int, text: str) -> None:
    place = ax.get_xaxis_transform()
    ax.text(position, 0.01, text, transform=place, ha="center", va="bottom", size=6, color=GREY)


def whole_scores(runs: pd.DataFrame) -> pd.DataFrame:
    """`tables.scores`, but a cell that lost a seed has no mean: its survivors could seem to win."""
    scores = tables.scores(runs)
    scores.loc[scores["lost_seeds"] > 0, scores.columns.str.startswith("test_score")] = np.nan
    return scores


@styled
def score_by_depth(runs: pd.DataFrame) -> Figure:
    """Test score against depth for each budget: every seed, and the mean with its 95% interval.

    A cell that lost a seed has no mean.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.score_by_depth(results.runs).savefig("figure.pdf")
    """
    depths = sorted(set(runs["hidden_layers"]))
    figure, parts = _budget_panels(in_order(runs))
    for ax, rows in parts:
        _seeds_by_depth(ax, rows, "test_score", depths)
        for cell in whole_scores(rows).to_dict("records"):
            position, mean = depths.index(cell["hidden_layers"]), cell["test_score"]
            bar = [[mean - cell["test_score_low"]], [cell["test_score_high"] - mean]]
            ax.errorbar(position + 0.1, mean, bar, fmt="o", color=colour(cell["hidden_layers"]))
        for depth, lost in rows.query("status != 'ok'").groupby("hidden_layers")["status"]:
            counts = [f"{count}\n{status}" for status, count in lost.value_counts().items()]
            _note_below(ax, depths.index(depth), "\n".join(counts))
        _label_y(ax, score_label(rows))
    legend(figure, [key(_SEEDS, marker=".", ls=""), key("mean, 95% interval", marker="o")])
    return figure


@styled
def heat_map(runs: pd.DataFrame) -> Figure:
    """Mean test score by depth and budget. The panels of one task share their colours.

    A cell that lost a seed has no mean, and says how many it lost.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.heat_map(results.runs).savefig("figure.pdf")
    """
    scores = whole_scores(runs)
    groups, ranges = _groups(scores), scores.groupby("task")["test_score"].agg(["min", "max"])
    figure, axes = panels(len(groups), 2, 1.9)
    for ax, (name, rows) in zip(axes, groups, strict=True):
        means = rows.pivot(index="hidden_layers", columns="budget", values="test_score")
        means = means.loc[spread(means.index, 10), spread(means.columns, 6)]
        counts = rows.pivot(index="hidden_layers", columns="budget", values="lost_seeds")
        lost = counts.reindex_like(means).fillna(0).to_numpy(int)
        low, high = ranges.fillna(0).loc[rows["task"].iloc[0]]
        ax.imshow(means, "cividis", aspect="auto", origin="lower", vmin=low, vmax=high)
        for (row, column), value in np.ndenumerate(means.to_numpy()):
            ink = "white" if value - low < 0.55 * (high - low) or value == low else "black"
            shown = "–" if np.isnan(value) else f"{value:.3f}"
            if lost[row, column]:
                shown = f"{counted(int(lost[row, column]), 'seed')} lost"
            ax.text(column, row, shown, ha="center", va="center", color=ink, size=7)
        ax.set_xticks(range(means.shape[1]), map(compact, means.columns.to_numpy()))
        ax.set_yticks(range(means.shape[0]), map(str, means.index))
        heading = title(f"{name}: {score_label(rows)}", 48)
        ax.set(title=heading, xlabel="parameter budget", ylabel="hidden layers")
        ax.grid(visible=False)
    return figure


@styled
def learning_curves(curves: pd.DataFrame) -> Figure:
    """Validation score by epoch, a line for each of the first five seeds.

    Args:
        curves: `results.curves`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.learning_curves(results.curves).savefig("figure.pdf")
    """
    curves = curves[curves["seed"].isin(np.unique(curves["seed"])[:5])]
    figure, parts = _budget_panels(curves)
    for ax, rows in parts:
        for _, run in rows.sort_values("epoch").groupby(["hidden_layers", "seed"]):
            ink = colour(run["hidden_layers"].iloc[0])
            ax.plot(run["epoch"], run["val_score"], color=ink, linewidth=0.8, alpha=0.8)
        ax.set(xlabel="epoch", xlim=(0.8, 1.25 * curves["epoch"].max()))
        log_axis(ax.xaxis)
        _label_y(ax, "validation score")
    for ax in figure.axes:  # an untrained network's R² can be far below zero
        low, high = ax.get_ylim()
        if low < -0.05 < high:
            ax.set_ylim(-0.05, 1.02)
    legend(figure, [key(layers(h), color=colour(h)) for h in sorted(set(curves["hidden_layers"]))])
    return figure


@styled
def convergence(runs: pd.DataFrame) -> Figure:
    """Epochs to the validation threshold. A run that never reached it is shown where it stopped.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.convergence(results.runs).savefig("figure.pdf")
    """
    depths = sorted(set(runs["hidden_layers"]))
    figure, parts = _budget_panels(in_order(runs).query("status != 'failed'"))
    for ax, rows in parts:
        _seeds_by_depth(ax, rows, "epochs_to_threshold", depths)
        for cell in tables.convergence(rows).to_dict("records"):
            depth = cell["hidden_layers"]
            position, ink = depths.index(depth) + 0.1, colour(depth)
            ax.plot(position, cell["epochs_to_threshold"], "o", color=ink)
            never = rows[(rows["hidden_layers"] == depth) & rows["epochs_to_threshold"].isna()]
            stops = np.sort(never["epochs"].to_numpy(float))
            ax.plot(position + np.linspace(-0.4, 0, len(stops)), stops, "^", color=ink, mfc="none")
        _label_y(ax, "epochs to threshold")
    for ax in figure.axes:
        log_axis(ax.yaxis)
    marks = {_SEEDS: ".", "median": "o"}
    entries = [key(label, marker=marker, ls="") for label, marker in marks.items()]
    legend(figure, [*entries, key("stopped here, short of it", marker="^", ls="", mfc="none")], 3)
    return figure
