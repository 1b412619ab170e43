"""A key names a computation: it stays while today's code computes the same, and only then."""

import json
import shutil

import pytest

from analysis.store.facts import facts
from analysis.store.files import read_record
from tests.helpers import ROOT, run_plainly
from trainables.settings import Training
from trainables.specs import GridSpec, read_spec

RECORDS = sorted(ROOT.glob("tests/fixtures/results_v*/runs/*.json"))


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.stem)
def test_a_released_key_holds_unless_its_algorithm_was_replaced(path):
    stored = read_record(path.parent.parent, path.stem)["spec"]
    replaced = stored["kind"] in ("theory", "certificate") or "gap" in stored.get("method", {})
    is_older = path.parents[1].name != "results_v4"  # release 1.3 has today's algorithms
    assert (read_spec(stored).key != path.stem) == (replaced and is_older)


def test_a_later_setting_changes_a_key_only_when_it_is_used():
    class LaterTraining(Training):
        momentum: float = 0.0

    class LaterSpec(GridSpec):
        training: LaterTraining
        activation: str = "relu"

    stored = json.loads(RECORDS[0].read_text())["spec"]
    assert LaterSpec(**stored).key == LaterSpec(**stored, activation="relu").key == RECORDS[0].stem
    with_momentum = stored | {"training": stored["training"] | {"momentum": 0.9}}
    changed = {LaterSpec(**stored, activation="tanh").key, LaterSpec(**with_momentum).key}
    assert len(changed - {RECORDS[0].stem}) == 2


@pytest.mark.parametrize(("version", "sgd_runs"), [(1, 0), (2, 2)])
def test_a_released_grid_trains_again_only_where_a_default_changed(tmp_path, version, sgd_runs):
    folder = shutil.copytree(ROOT / f"tests/fixtures/results_v{version}", tmp_path / "results")
    config = json.loads((folder / "manifest.json").read_text())["config"]
    by_trials = 2 * (2 + 1)  # each of two cells has two trials and a scored run
    assert run_plainly({"grid": config["grid"]}, folder) == sgd_runs + by_trials


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.stem)
def test_a_setting_that_a_record_leaves_out_has_its_default_as_its_column(path):
    stored = read_record(path.parent.parent, path.stem)["spec"]
    spec, columns = read_spec(stored), facts(stored)
    settings = dict(spec)
    for part in ("model", "method", "training"):
        settings |= dict(settings.pop(part, {}))
    if settings.get("optimizer") != "sgd":
        settings.pop("momentum", None)
    shared = settings.keys() & columns.keys()
    assert {name: columns[name] for name in shared} == {name: settings[name] for name in shared}
