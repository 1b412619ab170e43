"""The separation between the depths: what is proved, beside what was measured."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import rules, tables
from analysis.figures.panels import facets, plot_range
from analysis.figures.sheet import Size
from analysis.figures.style import RULE, by_learner, colour, dodge, key, styled
from analysis.inference import MIN_SEEDS
from analysis.tables.floors import clearest_sizes
from trainables.words import counted, learner


def _draw_certified(ax: Axes, table: pd.DataFrame, shallow: pd.DataFrame) -> None:
    """`shallow` has depth 2's validation choices, of which those on these samples are drawn."""
    floors = table.drop_duplicates(["d", "samples"]).sort_values(["d", "samples"])
    floors = floors.assign(place=range(len(floors)))
    places = floors[["task", "d", "samples", "place"]]
    proved = {
        "color": colour(1),
        "marker": "o",
        "label": f"{learner(1)}, if competitive: at least this",
    }
    learners = by_learner(table.merge(places))
    shifts = [0.3 * dodge(number, len(learners) + 1) for number in range(len(learners) + 1)]
    plot_range(ax, floors["place"] + shifts[0], floors, "error_floor", proved)
    if len(trained := shallow.merge(places)):
        label = f"{learner(1)}: measured"
        ax.plot(trained["place"], trained["relative_error"], "x", color=colour(1), label=label)
    for shift, (rows, look) in zip(shifts[1:], learners, strict=True):
        look["label"] += ": measured"
        plot_range(ax, rows["place"] + shift, rows, "relative_error", look)
    names = [
        f"{d}\n{samples:,}" + (f"\n{counted(seeds, 'seed')}" if seeds < MIN_SEEDS else "")
        for d, samples, seeds in floors[["d", "samples", "seeds"]].itertuples(index=False)
    ]
    ax.set_xticks(floors["place"], names)
    ax.set(xlim=(-0.4, len(floors) - 0.6), xlabel="d, and training samples")


@styled
def certified(
    path: pd.DataFrame,
    certificates: pd.DataFrame,
    epsilon: float = 0.1,
    *,
    figsize: Size | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Depth 2's error floor, and deeper networks' errors on the same rows: medians and ranges.

    The floor is under every competitive network, and the depths are separated where ε lies between
    the two. Each d has the least sample size at which the most seeds do so. Only a random start is
    like for like, as depth 2 gets no other.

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
    sheet, parts = facets(table, ["aided", "task"], figsize, ax, sharey=True)
    for ax, rows in parts:
        _draw_certified(ax, rows, shallow)
        ax.axhline(epsilon, **RULE)
        if rows["aided"].any():
            ax.set_title(f"{ax.get_title()}\n(not like for like)")
    ax = sheet.axes[0]  # they share their scale
    ax.set_ylim(-0.04, max(1.05, ax.get_ylim()[1]))
    ax.set_ylabel("relative test error")
    return sheet.finish([key(f"ε = {epsilon:g}", **RULE)], 2)
