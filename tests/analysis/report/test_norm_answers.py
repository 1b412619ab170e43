"""The answers under a norm penalty say what was planted in the paths."""

import numpy as np
import pandas as pd
import pytest

from analysis import tables
from analysis.report import norm_answers
from tests.helpers import path_table


def cells(shallow_train_error=0.01):
    """Both depths learn at d = 2, only the deeper at d = 3, and neither at d = 4."""
    errors = {(2, 1): 0.05, (2, 2): 0.05, (3, 1): 0.6, (3, 2): 0.07, (4, 1): 0.9, (4, 2): 0.9}
    return path_table(
        {"d": d, "hidden_layers": layers, "seed": seed, "relative_error": error}
        | {"train_error": shallow_train_error if layers == 1 else 0.01, "val_samples": 500}
        for (d, layers), error in errors.items()
        for seed in range(3)
    )


def clearest_cell(path):
    return norm_answers.clearest_cell(tables.outcomes(path))


def certified(path, floor=0.5):
    floors = path.drop_duplicates(["d", "seed"]).assign(error_floor=floor)
    return norm_answers.certified(norm_answers.clearest_certified(tables.certified(path, floors)))


def test_ordinary_training_separates_only_where_one_depth_learns_and_the_other_fits():
    text = norm_answers.separation(clearest_cell(cells()))
    assert all(part in text for part in ("d = 3", "0.070", "0.600", "3 of 3 seeds"))
    assert clearest_cell(cells(0.5)) is None
    assert clearest_cell(cells().replace({"start": {"random": "spectral"}})) is None


def test_a_separation_says_where_most_seeds_of_depth_2_learn_after_all():
    path = cells().query("d == 3")

    def with_more_samples(*sizes):
        shallow = path.query("hidden_layers == 1").assign(relative_error=0.01)
        more = pd.concat([path, shallow[: len(sizes)].assign(samples=sizes)])
        return norm_answers.separation(clearest_cell(more))

    assert "30,000" in with_more_samples(20_000, 30_000, 40_000)
    assert with_more_samples(20_000) == norm_answers.separation(clearest_cell(path))


def test_a_solver_is_named_and_its_failure_is_no_separation_where_another_learns():
    path = cells().query("d == 3")
    convex = path.query("hidden_layers == 1").assign(solver="convex")
    worse, better = (pd.concat([path, convex.assign(relative_error=e)]) for e in (0.8, 0.01))
    assert "by the convex solver" in norm_answers.separation(clearest_cell(worse))
    assert clearest_cell(better) is None


def test_a_certified_separation_is_stated_at_the_largest_d_and_never_rounded_up():
    text = certified(cells(), 0.99756)
    assert all(part in text for part in ("provably", "d = 3", "0.070", "at least 0.997 "))
    assert "provably" not in certified(cells(), 0.05)


def test_f_d_leads_where_it_separates_from_a_random_start_and_its_solver_is_named():
    easy = cells().query("d == 3 and hidden_layers == 2")
    hard = easy.assign(task="f_d", d=2, solver="growth")

    def answer(path):
        table = tables.certified(path, path.assign(error_floor=0.5))
        return norm_answers.certified(norm_answers.clearest_certified(table, 0.1, {"f_d"}))

    assert all(part in answer(pd.concat([easy, hard])) for part in ("f_d", "growth"))
    for worse in ({"start": "spectral"}, {"relative_error": 0.9}):
        assert "f_d" not in answer(pd.concat([easy, hard.assign(**worse)]))


def test_a_low_floor_is_not_blamed_on_depth_3():
    assert all(part in certified(cells(), 0.05) for part in ("too low", "d = 3", "0.070"))
    assert "too low" not in certified(cells().query("d == 4"), 0.05)
    assert "at least" not in certified(cells(), 0)


def test_the_fair_separation_leads_and_a_fitted_start_claims_less():
    random = cells().query("d == 3 and hidden_layers == 2")
    spectral = random.assign(start="spectral", d=9)
    assert "d = 3" in certified(pd.concat([random, spectral]))
    assert "same rows" in certified(random)
    assert "same rows" not in certified(spectral)


