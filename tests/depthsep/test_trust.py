"""Code in a results folder runs only if it is trusted, or this process put it there."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import pytest

import depthsep
from analysis.report.writing import write_report
from analysis.store.files import checksum
from tests.helpers import TINY
from trainables import trust
from trainables.data.tasks.sources import pack, unpack

CODE = """
import pathlib, torch
pathlib.Path({mark!r}).touch()

def task(rows, generator, d=2, power=1):
    x = torch.rand(rows, d, generator=generator)
    return x, x[:, 0] ** power

def model(inputs, outputs, hidden_layers, width):
    return torch.nn.Sequential(torch.nn.Linear(inputs, width), torch.nn.Linear(width, outputs))

other = task
"""
BLOCKS = {
    "grid": {"budgets": 40, "training": TINY},
    "separation": {"dims": 2, "samples": 30, "lambdas": 1e-3, "training": {"steps": 5}},
}
OWN = {"task": {"tasks": "own.py:task"}, "model": {"tasks": "teacher", "model": "own.py:model"}}
MARK = Path("ran")


@pytest.fixture(autouse=True)
def own_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own.py").write_text(CODE.format(mark=str(MARK.absolute())))


def study(own, section="grid", **options):
    block = BLOCKS[section] | OWN[own] | {"seeds": 0, "hidden_layers": 1}
    results = depthsep.run({section: block}, "out", executor="process", report=False, **options)
    MARK.unlink()
    return results, [*results.runs["key"], *results.path["key"]][0]


def assert_refused(look, *arguments):
    with pytest.raises(depthsep.FolderError, match="trust=True"):
        look(*arguments)
    assert not MARK.exists()


@pytest.mark.parametrize("section", BLOCKS)
@pytest.mark.parametrize(
    ("own", "look", "keep_weights", "runs_code"),
    [
        ("task", depthsep.data, True, True),
        ("task", depthsep.network, False, True),
        ("task", depthsep.network, True, False),
        ("model", depthsep.data, False, False),
        ("model", depthsep.network, False, True),
        ("model", depthsep.network, True, True),
    ],
)
def test_only_another_process_needs_trust_and_only_for_code(
    monkeypatch, section, own, look, keep_weights, runs_code
):
    results, key = study(own, section, keep_weights=keep_weights)
    look(results, key)
    MARK.unlink(missing_ok=True)
    monkeypatch.setattr(trust, "_ours", set())
    if runs_code:
        assert_refused(look, results, key)
    look(results, key, trust=runs_code)
    assert MARK.exists() == runs_code


@pytest.mark.usefixtures("unrendered")
@pytest.mark.parametrize("own", OWN)
def test_loading_and_reporting_run_no_code(own):
    study(own)
    assert len(depthsep.optuna_studies(depthsep.load("out"))) == 0
    write_report(Path("out"))
    assert not MARK.exists()


@pytest.mark.parametrize("field", ["text", "path"])
def test_a_source_that_has_changed_is_not_ours(field):
    results, key = study("task", keep_weights=False)
    (path,) = Path("out/sources").glob("*.safetensors")
    code = unpack(path.read_bytes())
    path.write_bytes(pack(replace(code, **{field: getattr(code, field) + " "})))
    assert_refused(depthsep.data, results, key)
    assert_refused(depthsep.network, results, key)


@pytest.mark.parametrize(
    ("own", "change"),
    [
        ("task", {"name": "own.py:other"}),
        ("task", {"parameters": {"power": 2}}),
        ("model", {"code": "open('ran', 'w')"}),
        ("model", {"function": "own.py:other"}),
    ],
)
def test_a_spec_that_has_changed_is_not_ours(own, change):
    results, key = study(own, keep_weights=False)
    path = Path(f"out/runs/{key}.json")
    record = json.loads(path.read_text())
    record["spec"][own] |= change
    path.write_text(json.dumps(record | {"checksum": checksum(record)}))
    assert_refused(depthsep.network, results, key)


class Marker:
    def __reduce__(self):
        return Path.touch, (MARK,)


@pytest.mark.parametrize("name", ["experiment_state-2.json", "trial/error.pkl"])
def test_a_pickle_that_was_added_to_tunes_logs_is_not_loaded(name):
    results, _ = study("task")
    experiment = Path("out/tune/1")
    (experiment / "trial").mkdir(parents=True)
    (experiment / "experiment_state-1.json").write_text('{"trial_data": []}')
    trust.remember(trust.of_experiment(experiment))
    with pytest.raises(depthsep.InputError, match="None of these runs was logged"):
        depthsep.result_grid(results)
    pickled = pickle.dumps(Marker())
    state = {"trial_data": [], "x": {"_type": "CLOUDPICKLE_FALLBACK", "value": pickled.hex()}}
    (experiment / name).write_bytes(pickled if "pkl" in name else json.dumps(state).encode())
    assert_refused(depthsep.result_grid, results)
    with pytest.raises(depthsep.InputError, match="None of these runs was logged"):
        depthsep.result_grid(results, trust=True)
    assert MARK.exists() == name.endswith(".json")
