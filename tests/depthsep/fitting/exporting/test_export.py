"""The C is compiled and the ONNX is run, and both are held to `predict`."""

import json
import re
import shutil
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest

import depthsep
from tests.depthsep.fitting.exporting.runtimes import through_c, through_onnx
from tests.helpers import ROOT
from tests.helpers import depthsep as command
from tests.trainables.tabular.tables import csv, from_frame, homes, read, save_model

ODD_NUMBER, ODD_LABEL = 'size */ "m²" ??/ \\', "prediction"
TOWNS = ["Oak", "Zürich", '"); exit(1); /*', "%s\\n??!", "日本", ""]
CLASSES = np.array(["*/ low", 'mid"dle', "hÍgh\\"])


def mixed_rows(count, seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            ODD_NUMBER: rng.normal(-5e4, 1e3, count),
            "income": rng.lognormal(10, 2.5, count),
            "swing": rng.standard_cauchy(count),
            "marked": np.where(rng.random(count) < 0.1, -999, rng.normal(size=count)),
            ODD_LABEL: rng.choice(TOWNS, count),
            "zip": [f"{code:05}" for code in rng.integers(0, 70, count)],
            "sold": pd.to_datetime(rng.integers(-4e7, 6e7, count), unit="s"),
        }
    )
    for name in ("income", "sold"):
        rows.loc[rng.random(count) < 0.1, name] = None
    return rows


def new_rows():
    rows = mixed_rows(200, seed=1)
    rows.loc[:5, ODD_LABEL] = ["never seen", "OAK", "oak", "?", "-999", None]
    rows.loc[:2, "zip"] = ["99999", "7", None]
    rows.loc[3:5, ODD_NUMBER] = [np.nan, 1e30, -4e4]
    rows.loc[6, "sold"] = pd.Timestamp("2250-03-01 12:00")
    return rows


