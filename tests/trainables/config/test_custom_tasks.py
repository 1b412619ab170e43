"""A user's task is standardised, and held to the sample behind its key."""

import hashlib
import json

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
import torch

import depthsep
from analysis.store.files import checksum
from tests.helpers import TINY, run_plainly
from trainables.data.splits import DrawnTask
from trainables.data.tasks.sources import TaskCode, unpack
from trainables.data.user_code import UserCode, load_function
from trainables.execute import execute
from trainables.specs import read_spec

GRID = {"hidden_layers": 1, "budgets": 60, "seeds": [0, 1, 2], "training": TINY | {"lr": 0.05}}
PATH = {"dims": 2, "samples": 60, "seeds": 0, "hidden_layers": 2, "lambdas": 1e-3, "noise": 0.2}
PATH["training"] = {"steps": 60, "width": 8}

UNITS = """
import torch

def make(rows, generator, d=2, shift=0.0, factor=1.0):
    x = torch.randn(rows, d, generator=generator)
    return x, shift + factor * (x[:, 0].abs() - x[:, 1]).double()
"""


def run(folder, code, parameters=None, out="out", **config):
    (folder / "task.py").write_text(code)
    task = {"name": f"{folder}/task.py:make", **(parameters or {})}
    config = {name: part | {"tasks": task} for name, part in config.items()}
    return depthsep.run(config, folder / out, executor="process", report=False, keep_weights=False)


@pytest.mark.parametrize(("shift", "factor"), [(1e6, 1e4), (0, 1e-6), (-1e9, 1)])
def test_a_targets_units_change_no_score(tmp_path, shift, factor):
    plain = run(tmp_path, UNITS, grid=GRID, separation=PATH)
    other = run(
        tmp_path, UNITS, {"shift": shift, "factor": factor}, "b", grid=GRID, separation=PATH
    )
    for frame, columns in (("runs", ["test_score", "val_loss"]), ("path", ["test_loss", "cost"])):
        found, expected = (getattr(results, frame)[columns] for results in (other, plain))
        pd.testing.assert_frame_equal(found, expected, rtol=1e-3)
    assert plain.path["test_score"].item() > 0.5

    key = other.runs["key"][0]
    rows = depthsep.data(other, key)
    assert (rows.train.y.mean(), rows.train.y.std()) == pytest.approx((0, 1), abs=1e-6)
    own = rows.test.y.astype(float) * rows.target_scale + rows.target_mean
    truth = abs(rows.test.x[:, 0]) - rows.test.x[:, 1]
    assert (own - shift) / factor == pytest.approx(truth, abs=1e-5)
    outputs = depthsep.network(other, key)(torch.tensor(rows.val.x)).detach().numpy()[:, 0]
    assert np.mean((outputs - rows.val.y) ** 2) == pytest.approx(other.runs["val_loss"][0], 1e-4)


def test_a_paths_scale_is_that_of_its_clean_training_rows_if_they_vary(tmp_path):
    rare = UNITS.replace("(x[:, 0].abs() - x[:, 1])", "(x[:, 0] - 2).relu()")
    results = run(tmp_path, rare, {"factor": 50}, separation=PATH | {"samples": [2, 400]})
    few, many = (depthsep.data(results, key) for key in results.path["key"])
    for rows, measure in ((few, few.val), (many, many.train)):
        clean = 50 * (measure.x[:, 0] - 2).clip(0)
        assert (rows.target_mean, rows.target_scale) == pytest.approx((clean.mean(), clean.std()))
        noise = measure.y - (clean - rows.target_mean) / rows.target_scale
        assert noise.std() == pytest.approx(0.2, rel=0.1)


READER = """
import functools, pathlib, torch

FILE = pathlib.Path("power.txt")
AT_LOAD = float(FILE.read_text())

def live(rows, seed):
    return float(FILE.read_text())

cached = functools.cache(live)

def at_load(rows, seed):
    return AT_LOAD

def edited_before_reading(rows, seed):
    if seed == 1:
        FILE.write_text("3")
    return live(rows, seed)

def restored_after_reading(rows, seed):
    power = live(rows, seed)
    if seed == 1:
        FILE.write_text("2")
    return power

def make(rows, generator, how: str, d=2):
    x = torch.rand(rows, d, generator=generator)
    return x, x[:, 0] ** globals()[how](rows, generator.initial_seed())
"""


