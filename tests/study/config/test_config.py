import subprocess
import sys
from importlib import metadata

import pytest
import torch

import depthsep as library
from study.config.files import PRESETS, load_config, parse_config
from study.execution.options import Options
from study.execution.runner import local_workers
from study.planning.plan import make_plan
from tests.helpers import ROOT, depthsep
from tests.trainables.tabular.tables import csv, homes
from trainables.errors import InputError


def load(tmp_path, text, encoding="utf-8"):
    (tmp_path / "c.yaml").write_text(text, encoding)
    return load_config(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid: {budget: 5}", "grid: unknown key 'budget'. Did you mean 'budgets'"),
        ("gird:", "Did you mean 'grid'"),
        ("grid: {training: {epochs: 5}}", "Did you mean 'max_epochs'"),
        ("grid: {tasks: sparse_party}", "grid.tasks: unknown task.*Did you mean 'sparse_parity'"),
        ("grid: {tasks: [ball, {name: ball, d: 4}]}", "ball is repeated"),
        ("grid: {hidden_layers: 2.5}", "hidden_layers: 2.5 is not a whole number. Use 2 or 3"),
        ("grid: {hidden_layers: true}", "True is not a number"),
        ("grid: {hidden_layers: 0}", "hidden_layers.*greater than or equal to 1"),
        ("grid: {seeds: [1, 2, 1]}", "grid.seeds: 1 is repeated"),
        ("grid: {budgets: []}", "grid.budgets: the list is empty"),
        ("grid:\n  budgets: 5,000", "'5,000' is not a number"),
        ("grid: {budgets: [5,000, 20,000]}", "Line 1: the comma in 5,000"),
        ("grid: {budgets: [1,500, 2,500]}", "the comma in 1,500"),
        ("grid: {budgets: [12,500,25,000]}", "the comma in 25,000"),
        ("grid: {seeds: [1,000]}", "the comma in 1,000"),
        ("separation: {tasks: {name: sawtooth, cycles: 1e9}}", "cycles.*1000"),
        ("grid: {tasks: {name: sinusoid, cycles: 1e9}}", "cycles.*1000"),
        ("theory: {epsilon: 1e-30}", "theory.epsilon"),
        ("{theory: , time_limit: soon}", "time_limit: 'soon' is not a length of time"),
        ("grid: {budgets: 30}", "budgets: 30 is too small for 4 hidden layers.*31 parameters"),
        ("grid: {training: {lr: .nan}}", "not a finite number"),
        ("grid: {budgets: 1e13}", "needs about [\\d,.]+ GB"),
        ("grid:\n  seeds: 1\n  seeds: 2", "line 3.*duplicate key"),
        ("grid: [", "not valid YAML"),
        ("", "nothing to run"),
        ("separation: {tasks: {name: sawtooth, cycle: 2}}", "Did you mean 'cycles'"),
        ("separation: {tasks: {name: sawtooth, cycles: 0}}", "cycles"),
        ("separation: {tasks: {name: sparse_parity, bits: 9}}", "dims sets bits"),
        ("separation: {tasks: ball, starts: construction}", "no known construction"),
        ("separation: {starts: spectral, hidden_layers: 1}", "hidden_layers needs 2"),
        ("separation: {samples: 5, sample_search: {}}", "Keep one"),
        ("separation: [{epsilon: 0.1}, {epsilon: 0.2}]", "disagree on epsilon"),
        ("separation: {tasks: 'nowhere.py:make'}", "there is no file"),
        (
            f"separation: {{seeds: {[*range(99)]}, lambda_trials: 1000}}",
            "2,376,000 runs.*limit is 1,000,000",
        ),
    ],
)
def test_bad_input_names_the_key_and_the_fix(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        local_workers(make_plan(load(tmp_path, text), tmp_path), Options())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_respelled_configs_are_equal(tmp_path, encoding):
    clean = load(
        tmp_path, "grid: {budgets: [1500, 5000, 20000], seeds: [7], training: {lr: 0.001}}"
    )
    for budgets in ("[5e3, 20K, 1.5k]", "[20_000, '5000', 1500.0]"):
        text = f"# λ\r\ngrid:\r\n  budgets: {budgets}\r\n  seeds: 7\r\n  training: {{lr: 1e-3}}\r\n"
        assert load(tmp_path, text, encoding) == clean


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", [*PRESETS.glob("*.yaml"), *ROOT.glob("examples/*.yaml")], ids=lambda p: p.stem
)
def test_presets_plan_and_their_resolved_form_loads_again(path, monkeypatch):
    def stand_in(entry, origin):  # for the suite, which is not to be downloaded
        return homes(5200 if path.stem == "hard" else 40), entry.name, {"target": "price"}

    monkeypatch.setattr("trainables.config.table_tasks._locate", stand_in)
    monkeypatch.setattr(
        "study.planning.patterns.suite_names", lambda name: [f"{name}1", f"{name}2"]
    )
    plan = make_plan(load_config(path), path.parent)
    assert plan.searches
    assert parse_config(plan.config).resolved() == plan.config


def test_the_command_refuses_with_status_2_and_writes_nothing(tmp_path):
    assert "no config file" in depthsep("run", "gone.yaml", status=2, cwd=tmp_path)[1]
    assert "Did you mean 'smoke'" in depthsep("--preset", "smok", status=2, cwd=tmp_path)[1]
    if not torch.cuda.is_available():
        assert "no CUDA GPU" in depthsep("--device", "cuda", status=2, cwd=tmp_path)[1]
    assert "24 runs, 0 stored" in depthsep("--preset", "published", "--dry-run", cwd=tmp_path)[0]
    assert not [*tmp_path.iterdir()]


def test_help_imports_nothing_heavy():
    script = (
        "import sys; sys.modules.update(ray=None, torch=None, pandas=None, numpy=None); from "
        "depthsep.cli import main; main()"
    )
    out = subprocess.check_output([sys.executable, "-c", script, "--help"], cwd=ROOT, text=True)
    assert "predict" in out


def test_the_version_is_the_projects(tmp_path):
    assert library.__version__ == metadata.version("depthsep")
    assert depthsep("--version", cwd=tmp_path)[0] == f"depthsep {library.__version__}\n"


def test_a_list_without_spaces_is_a_list(tmp_path):
    assert load(tmp_path, "grid: {budgets: [100,200,300]}").grid.budgets == [100, 200, 300]


@pytest.mark.parametrize("text", ["600", "10m", "10 min", "600s", "0.6K", "10 Minutes"])
def test_a_time_limit_in_any_unit(tmp_path, text):
    config = load(tmp_path, f"time_limit: {text}\nseparation: {{convex: {{max_seconds: {text}}}}}")
    assert config.time_limit == config.separation[0].convex.max_seconds == 600


def test_fresh_rows_say_where_they_do_nothing(tmp_path, caplog):
    (tmp_path / "t.csv").write_text(csv(homes()))
    text = "grid: {tasks: [ball, {name: t.csv, target: price}], fresh_rows: 100}"
    make_plan(load(tmp_path, text), tmp_path)
    assert "does nothing for t." in caplog.text


@pytest.mark.parametrize("seeds", ["100,200,500, 1000", "0,100, 200", "300,100, 50"])
def test_a_list_with_uneven_spaces_is_a_list(tmp_path, seeds):
    (tmp_path / "c.yaml").write_text(f"grid: {{seeds: [{seeds}]}}")
    assert load_config(tmp_path / "c.yaml").grid.seeds == sorted(map(int, seeds.split(",")))
