"""Tables in a grid: a split for each seed, patterns of files, labels and the baseline."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor

import analysis
import depthsep
from analysis.report import cautions
from analysis.report.writing import write_report
from study.config.files import parse_config
from study.planning.plan import make_plan
from tests.helpers import run_plainly
from tests.trainables.tabular.tables import csv, homes
from trainables.config import table_tasks
from trainables.errors import InputError

GRID = {"hidden_layers": [1, 2], "budgets": 80, "training": {"max_epochs": 2}}
HOMES = {"name": "homes.csv", "target": "price"}


@pytest.fixture
def folder(tmp_path):
    # The price tells the rows apart, and stays a row's own under any scaling.
    rows = homes().assign(price=np.arange(150) + 0.5, owner=np.arange(150) % 20)
    (tmp_path / "homes.csv").write_text(csv(rows))
    return tmp_path


def plan(folder, tasks=HOMES, **changes):
    return make_plan(parse_config({"grid": GRID | {"tasks": tasks} | changes}), folder)


def prices(task):
    """The sets of prices in the training, validation and test rows."""
    parts = [part.y * task.target_scale for part in vars(task.source).values()]
    lowest = min(part.min() for part in parts)
    return [frozenset(np.round(part - lowest).astype(int)) for part in parts]


def test_each_seed_has_its_own_split_and_all_depths_share_it(folder):
    run_plainly({"grid": GRID | {"tasks": HOMES}}, folder / "out", folder, keep_weights=False)
    runs = analysis.load(folder / "out").runs
    assert runs.groupby("seed")["task_digest"].nunique().tolist() == [1, 1, 1]
    assert (runs["task_digest"].nunique(), runs["table_digest"].nunique()) == (3, 1)
    assert set(runs["split_overlap"]) == {0.25}
    assert analysis.tables.scores(runs)["seeds"].tolist() == [3, 3]
    results = depthsep.load(folder / "out")
    assert depthsep.network(results, runs["key"].iloc[-1])  # it gives the stored score again


def test_a_split_is_scaled_by_its_own_training_rows(folder):
    (task,) = plan(folder).tasks
    for split in task.splits.values():
        assert split.source.train.y.mean() == pytest.approx(0, abs=1e-6)
        assert sorted(price for part in prices(split) for price in part) == list(range(150))
    assert len({prices(split)[2] for split in task.splits.values()}) == 3


def test_no_split_cuts_a_group_and_every_group_gets_tested(folder):
    (task,) = plan(folder, HOMES | {"group": "owner"}, seeds=list(range(30))).tasks
    owners = [[{p % 20 for p in part} for part in prices(s)] for s in task.splits.values()]
    assert all([*map(len, parts)] == [12, 4, 4] for parts in owners)
    assert set().union(*(test for _, _, test in owners)) == set(range(20))


def test_a_fixed_split_is_shared_by_all_seeds(folder):
    assert len(plan(folder, split="fixed").sources) == 1


def test_each_seed_has_its_own_origin_in_time_and_never_trains_on_the_future(folder):
    (folder / "homes.csv").write_text(csv(homes().assign(price=np.arange(150.0), step=range(150))))
    (task,) = plan(folder, HOMES | {"time": "step"}, seeds=list(range(8))).tasks
    parts = [prices(split) for split in task.splits.values()]
    for train, val, test in parts:
        assert [*sorted(train), *sorted(val), *sorted(test)] == list(range(max(test) + 1))
        assert len(val) == len(test) == 15
    assert len({val for _, val, _ in parts}) == 8
    assert max(parts[0][2]) == 149


@pytest.mark.usefixtures("unrendered")
def test_the_report_says_when_seeds_share_a_split(folder):
    for split, is_said in (("fixed", True), ("per_seed", False)):
        run_plainly({"grid": GRID | {"tasks": HOMES, "split": split}}, folder / split, folder)
        assert ("share one split of homes" in " ".join(write_report(folder / split))) == is_said


def test_a_test_file_stays_the_test_rows(folder):
    later = homes(40, seed=1).assign(price=np.arange(40) + 50.5, owner=1)
    (folder / "later.csv").write_text(csv(later))
    (task,) = plan(folder, HOMES | {"test": "later.csv"}).tasks
    _, validation, test = zip(*map(prices, task.splits.values()), strict=True)
    assert (len(set(validation)), set(test)) == (3, {frozenset(range(50, 90))})
    assert task.for_seed(1).facts["split_overlap"] == pytest.approx(1 / 3)


def test_fewer_rows_are_taken_from_each_seeds_split(folder):
    training = {"train_rows": 60, "test_rows": 15}
    (part,) = plan(folder, training=training).tasks
    for split in part.splits.values():
        assert [len(each) for each in vars(split.source).values()] == [45, 15, 15]
        assert split.source.train.y.std() == pytest.approx(1)
        assert split.facts["split_overlap"] == pytest.approx(0.1 / 0.9)


def test_added_seeds_and_tuning_have_splits_too(folder):
    assert len(plan(folder, max_seeds=6, tune={}).sources) == 7


def test_splits_that_would_fill_the_memory_are_refused(folder, monkeypatch):
    monkeypatch.setattr(table_tasks, "MOST_SPLIT_VALUES", 1000)
    with pytest.raises(InputError, match="split: fixed"):
        plan(folder)


@pytest.mark.parametrize("split", ["per_seed", "fixed"])
@pytest.mark.parametrize("study", ["grid", "separation"])
def test_no_row_that_was_cut_reaches_the_encoder(tmp_path, study, split):
    """The target is the street's, and 150 rows have met few of the 400 streets: R² 0.31 at best."""
    rng = np.random.default_rng(0)
    street = rng.integers(0, 400, 4000)
    rows = homes(4000).assign(street=[f"s{n}" for n in street], price=rng.normal(size=400)[street])
    (tmp_path / "homes.csv").write_text(csv(rows))
    shared = {"tasks": HOMES, "hidden_layers": 1, "seeds": [0, 1], "split": split}
    sizes = {
        "grid": {"budgets": 50, "training": {"train_rows": 200, "max_epochs": 60}},
        "separation": {"samples": 150, "lambdas": 1e-3, "training": {"steps": 300, "width": 8}},
    }
    run_plainly({study: shared | sizes[study]}, tmp_path / "out", tmp_path)
    results = analysis.load(tmp_path / "out")
    scores = (results.runs if study == "grid" else results.path)["test_score"]
    assert (scores < 0.45).tolist() == [True, True]


