import json
import os

import pytest

import analysis
from analysis.store.writing import Store
from tests.helpers import ROOT, TINY, depthsep, records, run_plainly
from trainables.errors import InputError, StudyError

GRID = {
    "tasks": "smooth_regression",
    "hidden_layers": [1, 2],
    "budgets": 200,
    "seeds": [0, 1],
    "training": TINY,
}


def trained(folder, base=ROOT, **changes):
    return run_plainly({"grid": GRID | changes}, folder, base)


def test_only_new_runs_train_and_only_the_current_config_is_loaded(tmp_path):
    assert trained(tmp_path) == 4
    assert trained(tmp_path, hidden_layers=[2, 1], seeds=[1, 0]) == 0
    assert trained(tmp_path, seeds=[2, 1, 0]) == 2
    assert trained(tmp_path, training=TINY | {"lr": 0.5}) == 4
    assert analysis.load(tmp_path).runs["lr"].tolist() == [0.5] * 4
    assert trained(tmp_path) == 0


def test_more_lambda_trials_extend_the_search(tmp_path):
    block = {"dims": 2, "samples": 20, "seeds": 0, "hidden_layers": 2, "training": {"steps": 20}}
    for trials, new in ((5, 5), (7, 2), (6, 0)):
        assert run_plainly({"separation": block | {"lambda_trials": trials}}, tmp_path) == new


@pytest.mark.slow
def test_editing_a_custom_task_invalidates_its_results(tmp_path):
    code = (ROOT / "examples/my_tasks.py").read_text()
    for text, new in ((code, 4), (code, 0), (code.replace("0.5", "0.6"), 4)):
        (tmp_path / "mine.py").write_text(text)
        assert trained(tmp_path / "out", tmp_path, tasks="mine.py:make") == new
    (tmp_path / "mine.py").write_text(code.replace(", generator=generator", ""))
    with pytest.raises(InputError, match="Draw all random numbers from `generator`"):
        trained(tmp_path / "out", tmp_path, tasks="mine.py:make")


@pytest.mark.parametrize(
    "damage",
    [
        lambda b: b[:40],
        lambda b: b"",
        lambda b: b"[]",
        lambda b: b"\xff\0" * 9,
        lambda b: b.replace(b'"epochs": 12', b'"epochs": 13'),
    ],
)
def test_a_damaged_record_is_named_and_run_again(tmp_path, damage, caplog):
    trained(tmp_path)
    path = min((tmp_path / "runs").iterdir())
    path.write_bytes(damage(path.read_bytes()))
    assert trained(tmp_path) == 1
    assert f"{path} is damaged" in caplog.text


@pytest.mark.parametrize("suffix", [".json", ".safetensors"])
def test_a_disk_that_fills_while_a_run_is_stored_leaves_no_torn_file(tmp_path, monkeypatch, suffix):
    trained(tmp_path)
    before, real_fsync, torn = records(tmp_path), os.fsync, []

    def full_for_records(descriptor):
        torn.extend((tmp_path / "runs").glob(f".*{suffix}.partial"))
        if torn:
            raise OSError(28, "No space left on device")
        real_fsync(descriptor)

    config = {"grid": GRID | {"seeds": [0, 1, 5]}, "keep_weights": suffix == ".safetensors"}
    with monkeypatch.context() as patched, pytest.raises(StudyError, match="No space"):
        patched.setattr(os, "fsync", full_for_records)
        patched.setattr("analysis.store.writing._WORTH_A_SYNC", 0)
        run_plainly(config, tmp_path)
    assert len(torn) == 1
    assert not [*tmp_path.rglob("*.partial")]
    assert records(tmp_path) == before
    assert analysis.load(tmp_path).missing["reason"].tolist() == ["not run"] * 2
    assert trained(tmp_path, seeds=[0, 1, 5]) == 2


def test_a_busy_or_newer_folder_is_refused_untouched(tmp_path):
    trained(tmp_path)
    arguments, before = ("--preset", "smoke", "--out", tmp_path), records(tmp_path)
    with Store(tmp_path).locked():
        assert "Another depthsep" in depthsep(*arguments, status=2)[1]
    (tmp_path / "manifest.json").write_text(newer := json.dumps({"format_version": 99}))
    assert "format version 99" in depthsep(*arguments, status=2)[1]
    assert (records(tmp_path), (tmp_path / "manifest.json").read_text()) == (before, newer)


def test_a_custom_task_may_take_any_parameters(tmp_path):
    code = "def make(rows, generator, **more):\n    x = [[i] for i in range(rows)]\n"
    (tmp_path / "mine.py").write_text(code + "    return x, [i / more['a'] for i in range(rows)]")
    trained(tmp_path / "out", tmp_path, tasks={"name": "mine.py:make", "a": "2K"})
    runs = analysis.load(tmp_path / "out").runs
    assert (set(runs["task"]), set(runs["status"])) == ({"mine.py:make(a=2000)"}, {"ok"})


def test_a_run_that_is_asked_for_twice_is_not_counted_as_stored(tmp_path, caplog):
    with caplog.at_level("INFO", "depthsep"):
        trained(tmp_path, variants={"one": {}, "same": {}})
    assert "4 runs: 4 trained, 0 already stored" in caplog.text
