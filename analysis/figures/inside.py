"""Figures of what lies inside the networks of a regularization path."""

import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis import rules
from analysis.figures.costs import cell_name, example_cell
from analysis.figures.samples import learner_name
from analysis.figures.style import GREY, key, learner_look, legend, log_axis, panels, styled
from analysis.figures.text import title
from trainables.words import number

_PANELS = {"norm": "norm of the weights", "stable_rank": "stable rank", "live_units": "live units"}
_LEAST_NORM = 0.01
_MOST_LEARNERS, _MOST_FUNCTIONS = 3, 6


@styled
def layers_by_lambda(path: pd.DataFrame, layers: pd.DataFrame) -> Figure:
    """Each layer's norm, stable rank and live units against λ. Filter `path` to choose the cell.

    Where a λ was solved more than once, the network with the least objective is drawn.

    Args:
        path: `results.path`, or some of its rows.
        layers: `results.layers`.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> block = {"dims": 2, "samples": 50, "seeds": 0, "training": {"steps": 50, "width": 16}}
        >>> results = depthsep.run({"separation": block}, "results/inside", report=False)
        >>> analysis.figures.layers_by_lambda(results.path, results.layers).savefig("figure.pdf")
    """
    cell = example_cell(path[path["key"].isin(layers["key"])]).sort_values(["lam", "objective"])
    learners = [rows for _, rows in cell.groupby(list(rules.LEARNER))][:_MOST_LEARNERS]
    figure, axes = panels(len(_PANELS) * len(learners), len(_PANELS), 1.9, sharex=True)
    shown = layers[layers["key"].isin(cell["key"])]
    shown = shown.assign(norm=shown["norm"].clip(lower=_LEAST_NORM))
    numbers = sorted(set(shown["layer"]))
    inks = {n: colormaps["viridis"](0.85 * (n - 1) / max(len(numbers) - 1, 1)) for n in numbers}
    for place, rows in enumerate(learners):
        points = rows.drop_duplicates("lam")[["key", "lam"]].merge(shown)
        own = axes[len(_PANELS) * place :][: len(_PANELS)]
        for ax, (column, label) in zip(own, _PANELS.items(), strict=True):
            for layer in sorted(set(points["layer"])):
                line = points[points["layer"] == layer]
                ax.plot(line["lam"], line[column], color=inks[layer], marker="o", ms=3)
            ax.set(xlabel="λ", ylabel=label)
            log_axis(ax.xaxis)
        log_axis(own[0].yaxis)
        own[1].set(title=title(learner_name(rows), 44), ylim=(0, None))
        own[2].set_ylim(bottom=0)
        own[2].yaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.suptitle(title(cell_name(cell), 90))
    legend(figure, [key(f"layer {n}", color=inks[n], marker="o", ms=3) for n in numbers], 6)
    return figure


def _draw_curve(
    ax: Axes, learned: pd.DataFrame, training: pd.DataFrame, pick: pd.DataFrame
) -> None:
    ax.plot(learned["x1"], learned["y"], color=learner_look(pick)["color"])
    ax.plot(training["x1"], training["y"], ".", color="black", ms=4, mew=0)
    ax.set(xlabel="input", ylabel="class" if pick["metric"].iloc[0] == "accuracy" else "target")


def _draw_surface(ax: Axes, learned: pd.DataFrame, training: pd.DataFrame) -> None:
    values = (training if len(training) else learned)["y"]
    scale = Normalize(values.min(), values.max())
    grid = learned.pivot_table("y", "x2", "x1")
    mesh = ax.pcolormesh(
        grid.columns, grid.index, grid, norm=scale, cmap="cividis", rasterized=True
    )
    rows = training["x1"], training["x2"]
    ax.scatter(*rows, 7, training["y"], cmap="cividis", norm=scale, edgecolors="white", lw=0.3)
    ax.set(xlabel="input 1", ylabel="input 2")
    ax.figure.colorbar(mesh, ax=ax)


@styled
def learned_function(path: pd.DataFrame, functions: pd.DataFrame) -> Figure:
    """Networks of one or two inputs, each over up to 300 of its training rows.

    A table's rows are not stored with its runs, and so not drawn.

    Each task and learner gets a panel, up to six: its validation choice, at its first seed and its
    most samples. To see other networks, pass just their rows of `path`.

    Args:
        path: `results.path`, or some of its rows.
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
    keys = picks.sort_values(place)["key"][:_MOST_FUNCTIONS]
    figure, axes = panels(len(keys), 2, 2.3)
    for ax, run in zip(axes, keys, strict=True):
        pick, points = picks[picks["key"] == run][:1], functions[functions["key"] == run]
        learned, training = (points[points["part"] == part] for part in ("learned", "training"))
        if points["x2"].isna().all():
            _draw_curve(ax, learned, training, pick)
        else:
            _draw_surface(ax, learned, training)
        network = f"{learner_name(pick)}, λ = {number(pick['lam'].iloc[0])}"
        ax.set_title(f"{title(pick['task'].iloc[0], 48)}\n{title(network, 48)}")
    if (functions["part"][functions["key"].isin(keys)] == "training").any():
        legend(figure, [key("training rows", marker=".", ls="", color=GREY)])
    return figure
