"""A folder's model stays in use until `fit` has a new one."""

import shutil
from unittest.mock import Mock

import pandas as pd
import pytest

import depthsep
from analysis.store.files import MODEL_FILES
from tests.helpers import ROOT, contents
from tests.helpers import depthsep as command

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("least_search", "no_boosting", "no_report", "unrendered"),
]

ROWS = pd.DataFrame({"x": [(i * 37 % 60) / 7 for i in range(60)]}).eval("y = x ** 2")


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/release_1_1/fit", tmp_path / "fit")


def fit(folder, **options):
    return depthsep.fit(ROWS, "y", folder, max_params=20, quick=True, executor="process", **options)


def model_files(folder):
    return [(folder / name).read_bytes() for name in MODEL_FILES]


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ("study.execution.run_queue.RunQueue.complete", KeyboardInterrupt),
        ("depthsep.fitting.saving.save_model", depthsep.StudyError),  # the other files are written
    ],
)
def test_a_fit_that_stops_leaves_the_model_in_use(folder, monkeypatch, step, error):
    before = contents(folder)
    monkeypatch.setattr(step, Mock(side_effect=error))
    with pytest.raises(error):
        fit(folder)
    assert contents(folder).items() >= before.items()
    assert not (folder / "earlier").exists()
    assert (
        "1 hidden layer" in command("pick", folder, "--max-params", "1M", "--hidden-layers", 1)[0]
    )


def test_the_old_model_is_whole_during_a_fit_and_kept_after_it(folder):
    before, keys, seen = model_files(folder), set(depthsep.load(folder).runs["key"]), []

    def look(_):
        seen.append((model_files(folder), set(depthsep.load(folder).runs["key"])))

    model = fit(folder, on_progress=look)
    assert seen[0] == seen[-1] == (before, keys)
    assert model.encoder.target == "y"
    assert not keys & set(depthsep.load(folder).runs["key"])
    fit(folder)  # the same model again needs no second copy
    assert [path.name for path in folder.glob("earlier/*")] == ["1"]
    assert model_files(folder / "earlier/1") == before
    assert set(depthsep.load(folder / "earlier/1").runs["key"]) == keys
