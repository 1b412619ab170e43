"""A path that cannot be followed is refused in one line, wherever it is given."""

import shutil

import pytest

import depthsep
from analysis.paths import user_path
from tests.helpers import ROOT
from tests.helpers import depthsep as command

CAUSES = {"loop": "loop of links", "~no-such-user/x": "no home folder"}
COMMANDS = [
    "run {}",
    "run --preset smoke --out {}",
    "run --preset smoke --dry-run --out {}/below",
    "report {}",
    "report study --out {}",
    "pick {} --max-params 99",
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "loop").symlink_to("back")
    (tmp_path / "back").symlink_to("loop")
    shutil.copytree(ROOT / "tests/fixtures/results_v1", tmp_path / "study")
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
