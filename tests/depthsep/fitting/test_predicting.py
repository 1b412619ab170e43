"""`predict` with a model of format 1, with a damaged model, and with a careless --out."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import depthsep
from analysis.store.files import checksum
from depthsep.fitting.predicting import predict_file
from tests.helpers import ROOT
from tests.trainables.tabular.tables import csv, from_frame, homes, predict, save_model
from trainables.data.tabular.options import ReadOptions
from trainables.errors import InputError

FORMAT_1 = ROOT / "tests/fixtures/model_v1"
"""Fitted to classes low, mid and high of x, with a text column colour and a column of codes."""
ROWS = "x,colour,code\n-2.5,red,1\n0.0,blue,2\n2.5,red,3\n"


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "old")


def edit(folder, change):
    model = json.loads((folder / "model.json").read_text())
    change(model)
    (folder / "model.json").write_text(json.dumps(model))


def flip_a_bit(folder):
    content = bytearray((folder / "model.safetensors").read_bytes())
    content[-3] ^= 1
    (folder / "model.safetensors").write_bytes(content)


def test_predict_takes_any_order_gaps_and_unseen_values(tmp_path):
    clean = predict(tmp_path, FORMAT_1, ROWS)
    assert clean["prediction"].tolist() == ["low", "mid", "high"]
    np.testing.assert_allclose(clean.filter(like="probability").sum(axis=1), 1)
    messy = 'note;CODE;Colour;x\nu;"1,0";Red;-2,5\nv;"2";blue;0\nw;"3";red;2,5\n'
    pd.testing.assert_frame_equal(predict(tmp_path, FORMAT_1, messy), clean)
    alone = predict(tmp_path, FORMAT_1, "-2.5,red,1\n", header=False)
    pd.testing.assert_frame_equal(alone, clean[:1])
    odd = predict(tmp_path, FORMAT_1, "x,colour,code\n2.5,mauve,other\nNA,,?\n-2.5,,\n")
    assert odd["prediction"].tolist() == ["high", "mid", "low"]


def test_format_1_keeps_its_own_rules(tmp_path, old):
    """To it x² is x2, a percent sign means nothing, and no value is too extreme."""
    edit(old, lambda model: model["preprocessing"].update(categorical={"colour": ["blue", "x2"]}))
    found = predict(tmp_path, old, "x,colour,code\n0.5%,x²,1\n900,x²,1\n")
    pd.testing.assert_frame_equal(
        found[:1], predict(tmp_path, FORMAT_1, "x,colour,code\n0.5,red,1")
    )
    assert found["prediction"][1] == "high"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,code\n1,1\n", "lacks the columns colour"),
        ("x,colour,code\nbig,red,1\n", "Line 2, column 'x'"),
        ("x,colour,code\ninf,red,1\n", "infinite"),
        ("x,colour,code\n", "no rows"),
    ],
)
def test_predict_refuses_what_it_cannot_read(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        predict(tmp_path, FORMAT_1, text)
    assert not (tmp_path / "p.csv").exists()


def test_one_flipped_bit_of_the_weights_is_noticed(tmp_path):
    folder = save_model(tmp_path / "m", from_frame(homes()))
    flip_a_bit(folder)
    with pytest.raises(InputError, match=r"model\.safetensors is damaged"):
        predict(tmp_path, folder, csv(homes()))


def test_format_1_weights_are_checked_against_the_record_of_their_run(tmp_path, old):
    key = json.loads((old / "model.json").read_text())["key"]
    weights = checksum({"bytes": (old / "model.safetensors").read_bytes().hex()})
    record = {"format_version": 1, "key": key, "weights": weights}
    (old / "runs").mkdir()
    (old / f"runs/{key}.json").write_text(json.dumps(record | {"checksum": checksum(record)}))
    assert len(predict(tmp_path, old, ROWS)) == 3
    flip_a_bit(old)
    with pytest.raises(InputError, match="damaged"):
        predict(tmp_path, old, ROWS)


@pytest.mark.parametrize("damage", ["cut", "shape", "nan"])
def test_format_1_weights_without_a_record(tmp_path, old, damage):
    path = old / "model.safetensors"
    weights = safetensors.numpy.load(path.read_bytes())
    contents = {
        "cut": path.read_bytes()[:-8],
        "shape": safetensors.numpy.save(weights | {"0.bias": weights["0.bias"][:1]}),
        "nan": safetensors.numpy.save(weights | {"0.bias": weights["0.bias"] * np.nan}),
    }
    path.write_bytes(contents[damage])
    with pytest.raises(InputError, match="damaged"):
        predict(tmp_path, old, ROWS)


def test_whatever_field_is_lost_is_named(tmp_path):
    folder = save_model(tmp_path / "m", from_frame(homes()))
    whole = (folder / "model.json").read_text()
    model = json.loads(whole)
    paths = [
        *([name] for name in model if name != "format_version"),
        *(["preprocessing", name] for name in model["preprocessing"]),
        *(
            ["preprocessing", "numeric", "area", n]
            for n in model["preprocessing"]["numeric"]["area"]
        ),
    ]
    for *parents, name in paths:
        section = model = json.loads(whole)
        for parent in parents:
            section = section[parent]
        del section[name]
        (folder / "model.json").write_text(json.dumps(model))
        with pytest.raises(InputError, match=rf"model\.json is .*incomplete.*{name}"):
            predict(tmp_path, folder, "")


@pytest.mark.parametrize(
    "out",
    [
        *("rows.csv", "link.csv", "old", "old/model.json", "old/../old/model.safetensors"),
        *("old/held_out.csv", "old/grid.csv", "old/index.jsonl", "old/runs/new.csv"),
    ],
)
def test_out_overwrites_neither_the_input_nor_the_results(tmp_path, old, out):
    (tmp_path / "rows.csv").write_text(ROWS)
    (tmp_path / "link.csv").symlink_to(old / "data.json")
    (old / "grid.csv").write_text("key\n")

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    with pytest.raises(InputError, match="--out"):
        predict_file(old, tmp_path / "rows.csv", ReadOptions(), tmp_path / out)
    assert files() == before


def test_predictions_replace_earlier_ones_whole_or_not_at_all(tmp_path, old, monkeypatch):
    (tmp_path / "rows.csv").write_text(ROWS)
    out = old / "predictions.csv"
    for rows in (old / "held_out.csv", tmp_path / "rows.csv"):
        predict_file(old, rows, ReadOptions(), out)
    assert len(pd.read_csv(out)) == 3

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(InputError, match="No space left"):
        predict_file(old, old / "held_out.csv", ReadOptions(), out)
    assert len(pd.read_csv(out)) == 3


def test_a_users_file_is_replaced_only_by_force_and_keeps_its_mode(tmp_path):
    rows, out = tmp_path / "rows.csv", tmp_path / "mine.csv"
    rows.write_text(ROWS)
    writers = [
        lambda force: predict_file(FORMAT_1, rows, ReadOptions(), out, force),
        lambda force: depthsep.export(FORMAT_1, "onnx", out, force=force),
        lambda force: depthsep.export(FORMAT_1, "c", out, force=force),
    ]
    mine = b"prediction,probability_a,checked with depthsep\n"
    for write in writers:
        out.write_bytes(mine)
        out.chmod(0o640)
        with pytest.raises(InputError, match="use --force"):
            write(force=False)
        assert out.read_bytes() == mine
        write(force=True)
        write(force=False)
        assert out.read_bytes() != mine
        assert out.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("other", ["Elm", ""])
def test_a_category_that_pandas_takes_for_a_gap(tmp_path, other, caplog):
    table = homes().replace({"Oak": "None", "Elm": other})
    folder = save_model(tmp_path / "m", from_frame(table))
    expected, model = (
        predict(tmp_path, folder, csv(table))["prediction"],
        depthsep.load_model(folder),
    )
    as_text = pd.read_csv(tmp_path / "rows.csv", keep_default_na=False)
    np.testing.assert_allclose(model.predict(as_text), expected)
    agrees = np.allclose(model.predict(pd.read_csv(tmp_path / "rows.csv")), expected)
    assert agrees == (other != "")
    assert "keep_default_na=False" in caplog.text


def test_a_new_process_predicts_without_torch_or_ray(tmp_path):
    folder = ROOT / "tests/fixtures/model_v2"
    code = """if True:
        import runpy, sys, pandas, depthsep
        _, _, folder, rows, _, _ = sys.argv
        assert depthsep.load_model(folder).predict(pandas.read_csv(rows)).notna().all()
        try:
            runpy.run_module("depthsep", run_name="__main__")
        finally:
            assert not {"ray", "torch"} & set(sys.modules)
    """
    command = ["predict", folder, folder / "held_out.csv", "--out", tmp_path / "p.csv"]
    subprocess.run([sys.executable, "-c", code, *command], cwd=ROOT, check=True)
    assert len(pd.read_csv(tmp_path / "p.csv")) == len(pd.read_csv(folder / "held_out.csv"))


AWKWARD = {
    "area": [np.nan, -999, 0, 400, 1e9, -1e9],
    "weight": ["", "n/a", " 7 ", "1,234.5 kg", "(3)", "12KG", "1e3", "−2", "1 234"],
    "town": [None, "?", "ASH", " Elm ", "Yew", "Ｏak"],
    "day": [None, "NA", "13/04/2024", "3.4.24", "4 Mar 2024", "2024-03-04T05:06Z", "1999-01"],
}


@pytest.mark.parametrize("has_classes", [False, True])
def test_a_row_alone_gets_its_answer_in_a_batch(tmp_path, has_classes):
    """The batch is long enough for its text to be matched by pandas, where a row's is by `re`."""
    rng = np.random.default_rng(0)
    table = homes(300).assign(
        weight=[f"{value:.1f} kg" for value in rng.lognormal(3, 1, 300)],
        day=pd.date_range("2024-01-01", periods=300, freq="29h").strftime("%d/%m/%Y %H:%M"),
    )
    table = table.assign(price=table["price"] > 280) if has_classes else table
    model = depthsep.load_model(save_model(tmp_path / "m", from_frame(table, missing=["-999"])))
    for name, cells in AWKWARD.items():
        table.loc[rng.permutation(40)[: len(cells)], name] = cells
    for answer in [model.predict, model.predict_proba] if has_classes else [model.predict]:
        alone = pd.concat([answer(table.iloc[[row]]) for row in range(40)])
        np.testing.assert_allclose(alone, answer(table).iloc[:40], rtol=1e-12)
