"""A user's experiment as DataFrames. The ResultGrid is a stand-in, and its trials are real."""

import inspect
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from ruamel.yaml import YAML

import analysis
import depthsep
from analysis.report.writing import write_report
from tests.helpers import TINY, run_plainly
from trainables.config.flat import budgeted_run, penalised_run
from trainables.config.isolation import Origin
from trainables.trials import OwnTrial

BUDGETED = {"task": "smooth_regression", "budget": 100, "hidden_layers": 1, **TINY}
PENALISED = {"task": "sawtooth", "d": 2, "samples": 30, "hidden_layers": 1, "lam": 1e-3}
PENALISED |= {"steps": 5, "width": 4}


def trial(config, stop=False, error=None):
    read = penalised_run if "lam" in config else budgeted_run
    running = OwnTrial(config, read(config, Origin(), "cpu"))
    metrics = running.step()
    while not (stop or metrics.get("done")):
        metrics = running.step()
    metrics["time_total_s"] = 1.0
    return SimpleNamespace(metrics=metrics, config=config, error=error, checkpoint=None, path="")


class Grid(list):
    get_best_result, errors, filesystem = None, (), SimpleNamespace(type_name="local")


@pytest.fixture
def load(tmp_path):
    def grid_of(number, trials):
        grid = Grid(trials)
        grid.experiment_path = tmp_path / str(number)
        return grid

    def load_trials(*trials, apart=False):
        groups = [[each] for each in trials] if apart else [trials]
        return depthsep.load([grid_of(*each) for each in enumerate(groups)])

    return load_trials


@pytest.mark.parametrize("apart", [False, True])
def test_a_key_labels_the_runs_that_would_be_pooled_or_compared(load, apart):
    changes = [{"lr": 0.01}, {"lr": 0.1, "seed": 1}, {"lr": 0.01, "hidden_layers": 2}]
    runs = load(*(trial(BUDGETED | each) for each in changes), apart=apart).runs
    assert runs["variant"].tolist() == ["lr=0.01", "lr=0.01", "lr=0.1"]
    changes = [{}, {"hidden_layers": 2, "width": 3}, {"lr": 0.1}]
    path = load(*(trial(PENALISED | each) for each in changes), apart=apart).path
    assert path["task"].tolist() == [*["sawtooth"] * 2, "sawtooth + lr=0.1"]


def test_a_tuner_labels_noise_a_cap_and_an_optimiser_as_a_study_does(load, tmp_path):
    changes = [{}, {"optimizer": "sgd"}, {"noise": 0.1}, {"max_width": 3}]
    tuned = load(*(trial(PENALISED | each) for each in changes)).path
    training = {"steps": 5, "width": 4}
    block = {"dims": 2, "samples": 30, "hidden_layers": 1, "seeds": 0, "lambdas": 1e-3}
    changes[1] = {"training": training | changes[1]}
    run_plainly(
        {"separation": [block | {"training": training} | c for c in changes]}, tmp_path / "s"
    )
    shown = ["task", "solver", "noise", "max_width", "key"]
    pd.testing.assert_frame_equal(tuned[shown], depthsep.load(tmp_path / "s").path[shown])
    assert len(analysis.tables.outcomes(tuned)) == 4


@pytest.mark.parametrize("apart", [False, True])
def test_a_finished_trial_outranks_a_stopped_one_and_an_error_is_kept(load, apart):
    broken = trial(BUDGETED | {"seed": 1}, stop=True, error=RuntimeError("trace\nno memory"))
    runs = load(trial(BUDGETED), trial(BUDGETED, stop=True), broken, apart=apart).runs
    assert runs["status"].tolist() == ["ok", "failed"]
    assert runs["error"][1] == "no memory"


