"""What a report must say of its inputs, and what it must keep to itself."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

import analysis
import depthsep
from analysis import formats
from analysis.labels import CLOSE, OPEN
from analysis.report.users_text import Cleaner
from analysis.report.writing import load_for_report, write_report
from analysis.store.files import checksum
from tests.helpers import ROOT, TINY, run_plainly
from tests.helpers import depthsep as command

pytestmark = pytest.mark.usefixtures("unrendered")

GRID = {"tasks": "sparse_parity", "hidden_layers": 1, "budgets": 200, "seeds": 0, "training": TINY}
BLOCK = {"samples": 40, "seeds": 0, "lambdas": 1e-3, "training": {"steps": 20, "width": 8}}
READING = {"notes": ["NOTED"], "actions": ["DONE <b>"], "warnings": ["DOUBTED"]}
MARKED = rf"x{OPEN}\write18{{y}}{CLOSE}"


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def pages(folder):
    return [(folder / name).read_text("utf-8") for name in ("report.html", "report.md")]


def derived_text(folder):
    files = [*folder.glob("report.*"), *folder.glob("tables/*"), *folder.glob("[gp]*.csv")]
    frames = [pd.read_parquet(path).to_csv() for path in folder.glob("*.parquet")]
    return "".join([*(path.read_text("utf-8") for path in files), *frames])


@pytest.fixture
def fitted(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/release_1_1/fit", tmp_path / "fit")


@pytest.mark.parametrize("setting", ["epsilon", "alpha", "theory"])
def test_a_joint_report_refuses_folders_that_judge_differently(tmp_path, setting):
    folders = [tmp_path / "a", tmp_path / "b"]
    values = (2, 3) if setting == "alpha" else (0.2, 0.3)
    for folder, value in zip(folders, values, strict=True):
        config = {"separation": BLOCK | {"dims": 2, setting: value}}
        run_plainly(
            {"theory": {"dims": 4, "epsilon": value}} if setting == "theory" else config, folder
        )
    with pytest.raises(depthsep.InputError, match=rf"{setting}.*{values[0]} and {values[1]}"):
        load_for_report(folders, tmp_path / "joint")
    assert not (tmp_path / "joint").exists()


def test_what_was_done_to_each_table_opens_a_joint_report(tmp_path):
    folders = [tmp_path / name for name in "abc"]
    run_plainly({"grid": GRID, "labels": {"sparse_parity": "LABEL"}}, folders[0])
    for folder in folders[1:]:
        edit_json(
            shutil.copytree(folders[0], folder) / "manifest.json", tables={"sparse_parity": READING}
        )
    (tmp_path / "joint").mkdir()
    said = " ".join(write_report(tmp_path / "joint", analysis.load(folders)))
    assert "DOUBTED" not in said
    for page in pages(tmp_path / "joint"):
        marks = ["LABEL: DONE", "LABEL: Warning: DOUBTED", "Under a parameter", "LABEL: NOTED"]
        assert sorted(marks, key=page.index) == marks
        assert page.count("DONE") == 1
        assert "DONE <b>" not in page


def test_each_folders_label_stays_with_what_it_ran(tmp_path):
    labels = {"a": "first", "b": None, "c": "other"}
    for name, label in labels.items():
        variants = {"mine": {"training": {"lr": 0.1 if name == "c" else 0.01}}}
        config = {"grid": GRID | {"variants": variants, "seeds": int(name == "b")}}
        run_plainly(config | ({"labels": {"mine": label}} if label else {}), tmp_path / name)
    runs = analysis.load([tmp_path / name for name in labels]).runs
    expected = [f"first [{tmp_path / 'a'}]"] * 2 + [f"other [{tmp_path / 'c'}]"]
    assert runs["variant_label"].tolist() == expected


def test_a_fit_opens_its_report_with_what_it_did_and_does_not_print_it_again(fitted):
    edit_json(fitted / "data.json", **READING)
    assert "DOUBTED" not in "".join(command("report", fitted))
    for page in pages(fitted):
        marks = ["DONE", "DOUBTED", "Recommended", "NOTED"]
        assert sorted(marks, key=page.index) == marks


def test_the_marks_of_maths_in_a_fits_names_stay_text(fitted):
    edit_json(fitted / "model.json", importance={MARKED: 0.5})
    edit_json(fitted / "data.json", notes=[MARKED], warnings=[MARKED])
    command("report", fitted)
    assert r"\textbackslash{}write18" in (fitted / "tables/importance.tex").read_text()
    assert r"$\write18" not in derived_text(fitted)


def test_the_marks_of_maths_in_a_studys_names_stay_text(tmp_path):
    grid = GRID | {"variants": {MARKED: {}, "other": {}}}
    run_plainly({"grid": grid, "labels": {"sparse_parity": MARKED + "!"}}, tmp_path)
    write_report(tmp_path)
    assert (tmp_path / "tables/scores.tex").read_text().count(r"\textbackslash{}write18") == 3
    assert r"$\write18" not in derived_text(tmp_path)
    analysis.figures.variants(analysis.load(tmp_path).runs).draw_without_rendering()


def test_a_users_own_rows_keep_those_marks():
    assert formats.to_csv(pd.DataFrame({MARKED: [MARKED]})).split() == [MARKED] * 2


def test_no_home_folder_reaches_a_report(tmp_path, monkeypatch):
    home = tmp_path / "ada lovelace"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    (home / "task.py").write_text(
        "import torch\n"
        "def make(rows, generator):\n"
        "    x = torch.rand(rows, 2, generator=generator)\n"
        "    return x, x[:, 0]\n"
    )
    run_plainly({"grid": GRID | {"tasks": f"{home}/task.py:make"}}, home / "out")
    (path,) = (home / "out/runs").glob("*.json")
    record = json.loads(path.read_text())
    del record["checksum"]
    record["result"] = {"status": "failed", "error": f"no {home}/rows.csv"}
    record["result"]["traceback"] = 'File "/home/babbage/venv/torch.py"'
    path.write_text(json.dumps(record | {"checksum": checksum(record)}))
    write_report(home / "out")
    text = derived_text(home / "out")
    assert "lovelace" not in text
    assert "babbage" not in text
    assert "~/task.py:make" in text
    assert "~/rows.csv" in text


def test_home_folders_stay_apart_and_other_paths_stay_whole():
    text = r"/home/a/t.py [/Users/b/out] C:\Users\c\t.py /home/a /data/home/x /rooted /root.csv"
    assert Cleaner().text(text) == r"~/t.py [~2/out] ~3\t.py ~ /data/home/x /rooted /root.csv"


@pytest.mark.parametrize("columns", [["a"], ["a", "b"]])
def test_a_tables_training_rows_are_in_no_record_and_no_figure(tmp_path, columns):
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(200, len(columns))), columns=columns)
    rows.assign(y=np.sin(rows["a"])).to_csv(tmp_path / "t.csv", index=False)
    task = {"name": str(tmp_path / "t.csv"), "target": "y"}
    run_plainly({"separation": BLOCK | {"tasks": task, "hidden_layers": 1}}, tmp_path / "out")
    (path,) = (tmp_path / "out/runs").glob("*.json")
    record = json.loads(path.read_text())
    function = record["result"]["function"]
    assert list(function) == ["learned"]

    del record["checksum"]
    record["format_version"], function["training"] = 3, function["learned"][:5]
    path.write_text(json.dumps(record | {"checksum": checksum(record)}))
    results = analysis.load(tmp_path / "out")
    assert set(results.functions["part"]) == {"learned"}
    assert not analysis.figures.learned_function(results.path, results.functions).legends
