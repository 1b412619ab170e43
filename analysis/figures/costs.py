"""Figures of cost: what fitting takes, and what a cost can buy."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import rules, tables
from analysis.figures.panels import facets, log_spread, panels, spread
from analysis.figures.sheet import Size
from analysis.figures.style import (
    GREY,
    RULE,
    UNDER_FLOOR,
    by_learner,
    colour,
    key,
    log_axis,
    mark,
    marks,
    styled,
)
from analysis.tables.theory import cost_exponent, crossing
from trainables.words import learner

_MOST_COST = 1e13  # or the bounds' crossing is lost to the eye


def comparable_picks(path: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """The θ rule's picks at one sample size for each task, as the cost of a fit grows with it."""
    picks = rules.theta_rule(path, epsilon / 2)
    points = picks.drop_duplicates(["task", "samples", "d", *rules.LEARNER])
    counts = points.groupby(["task", "samples"]).size().rename("points").reset_index()
    sizes = counts.sort_values(["points", "samples"]).drop_duplicates("task", keep="last")
    return picks.merge(sizes[["task", "samples"]])


@styled
def cost_by_dimension(
    path: pd.DataFrame, epsilon: float = 0.1, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
    """The cost of the cheapest network found that fits the training rows, against d.

    A task is drawn at the one sample size that gives it the most points.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning. θ is half of it.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.cost_by_dimension(results.path, 0.9).savefig("figure.pdf")
    """
    sheet, parts = facets(
        comparable_picks(path, epsilon), ["task", "samples"], figsize, ax, sharey=True
    )
    for ax, part in parts:
        for rows, look in by_learner(part, path):
            ax.plot(rows.groupby("d")["cost"].median(), **look)
            ax.plot(rows["d"], rows["cost"], ".", color=look["color"], alpha=0.4)
        ax.set(xlabel="d", xticks=spread(part["d"], 10))
    log_axis(sheet.axes[0].yaxis)
    sheet.ylabel("cost of the θ rule's pick")
    return sheet.finish()


def _unfitted(path: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Each start's closest fit, at the sizes of `table` where none of its networks fits."""
    size = ["task", "d", "samples"]
    deep = path.query("status == 'ok' and hidden_layers == 2").merge(table[size].drop_duplicates())
    closest = deep.sort_values("train_error").drop_duplicates([*size, "start"])
    marked = closest.merge(table[[*size, "start"]], how="left", indicator="fits")
    return marked[marked["fits"] == "left_only"]


@styled
def cost_by_samples(
    path: pd.DataFrame, epsilon: float = 0.1, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
    """Each start's cheapest depth-3 network that fits. The θ rule takes the lowest line.

    These are the networks that were found: a still cheaper one may exist.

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
    table = tables.theta_costs(path, epsilon).assign(hidden_layers=2, solver="descent")
    sheet, parts = facets(table, ["task", "d"], figsize, ax)
    unfitted = _unfitted(path, table)
    for ax, part in parts:
        for rows, look in by_learner(part, path):
            missed = rows[rows["relative_error"] > epsilon]
            look["ms"] = mark(1.25)
            ax.plot(rows["samples"], rows["cost"], **look)
            ax.plot(missed["samples"], missed["cost"], **marks(look, mfc="white"))
        if len(short := unfitted.merge(part[["task", "d"]][:1])):
            label = "a start that did not fit"
            ax.plot(short["samples"], short["cost"], "+", color=GREY, ms=mark(1.5), label=label)
        ax.set(xlabel="training samples", ylabel="cost")
        log_axis(ax.xaxis, log_spread(part["samples"], 4))
        log_axis(ax.yaxis)
    return sheet.finish([key(f"test error over {epsilon:g}", marker="o", mfc="white", ls="")])


@styled
def least_error(
    path: pd.DataFrame,
    least_errors: pd.DataFrame,
    *,
    figsize: Size | None = None,
    ax: Axes | None = None,
) -> Figure:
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
    curves = least_errors.dropna(subset="lower").sort_values("cost")
    random = path.query("status == 'ok' and start == 'random'")
    sheet, parts = facets(curves, ["task", "d"], figsize, ax, sharey=True)
    for ax, curve in parts:
        label = f"{learner(1)}: the least possible"
        ax.fill_between(curve["cost"], 0, curve["lower"], **UNDER_FLOOR)
        ax.plot(curve["cost"], curve["lower"], color=colour(1), label=label)
        trained = random.merge(curve[["task", "d"]][:1])
        for rows, look in by_learner(trained, path):
            dots = marks(look, ms=mark(0.5), alpha=0.7, label=f"{look['label']}: trained")
            ax.plot(rows["cost"], rows["relative_error"], **dots)
        log_axis(ax.xaxis)
        ax.set(xlim=(1, 1.5 * max(curve["cost"].max(), *trained["cost"], 10)), xlabel="cost")
    ax = sheet.axes[0]  # they share their scale
    ax.set_ylim(0, float(np.clip(ax.get_ylim()[1], 1.05, 2.1)))
    sheet.ylabel("relative test error")
    return sheet.finish()


@styled
def cost_bounds(
    theory: pd.DataFrame, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
    """For f_d: what any depth-2 network must cost, and what one depth-3 network does.

    Costs over 1e13 are in the table alone.

    Args:
        theory: `results.theory`.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.cost_bounds(results.theory).savefig("figure.pdf")
    """
    bounds = tables.cost_bounds(theory)
    sheet, (ax,) = panels(min(len(bounds), 1), figsize, ax, height=2.4)
    growth = f" (d^{cost_exponent(bounds):.2f})" if len(bounds) > 1 else ""
    for column, layers, line, meaning in (
        ("r2_sharp", 1, "o-", "at least, by the error floor"),
        ("r2_lower", 1, "o--", "at least, by Lemma A.5"),
        ("r3_upper", 2, "s--", f"at most, by Lemma A.11{growth}"),
        ("r3_sharp", 2, "s-", "at most, from norms"),
    ):
        if len(known := bounds[bounds[column] > 0]):
            label, fill = f"{learner(layers)}: {meaning}", None if "sharp" in column else "white"
            ax.plot(known["d"], known[column], line, color=colour(layers), mfc=fill, label=label)
    log_axis(ax.xaxis, log_spread(bounds["d"], 7))
    log_axis(ax.yaxis)
    if bounds[["r2_lower", "r2_sharp"]].max().max() > _MOST_COST:
        ax.set_ylim(min(1, bounds.query("r2_lower > 0")["r2_lower"].min()) / 3, _MOST_COST)
    ax.set(xlabel="d", ylabel="representation cost")
    if d := crossing(bounds, "r2_sharp") or crossing(bounds):
        ax.axvline(d, label=f"depth 2 costs more from d = {d}", **RULE)
    return sheet.finish(columns=1)
