"""A user's trial, without Ray. own_tuners.py runs it in real Tuners."""

import json

import pytest

from tests.helpers import TINY
from trainables.config.flat import budgeted_run, penalised_run
from trainables.config.isolation import Origin
from trainables.errors import InputError
from trainables.trials import OwnTrial

DROPOUT = """
from torch import nn

def model(inputs, outputs, hidden_layers, width):
    return nn.Sequential(nn.Linear(inputs, width), nn.Dropout(), nn.Linear(width, outputs))
"""
BUDGETED = {"task": "smooth_regression", "budget": 200, "hidden_layers": 2, **TINY}
PENALISED = {"task": "sawtooth", "d": 2, "samples": 60, "hidden_layers": 1, "lam": 1e-3}
PENALISED |= {"steps": 25, "batch_size": 32, "width": 16}


@pytest.fixture
def trial(tmp_path):
    (tmp_path / "own.py").write_text(DROPOUT)

    def begin(config):
        read = penalised_run if "lam" in config else budgeted_run
        return OwnTrial(config, read(config, Origin(tmp_path, isolated=False), "cpu"))

    return begin


def to_the_end(trial):
    reports = [trial.step()]
    while not reports[-1].get("done"):
        reports.append(trial.step())
    return reports


def timeless(report):
    return {k: v for k, v in report.items() if "seconds" not in k and k != "record"}


@pytest.mark.parametrize(
    "config",
    [
        BUDGETED | {"batch_size": 16},
        BUDGETED | {"model": "own.py:model"},
        BUDGETED | {"engine": "stacked"},
        PENALISED | {"restarts": 1},
        PENALISED | {"steps": 1500, "prune": True, "lam": 0.03},
    ],
)
def test_a_run_that_is_restored_now_and_then_equals_an_unbroken_one(trial, tmp_path, config):
    expected, running, reports = to_the_end(trial(config)), trial(config), []
    for number in range(len(expected)):
        reports.append(running.step())
        if number % (len(expected) // 4) == 0:
            running.save(tmp_path)
            running = trial(config)
            running.load(tmp_path)
    assert [*map(timeless, reports)] == [*map(timeless, expected)]


@pytest.mark.parametrize(("epochs", "apart"), [(12, 1), (100, 1), (250, 3)])
def test_only_the_last_of_at_most_100_reports_has_a_test_score(trial, epochs, apart):
    *during, last = to_the_end(trial(BUDGETED | {"max_epochs": epochs, "patience": epochs}))
    assert [report["epoch"] for report in during] == [*range(apart, epochs, apart)]
    assert not any("test_score" in json.dumps(report) for report in during)
    assert (last["epoch"], last["status"]) == (epochs, "ok")
    assert last["test_score"] == json.loads(last["record"])["result"]["test_score"]


@pytest.mark.parametrize(
    ("config", "change"),
    [
        (BUDGETED, {"lr": 0.03}),
        (BUDGETED | {"engine": "autograd"}, {"weight_decay": 3}),
        (PENALISED, {"lam": 0.1}),
    ],
)
def test_a_checkpoint_takes_on_new_settings_and_says_so(trial, tmp_path, config, change):
    first, heir = trial(config), trial(config | change)
    first.step()
    first.save(tmp_path)
    heir.load(tmp_path)
    reports = to_the_end(heir)
    assert reports[0]["epoch"] == 2
    assert json.loads(reports[-1]["record"])["inherited"]
    others = (to_the_end(each)[-1]["val_loss"] for each in (first, trial(config | change)))
    assert reports[-1]["val_loss"] not in others
    with pytest.raises(InputError, match="another hidden_layers"):
        trial(config | {"hidden_layers": 3}).load(tmp_path)
