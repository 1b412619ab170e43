"""A figure is the user's: its fonts, its size, its axes and its names."""

import inspect
import io
import pickle

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.text import Text

from analysis import figures
from analysis.figures.text import for_latex
from tests.analysis.figures.test_figures import paths
from tests.helpers import simulated_runs

RUNS = simulated_runs({1: 0.5, 2: 0.6}, seeds=3).assign(task_label=r"$\psi_d$ for \$5")
VARIANTS = pd.concat(RUNS.assign(variant=f"a variant with the number {n}") for n in range(4))


def saved(figure, kind):
    file = io.BytesIO()
    figure.savefig(file, format=kind)
    return file.getvalue()


def sizes(figure):
    saved(figure, "png")
    ax = figure.axes[0]
    texts = ax.title, ax.xaxis.label, ax.get_yticklabels()[-1], figure.legends[0].texts[0]
    return [text.get_fontsize() for text in texts]


@pytest.mark.parametrize("on_own_axes", [False, True])
@pytest.mark.parametrize(
    ("kind", "type_3", "truetype"),
    [("pdf", b"/Type3", b"/CIDFontType2"), ("eps", b"/FontType 3", b"/FontType 42")],
)
def test_no_font_is_of_type_3_and_rcparams_stay(on_own_axes, kind, type_3, truetype):
    before = dict(mpl.rcParams)
    figure = figures.score_by_depth(RUNS, ax=Figure().subplots() if on_own_axes else None)
    content = saved(pickle.loads(pickle.dumps(figure)), kind)
    assert truetype in content
    assert type_3 not in content
    assert dict(mpl.rcParams) == before


def test_the_pages_of_a_pdf_agree_with_its_fonts():
    figure, files = figures.score_by_depth(RUNS), (io.BytesIO(), io.BytesIO())
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for file, save in zip(files, (figure.savefig, Figure.savefig.__get__(figure)), strict=True):
        with PdfPages(file, metadata={"CreationDate": None}) as pages:
            save(pages, format="pdf")
    assert files[0].getvalue() == files[1].getvalue()


@pytest.mark.parametrize("points", [10, 16])  # 10 is also matplotlib's default
def test_the_font_size_alone_scales_every_text(points):
    usual = sizes(figures.score_by_depth(RUNS))
    with mpl.rc_context({"font.size": points}):
        figure = figures.score_by_depth(RUNS)
    assert sizes(figure) == pytest.approx([size * points / 8 for size in usual])


@pytest.mark.parametrize("switch", [False, True])
def test_what_the_user_set_holds(switch):
    names = ["axes.titlesize", "axes.labelsize", "ytick.labelsize", "legend.fontsize"]
    settings = dict(zip(names, [11, 12, 13, 14], strict=True))
    settings |= {"axes.grid": switch, "axes.spines.top": switch, "lines.linewidth": 1.5}
    with mpl.rc_context(settings | {"font.family": "serif"}):
        figure = figures.variants(RUNS)
    (ax,) = figure.axes
    assert sizes(figure) == [11, 12, 13, 14]
    assert ax.get_ygridlines()[0].get_visible() == ax.spines["top"].get_visible() == switch
    assert (ax.lines[0].get_linewidth(), ax.yaxis.label.get_fontfamily()) == (1.5, ["serif"])


def test_every_figure_takes_a_size_and_all_that_can_have_one_panel_take_axes():
    takes = {n: inspect.signature(getattr(figures, n)).parameters for n in figures.__all__}
    assert all("figsize" in parameters for parameters in takes.values())
    several = {name for name, parameters in takes.items() if "ax" not in parameters}
    assert several == {"factor_effects", "lambda_path", "layers_by_lambda"}


@pytest.mark.parametrize("change", ["none", "text", "figure"])
def test_a_legend_stays_inside_and_under_the_panel(change):
    figure = figures.variants(VARIANTS, figsize=(7, 4))
    assert tuple(figure.get_size_inches()) == (7, 4)
    (legend,) = figure.legends
    if change == "text":
        for text in legend.texts:
            text.set_fontsize(16)
    if change == "figure":
        figure.set_size_inches(1.8, 4)
    saved(figure, "pdf")
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in legend.texts]
    assert all(box.x0 >= 0 and box.x1 <= figure.bbox.x1 and box.y0 >= 0 for box in boxes)
    assert max(box.y1 for box in boxes) < figure.axes[0].get_tightbbox().y0
    assert sum(a.overlaps(b) for a in boxes for b in boxes) == 4


@pytest.mark.parametrize("draw", [figures.score_by_depth, figures.error_by_samples])
def test_on_the_users_axes_the_rest_of_their_figure_stays(draw):
    figure = Figure((8, 3))
    other, ax = figure.subplots(1, 2)
    ax.plot([], [], label="mine $x$")
    place, children = other.get_position().bounds, figure.get_children()
    rows = RUNS if draw is figures.score_by_depth else paths().query("d == 2")
    assert draw(rows, ax=ax) is figure
    figure.draw_without_rendering()
    assert (other.get_position().bounds, figure.get_children()) == (place, children)
    assert (tuple(figure.get_size_inches()), figure.get_layout_engine()) == ((8, 3), None)
    assert ax.get_legend().texts[0].get_text() == "mine $x$"
    assert ax.get_ylabel()
    assert ax.title.get_fontsize() == other.title.get_fontsize()


def test_axes_are_refused_for_several_panels_or_with_a_size():
    ax = Figure().subplots()
    with pytest.raises(ValueError, match="budget"):
        figures.score_by_depth(simulated_runs({1: 0.5}, budgets=(1, 2)), ax=ax)
    with pytest.raises(ValueError, match="figsize"):
        figures.score_by_depth(RUNS, ax=ax, figsize=(3, 3))
    assert not ax.has_data()


