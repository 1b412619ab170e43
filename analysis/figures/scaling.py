"""Test loss against size."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import tables
from analysis.figures.panels import facets, same_scale_by_task
from analysis.figures.sheet import Size
from analysis.figures.style import colour, log_axis, styled
from analysis.figures.text import title
from analysis.tables.scaling import LAW, scaling_points
from trainables.words import NO_VARIANT, compact, interval, layers


def _heading(task: str, variant: str, settings: str, against: str, held: float) -> str:
    names = [task, *([variant] if variant != NO_VARIANT else [])]
    name = title(", ".join([*names, "tuned"] if settings == "tuned" else names), 32)
    unit = "samples" if against == "parameters" else "parameters"
    return f"{name}\n{compact(held)} {unit}" if held else name


@styled
def scaling_laws(
    runs: pd.DataFrame, *, figsize: Size | None = None, ax: Axes | None = None
) -> Figure:
    """Test loss against parameters and samples, with each depth's α in loss ∝ size^(−α).

    Args:
        runs: `results.runs`, or some of its rows. Some depth must have three sizes or more.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> sizes = [results.runs.assign(budget=n, params=n) for n in (100, 200, 400)]
        >>> analysis.figures.scaling_laws(pandas.concat(sizes)).savefig("figure.pdf")
    """
    points = scaling_points(runs).merge(tables.scaling_laws(runs), on=LAW)
    sheet, parts = facets(points, LAW[:-1], figsize, ax, per_row=2, height=2.4)
    same_scale_by_task(parts)
    for ax, rows in parts:
        for _, line in rows.groupby("hidden_layers"):
            first, logs = line.iloc[0], np.log(line["loss"]).groupby(line["size"]).mean()
            ends = interval(first["exponent_low"], first["exponent_high"], "{:.2f}".format)
            ink = colour(first["hidden_layers"])
            ax.plot(line["size"], line["loss"], ".", color=ink, alpha=0.4, mew=0)
            name = f"{layers(first['hidden_layers'])}: α = {first['exponent']:.2f}{ends}"
            ax.plot(np.exp(logs), color=ink, label=name)
        loss = "test error rate" if first["metric"] == "accuracy" else "relative test error"
        ax.set(title=_heading(*first[LAW[:-1]]), xlabel=first["against"], ylabel=loss)
        if len(parts) > 1:  # each has its own exponents
            ax.legend(handlelength=1, loc="upper center")
    for ax, _ in parts:
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
    if len(parts) == 1:
        return sheet.finish()
    for ax in {rows["task"].iloc[0]: ax for ax, rows in parts}.values():
        low, high = ax.get_ylim()
        room = min(0.13 * points["hidden_layers"].nunique(), 1)  # for the legend, above all points
        ax.set_ylim(top=high * (high / low) ** room)
    return sheet.finish(drawn=False)
