"""Figures of representation cost."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import rules, tables
from analysis.figures.samples import learner_keys, learner_name
from analysis.figures.style import (
    GREY,
    START_MARKS,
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
from analysis.tables.theory import cost_exponent, crossing
from trainables.words import learner

_PICKS: dict[str, dict[str, Any]] = {
    "θ rule": {"marker": "s", "ms": 8},
    "validation choice": {"marker": "D", "ms": 10},
    "oracle": {"marker": "o", "ms": 16},
}
_RING: dict[str, Any] = {"ls": "", "mfc": "none", "color": "black", "mew": 0.7}
_LEAST_COST, _LEAST_ERROR = 0.1, 1e-6


def example_cell(path: pd.DataFrame) -> pd.DataFrame:
    """Choose the first seed's cell with the most learners and λs. Larger d and samples win ties."""
    cell = ["task", "d", "samples", "seed"]
    path = path[(path["status"] == "ok") & (path["seed"] == path["seed"].min())]
    lambdas = path.groupby([*cell, *rules.LEARNER]).size().clip(upper=5)
    richness = lambdas.groupby(cell).sum().rename("richness").reset_index()
    chosen: pd.DataFrame = richness.sort_values(["richness", "d", "samples"]).tail(1)
    return chosen[cell].merge(path)


def _log_spread(values: pd.Series, most: int) -> list[float]:
    """Pick at most `most` of the values, about evenly spaced on a log scale."""
    ordered = np.unique(values)
    wanted = np.geomspace(ordered[0], ordered[-1], most)
    return sorted({ordered[np.abs(np.log(ordered / place)).argmin()] for place in wanted})


def cell_name(cell: pd.DataFrame) -> str:
    first = cell.iloc[0]
    return f"{first['task']}, d = {first['d']}, {first['samples']:,} samples, seed {first['seed']}"


