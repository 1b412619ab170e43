"""An export gives what `predict` gives, or is refused."""

import json
from contextlib import nullcontext
from functools import partial

import numpy as np
import pandas as pd
import pytest

import depthsep
from depthsep.fitting.exporting.fidelity import check_precision
from depthsep.fitting.exporting.floats import in_floats
from depthsep.fitting.predicting import predict_file
from depthsep.fitting.saved_model import SavedModel
from tests.depthsep.fitting.exporting.runtimes import through_c, through_onnx
from tests.trainables.tabular.tables import from_frame, homes, save_model
from trainables.data.tabular.encoder import Numeric, Squash
from trainables.data.tabular.options import ReadOptions

LEVEL = np.random.default_rng(0).uniform(0, 1, 300)
OTHER = np.random.default_rng(1).normal(size=300)
EXPORTS = [("c", "float"), ("onnx", "float"), ("c", "int8")]


def fitted(tmp_path, column, y=LEVEL):
    """A model whose target follows the column `dose`. Also its rows."""
    rows = pd.DataFrame({"other": OTHER, "dose": column, "y": y})
    table = from_frame(rows, "y")
    for how in table.encoder.numeric.values():
        how.held = True  # as in the models of `fit`
    folder = save_model(tmp_path / "model", table, epochs=30)
    facts = {"key": "k", "metric": "accuracy" if table.encoder.classes else "r2"}
    path = folder / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | facts))
    rows[:60].to_csv(folder / "held_out.csv", index=False)
    return folder, rows


def assert_close(found, expected, share):
    assert expected.std() > 0
    np.testing.assert_allclose(found.astype(float), expected, rtol=0, atol=share * expected.std())


@pytest.mark.parametrize("through", [through_c, through_onnx])
@pytest.mark.parametrize(
    ("precision", "low", "high"),
    [("double", -250, 0), ("double", 0, 99), ("float", -36, 0), ("float", 0, 38)],
)
def test_a_column_of_many_powers_of_ten(tmp_path, monkeypatch, through, precision, low, high):
    rows = pd.DataFrame({"dose": 10 ** np.linspace(low, high, 50) * np.resize([1, 1, -1], 50)})
    squash = Squash(centre=0, spread=10.0**low / 2)
    how = Numeric(fill=0, mean=high - low, scale=high - low, squash=squash, seen=(0, 10.0**high))
    encoder = from_frame(homes()[["area", "price"]]).encoder
    weights = {"0.weight": [[1], [-1]], "0.bias": [0, 0], "2.weight": [[1, -1]], "2.bias": [0]}
    model = SavedModel(
        encoder.model_copy(update={"numeric": {"dose": how}}),
        {name: np.array(values, np.float32) for name, values in weights.items()},
    )
    monkeypatch.setattr("depthsep.fitting.exporting.load_model", lambda _: model)
    found, _ = through(tmp_path, rows, precision=precision)
    assert_close(found, model.predict_typed(rows)["prediction"], 1e-5)


@pytest.mark.parametrize(
    ("column", "refused"),
    [
        (10 ** (45 * LEVEL), {"float", "int8"}),
        (10 ** (-20 * LEVEL), {"int8"}),
        (1e-50 * LEVEL, {"float"}),
        (1e50 * LEVEL, {"float"}),
        (4e9 + 100 * LEVEL, {"float"}),
        (pd.Timestamp("2024-05-01 12:00") + pd.to_timedelta((600 * LEVEL).round(), "s"), {"float"}),
        (10 ** (4 * LEVEL), set()),
    ],
)
def test_a_precision_is_refused_or_right(tmp_path, column, refused):
    folder, rows = fitted(tmp_path, column)
    expected = depthsep.load_model(folder).predict(rows)
    for format, precision in [("c", "double"), ("onnx", "double"), *EXPORTS]:
        if precision in refused:
            with pytest.raises(depthsep.InputError, match=r"column 'dose'.*--precision double"):
                depthsep.export(folder, format, tmp_path / "new/net", precision=precision)
        else:
            through = through_c if format == "c" else through_onnx
            found, _ = through(folder, rows, precision=precision)
            assert_close(found, expected, 0.05 if precision == "int8" else 1e-4)
    assert not (tmp_path / "new").exists()

    (folder / "held_out.csv").unlink()  # made-up rows come to the same verdict
    for precision in ("float", "int8"):
        refusal = pytest.raises(depthsep.InputError, match="column 'dose'")
        with refusal if precision in refused else nullcontext():
            check_precision(depthsep.load_model(folder), precision)


