"""A results folder's config.yaml plans the same runs anywhere, and replaces no user's file."""

import json
import random
import shutil
import subprocess
import sys

import pytest
from ruamel.yaml import YAML

import depthsep
from analysis.store.config_file import write_config
from analysis.store.index import read_index
from analysis.store.writing import Store
from study.config.files import load_config, parse_config, presets
from study.execution.manifest import manifest
from study.execution.run_queue import RunQueue
from study.planning.plan import make_plan
from tests.helpers import ROOT, TINY, contents, records, run_plainly
from tests.helpers import depthsep as command
from tests.trainables.tabular.tables import csv, homes

GRID = {"tasks": "ball", "hidden_layers": 1, "budgets": 80, "seeds": 0, "training": TINY}
CODE = """
import torch

def task(rows, generator, d=2, note="", shift=1):
    x = torch.randn(rows, d, generator=generator)
    return x, x.sum(1) + (shift or 0)

def model(inputs, outputs, hidden_layers, width):
    linear = torch.nn.Linear
    return torch.nn.Sequential(linear(inputs, width), torch.nn.Tanh(), linear(width, outputs))

def optimiser(parameters, lr, weight_decay):
    return torch.optim.SGD(parameters, lr=lr, weight_decay=weight_decay)
"""
TABLE = {"name": "data/a.csv", "target": "price"}
BRIEF = {"max_epochs": 2}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Tables and code in a user's home. The working folder is somewhere else."""
    project = tmp_path / "alice/project"
    (project / "data").mkdir(parents=True)
    (project / "mine.py").write_text(CODE)
    for name, rows in (("a.csv", 60), ("b.csv", 70), ("later [1].tsv", 90)):
        (project / "data" / name).write_text(csv(homes(rows)))
    (tmp_path / "cwd").mkdir()
    monkeypatch.chdir(tmp_path / "cwd")
    monkeypatch.setenv("HOME", str(project.parent))
    return project


def again(config, out=None):
    return depthsep.run(config, out, executor="process", report=False)


def leave(project):
    """As on a co-author's machine."""
    return project.rename(project.with_name("gone"))


def asked(plan, folder):
    """The first runs of each search, with their labels, and the most runs of each."""
    entries = RunQueue(plan, Store(folder)).new_index_entries()
    return entries, [search.runs for search in plan.searches], plan.config


def assert_plans_the_same(config, base, folder):
    plan = make_plan(config, base)
    folder.mkdir()
    write_config(folder, manifest(plan, 0, plan.rerun.for_folder(folder)[0]))
    moved = shutil.move(folder, folder.parent / f"moved/{folder.name}")
    assert asked(make_plan(load_config(moved / "config.yaml"), moved), moved) == asked(plan, moved)
    return (moved / "config.yaml").read_text()


def varied_config(rng, project):
    def some(**choices):
        return {key: rng.choice(each) for key, each in choices.items() if rng.random() < 0.5}

    code = rng.choice(["mine.py", "./mine.py", "~/project/mine.py", f"{project}/mine.py"])
    odd = ["007", "1e3", "null", "no", "a: b, #c", "λ\n", " [x]", "\udc80", "~", "2020-01-01", "?"]
    own = {"name": f"{code}:task"} | some(note=odd[:7], shift=[None, 1e-7, "2K", 3])
    tables = [TABLE, TABLE | {"name": f"{project}/data/*.csv"}, TABLE | {"test": "data/b.csv"}]
    tables += [TABLE | {"name": "data/later [1].tsv", "sep": ","}]
    optimizers = ["soap", f"{code}:optimiser", ["sgd", f"{code}:optimiser"]]
    variants = [{}, {"model": f"{code}:model"}, {"training": {"lr": [1e-3, 0.1]}}, {"tune": {}}]
    grid = {"tasks": [own, rng.choice(tables)], "budgets": ["1.5K"], "hidden_layers": [2, 1]}
    grid |= some(
        seeds=[[5, 3, 4], range(3)],
        max_seeds=[4],
        training=[{"optimizer": each} for each in optimizers],
        model=[{"init": "spread"}, {"name": f"{code}:model"}],
        tune=[{}, {"trials": 2}, {"effort": 4, "ranges": {"lr": [1e-5, 0.1]}}],
        variants=[{name: rng.choice(variants) for name in rng.sample(odd[:7] + odd[8:], 2)}],
    )
    block = {"tasks": rng.choice([own, "sawtooth"]), "dims": 2, "seeds": 1}
    block |= rng.choice([{"samples": 40}, {"sample_search": {"min": 20, "max": 80}}])
    block |= rng.choice([{}, {"lambdas": [1e-7, 1]}, {"lambda_trials": 3}, {"lambda_path": None}])
    block |= some(
        noise=[[0, 0.1]],
        epsilon=[0.3],
        model=[{"linear_layers": 1}, f"{code}:model"],
        training=[{"optimizer": each} for each in optimizers[:2]],
    )
    beside = some(engine=["autograd"], time_limit=["2m"], keep_weights=[False], theory=[None])
    if len(own) == 1:
        beside["labels"] = {own["name"]: "mine"}
    return {"grid": grid, "separation": block} | beside