def _draw_path(ax: Axes, rows: pd.DataFrame, theta: float) -> None:
    def at(points: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        errors = points["train_error"].clip(lower=_LEAST_ERROR)
        return errors, points["cost"].clip(lower=_LEAST_COST)

    ink, cheapest = learner_look(rows)["color"], rules.theta_rule(rows, theta)
    ax.plot(*at(rules.frontier(rows)), color=ink)
    ax.plot(*at(rows), "o", color=ink, ms=3)
    ax.axvline(theta, color=GREY, linestyle="-.", linewidth=0.8)
    picks = (cheapest, rules.validation_choice(rows), rules.oracle(rows))
    for pick, look in zip(picks, _PICKS.values(), strict=True):
        ax.plot(*at(pick), **_RING, **look)
    ax.margins(0.12)


def _shade_region(ax: Axes, cheapest: pd.DataFrame, theta: float, alpha: float) -> None:
    if cheapest.empty:
        ax.text(0.03, 0.04, "no λ reaches θ", transform=ax.transAxes, color=GREY)
        return
    corner = alpha * theta, alpha * max(cheapest["cost"].iloc[0], _LEAST_COST)
    left, bottom = ax.get_xlim()[0], ax.get_ylim()[0]
    ax.fill_between([left, corner[0]], bottom, corner[1], color=GREY, alpha=0.13, linewidth=0)
    ax.set_xlim(left=left)
    ax.set_ylim(bottom=bottom)


@styled
def regularization_path(path: pd.DataFrame, epsilon: float = 0.1, alpha: float = 2.0) -> Figure:
    """One cell's λs with the frontier and each rule's pick. Filter `path` to choose the cell.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning. θ is half of it.
        alpha: How far the α-relaxed rule may exceed the θ rule's error and cost.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.regularization_path(results.path).savefig("figure.pdf")
    """
    cell = example_cell(path)
    learners = [rows for _, rows in cell.groupby(list(rules.LEARNER))]
    figure, axes = panels(len(learners), 2, 2.2, sharex=True, sharey=True)
    for ax, rows in zip(axes, learners, strict=True):
        _draw_path(ax, rows, epsilon / 2)
        ax.set(title=learner_name(rows), xlabel="relative training error", ylabel="cost")
        ax.tick_params(labelbottom=True, labelleft=True)
    log_axis(axes[0].xaxis)
    log_axis(axes[0].yaxis)
    for ax, rows in zip(axes, learners, strict=True):
        _shade_region(ax, rules.theta_rule(rows, epsilon / 2), epsilon / 2, alpha)
    figure.suptitle(title(cell_name(cell), 45 * min(2, len(axes))))
    entries = [
        key("λs tried, frontier", marker="o", ms=3),
        key(f"θ = {epsilon / 2:g}", ls="-.", lw=0.8),
        key(f"α = {alpha:g} region", lw=6, alpha=0.2),
        *[key(name, **_RING, marker=look["marker"], ms=6) for name, look in _PICKS.items()],
    ]
    legend(figure, entries, 3)
    return figure


def comparable_picks(path: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """The θ rule's picks at one sample size for each task, as the cost of a fit grows with it."""
    picks = rules.theta_rule(path, epsilon / 2)
    points = picks.drop_duplicates(["task", "samples", "d", *rules.LEARNER])
    counts = points.groupby(["task", "samples"]).size().rename("points").reset_index()
    sizes = counts.sort_values(["points", "samples"]).drop_duplicates("task", keep="last")
    return picks.merge(sizes[["task", "samples"]])


@styled
def cost_by_dimension(path: pd.DataFrame, epsilon: float = 0.1) -> Figure:
    """The θ rule's cost against d, at the one sample size that gives a task the most points.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning. θ is half of it.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.cost_by_dimension(results.path, 0.9).savefig("figure.pdf")
    """
    picks = comparable_picks(path, epsilon)
    tasks = sorted(set(picks["task"]))[:9]
    figure, axes = panels(len(tasks), height=2.1, sharey=True)
    for ax, task in zip(axes, tasks, strict=True):
        part = picks[picks["task"] == task]
        for _, rows in part.groupby(list(rules.LEARNER)):
            look, marker = learner_look(rows), START_MARKS[rows["start"].iloc[0]]
            ax.plot(rows.groupby("d")["cost"].median(), marker=marker, **look)
            ax.plot(rows["d"], rows["cost"], ".", color=look["color"], alpha=0.4)
        ax.set(title=f"{title(task, 32)}\n{part['samples'].iloc[0]:,} samples", xlabel="d")
        ax.set_xticks(spread(part["d"], 10))
    log_axis(axes[0].yaxis)
    figure.supylabel("cost of the θ rule's pick", size=8)
    entries = learner_keys(picks, oracle=False, marks=START_MARKS)
    legend(figure, entries, 2 if len(tasks) > 1 else 1)
    return figure


@styled
def cost_bounds(theory: pd.DataFrame) -> Figure:
    """For f_d: what any depth-2 network must cost, and what one depth-3 network does.

    Args:
        theory: `results.theory`.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.cost_bounds(results.theory).savefig("figure.pdf")
    """
    bounds = tables.cost_bounds(theory)
    figure, (ax,) = panels(min(len(bounds), 1), height=2.4)
    informative = bounds[bounds["r2_lower"] > 0]
    sharp = bounds[bounds["r2_sharp"] > 0]
    ax.plot(informative["d"], informative["r2_lower"], "o--", color=colour(1), mfc="white")
    ax.plot(sharp["d"], sharp["r2_sharp"], "o-", color=colour(1))
    ax.plot(bounds["d"], bounds["r3_upper"], "s--", color=colour(2), mfc="white")
    ax.plot(bounds["d"], bounds["r3_sharp"], "s-", color=colour(2))
    log_axis(ax.xaxis, _log_spread(bounds["d"], 7))
    log_axis(ax.yaxis)
    if bounds[["r2_lower", "r2_sharp"]].max().max() > 1e13:  # or the crossing is lost to the eye
        ax.set_ylim(min(1, informative["r2_lower"].min()) / 3, 1e13)
    ax.set(xlabel="d", ylabel="representation cost")
    growth = f" (d^{cost_exponent(bounds):.2f})" if len(bounds) > 1 else ""
    entries = [
        key(
            f"{learner(1)}: at least, by Lemma A.5",
            color=colour(1),
            marker="o",
            ls="--",
            mfc="white",
        ),
        key(
            f"{learner(2)}: at most, by Lemma A.11{growth}",
            color=colour(2),
            marker="s",
            ls="--",
            mfc="white",
        ),
    ]
    if bounds["r3_sharp"].notna().any():
        entries.append(key(f"{learner(2)}: at most, from norms", color=colour(2), marker="s"))
    if len(sharp):
        entries.insert(
            0, key(f"{learner(1)}: at least, by the error floor", color=colour(1), marker="o")
        )
    if d := crossing(bounds, "r2_sharp") or crossing(bounds):
        ax.axvline(d, color=GREY, linestyle="-.", linewidth=0.8)
        entries.append(key(f"depth 2 costs more from d = {d}", ls="-.", lw=0.8))
    legend(figure, entries, 1)
    return figure