def assert_matches(folder, rows, through):
    model, (predictions, probabilities) = depthsep.load_model(folder), through(folder, rows)
    expected = model.predict(rows)
    assert expected.nunique() > 1
    if model.encoder.classes:
        assert list(predictions) == list(expected)
        np.testing.assert_allclose(probabilities, model.predict_proba(rows), rtol=0, atol=1e-6)
    else:
        np.testing.assert_allclose(predictions.astype(float), expected, rtol=0, atol=1e-4)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Gives a test its own copy of a model of `mixed_rows`, or of one of their columns."""

    @cache
    def trained(classes, column):
        rows = mixed_rows(600, seed=0)
        y = rows[ODD_NUMBER] / 1e3 + 50 + (rows[ODD_LABEL] == "Oak") + rows["zip"].astype(int) % 2
        rows = rows[[column]] if column else rows
        rows["y"] = CLASSES[np.digitize(y, [0, 1])] if classes else 3e5 + 1e4 * y
        table = from_frame(rows, "y", missing=["-999"])
        if ODD_NUMBER in rows:
            table.encoder.numeric[ODD_NUMBER].bounds = (-1.5, 2)
        return save_model(tmp_path_factory.mktemp("trained"), table, epochs=20)

    def copy(classes, column=None):
        return shutil.copytree(trained(classes, column), tmp_path_factory.mktemp("copy") / "model")

    return copy


@pytest.mark.slow
@pytest.mark.parametrize("through", [through_c, through_onnx])
@pytest.mark.parametrize("classes", [False, True])
def test_raw_rows_with_gaps_and_unseen_categories(saved, classes, through):
    folder = saved(classes)
    encoder = depthsep.load_model(folder).encoder
    assert encoder.numeric["income"].squash and encoder.numeric["swing"].squash
    assert encoder.lookups["zip"] and len(encoder.dates["sold"].cycles) == 3
    assert_matches(folder, new_rows(), through)


@pytest.mark.parametrize("through", [through_c, through_onnx])
@pytest.mark.parametrize("column", [ODD_NUMBER, ODD_LABEL])
def test_a_model_of_only_numbers_or_only_labels(saved, column, through):
    assert_matches(saved(False, column), new_rows(), through)


@pytest.mark.parametrize("through", [through_c, through_onnx])
def test_thresholds_decide_the_class(saved, through):
    folder = saved(classes=True)
    plain = depthsep.load_model(folder)
    before = plain.predict(new_rows())
    # Each class then wins somewhere, however sure the network is.
    thresholds = np.asarray(plain.predict_proba(new_rows())).mean(axis=0).tolist()
    model = json.loads((folder / "model.json").read_text())
    (folder / "model.json").write_text(json.dumps(model | {"thresholds": thresholds}))
    assert (depthsep.load_model(folder).predict(new_rows()) != before).any()
    assert_matches(folder, new_rows(), through)


@pytest.mark.parametrize("through", [through_c, through_onnx])
def test_a_model_of_format_1(tmp_path, through):
    folder = shutil.copytree(ROOT / "tests/fixtures/model_v1", tmp_path / "model")
    assert_matches(folder, pd.read_csv(folder / "held_out.csv"), through)


def test_the_header_can_sum_in_floats_and_needs_no_library(saved):
    folder = saved(classes=False)
    predictions, _ = through_c(folder, new_rows(), "-DMY_NET_REAL=float")
    expected = depthsep.load_model(folder).predict(new_rows())
    np.testing.assert_allclose(predictions.astype(float), expected, rtol=1e-5)
    assert "#include" not in (folder / "my net.h").read_text("ascii")


def test_the_command_states_the_size_and_spares_the_results(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/model_v1", tmp_path / "model")
    model = json.loads((folder / "model.json").read_text())
    biases = model["hidden_layers"] * model["width"] + model["outputs"]
    out, _ = command("export", "model", "--format", "c", "--out", "model/net.h", cwd=tmp_path)
    assert f"{4 * model['params']:,} bytes" in out
    assert f"{model['params'] - biases:,} multiply-adds" in out
    depthsep.export(folder, "c", folder / "net.h")
    for name in ("model.json", "held_out.csv"):
        with pytest.raises(depthsep.InputError, match="files of the results folder"):
            depthsep.export(folder, "onnx", folder / name)
    with pytest.raises(depthsep.InputError, match="must be c or onnx"):
        depthsep.export(folder, "tflite", tmp_path / "net")


AWKWARD = [
    *("Le  Mans", "New\u00a0York", "Zu\u0308rich", "Ｔｏｋｙｏ", "zero\u200bwidth", "'=1+1", "2.0"),
    *(" Oak", "Elm  ", "\u00a0Yew\t", "ÉCOLE", "école", "007", "7", "Straße", "STRASSE", "NA"),
    *("Aa", "AA", "aa", "?", " ? ", "", "-5 to 0", "a\tb", "İzmir", "x²", "void", "Ash", "ASH"),
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_c_onnx_and_predict_agree_on_random_tables_with_awkward_text(tmp_path, seed):
    rng = np.random.default_rng(seed)
    numbered = [f"{word}{n}" for word in AWKWARD[:8] for n in range(8)]
    rows = pd.DataFrame(
        {
            "few": rng.choice(rng.choice(AWKWARD, 20, replace=False), 400),
            "many": rng.choice([*AWKWARD, *numbered], 400),
            "x": np.where(rng.random(400) < 0.1, np.nan, rng.normal(size=400)),
            "y": rng.normal(size=400),
        }
    )
    from_file = partial(read, tmp_path, csv(rows, quoting=1))
    table = (from_file if seed % 2 else partial(from_frame, rows))("y", missing="void")
    folder = save_model(tmp_path / "model", table, epochs=1)
    for through in (through_c, through_onnx):
        assert_matches(folder, rows, through)


@pytest.mark.parametrize("flags", [["-Ofast"], ["-O0", "-ffast-math"]])
def test_gaps_and_midnights_under_fast_maths(saved, flags):
    rows = new_rows()
    rows.loc[100:, "sold"] = rows["sold"].dt.floor("D")
    folder = saved(classes=False)
    predictions, _ = through_c(folder, rows, *flags)
    expected = depthsep.load_model(folder).predict(rows)
    np.testing.assert_allclose(predictions.astype(float), expected, rtol=1e-8)


@pytest.mark.parametrize("through", [through_c, through_onnx])
def test_infinity_as_a_marker_of_gaps(tmp_path, through):
    rows = homes().replace({"rooms": {3: np.inf}})
    assert_matches(save_model(tmp_path / "m", from_frame(rows, missing="inf")), rows, through)


def test_headers_with_foreign_names_name_their_functions_apart(tmp_path):
    names = ["дом.h", "сад.h", "net_α.h", "net_β.h"]
    for name in names:
        depthsep.export(ROOT / "tests/fixtures/model_v1", "c", tmp_path / name)
    calls = {re.search(r"(\w+_predict)\(", (tmp_path / name).read_text())[1] for name in names}
    assert len(calls) == len(names)


@pytest.mark.parametrize("through", [through_c, through_onnx])
def test_categories_and_gaps_with_leading_spaces(tmp_path, through):
    rows = homes().assign(town=["   Ash", " Elm", " ?", "  unk", "Oak"] * 30)
    table = read(tmp_path, rows, "price", missing="unk")
    assert_matches(save_model(tmp_path / "m", table), rows, through)


@pytest.mark.parametrize("through", [through_c, through_onnx])
@pytest.mark.parametrize("classes", [False, True])
def test_an_export_in_floats_keeps_five_digits(saved, classes, through):
    folder, rows = saved(classes), new_rows().drop(index=6)
    model, (predictions, shares) = (
        depthsep.load_model(folder),
        through(folder, rows, precision="float"),
    )
    if classes:
        assert list(predictions) == list(model.predict(rows))
        np.testing.assert_allclose(shares, model.predict_proba(rows), atol=1e-3)
    else:
        np.testing.assert_allclose(predictions.astype(float), model.predict(rows), rtol=2e-5)
    if through is through_c:
        assert "double" not in (folder / "my net.h").read_text()


@pytest.mark.parametrize("classes", [False, True])
def test_the_int8_header_gives_what_predict_gives_in_int8(saved, tmp_path, classes):
    folder, rows = saved(classes), new_rows()
    rows.loc[6, "sold"] = pd.Timestamp("2030-03-01 12:00")  # within 68 years of the table's
    if classes:
        model = json.loads((folder / "model.json").read_text())
        (folder / "model.json").write_text(json.dumps(model | {"thresholds": [0.1, 0.7, 0.2]}))
    checked = ["-fsanitize=undefined", "-fno-sanitize-recover"]
    predictions, probabilities = through_c(folder, rows, *checked, precision="int8")
    rows.to_parquet(tmp_path / "rows.parquet")
    command(
        "predict", folder, "rows.parquet", "--precision", "int8", "--out", "p.csv", cwd=tmp_path
    )
    expected, exact = pd.read_csv(tmp_path / "p.csv"), depthsep.load_model(folder).predict(rows)
    if classes:
        assert list(predictions) == list(expected["prediction"])
        np.testing.assert_allclose(probabilities, expected.iloc[:, 1:], atol=1e-6)
        assert (predictions == exact).mean() > 0.97
    else:
        np.testing.assert_allclose(predictions.astype(float), expected["prediction"], rtol=1e-12)
        assert np.sqrt(np.square(expected["prediction"] - exact).mean()) < 0.02 * exact.std()
