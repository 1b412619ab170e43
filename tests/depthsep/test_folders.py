"""Nothing of the user's is lost, and damage is named."""

import json
import os
import shutil
import socket

import pytest
from ruamel.yaml import YAML

import depthsep
from analysis.report.writing import write_report
from analysis.store.files import MODEL_FILES, read_manifest
from analysis.store.index import read_index
from depthsep.fitting.picking import pick
from tests.helpers import ROOT, TINY, contents, run_plainly
from tests.helpers import depthsep as command

GRID = {"tasks": "smooth_regression", "hidden_layers": 1, "budgets": 50, "training": TINY}
FIXTURES = ROOT / "tests/fixtures"
TABLE = "x,y\n" + "".join(f"{i / 7},{(i / 7) ** 2}\n" for i in range(60))


@pytest.mark.parametrize(
    "name",
    [
        "report.md",
        "grid.csv",
        "manifest.json",
        "index.jsonl",
        ".lock",
        "runs",
        "earlier",
        "tables",
    ],
)
def test_a_folder_that_is_not_ours_is_refused_if_a_file_would_be_replaced(tmp_path, name):
    (tmp_path / name).write_text('{"mine": true}')
    before = contents(tmp_path)
    with pytest.raises(depthsep.FolderError, match=f"holds {name}, which depthsep did not write"):
        run_plainly({"grid": GRID}, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.slow
@pytest.mark.usefixtures("unrendered")
def test_other_files_may_share_the_folder(tmp_path):
    for name in ("notes.txt", "data.json", "figures/mine.png", "runs/.mine.partial"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    for d in (2, 3):
        depthsep.run({"theory": {"dims": d}}, tmp_path)
    assert contents(tmp_path).items() >= before.items()


@pytest.mark.parametrize("ours", [False, True])
def test_fit_replaces_neither_its_input_nor_a_model_that_is_not_ours(tmp_path, ours):
    if ours:
        run_plainly({"grid": GRID}, tmp_path)
    for table, other, message in (("grid.csv", "x", "grid.csv"), ("t.csv", "model.json", "model")):
        (tmp_path / table).write_text(TABLE)
        (tmp_path / other).write_text("mine")
        before = contents(tmp_path)
        arguments = ("fit", tmp_path / table, "--target", "y", "--out", tmp_path)
        assert message in command(*arguments, status=2)[1]
        assert contents(tmp_path) == before


def test_a_refused_study_changes_nothing(tmp_path):
    run_plainly({"grid": GRID}, tmp_path)
    before = contents(tmp_path)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(depthsep.InputError, match="cannot reach"):
            depthsep.run("smoke", tmp_path, address=address)
    assert contents(tmp_path) == before


def test_an_earlier_study_is_kept_named_and_can_be_had_again(tmp_path, caplog):
    run_plainly({"grid": GRID | {"seeds": 0}}, tmp_path)
    for _ in range(2):
        run_plainly({"grid": GRID | {"seeds": [0, 1]}}, tmp_path)
    assert caplog.text == ""  # nothing left the tables
    earlier = depthsep.load(tmp_path).runs
    run_plainly({"grid": GRID | {"seeds": 5}}, tmp_path)
    assert "no longer list 2 earlier runs" in caplog.text
    assert str(tmp_path / "earlier" / "2") in caplog.text
    assert sorted(path.name for path in tmp_path.glob("earlier/*")) == ["1", "2"]
    kept = depthsep.load(tmp_path / "earlier/2")
    assert kept.runs.equals(earlier)
    assert depthsep.network(kept, kept.runs["key"][0])[0].in_features == 8
    assert run_plainly(YAML(typ="safe").load(tmp_path / "earlier/2/config.yaml"), tmp_path) == 0
    assert depthsep.load(tmp_path).runs.equals(earlier)


def test_a_study_moves_a_fitted_model_aside_whole(tmp_path, caplog):
    folder = shutil.copytree(FIXTURES / "model_v1", tmp_path / "out")
    run_plainly({"grid": GRID}, folder)
    assert not any((folder / name).exists() for name in MODEL_FILES)
    assert contents(folder / "earlier/1") == contents(FIXTURES / "model_v1")
    assert f"has moved to {folder / 'earlier/1'}" in caplog.text


def without(field):
    def damage(text):
        first, newline, rest = text.partition("\n") if text.startswith('{"') else (text, "", "")
        return (
            json.dumps({k: v for k, v in json.loads(first).items() if k != field}) + newline + rest
        )

    return damage


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    run_plainly({"grid": GRID}, folder)
    return folder


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("index.jsonl", lambda text: "", "truncated: it lists 0 runs"),
        ("index.jsonl", lambda text: text[:-20], "truncated"),
        ("index.jsonl", lambda text: text.partition("\n")[2], "truncated"),
        ("index.jsonl", lambda text: "[]\n" + text, "line 1 names no table"),
        ("index.jsonl", lambda text: "\0\n" + text, "line 1 is not JSON"),
        ("index.jsonl", without("key"), "line 1 lacks key"),
        ("index.jsonl", without("budget"), "line 1 lacks budget"),
        ("index.jsonl", lambda text: text.replace('"seed": 0', '"seed": "x"'), "wrong value"),
        ("manifest.json", without("config"), "lacks config"),
        ("manifest.json", without("hardware"), "lacks hardware"),
        ("manifest.json", lambda text: text[:50], "damaged"),
    ],
)
def test_damage_is_named_and_running_again_mends_it(finished, tmp_path, name, damage, message):
    folder = shutil.copytree(finished, tmp_path / "out")
    (folder / name).write_text(damage((folder / name).read_text()))
    with pytest.raises(depthsep.FolderError, match=message):
        depthsep.load(folder)
    assert run_plainly({"grid": GRID}, folder) == 0
    assert read_index(folder) == read_index(finished)
    assert read_manifest(folder)["config"] == read_manifest(finished)["config"]


