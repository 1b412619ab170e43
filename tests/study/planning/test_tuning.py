"""Successive halving and added seeds. Most tests answer the searches with made-up results."""

import math

import numpy as np
import optuna
import pandas as pd
import pytest

import depthsep
from analysis import tables
from analysis.store.facts import facts
from study.config.files import parse_config
from study.planning.plan import make_plan
from study.planning.seeds import TUNING_SEED
from tests.helpers import ROOT, TINY, run_plainly
from trainables.runs.budget_protocol import cosine_rate
from trainables.settings import Training

GRID = {"tasks": "sparse_parity", "hidden_layers": 1, "budgets": 500, "seeds": [0, 1, 2]}


def plan(**changes):
    return make_plan(parse_config({"grid": GRID | changes}), ROOT)


def answered(plan, answer):
    """A row for each job that the plan's searches ask for."""
    rows = []
    for search in plan.searches:
        steps, results, before = search.begin(), None, len(rows)
        try:
            while True:
                jobs = steps.send(results)
                assert len({job.key for job in jobs}) == len(jobs)
                results = [{"status": "ok"} | answer(job.spec) for job in jobs]
                for job, result in zip(jobs, results, strict=True):
                    rows.append(job.labels | facts(job.spec.model_dump()) | result)
        except StopIteration:
            assert len(rows) - before <= search.runs
    return pd.DataFrame(rows)


def bowl(best_rate):
    """Every run has a perfect accuracy, so only the loss can steer."""
    return lambda spec: {"val_score": 1.0, "val_loss": abs(math.log(spec.training.lr / best_rate))}


@pytest.mark.parametrize("effort", [4, 6, 7.5, 30])
@pytest.mark.parametrize("parameters", [["lr", "weight_decay"], "lr", "weight_decay"])
def test_halving_keeps_to_its_effort(effort, parameters):
    tune = {"effort": effort, "parameters": parameters, "compare": False, "extend": 0}
    rows = answered(plan(tune=tune, budgets=[500, 900]), bowl(0.02))
    spent = rows.query("table == 'tuning'").groupby("budget")["max_epochs"].sum() / 1500
    assert spent.between(effort - 2.1, effort).all()
    untouched = {"lr": "weight_decay", "weight_decay": "lr"}.get(str(parameters))
    assert untouched is None or rows[untouched].nunique() == 1


@pytest.mark.parametrize("trials", [1, 2, 3, 4, 8, 20])
@pytest.mark.parametrize("parameters", [["lr", "weight_decay"], "lr", "weight_decay"])
def test_trials_are_that_many_full_runs_and_the_best_is_scored(trials, parameters):
    def answer(spec):
        return {"val_loss": bowl(50)(spec)["val_loss"] + spec.training.weight_decay}

    tune = {"trials": trials, "parameters": parameters, "compare": False}
    for _, cell in answered(plan(tune=tune, budgets=[500, 900]), answer).groupby("budget"):
        tried, scored = cell.query("table == 'tuning'"), cell.query("table == 'grid'")
        assert tried["max_epochs"].tolist() == [1500] * trials
        assert scored["val_loss"].tolist() == [tried["val_loss"].min()] * 3


def winner(answer, **tune):
    rows = answered(plan(tune={"compare": False, **tune}), answer)
    return rows.query("table == 'grid'").iloc[0], rows.query("table == 'tuning'")


@pytest.mark.parametrize("best_rate", [1e-5, 0.004, 0.06, 0.7, 5])
def test_the_search_goes_on_until_values_on_both_sides_lose(best_rate):
    best, trials = winner(bowl(best_rate))
    assert 0.5 < best["lr"] / best_rate < 2
    assert trials["lr"].min() < best["lr"] < trials.query("rung == 1")["lr"].max()
    assert pd.isna(best["on_edge"])


@pytest.mark.parametrize("tune", [{"extend": 0}, {"extend": 2}, {"ranges": {"lr": [1e-3, 0.5]}}])
def test_a_winner_that_stays_at_an_end_is_flagged(tune):
    best, trials = winner(bowl(50), **tune)
    assert (best["lr"], best["on_edge"]) == (trials["lr"].max(), "lr")


@pytest.mark.parametrize("best_decay", [0, 300])
def test_a_decay_is_followed_until_it_loses_or_does_nothing(best_decay):
    def answer(spec):
        return {"val_loss": abs(spec.training.weight_decay - best_decay)}

    best, _ = winner(answer, parameters="weight_decay")
    assert best["weight_decay"] == pytest.approx(best_decay, rel=0.7, abs=0.02)
    assert pd.isna(best["on_edge"])


@pytest.mark.parametrize(
    ("changes", "warmup"),
    [
        ({"tune": {}}, 0.05),
        ({"tune": {"warmup": 0}}, 0),
        ({"tune": {"trials": 3}}, 0.05),
        ({"tune": {"parameters": "weight_decay"}}, 0),
        ({"tune": {}, "training": {"warmup": 0.2}}, 0.2),
    ],
)
def test_tuned_runs_warm_up_as_their_trials_did(changes, warmup):
    rows = answered(plan(**changes), bowl(0.02))
    tuned = (rows["table"] == "tuning") | (rows["settings"] == "tuned")
    assert set(rows["warmup"][tuned]) == {warmup}
    assert set(rows["warmup"][~tuned]) == {changes.get("training", {}).get("warmup", 0)}