@pytest.mark.parametrize("how", ["live", "cached", "at_load", "restored_after_reading"])
def test_runs_fail_while_a_file_that_their_task_reads_is_changed(tmp_path, how):
    power = tmp_path / "power.txt"
    power.write_text("2")
    results = run(tmp_path, READER, {"how": how}, grid=GRID, separation=PATH | {"seeds": 1})
    for key in (results.runs["key"][1], results.path["key"][0]):
        record = json.loads((tmp_path / f"out/runs/{key}.json").read_text())
        spec = read_spec(record["spec"])
        source = tmp_path / f"out/sources/{spec.task.digest}.safetensors"
        sources = {spec.task.digest: unpack(source.read_bytes())}
        power.write_text("3")
        assert execute([spec], sources)[0].error.startswith("TaskChangedError")
        for look in (depthsep.data, depthsep.network):
            with pytest.raises(depthsep.ReproductionError, match="no longer gives"):
                look(results, key)
        power.write_text("2")
        assert execute([spec], sources)[0].val_loss == record["result"]["val_loss"]


def test_a_change_during_the_draw_stores_no_result(tmp_path):
    (tmp_path / "power.txt").write_text("2")
    with pytest.raises(depthsep.RunsFailedError) as raised:
        run(tmp_path, READER, {"how": "edited_before_reading"}, grid=GRID | {"seeds": 1})
    assert raised.value.results.runs["status"].tolist() == ["failed"]


def test_rounding_is_no_change(tmp_path):
    """A run flushes denormal numbers to zero, and the start-up check does not."""
    code = UNITS.replace(
        "shift + factor * (x[:, 0].abs() - x[:, 1]).double()", "x[:, 0].sin() ** 99"
    )
    assert set(run(tmp_path, code, grid=GRID).runs["status"]) == {"ok"}


def test_a_file_that_draws_as_it_loads_is_refused(tmp_path):
    code = UNITS.replace("shift=0.0", "shift=torch.rand(1).item()")
    with pytest.raises(depthsep.InputError, match="one seed gave two samples"):
        run(tmp_path, code, grid=GRID)


def as_format_3(folder, key):
    """Rewrite a grid of one run as it was stored when targets were not scaled."""
    record = json.loads((folder / f"runs/{key}.json").read_text())
    spec = read_spec(record["spec"])
    code = unpack((folder / f"sources/{spec.task.digest}.safetensors").read_bytes())
    x, y = code.probe.x, code.probe.y.astype("f")
    hashed = f"{code.text}{x.shape}".encode() + x.tobytes() + y.tobytes()
    record["spec"]["task"]["digest"] = digest = hashlib.sha256(hashed).hexdigest()[:24]
    texts = {name: np.frombuffer(getattr(code, name).encode(), "u1") for name in ("text", "path")}
    safetensors.numpy.save_file(texts, folder / f"sources/{digest}.safetensors")
    old = read_spec(record["spec"])
    (result,) = execute([old], {digest: TaskCode(code.text, code.path, code.probe)})
    record |= {"key": old.key, "format_version": 3}
    record["result"]["test_score"] = result.test_score
    (folder / f"runs/{old.key}.json").write_text(
        json.dumps(record | {"checksum": checksum(record)})
    )
    (folder / f"runs/{key}.json").unlink()
    index = folder / "index.jsonl"
    index.write_text(index.read_text().replace(key, old.key))
    return old, load_function(UserCode(code.text, code.path), old.task.name)


def test_an_unscaled_run_comes_back_as_it_was_and_is_not_reused(tmp_path):
    (tmp_path / "power.txt").write_text("2")
    new = run(tmp_path, READER, {"how": "live"}, grid=GRID | {"seeds": 0})
    spec, function = as_format_3(tmp_path / "out", new.runs["key"][0])
    results = depthsep.load(tmp_path / "out")
    own = DrawnTask(function, spec.task.parameters).grid_rows(spec.training, 0).test
    assert np.array_equal(depthsep.data(results, spec.key, trust=True).test.y, own.y)
    outputs = depthsep.network(results, spec.key, trust=True)(torch.tensor(own.x)).detach().numpy()
    score = 1 - np.mean((outputs[:, 0] - own.y) ** 2) / own.y.var()
    assert score == pytest.approx(results.runs["test_score"][0], abs=1e-4)

    (tmp_path / "power.txt").write_text("3")
    with pytest.raises(depthsep.ReproductionError):
        depthsep.data(results, spec.key, trust=True)
    (tmp_path / "power.txt").write_text("2")
    assert run_plainly(new.manifests[0]["config"], tmp_path / "out") == 1