def test_a_lost_line_is_noticed_in_format_1_whose_manifest_does_not_count_them(tmp_path):
    folder = shutil.copytree(FIXTURES / "results_v1", tmp_path / "out")
    before, index = depthsep.load(folder), folder / "index.jsonl"
    index.write_text(index.read_text().partition("\n")[2])
    with pytest.raises(depthsep.FolderError, match="truncated"):
        depthsep.load(folder)
    grid = before.manifests[0]["config"]["grid"] | {"tune": None}
    assert run_plainly({"grid": grid}, folder) == 0
    untuned = before.runs.query("settings != 'tuned'")
    assert set(depthsep.load(folder).runs["key"]) == set(untuned["key"])


@pytest.mark.usefixtures("unrendered")
def test_a_folder_that_lost_its_manifest_and_its_index_is_rebuilt(tmp_path):
    depthsep.run({"grid": GRID}, tmp_path)
    for name in ("manifest.json", "index.jsonl"):
        (tmp_path / name).unlink()
    assert run_plainly({"grid": GRID}, tmp_path) == 0
    assert len(depthsep.load(tmp_path).runs) == 3


@pytest.mark.usefixtures("unrendered")
def test_a_report_neither_follows_a_link_nor_leaves_half_a_file(tmp_path, monkeypatch):
    folder, mine = tmp_path / "out", tmp_path / "mine.csv"
    depthsep.run({"theory": {"dims": 2}}, folder)
    link = folder / "tables/cost_bounds.csv"
    link.rename(mine)
    link.symlink_to(mine)
    first = mine.read_bytes()
    depthsep.run({"theory": {"dims": 3}}, folder)
    assert mine.read_bytes() == first != link.read_bytes()

    def full_for_the_page(_):
        if [*folder.rglob(".report.html.partial")]:
            raise OSError(28, "No space left on device")

    before = contents(folder)
    monkeypatch.setattr(os, "fsync", full_for_the_page)
    with pytest.raises(OSError, match="No space"):
        write_report(folder)
    assert contents(folder) == before


@pytest.mark.usefixtures("unrendered")
def test_a_report_spares_a_linked_folder_of_the_users_own_figures(tmp_path):
    folder, mine = tmp_path / "out", tmp_path / "paper/cost_bounds.png"
    run_plainly({"theory": {"dims": 2}}, folder)
    mine.parent.mkdir()
    mine.write_text("mine")
    (folder / "figures").symlink_to(mine.parent)
    with pytest.raises(depthsep.FolderError, match=r"figures/cost_bounds\.png"):
        write_report(folder)
    mine.unlink()
    for _ in range(2):
        write_report(folder)
    assert mine.read_bytes().startswith(b"\x89PNG")


@pytest.mark.usefixtures("unrendered")
@pytest.mark.parametrize("damaged", ["index.jsonl", "data.json"])
def test_a_refused_pick_leaves_the_model_as_it_was(tmp_path, damaged):
    folder = shutil.copytree(FIXTURES / "release_1_1/fit", tmp_path / "fit")
    pick(folder, 10**6, hidden_layers=1)
    (folder / damaged).write_text("[")
    before = contents(folder)
    with pytest.raises(depthsep.FolderError, match=damaged):
        pick(folder, 10**6, hidden_layers=2)
    assert contents(folder) == before
