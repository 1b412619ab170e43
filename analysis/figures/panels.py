"""A figure's panels, and the marks that several figures have."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from analysis.figures.sheet import Sheet, Size
from analysis.figures.style import COLUMN, PAGE, Look, users_figsize
from analysis.figures.text import title
from analysis.store.migration import with_variants
from analysis.tables.grid import setups_in_order
from trainables.words import series, setup_label

Panels = list[tuple[Axes, pd.DataFrame]]
"""Each panel, with the rows that it shows."""

_NAMES = {
    "task": "{task}",
    "setup": "{setup_label}",
    "budget": "{budget:,} parameters",
    "d": "d = {d}",
    "samples": "{samples:,} samples",
    "seed": "seed {seed}",
}
_MOST_ROWS, _MOST_BUDGETS = 8, 4


def spread(values: Iterable[Any], most: int) -> list[Any]:
    """Pick at most `most` of the distinct values, evenly and with both ends."""
    ordered = sorted(set(values))
    places = np.linspace(0, len(ordered) - 1, min(most, len(ordered))).round().astype(int)
    return [ordered[place] for place in places]


def log_spread(values: pd.Series, most: int) -> list[float]:
    """Pick at most `most` of the values, about evenly spaced on a log scale."""
    ordered = np.unique(values)
    wanted = np.geomspace(ordered[0], ordered[-1], most)
    return sorted({ordered[np.abs(np.log(ordered / place)).argmin()] for place in wanted})


def with_setup(table: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """Number each variant with its settings in the order of `runs`, and name it, if not alone."""
    setups = setups_in_order(runs)
    known = pd.DataFrame(setups, columns=["variant", "settings"]).assign(
        setup=range(len(setups)),
        setup_label=[setup_label(*setup) if len(setups) > 1 else "" for setup in setups],
    )
    return with_variants(table).merge(known)


def place_name(rows: pd.DataFrame, by: Sequence[str]) -> str:
    """Say what the rows have in the columns `by`."""
    first = rows.iloc[0].to_dict()
    return ", ".join(filter(None, (_NAMES.get(name, "").format_map(first) for name in by)))


def panels(
    count: int,
    figsize: Size | None,
    ax: Axes | None = None,
    per_row: int | None = None,
    height: float = 2.1,
    wide: bool = False,
    **share: Any,
) -> tuple[Sheet, list[Axes]]:
    """Rows of panels of this `height`. A lone panel is a column wide, unless it is to be `wide`."""
    if count == 0:
        raise ValueError("There are no finished runs to draw.")
    per_row = per_row or (2 if count == 4 else 3)  # a square looks better than three and one
    columns, rows = min(count, per_row), -(-count // per_row)
    if figsize is None and ax is None:
        figsize = users_figsize(rows)
    sheet = Sheet((PAGE if wide or columns > 1 else COLUMN, rows * height + 0.6), figsize, ax)
    if ax is None:
        axes = list(sheet.figure.subplots(rows, columns, squeeze=False, **share).ravel())
        for spare in axes[count:]:
            spare.remove()
        sheet.axes = axes[:count]
    return sheet, sheet.axes


def _refuse_several(frame: pd.DataFrame, by: Sequence[str]) -> None:
    """`ax` holds one panel. Say how to select the rows of the first."""
    count = frame.groupby(list(by)).ngroups
    if count > 1:
        names = [n for name in by for n in (["variant", "settings"] if name == "setup" else [name])]
        differing = [name for name in names if frame[name].nunique() > 1]
        first = differing[0]
        if first == "variant" and "search" in frame and frame["search"].notna().all():
            first = "search"  # in the user's own rows, each trial is a variant
        raise ValueError(
            f"`ax` holds one panel, and these rows need {count}, as they differ in "
            f"{series(differing)}. Select the rows of one, as with "
            f"`rows[rows[{first!r}] == rows[{first!r}].iloc[0]]`, or leave `ax` out."
        )


def facets(
    frame: pd.DataFrame,
    by: Sequence[str],
    figsize: Size | None,
    ax: Axes | None,
    most: int = 9,
    **layout: Any,
) -> tuple[Sheet, Panels]:
    """A titled panel for each of the first groups of rows. `layout` is as for `panels`."""
    if ax is not None:
        _refuse_several(frame, by)
    every = [rows for _, rows in frame.groupby(list(by))]
    groups = every[:most]
    sheet, axes = panels(len(groups), figsize, ax, **layout)
    if len(groups) < len(every):
        sheet.title(f"Only the first {len(groups)} of {len(every)} panels are drawn")
    for ax, rows in zip(axes, groups, strict=True):
        ax.set_title(title(place_name(rows, by), 34))
    return sheet, list(zip(axes, groups, strict=True))


def same_scale_by_task(drawn: Panels) -> None:
    """Give the panels of each task one vertical scale. Call it before plotting."""
    first: dict[str, Axes] = {}
    for ax, rows in drawn:
        if (model := first.setdefault(rows["task"].iloc[0], ax)) is not ax:
            ax.sharey(model)


def budget_panels(
    frame: pd.DataFrame,
    by: Sequence[str],
    ylabel: Callable[[pd.DataFrame], str],
    figsize: Size | None,
    ax: Axes | None,
) -> tuple[Sheet, Panels]:
    """A row of panels for each group, and a column for each budget. A task has one scale."""
    if ax is not None:
        _refuse_several(frame, [*by, "budget"])
    groups = [rows for _, rows in frame.groupby(list(by))]
    shown, budgets = groups[:_MOST_ROWS], spread(frame["budget"], _MOST_BUDGETS)
    # A lone column is wrapped, as it would be taller than a page.
    per_row = len(budgets) if len(budgets) > 1 else None
    sheet, axes = panels(len(shown) * len(budgets), figsize, ax, per_row, 1.85)
    if len(shown) < len(groups) or len(budgets) < frame["budget"].nunique():
        sheet.title("Only some tasks, variants and budgets are drawn")
    drawn: Panels = []
    for number, group in enumerate(shown):
        # A variant may have fewer budgets. Its panels start at the left, where the labels are.
        row = axes[number * len(budgets) : (number + 1) * len(budgets)]
        for place, (_, rows) in enumerate(group[group["budget"].isin(budgets)].groupby("budget")):
            ax = row.pop(0)
            ax.set_title(f"{title(place_name(rows, by), 30)}\n{place_name(rows, ['budget'])}")
            ax.set_ylabel("" if place else ylabel(group))
            ax.tick_params(labelleft=not place)
            drawn.append((ax, rows))
        for ax in row:
            ax.set_axis_off()
    same_scale_by_task(drawn)
    return sheet, drawn


def plot_range(ax: Axes, x: pd.Series, rows: pd.DataFrame, column: str, look: Look) -> None:
    """Plot a column, with a bar from its `_low` to its `_high`."""
    ax.plot(x, rows[column], **look)
    ax.vlines(x, rows[f"{column}_low"], rows[f"{column}_high"], color=look["color"])