def test_classes_are_checked_too_and_a_refusal_spares_an_earlier_export(tmp_path):
    folder, _ = fitted(tmp_path, 4e9 + 100 * LEVEL, np.where(LEVEL > 0.5, "high", "low"))
    export = partial(depthsep.export, folder, "c", tmp_path / "net.h")
    export(precision="int8")
    before = (tmp_path / "net.h").read_bytes()
    with pytest.raises(depthsep.InputError, match="column 'dose'"):
        export(precision="float", force=True)
    assert (tmp_path / "net.h").read_bytes() == before


@pytest.mark.parametrize("y", [7e9 + 100 * LEVEL, 1e-50 * LEVEL])
def test_a_target_that_a_float_cannot_hold_is_named(tmp_path, y):
    folder, rows = fitted(tmp_path, LEVEL, y)
    with pytest.raises(depthsep.InputError, match="target 'y'"):
        depthsep.export(folder, "onnx", tmp_path / "net", precision="float")
    expected = depthsep.load_model(folder).predict(rows)
    assert_close(through_c(folder, rows, precision="int8")[0], expected, 0.05)
    assert_close(through_onnx(folder, rows)[0], expected, 1e-4)


def test_weights_that_need_more_than_8_bits_are_refused(tmp_path):
    encoder = from_frame(homes()[["area", "rooms", "price"]]).encoder
    weights = {"0.weight": [[100, 0.3], [100, 0]], "0.bias": [900, 900], "2.weight": [[3, -3]]}
    arrays = {name: np.array(w, np.float32) for name, w in (weights | {"2.bias": [0]}).items()}
    export = partial(depthsep.export, SavedModel(encoder, arrays), "c", tmp_path / "net.h")
    export(precision="float")
    with pytest.raises(depthsep.InputError, match="weights"):
        export(precision="int8")


@pytest.mark.parametrize("through", [through_c, through_onnx])
def test_floats_are_simulated_as_the_exports_compute_and_a_stray_midnight_is_let_pass(
    tmp_path, through
):
    times = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta((6e7 * LEVEL).round(), "s"))
    times[:3] = pd.to_datetime(
        ["2021-06-04 23:59:59", "2021-06-04 23:58:00", "2021-06-05 00:00:00"]
    )
    folder, rows = fitted(tmp_path, times, (times.dt.day_of_week > 4) + 0.1 * OTHER)
    model, (found, _) = depthsep.load_model(folder), through(folder, rows, precision="float")
    assert_close(found, in_floats(model, rows)[1], 1e-4)
    assert_close(found[1:], model.predict(rows)[1:], 0.01)

    rows["dose"] = times.dt.floor("D") + pd.Timedelta("23:59:59")
    rows.to_csv(folder / "held_out.csv", index=False)
    with pytest.raises(depthsep.InputError, match="column 'dose'"):
        through(folder, rows, precision="float")


def test_a_typo_among_the_held_out_rows_refuses_nothing(tmp_path):
    folder, rows = fitted(tmp_path, 10 ** (4 * LEVEL))
    rows.loc[0, "dose"] = 1e40
    rows[:30].to_csv(folder / "held_out.csv", index=False)
    depthsep.export(folder, "c", tmp_path / "net.h", precision="int8")
    assert (tmp_path / "net.h").exists()


@pytest.mark.parametrize(("powers", "cause"), [(20, "column 'dose'"), (4, "'dose' on line 5")])
def test_predict_refuses_a_model_or_a_row_that_int8_cannot_hold(tmp_path, powers, cause):
    folder, rows = fitted(tmp_path, 10 ** (powers * LEVEL))
    rows.loc[3, "dose"] = 1e8
    rows.to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(depthsep.InputError, match=cause):
        predict_file(
            folder, tmp_path / "rows.csv", ReadOptions(), tmp_path / "p.csv", False, "int8"
        )
    assert not (tmp_path / "p.csv").exists()


@pytest.mark.parametrize("through", [through_c, through_onnx])
def test_floats_take_infinity_for_a_gap_and_a_code_as_a_float_prints_it(tmp_path, through):
    rows = homes().replace({"rooms": {3: np.inf}}).assign(town=["1", "-2", "30"] * 50)
    folder = save_model(tmp_path / "m", from_frame(rows, missing="inf", categorical=["town"]))
    found, _ = through(folder, rows.assign(town=rows["town"] + ".0"), precision="float")
    assert_close(found, depthsep.load_model(folder).predict(rows), 1e-4)
