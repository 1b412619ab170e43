"""Paths that get out of poor local minima, and defaults that follow the problem's size."""

import json
import math

import pandas as pd
import pytest

import analysis
import depthsep
from analysis.report.cautions import of_paths
from study.config.files import parse_config
from study.planning.plan import make_plan
from tests.helpers import ROOT, path_table, run_plainly
from tests.study.planning.test_searches import drive

RIDGES = """
import torch

def ridges(rows, random, d):
    x = 2 * torch.rand(rows, d, generator=random) - 1
    return x, 1.4 * torch.cos(2 * torch.pi * x[:, :3].abs().sum(1) / 1.5)
"""


def path_of(folder, **block):
    run_plainly(
        {"separation": {"seeds": 0, "hidden_layers": 2} | block}, folder, keep_weights=False
    )
    return analysis.load(folder).path


@pytest.mark.slow
def test_a_point_that_a_neighbour_beats_is_solved_again(tmp_path):
    (tmp_path / "task.py").write_text(RIDGES)
    path = path_of(tmp_path / "out", tasks=f"{tmp_path}/task.py:ridges", dims=6, samples=1000)
    first = path.query("phase != 'again'").set_index("lam")["objective"]
    gains = path.groupby("lam")["objective"].min() / first
    assert gains.min() < 0.9
    assert 0 < (path["phase"] == "again").sum() <= 12

    again = path.query("phase == 'again'").dropna(subset="warm_from").iloc[0]
    depthsep.network(analysis.load(tmp_path / "out"), again["key"])  # which checks its score


def test_restarts_keep_the_least_objective(tmp_path):
    block = {"dims": 2, "samples": 100, "seeds": [0, 1, 2, 3], "lambdas": 1e-3}
    block["training"] = {"widths": [6, 3], "steps": 200}
    none, one, three = (
        path_of(tmp_path / str(count), **block, restarts=count)["objective"] for count in (0, 1, 3)
    )
    assert (three <= one).all()
    assert (one <= none).all()
    assert three.sum() < one.sum() < none.sum()


def test_widths_name_each_layer(tmp_path):
    block = {"dims": 2, "samples": 20, "lambdas": 1e-3, "training": {"widths": [3, 40], "steps": 5}}
    assert json.loads(path_of(tmp_path, **block)["solver_settings"].item())["widths"] == [3, 40]
    for change, message in [
        ({"hidden_layers": 1}, "a width for each hidden layer"),
        ({"starts": "spectral"}, "sets its own later widths"),
        ({"training": {"width": 3, "widths": [3, 4]}}, "Keep one"),
    ]:
        with pytest.raises(depthsep.InputError, match=message):
            path_of(tmp_path, **block | change)


@pytest.mark.slow
def test_each_point_of_a_convex_path_gets_the_rounds_that_it_needs(tmp_path):
    block = {"dims": 2, "samples": 100, "hidden_layers": 1, "solver": "convex"}
    path = path_of(tmp_path, **block, lambda_range=[1e-5, 1e-2], lambda_path={"points": 5})
    assert set(path["stopped_by"]) == {"gap"}


@pytest.mark.parametrize(
    ("d", "samples", "widths", "steps"),
    [
        (4, 64_000, (128, 32), 20_000),
        (6, 5000, (192, 32), 6243),
        (16, 1000, (128, 32), 4250),
        (16, 64_000, (512, 32), 40_000),
    ],
)
def test_depth_3_grows_with_d_and_the_samples(d, samples, widths, steps):
    config = parse_config({"separation": {"dims": d, "samples": samples, "hidden_layers": 2}})
    search = make_plan(config, ROOT).searches[0]
    method = next(search.begin())[0].spec.method
    assert (method.widths, method.steps) == (widths, steps)


def cautions(rows):
    path = path_table(rows, hidden_layers=2, train_error=0.01)
    path = path.assign(objective=pd.DataFrame(rows).get("objective", 1.0))
    return " ".join(of_paths(path, analysis.tables.outcomes(path)))


