"""What a cost can buy at depth 2, and what memorising costs at depth 3."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import tables
from analysis.figures.samples import learner_name
from analysis.figures.style import (
    GREY,
    START_MARKS,
    colour,
    key,
    learner_look,
    legend,
    log_axis,
    panels,
    styled,
)
from analysis.figures.text import title
from analysis.rules import LEARNER
from trainables.words import learner

_MOST_PANELS = 9


def _draw_limit(ax: Axes, curve: pd.DataFrame, trained: pd.DataFrame) -> None:
    ax.fill_between(curve["cost"], 0, curve["lower"], color=colour(1), alpha=0.13, linewidth=0)
    ax.plot(curve["cost"], curve["lower"], color=colour(1))
    for _, rows in trained.groupby(list(LEARNER)):
        ink = learner_look(rows)["color"]
        ax.plot(rows["cost"], rows["relative_error"], "o", color=ink, ms=2, alpha=0.7)
    log_axis(ax.xaxis)
    ax.set(xlim=(1, 1.5 * max(curve["cost"].max(), *trained["cost"], 10)), xlabel="cost")


@styled
def least_error(path: pd.DataFrame, least_errors: pd.DataFrame) -> Figure:
    """Depth 2's least error at each cost, and every network that was trained from a random start.

    Args:
        path: `results.path`, or some of its rows.
        least_errors: `results.least_errors`, or what `depthsep.depth2_error` returns with the
            columns `task` and `d` added.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> curve = depthsep.depth2_error("sawtooth", 2, [1, 3, 10]).assign(task="sawtooth", d=2)
        >>> analysis.figures.least_error(results.path, curve).savefig("figure.pdf")
    """
    curves = [rows for _, rows in least_errors.dropna(subset="lower").groupby(["task", "d"])]
    curves = [rows.sort_values("cost") for rows in curves[:_MOST_PANELS]]
    figure, axes = panels(len(curves), height=1.9, sharey=True)
    path = path.query("status == 'ok' and start == 'random'")
    drawn = [path.merge(curve[["task", "d"]][:1]) for curve in curves]
    for ax, curve, trained in zip(axes, curves, drawn, strict=True):
        _draw_limit(ax, curve, trained)
        ax.set_title(title(f"{curve['task'].iloc[0]}, d = {curve['d'].iloc[0]}", 36))
    axes[0].set_ylim(0, 1.05 * max([1, *pd.concat(drawn)["relative_error"].clip(upper=2)]))
    figure.supylabel("relative test error", size=8)
    entries = [key(f"{learner(1)}: the least possible", color=colour(1))]
    for _, rows in pd.concat(drawn).groupby(list(LEARNER)):
        ink = learner_look(rows)["color"]
        entries.append(key(f"{learner_name(rows)}: trained", color=ink, marker="o", ms=3, ls=""))
    legend(figure, entries, 3)
    return figure


def _draw_start(ax: Axes, rows: pd.DataFrame, epsilon: float) -> None:
    look: dict[str, Any] = learner_look(rows) | {
        "marker": START_MARKS[rows["start"].iloc[0]],
        "ms": 5,
    }
    learned = rows[rows["relative_error"] <= epsilon]
    ax.plot(rows["samples"], rows["cost"], mfc="white", **look)
    look["ls"] = ""
    ax.plot(learned["samples"], learned["cost"], **look)


def _unfitted(path: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Each start's closest fit, at the sizes of `table` where none of its networks fits."""
    size = ["task", "d", "samples"]
    deep = path.query("status == 'ok' and hidden_layers == 2").merge(table[size].drop_duplicates())
    closest = deep.sort_values("train_error").drop_duplicates([*size, "start"])
    marked = closest.merge(table[[*size, "start"]], how="left", indicator="fits")
    return marked[marked["fits"] == "left_only"]


@styled
def cost_by_samples(path: pd.DataFrame, epsilon: float = 0.1) -> Figure:
    """Each start's cheapest depth-3 network that fits. The θ rule takes the lowest line.

    Args:
        path: `results.path`, or some of its rows. It must have several starts on one sample.
        epsilon: The relative test error that counts as learning. θ is half of it.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> block = {"dims": 2, "samples": [40, 80], "seeds": 0, "hidden_layers": 2}
        >>> block |= {"lambdas": 1e-6, "starts": ["memoriser", "cheap_construction"]}
        >>> results = depthsep.run({"separation": block}, "results/costs", report=False)
        >>> analysis.figures.cost_by_samples(results.path).savefig("figure.pdf")
    """
    table = tables.theta_costs(path, epsilon).assign(hidden_layers=2)
    parts = [rows for _, rows in table.groupby(["task", "d"])][:_MOST_PANELS]
    figure, axes = panels(len(parts), height=2.2)
    unfitted = _unfitted(path, table)
    for ax, part in zip(axes, parts, strict=True):
        for _, rows in part.groupby("start"):
            _draw_start(ax, rows, epsilon)
        short = unfitted.merge(part[["task", "d"]][:1])
        ax.plot(short["samples"], short["cost"], "+", color=GREY, ms=6)
        ax.set_title(title(f"{part['task'].iloc[0]}, d = {part['d'].iloc[0]}", 45))
        ax.set(xlabel="training samples", ylabel="cost")
        log_axis(ax.xaxis, sorted(set(part["samples"])))
        log_axis(ax.yaxis)
    entries = [
        key(f"{start} start", marker=START_MARKS[str(start)], **learner_look(rows))
        for start, rows in table.groupby("start")
    ]
    entries.append(key(f"test error over {epsilon:g}", marker="o", mfc="white", color=GREY, ls=""))
    if len(unfitted):
        entries.append(key("a start that did not fit", marker="+", ms=6, ls=""))
    legend(figure, entries, 3)
    return figure
