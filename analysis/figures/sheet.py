"""What a figure is drawn on: a new figure of ours, or the axes that the user gave."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import matplotlib as mpl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text

from analysis.figures.layout import Layout, wrap_labels
from analysis.figures.style import FONT_SIZE
from analysis.figures.text import add_fonts, for_latex
from analysis.figures.users_axes import UsersAxes

Size = tuple[float, float]
"""A width and a height in inches."""

_TRUETYPE: dict[Any, Any] = {"pdf.fonttype": 42, "ps.fonttype": 42}


def _save_in_truetype(figure: Figure, fname: Any, **options: Any) -> None:
    """Many venues reject Type 3 fonts. matplotlib chooses the type as it saves, from rcParams."""
    # A PdfPages embeds its fonts when it is closed, and they must be of its pages' type.
    with mpl.rc_context({} if isinstance(fname, PdfPages) else _TRUETYPE):
        type(figure).savefig(figure, fname, **options)


def title_of(ax: Axes) -> str:
    """What `set_title` wrote, wherever rcParams put it."""
    return ax.get_title(mpl.rcParams["axes.titlelocation"])


class Sheet:
    """Panels, with what they have in common. On the user's axes, that too goes on those axes."""

    def __init__(self, size: Size, figsize: Size | None = None, ax: Axes | None = None) -> None:
        """`size` suits our own font size. It grows taller with the user's, and with a legend."""
        if ax is not None and figsize is not None:
            raise ValueError("Pass `ax` or `figsize`, not both: your figure keeps its own size.")
        self._ax, self._may_grow, self._layout = ax, figsize is None, Layout()
        if ax is None:
            taller = max(1, mpl.rcParams["font.size"] / FONT_SIZE)
            size = (size[0], size[1] * taller) if figsize is None else figsize
            self.figure, self.axes = Figure(size, layout=self._layout), list[Axes]()
        else:
            self.figure, self.axes = ax.get_figure(root=True), [ax]  # type: ignore[assignment]
        self._users = UsersAxes(ax) if ax else None
        self._users_words = {t.get_text() for t in ax.findobj(Text)} if ax else set()
        self._users_words |= {*ax.get_legend_handles_labels()[1]} if ax else set()

    def panel(self) -> Axes:
        """Add the only panel of a new figure."""
        self.axes = [self.figure.subplots()]
        return self.axes[0]

    def title(self, text: str) -> None:
        """Put a line above the title so far."""
        if self._ax is None:
            self.figure.suptitle("\n".join(filter(None, [text, self.figure.get_suptitle()])))
        else:
            self._ax.set_title("\n".join(filter(None, [text, title_of(self._ax)])))

    def ylabel(self, text: str) -> None:
        if len(self.axes) == 1:
            self.axes[0].set_ylabel(text)
        else:
            self.figure.supylabel(text)

    def _set_texts(self) -> None:
        """Make our texts fit for the user's font, or for LaTeX."""
        drawn = self._ax or self.figure
        ours = [t for t in drawn.findobj(Text) if t.get_text() not in self._users_words]
        for text in ours:
            add_fonts(text)
        changed = [t for t in ours if t.get_usetex() and for_latex(t.get_text()) != t.get_text()]
        for text in changed:
            text.set_text(for_latex(text.get_text()))
        for axis in drawn.findobj(Axis):  # or its formatter would put the old labels back
            labels = [tick.label1 for tick in axis.get_major_ticks()] if changed else []
            if set(labels) & set(changed):
                axis.set_ticklabels([label.get_text() for label in labels])

    def finish(self, keys: Sequence[Artist] = (), columns: int = 4, drawn: bool = True) -> Figure:
        """Add a legend: each label that was `drawn` in the panels once, and then the `keys`."""
        found = [each for ax in self.axes if drawn for each in ax.get_legend_handles_labels()[0]]
        entries = [*{artist.get_label(): artist for artist in found}.values(), *keys]
        if self._users is None:
            self._finish_figure(entries, columns)
        else:
            self._finish_axes(self._users, entries)
        self.figure.savefig = partial(_save_in_truetype, self.figure)  # type: ignore[method-assign]
        return self.figure

    def _finish_axes(self, users: UsersAxes, entries: list[Artist]) -> None:
        ax = users.ax
        legend = ax.legend(handles=entries) if entries else None
        self._set_texts()
        ax.get_tightbbox()  # or a text is measured at the resolution at which it was last saved
        wrap_labels(ax)
        if legend:
            users.place_legend(legend)
        users.keep_earlier_data_in_view()

    def _finish_figure(self, entries: list[Artist], columns: int) -> None:
        figure, legend = self.figure, None
        if entries:
            legend = figure.legend(handles=entries, loc="outside lower center", ncols=columns)
        self._set_texts()
        if legend:
            self._layout.watch(legend)
            self._layout.fit_legend(figure)
        if legend and self._may_grow:
            one_row = 2 * mpl.rcParams["font.size"] / 72
            height = legend.get_window_extent().height / figure.dpi
            figure.set_figheight(figure.get_figheight() + max(0, height - one_row))
