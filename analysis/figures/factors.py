"""The figure of what depth's gain depends on."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from analysis import tables
from analysis.figures.across_tasks import gap_axis, rows_height
from analysis.figures.panels import panels
from analysis.figures.sheet import Size
from analysis.figures.style import GREY, Look, mark, styled, thin
from analysis.figures.text import title
from analysis.tables.factors import NO, UNDECIDED, YES, by_question, question_name

_MOST_LINES = 80
_SIDES: dict[str, tuple[float, Look]] = {
    "before": (-0.15, {"color": GREY, "marker": "o", "mfc": "white", "label": "first level"}),
    "after": (0.15, {"color": "#000000", "marker": "o", "label": "second level"}),
}
_OUTCOMES: dict[str, Look] = {
    YES: {"color": "#D55E00", "marker": "s", "label": "the gain depends on it"},
    NO: {"color": "#0072B2", "marker": "D", "label": "shown not to"},
    UNDECIDED: {"color": GREY, "marker": "s", "mfc": "white", "label": "undecided"},
}


def _bars(ax: Axes, y: pd.Series, rows: pd.DataFrame, column: str, look: Look) -> None:
    ax.hlines(y, rows[f"{column}_low"], rows[f"{column}_high"], color=look["color"], lw=thin())
    ax.plot(rows[column], y, ls="", ms=mark(0.88), mew=0.8, **look)


def _lay_out(table: pd.DataFrame) -> tuple[pd.DataFrame, dict[int, str]]:
    """Give each row its `line`, under the heading of its factor. Some may find no room."""
    headings, parts, line = {}, [], 0
    for rows in by_question(table):
        headings[line] = question_name(rows)
        parts.append(rows.assign(line=range(line + 1, line + 1 + len(rows))))
        line += len(rows) + 1
    shown = pd.concat(parts).query("line < @_MOST_LINES")
    return shown, {line: text for line, text in headings.items() if line < shown["line"].max()}


def _share_axis(ax: Axes, rows: pd.DataFrame) -> None:
    """A network that fails has many times the error, which would squeeze the rest."""
    ax.locator_params(axis="x", nbins=5)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("share of the error that depth removes")
    low, high = ax.get_xlim()
    ax.set_xlim(max(low, -1.05), min(max(high, 0.05), 1.05))
    for side, (offset, look) in _SIDES.items():
        beyond = rows["line"][rows[f"{side}_error_removed"] < -1.05] + offset
        edge: Look = look | {"marker": "<", "label": "under −100%" if len(beyond) else None}
        ax.plot([-1.02] * len(beyond), beyond, ls="", ms=mark(1), **edge)


def _name_lines(shares: Axes, changes: Axes, rows: pd.DataFrame, headings: dict[int, str]) -> None:
    lines = rows["line"].max() + 1
    names = [
        f"{title(row['task'], 40)}, {row['deeper']} layers against {row['hidden_layers']}"
        for row in rows.to_dict("records")
    ]
    shares.set_yticks(rows["line"], names)
    shares.set_ylim(lines - 0.5, -0.5)
    for ax in (shares, changes):
        ax.axvline(0, color=GREY, lw=thin(), zorder=1)
        ax.tick_params(axis="y", length=0)
        for line in headings:
            ax.axhspan(line - 0.5, line + 0.5, color="#eeeeee", lw=0, zorder=2)
    changes.set_zorder(-1)  # a heading may run across both panels
    for line, text in headings.items():
        heading = shares.annotate(
            title(text, 100), (0.01, line), xycoords=("axes fraction", "data"), va="center"
        )
        heading.set(size="small", weight="bold", in_layout=False)
    swaps = rows.dropna(subset="swapped")
    beside = changes.secondary_yaxis("right")
    beside.set_yticks(swaps["line"], swaps["swapped"])
    beside.tick_params(length=0)
    beside.spines["right"].set_visible(False)


@styled
def factor_effects(runs: pd.DataFrame, *, figsize: Size | None = None) -> Figure:
    """What depth gains at two levels of each factor, and the change between them.

    Where the ranking depends on the factor, the depths that change places are named on the right.
    The bars are 95% intervals, which a share lacks if the error is not clearly above zero. The
    change is on a scale that is logarithmic beyond 0.01.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A matplotlib `Figure`.

    Example:
        >>> runs = results.runs.query("variant_number == 0")
        >>> both = pandas.concat([runs, runs.assign(variant="sgd", optimizer="sgd")])
        >>> analysis.figures.factor_effects(both).savefig("figure.pdf")
    """
    table = tables.factor_effects(runs)
    if table.empty:
        raise ValueError("No two conditions of a task share two depths, so there is no factor.")
    rows, headings = _lay_out(table)
    sheet, (shares, changes) = panels(
        2, figsize, height=rows_height(rows["line"].max(), 0.19), sharey=True
    )
    for side, (offset, look) in _SIDES.items():
        _bars(shares, rows["line"] + offset, rows, f"{side}_error_removed", look)
    _share_axis(shares, rows)
    for outcome, look in _OUTCOMES.items():
        part = rows[rows["gain_depends"] == outcome]
        _bars(changes, part["line"], part, "change", look)
    gap_axis(changes, rows[["change", "change_low", "change_high"]])
    changes.tick_params(axis="x", labelrotation=90)
    changes.set_xlabel("change in depth's gain of test score")

    _name_lines(shares, changes, rows, headings)
    if len(rows) < len(table):
        sheet.title("Only some rows of the table are drawn")
    return sheet.finish(columns=3)
