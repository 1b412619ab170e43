"""A report replaces only what it wrote."""

import json
import os
import shutil

import pytest

import depthsep
from analysis.report import ownership
from analysis.report.writing import write_report
from analysis.store.writing import Store
from tests.helpers import TINY, contents, records, run_plainly
from tests.helpers import depthsep as command

pytestmark = pytest.mark.usefixtures("unrendered")

THEORY = {"theory": {"dims": 2}}
GRID = {"grid": {"tasks": "ball", "hidden_layers": 1, "budgets": 50, "seeds": 0, "training": TINY}}


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture(scope="module")
def first_report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reported")
    depthsep.run(THEORY, folder)
    return folder


@pytest.fixture
def folder(first_report, tmp_path):
    """A study with its report."""
    return shutil.copytree(first_report, tmp_path / "out")


@pytest.mark.parametrize("name", ["report.md", "tables/cost_bounds.tex"])
def test_a_file_that_was_edited_stops_the_report(folder, name):
    mine, before = put(folder / name), contents(folder)
    with pytest.raises(depthsep.FolderError, match=name):
        depthsep.run(THEORY, folder)
    assert mine.read_text() == "mine"
    assert contents(folder).keys() == before.keys()


def test_a_file_that_was_added_stops_the_report_until_it_is_moved(tmp_path):
    mine = put(tmp_path / "figures/cost_bounds.pdf")
    with pytest.raises(depthsep.FolderError, match=r"figures/cost_bounds\.pdf"):
        depthsep.run(THEORY, tmp_path)
    stored = records(tmp_path)
    assert mine.read_text() == "mine"
    mine.unlink()
    depthsep.run(THEORY, tmp_path)
    assert mine.exists()
    assert records(tmp_path) == stored != {}


def test_a_report_into_another_folder_spares_a_users_table_there(folder, tmp_path):
    out = tmp_path / "joint"
    put(out / "tables/cost_bounds.csv")
    before = contents(out)
    assert "tables/cost_bounds.csv" in command("report", folder, "--out", out, status=2)[1]
    assert {name: data for name, data in contents(out).items() if name.name != ".lock"} == before


def test_a_new_study_removes_no_edited_file_and_none_outside_the_folder(folder, tmp_path):
    mine = put(folder / "tables/cost_bounds.tex")
    outside = shutil.copy(folder / "tables/cost_bounds.csv", tmp_path / "copy.csv")
    record = json.loads((folder / "written.json").read_text())
    for name in ("../copy.csv", str(outside)):
        record["checksums"][name] = record["checksums"]["tables/cost_bounds.csv"]
    put(folder / "written.json", json.dumps(record))
    depthsep.run(GRID, folder)
    assert [*folder.glob("*/cost_bounds.*")] == [mine]
    assert outside.exists()


@pytest.mark.parametrize("with_listing", [False, True])
def test_a_report_of_an_older_release_is_kept_and_replaced(folder, with_listing):
    (folder / "written.json").unlink()
    if with_listing:
        paths = [*folder.glob("tables/*"), *folder.glob("figures/*")]
        put(folder / ".written", "\n".join(p.relative_to(folder).as_posix() for p in paths))
    put(folder / "tables/cost_bounds.tex", "edited")
    mine = put(folder / "tables/mine.csv")
    depthsep.run(GRID, folder)
    if with_listing:  # which must not be taken for an older report's again
        write_report(folder)
    assert [path.name for path in folder.glob("earlier/reports/*")] == ["1"]
    assert (folder / "earlier/reports/1/tables/cost_bounds.tex").read_text() == "edited"
    assert not [*folder.glob("*/cost_bounds.*")]
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("files_written", [0, 3])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_in_mid_report_leaves_a_folder_that_reports(folder, files_written):
    run_plainly(GRID, folder)
    write, allowed = ownership.write_atomically, [True] * files_written
    if not (child := os.fork()):
        try:
            ownership.write_atomically = lambda *given: (
                write(*given) if allowed and allowed.pop() else os._exit(9)
            )
            write_report(folder)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    depthsep.run({"theory": {"dims": 3}}, folder)
    assert not (folder / "figures/score_by_depth.png").exists()
    assert [path.name for path in folder.glob(".*")] == [".lock"]


def test_report_takes_the_lock_of_the_folder_that_it_writes(tmp_path):
    study, other = tmp_path / "study", tmp_path / "other"
    run_plainly(THEORY, study)
    with Store(study).locked():
        assert "Another depthsep" in command("report", study, status=2)[1]
        with Store(other).locked():
            assert "Another depthsep" in command("report", study, "--out", other, status=2)[1]
        assert not [*tmp_path.glob("*/report.*")]
        for _ in range(2):  # the second replaces the first
            command("report", study, "--out", other)
    assert (other / "report.html").exists()
