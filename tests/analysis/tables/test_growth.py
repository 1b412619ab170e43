"""The growth of samples with d, on planted curves and on computed bounds."""

import numpy as np
import pandas as pd
import pytest

import analysis
import depthsep
from analysis import figures, tables
from analysis.report import norm_answers
from tests.helpers import ROOT, path_table

DIMS = np.array([3, 4, 8, 16, 32])


def bounds(**curves):
    frames = [
        pd.DataFrame({"task": task, "d": DIMS[: len(samples)], "samples_sharp": samples})
        for task, samples in curves.items()
    ]
    return pd.concat(frames).assign(status="ok", epsilon=0.25)


def searched(**shared):
    """Depth 3 needs 10·d³ rows, validation included, where that is among the sizes tried."""
    rows = [
        {"d": d, "samples": samples, "val_samples": extra}
        | {"relative_error": 0.01 if samples >= needed else 1}
        for d, needed in ((2, 60), (4, 600), (8, 5000), (16, 1), (32, np.inf))
        for samples, extra in ((40, 10), (60, 20), (600, 40), (5000, 120))
    ]
    return path_table(rows, **{"task": "cubic", "hidden_layers": 2} | shared)


def test_each_law_is_recovered_and_few_or_ambiguous_points_decide_nothing():
    theory = bounds(
        cubic=7.0 * DIMS**3,
        doubling=5 * 2.0**DIMS,
        short=2.0 ** DIMS[:3],
        ragged=[10, 1000, 20, 2000, 500],
        flat=[9] * 5,
    )
    table = tables.sample_growth(searched()[:0], theory).set_index("task")
    assert table.loc["cubic", ["exponent", "power_error"]].tolist() == pytest.approx([3, 0])
    assert table.loc["doubling", "rate"] == pytest.approx(np.log(2))
    assert table["better_fit"].to_dict() == {
        "cubic": "power law",
        "doubling": "exponential",
    } | dict.fromkeys(("short", "ragged", "flat"), "undecided")
    logs = np.log(7.0 * DIMS**3)
    unexplained = logs.std() * np.sqrt(1 - np.corrcoef(DIMS, logs)[0, 1] ** 2)
    assert table.loc["cubic", "exponential_error"] == pytest.approx(unexplained)
    text = norm_answers.growth(table.loc[["cubic", "doubling"]].reset_index())
    assert all(part in text for part in ("d^3.00", "e^(0.69 d)"))


def test_a_measured_curve_counts_validation_rows_and_only_bracketed_thresholds():
    path = pd.concat([searched(), searched(solver="growth"), searched(hidden_layers=1)])
    table = tables.sample_growth(path, bounds(cubic=[])).set_index(["hidden_layers", "solver"])
    assert table["points"].tolist() == [3, 3, 3]
    assert table.loc[2, "exponent"].tolist() == pytest.approx([3, 3])
    assert table["last_samples"].tolist() == [5000, 5120, 5120]


def test_the_figure_keeps_measured_points_readable_beside_a_huge_bound():
    certificates = pd.DataFrame({"samples": [100, 800, 4000], "error_floor": [0.9, 0.2, 0.05]})
    certificates = certificates.assign(task="cubic", d=4, status="ok")
    certificates["memorised_rows"] = certificates["samples"] + 500
    theory = bounds(cubic=7.0 * DIMS**3, steep=10.0**DIMS)
    near, whole = figures.theorem(searched(), theory, 0.1, certificates).axes
    assert near.get_ylim()[1] < 1e7 < 1e32 < whole.get_ylim()[1]

    def points(marker):
        lines = [line for line in near.lines if line.get_marker() == marker]
        return [tuple(xy) for line in lines for xy in line.get_xydata() if np.isfinite(xy).all()]

    assert (points("*"), points("v"), points("^")) == ([(4, 1300)], [(16, 50)], [(32, 5120)])


def test_a_study_bounds_any_target_and_keeps_the_papers_lemmas_for_its_own(tmp_path):
    tasks = ["sawtooth", *({"name": "sawtooth", "cycles": each} for each in ("sqrt", "paper"))]
    config = {"theory": {"tasks": tasks, "dims": [2, 4, 9]}, "labels": {"sawtooth": "one cycle"}}
    theory = depthsep.run(config, tmp_path, executor="process", report=False).theory
    at_9 = theory.query("d == 9").sort_values("samples_sharp")
    assert at_9["cycles"].tolist() == [1, 3, 27]
    assert at_9["r2_lower"].notna().tolist() == [False, False, True]
    assert tables.cost_bounds(theory)["d"].tolist() == [2, 4, 9]


@pytest.mark.parametrize(
    "tasks", ["ball", "none.py:f", {"name": "sawtooth", "inputs": "gaussian"}, ["sinusoid"] * 2]
)
def test_a_target_without_a_floor_or_a_repeated_one_is_refused(tasks, tmp_path):
    with pytest.raises(depthsep.InputError, match=r"theory\.tasks"):
        depthsep.run({"theory": {"tasks": tasks}}, tmp_path, executor="process")


@pytest.mark.usefixtures("unrendered")
def test_a_report_on_another_target_alone_has_its_bounds_and_no_claim(tmp_path):
    depthsep.run({"theory": {"tasks": "sinusoid", "dims": [4, 8]}}, tmp_path, executor="process")
    written = {file.stem for file in tmp_path.glob("tables/*.csv")}
    assert written == {"proved_samples", "sample_growth"}


def test_old_bounds_are_for_f_d_and_old_floors_count_no_validation_rows():
    results = analysis.load(ROOT / "tests/fixtures/results_v3")
    assert results.theory["task"].item() == "sawtooth(cycles=paper)"
    assert results.certificates["memorised_rows"].item() == results.certificates["samples"].item()
