"""A task, a model and a solver each take one file and one list, as docs/how-to/extend.md says."""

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


def add(package, list_file, list_name, code):
    kind = re.findall(r"^class (\w+)", code, re.MULTILINE)[-1]
    (package / "added.py").write_text(code)
    module = ".".join(package.parts[package.parts.index("trainables") :])
    entry = f"from {module}.added import {kind}\n\\g<0>{kind}, "
    text = (package / list_file).read_text()
    (package / list_file).write_text(re.sub(rf"(?m)^{list_name}: .*? = \[", entry, text))


@pytest.mark.slow
def test_one_file_and_one_list_each(tmp_path):
    for package in ("analysis", "depthsep", "study", "trainables"):
        shutil.copytree(ROOT / package, tmp_path / package)
    # The copy uses the original engines, whose kernels are compiled already.
    engines = str(ROOT / "trainables/engines")
    (tmp_path / "trainables/engines/__init__.py").write_text(f"__path__ = [{engines!r}]")
    solver = (ROOT / "examples/my_solver.py").read_text("utf-8")
    add(tmp_path / "trainables/data/tasks", "built_in.py", "TASKS", TASK)
    add(tmp_path / "trainables/models", "catalogue.py", "MODELS", MODEL)
    add(tmp_path / "trainables/solvers", "catalogue.py", "SOLVERS", solver)
    subprocess.run([sys.executable, "-c", STUDY], cwd=tmp_path, check=True)