@pytest.mark.parametrize(
    ("draw", "rows"), [(figures.variants, VARIANTS), (figures.samples_needed, paths((1, 2, 4)))]
)
def test_no_two_bars_share_a_place(draw, rows):
    if "lam" in rows:
        errors = (rows["samples"] == 100) * 0.5 + 0.01
        rows = pd.concat(rows.assign(relative_error=errors, seed=seed) for seed in range(3))
    (ax,) = draw(rows).axes
    bars = [bar for each in ax.collections for bar in getattr(each, "get_segments", list)()]
    places = [bar[0, 0] for bar in bars if len(bar)]
    assert len(set(places)) == len(places) >= 6


def test_solvers_differ_in_colour_and_mark():
    solvers = ["descent", "growth", "convex", "soap descent", "muon descent"]
    figure = figures.error_by_samples(pd.concat(paths([1]).assign(solver=s) for s in solvers))
    entries = figure.legends[0].legend_handles[:5]
    assert len({e.get_color() for e in entries}) == len({e.get_marker() for e in entries}) == 5


def test_labels_with_maths_reach_the_ticks_and_never_join_two_tasks():
    labels = {"other": None, "z": "other", "x": "twice", "y": "twice"}
    runs = pd.concat([RUNS, *(RUNS.assign(task=k, task_label=v) for k, v in labels.items())])
    figure = figures.regret_by_task(runs)
    figure.draw_without_rendering()
    shown = {text.get_text() for text in figure.findobj(Text)}
    assert {r"$\psi_d$ for \$5 (R²)", "other (R²)", "z (R²)", "x (R²)", "y (R²)"} <= shown


def test_text_is_made_fit_for_usetex():
    assert for_latex("λ a_b, 95%\n$x_1$ \\$5") == "$\\lambda$ a\\_b, 95\\%\n$x_1$ \\$5"


@pytest.mark.parametrize("size", [(3.4, 2.6), (2.3, 2.4), (6, 5)])
@pytest.mark.parametrize("layout", ["constrained", "tight"])
def test_on_the_users_axes_the_legend_covers_nothing_and_is_whole(size, layout):
    figure = Figure(size, layout=layout)
    ax = figure.subplots()
    figures.score_by_depth(RUNS, ax=ax)
    saved(figure, "png")
    highest = ax.transData.transform((0, ax.dataLim.ymax))[1]
    box = ax.get_legend().get_window_extent()
    assert highest < box.y0 or 0 <= box.y0 < box.y1 < ax.xaxis.get_tightbbox().y0


def test_rows_that_the_user_renamed_do_not_get_their_old_label():
    runs = RUNS.assign(variant_label="old")
    figure = figures.variants(pd.concat(runs.assign(variant=name) for name in ("a", "b")))
    assert [text.get_text() for text in figure.legends[0].texts] == ["a", "b"]


def shown(ax):
    low, high = ax.get_ylim()
    return all(low <= y <= high for line in ax.lines for y in line.get_ydata())


@pytest.mark.parametrize("levels", [(0.9, 0.2), (0.2, 0.9)])
def test_panels_that_share_a_scale_all_stay_in_view(levels):
    scores, errors = Figure((8, 6)).subplots(2, 2, sharey="row")
    for level, left, right in zip(levels, scores, errors, strict=True):
        figures.variants(simulated_runs({1: level, 2: level + 0.05}, seeds=3), ax=left)
        rows = paths().query("d == 2").assign(relative_error=level**6)
        figures.error_by_samples(rows, ax=right)
    assert all(map(shown, [*scores, *errors]))


@pytest.mark.parametrize("draw", [figures.variants, figures.error_by_samples])
def test_room_for_a_legend_does_not_pile_up_in_a_shared_scale(draw):
    rows, limits = RUNS if draw is figures.variants else paths().query("d == 2"), []
    for ax in Figure((12, 3)).subplots(1, 4, sharey=True):
        draw(rows, ax=ax)
        limits.append(ax.get_ylim())
    assert limits[-1] == pytest.approx(limits[0])


def test_limits_that_the_user_fixed_hold():
    ax = Figure().subplots(subplot_kw={"ylim": (0, 1)})
    figures.variants(RUNS, ax=ax)
    assert ax.get_ylim() == (0, 1)


def test_rcparams_size_is_that_of_a_row_and_their_place_keeps_a_title_whole():
    tasks = pd.concat(RUNS.assign(task=name, task_label=None) for name in "abc")
    usual = figures.heat_map(tasks).axes[0].get_title()
    with mpl.rc_context({"figure.figsize": (5.5, 2), "axes.titlelocation": "left"}):
        one_row, two_rows = figures.variants(RUNS), figures.heat_map(tasks)
    assert [*one_row.get_size_inches(), *two_rows.get_size_inches()] == [5.5, 2, 5.5, 4]
    assert two_rows.axes[0].get_title("left") == usual


def test_a_figure_says_how_many_panels_it_leaves_out():
    figure = figures.heat_map(pd.concat(RUNS.assign(task=name) for name in "abcdefghij"))
    assert f"{len(figure.axes)} of 10" in figure.get_suptitle()


def test_without_a_layout_engine_a_legend_stays_on_the_page():
    figure = Figure((7, 2.2))
    ax = figure.subplots(1, 3)[0]
    figures.score_by_depth(RUNS, ax=ax)
    figure.draw_without_rendering()
    assert ax.get_legend().get_window_extent().y0 >= 0
