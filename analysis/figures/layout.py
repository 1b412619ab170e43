"""Keeping a legend, titles and labels inside a figure, whatever their sizes have become."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.legend import Legend
from matplotlib.text import Text

from analysis.figures.text import wrap

_MARGIN = 0.1
"""In inches: what a legend or a title leaves free of the figure's width."""
_OVERHANG = 0.2
"""In inches: how much longer than its panel a title or a label may be."""


def wrap_legend(legend: Legend, pixels: float) -> None:
    if (excess := legend.get_window_extent().width - pixels) > 0:
        widest = max(text.get_window_extent().width for text in legend.get_texts())
        for text in legend.get_texts():
            wrap(text, widest - excess)


def wrap_labels(ax: Axes) -> bool:
    """Say if any of them changed."""
    centre, page = ax.bbox.get_points().mean(axis=0), ax.figure.bbox
    on_page = 2 * np.minimum(centre - page.min, page.max - centre)
    width, height = np.minimum(np.add(ax.bbox.size, _OVERHANG * ax.figure.dpi), on_page)
    titles = {ax.get_title(place) for place in ("left", "center", "right")}
    texts = [t for t in ax.get_children() if isinstance(t, Text) and t.get_text() in titles]
    changed = [wrap(text, width, height) for text in (*texts, ax.xaxis.label, ax.yaxis.label)]
    return any(changed)


class Layout(ConstrainedLayoutEngine):
    """Constrained layout makes room for a text's height. This also sees to its length.

    It runs at each drawing, so it follows a figure or a legend that the user has resized.
    """

    legend: Legend | None = None

    def watch(self, legend: Legend) -> None:
        """Give this legend as many of its columns as fit, from now on."""
        # `set_ncols` does not rearrange a legend, and a new one would lose the user's edits.
        self.legend, self._row = legend, legend.get_children()[0].get_children()[1]
        self._columns = [*self._row.get_children()]
        self._entries = [entry for column in self._columns for entry in column.get_children()]

    def fit_legend(self, figure: Figure) -> None:
        if self.legend is None or self.legend not in figure.legends:
            return
        pixels = figure.bbox.width - _MARGIN * figure.dpi
        for count in range(len(self._columns), 0, -1):
            self._row.get_children()[:] = self._columns[:count]
            shares = np.array_split(range(len(self._entries)), count)
            for column, share in zip(self._columns, shares, strict=False):
                column.get_children()[:] = [self._entries[number] for number in share]
            if self.legend.get_window_extent().width <= pixels:
                return
        wrap_legend(self.legend, pixels)

    def execute(self, fig: Figure) -> Any:
        self.fit_legend(fig)
        grids = super().execute(fig)
        room = np.subtract(fig.bbox.size, _MARGIN * fig.dpi)
        changed = [wrap(text, *room) for text in fig.texts] + [*map(wrap_labels, fig.axes)]
        return super().execute(fig) if any(changed) else grids
