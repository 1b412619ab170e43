"""One regularization path, drawn against λ."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from analysis.figures.costs import cell_name, example_cell
from analysis.figures.samples import learner_name
from analysis.figures.style import colour, key, learner_look, legend, log_axis, panels, styled
from analysis.figures.text import title
from analysis.rules import LEARNER
from analysis.store.migration import upgraded_path

_PANELS = {
    "train_error": ("relative training error", 1e-5),
    "relative_error": ("relative test error", 1e-5),
    "cost": ("cost", 0.1),
}
"""Each column's label, and the least value that is drawn."""


def _draw_learner(axes: list[Axes], rows: pd.DataFrame) -> Line2D:
    look: dict[str, Any] = learner_look(rows) | {"marker": "o", "ms": 3}
    hollow: dict[str, Any] = look | {"ls": "", "mfc": "white", "mew": 0.8}
    # Later points come from other starts, so on a warm-started path they need not lie on its line.
    apart = (rows["phase"] != "span") & bool(rows["warm_from"].notna().any())
    for ax, (column, (_, least)) in zip(axes, _PANELS.items(), strict=True):
        values = rows[column].clip(lower=least)
        ax.plot(rows["lam"][~apart], values[~apart], **look)
        ax.plot(rows["lam"][apart], values[apart], **hollow)
    return key(learner_name(rows), **look)


def with_floor(cell: pd.DataFrame) -> pd.DataFrame:
    """The points under which an area is shaded."""
    return cell.dropna(subset="error_floor").query("phase == 'span'")


def _draw_floor(ax: Axes, rows: pd.DataFrame) -> Line2D:
    """Shade the errors that no depth-2 network can have at each point's cost."""
    bottom = ax.get_ylim()[0]
    floor = rows["error_floor"].clip(lower=bottom)
    ax.fill_between(rows["lam"], bottom, floor, color=colour(1), alpha=0.13, linewidth=0)
    ax.set_ylim(bottom=bottom)
    return key("under the depth-2 floor at that cost", color=colour(1), lw=6, alpha=0.2)


@styled
def lambda_path(path: pd.DataFrame) -> Figure:
    """Training error, test error and cost against λ. Filter `path` to choose the cell.

    Args:
        path: `results.path`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> analysis.figures.lambda_path(results.path).savefig("figure.pdf")
    """
    cell = example_cell(upgraded_path(path)).sort_values("lam")
    figure, axes = panels(len(_PANELS) if len(cell) else 0, 3, 2.1)
    entries = [_draw_learner(axes, rows) for _, rows in cell.groupby(list(LEARNER))]
    for ax, (label, _) in zip(axes, _PANELS.values(), strict=True):
        ax.set(xlabel="λ", ylabel=label)
        log_axis(ax.xaxis)
        log_axis(ax.yaxis)
    floored = with_floor(cell)
    if len(floored):
        entries.append(_draw_floor(axes[1], floored[floored["solver"] == floored["solver"].min()]))
    if (cell["phase"] != "span").any() and cell["warm_from"].notna().any():
        entries.append(
            key("placed by Optuna, or solved again", marker="o", ms=3, mfc="white", ls="")
        )
    figure.suptitle(title(cell_name(cell), 90))
    legend(figure, entries, 2)
    return figure
