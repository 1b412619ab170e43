"""Figures of the depth × budget grid."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import tables
from analysis.figures.panels import budget_panels, facets, plot_range, spread, with_setup
from analysis.figures.sheet import Size, title_of
from analysis.figures.style import GREY, Look, colour, dodge, key, log_axis, mark, styled, thin
from analysis.figures.text import title
from analysis.store.migration import with_variants
from analysis.tables.grid import CELL, CONDITION, in_order, of_setup, setups_in_order
from trainables.words import compact, counted, layers, metric_name, setup_label

_ROW = ["task", "setup"]
_SEEDS = "seeds, spread sideways"
_VARIANT_LOOKS: list[Look] = [
    {"color": ink, "marker": marker}
    for ink, marker in zip(
        ("#000000", "#E69F00", "#56B4E9", "#882255", "#999933", "#332288", "#888888"),
        "os^DvPX",
        strict=True,
    )
]


def _score_label(rows: pd.DataFrame) -> str:
    """A run that failed does not know its metric."""
    return f"test {metric_name(next(iter(rows['metric'].dropna()), 'score'))}"


def _depth_axis(ax: Axes, depths: list[int]) -> None:
    ax.set_xticks(range(len(depths)), map(str, depths))
    ax.set(xlim=(-0.6, len(depths) - 0.5), xlabel="hidden layers")
    ax.grid(axis="x", visible=False)


def _seeds_by_depth(ax: Axes, rows: pd.DataFrame, column: str, depths: list[int]) -> None:
    for position, depth in enumerate(depths):
        values = rows[rows["hidden_layers"] == depth].sort_values("seed")[column]
        x, many = position + np.linspace(-0.34, -0.1, len(values)), len(values) > 100
        ax.plot(
            x, values, ".", color=colour(depth), alpha=0.6, mew=0, ms=mark(1.25), rasterized=many
        )
    _depth_axis(ax, depths)


def _note_below(ax: Axes, position: int, text: str) -> None:
    place = ax.get_xaxis_transform()
    ax.text(
        position, 0.01, text, transform=place, ha="center", va="bottom", size="x-small", color=GREY
    )


def _whole_scores(runs: pd.DataFrame) -> pd.DataFrame:
    """`tables.scores`, but a cell that lost a seed has no mean: its survivors could seem to win."""
    scores = tables.scores(runs)
    scores.loc[scores["lost_seeds"] > 0, scores.columns.str.startswith("test_score")] = np.nan
    return scores


@styled
def score_by_depth(
    runs: pd.DataFrame, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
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
    sheet, parts = budget_panels(with_setup(in_order(runs), runs), _ROW, _score_label, figsize, ax)
    several = bool(in_order(runs).duplicated(CELL).any())
    for ax, rows in parts:
        if several:
            _seeds_by_depth(ax, rows, "test_score", depths)
        for cell in _whole_scores(rows).to_dict("records"):
            x, mean = depths.index(cell["hidden_layers"]) + 0.1 * several, cell["test_score"]
            bar = [[mean - cell["test_score_low"]], [cell["test_score_high"] - mean]]
            ax.errorbar(x, mean, bar, fmt="o", color=colour(cell["hidden_layers"]))
        _depth_axis(ax, depths)
        asked = with_variants(runs).merge(rows[CONDITION][:1])
        for depth, lost in asked.query("status != 'ok'").groupby("hidden_layers")["status"]:
            counts = [f"{n}\n" * several + str(status) for status, n in lost.value_counts().items()]
            _note_below(ax, depths.index(depth), "\n".join(counts))
    keys = [key(_SEEDS, marker=".", ls=""), key("mean, 95% interval", marker="o")]
    return sheet.finish(keys if several else [])


@styled
def heat_map(runs: pd.DataFrame, *, figsize: Size | None = None, ax: Axes | None = None) -> Figure:
    """Mean test score by depth and budget. Colours span a task's scores, however close they lie.

    A cell that lost a seed has no mean, and says how many it lost.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.heat_map(results.runs).savefig("figure.pdf")
    """
    scores = with_setup(_whole_scores(runs), runs)
    ranges = scores.groupby("task")["test_score"].agg(["min", "max"])
    sheet, parts = facets(scores, _ROW, figsize, ax, 8, per_row=2, height=1.9)
    for ax, rows in parts:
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
            ax.text(column, row, shown, ha="center", va="center", color=ink, size="small")
        ax.set_xticks(range(means.shape[1]), map(compact, means.columns.to_numpy()))
        ax.set_yticks(range(means.shape[0]), map(str, means.index))
        ax.set_title(f"{title_of(ax)}\n{_score_label(rows)}")
        ax.set(xlabel="parameter budget", ylabel="hidden layers")
        ax.grid(visible=False)
    return sheet.finish()


@styled
def learning_curves(
    curves: pd.DataFrame, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
    """Validation score by epoch, a line for each of the first five seeds.

    Args:
        curves: `results.curves`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.learning_curves(results.curves).savefig("figure.pdf")
    """
    curves = curves[curves["seed"].isin(np.unique(curves["seed"])[:5])]
    sheet, parts = budget_panels(
        with_setup(curves, curves), _ROW, lambda _: "validation score", figsize, ax
    )
    for ax, rows in parts:
        for _, run in rows.sort_values("epoch").groupby(["hidden_layers", "seed"]):
            ink = colour(run["hidden_layers"].iloc[0])
            ax.plot(run["epoch"], run["val_score"], color=ink, lw=thin(), alpha=0.8)
        ax.set(xlabel="epoch", xlim=(0.8, 1.25 * curves["epoch"].max()))
        log_axis(ax.xaxis)
    for ax in sheet.axes:  # an untrained network's R² can be far below zero
        low, high = ax.get_ylim()
        if low < -0.05 < high:
            ax.set_ylim(-0.05, 1.02)
    return sheet.finish(
        [key(layers(h), color=colour(h)) for h in sorted(set(curves["hidden_layers"]))]
    )


@styled
def convergence(
    runs: pd.DataFrame, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
    """Epochs until the validation score reaches `training.threshold`. Lower is faster.

    A run that never reached it, as on a noisy task, is shown where it stopped.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.convergence(results.runs).savefig("figure.pdf")
    """
    depths = sorted(set(runs["hidden_layers"]))
    ran = with_setup(in_order(runs).query("status != 'failed'"), runs)
    sheet, parts = budget_panels(ran, _ROW, lambda _: "epochs to threshold", figsize, ax)
    for ax, rows in parts:
        _seeds_by_depth(ax, rows, "epochs_to_threshold", depths)
        for cell in tables.convergence(rows).to_dict("records"):
            depth = cell["hidden_layers"]
            position, ink = depths.index(depth) + 0.1, colour(depth)
            ax.plot(position, cell["epochs_to_threshold"], "o", color=ink)
            never = rows[(rows["hidden_layers"] == depth) & rows["epochs_to_threshold"].isna()]
            stops = np.sort(never["epochs"].to_numpy(float))
            ax.plot(position + np.linspace(-0.4, 0, len(stops)), stops, "^", color=ink, mfc="none")
    for ax in sheet.axes:
        log_axis(ax.yaxis)
    marks = {_SEEDS: ".", "median": "o"}
    entries = [key(label, marker=marker, ls="") for label, marker in marks.items()]
    return sheet.finish(
        [*entries, key("stopped here, short of it", marker="^", ls="", mfc="none")], 3
    )


@styled
def variants(runs: pd.DataFrame, *, figsize: Size | None = None, ax: Axes | None = None) -> Figure:
    """Test score against depth, with a line for each variant: means with 95% intervals.

    A cell that lost a seed has a cross in place of its mean.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.variants(results.runs).savefig("figure.pdf")
    """
    setups, depths = setups_in_order(in_order(runs)), sorted(set(runs["hidden_layers"]))
    looks = dict(zip(setups, cycle(_VARIANT_LOOKS), strict=False))
    scores = _whole_scores(runs)
    sheet, parts = budget_panels(scores, ["task"], _score_label, figsize, ax)
    for ax, cells in parts:
        for number, (setup, look) in enumerate(looks.items()):
            rows = of_setup(cells, setup)
            shift = min(0.2 * len(looks), 0.7) * dodge(number, len(looks))
            x = rows["hidden_layers"].map(depths.index) + shift
            plot_range(ax, x, rows, "test_score", look)
            lost, foot = x[rows["lost_seeds"] > 0], ax.get_xaxis_transform()
            ax.scatter(lost, 0 * lost, c=look["color"], marker="x", transform=foot, clip_on=False)
        _depth_axis(ax, depths)
    keys = [key(title(setup_label(*setup), 28), **look) for setup, look in looks.items()]
    if scores["lost_seeds"].any():
        keys.append(key("no mean, as a seed was lost", marker="x", ls=""))
    return sheet.finish(keys)
