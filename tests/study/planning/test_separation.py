"""Separation studies from config to report: traced paths, certificates and the convex fallback."""

import numpy as np
import pandas as pd
import pytest
import torch

import depthsep
from analysis import rules, tables
from analysis.report.norm_sections import norm_sections
from analysis.store.writing import Store
from study.config.files import parse_config
from study.execution.run_queue import RunQueue
from study.planning.plan import make_plan
from trainables.errors import InputError
from trainables.runs.path import path_data
from trainables.settings import TaskRef
from trainables.solvers.convex import Convex
from trainables.specs import PathSpec, read_spec

QUICK = {"dims": 2, "samples": 200, "seeds": 0, "training": {"steps": 800, "width": 64}}
PAPER = {"name": "sawtooth", "cycles": "paper"}
GAUSSIAN = PAPER | {"inputs": "gaussian"}
BRIEF = {"dims": 2, "samples": 20, "seeds": 0, "training": {"steps": 5, "width": 8}}
TENT = """
import torch

def tent(rows, generator, d=1, shift=0.0):
    x = 2 * torch.rand(rows, d, generator=generator) - 1
    y = (x[:, 0] + 1) / 2
    for _ in range(5):
        y = 1 - (2 * y - 1).abs()
    return x, y + shift
"""


def run(block, folder, report=False, **more):
    return depthsep.run(
        {"separation": block, **more}, folder, executor="process", report=report, keep_weights=False
    )


def first_jobs(config, folder):
    queue = RunQueue(make_plan(parse_config(config), folder), Store(folder))
    return list(iter(queue.take, []))


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traced")
    return folder, run(QUICK, folder)


def test_the_default_path_is_warm_started_and_optuna_stays_near_the_best(traced):
    for _, cell in traced[1].path.groupby("hidden_layers"):
        span, guided = (cell[cell["phase"] == phase] for phase in ("span", "guided"))
        assert span["lam"].tolist() == pytest.approx(np.geomspace(1e-6, 0.1, 12), rel=0.01)
        assert span["warm_from"].notna().sum() >= 10
        assert span["train_error"].iloc[0] < 0.1 < 0.9 < span["train_error"].iloc[-1]
        best = span["lam"][span["val_loss"].idxmin()]
        assert len(guided) == 2
        assert guided["lam"].between(best / 2.9, best * 2.9).all()
        assert (np.diff(np.log(sorted([*span["lam"], *guided["lam"]]))) > np.log(1.1)).all()


def test_depth_2_alone_has_a_floor_and_stays_above_it(traced):
    shallow, deep = (rows for _, rows in traced[1].path.groupby("hidden_layers"))
    assert (shallow["relative_error"] > shallow["error_floor"] - 0.01).all()
    assert shallow["error_floor"].max() > 0.9
    assert deep["error_floor"].isna().all()


def test_no_trained_depth_2_network_lies_below_the_least_error(traced):
    shallow = traced[1].path.query("hidden_layers == 1 and 0.1 < cost < 30")
    least = depthsep.depth2_error("sawtooth", 2, shallow["cost"])["lower"].to_numpy()
    margins = shallow["relative_error"] - least
    assert -0.01 < margins.min() < 0.1  # the test rows are a sample, and the curve is nearly met


def test_a_path_is_the_same_whatever_was_stored_and_any_point_trains_alone(traced):
    folder, before = traced
    for key in before.path["key"][::3]:
        (folder / "runs" / f"{key}.json").unlink()
    after = run(QUICK, folder)
    pd.testing.assert_frame_equal(*(r.path.drop(columns="seconds") for r in (before, after)))

    point = after.path.query("hidden_layers == 2 and warm_from > lam").iloc[0]
    spec = PathSpec(
        task=TaskRef(name="sawtooth"),
        d=2,
        samples=200,
        hidden_layers=2,
        seed=0,
        lam=1,
        method=Convex(),
    )
    test = path_data(spec, {})[0].test
    outputs = depthsep.network(after, point["key"])(torch.tensor(test.x)).detach().numpy()[:, 0]
    assert np.mean((outputs - test.y) ** 2) == pytest.approx(point["test_loss"], rel=1e-4)


def test_no_route_is_split_between_trials(tmp_path):
    batches = first_jobs({"separation": QUICK | {"seeds": list(range(9))}}, tmp_path)
    stacks = [key for batch in batches for key in {job.spec.stack_key for job in batch}]
    assert len(stacks) == len(set(stacks)) == 9 * 3


def test_listed_and_searched_lambdas_keep_their_released_keys(tmp_path):
    block = {"dims": 4, "samples": 16000, "hidden_layers": 1, "seeds": 0}
    for choice, count in (({"lambdas": 1e-6}, 1), ({"lambda_trials": 6}, 4)):
        jobs = [
            job for batch in first_jobs({"separation": block | choice}, tmp_path) for job in batch
        ]
        assert len(jobs) == count
        assert "ff7c5fccdf9da20957599451" in {job.key for job in jobs}