def test_every_size_that_a_search_may_ask_for_is_encoded_from_its_own_rows(folder):
    block = {"tasks": HOMES, "seeds": 0, "sample_search": {"min": 10, "max": 40, "bisections": 1}}
    (task,) = make_plan(parse_config({"separation": block}), folder).tasks
    assert sorted(size for _, size in task.samples) == [10, 14, 20, 28, 40]
    for (_, size), part in task.samples.items():
        assert (len(part.source.train), part.source.train.y.std()) == (size, pytest.approx(1))


def test_what_was_done_to_a_table_is_stored_with_its_study(folder):
    rows = homes().assign(patient=np.arange(150) // 5)
    (folder / "homes.csv").write_text(csv(rows))
    run_plainly({"grid": GRID | {"tasks": HOMES}}, folder / "out", folder)
    manifest = json.loads((folder / "out/manifest.json").read_text())
    (action,) = manifest["tables"]["homes"]["actions"]
    assert "--keep patient" in action


def test_boosting_is_scikit_learns_on_the_same_rows(folder):
    run_plainly({"grid": GRID | {"tasks": HOMES}}, folder / "out", folder)
    results, (task,) = analysis.load(folder / "out"), plan(folder).tasks
    for row in results.baselines.to_dict("records"):
        data = task.for_seed(row["seed"]).source
        model = HistGradientBoostingRegressor().fit(data.train.x, data.train.y)
        assert row["test_score"] == pytest.approx(model.score(data.test.x, data.test.y), abs=1e-6)
        assert row["test_std"] == pytest.approx(np.std([*prices(task.for_seed(row["seed"]))[2]]))
    gains = analysis.tables.depth_gains(results.runs, results.baselines)
    assert len(results.baselines) == 3
    assert gains["boosting_test_score"].item() == pytest.approx(results.baselines.test_score.mean())


def labels(study):
    return [task.label for task in study.tasks]


def test_a_pattern_names_every_file_but_the_test_file(folder):
    (folder / "in [2024]").mkdir()
    for name in ("b.csv", "a.csv", "test.csv", "notes.txt"):
        shutil.copy(folder / "homes.csv", folder / "in [2024]" / name)
    pattern = {"name": "*.csv", "target": "price", "test": "test.csv", "whole_test": True}
    assert labels(plan(folder / "in [2024]", pattern)) == ["a", "b"]
    assert labels(plan(folder, HOMES | {"name": "in [2024]/a.csv"})) == ["a"]
    assert labels(plan(folder, HOMES | {"name": f"{folder}/h*.csv"})) == ["homes"]
    with pytest.raises(InputError, match=r"nothing in .* matches the pattern \*\.tsv"):
        plan(folder, HOMES | {"name": "*.tsv"})
    with pytest.raises(InputError, match="homes is repeated"):
        plan(folder, [HOMES, HOMES | {"name": "*.csv"}])


def test_tables_of_one_name_are_told_apart(folder):
    shutil.copy(folder / "homes.csv", folder / "ball.csv")
    tasks = [HOMES, HOMES | {"target": "area"}, HOMES | {"name": "ball.csv"}, "ball"]
    assert labels(plan(folder, tasks)) == [
        "homes.csv(target=price)",
        "homes.csv(target=area)",
        "ball.csv(target=price)",
        "ball",
    ]


@pytest.mark.parametrize("name", ["homes", "homes.csv(target=price)"])
def test_a_table_is_renamed_by_either_of_its_labels(folder, name):
    config = parse_config({"grid": GRID | {"tasks": HOMES}, "labels": {name: "Houses"}})
    assert make_plan(config, folder).config["labels"] == {"homes": "Houses"}


def test_seeds_that_ran_apart_are_pooled_but_not_with_a_fixed_split(folder):
    changes = {"a": {"seeds": [0, 1]}, "b": {"seeds": [2, 3]}, "c": {"split": "fixed"}}
    for name, change in changes.items():
        run_plainly({"grid": GRID | {"tasks": HOMES} | change}, folder / name, folder)
    pooled = analysis.load(folder / "a", folder / "b").runs
    assert analysis.tables.scores(pooled)["seeds"].tolist() == [4, 4]
    assert analysis.load(folder / "a", folder / "c").runs["task"].nunique() == 2
    with pytest.raises(ValueError, match="differ in task_digest"):
        analysis.tables.scores(pd.concat(analysis.load(folder / name).runs for name in "bc"))


def test_seeds_are_added_on_a_table_and_boosting_has_their_splits_too(folder):
    run_plainly({"grid": GRID | {"tasks": HOMES, "max_seeds": 6}}, folder / "out", folder)
    results = analysis.load(folder / "out")
    assert results.runs["seed"].nunique() == 6
    assert set(results.runs["task_digest"]) == set(results.baselines["task_digest"])


def test_a_grid_and_a_path_on_other_targets_of_one_file_are_two_tasks(folder):
    run_plainly({"grid": GRID | {"tasks": HOMES}}, folder / "grid", folder)
    block = {"samples": 20, "lambdas": 1e-3, "training": {"steps": 2, "width": 4}}
    for target, shared in (("price", 1), ("area", 0)):
        tasks = HOMES | {"target": target}
        run_plainly({"separation": block | {"tasks": tasks}}, folder / target, folder)
        results = analysis.load(folder / "grid", folder / target)
        assert len(analysis.tables.second_layer(results.runs, results.path)) == shared


def test_unequal_groups_leave_most_rows_to_train_and_a_shortage_is_refused(folder):
    owners = np.repeat(range(10), [50, 50, 30, 20, 10, 10, 10, 10, 5, 5])
    (folder / "homes.csv").write_text(csv(homes(200).assign(owner=owners)))
    tasks = HOMES | {"group": "owner"}
    (task,) = plan(folder, tasks, seeds=list(range(12))).tasks
    fewest = min(split.most_samples for split in task.splits.values())
    assert 90 <= fewest < task.most_samples
    block = {"tasks": tasks, "samples": fewest + 1, "seeds": list(range(12))}
    with pytest.raises(InputError, match=f"has {fewest} training rows"):
        make_plan(parse_config({"separation": block}), folder)


def test_the_report_says_that_seeds_share_a_test_file(folder):
    (folder / "later.csv").write_text(csv(homes(40, seed=1).assign(owner=1)))
    run_plainly({"grid": GRID | {"tasks": HOMES | {"test": "later.csv"}}}, folder / "out", folder)
    (caution,) = cautions.shared_splits(analysis.load(folder / "out").runs)
    assert caution.startswith("All seeds share the test file of homes.")
