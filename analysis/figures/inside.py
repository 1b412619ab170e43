"""Figures of what lies inside the networks of a regularization path."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis import rules
from analysis.figures.panels import facets, panels
from analysis.figures.paths import example_cell, name_cell
from analysis.figures.sheet import Size
from analysis.figures.style import (
    by_learner,
    key,
    learner_look,
    log_axis,
    mark,
    styled,
)
from analysis.figures.text import title
from trainables.words import number

_PANELS = {"norm": "norm of the weights", "stable_rank": "stable rank", "live_units": "live units"}
_LEAST_NORM = 0.01
_MOST_LEARNERS, _MOST_FUNCTIONS = 3, 6


@styled
def layers_by_lambda(
    path: pd.DataFrame, layers: pd.DataFrame, *, figsize: Size | None = None
) -> Figure:
    """Each layer against the penalty λ; layer 1 takes the inputs.

    A stable rank is about the number of directions that a layer uses, and a live unit is one that
    affects the next layer. Norms under 0.01 are drawn at 0.01. Where a λ was solved more than once,
    the network with the least objective is drawn.

    Args:
        path: `results.path`, or some of its rows. Filter it to choose the cell.
        layers: `results.layers`.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> block = {"dims": 2, "samples": 50, "seeds": 0, "training": {"steps": 50, "width": 16}}
        >>> results = depthsep.run({"separation": block}, "results/inside", report=False)
        >>> analysis.figures.layers_by_lambda(results.path, results.layers).savefig("figure.pdf")
    """
    cell = example_cell(path[path["key"].isin(layers["key"])]).sort_values(["lam", "objective"])
    learners = by_learner(cell)[:_MOST_LEARNERS]
    sheet, axes = panels(
        len(_PANELS) * len(learners), figsize, None, len(_PANELS), 1.9, sharex=True
    )
    shown = layers[layers["key"].isin(cell["key"])]
    shown = shown.assign(norm=shown["norm"].clip(lower=_LEAST_NORM))
    for place, (rows, look) in enumerate(learners):
        points = rows.drop_duplicates("lam")[["key", "lam"]].merge(shown)
        own = axes[len(_PANELS) * place :][: len(_PANELS)]
        for ax, (column, label) in zip(own, _PANELS.items(), strict=True):
            for layer in sorted(set(points["layer"])):
                line = points[points["layer"] == layer]
                ink = colormaps["viridis"](0.85 * (layer - 1) / max(shown["layer"].max() - 1, 1))
                ax.plot(
                    line["lam"],
                    line[column],
                    "o-",
                    color=ink,
                    ms=mark(0.75),
                    label=f"layer {layer}",
                )
            ax.set(xlabel="λ", ylabel=label)
            log_axis(ax.xaxis)
        log_axis(own[0].yaxis)
        own[1].set(title=look["label"], ylim=(0, None))
        own[2].set_ylim(bottom=0)
        own[2].yaxis.set_major_locator(MaxNLocator(5, integer=True))
    name_cell(sheet, cell)
    return sheet.finish(columns=6)


def _draw_curve(
    ax: Axes, learned: pd.DataFrame, training: pd.DataFrame, pick: pd.DataFrame
) -> None:
    ax.plot(learned["x1"], learned["y"], color=learner_look(pick)["color"])
    ax.plot(training["x1"], training["y"], ".", color="black", ms=mark(1), mew=0)
    ax.set(xlabel="input", ylabel="class" if pick["metric"].iloc[0] == "accuracy" else "target")


def _draw_surface(ax: Axes, learned: pd.DataFrame, training: pd.DataFrame) -> None:
    values = (training if len(training) else learned)["y"]
    scale = Normalize(values.min(), values.max())
    grid = learned.pivot_table("y", "x2", "x1")
    mesh = ax.pcolormesh(
        grid.columns, grid.index, grid, norm=scale, cmap="cividis", rasterized=True
    )
    rows = training["x1"], training["x2"]
    ax.scatter(
        *rows,
        mark(0.66) ** 2,
        training["y"],
        cmap="cividis",
        norm=scale,
        edgecolors="white",
        lw=0.3,
    )
    ax.set(xlabel="input 1", ylabel="input 2")
    ax.figure.colorbar(mesh, cax=ax.inset_axes((1.03, 0, 0.04, 1)))


@styled
def learned_function(
    path: pd.DataFrame,
    functions: pd.DataFrame,
    *,
    figsize: Size | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The network that validates best, over up to 300 of its training rows, unless of a table.

    Each task and learner with one or two inputs gets a panel, up to six, at its first seed and its
    most samples.

    Args:
        path: `results.path`, or some of its rows. To see other networks, pass just their rows.
        functions: `results.functions`.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> block = {"tasks": "smooth_regression", "dims": 2, "samples": 50, "seeds": 0}
        >>> block |= {"lambdas": 1e-3, "training": {"steps": 50}}
        >>> results = depthsep.run({"separation": block}, "results/drawn", report=False)
        >>> analysis.figures.learned_function(results.path, results.functions).savefig("figure.pdf")
    """
    picks = rules.validation_choice(path[path["key"].isin(functions["key"])])
    place = ["task", "d", *rules.LEARNER]
    picks = picks.sort_values(["seed", "samples"], ascending=[True, False]).drop_duplicates(place)
    sheet, parts = facets(picks, place, figsize, ax, _MOST_FUNCTIONS, per_row=2, height=2.3)
    for ax, pick in parts:
        points = functions[functions["key"] == pick["key"].iloc[0]]
        learned, training = (points[points["part"] == part] for part in ("learned", "training"))
        if points["x2"].isna().all():
            _draw_curve(ax, learned, training, pick)
        else:
            _draw_surface(ax, learned, training)
        network = f"{learner_look(pick)['label']}, λ = {number(pick['lam'].iloc[0])}"
        ax.set_title(f"{title(pick['task'].iloc[0], 48)}\n{network}")
    shown = functions["part"][functions["key"].isin(picks["key"])]
    dots = key("training rows", marker=".", ls="")
    return sheet.finish([dots] if (shown == "training").any() else [])