def test_runs_that_compute_more_than_they_did_have_new_keys(tmp_path):
    block = {"dims": 2, "samples": 50, "hidden_layers": 2, "seeds": 0, "lambdas": 1}
    config = {"separation": block | {"starts": "spectral"}}
    specs = {job.spec.kind: job.spec for batch in first_jobs(config, tmp_path) for job in batch}
    stored = specs["path"].model_dump(mode="json")
    del stored["method"]["start_version"]
    assert read_spec(stored).key != specs["path"].key


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ({"tasks": "teacher", "certify": True}, "does not hold for teacher"),
        ({"tasks": "ball", "certify": True}, "does not hold for ball"),
        ({"certify": True, "max_width": 8}, "unbounded width"),
        ({"tasks": GAUSSIAN, "certify": True}, "spheres"),
        ({"tasks": GAUSSIAN, "starts": "construction"}, "spheres"),
        ({"tasks": GAUSSIAN, "starts": "cheap_construction"}, "spheres"),
        ({"tasks": {"name": "sawtooth", "inputs": "cube"}}, "gaussian"),
        ({"noise": [0.1, 0.1]}, "repeated"),
        ({"noise": [0, -1]}, "noise"),
        ({"tasks": "sparse_parity", "dims": 4, "noise": [0, 0.1]}, "Remove noise"),
        ({"dims": 1}, "your own tasks"),
        ({"lambda_path": {"points": 5}, "lambda_trials": 5}, "Keep one"),
        ({"starts": "memoriser", "max_width": 100}, "Raise max_width"),
    ],
)
def test_what_cannot_be_done_is_refused(block, words, tmp_path):
    with pytest.raises(InputError, match=words):
        run(block, tmp_path)


def test_a_list_of_noises_is_a_block_for_each(tmp_path):
    def jobs(*noises):
        config = {"separation": [BRIEF | {"noise": noise, "certify": True} for noise in noises]}
        searches = make_plan(parse_config(config), tmp_path).searches
        return sorted((j.labels["task"], j.key) for s in searches for j in next(s.begin()))

    assert jobs([0, 0.1]) == jobs(0, 0.1)
    assert len(set(jobs([0, 0.1]))) == 2 * len(jobs(0))


def test_gaussian_inputs_and_a_cap_are_not_taken_for_the_papers_own_setting(tmp_path):
    block = BRIEF | {"tasks": PAPER, "hidden_layers": 1, "solver": "descent"}
    block |= {"lambda_path": {"points": 2, "guided": 0}, "lambda_range": [1e-4, 1e-2]}
    changes = [{}, {"tasks": GAUSSIAN}, {"max_width": 4}, {"max_width": 100}]
    path = run([block | change for change in changes], tmp_path).path
    assert len(tables.outcomes(path)) == 4
    assert set(path["max_width"].dropna()) == {4, 100}
    assert (path["error_floor"].isna() == (path["task_inputs"] == "gaussian")).all()
    assert set(tables.paper_target(path)["seeds"]) == {1}
    with pytest.raises(InputError, match="spheres"):
        depthsep.depth2_error(GAUSSIAN, 3, 1)


def test_a_depth_2_that_could_not_fit_gets_no_advice_where_its_floor_is_high(tmp_path):
    block = BRIEF | {"tasks": PAPER, "dims": 6, "hidden_layers": 1, "lambdas": 1e-3}
    for certify in (False, True):
        results = run(block | {"certify": certify}, tmp_path / str(certify))
        said = [text for section in norm_sections(results, 0.1, 2) for text in section.cautions]
        assert any("solver: convex" in text for text in said) != certify


def test_free_biases_get_a_certificate_of_their_own_and_no_curve(tmp_path):
    block = BRIEF | {"lambdas": 1, "certify": True, "model": {"penalise_biases": False}}
    results = run(block, tmp_path)
    (certificate,) = results.certificates.itertuples()
    assert not certificate.penalise_biases
    assert certificate.memorised_rows == 20 + results.path["val_samples"][0]
    assert len(tables.certified(results.path, results.certificates)) == 1
    assert results.least_errors.empty


