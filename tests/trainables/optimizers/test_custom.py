"""A user's own optimiser, from a file."""

import pytest
import torch

import depthsep
from study.config.files import parse_config
from study.planning.plan import make_plan
from tests.helpers import TINY
from tests.trainables.optimizers.test_catalogue import BLOCK, GRID, ROWS, assert_same, objective
from tests.trainables.test_loop import assert_a_pause_changes_nothing, grid_spec, results
from trainables import trust
from trainables.config.flat import budgeted_run
from trainables.config.isolation import Origin, call
from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Member
from trainables.errors import FolderError, InputError
from trainables.models.networks import random_network
from trainables.optimizers.custom import CustomOptimizer

CODE = """
import torch

def sgd(parameters, lr, weight_decay):
    return torch.optim.SGD(parameters, lr, momentum=0.9, weight_decay=weight_decay)

def lbfgs(parameters, lr, weight_decay):
    return torch.optim.LBFGS(parameters, lr, max_iter=3, line_search_fn="strong_wolfe")

def slow_biases(parameters, lr, weight_decay):
    matrices, biases = ([each for each in parameters if each.ndim == n] for n in (2, 1))
    return torch.optim.Adam([{"params": matrices}, {"params": biases, "lr": lr / 10}], lr)

class Counting(torch.optim.Optimizer):
    def __init__(self, parameters, lr, weight_decay):
        super().__init__(parameters, {"lr": lr, "count": 0})

    def step(self):
        for group in self.param_groups:
            group["count"] += 1
            for each in group["params"]:
                each.data -= group["lr"] * each.grad / group["count"]

class Ahead(torch.optim.Optimizer):
    def __init__(self, parameters, lr, weight_decay):
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure=None):
        for _ in range(2):
            for each in self.param_groups[0]["params"]:
                each.data -= self.param_groups[0]["lr"] * each.grad
            closure()

def nothing(parameters, lr, weight_decay):
    pass

def no_decay(parameters, lr):
    pass

def only_one(parameters, lr, weight_decay):
    return torch.optim.SGD(parameters[:1], lr)

def sparse(parameters, lr, weight_decay):
    return torch.optim.SparseAdam(parameters, lr)
"""
RUN = {"task": "smooth_regression", "hidden_layers": 1, "budget": 200}
PATH = {"task": "sawtooth", "d": 2, "samples": 50, "hidden_layers": 1, "lam": 0.01, "width": 4}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "own.py").write_text(CODE)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("function", ["lbfgs", "slow_biases", "Counting", "Ahead"])
def test_it_takes_the_steps_of_a_plain_loop_with_a_schedule(function):
    own = CustomOptimizer(function=f"own.py:{function}", code=CODE, lr=0.1)
    engine = AutogradEngine(Member(random_network([3, 6, 1], 0), ROWS, own, penalty=0.03))
    engine.steps([[0.1 / 2**step] for step in range(4)], [[None]] * 4)

    network, names = random_network([3, 6, 1], 0), {}
    exec(CODE, names)
    plain = names[function]([*network.parameters()], lr=0.1, weight_decay=0)
    schedule = torch.optim.lr_scheduler.ExponentialLR(plain, 0.5)

    @torch.enable_grad()
    def closure():
        plain.zero_grad()
        value = objective(network, 0.03)
        value.backward()
        return value.detach()

    for _ in range(4):
        closure()
        plain.step(*[] if function == "Counting" else [closure])
        schedule.step()
    assert_same(engine.networks()[0], network)


@pytest.mark.parametrize("function", ["lbfgs", "slow_biases", "Counting"])
def test_it_continues_from_a_checkpoint(function):
    own = {"optimizer": f"own.py:{function}", "optimizer_code": CODE}
    spec = grid_spec("autograd", **own, lr=0.01, max_epochs=6)
    assert_a_pause_changes_nothing(lambda: results([spec]), [2])


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize("config", [RUN | TINY | {"weight_decay": 0.5}, PATH | {"steps": 20}])
def test_a_flat_config_trains_as_the_built_in_twin_does(config):
    config = config | {"lr": 0.02, "engine": "autograd"}
    own, twin = (depthsep.train(config | {"optimizer": name}) for name in ("own.py:sgd", "sgd"))
    torch.testing.assert_close(own.network.state_dict(), twin.network.state_dict(), atol=0, rtol=0)
    assert own.row["optimizer"] == "own.py:sgd"


def test_its_text_is_part_of_the_key_and_its_folder_is_not(folder):
    def key(name):
        return budgeted_run(RUN | {"optimizer": name}, Origin(isolated=False), "cpu").job.key

    first = key("own.py:sgd")
    assert key(f"{folder}/own.py:sgd") == first
    (folder / "own.py").write_text(CODE.replace("0.9", "0.8"))
    assert key("own.py:sgd") != first


@pytest.mark.usefixtures("folder")
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"optimizer": "other.py:sgd"}, "no file"),
        ({"optimizer": "own.py:absent"}, "AttributeError"),
        ({"optimizer": "own.py:nothing"}, "NoneType"),
        ({"optimizer": "own.py:no_decay"}, "weight_decay"),
        ({"optimizer": "own.py:only_one"}, "all parameters"),
        ({"optimizer": "own.py:sparse"}, "dense gradients"),
        ({"optimizer": "own.py:sgd", "init": "mup"}, "mup"),
    ],
)
def test_what_cannot_train_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        depthsep.train(RUN | changes)


@pytest.mark.slow
@pytest.mark.isolated
def test_a_study_checks_it_in_another_process(folder):
    (folder / "own.py").write_text("import os\nos._exit(3)")
    config = parse_config({"separation": BLOCK | {"training": {"optimizer": "own.py:sgd"}}})
    with pytest.raises(InputError, match=r"own\.py:sgd.*exit status 3"):
        make_plan(config, folder, "cpu")


def test_both_studies_show_its_name_and_run_it_again_only_on_trust(folder, monkeypatch):
    checks = []
    monkeypatch.setattr(Origin, "check", lambda _, check, code: checks.append(call(check)))
    grid = GRID | {"training": TINY | {"optimizer": ["adamw", "own.py:sgd"], "average": 0.5}}
    training = {"optimizer": "own.py:sgd", "steps": 5, "width": 4, "average": 0.5}
    config = {"grid": grid, "separation": BLOCK | {"lambdas": [0.1, 1], "training": training}}
    found = depthsep.run(config, folder / "out", executor="process", report=False)
    assert len(checks) == 1
    engines = dict(zip(found.runs.optimizer, found.runs.engine, strict=True))
    assert engines == {"adamw": "tuned", "own.py:sgd": "autograd"}
    assert set(found.path.optimizer) == {"own.py:sgd"}
    for table in (found.runs, found.path):
        assert (set(table.status), set(table.average)) == ({"ok"}, {0.5})
        assert "import torch" not in table.to_csv()

    monkeypatch.setattr("depthsep.networks.read_weights", lambda *_: None)
    keys = found.runs.query("engine == 'autograd'").key.item(), found.path.key[0]
    depthsep.network(found, keys[0])
    monkeypatch.setattr(trust, "_ours", set())  # as in another process
    for key in keys:
        with pytest.raises(FolderError, match=r"own\.py:sgd"):
            depthsep.network(found, key)
        depthsep.network(found, key, trust=True)