@pytest.mark.parametrize(("seeds", "decided"), [(2, False), (3, True)])
def test_a_separation_takes_three_seeds(seeds, decided):
    path = cells().query(f"seed < {seeds}")
    assert (clearest_cell(path) is not None) == ("provably" in certified(path)) == decided
    for text in (certified(path), norm_answers.samples_needed(tables.samples_needed(path), 0.1)):
        assert ("3 seeds or more" not in text) == decided


def test_a_dimension_with_one_seed_is_not_said_to_separate():
    path = cells().query("d == 2 or seed == 0")
    floors = path.query("hidden_layers == 1").assign(error_floor=0.5)
    assert tables.certified(path, floors)["separated"].tolist() == [3, 1, 0]
    assert "d = 2," in certified(path)
    assert tables.claims(path=path, certificates=floors)["ours"].iloc[-1].endswith("d = 2")


@pytest.mark.parametrize(("train_error", "said"), [(0.01, "more than 100"), (0.5, "not fit 100")])
def test_a_depth_that_could_not_fit_is_not_said_to_need_samples(train_error, said):
    needed = tables.samples_needed(cells(train_error).query("d < 4"))
    shallow, deep = norm_answers.samples_needed(needed, 0.1).split(";")
    assert "d = 3" in shallow
    assert said in shallow
    assert "at most 100" in deep


def test_floors_alone_are_counted_against_epsilon():
    assert "2 of 3" in norm_answers.floors(pd.DataFrame({"error_floor": [0.05, 0.2, 0.3]}), 0.1)


def test_the_costs_cross_by_the_sharper_bound():
    bounds = pd.DataFrame({"d": [2, 3, 4], "r3_upper": 5, "r2_lower": [1, 1, 9]})
    assert "from d = 3" in norm_answers.cost_gap(bounds.assign(r2_sharp=[1, 9, 9]))
    assert "from d = 4" in norm_answers.cost_gap(bounds.assign(r2_sharp=np.nan))
    assert "up to d = 3" in norm_answers.cost_gap(bounds[:2].assign(r2_sharp=np.nan))


def searched_path():
    """Depth 3 is best at λ = 1e-4 and still learns at 1e-3. Depth 2 is best at 1e-2, and fails."""
    lambdas = {1e-5: "span", 1e-4: "guided", 1e-3: "span", 1e-2: "span"}
    errors = {1: [0.9, 0.8, 0.7, 0.6], 2: [0.05, 0.02, 0.08, 0.5]}
    return path_table(
        {"hidden_layers": layers, "seed": seed, "lam": lam, "phase": phase}
        | {"relative_error": errors[layers][place]}
        for layers in errors
        for seed in range(3)
        for place, (lam, phase) in enumerate(lambdas.items())
    )


def test_a_search_gives_each_depths_best_lambda_and_where_it_stops_learning():
    search, deep, shallow = norm_answers.lambda_search(searched_path(), 0.1).split(". ")
    assert all(part in search for part in ("1e-5 to 0.01", "6 of the 24"))
    assert all(part in deep for part in ("λ = 0.0001,", "0.020", "above 0.001"))
    assert all(part in shallow for part in ("λ = 0.01,", "0.600", "every λ."))


def test_a_search_chooses_on_validation_and_counts_the_seeds_that_never_learn():
    path = searched_path().query("hidden_layers == 2")
    text = norm_answers.lambda_search(path.assign(val_loss=path["lam"]), 0.1)
    assert all(part in text for part in ("λ = 1e-5,", "0.050"))
    unlucky = path.assign(relative_error=path["relative_error"].mask(path["seed"] == 0, 0.9))
    assert "1 of 3 seeds" in norm_answers.lambda_search(unlucky, 0.1)
    assert "misses" not in norm_answers.lambda_search(path, 0.6)
