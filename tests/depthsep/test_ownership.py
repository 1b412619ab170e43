"""A report replaces only what it wrote."""

import json
import os
import shutil

import pytest

import depthsep
from analysis.report import ownership
from analysis.report.writing import write_report
from analysis.store.writing import Store
from tests.helpers import ROOT, TINY, contents, records, run_plainly
from tests.helpers import depthsep as command

pytestmark = pytest.mark.usefixtures("unrendered")

THEORY = {"theory": {"dims": 2}}
GRID = {"grid": {"tasks": "ball", "hidden_layers": 1, "budgets": 50, "seeds": 0, "training": TINY}}


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("joint", [False, True])
def test_a_users_table_of_least_errors_stays(tmp_path, joint):
    folder = shutil.copytree(ROOT / "tests/fixtures/results_v3", tmp_path / "study")
    out = tmp_path / "joint" if joint else folder
    put(out / "tables/least_errors.csv")
    before = contents(out)
    assert "tables/least_errors.csv" in command("report", folder, "--out", out, status=2)[1]
    assert {name: data for name, data in contents(out).items() if name.name != ".lock"} == before


@pytest.mark.parametrize("name", ["report.md", "tables/cost_bounds.tex", "figures/cost_bounds.pdf"])
@pytest.mark.parametrize("edited", [False, True])
def test_a_file_that_was_added_or_edited_stops_the_report(tmp_path, name, edited):
    depthsep.run(THEORY, tmp_path, report=edited)
    mine, stored = put(tmp_path / name), records(tmp_path)
    before = contents(tmp_path)
    with pytest.raises(depthsep.FolderError, match=name):
        depthsep.run(THEORY, tmp_path)
    assert mine.read_text() == "mine"
    assert contents(tmp_path).keys() == before.keys()
    mine.unlink()
    depthsep.run(THEORY, tmp_path)
    assert mine.exists()
    assert records(tmp_path) == stored


def test_a_new_study_removes_no_edited_file_and_none_outside_the_folder(tmp_path):
    folder = tmp_path / "out"
    depthsep.run(THEORY, folder)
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
def test_a_report_of_an_older_release_is_kept_and_replaced(tmp_path, with_listing):
    depthsep.run(THEORY, tmp_path)
    (tmp_path / "written.json").unlink()
    if with_listing:
        paths = [*tmp_path.glob("tables/*"), *tmp_path.glob("figures/*")]
        put(tmp_path / ".written", "\n".join(p.relative_to(tmp_path).as_posix() for p in paths))
    put(tmp_path / "tables/cost_bounds.tex", "edited")
    mine = put(tmp_path / "tables/mine.csv")
    for _ in range(2):
        depthsep.run(GRID, tmp_path)
    assert [path.name for path in tmp_path.glob("earlier/reports/*")] == ["1"]
    assert (tmp_path / "earlier/reports/1/tables/cost_bounds.tex").read_text() == "edited"
    assert not [*tmp_path.glob("*/cost_bounds.*")]
    assert mine.read_text() == "mine"


@pytest.mark.parametrize("files_written", [0, 3])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_in_mid_report_leaves_a_folder_that_reports(tmp_path, files_written):
    depthsep.run(THEORY, tmp_path)
    run_plainly(GRID, tmp_path)
    write, allowed = ownership.write_atomically, [True] * files_written
    if not (child := os.fork()):
        try:
            ownership.write_atomically = lambda *given: (
                write(*given) if allowed and allowed.pop() else os._exit(9)
            )
            write_report(tmp_path)
        finally:
            os._exit(0)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 9
    depthsep.run({"theory": {"dims": 3}}, tmp_path)
    assert not (tmp_path / "figures/score_by_depth.png").exists()
    assert [path.name for path in tmp_path.glob(".*")] == [".lock"]


def test_report_takes_the_lock_of_the_folder_that_it_writes(tmp_path):
    study, other = tmp_path / "study", tmp_path / "other"
    run_plainly(THEORY, study)
    with Store(study).locked():
        assert "Another depthsep" in command("report", study, status=2)[1]
        with Store(other).locked():
            assert "Another depthsep" in command("report", study, "--out", other, status=2)[1]
        assert not [*tmp_path.glob("*/report.*")]
        command("report", study, "--out", other)
    assert (other / "report.html").exists()
