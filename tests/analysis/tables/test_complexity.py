import numpy as np
import pytest

from analysis import figures, tables
from tests.helpers import path_table


def study(depth2, depth3, fits=True, task="sawtooth"):
    """Each seed learns from the given size on."""
    return path_table(
        (
            {
                "hidden_layers": layers,
                "seed": seed,
                "samples": samples,
                "relative_error": 0.05 if samples >= needed else 0.8,
                "train_error": 0.01 if fits or samples >= needed else 0.5,
            }
            for layers, sizes in ((1, depth2), (2, depth3))
            for seed, needed in enumerate(sizes)
            for samples in (100, 200, 400, 800)
        ),
        task=task,
    )


def test_medians_intervals_and_censoring():
    table = tables.samples_needed(study([800, 9999, 9999], [200, 400, 9999]))
    shallow, deep = table.to_dict("records")
    assert (shallow["bound"], shallow["samples"], shallow["reached"]) == ("more than", 800, 1)
    assert shallow["outcome"] == "fitted, did not generalise"
    assert (deep["bound"], deep["samples"]) == ("about", 400)
    assert (deep["samples_low"], deep["samples_high"], deep["coverage"]) == (200, np.inf, 0.75)
    assert set(tables.samples_needed(study([1], [1]))["bound"]) == {"at most"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "fails_at", "verdict"),
    [
        (study([9999] * 3, [200] * 3), 4, "holds"),
        (study([9999] * 3, [200] * 3, fits=False), 0, "undecided"),
        (study([1] * 3, [1] * 3, task="teacher"), 0, "undecided"),
        (study([400] * 3, [200] * 3), 1, "undecided"),
        (study([800] * 3, [200] * 3), 2, "holds"),
        (study([9999] * 2, [200] * 2), 4, "undecided"),
        (study([200] * 3, [400] * 3), 0.25, "does not hold"),
        (study([9999] * 3, [9999] * 3), 0, "undecided"),
        (study([200] * 3, [400] * 3, task="teacher"), 0.25, "holds"),
        (study([100] * 3, [9999] * 3, task="teacher"), 0, "does not hold"),
    ],
)
def test_only_a_failure_after_fitting_is_evidence(path, fails_at, verdict):
    ratios = tables.sample_ratios(path)
    assert ratios["depth2_fails_at"].item() == fails_at
    (claim,) = tables.claims(path=path).to_dict("records")
    assert claim["verdict"] == verdict
    if "teacher" not in set(path["task"]):
        assert ("needs 2× in every seed" in claim["ours"]) == (0 < fails_at < 2)


def test_ratios_and_verdicts_cover_any_pair_of_depths():
    path = study([9999] * 3, [200] * 3).assign(val_samples=500)
    path["hidden_layers"] = path["hidden_layers"].map({1: 2, 2: 4})
    (ratio,) = tables.depth_ratios(path).to_dict("records")
    assert (ratio["shallow_layers"], ratio["deep_layers"], ratio["shallow_fails_at"]) == (2, 4, 4)
    assert tables.sample_ratios(path).empty
    (claim,) = tables.claims(path=path).to_dict("records")
    assert claim["claim"].startswith("Depth 5 learns sawtooth from fewer samples than depth 3")
    assert claim["verdict"] == "holds"
    assert "500 validation rows" in claim["ours"]


def test_the_network_that_fits_is_told_from_the_one_that_tests_best():
    path = path_table(
        [
            {"lam": 1e-6, "cost": 900, "train_error": 0.009, "relative_error": 0.99},
            {"lam": 1e-3, "cost": 7, "train_error": 0.84, "relative_error": 0.88},
            {"hidden_layers": 2, "relative_error": 0.05},
        ]
    )
    cell = tables.outcomes(path).iloc[0]
    assert cell[["fit_lam", "least_train_error", "fit_relative_error"]].tolist() == [
        1e-6,
        0.009,
        0.99,
    ]
    assert cell[["lam", "train_error", "relative_error"]].tolist() == [1e-3, 0.84, 0.88]


def test_figures_tell_the_solvers_apart():
    path = study([400], [200])
    path.loc[(path["hidden_layers"] == 1) & (path["samples"] < 400), "solver"] = "convex"
    for draw in (figures.error_by_samples, figures.samples_needed):
        legend = draw(path).legends[0]
        names = [text.get_text() for text in legend.get_texts()[:3]]
        assert ["convex" in name for name in names] == [True, False, False]
        assert len({line.get_color() for line in legend.get_lines()[:3]}) == 3


def two_solvers(convex_error):
    rows = [{"hidden_layers": 2, "relative_error": 0.01}, {"relative_error": 0.6}]
    rows.append({"solver": "convex", "relative_error": convex_error})
    return path_table([row | {"seed": seed} for row in rows for seed in range(3)], val_samples=500)


def test_each_solver_is_a_learner_of_its_own():
    path = two_solvers(convex_error=0.8)
    assert len(tables.samples_needed(path)) == 3
    ratios = tables.sample_ratios(path)
    assert ratios[["depth2_solver", "depth2_fails_at"]].to_numpy().tolist() == [
        ["convex", 1],
        ["descent", 1],
    ]


def test_a_solver_that_fails_is_no_separation_where_another_learns():
    path = two_solvers(convex_error=0.01)
    assert tables.sample_ratios(path)["depth2_fails_at"].tolist() == [0, 0]
