"""Conditions that train longer, on made-up results that go through the real queue and store."""

import math
from functools import partial

import numpy as np
import pytest

import analysis
from analysis import tables
from analysis.report.budget_sections import grid_section
from analysis.store.writing import Store
from study.config.files import parse_config
from study.execution.manifest import manifest
from study.execution.run_queue import RunQueue
from study.planning.plan import make_plan
from tests.helpers import ROOT
from trainables.results import GridResult

GRID = {"tasks": "smooth_regression", "hidden_layers": [1, 2], "budgets": 500, "seeds": [0, 1, 2]}
FREE = {"variants": {"spread": {"model": {"init": "spread"}}}}


def learner(needs, final):
    """Each depth `needs` some epochs for its `final` score. Before, it is 0.1 short and rising."""

    def result(spec):
        layers, epochs = spec.hidden_layers, spec.training.max_epochs
        short = epochs < needs.get((layers, spec.budget), needs.get(layers, 0))
        score = (
            final[layers] - 0.1 * short + np.random.default_rng([spec.seed, layers]).normal() / 1e4
        )
        curve = {"epoch": [epochs // 2, epochs], "train_loss": [0.2, 0.1]}
        return GridResult(
            **{
                "status": "ok",
                "metric": "r2",
                "inputs": 8,
                "outputs": 1,
                "width": 9,
                "params": 500,
            },
            **dict.fromkeys(("train_score", "val_score", "test_score"), score),
            **{"epochs": epochs, "best_epoch": epochs, "hit_epoch_cap": True, "val_samples": 400},
            val_loss=1 - score,
            curve=curve | {"val_score": [score - 0.05 * short, score]},
        )

    return result


def study(folder, answer, most_runs=math.inf, **changes):
    plan, store = make_plan(parse_config({"grid": GRID | changes}), ROOT), Store(folder)
    with store.locked():
        queue = RunQueue(plan, store)
        planned = queue.total_runs
        store.begin(manifest(plan, planned, plan.config), queue.new_index_entries())
        for (job,) in iter(partial(queue.take, 1), []):
            if queue.trained < most_runs:
                queue.complete(job, answer(job.spec))
        store.write_manifest(manifest(plan, queue.total_runs, plan.config))
    assert queue.done_runs <= queue.total_runs <= planned
    return analysis.load(folder)


def verdicts(results):
    return tables.decisions(results.runs)[["decision", "hidden_layers"]].to_numpy().tolist()


SLOW_WINNER = learner({1: 2000}, {1: 0.9, 2: 0.85})


@pytest.mark.parametrize(
    "changes", [FREE, FREE | {"max_seeds": 12}, {"tune": {"trials": 2, "compare": False}}]
)
def test_all_depths_train_longer_and_only_those_runs_count(tmp_path, changes):
    results = study(tmp_path, SLOW_WINNER, **changes)
    lengths = results.runs[["max_epochs", "patience", "epochs_factor"]].to_numpy().tolist()
    assert lengths == [[2400, 600, 3]] * 6
    assert results.shorter_runs["max_epochs"].tolist() == [800] * 6
    assert set(results.curves["epoch"]) == {1200, 2400}
    assert set(results.runs["looks"]) == set(3 * results.shorter_runs["looks"])
    assert verdicts(results) == [["winner", "1"]]
    assert any("3 times" in note for note in grid_section(results).notes)


def test_a_depth_that_is_cut_short_at_the_cap_is_not_beaten(tmp_path):
    results = study(tmp_path, learner({1: math.inf}, {1: 0.9, 2: 0.85}), **FREE, max_seeds=12)
    assert results.runs["max_epochs"].tolist() == [7200] * 6
    assert tables.best_sets(results.runs)["standing"].tolist() == ["cut short", "not separated"]
    assert verdicts(results) == [["open", "1 and 2"]]
    assert tables.depth_gains(results.runs)["depth"].item() == "unclear"
    assert set(tables.claims(results.runs)["verdict"]) == {"undecided"}


@pytest.mark.parametrize(
    ("answer", "changes"),
    [
        (learner({1: 2000}, {1: 0.9, 2: 0.5}), {}),  # it already wins
        (learner({}, {1: 0.9, 2: 0.85}), {}),
        (SLOW_WINNER, {"seeds": [0, 1]}),
        (SLOW_WINNER, {"hidden_layers": 1}),
    ],
)
def test_nothing_trains_longer_unless_that_could_change_a_verdict(tmp_path, answer, changes):
    assert set(study(tmp_path, answer, **FREE | changes).runs["max_epochs"]) == {800}


@pytest.mark.parametrize("training", [{}, {"max_epochs": 800}, {"patience": 50}, {"flops": 3.9e9}])
def test_fixed_epochs_are_kept_and_named(tmp_path, training):
    results = study(tmp_path, SLOW_WINNER, training=training)
    epochs = results.runs["max_epochs"][0]
    assert results.shorter_runs.empty
    assert verdicts(results) == [["winner", "2"]]
    assert tables.decisions(results.runs)["within_epochs"].item() == epochs
    assert tables.depth_gains(results.runs)[["depth", "within_epochs"]].iloc[0].tolist() == [
        "pays",
        epochs,
    ]
    sentences = [grid_section(results).answers[0].text, *tables.claims(results.runs)["ours"]]
    assert all(f"within {epochs} epochs" in sentence for sentence in sentences)


def test_an_interrupted_study_is_open_and_then_resumes(tmp_path):
    assert verdicts(study(tmp_path, SLOW_WINNER, most_runs=6, **FREE))[0][0] == "open"
    assert study(tmp_path, SLOW_WINNER, most_runs=1, **FREE).runs["max_epochs"].tolist() == [2400]
    assert verdicts(study(tmp_path, SLOW_WINNER, most_runs=5, **FREE)) == [["winner", "1"]]


def test_folders_are_pooled_only_where_they_trained_equally_long(tmp_path):
    answer = learner({(1, 500): 2000}, {1: 0.9, 2: 0.85, 3: 0.8, 4: 0.7})
    others = {"seeds": [3, 4, 5], "budgets": 900, "hidden_layers": [3, 4]}
    study(tmp_path / "first", answer, **FREE)
    found = {}
    for name, value in others.items():
        study(tmp_path / name, answer, **FREE, **{name: value})
        runs = analysis.load(tmp_path / "first", tmp_path / name).runs
        found[name] = len(runs), runs["variant"].nunique()
    assert found == {"seeds": (12, 1), "budgets": (12, 1), "hidden_layers": (12, 2)}


@pytest.mark.parametrize(("budgets", "answers"), [([500, 600], 1), ([500], 2)])
def test_a_variant_on_few_conditions_is_a_control_and_gets_no_paragraph(tmp_path, budgets, answers):
    def result(spec):
        spread = spec.model.init == "spread"
        return learner({}, {1: 0.95 if spread else 0.8, 2: 0.9})(spec)

    variants = {"paper": {}, "spread": {"model": {"init": "spread"}, "budgets": 500}}
    section = grid_section(study(tmp_path, result, budgets=budgets, variants=variants))
    assert len(section.answers) == answers
    first, *_, last = section.answers[-1].text.split(". ")
    assert "has 2 hidden layers" in first
    assert ("“spread”, the winner has 1 hidden layer" in last) == (answers == 1)
    assert section.answers[-1].table == "robustness"


@pytest.mark.parametrize(("training", "cautions"), [({}, 0), ({"max_epochs": 700}, 1)])
def test_only_epochs_that_the_user_fixed_draw_a_caution(tmp_path, training, cautions):
    section = grid_section(study(tmp_path, SLOW_WINNER, training=training))
    assert len(section.cautions) == cautions
    assert "cut short" in section.text
