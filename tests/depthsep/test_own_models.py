"""A user's module trains as it was built, or is refused before anything runs."""

import pandas as pd
import pytest
import torch

import depthsep
from tests.helpers import TINY
from trainables.models.base import Shape
from trainables.models.custom import CustomModel

GRID = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 80, "seeds": [0, 1]}
GRID["training"] = TINY | {"lr": 0.3, "max_epochs": 30}
PATH = {"dims": 2, "samples": 40, "seeds": 0, "hidden_layers": 2, "restarts": 1}
PATH |= {"training": {"steps": 20, "width": 6}, "lambda_path": {"points": 4, "guided": 0}}

MODELS = """
import threading
import torch
from torch import nn

torch.manual_seed(5)
SHARED = nn.PReLU()

class Plain(nn.Module):
    def __init__(self, inputs, outputs, hidden_layers, width):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.bend, self.drop = self.activation(), nn.Dropout(0.1)
        self.mixture = torch.randn(inputs, inputs)  # in no state_dict

    def activation(self):
        return nn.PReLU()

    def units(self, x):
        return self.first(x @ self.mixture)

    def forward(self, x):
        return self.last(self.drop(self.bend(self.units(x))))

class Closure(Plain):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.units = lambda x: Plain.units(self, x)

class Locked(Plain):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.lock = threading.Lock()

class Shared(Plain):
    def activation(self):
        return SHARED
"""


def run(folder, model, code=MODELS, **config):
    (folder / "net.py").write_text(code)
    config = {name: part | {"model": f"{folder}/net.py:{model}"} for name, part in config.items()}
    return depthsep.run(config, folder / model, executor="process", report=False, keep_weights=True)


def loss_of(results, key):
    val = depthsep.data(results, key).val
    outputs = depthsep.network(results, key)(torch.tensor(val.x))[:, 0]
    return (outputs - torch.tensor(val.y)).square().mean().item()


@pytest.fixture
def plain(tmp_path_factory):
    """Trained by the first test that asks. The others find its runs stored."""
    folder = tmp_path_factory.getbasetemp() / "plain-model"
    folder.mkdir(exist_ok=True)
    return run(folder, "Plain", grid=GRID, separation=PATH)


@pytest.mark.parametrize("model", ["Closure", "Locked", "Shared"])
def test_a_module_that_a_copy_would_break_trains_like_its_plain_twin(plain, tmp_path, model):
    odd = run(tmp_path, model, grid=GRID, separation=PATH)
    assert (odd.runs["best_epoch"] < odd.runs["epochs"]).any()
    assert odd.path["warm_from"].notna().any()
    assert odd.runs["val_loss"].tolist() == plain.runs["val_loss"].tolist()
    assert sorted(odd.path["val_loss"]) == sorted(plain.path["val_loss"])
    for row in pd.concat([odd.runs, odd.path]).itertuples():
        assert loss_of(odd, row.key) == pytest.approx(row.val_loss, rel=1e-4)
    key = odd.path["key"][0]
    layers = depthsep.layer_summary(depthsep.network(odd, key), depthsep.data(odd, key).train.x)
    assert layers["norm"].tolist() == odd.layers.query("key == @key")["norm"].tolist()


def test_a_warm_start_leaves_its_neighbours_network_alone(tmp_path):
    (tmp_path / "net.py").write_text(MODELS)
    config = {"separation": PATH | {"model": f"{tmp_path}/net.py:Closure"}}
    results = depthsep.run(config, tmp_path / "out", executor="process", report=False)
    for row in results.path.itertuples():  # each is trained again, alone
        assert loss_of(results, row.key) == pytest.approx(row.val_loss, rel=1e-4)


def test_a_files_own_seed_does_not_decide_a_runs_start(plain):
    first, second = (depthsep.network(plain, key).mixture for key in plain.runs["key"])
    assert not torch.equal(first, second)