@pytest.mark.parametrize("seed", range(25))
def test_any_config_is_written_so_that_it_plans_the_same_runs(project, tmp_path, seed):
    rng = random.Random(seed)
    config = parse_config(varied_config(rng, project))
    text = assert_plans_the_same(config, project, rng.choice([project, tmp_path]) / "out")
    assert "alice" not in text


@pytest.mark.parametrize("name", ["smoke", "default", "theorem", "robustness"])
def test_so_is_a_preset(tmp_path, name):
    assert_plans_the_same(load_config(presets()[name]), ROOT, tmp_path / "out")


def test_a_folder_holds_its_code_and_runs_again_without_the_project(project, tmp_path):
    own = {"tasks": "mine.py:task", "model": "mine.py:model"}
    grid = GRID | own | {"training": TINY | {"optimizer": "mine.py:optimiser"}}
    (project / "c.yaml").write_text(json.dumps({"grid": grid, "labels": {"mine.py:task": "sum"}}))
    first = again(project / "c.yaml", project / "out").runs
    copy = shutil.copytree(project / "out", tmp_path / "copy")
    leave(project)
    shown = ["key", "task", "test_score"]
    assert again(copy / "config.yaml", "other").runs[shown].equals(first[shown])
    before, text = records(copy), (copy / "config.yaml").read_bytes()
    assert again(copy / "config.yaml").runs[shown].equals(first[shown])
    assert (records(copy), (copy / "config.yaml").read_bytes()) == (before, text)
    assert not (copy / "earlier").exists()

    script = "import depthsep, sys; depthsep.network(depthsep.load(sys.argv[1]), sys.argv[2])"
    asking = [sys.executable, "-c", script, copy, first["key"][0]]
    assert b"trust=True" in subprocess.run(asking, cwd=ROOT, capture_output=True).stderr


def test_changed_code_is_used_only_once_its_checksum_is_deleted(project, caplog):
    out = project / "out"
    run_plainly({"grid": GRID | {"tasks": "mine.py:task"}}, out, base=project)
    (project / "mine.py").write_text(CODE.replace("x.sum", "x.prod"))
    assert run_plainly(out / "config.yaml", out) == 0
    assert "mine.py has changed" in caplog.text
    lines = (out / "config.yaml").read_text().splitlines(keepends=True)
    (out / "config.yaml").write_text("".join(line for line in lines if "checksum:" not in line))
    assert run_plainly(out / "config.yaml", out) == 1
    assert run_plainly(out / "earlier/1/config.yaml", out) == 0


def test_a_table_is_not_copied_and_only_the_same_one_will_do(project, tmp_path):
    config = {"grid": GRID | {"tasks": TABLE | {"name": "data/*.csv"}, "training": BRIEF}}
    run_plainly(config, project / "out", base=project)
    (project / "data/c.csv").write_text(csv(homes(50)))  # the pattern would now match it
    assert run_plainly(project / "out/config.yaml", project / "out") == 0
    assert not (project / "out/earlier").exists()

    gone = leave(project)
    assert run_plainly(gone / "out/config.yaml", gone / "out") == 0  # moved with its project
    copy = shutil.copytree(gone / "out", tmp_path / "copy")
    shutil.copy(gone / "data/b.csv", copy)
    before = contents(copy)
    assert (gone / "data/a.csv").read_bytes() not in before.values()
    with pytest.raises(depthsep.InputError, match=f"data/a.csv.*{copy / 'a.csv'}"):
        again(copy / "config.yaml")
    assert contents(copy) == before
    shutil.copy(gone / "data/c.csv", copy / "a.csv")
    with pytest.raises(depthsep.InputError, match=r"a\.csv.*checksum"):
        again(copy / "config.yaml")
    shutil.copy(gone / "data/a.csv", copy)
    assert run_plainly(copy / "config.yaml", copy) == 0
    assert read_index(copy) == read_index(gone / "out")


def test_an_earlier_studys_config_finds_its_table_and_its_runs(project):
    run_plainly({"grid": GRID | {"tasks": TABLE, "training": BRIEF}}, project / "out", base=project)
    keys = depthsep.load(project / "out").runs["key"].tolist()
    run_plainly({"grid": GRID}, project / "out")
    out = leave(project) / "out"
    before = records(out)
    assert again(out / "earlier/1/config.yaml").runs["key"].tolist() == keys
    assert records(out) == before
    assert depthsep.load(out).runs["key"].tolist() == keys


