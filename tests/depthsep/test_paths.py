"""A path that cannot be followed is refused in one line, wherever it is given."""

import shutil

import pytest

import depthsep
from tests.helpers import ROOT
from tests.helpers import depthsep as command
from trainables.paths import user_path

CAUSES = {"loop": "loop of links", "~no-such-user/x": "no home folder"}
COMMANDS = [
    "run {}",
    "run --preset smoke --out {}",
    "run --preset smoke --dry-run --out {}/below",
    "report {}",
    "report study --out {}",
    "pick {} --max-params 99",
    "fit {} --target y",
    "fit rows.csv --target y --out {}",
    "fit rows.csv --target y --test {}",
    "predict {} rows.csv --out p.csv",
    "predict model {} --out p.csv",
    "predict model rows.csv --out {}",
    "export {} --format c --out m.h",
    "export model --format c --out {}",
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "loop").symlink_to("back")
    (tmp_path / "back").symlink_to("loop")
    shutil.copytree(ROOT / "tests/fixtures/results_v1", tmp_path / "study")
    shutil.copytree(ROOT / "tests/fixtures/model_v3", tmp_path / "model")
    (tmp_path / "rows.csv").write_text("x,y\n" + "".join(f"{i / 7},{i % 9}\n" for i in range(60)))
    return tmp_path


@pytest.mark.parametrize("path", CAUSES)
@pytest.mark.parametrize("line", COMMANDS)
def test_a_command_names_the_cause(folder, line, path):
    (said,) = command(*line.format(path).split(), status=2, cwd=folder)[1].splitlines()
    assert CAUSES[path] in said


@pytest.mark.parametrize("path", [*CAUSES, "absent/../loop/x", "a\0b", "x" * 5000, 5])
def test_python_gets_our_own_error(folder, monkeypatch, path):
    monkeypatch.chdir(folder)
    with pytest.raises(depthsep.FolderError):
        depthsep.run("smoke", path)


def test_a_sound_path_starts_at_home_or_at_its_base(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "link").symlink_to("not yet")
    assert user_path("~/a", tmp_path) == tmp_path / "home/a"
    assert user_path("link", tmp_path) == tmp_path / "link"


@pytest.mark.parametrize("path", CAUSES)
def test_paths_in_a_config_and_the_data_folder(folder, monkeypatch, path):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("DEPTHSEP_DATA", path)
    grids = [
        {"tasks": f"{path}/task.py:make"},
        {"tasks": "ball", "model": f"{path}/model.py:make"},
        {"tasks": {"name": f"{path}/rows.csv", "target": "y"}},
        {"tasks": {"name": f"{path}/*.csv", "target": "y"}},
        {"tasks": {"name": "rows.csv", "target": "y", "test": path}},
        {"tasks": "suite:*"},
    ]
    for grid in grids:
        with pytest.raises(depthsep.InputError, match=CAUSES[path]):
            depthsep.run({"grid": grid}, "out")