def test_a_weight_that_a_hook_derives_is_the_trained_one(tmp_path):
    code = "from torch import nn\n"
    code += "def make(i, o, layers, w):\n"
    code += "    return nn.Sequential(nn.utils.spectral_norm(nn.Linear(i, w)), nn.Linear(w, o))"
    results = run(tmp_path, "make", code, grid=GRID)
    network = depthsep.network(results, results.runs["key"][0])
    before = network[0].weight.clone()
    network(torch.ones(1, 8))
    assert torch.equal(before, network[0].weight)


def with_part(part, use):
    return f"""
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, inputs, outputs, hidden_layers, width):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        self.part = {part}

    def forward(self, x):
        h = self.first(x)
        return self.last({use})
"""


@pytest.mark.parametrize("study", [{"grid": GRID}, {"separation": PATH}])
@pytest.mark.parametrize(
    ("part", "use", "cause"),
    [
        ("{'a': nn.LayerNorm(width)}", "self.part['a'](h)", "LayerNorm"),
        ("[nn.Dropout()]", "self.part[0](h)", "Dropout"),
        ("[nn.BatchNorm1d(width, affine=False)]", "self.part[0](h)", "BatchNorm1d"),
        ("[nn.PReLU()]", "self.part[0](h) if self.training else h", "PReLU"),
        ("None", "nn.Linear(h.shape[1], h.shape[1])(h)", "Linear"),
        ("[nn.Parameter(torch.ones(1, 1))]", "h * self.part[0]", r"\(1, 1\)"),
        ("torch.ones(1, 1, requires_grad=True)", "h * self.part", r"\(1, 1\)"),
        ("0.1 * nn.Parameter(torch.ones(1, 1))", "h.add(other=self.part)", r"\(1, 1\)"),
    ],
)
def test_a_part_that_is_not_registered_is_refused_by_name(tmp_path, study, part, use, cause):
    with pytest.raises(depthsep.InputError, match=f"not registered, {cause}|{cause} that are not"):
        run(tmp_path, "Net", with_part(part, use), **study)
    assert not (tmp_path / "Net").exists()


@pytest.mark.parametrize(
    ("part", "use"),
    [
        ("[nn.ReLU()]", "nn.Tanh()(self.part[0](h))"),
        ("[self.first]", "self.part[0](x)"),
        ("self.first.weight.T", "x @ self.part"),
        ("torch.ones(width)", "h * self.part"),
        ("nn.Sequential(nn.BatchNorm1d(width), nn.Dropout(), nn.ReLU())", "self.part[:2](h)"),
        ("nn.utils.parametrizations.orthogonal(nn.Linear(width, width))", "self.part(h)"),
        ("nn.LSTM(width, width)", "self.part(h[None])[0][0]"),
        (
            "nn.TransformerEncoderLayer(width, 1, 4, batch_first=True)",
            "self.part(h[:, None])[:, 0]",
        ),
    ],
)
def test_sound_modules_pass_the_check(part, use):
    model = CustomModel(function="net.py:Net", code=with_part(part, use), arguments={})
    model.check(Shape(3, 2, 1), 4)


WITH_A_NOTE = """
from torch import nn

class Noted(nn.Sequential):
    def get_extra_state(self):
        return {"note": "no tensor"}

    def set_extra_state(self, state):
        pass

def build(inputs, outputs, hidden_layers, width):
    return Noted(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))
"""


def test_a_module_with_state_besides_tensors_keeps_its_weights(tmp_path):
    (tmp_path / "noted.py").write_text(WITH_A_NOTE)
    grid = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 60, "seeds": 0}
    grid |= {"model": f"{tmp_path}/noted.py:build", "training": {"max_epochs": 3}}
    results = depthsep.run({"grid": grid}, tmp_path / "out", executor="process", report=False)
    ((key, stored),) = results.runs[["key", "test_score"]].to_numpy()
    test = depthsep.data(results, key).test
    outputs = depthsep.network(results, key)(torch.tensor(test.x)).detach().numpy()[:, 0]
    assert 1 - ((outputs - test.y) ** 2).mean() / test.y.var() == pytest.approx(stored, abs=1e-5)
