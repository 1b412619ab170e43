"""Runs from several folders are pooled only if they differ in nothing but their seed."""

import shutil

import pandas as pd
import pytest

import analysis
from tests.helpers import ROOT, TINY, contents, depthsep, run_plainly
from tests.trainables.tabular.tables import csv, homes

GRID = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 60, "training": TINY}
BLOCK = {"dims": 2, "samples": 20, "hidden_layers": 2, "lambdas": 1e-3, "training": {"steps": 5}}


def two_folders(tmp_path, section, first, second):
    for seed, (name, config) in enumerate({"a": first, "b": second}.items()):
        run_plainly({section: config | {"seeds": seed}}, tmp_path / name, tmp_path)
    return analysis.load(tmp_path / "a", tmp_path / "b")


def test_more_seeds_and_depths_are_pooled(tmp_path, caplog):
    runs = two_folders(tmp_path, "grid", GRID, GRID | {"hidden_layers": [1, 2]}).runs
    assert analysis.tables.scores(runs)["seeds"].tolist() == [2, 1]
    assert (set(runs["variant"]), caplog.text) == ({"default"}, "")


@pytest.mark.parametrize(
    "change",
    [
        {"training": TINY | {"lr": 0.02}},
        {"training": TINY | {"lr": 0.02}, "hidden_layers": 2},
        {"model": {"activation": "tanh"}},
        {"rounding": "at_most"},
    ],
)
def test_other_settings_become_another_variant(tmp_path, change, caplog):
    runs = two_folders(tmp_path, "grid", GRID, GRID | change).runs
    table = analysis.tables.scores(runs)
    assert table["variant"].tolist() == [f"default [{tmp_path / name}]" for name in "ab"]
    assert "differ in what they ran as the variant 'default'" in caplog.text
    assert analysis.load(tmp_path / "b", tmp_path / "a").runs.equals(runs)


def test_other_training_of_a_path_becomes_another_task(tmp_path):
    path = two_folders(tmp_path, "separation", BLOCK, BLOCK | {"training": {"steps": 6}}).path
    assert analysis.tables.samples_needed(path)["seeds"].tolist() == [1, 1]


def test_two_files_of_one_name_are_two_tasks(tmp_path):
    grid = GRID | {"tasks": {"name": "t.csv", "target": "price"}, "training": {"max_epochs": 2}}
    for seed, name in enumerate("ab"):
        (tmp_path / "t.csv").write_text(csv(homes(seed=seed)))
        run_plainly({"grid": grid | {"seeds": seed}}, tmp_path / name, tmp_path)
    runs = analysis.load(tmp_path / "a", tmp_path / "b").runs
    assert analysis.tables.scores(runs)["seeds"].tolist() == [1, 1]
    by_hand = pd.concat([analysis.load(tmp_path / name).runs for name in "ab"])
    with pytest.raises(ValueError, match="differ in task_digest"):
        analysis.tables.scores(by_hand)


@pytest.fixture(scope="module")
def two_studies(tmp_path_factory):
    folder, grid = tmp_path_factory.mktemp("apart"), GRID | {"hidden_layers": [1, 2]}
    first = {"grid": grid | {"tasks": ["ball", "sinusoid"]}, "labels": {"ball": "A ball"}}
    run_plainly(first, folder / "a")
    run_plainly({"grid": grid, "labels": {"smooth_regression": "Smooth"}}, folder / "b")
    return folder


@pytest.fixture
def apart(two_studies, tmp_path, unrendered):
    """Two studies of different tasks."""
    return shutil.copytree(two_studies, tmp_path / "apart")


def test_one_report_compares_studies_that_ran_apart(apart):
    before = contents(apart)
    said, _ = depthsep("report", "a", "b", "--out", "both", cwd=apart)
    assert "Across 3 tasks" in said
    assert set(pd.read_csv(apart / "both/tables/ranking.csv")["tasks"]) == {3}
    scores = pd.read_csv(apart / "both/tables/scores.csv")
    assert set(scores["task"]) == {"A ball", "sinusoid", "Smooth"}
    page = (apart / "both/report.md").read_text()
    assert page.split("![")[1].startswith("regret_by_task")
    assert before.items() <= contents(apart).items()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a", "b"], "Add --out"),
        (["a", "b", "--out", "b"], "holds a study"),
        (["a", "b", "--out", "mine"], "did not write"),
        (["a", "nowhere", "--out", "both"], "nowhere"),
        (["a", ROOT / "tests/fixtures/release_1_1/fit", "--out", "both"], "holds a fitted model"),
    ],
)
def test_a_joint_report_that_is_refused_changes_nothing(apart, arguments, cause):
    (apart / "mine").mkdir()
    (apart / "mine/report.md").write_text("my notes")
    before = contents(apart)
    assert cause in depthsep("report", *arguments, status=2, cwd=apart)[1]
    assert contents(apart) == before
