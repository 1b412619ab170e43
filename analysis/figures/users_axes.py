"""On axes that the user gave, keeping all the data in view and the legend off them."""

import math

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.transforms import ScaledTranslation

from analysis.figures.layout import wrap_legend

_MOST_FOR_A_LEGEND, _MOST_IN_A_LAYOUT = 0.55, 0.3
"""Shares of the axes' height."""


class UsersAxes:
    """Make one before drawing, as it notes the vertical limits that the axes came with."""

    def __init__(self, ax: Axes) -> None:
        self.ax, self._limits = ax, ax.get_ylim()
        sharing = ax.get_shared_y_axes().get_siblings(ax)
        self._showed_data = any(math.isfinite(each.dataLim.y0) for each in sharing)

    def place_legend(self, legend: Legend) -> None:
        """Unless the user chose its place, keep it off the data, as matplotlib's best may not."""
        ax, is_ours = self.ax, mpl.rcParams["legend.loc"] == "best"
        # Only a layout engine makes room outside of the axes.
        may_leave = is_ours and ax.figure.figure.get_layout_engine() is not None
        leaves = may_leave and self._share(legend) > _MOST_IN_A_LAYOUT
        wrap_legend(legend, (1.25 if leaves else 0.95) * ax.bbox.width)
        share = self._share(legend)  # wrapping may have made it taller
        has_fixed_limits = not ax.get_autoscaley_on() and ax.get_ylim() == self._limits
        if may_leave and share > _MOST_IN_A_LAYOUT:
            self._put_under_the_axes(legend)
        elif is_ours and share <= _MOST_FOR_A_LEGEND and not has_fixed_limits:
            self._put_above_the_data(legend)

    def keep_earlier_data_in_view(self) -> None:
        """That is what was drawn before us, here or in a panel with the same scale."""
        (low, high), (earlier_low, earlier_high) = self.ax.get_ylim(), self._limits
        is_inverted = low > high or earlier_low > earlier_high  # as where it lists names
        if not self._showed_data or is_inverted:
            return
        if earlier_low > 0 or self.ax.get_yscale() != "log":
            low = min(low, earlier_low)
        self.ax.set_ylim(low, max(high, earlier_high), auto=None)

    def _share(self, legend: Legend) -> float:
        """The share of the axes' height that a legend needs. A layout may yet shrink them."""
        return float(1.25 * legend.get_window_extent().height / self.ax.bbox.height + 0.03)

    def _put_above_the_data(self, legend: Legend) -> None:
        legend.set_loc("upper center")
        to_data = self.ax.transAxes + self.ax.transData.inverted()
        top = to_data.transform((0.5, 1 / (1 - self._share(legend))))[1]
        self.ax.set_ylim(top=top, auto=None)  # later panels on this scale need its autoscaling

    def _put_under_the_axes(self, legend: Legend) -> None:
        ax = self.ax
        labels = ax.xaxis.get_tightbbox() or ax.bbox
        inches = (labels.y0 - ax.bbox.y0) / ax.figure.dpi
        below = ScaledTranslation(0, inches, ax.figure.dpi_scale_trans)
        legend.set_loc("upper center")
        legend.set_bbox_to_anchor((0.5, 0), ax.transAxes + below)
