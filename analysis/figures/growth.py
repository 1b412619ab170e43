"""The samples that learning takes as d grows: proved for depth 2, and measured for depth 3."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from analysis.figures.panels import log_spread, panels
from analysis.figures.samples import plot_thresholds, threshold_keys
from analysis.figures.sheet import Size
from analysis.figures.style import TASK_COLOURS, Look, dodge, key, log_axis, mark, styled, thin
from analysis.figures.text import title
from analysis.tables.growth import certified_samples, measured_samples, proved_samples
from trainables.words import learner

_HEADROOM = 100
"""The near panel ends at this many times the most rows that were drawn."""
_NEAR = 1e6
"""Or here, if that is more."""
_LEARNERS = (("--", "o"), (":", "s"), ("-.", "D"), ((0, (7, 2)), "P"), ((0, (1, 3)), "h"))
_PROVED: Look = {"marker": "."}
_CERTIFIED: Look = {"marker": "*", "mfc": "none", "mew": 0.8, "ls": ""}


def _learner_looks(measured: pd.DataFrame) -> dict[tuple[str, str], Look]:
    """Colour is taken by the targets, so each start and solver gets a line and a mark."""
    ways = sorted(set(zip(measured["start"], measured["solver"], strict=True)))
    looks = ({"ls": line, "marker": marker, "lw": thin()} for line, marker in cycle(_LEARNERS))
    return dict(zip(ways, looks, strict=False))


def _draw(
    ax: Axes,
    proved: pd.DataFrame,
    measured: pd.DataFrame,
    certified: pd.DataFrame,
    colours: dict[str, str],
) -> None:
    looks = _learner_looks(measured)
    for task, shade in colours.items():
        bound, drawn = proved[proved["task"] == task], certified[certified["task"] == task]
        ax.plot(bound["d"], bound["samples"], color=shade, **_PROVED)
        ax.plot(drawn["d"], drawn["memorised_rows"], color=shade, ms=mark(1.75), **_CERTIFIED)
    lines = [rows for _, rows in measured.groupby(["task", "start", "solver"])]
    for number, rows in enumerate(lines):
        task, start, solver = rows[["task", "start", "solver"]].iloc[0]
        beside = rows["d"] * (1 + min(0.02 * len(lines), 0.12) * dodge(number, len(lines)))
        plot_thresholds(ax, beside, rows, looks[start, solver] | {"color": colours[task]})
    ax.set(xlabel="d", ylabel="training and validation rows")


@styled
def theorem(
    path: pd.DataFrame,
    theory: pd.DataFrame,
    epsilon: float = 0.1,
    certificates: pd.DataFrame | None = None,
    *,
    figsize: Size | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The samples that competitive depth-2 networks provably need, and those that depth 3 took.

    Both axes are logarithmic, so a power of d is a straight line and an exponential bends upwards.
    The proved lines rest on a crude memoriser, so a certificate may reach well above them.
    Measurements at one d stand side by side.

    Args:
        path: `results.path`. Its runs of depth 3 on the targets of `theory` are drawn.
        theory: `results.theory`.
        epsilon: The relative test error that counts as learning in `path`. The bounds keep the
            one that they were computed for.
        certificates: `results.certificates`, to mark the most rows at which most seeds have a
            floor over ε.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> results = depthsep.run({"theory": {"dims": [4, 8, 16]}}, "results/bounds", report=False)
        >>> analysis.figures.theorem(results.path, results.theory).savefig("figure.pdf")
    """
    proved = proved_samples(theory)
    if proved.empty:
        raise ValueError("There are no bounds on samples to draw. Run a theory section.")
    tasks = proved.groupby("task")["samples"].max().sort_values(ascending=False).index
    colours = dict(zip(tasks, cycle(TASK_COLOURS)))
    measured = measured_samples(
        path[path["task"].isin(tasks) & (path["hidden_layers"] == 2)], epsilon
    )
    certified = pd.DataFrame(columns=["task", "d", "memorised_rows"])
    if certificates is not None:
        certified = certified_samples(certificates[certificates["task"].isin(tasks)], epsilon)
    top = _HEADROOM * max([_NEAR / _HEADROOM, *measured["samples"], *certified["memorised_rows"]])
    near = [*proved["d"][proved["samples"] <= top], *measured["d"], *certified["d"]]
    zooms = ax is None and near and proved["samples"].max() > top
    sheet, axes = panels(2 if zooms else 1, figsize, ax, 2, 2.8)
    for ax in axes:
        _draw(ax, proved, measured, certified, colours)
        log_axis(ax.xaxis, log_spread(pd.Series([*proved["d"], *near]), 8))
        log_axis(ax.yaxis)
    if len(axes) == 2:
        least = min([*proved["samples"], *measured["samples"], *certified["memorised_rows"]])
        log_axis(axes[0].xaxis, log_spread(pd.Series(near), 8))
        axes[0].set(xlim=(min(near) / 1.1, max(near) * 1.1), ylim=(least / 2, top))
        axes[0].set_title("sizes within reach")
        axes[1].set(title="the whole range", ylabel="")
    keys = [key(title(task, 45), color=shade, lw=5 * thin()) for task, shade in colours.items()]
    keys.append(key(f"{learner(1)}: proved to need (ε = {proved['epsilon'].iloc[0]:g})", **_PROVED))
    if len(certified):
        keys.append(
            key(
                f"{learner(1)}: floor over {epsilon:g} with these rows", ms=mark(1.75), **_CERTIFIED
            )
        )
    for way, look in _learner_looks(measured).items():
        keys.append(key(f"{learner(2, *way)}: took (ε = {epsilon:g})", **look))
    return sheet.finish([*keys, *threshold_keys(measured)], 2)
