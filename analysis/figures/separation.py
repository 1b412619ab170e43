"""The separation between the depths: what is proved, beside what was measured."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis import rules, tables
from analysis.figures.samples import learner_name
from analysis.figures.style import (
    GREY,
    START_MARKS,
    colour,
    key,
    learner_look,
    legend,
    log_axis,
    panels,
    spread,
    styled,
)
from analysis.figures.text import title
from analysis.inference import MIN_SEEDS
from analysis.rules import LEARNER
from analysis.tables.floors import clearest_sizes, measured_thresholds, sample_exponent
from analysis.tables.theory import crossing
from trainables.words import counted, learner


def _draw_measured(ax: Axes, needed: pd.DataFrame) -> None:
    ink, bracketed = colour(2), needed[needed["bound"] == "about"]
    high = needed["samples_high"].replace(np.inf, np.nan).fillna(needed["samples"])
    ax.vlines(needed["d"], needed["samples_low"], high, color=ink, linewidth=1)
    for bound, marker in (("about", "o"), ("at most", "v")):
        rows = needed[needed["bound"] == bound]
        ax.plot(rows["d"], rows["samples"], marker, color=ink, ms=3.5)
    exponent = sample_exponent(needed)
    if np.isfinite(exponent):
        scale = np.exp(np.log(bracketed["samples"] / bracketed["d"] ** exponent).mean())
        dims = np.linspace(bracketed["d"].min(), bracketed["d"].max())
        ax.plot(dims, scale * dims**exponent, color=ink, linewidth=0.8)


def _measured_keys(needed: pd.DataFrame, epsilon: float) -> list[Line2D]:
    exponent = sample_exponent(needed)
    growth = f", grows as d^{exponent:.2f}" if np.isfinite(exponent) else ""
    label = f"{learner(2, needed['start'].iloc[0])}: measured (ε = {epsilon:g}){growth}"
    keys = [key(label, color=colour(2), marker="o", ms=3.5, lw=0.8)]
    if (needed["bound"] == "at most").any():
        keys.append(key("this or fewer", color=colour(2), marker="v", ls=""))
    return keys


def _draw_bound(ax: Axes, bounds: pd.DataFrame) -> None:
    needs = bounds[bounds["samples_sharp"] >= 1]
    ax.plot(needs["d"], needs["samples_sharp"], "o-", color=colour(1), ms=2.5)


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
    _draw_bound(whole, bounds)
    whole.plot(bounds["d"], bounds["samples_theta"], "--", color=colour(2))
    entries = [
        key(f"{learner(1)}, oracle: needs more ({proved})", color=colour(1), marker="o", ms=2.5),
        key(f"{learner(2)}, θ rule: this is enough ({proved})", color=colour(2), ls="--"),
    ]
    if len(needed):
        _draw_bound(axes[0], bounds[bounds["d"].between(needed["d"].min(), needed["d"].max())])
        for ax, heading in zip(axes, ("where depth 3 was trained", "every d"), strict=True):
            _draw_measured(ax, needed)
            ax.set_title(heading)
        log_axis(axes[0].xaxis, spread(needed["d"], 8))
        entries += _measured_keys(needed, epsilon)
    for ax in axes:
        ax.set(xlabel="d", ylabel="training samples")
        log_axis(ax.yaxis)
    if d := crossing(bounds, "samples_sharp", "samples_theta"):
        whole.axvline(d, color=GREY, linestyle="-.", linewidth=0.8)
        entries.append(key(f"the θ rule provably needs fewer from d = {d}", ls="-.", lw=0.8))
    legend(figure, entries, 1)
    return figure


def _draw_range(ax: Axes, rows: pd.DataFrame, column: str, look: dict[str, Any]) -> None:
    ax.plot(rows["place"], rows[column], **look)
    ends = rows[f"{column}_low"], rows[f"{column}_high"]
    ax.vlines(rows["place"], *ends, color=look["color"], linewidth=1)


def _marked_look(rows: pd.DataFrame) -> dict[str, Any]:
    """A lone point has no line to tell its start by."""
    return learner_look(rows) | {"marker": START_MARKS[rows["start"].iloc[0]]}


def _trained_at_depth_2(path: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Depth 2's validation choices on the samples of `table`."""
    shallow = path.query("hidden_layers == 1")
    picks = rules.validation_choice(shallow, by=["task", "d", "samples", "seed"])
    return picks.merge(table[["task", "d", "samples"]].drop_duplicates())


def _draw_certified(ax: Axes, rows: pd.DataFrame, shallow: pd.DataFrame) -> None:
    floors = rows.drop_duplicates(["d", "samples"]).sort_values(["d", "samples"])
    floors = floors.assign(place=range(len(floors)))
    _draw_range(ax, floors, "error_floor", {"color": colour(1), "marker": "o"})
    placed, trained = (each.merge(floors[["d", "samples", "place"]]) for each in (rows, shallow))
    ax.plot(trained["place"], trained["relative_error"], "x", color=colour(1))
    for _, part in placed.groupby(list(LEARNER)):
        _draw_range(ax, part, "relative_error", _marked_look(part))
    names = [
        f"{d}\n{samples:,}" + (f"\n{counted(seeds, 'seed')}" if seeds < MIN_SEEDS else "")
        for d, samples, seeds in floors[["d", "samples", "seeds"]].itertuples(index=False)
    ]
    ax.set_xticks(floors["place"], names)
    ax.set(xlim=(-0.4, len(floors) - 0.6), xlabel="d, and training samples")


@styled
def certified(path: pd.DataFrame, certificates: pd.DataFrame, epsilon: float = 0.1) -> Figure:
    """Depth 2's error floor, and deeper networks' errors on the same rows: medians and ranges.

    For each d, it shows the least sample size at which the most seeds separate the depths. Tasks
    that were trained from a random start come first, as only that comparison is like for like.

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
    fair = set(table["task"][table["start"] == "random"])
    tasks = sorted(set(table["task"]), key=lambda task: (task not in fair, task))[:9]
    shallow = _trained_at_depth_2(path, table)
    figure, axes = panels(len(tasks), height=2.1, sharey=True)
    for ax, task in zip(axes, tasks, strict=True):
        _draw_certified(ax, table[table["task"] == task], shallow[shallow["task"] == task])
        ax.axhline(epsilon, color=GREY, linestyle="-.", linewidth=0.7)
        ax.set_title(title(task, 32) + ("" if task in fair else "\n(not like for like)"))
    axes[0].set_ylim(
        -0.04, 1.05 * max(1, *table["relative_error_high"].dropna(), *shallow["relative_error"])
    )
    axes[0].set_ylabel("relative test error")
    deeper = [rows for _, rows in table.groupby(list(LEARNER))]
    entries = [
        key(f"{learner(1)}: proved to be at least this", color=colour(1), marker="o"),
        *(key(f"{learner_name(rows)}: measured", **_marked_look(rows)) for rows in deeper),
        key(f"ε = {epsilon:g}", ls="-.", lw=0.7),
    ]
    if len(shallow):
        entries.insert(0, key(f"{learner(1)}: measured", color=colour(1), marker="x", ls=""))
    legend(figure, entries, 2)
    return figure