def test_stopped_trials_change_no_table(load):
    def of_seeds(seeds, stop):
        changes = [{"hidden_layers": n, "seed": seed} for n in (1, 2) for seed in seeds]
        return [trial(base | each, stop) for base in (BUDGETED, PENALISED) for each in changes]

    finished = of_seeds(range(3), stop=False)
    alone, beside = load(*finished), load(*finished, *of_seeds([3], stop=True))
    assert len(beside.runs) + len(beside.path) == 16
    compared = 0
    for make in (getattr(analysis.tables, name) for name in analysis.tables.__all__):
        if not inspect.isfunction(make) or make is analysis.tables.to_latex:  # it marks them
            continue
        needed = [
            p.name for p in inspect.signature(make).parameters.values() if p.default is p.empty
        ]
        if needed and set(needed) <= {"runs", "path"}:
            tables = (make(*(getattr(each, name) for name in needed)) for each in (alone, beside))
            pd.testing.assert_frame_equal(*tables, obj=make.__name__)
            compared += 1
    assert compared > 15


@pytest.mark.usefixtures("unrendered")
def test_a_search_shows_each_depth_at_the_rate_that_validates_best(load, tmp_path):
    tried = [(1, 1 / 30), (1, 1 / 300), (2, 1 / 70), (2, 1 / 700), (2, 1 / 7), (4, 1 / 90)]
    trials = [
        trial(BUDGETED | {"hidden_layers": depth, "lr": lr}, stop=number > 3)
        for number, (depth, lr) in enumerate(tried)
    ]
    runs = load(*trials).runs
    finished = runs.query("status == 'ok'")
    best = finished.loc[finished.groupby("hidden_layers")["val_score"].idxmax()]
    assert analysis.tables.tuned_settings(runs)["lr"].tolist() == best["lr"].tolist()

    text = analysis.tables.to_latex(runs)
    (row,) = [line for line in text.splitlines() if "stopped" in line]
    assert re.findall(r"\d\.\d+", row) == [f"{abs(score):.3f}" for score in best["test_score"]]
    ax = Figure().subplots()
    analysis.figures.score_by_depth(runs, ax=ax)
    assert [bar[0].get_ydata()[0] for bar in ax.containers] == best["test_score"].tolist()
    write_report(tmp_path / "0/depthsep")
    assert (tmp_path / "0/depthsep/tables/score_by_depth.tex").read_text() == text
    reported = pd.read_csv(tmp_path / "0/depthsep/tables/scores.csv")
    assert reported["test_score"].tolist() == pytest.approx(best["test_score"].tolist())


@pytest.fixture
def a_rate_for_each_depth(load):
    rates = {1: 0.05, 2: 0.03, 4: 0.05}
    changes = [{"hidden_layers": h, "lr": rates[h], "seed": s} for h in rates for s in range(3)]
    return load(*(trial(BUDGETED | each) for each in changes)).runs


def test_depths_with_their_own_rates_are_one_condition(a_rate_for_each_depth):
    runs = a_rate_for_each_depth
    leaders = analysis.tables.best_sets(runs).query("leader")["hidden_layers"]
    assert leaders.tolist() == [runs.groupby("hidden_layers")["val_score"].mean().idxmax()]
    assert analysis.tables.tuned_settings(runs)["lr"].tolist() == [0.05, 0.03, 0.05]
    assert "--" not in analysis.tables.to_latex(runs)


def test_every_table_reads_a_search_as_a_tuned_study(a_rate_for_each_depth):
    runs = a_rate_for_each_depth
    tuned = runs.drop(columns="search").assign(
        variant="default", variant_family="default", variant_number=0, settings="tuned"
    )
    for name in set(analysis.tables.__all__) - {"to_latex"}:
        table = getattr(analysis.tables, name)
        first, *others = inspect.signature(table).parameters.values()
        if first.name == "runs" and all(each.default is not each.empty for each in others):
            pd.testing.assert_frame_equal(table(runs), table(tuned), obj=name, check_dtype=False)


def searched(folder, **changes):
    """A search of two rates at each of two depths, loaded alone."""
    tried = [(1, 1 / 30), (1, 1 / 300), (2, 1 / 70), (2, 1 / 700)]
    grid = Grid(trial(BUDGETED | changes | {"hidden_layers": h, "lr": lr}) for h, lr in tried)
    grid.experiment_path = folder
    return depthsep.load(grid).runs


