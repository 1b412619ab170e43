import numpy as np
import pandas as pd
import pytest

from analysis import figures
from analysis.figures.text import missing_characters, title
from analysis.labels import mark_formulas
from tests.helpers import path_table, simulated_runs


def paths(depths=(1, 2), tasks=("a",)):
    return path_table(
        {"task": task, "d": d, "samples": samples, "hidden_layers": layers, "lam": lam}
        | {"cost": layers**3 * d * samples * (1 + 99 * place) / lam, "train_error": lam}
        for place, task in enumerate(tasks)
        for d in (2, 3)
        for samples in (100, 400)
        for layers in depths
        for lam in (1e-4, 1e-2)
    )


@pytest.mark.parametrize("draw", [figures.error_by_samples, figures.samples_needed])
def test_a_long_legend_leaves_the_panel_its_height(draw):
    figure = draw(paths((1, 2, 4, 8)).query("d == 2"))
    figure.draw_without_rendering()
    assert figure.axes[0].get_position().height * figure.get_figheight() > 1.3
    assert figure.legends[0].get_window_extent().width < figure.bbox.width


@pytest.mark.parametrize("draw", [figures.regularization_path, figures.cost_by_dimension])
def test_panels_to_be_compared_have_one_scale(draw):
    figure = draw(paths(tasks=("a", "b")))
    assert len(figure.axes) == 2
    assert len({ax.get_ylim() for ax in figure.axes}) == 1


def test_the_variants_of_a_task_have_one_scale():
    both = [simulated_runs({1: mean, 2: mean}).assign(variant=str(mean)) for mean in (0.2, 0.9)]
    runs = pd.concat(both).assign(variant_number=0)
    assert len({ax.get_ylim() for ax in figures.score_by_depth(runs).axes}) == 1
    assert len({ax.images[0].get_clim() for ax in figures.heat_map(runs).axes}) == 1


@pytest.mark.parametrize("draw", [figures.variants, figures.score_by_depth])
def test_the_tasks_of_one_budget_stand_side_by_side_on_their_own_scales(draw):
    tasks = [simulated_runs({1: mean, 2: mean}).assign(task=str(mean)) for mean in (0.2, 0.5, 0.9)]
    axes = draw(pd.concat(tasks)).axes
    assert [ax.get_subplotspec().get_geometry()[:2] for ax in axes] == [(1, 3)] * 3
    assert len({ax.get_ylim() for ax in axes}) == 3
    assert all(ax.get_ylabel() for ax in axes)


def test_a_variant_with_one_budget_leaves_the_gaps_between_panels_even():
    runs = simulated_runs({1: 0.5, 2: 0.6}, budgets=(1, 2, 3))
    both = pd.concat([runs.assign(variant="a"), runs.query("budget == 2").assign(variant="b")])
    figure = figures.score_by_depth(both)
    figure.draw_without_rendering()
    left, middle, right = (ax.get_position() for ax in figure.axes[:3])
    assert middle.x0 - left.x1 == pytest.approx(right.x0 - middle.x1, abs=0.005)


def test_a_figure_says_untuned_for_a_tasks_own_settings():
    runs = simulated_runs({1: 0.5, 2: 0.6})
    both = pd.concat([runs.assign(settings="protocol"), runs.assign(settings="tuned")])
    assert [t.get_text() for t in figures.variants(both).legends[0].texts] == ["untuned", "tuned"]


def test_points_stand_at_their_true_place():
    (ax, _), path = figures.error_by_samples(paths()).axes, paths()
    marks = [line for line in ax.lines if line.get_marker() != "None"]
    assert set(np.concatenate([line.get_xdata() for line in marks])) == {100, 400}
    (ax,) = figures.samples_needed(path.query("hidden_layers == 1")).axes
    assert set(np.concatenate([line.get_xdata() for line in ax.lines])) == {2, 3}


def test_costs_are_compared_at_one_sample_size():
    path = paths().query("not (d == 3 and samples == 400)")
    (ax,) = figures.cost_by_dimension(path).axes
    assert "100 samples" in ax.get_title()
    assert list(ax.lines[0].get_ydata()) == [2 * 100 / 1e-2, 3 * 100 / 1e-2]


def test_a_start_with_a_single_point_can_be_told_from_the_others():
    searched = paths([2]).query("d == 2").assign(start="spectral")
    path = pd.concat([searched, searched.query("samples == 400").assign(start="memoriser")])
    for draw in (figures.error_by_samples, figures.cost_by_dimension):
        figure = draw(path)
        marks = {entry.get_marker() for entry in figure.legends[0].legend_handles[:2]}
        assert len(marks) == 2
        assert marks <= {line.get_marker() for line in figure.axes[0].lines}


def test_a_title_breaks_between_words_and_never_inside_a_formula():
    name = "smooth_regression(inputs=12, frequency=2.5)"
    assert title(name, 20).splitlines() == ["smooth_regression(", "inputs=12,", "frequency=2.5)"]
    assert title("深さ" * 8, 20).splitlines() == ["深さ" * 5, "深さ" * 3]
    assert title("x" * 50, 10) == "x" * 9 + "…"
    label = mark_formulas({"math": "one two $a + b + c + d + e$ three"})
    assert "a + b + c + d + e" in title(label, 10)


def test_a_character_that_no_font_has_is_found():
    unassigned = "\u0378"
    assert missing_characters(figures.samples_needed(paths(tasks=[f"é{unassigned}"]))) == unassigned
    assert missing_characters(figures.samples_needed(paths(tasks=["é λ"]))) == ""


def test_only_the_maths_that_a_label_asked_for_is_set():
    tasks = ["$5 to $6", mark_formulas({"math": r"saw_1 $|\psi_d|$"})]
    figure = figures.samples_needed(paths(tasks=tasks))
    figure.draw_without_rendering()
    assert [ax.get_title() for ax in figure.axes] == [r"\$5 to \$6", r"saw_1 $|\psi_d|$"]


def test_a_crowded_figure_says_that_it_leaves_some_out():
    runs = simulated_runs({1: 0.5}, seeds=1, budgets=range(1, 6))
    assert figures.score_by_depth(runs).get_suptitle()
    assert not figures.score_by_depth(runs.query("budget < 3")).get_suptitle()
