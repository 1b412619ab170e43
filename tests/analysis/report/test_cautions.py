from dataclasses import replace

import pytest

import analysis
from analysis import tables
from analysis.report import cautions
from tests.helpers import ROOT, path_table


def test_a_report_counts_diverged_runs_but_not_the_trials_of_tuning():
    results = analysis.load(ROOT / "tests/fixtures/results_v3")
    trials = replace(results, tuning=results.tuning.assign(status="diverged"))
    assert len(trials.tuning) and not [*cautions.gaps(trials)]
    (said,) = cautions.gaps(replace(trials, runs=results.runs.assign(status="diverged")))
    assert said.startswith(f"{len(results.runs)} of ")


@pytest.mark.parametrize(
    ("train_error", "solver", "advised"),
    [(0.5, "descent", True), (0.5, "convex", False), (0.01, "descent", False)],
)
def test_a_depth_2_that_could_not_fit_gets_advice_until_the_convex_solver_has_tried(
    train_error, solver, advised
):
    path = path_table([{"train_error": train_error, "solver": solver}])
    said = " ".join(cautions.of_paths(path, tables.outcomes(path)))
    assert bool(said) == ("1 of 1 case" in said and "solver: convex" in said) == advised
