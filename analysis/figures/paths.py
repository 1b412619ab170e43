"""One regularization path: against λ, and as cost against training error."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import rules
from analysis.figures.panels import facets, panels, place_name
from analysis.figures.sheet import Sheet, Size
from analysis.figures.style import (
    GREY,
    RULE,
    UNDER_FLOOR,
    Look,
    by_learner,
    key,
    learner_look,
    log_axis,
    mark,
    marks,
    styled,
)
from analysis.figures.text import title
from analysis.store.migration import upgraded_path

_CELL = ["task", "d", "samples", "seed"]
_LEAST_COST, _LEAST_ERROR = 0.1, 1e-5
_PANELS = {
    "train_error": ("relative training error", _LEAST_ERROR),
    "relative_error": ("relative test error", _LEAST_ERROR),
    "cost": ("cost", _LEAST_COST),
}
"""Each column's label, and the least value that is drawn."""
_RING: Look = {"ls": "", "mfc": "none", "color": "black", "mew": 0.7}


def example_cell(path: pd.DataFrame) -> pd.DataFrame:
    """Choose the first seed's cell with the most learners and λs. Larger d and samples win ties."""
    path = path[(path["status"] == "ok") & (path["seed"] == path["seed"].min())]
    lambdas = path.groupby([*_CELL, *rules.LEARNER]).size().clip(upper=5)
    richness = lambdas.groupby(_CELL).sum().rename("richness").reset_index()
    chosen: pd.DataFrame = richness.sort_values(["richness", "d", "samples"]).tail(1)
    return chosen[_CELL].merge(path)


def name_cell(sheet: Sheet, cell: pd.DataFrame) -> None:
    sheet.title(title(place_name(cell, _CELL), 90))


def _draw_floor(ax: Axes, rows: pd.DataFrame) -> None:
    """Shade the errors that no depth-2 network can have at each point's cost."""
    bottom, label = ax.get_ylim()[0], "no depth-2 network of that cost lies here"
    floor = rows["error_floor"].clip(lower=bottom)
    ax.fill_between(rows["lam"], bottom, floor, label=label, **UNDER_FLOOR)
    ax.set_ylim(bottom=bottom)


@styled
def lambda_path(path: pd.DataFrame, *, figsize: Size | None = None) -> Figure:
    """Training error, test error and cost against the penalty λ.

    A depth learns only if its test error follows its training error down. Errors under 1e-5 are
    drawn at 1e-5, and costs under 0.1 at 0.1.

    Args:
        path: `results.path`, or some of its rows. Filter it to choose the cell.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.lambda_path(results.path).savefig("figure.pdf")
    """
    cell = example_cell(upgraded_path(path)).sort_values("lam")
    # Later points come from other starts, so on a warm-started path they need not lie on its line.
    warm = cell.groupby(list(rules.LEARNER))["warm_from"].transform("count") > 0
    cell["apart"] = warm & (cell["phase"] != "span")
    sheet, axes = panels(len(_PANELS) if len(cell) else 0, figsize)
    for ax, (column, (label, least)) in zip(axes, _PANELS.items(), strict=True):
        for rows, look in by_learner(cell):
            values, apart = rows[column].clip(lower=least), rows["apart"]
            look["ms"] = mark(0.75)
            ax.plot(rows["lam"][~apart], values[~apart], **look)
            ax.plot(rows["lam"][apart], values[apart], **marks(look, mfc="white", mew=0.8))
        ax.set(xlabel="λ", ylabel=label)
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
    if len(floored := cell.dropna(subset="error_floor").query("phase == 'span'")):
        _draw_floor(axes[1], floored[floored["solver"] == floored["solver"].min()])
    name_cell(sheet, cell)
    hollow = key("placed by Optuna, or solved again", marker="o", ms=mark(0.75), mfc="white", ls="")
    return sheet.finish([hollow] if cell["apart"].any() else [], 2)


def _draw_frontier(ax: Axes, rows: pd.DataFrame, theta: float) -> None:
    def at(points: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
        errors = points["train_error"].clip(lower=_LEAST_ERROR)
        return errors, points["cost"].clip(lower=_LEAST_COST)

    look = learner_look(rows)
    ax.plot(*at(rules.frontier(rows)), color=look["color"])
    ax.plot(*at(rows), "o", color=look["color"], ms=mark(0.75))
    ax.axvline(theta, label=f"θ = {theta:g}", **RULE)
    ax.plot(*at(rules.theta_rule(rows, theta)), marker="s", ms=mark(1.75), label="θ rule", **_RING)
    ax.plot(*at(rules.validation_choice(rows)), marker="D", ms=mark(2), label="validation", **_RING)
    ax.plot(*at(rules.oracle(rows)), marker="o", ms=mark(3), label="oracle", **_RING)
    ax.set(title=look["label"], xlabel="relative training error", ylabel="cost")
    ax.tick_params(labelbottom=True, labelleft=True)
    ax.margins(0.12)


def _shade_region(ax: Axes, cheapest: pd.DataFrame, theta: float, alpha: float) -> None:
    if cheapest.empty:
        ax.text(0.03, 0.04, "no λ reaches θ", transform=ax.transAxes, color=GREY)
        return
    top = alpha * max(cheapest["cost"].iloc[0], _LEAST_COST)
    left, bottom, label = ax.get_xlim()[0], ax.get_ylim()[0], f"α = {alpha:g} region"
    ax.fill_between([left, alpha * theta], bottom, top, color=GREY, alpha=0.13, lw=0, label=label)
    ax.set_xlim(left=left)
    ax.set_ylim(bottom=bottom)


@styled
def regularization_path(
    path: pd.DataFrame,
    epsilon: float = 0.1,
    alpha: float = 2.0,
    *,
    figsize: Size | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Cost against training error: a dot for each λ, the frontier, and each rule's pick.

    Errors under 1e-5 are drawn at 1e-5, and costs under 0.1 at 0.1.

    Args:
        path: `results.path`, or some of its rows. Filter it to choose the cell.
        epsilon: The relative test error that counts as learning. θ is half of it.
        alpha: How far the α-relaxed rule may exceed the θ rule's error and cost.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.regularization_path(results.path).savefig("figure.pdf")
    """
    cell = example_cell(path)
    sheet, parts = facets(cell, rules.LEARNER, figsize, ax, per_row=2, sharex=True, sharey=True)
    for ax, rows in parts:
        _draw_frontier(ax, rows, epsilon / 2)
    ax = sheet.axes[0]  # they share their scale
    log_axis(ax.xaxis)
    log_axis(ax.yaxis)
    for ax, rows in parts:
        _shade_region(ax, rules.theta_rule(rows, epsilon / 2), epsilon / 2, alpha)
    name_cell(sheet, cell)
    return sheet.finish(columns=5)