@pytest.mark.parametrize(
    ("change", "rows"), [({"optimizer": "sgd"}, 4), ({"warmup": 0.5}, 4), ({"seed": 1}, 2)]
)
def test_searches_that_were_loaded_apart_merge_only_if_they_are_alike(tmp_path, change, rows):
    searched(tmp_path / "a")
    searched(tmp_path / "b", **change)
    runs = depthsep.load(tmp_path / "a/depthsep", tmp_path / "b/depthsep").runs
    assert len(analysis.tables.scores(runs)) == rows


def test_searches_with_two_optimisers_that_were_joined_by_hand_are_not_mixed(tmp_path):
    a, b = (searched(tmp_path / name, optimizer=name) for name in ("adamw", "sgd"))
    with pytest.raises(ValueError, match="optimizer"):
        analysis.tables.to_latex(pd.concat([a, b]))
    a, b = (runs.drop_duplicates("hidden_layers") for runs in (a, b))
    named = pd.concat([a.assign(variant="A"), b.assign(variant="B")])
    assert analysis.tables.scores(named)["variant"].tolist() == [*"AABB"]


def test_a_search_stays_apart_from_a_studys_own_tuning(tmp_path):
    searched(tmp_path / "a")
    grid = {"tasks": "smooth_regression", "budgets": 100, "hidden_layers": 1, "seeds": 0}
    tuning = {"training": TINY, "tune": {"trials": 2, "compare": False}}
    run_plainly({"grid": grid | tuning}, tmp_path / "study")
    runs = depthsep.load(tmp_path / "study", tmp_path / "a/depthsep").runs
    assert sorted(analysis.tables.scores(runs).value_counts("variant")) == [1, 2]


def test_settings_that_every_depth_tried_are_compared_and_not_searched(load):
    changes = [{"hidden_layers": depth, "lr": lr} for depth in (1, 2) for lr in (0.01, 0.1)]
    text = analysis.tables.to_latex(load(*(trial(BUDGETED | each) for each in changes)).runs)
    assert re.findall(r"^lr=\S+", text, re.MULTILINE) == ["lr=0.01", "lr=0.1"]


def test_another_trainables_experiment_is_refused(load):
    with pytest.raises(depthsep.FolderError, match="BudgetedMLP"):
        load(SimpleNamespace(metrics={"score": 1}))


def test_a_study_in_the_same_folder_trains_a_stopped_run_anew(load, tmp_path):
    stopped = load(trial(BUDGETED), trial(BUDGETED | {"seed": 1}, stop=True)).runs
    grid = {"tasks": "smooth_regression", "budgets": 100, "hidden_layers": 1, "training": TINY}
    folder = tmp_path / "0/depthsep"
    assert run_plainly({"grid": grid | {"seeds": [0, 1]}}, folder) == 1
    runs = depthsep.load(folder).runs
    assert runs["key"].tolist() == stopped["key"].tolist()
    assert runs["status"].tolist() == ["ok", "ok"]


def test_the_folders_config_lists_trials_that_train_again(load, tmp_path):
    results = load(trial(BUDGETED | {"lr": np.float64(0.02)}), trial(PENALISED))
    file = tmp_path / "0/depthsep/config.yaml"
    keys = [depthsep.train(each).row["key"] for each in YAML(typ="safe").load(file)["trials"]]
    assert keys == [*results.runs["key"], *results.path["key"]]
    with pytest.raises(depthsep.InputError, match=r"depthsep\.train"):
        depthsep.run(file)


def test_tuners_that_share_a_name_keep_all_their_trials(tmp_path):
    grids = [Grid([trial(BUDGETED | {"hidden_layers": depth})]) for depth in (1, 2, 4)]
    for grid in grids:
        grid.experiment_path = tmp_path
    assert depthsep.load(grids).runs["hidden_layers"].tolist() == [1, 2, 4]
    assert len(depthsep.load(tmp_path / "depthsep").runs) == 3


