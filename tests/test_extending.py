"""A task takes one file, and a model or a solver one file and one list."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

TASK = """
import torch
from trainables.data.tasks.base import BuiltInTask

class Bowl(BuiltInTask):
    name = "bowl"
    d: int = 3

    def input_count(self):
        return self.d

    def draw(self, rows, generator):
        x = torch.randn(rows, self.d, generator=generator)
        return x, x.square().mean(dim=1)
"""
MODEL = """
from torch import nn
from trainables.models.base import Model

class Leaky(Model):
    name = "leaky"
    slope: float = 0.1

    def build(self, shape, width):
        sizes = [shape.inputs, *[width] * shape.hidden_layers]
        hidden = [(nn.Linear(size, width), nn.LeakyReLU(self.slope)) for size in sizes[:-1]]
        return nn.Sequential(*sum(hidden, ()), nn.Linear(width, shape.outputs))

    def parameters(self, shape, width):
        later = (shape.hidden_layers - 1) * (width + 1) * width
        return (shape.inputs + 1) * width + later + (width + 1) * shape.outputs
"""
STUDY = """
import depthsep, trainables, os
assert trainables.__file__.startswith(os.getcwd())
grid = {"tasks": "bowl", "model": {"name": "leaky", "slope": -1}, "hidden_layers": 1, "seeds": 0}
grid |= {"budgets": 103, "training": {"max_epochs": 200, "lr": 0.05}}
separation = {"tasks": "bowl", "dims": 2, "samples": 300, "hidden_layers": 1, "seeds": 0}
separation |= {"solver": "features", "features": {"units": "0.1K"}, "lambdas": 1e-5}
results = depthsep.run({"grid": grid, "separation": separation}, "out", report=False)
(run,), (point,) = results.runs.itertuples(), results.path.itertuples()
assert (run.model, run.width, run.params, run.settings) == ("leaky", 20, 101, "custom")
assert (point.solver, point.width) == ("features", 100)
assert run.test_score > 0.9 and point.relative_error < 0.1
assert depthsep.network(results, run.key)[1].negative_slope == -1
assert depthsep.network(results, point.key)[0].out_features == 100
"""
TARGET = """
import numpy as np
from trainables.data.tasks.inner_product import PiecewiseLinearTask

class Vee(PiecewiseLinearTask):
    name = "vee"
    width: float = 0.5

    def g(self, t):
        return (t.abs() / self.width).clamp(max=1)

    def frequency(self):
        return 1 / self.width

    def breaks(self):
        return np.array([-1, -self.width, 0, self.width, 1])
"""
CERTIFIED_STUDY = """
import analysis, depthsep, pytest
task = {"name": "vee", "width": 0.2}
block = {"tasks": task, "dims": 3, "samples": 20, "seeds": 0, "training": {"steps": 5}}
shallow = {"hidden_layers": 1, "lambda_path": {"points": 2, "guided": 0}, "certify": True}
starts = ["random", "construction", "cheap_construction"]
deep = {"hidden_layers": 2, "starts": starts, "lambdas": 1e-9}
config = {"separation": [block | shallow, block | deep]}
results = depthsep.run(config, "out", executor="process", report=False)

curve = depthsep.depth2_error(task, 3, [0, 1, 10_000])
assert curve["lower"][0] == pytest.approx(1, abs=0.01)
assert 1 > curve["lower"][1] > 0.5 > 0.01 > curve["lower"][2]
(certificate,) = results.certificates.itertuples()
floor = depthsep.depth2_error(task, 3, certificate.interpolant_cost)["lower"][0]
assert 0 < certificate.error_floor == pytest.approx(floor, abs=0.01)
assert len(results.least_errors) > 0
assert len(analysis.tables.certified(results.path, results.certificates)) == 1

traced = results.path.query("hidden_layers == 1")
witnesses = results.path.query("start != 'random'")
assert traced["error_floor"].between(0.01, traced["relative_error"]).all()
assert len(witnesses) == 2 and (witnesses["relative_error"] < 0.01).all()
for frame in (results.path, results.certificates):
    assert frame[["task_name", "task_width"]].drop_duplicates().values.tolist() == [["vee", 0.2]]

for refused in ({"certify": True}, {"starts": "construction"}):
    with pytest.raises(depthsep.InputError, match="vee"):
        depthsep.run({"separation": {"tasks": "ball", **refused}}, "refused")
with pytest.raises(depthsep.InputError, match="vee"):
    depthsep.depth2_error("ball", 3, 1)
"""


def add(package, list_file, list_name, code):
    kind = re.findall(r"^class (\w+)", code, re.MULTILINE)[-1]
    (package / "added.py").write_text(code)
    module = ".".join(package.parts[package.parts.index("trainables") :])
    entry = f"from {module}.added import {kind}\n\\g<0>{kind}, "
    text = (package / list_file).read_text()
    (package / list_file).write_text(re.sub(rf"(?m)^{list_name}: .*? = \[", entry, text))


@pytest.fixture
def tasks_folder(tmp_path):
    """Copy the project into `tmp_path`, and return the copy's folder of tasks."""
    for package in ("analysis", "depthsep", "study", "trainables"):
        shutil.copytree(ROOT / package, tmp_path / package)
    # The copy uses the original engines, whose kernels are compiled already.
    engines = str(ROOT / "trainables/engines")
    (tmp_path / "trainables/engines/__init__.py").write_text(f"__path__ = [{engines!r}]")
    return tmp_path / "trainables/data/tasks/built_in"


@pytest.mark.slow
def test_a_task_a_model_and_a_solver(tmp_path, tasks_folder):
    solver = (ROOT / "examples/my_solver.py").read_text("utf-8")
    (tasks_folder / "bowl.py").write_text(TASK)
    add(tmp_path / "trainables/models", "catalogue.py", "MODELS", MODEL)
    add(tmp_path / "trainables/solvers", "catalogue.py", "SOLVERS", solver)
    subprocess.run([sys.executable, "-c", STUDY], cwd=tmp_path, check=True)


@pytest.mark.slow
def test_a_certifiable_target(tmp_path, tasks_folder):
    (tasks_folder / "vee.py").write_text(TARGET)
    subprocess.run([sys.executable, "-c", CERTIFIED_STUDY], cwd=tmp_path, check=True)