@pytest.mark.parametrize(("best", "end"), [(1e-5, "least"), (1e-4, None), (1e-3, "largest")])
def test_a_chosen_lambda_at_an_end_is_named(best, end):
    said = cautions([{"lam": lam, "val_loss": float(lam != best)} for lam in (1e-5, 1e-4, 1e-3)])
    assert f"is the {end} that was tried" in said if end else said == ""


@pytest.mark.parametrize(
    ("again", "error", "named"), [(0.7, 0.3, True), (0.99, 0.3, False), (0.7, 0.05, False)]
)
def test_a_miss_beside_unequal_solves_is_not_blamed_on_the_samples(again, error, named):
    points = [(1e-5, 1, 1), (1e-4, 1, 1), (1e-4, 0, again), (1e-3, 1, 1)]
    rows = [
        {"lam": lam, "val_loss": loss, "objective": objective, "relative_error": error}
        for lam, loss, objective in points
    ]
    assert ("poor local minima" in cautions(rows)) == named


def test_the_curve_of_least_errors_has_the_label_of_the_noisy_paths():
    block = {"dims": 2, "samples": 20, "seeds": 0, "noise": 0.1, "certify": True}
    searches = make_plan(parse_config({"separation": block}), ROOT).searches
    labels = [next(search.begin())[0].labels for search in searches]
    assert {each["table"] for each in labels} == {"path", "least_errors"}
    assert {each["task"] for each in labels} == {"sawtooth + noise 0.1"}


def asked_for(val_loss, objective=lambda spec: 1.0, **block):
    """The jobs of one deep path, whose results are made up."""
    config = parse_config({"separation": {"dims": 2, "samples": 50, "seeds": 0} | block})
    search, jobs = make_plan(parse_config(config.resolved()), ROOT).searches[-1], []

    def answer(job):
        jobs.append(job)
        losses = dict.fromkeys(("val_loss", "val_error"), val_loss(job.spec.lam))
        fit = dict.fromkeys(("train_loss", "objective"), objective(job.spec))
        return {"status": "ok", "cost": 0.0} | losses | fit

    drive(search.begin(), answer)
    assert len(jobs) <= search.runs
    return jobs


def best_at(best):
    return lambda lam: 0.01 + abs(math.log(lam / best))


@pytest.mark.parametrize(
    ("val_loss", "block", "added"),
    [
        (best_at(3e-7), {}, [3.33e-7, 1.11e-7]),
        (best_at(1e-12), {}, [3.33e-7, 1.11e-7, 3.7e-8, 1.23e-8]),
        (best_at(0.1), {}, [0.3]),
        (best_at(1e-4), {}, []),
        (lambda lam: 1 + lam, {}, []),  # the least λ is best, but hardly
        (best_at(3e-7), {"lambda_range": [1e-6, 1e-1]}, []),
        (best_at(3e-7), {"lambdas": [1e-6, 1e-1]}, []),
    ],
)
def test_a_path_goes_on_past_an_end_that_is_best(val_loss, block, added):
    jobs = asked_for(val_loss, **block)
    assert [job.spec.lam for job in jobs if job.labels["phase"] == "extended"] == added
    assert added or all(1e-6 <= job.spec.lam <= 0.1 for job in jobs)


@pytest.mark.parametrize(
    ("error", "poor_start", "restarts"), [(0.5, 2.0, {0, 2}), (0.0, 2.0, {0}), (0.5, 1.05, {0})]
)
def test_a_stuck_path_is_restarted_once(error, poor_start, restarts):
    def objective(spec):
        return poor_start if spec.route[0] == 1e-6 else 1.0

    jobs = asked_for(lambda lam: error + best_at(8e-6)(lam) / 100, objective)
    assert {job.spec.method.restarts for job in jobs} == restarts
    assert sum(job.labels["phase"] == "restarted" for job in jobs) <= 2


def test_each_optimiser_has_a_path_of_its_own(tmp_path):
    block = {"dims": 2, "samples": 20, "seeds": 0, "hidden_layers": 1, "lambdas": 1e-3}
    blocks = [block | {"training": {"steps": 5, "optimizer": name}} for name in ("adamw", "sgd")]
    run_plainly({"separation": blocks}, tmp_path)
    outcomes = analysis.tables.outcomes(analysis.load(tmp_path).path)
    assert outcomes["solver"].tolist() == ["descent", "sgd descent"]