def test_another_tasks_depths_do_not_turn_a_comparison_into_a_search(load):
    changes = [{"hidden_layers": depth, "lr": lr} for depth in (1, 2) for lr in (0.01, 0.1)]
    changes.append({"task": "sparse_parity", "hidden_layers": 4})
    scores = analysis.tables.scores(load(*(trial(BUDGETED | each) for each in changes)).runs)
    assert len(scores) == 5


@pytest.mark.parametrize(("seeds", "chosen"), [(3, 1 / 30), (2, 1 / 300)])
def test_the_best_setting_needs_enough_seeds_and_not_the_most(load, seeds, chosen):
    tried = [(1 / 30, seed) for seed in range(seeds)] + [(1 / 300, seed) for seed in range(4)]
    runs = load(*(trial(BUDGETED | {"lr": lr, "seed": seed}) for lr, seed in tried)).runs
    runs["val_score"] = runs["lr"]
    assert analysis.tables.tuned_settings(runs)["lr"].tolist() == [chosen]


def test_a_sampled_momentum_is_among_the_tuned_settings(load):
    runs = load(*(trial(BUDGETED | {"optimizer": "sgd", "momentum": n / 7}) for n in (3, 5))).runs
    best = runs["momentum"][runs["val_score"].idxmax()]
    assert analysis.tables.tuned_settings(runs)["momentum"].tolist() == [best]


@pytest.mark.parametrize(
    ("tuning", "others", "counted"), [([9], [0, 1, 2], [0, 1, 2]), ([0], [1, 2], [0, 1, 2])]
)
def test_the_seeds_that_chose_a_setting_give_way_to_enough_others(load, tuning, others, counted):
    tried = [(lr, seed) for lr in (1 / 30, 1 / 300) for seed in tuning]
    tried += [(1 / 30, seed) for seed in others]
    runs = load(*(trial(BUDGETED | {"lr": lr, "seed": seed}) for lr, seed in tried)).runs
    runs["val_score"] = runs["lr"]
    expected = runs[(runs["lr"] == 1 / 30) & runs["seed"].isin(counted)]["test_score"].mean()
    assert analysis.tables.scores(runs)["test_score"].item() == pytest.approx(expected)


def test_a_searchs_learning_curves_are_those_of_each_depths_best_trial(load):
    tried = [(1, 1 / 30), (1, 1 / 300), (2, 1 / 70), (2, 1 / 700)]
    results = load(*(trial(BUDGETED | {"hidden_layers": h, "lr": lr}) for h, lr in tried))
    runs, curves = results.runs, results.curves
    best = runs.loc[runs.groupby("hidden_layers")["val_score"].idxmax(), "variant"]
    (ax,) = analysis.figures.learning_curves(curves).axes
    expected = [curves[curves["variant"] == name]["val_score"].tolist() for name in best]
    assert [line.get_ydata().tolist() for line in ax.lines] == expected
    assert len(analysis.figures.learning_curves(curves[~curves["is_best"]]).axes) == 2
    one_setting = curves[curves["is_best"] == (curves["hidden_layers"] == 1)].assign(variant="one")
    assert len(analysis.figures.learning_curves(one_setting).axes[0].lines) == 2


def test_a_setting_that_was_scored_again_stays_chosen_however_that_went(load):
    tried = [(lr, seed) for lr in (1 / 30, 1 / 300) for seed in (7, 8, 9)]
    tried += [(1 / 30, seed) for seed in range(3)]
    runs = load(*(trial(BUDGETED | {"lr": lr, "seed": seed}) for lr, seed in tried)).runs
    runs.loc[runs["seed"] < 3, "val_score"] = -9.0
    runs.loc[runs["seed"] == 0, "status"] = "diverged"
    assert analysis.tables.tuned_settings(runs)["lr"].tolist() == [1 / 30]
    joined_by_hand = runs.set_axis([0] * len(runs))
    assert analysis.tables.scores(joined_by_hand)["lost_seeds"].tolist() == [1]
