"""The separation between the depths: what is proved, beside what was measured."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis import rules, tables
from analysis.figures.panels import facets, plot_range
from analysis.figures.sheet import Size, title_of
from analysis.figures.style import RULE, UNDER_FLOOR, by_learner, colour, dodge, key, mark, styled
from analysis.inference import MIN_SEEDS
from analysis.tables.floors import clearest_sizes
from trainables.words import counted, learner

_SIZE = ["d", "samples"]


def _tick(row: pd.Series) -> str:
    few = f"\n{counted(row['seeds'], 'seed')}" if row["seeds"] < MIN_SEEDS else ""
    return f"{row['d']}\n{row['samples']:,}{few}"


def _by_seed(
    table: pd.DataFrame, path: pd.DataFrame, certificates: pd.DataFrame, epsilon: float
) -> pd.DataFrame:
    """The same table, with a row for each seed."""
    rows = path.merge(table[["task", *rules.LEARNER, *_SIZE]])
    return pd.concat(
        tables.certified(own, certificates, epsilon).assign(seed=seed)
        for seed, own in rows.groupby("seed")
    )


def _draw_certified(ax: Axes, table: pd.DataFrame, shallow: pd.DataFrame) -> None:
    """`shallow` has depth 2's validation choices, of which those on these samples are drawn."""
    by = [*_SIZE, "seed"] if "seed" in table else _SIZE
    floors = table.drop_duplicates(by).sort_values(by)
    floors = floors.assign(place=range(len(floors)))
    places = floors[["task", *by, "place"]]
    proved = {"color": colour(1), "marker": "_", "ms": mark(3), "mew": mark(0.4), "ls": ""}
    proved["label"] = f"{learner(1)}, if competitive: at least this"
    learners = by_learner(table.merge(places))
    shifts = [0.3 * dodge(number, len(learners)) for number in range(len(learners))]
    ax.bar(floors["place"], floors["error_floor"], 0.5, **UNDER_FLOOR)
    plot_range(ax, floors["place"], floors, "error_floor", proved)
    if len(trained := shallow.merge(places)):
        label = f"{learner(1)}: measured"
        ax.plot(trained["place"], trained["relative_error"], "x", color=colour(1), label=label)
    for shift, (rows, look) in zip(shifts, learners, strict=True):
        look |= {"label": f"{look['label']}: measured", "ls": ""}
        plot_range(ax, rows["place"] + shift, rows, "relative_error", look)
    if "seed" in table:
        d, samples = floors[_SIZE].iloc[0]
        ticks, xlabel = floors["seed"], f"seed, at d = {d} with {samples:,} training samples"
    else:
        ticks, xlabel = floors.apply(_tick, axis=1), "d, and training samples"
    ax.set_xticks(floors["place"], ticks)
    ax.set(xlim=(-0.6, len(floors) - 0.4), xlabel=xlabel)


@styled
def certified(
    path: pd.DataFrame,
    certificates: pd.DataFrame,
    epsilon: float = 0.1,
    *,
    figsize: Size | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Depth 2's error floor, and deeper networks' errors on the same rows.

    No competitive depth-2 network lies in a shaded bar, and the depths are separated where ε lies
    between the two marks. With several d, these are medians and ranges, at the least sample size at
    which the most seeds separate. Only a random start is like for like, as depth 2 gets no other.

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
        has_one_size = len(rows.drop_duplicates(_SIZE)) == 1
        shown = _by_seed(rows, path, certificates, epsilon) if has_one_size else rows
        _draw_certified(ax, shown, shallow)
        ax.axhline(epsilon, **RULE)
        if rows["aided"].any():
            ax.set_title(f"{title_of(ax)}\n(not like for like)")
    ax = sheet.axes[0]  # they share their scale
    ax.set_ylim(-0.04, max(1.05, ax.get_ylim()[1]))
    ax.set_ylabel("relative test error")
    return sheet.finish([key(f"ε = {epsilon:g}", **RULE)], 2)