@pytest.mark.parametrize("whose", ["own", "edited", "copied", "linked"])
def test_a_users_config_stays_and_ours_goes_beside_it(tmp_path, whose):
    out, other = tmp_path / "out", tmp_path / "other"
    mine = out / "config.yaml"
    run_plainly({"grid": GRID}, other)
    if whose == "copied":
        out.mkdir()
        shutil.copy(other / "config.yaml", mine)
    else:
        shutil.copytree(other, out)
    if whose == "linked":
        mine.unlink()
        mine.symlink_to(other / "config.yaml")
    elif whose != "copied":
        mine.write_text("theory:\n" if whose == "own" else mine.read_text() + "# my note\n")
    text = mine.read_bytes()
    for seed in (1, 2):
        run_plainly({"grid": GRID | {"seeds": seed}}, out)
        assert mine.read_bytes() == text
        assert load_config(out / "config.depthsep.yaml").grid.seeds == [seed]
    mine.unlink()
    run_plainly({"grid": GRID}, out)
    assert [path.name for path in out.glob("*.yaml")] == ["config.yaml"]


def test_the_config_that_is_run_is_never_rewritten(tmp_path):
    mine = tmp_path / "config.yaml"
    for seed in (1, 2):
        mine.write_text(text := json.dumps({"grid": GRID | {"seeds": seed}}) + "  # mine")
        assert run_plainly(mine, tmp_path) == 1
        assert mine.read_text() == text
    assert [*tmp_path.glob("*.yaml")] == [mine]
    assert load_config(tmp_path / "earlier/1/config.yaml").grid.seeds == [1]


def test_the_default_folder_of_a_config_that_is_alone(project):
    run_plainly({"grid": GRID}, project / "out")
    (project / "sent").mkdir()
    (project / "config.yaml").write_text(json.dumps({"grid": GRID}))
    for config, folder in (
        (shutil.copy(project / "out/config.yaml", project / "sent"), "results/sent"),
        (project / "config.yaml", "results/config"),
    ):
        assert again(config).runs["folder"][0].endswith(folder)


def test_an_interrupted_study_is_finished_by_its_config(tmp_path):
    def interrupt(progress):
        if progress.done_runs:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_plainly({"grid": GRID | {"seeds": [0, 1, 2]}}, tmp_path, on_progress=interrupt)
    assert run_plainly(tmp_path / "config.yaml", tmp_path) == 2


@pytest.mark.usefixtures("unrendered")
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_report_gives_an_old_folder_its_config(tmp_path, version):
    folder = shutil.copytree(ROOT / f"tests/fixtures/results_v{version}", tmp_path / "old")
    shutil.copy(ROOT / "tests/fixtures/release_1_2/houses.csv", folder)
    command("report", folder)
    stored = parse_config(depthsep.load(folder).manifests[0]["config"])
    assert load_config(folder / "config.yaml") == stored
    entries, _, _ = asked(make_plan(stored, folder), folder)
    assert {entry["key"] for entry in entries} & {entry["key"] for entry in read_index(folder)}


@pytest.mark.usefixtures("unrendered", "few_teachers")
def test_a_fit_runs_again_from_its_config(project, tmp_path):
    options = {"max_params": "60", "quick": True, "metric": "mae", "executor": "process"}
    data, out = project / "data/b.csv", project / "fit"
    depthsep.fit(data, "price", out, test=project / "data/later [1].tsv", sep=",", **options)
    copy = shutil.copytree(out, tmp_path / "copy")
    before, model = records(copy), (copy / "model.safetensors").read_bytes()
    command("run", copy / "config.yaml")
    assert (records(copy), (copy / "model.safetensors").read_bytes()) == (before, model)
    assert read_index(copy) == read_index(out)
    assert not (copy / "earlier").exists()
    with pytest.raises(depthsep.InputError, match=r"depthsep\.fit"):
        again(copy / "config.yaml")

    depthsep.fit(homes(70), "price", out, **options)
    assert YAML(typ="safe").load(out / "earlier/1/config.yaml")["fit"]["data"] == "b.csv"
    assert "DataFrame" in command("run", out / "config.yaml", status=2)[1]


def test_tables_of_one_name_each_have_their_own_place_for_a_co_author(project, tmp_path):
    names = ["a/train.csv", "b/train.csv"]
    for name, rows in zip(names, (60, 70), strict=True):
        (project / name).parent.mkdir()
        (project / name).write_text(csv(homes(rows)))
    tasks = [TABLE | {"name": name} for name in names]
    run_plainly({"grid": GRID | {"tasks": tasks, "training": BRIEF}}, project / "out", base=project)
    gone = leave(project)
    copy = shutil.copytree(gone / "out", tmp_path / "copy")
    for name in names:
        with pytest.raises(depthsep.InputError, match=str(copy / name)):
            again(copy / "config.yaml")
        shutil.copytree((gone / name).parent, (copy / name).parent)
    assert run_plainly(copy / "config.yaml", copy) == 0