@pytest.mark.slow
def test_a_certified_separation_in_which_the_theta_rule_picks_the_memoriser(tmp_path, monkeypatch):
    # f_3's exact error is slow
    monkeypatch.setattr("trainables.runs.certificates.NEARLY_EXACT", 0.8)
    block = {"tasks": PAPER, "dims": 3, "samples": [60, 900], "hidden_layers": 2, "seeds": 100}
    block |= {"starts": ["spectral", "memoriser"], "lambdas": 1e-7, "training": {"steps": 20}}
    results = run(block | {"certify": True}, tmp_path, report=True, theory={"dims": [3, 4]})

    certificates = pd.read_csv(tmp_path / "tables/certificates.csv")
    assert list(certificates)[:6] == [
        "task",
        "d",
        "samples",
        "seed",
        "interpolant_cost",
        "error_floor",
    ]
    assert (certificates["network_residual"] < 1e-6).all()
    assert (certificates["network_cost"] < 1.3 * certificates["interpolant_cost"]).all()
    assert 1 > certificates["error_floor"][0] > certificates["error_floor"][1] > 0.8
    assert tables.certified(results.path, results.certificates)["separated"].tolist() == [0, 1]

    larger, cell = results.path.query("samples == 900"), ["samples", "seed"]
    assert rules.theta_rule(larger, 0.05, by=cell)["start"].item() == "memoriser"
    assert rules.validation_choice(larger, by=cell)["start"].item() == "spectral"
    choices = pd.read_csv(tmp_path / "tables/start_choices.csv")
    assert choices.query("rule == 'θ' and samples == 900")["start"].item() == "memoriser"

    bounds = pd.read_csv(tmp_path / "tables/cost_bounds.csv").set_index("d")
    assert bounds.loc[4, ["r2_lower", "r2_sharp"]].tolist() == pytest.approx(
        [2.85, 1.97e5], rel=0.01
    )
    assert (tmp_path / "figures/theorem.pdf").exists()
    with pytest.raises(InputError, match="no network"):
        depthsep.network(results, results.certificates["key"][0])


@pytest.mark.slow
@pytest.mark.parametrize("noise", [0, 0.3])
def test_the_optimum_is_cheaper_than_the_memoriser_and_above_the_floor(noise, tmp_path):
    block = {"dims": 5, "samples": 40, "hidden_layers": 1, "seeds": 0, "noise": noise}
    block |= {"solver": "convex", "lambdas": [1e-4, 1e-2], "certify": True}
    results = run(block, tmp_path)
    (certificate,) = results.certificates.itertuples()
    assert results.path["cost"].max() < certificate.interpolant_cost
    assert results.path["relative_error"].min() > certificate.error_floor > 0.1


@pytest.mark.slow
def test_the_convex_solver_takes_over_where_descent_would_fake_a_separation(tmp_path):
    (tmp_path / "tent.py").write_text(TENT)
    block = {"tasks": f"{tmp_path}/tent.py:tent", "dims": 1, "samples": 400, "hidden_layers": 1}
    path = run(
        block | {"seeds": 0, "lambda_path": {"points": 5, "guided": 0}}, tmp_path / "out"
    ).path
    best = path.groupby("solver")["relative_error"].min()
    assert best["convex"] < 0.05 < 0.5 < best["descent"]
    assert tables.outcomes(path)[["solver", "outcome"]].to_numpy().tolist() == [
        ["convex", "learned"],
        ["descent", "could not fit"],
    ]


@pytest.mark.slow
def test_a_chosen_descent_gets_advice(tmp_path):
    (tmp_path / "tent.py").write_text(TENT)
    task = {"name": f"{tmp_path}/tent.py:tent", "shift": 50}
    block = QUICK | {"tasks": task, "dims": 1, "hidden_layers": 1, "lambdas": 1e-6}
    results = run(block, tmp_path / "out", report=True)
    report = (tmp_path / "out/report.md").read_text("utf-8")
    assert results.path["solver"].tolist() == ["descent"]
    assert "solver: convex" in report


@pytest.mark.slow
def test_a_certificate_takes_the_exact_least_error_and_stores_its_curve(tmp_path):
    block = {"dims": 3, "samples": 200, "seeds": 0, "lambdas": 1e-4, "training": {"steps": 5}}
    results = run(block | {"certify": True}, tmp_path)
    cost, floor = results.certificates[["interpolant_cost", "error_floor"]].iloc[0]
    assert floor == pytest.approx(
        depthsep.depth2_error("sawtooth", 3, cost)["lower"].item(), abs=0.004
    )
    curve = results.least_errors
    assert curve["lower"].is_monotonic_decreasing
    assert (curve["upper"] - curve["lower"]).between(0, 0.01).all()
    assert curve["lower"].iloc[0] > 0.9 > 0.1 > curve["upper"].iloc[-1]


def test_the_estimate_of_a_certificate_counts_the_least_error_only_where_it_is_solved(tmp_path):
    def seconds(task, d):
        block = QUICK | {"tasks": task, "dims": d, "samples": 8000, "certify": True}
        plan = make_plan(parse_config({"separation": block | {"hidden_layers": 2}}), tmp_path)
        return max(search.seconds for search in plan.searches)

    # At d = 4 the simple floor is high enough, and one cycle is quick to solve.
    assert seconds(PAPER, 3) > 5 + max(seconds(PAPER, 4), seconds("sawtooth", 3))