def test_a_warm_up_raises_the_rate_in_a_straight_line():
    plain = Training(max_epochs=200)
    warm = plain.model_copy(update={"warmup": 0.05})
    shares = [cosine_rate(warm, epoch) / cosine_rate(plain, epoch) for epoch in (1, 5, 10, 11, 200)]
    assert shares == pytest.approx([0.1, 0.5, 1, 1, 1])


def test_a_cell_is_offered_its_neighbours_best():
    def answer(spec):
        """Only the small budget shows the way, and both have their best at a strong decay."""
        training = spec.training
        right = training.lr > 0.05 and 0.01 < training.weight_decay < 0.02
        hint = abs(math.log(training.lr / 0.095)) if spec.budget == 500 else training.lr
        return {"val_loss": 0 if right else 1 + hint}

    tune = {"compare": False}
    alone, beside = (answered(plan(tune=tune, budgets=b), answer) for b in (900, [500, 900]))
    assert alone.query("table == 'grid'")["val_loss"].min() >= 1
    assert beside.query("table == 'grid' and budget == 900")["val_loss"].max() == 0
    assert "neighbour" in set(beside.query("budget == 900")["phase"])


def test_real_halving_is_an_optuna_study_with_pruned_trials(tmp_path):
    grid = GRID | {"tasks": "smooth_regression", "training": TINY, "tune": {}, "seeds": 0}
    results = depthsep.run({"grid": grid}, tmp_path, report=False)
    (study,) = depthsep.optuna_studies(results).values()
    states = pd.Series([trial.state for trial in study.trials]).value_counts()
    assert states[optuna.trial.TrialState.COMPLETE] == (results.tuning["rung"] == 1).sum()
    assert states[optuna.trial.TrialState.PRUNED] >= 6
    chosen = results.runs.query("settings == 'tuned'")[["lr", "weight_decay"]]
    assert [study.best_params] == chosen.to_dict("records")
    assert any(set(trial.intermediate_values) == {4, 12} for trial in study.trials)


def scores(means, sd, rng):
    def answer(spec):
        val, test = means[spec.hidden_layers] + rng.normal(0, sd, 2)
        return {"metric": "r2", "val_samples": 400, "val_score": val, "test_score": test}

    return answer


def test_seeds_are_added_only_for_the_depths_whose_answer_is_open():
    study = plan(hidden_layers=[1, 2, 4], max_seeds=48)
    rows = answered(study, scores({1: 0.1, 2: 0.9, 4: 0.88}, 0.01, np.random.default_rng(0)))
    seeds = rows.groupby("hidden_layers").size()
    assert seeds[1] < seeds[2] == seeds[4] < 48
    assert tables.decisions(rows)[["decision", "hidden_layers"]].to_numpy().tolist() == [
        ["winner", "2"]
    ]
    clear = answered(study, scores({1: 0.1, 2: 0.9, 4: 0.5}, 1e-4, np.random.default_rng(0)))
    assert len(clear) == 9


@pytest.mark.slow
def test_adding_seeds_holds_the_error_rate_on_equal_depths():
    study, rng = plan(hidden_layers=[1, 2], max_seeds=24), np.random.default_rng(0)
    # One study of many independent conditions would share one error rate, so each is its own.
    studies = (answered(study, scores({1: 0.9, 2: 0.9}, 0.05, rng)) for _ in range(60))
    wrong = sum(not tables.best_sets(rows)["in_best_set"].all() for rows in studies)
    assert wrong <= 6  # more has a chance of 3% at a true rate of 5%


@pytest.mark.parametrize("method", [{"effort": 4}, {"trials": 4}])
def test_no_trial_leaves_the_ranges_that_were_given(tmp_path, method):
    ranges = {"lr": [1.2345e-6, 1.2399e-6], "weight_decay": [1.0, 2.0]}
    grid = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 60, "seeds": 0}
    tune = method | {"ranges": ranges, "compare": False}
    run_plainly({"grid": grid | {"training": TINY, "tune": tune}}, tmp_path)
    results = depthsep.load(tmp_path)
    for name, (low, high) in ranges.items():
        assert results.tuning[name].between(low, high).all()
        assert results.runs[name].between(low, high).all()


def test_several_seeds_keep_one_unlucky_run_from_ending_the_search():
    def answer(spec):
        unlucky = spec.training.lr == 0.6 and spec.seed == TUNING_SEED
        return {"val_loss": bowl(1.2)(spec)["val_loss"] + unlucky}

    (alone, _), (averaged, trials) = (winner(answer, seeds=n, parameters="lr") for n in (1, 3))
    assert alone["lr"] < 1.2
    assert averaged["lr"] == pytest.approx(1.2, rel=0.4)
    assert set(trials.query("rung == 1").groupby("trial")["seed"].nunique()) == {3}


def test_sgd_has_no_weight_decay_unless_it_is_given():
    variants = {"a": {}, "b": {"training": {"optimizer": "sgd"}}}
    variants["c"] = {"training": {"optimizer": "sgd", "weight_decay": 0.03}}
    rows = answered(plan(variants=variants, seeds=0), bowl(0.01))
    assert rows["weight_decay"].tolist() == [0.01, 0, 0.03]


@pytest.mark.parametrize("method", [{}, {"trials": 8}])
@pytest.mark.parametrize("parameters", [["lr", "weight_decay"], "weight_decay"])
def test_sgd_is_tuned_from_no_decay_and_among_decays_of_its_own(method, parameters):
    tune = method | {"parameters": parameters}
    rows = answered(plan(training={"optimizer": "sgd"}, tune=tune), bowl(0.003))
    decays = rows.query("table == 'tuning'")["weight_decay"]
    assert decays.iloc[0] == 0
    assert 0 < decays.max() <= 0.01
