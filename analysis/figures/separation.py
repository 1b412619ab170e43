"""The separation between the depths: what is proved, beside what was measured."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import rules, tables
from analysis.figures.panels import facets, panels, plot_range, spread
from analysis.figures.samples import plot_thresholds, threshold_keys
from analysis.figures.style import RULE, Look, by_learner, colour, key, legend, log_axis, styled
from analysis.inference import MIN_SEEDS
from analysis.tables.floors import clearest_sizes, measured_thresholds, sample_exponent
from analysis.tables.theory import crossing
from trainables.words import counted, learner


def _draw_measured(ax: Axes, needed: pd.DataFrame, epsilon: float) -> None:
    exponent = sample_exponent(needed)
    growth = f", grows as d^{exponent:.2f}" if np.isfinite(exponent) else ""
    for rows, look in by_learner(needed):
        label = f"{look['label']}: measured (ε = {epsilon:g}){growth}"
        plot_thresholds(ax, rows, look | {"label": label, "ls": "-"})


@styled
def theorem(path: pd.DataFrame, theory: pd.DataFrame, epsilon: float = 0.1) -> Figure:
    """Samples for f_d against d: depth 2's bound, depth 3 as measured, and the θ rule's guarantee.

    Args:
        path: `results.path`. If it has no runs on f_d, only the bounds are drawn.
        theory: `results.theory`.
        epsilon: The relative test error that counts as learning in `path`. The bounds keep the
            one that they were computed for.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> results = depthsep.run({"theory": {"dims": [4, 8, 16]}}, "results/bounds", report=False)
        >>> analysis.figures.theorem(results.path, results.theory).savefig("figure.pdf")
    """
    bounds = tables.cost_bounds(theory).dropna(subset="samples_theta")
    if bounds.empty:
        raise ValueError("There are no bounds on samples to draw. Run a theory section.")
    needed = measured_thresholds(path, epsilon)
    figure, axes = panels(2 if len(needed) else 1, 2, 3.0)
    whole, proved = axes[-1], f"ε = {theory['epsilon'].iloc[0]:g}"
    needs, label = bounds[bounds["samples_sharp"] >= 1], f"{learner(1)}, oracle: needs more"
    near = needs[needs["d"].between(needed["d"].min(), needed["d"].max())] if len(needed) else needs
    for ax, rows in zip(axes, (near, needs), strict=False):
        look: Look = {"color": colour(1), "ms": 2.5, "label": f"{label} ({proved})"}
        ax.plot(rows["d"], rows["samples_sharp"], "o-", **look)
        _draw_measured(ax, needed, epsilon)
        ax.set(xlabel="d", ylabel="training samples")
    label = f"{learner(2)}, θ rule: this is enough ({proved})"
    whole.plot(bounds["d"], bounds["samples_theta"], "--", color=colour(2), label=label)
    if d := crossing(bounds, "samples_sharp", "samples_theta"):
        whole.axvline(d, label=f"the θ rule provably needs fewer from d = {d}", **RULE)
    if len(needed):
        axes[0].set_title("where depth 3 was trained")
        whole.set_title("every d")
        log_axis(axes[0].xaxis, spread(needed["d"], 8))
    for ax in axes:
        log_axis(ax.yaxis)
    legend(figure, threshold_keys(needed), 1)
    return figure


def _draw_certified(ax: Axes, table: pd.DataFrame, shallow: pd.DataFrame) -> None:
    """`shallow` has depth 2's validation choices, of which those on these samples are drawn."""
    floors = table.drop_duplicates(["d", "samples"]).sort_values(["d", "samples"])
    floors = floors.assign(place=range(len(floors)))
    places = floors[["task", "d", "samples", "place"]]
    proved = {
        "color": colour(1),
        "marker": "o",
        "label": f"{learner(1)}: proved to be at least this",
    }
    plot_range(ax, floors["place"], floors, "error_floor", proved)
    if len(trained := shallow.merge(places)):
        label = f"{learner(1)}: measured"
        ax.plot(trained["place"], trained["relative_error"], "x", color=colour(1), label=label)
    for rows, look in by_learner(table.merge(places)):
        look["label"] += ": measured"
        plot_range(ax, rows["place"], rows, "relative_error", look)
    names = [
        f"{d}\n{samples:,}" + (f"\n{counted(seeds, 'seed')}" if seeds < MIN_SEEDS else "")
        for d, samples, seeds in floors[["d", "samples", "seeds"]].itertuples(index=False)
    ]
    ax.set_xticks(floors["place"], names)
    ax.set(xlim=(-0.4, len(floors) - 0.6), xlabel="d, and training samples")


@styled
def certified(path: pd.DataFrame, certificates: pd.DataFrame, epsilon: float = 0.1) -> Figure:
    """Depth 2's error floor, and deeper networks' errors on the same rows: medians and ranges.

    The depths are separated where ε lies between the two. Each d has the least sample size at which
    the most seeds do so. Only a random start is like for like, as depth 2 gets no other.

    Args:
        path: `results.path`, or some of its rows.
        certificates: `results.certificates`.
        epsilon: The relative test error that counts as learning.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> block = {"dims": 2, "samples": 50, "seeds": 0, "lambdas": 1e-4, "certify": True}
        >>> results = depthsep.run({"separation": block}, "results/certified", report=False)
        >>> analysis.figures.certified(results.path, results.certificates).savefig("figure.pdf")
    """
    table = clearest_sizes(tables.certified(path, certificates, epsilon))
    table["aided"] = ~table["task"].isin(table["task"][table["start"] == "random"])
    shallow = rules.validation_choice(
        path.query("hidden_layers == 1"), by=["task", "d", "samples", "seed"]
    )
    figure, parts = facets(table, ["aided", "task"], sharey=True)
    for ax, rows in parts:
        _draw_certified(ax, rows, shallow)
        ax.axhline(epsilon, **RULE)
        if rows["aided"].any():
            ax.set_title(f"{ax.get_title()}\n(not like for like)")
    ax.set_ylim(-0.04, max(1.05, ax.get_ylim()[1]))
    figure.axes[0].set_ylabel("relative test error")
    legend(figure, [key(f"ε = {epsilon:g}", **RULE)], 2)
    return figure
