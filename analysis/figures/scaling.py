"""Test loss against size."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import tables
from analysis.figures.panels import facets, same_scale_by_task
from analysis.figures.style import colour, key, log_axis, styled
from analysis.figures.text import title
from analysis.tables.scaling import LAW, scaling_points
from trainables.words import NO_VARIANT, compact, interval, layers


def _heading(task: str, variant: str, settings: str, against: str, held: float) -> str:
    names = [task, *([variant] if variant != NO_VARIANT else [])]
    name = title(", ".join([*names, "tuned"] if settings == "tuned" else names), 32)
    unit = "samples" if against == "parameters" else "parameters"
    return f"{name}\n{compact(held)} {unit}" if held else name


@styled
def scaling_laws(runs: pd.DataFrame) -> Figure:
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
    figure, parts = facets(points, LAW[:-1], per_row=2, height=2.4)
    same_scale_by_task(parts)
    for ax, rows in parts:
        for _, line in rows.groupby("hidden_layers"):
            first, logs = line.iloc[0], np.log(line["loss"]).groupby(line["size"]).mean()
            ends = interval(first["exponent_low"], first["exponent_high"], "{:.2f}".format)
            ink = colour(first["hidden_layers"])
            ax.plot(line["size"], line["loss"], ".", color=ink, alpha=0.4, mew=0)
            ax.plot(np.exp(logs), color=ink, label=f"α = {first['exponent']:.2f}{ends}")
        loss = "test error rate" if first["metric"] == "accuracy" else "relative test error"
        ax.set(title=_heading(*first[LAW[:-1]]), xlabel=first["against"], ylabel=loss)
        ax.legend(fontsize=6, handlelength=1, loc="upper center", ncols=2, columnspacing=1)
    for ax, _ in parts:
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
    for ax in {rows["task"].iloc[0]: ax for ax, rows in parts}.values():
        low, high = ax.get_ylim()
        ax.set_ylim(top=high * (high / low) ** 0.25)  # room for the exponents, above all points
    depths = sorted(set(points["hidden_layers"]))
    keys = [key(layers(depth), color=colour(depth)) for depth in depths]
    # The labels in the panels have legends of their own.
    figure.legend(handles=keys, loc="outside lower center", ncols=4)
    return figure
