"""Int8 models against full precision, and their headers against real compilers and emulators."""

import shutil
import subprocess
from functools import cache, partial
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import depthsep
from benchmarks import devices
from depthsep.fitting.exporting.c_header import c_header
from depthsep.fitting.exporting.c_text import plain
from depthsep.fitting.folds import FoldOptions, make_folds
from depthsep.fitting.int8 import fixed_point, footprint
from depthsep.fitting.int8.fixed_point import GAP, INPUT_ONE, MOST
from depthsep.fitting.int8.model import Int8Model
from depthsep.fitting.saved_model import SavedModel
from tests.helpers import ROOT
from tests.helpers import depthsep as command
from tests.trainables.tabular.tables import from_frame, homes
from trainables.data.tabular.encoder import Lookup

needs_tools = pytest.mark.skipif(devices.missing_tools(), reason="no cross-compilers or simavr")


def columns(count, seed):
    random = np.random.default_rng(seed)
    return {
        **{name: random.normal(20, 3, count).round(2) for name in "abcd"},
        "tiny": random.normal(0, 1e-7, count),
        "far": random.normal(3e12, 50, count),
        "skewed": np.where(random.random(count) < 0.1, np.nan, random.lognormal(3, 3, count)),
        "coded": np.where(np.arange(count) % 50, np.linspace(1, 9, count), -999),
        "town": random.choice(["Ash", "Elm", "Oak"], count),
        "shop": [f"s{n}" for n in random.integers(0, 60, count)],
        "sold": pd.to_datetime(random.integers(2.1e9, 2.2e9, count), unit="s"),
        "born": pd.to_datetime(random.integers(-30_000, 10_000, count), unit="D"),
    }


@cache
def encoded(names, classes):
    """The encoder that `fit` would make of these columns, and some rows for it."""
    random, rows = np.random.default_rng(0), pd.DataFrame(columns(400, 0))[list(names)]
    y = [f"c{n % classes}" for n in range(400)] if classes else random.normal(500, 40, 400)
    table = from_frame(rows.assign(y=y), "y")
    return make_folds(table, FoldOptions(10_000, 0)).refit.encoder, table.rows.test


def random_model(names, hidden_layers, width, classes=0):
    """Untrained weights behind such an encoder, and its rows."""
    random, (encoder, rows) = np.random.default_rng(width), encoded(tuple(names), classes)
    weights, sizes = {}, [encoder.inputs, *[width] * hidden_layers, classes or 1]
    for n, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        weights[f"{2 * n}.weight"] = random.normal(0, (2 / fan_in) ** 0.5, (fan_out, fan_in))
        weights[f"{2 * n}.bias"] = random.normal(0, 0.3, fan_out)
    return SavedModel(encoder, weights), rows


EVERYTHING = list(columns(1, 0))
MODELS = [
    (list("abcd"), 1, 830, 0),
    (list("abcd"), 2, 67, 0),
    (["a"], 1, 300, 0),
    (["a", "skewed"], 8, 25, 2),
    (["town"], 1, 8, 3),
    (["a", "coded"], 1, 8, 0),
    (list("abcd"), 2, 30, 26),
    (["a", "shop"], 4, 10, 0),
    (["sold"], 2, 20, 0),
    (EVERYTHING, 1, 100, 0),
    (EVERYTHING, 4, 35, 5),
]


def test_integer_functions_against_numpy():
    sizes = np.unique(np.geomspace(1, 2**32 - 1, 5000).astype(np.int64))
    for log_spread in (-3, 0, 7.5, 25):
        found = fixed_point.asinh(sizes, round(1024 * log_spread)) / 2048
        assert found == pytest.approx(np.arcsinh(sizes / 2**log_spread), abs=0.004, rel=4e-4)
    turns = np.linspace(0, 2**33, 999).astype(np.int64)
    assert fixed_point.sine(turns) / 512 == pytest.approx(np.sin(turns * np.pi / 2**31), abs=0.008)


def test_integer_inputs_are_the_models_own_within_two_hundredths():
    model, rows = random_model(EVERYTHING, 1, 4)
    rows = rows.copy()
    rows.loc[rows.index[:3], ["a", "skewed", "far"]] = [[1e9] * 3, [-1e9] * 3, [np.nan] * 3]
    rows.loc[rows.index[:2], "sold"] = [pd.NaT, pd.Timestamp("2060-01-01 06:00")]
    inputs = Int8Model(model).inputs
    found = inputs.encode(*inputs.whole_values(rows)) / INPUT_ONE
    assert found == pytest.approx(model.encoder.encode(rows)[:, inputs.order], abs=0.02)


@pytest.mark.parametrize("shape", MODELS)
def test_int8_stays_near_full_precision_and_no_sum_can_overflow(shape):
    model, rows = random_model(*shape)
    int8 = Int8Model(model)
    exact, found = (each.predict_typed(rows).select_dtypes(float) for each in (model, int8))
    assert (found - exact).abs().mean(axis=None) < (0.01 if shape[-1] else 0.03 * 40)
    largest = np.abs(int8.inputs.ranges()).max(axis=0)
    for layer in int8.layers:
        reach = np.abs(layer.weights) @ largest + np.abs(layer.biases) * layer.bias_factor
        assert reach.max() + np.abs(int8.offsets).max() <= MOST
        assert np.abs(layer.weights).max() <= 127
        largest = np.full(len(layer.biases), layer.ceiling)


@needs_tools
@pytest.mark.parametrize("shape", MODELS)
def test_a_cortex_m0_and_an_uno_give_the_same_answers_within_the_stated_sizes(tmp_path, shape):
    (model, rows), has_classes = random_model(*shape), shape[-1] > 0
    (tmp_path / "net.h").write_text(c_header(model, "net", "int8"))
    int8 = Int8Model(model)
    numbers, labels = int8.inputs.whole_values(rows[:12])
    numbers[:3], labels[0] = np.array([[GAP], [MOST], [-MOST]]), -1
    merits = int8.outputs(numbers, labels) + int8.offsets
    expected = list(merits.argmax(axis=1) if has_classes else merits[:, 0])

    flash = devices.build_int8_for_arm(tmp_path, has_classes)
    on_arm = devices.run_on_arm(tmp_path, numbers.astype(np.int32), labels.astype(np.int32))
    assert on_arm.answers == devices.run_on_uno(tmp_path, numbers, labels, has_classes) == expected
    stated = [
        size(model.encoder, *shape[1:3]) for size in (footprint.flash_bytes, footprint.stack_bytes)
    ]
    assert flash == pytest.approx(stated[0], abs=footprint.FLASH_MARGIN)
    assert on_arm.stack == pytest.approx(stated[1], abs=footprint.STACK_MARGIN)
    assert flash <= 1.3 * model.params + 32 * len(shape[0]) + 2048
    assert on_arm.instructions <= 15 * model.params or model.params < 500


@needs_tools
def test_a_header_in_floats_links_no_code_for_doubles(tmp_path):
    model, _ = random_model(EVERYTHING, 2, 8, classes=5)
    (tmp_path / "net.h").write_text(c_header(model, "net", "float"))
    run = "int run(const float *x, const char *const *l, float *p) { return net_predict(x, l, p); }"
    devices.build_for_arm(tmp_path, f'#include "net.h"\n{run}\n', devices.CORTEX_M4F)
    assert "__aeabi" not in subprocess.check_output(
        ["arm-none-eabi-nm", tmp_path / "arm.elf"], text=True
    )


@needs_tools
@pytest.mark.parametrize("precision", ["float", "int8"])
def test_weights_stay_out_of_an_unos_ram_also_in_cpp(tmp_path, precision):
    model, _ = random_model(list("abcd"), 2, 40)
    (tmp_path / "net.h").write_text(c_header(model, "net", precision))
    kind, name = ("float", "net_predict") if precision == "float" else ("long", "net_predict_int")
    main = f'#include "net.h"\n{kind} x[4];\nint main() {{ return {name}(x, 0) > 0; }}\n'
    (tmp_path / "sketch.cpp").write_text(main)
    subprocess.run(["avr-g++", "-Os", "-mmcu=atmega328p", "sketch.cpp"], cwd=tmp_path, check=True)
    sizes = subprocess.check_output(["avr-size", tmp_path / "a.out"], text=True).split()[6:9]
    assert int(sizes[0]) > model.params
    assert int(sizes[1]) + int(sizes[2]) == 16  # x


def test_a_reading_past_the_limit_is_held_at_the_edge_and_c_reports_it(tmp_path):
    rows = homes(400)
    rows.loc[:5, "rooms"] = -999
    encoder = make_folds(from_frame(rows), FoldOptions(1000, 0)).refit.encoder
    assert encoder.numeric["rooms"].gaps(np.array([-999, -998])).tolist() == [True, False]
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler")
    weights = {"0.weight": np.ones((1, encoder.inputs)), "2.weight": np.ones((1, 1))}
    model = SavedModel(encoder, weights | {"0.bias": np.ones(1), "2.bias": np.ones(1)})
    (tmp_path / "net.h").write_text(c_header(model, "net", "int8"))
    (tmp_path / "main.c").write_text(
        '#include "net.h"\nint main(void) { double a[] = {100, -999}, b[] = {100, 500};\n'
        "int c[] = {NET_GAP, 3 * NET_NUMBER_ROOMS_SCALE};\n"
        "int d[] = {5000 * NET_NUMBER_AREA_SCALE, 0};\n"
        "return net_outside(a) != -1 || net_outside(b) != NET_NUMBER_ROOMS\n"
        "|| NET_IS_TOWN_OAK != 2\n"
        "|| net_outside_int(c) != -1 || net_outside_int(d) != NET_NUMBER_AREA; }"
    )
    subprocess.run("cc main.c && ./a.out", shell=True, cwd=tmp_path, check=True)


def test_a_dates_trend_is_held_at_the_last_training_row():
    model, rows = random_model(["sold"], 1, 4)
    later = pd.DataFrame({"sold": pd.to_datetime(["2039-12-01", "2041-06-01", "2090-01-01"])})
    trend = model.encoder.encode(later)[:, 0]
    assert np.ptp(trend) == 0
    assert trend[0] == pytest.approx(model.encoder.encode(rows)[:, 0].max(), abs=0.1)


@pytest.mark.parametrize("version", [1, 2])
def test_export_states_the_score_that_int8_loses_for_a_model_of_any_release(tmp_path, version):
    folder = ROOT / f"tests/fixtures/model_v{version}"
    said, _ = command(
        "export", folder, "--format", "c", "--precision", "int8", "--out", tmp_path / "n.h"
    )
    assert "bytes of flash (± " in said
    assert "in full precision: int8 loses" in said
    with pytest.raises(depthsep.InputError, match="must be double or float"):
        depthsep.export(folder, "onnx", tmp_path / "n.onnx", precision="int8")


@pytest.mark.slow
def test_an_estimator_is_exported_with_the_names_of_its_classes(tmp_path):
    rows = homes(25)
    model = depthsep.BudgetClassifier(max_params=40, quick=True)
    with pytest.raises(ValueError, match="not fitted"):
        depthsep.export(model, "c", tmp_path / "net.h")
    depthsep.export(model.fit(rows[["area", "price"]], rows["town"]), "c", tmp_path / "net.h")
    assert '/* 2 */ "Oak"' in (tmp_path / "net.h").read_text()
    with pytest.raises(depthsep.InputError, match="A DataFrame cannot be exported"):
        depthsep.export(rows, "c", tmp_path / "net.h")


@needs_tools
def test_a_reading_times_its_scale_does_not_overflow_where_an_int_has_16_bits():
    code = f"typedef char fits[120 * {plain(1000)} == 120000L ? 1 : -1];"
    command = ["avr-gcc", "-mmcu=atmega328p", "-fsyntax-only", "-xc", "-"]
    assert subprocess.run(command, input=code, text=True).returncode == 0


@pytest.fixture(scope="module")
def many_categories():
    """A model of two lookups, of which the first has 66,000 categories, and its int8 header."""
    model, count = random_model(["shop"], 1, 6)[0], 66_000
    values = np.random.default_rng(0).normal(size=(count, 1)).round(3).tolist()
    many = Lookup(categories=[f"u{n}" for n in range(count)], values=values, width=1)
    encoder = model.encoder.model_copy(update={"lookups": {"user": many} | model.encoder.lookups})
    first = np.random.default_rng(1).normal(size=(6, 2))
    model = SavedModel(encoder, model.weights | {"0.weight": first})
    return model, c_header(model, "net", "int8")


@needs_tools
def test_int8_counts_more_categories_than_16_bits_do(tmp_path, many_categories):
    model, header = many_categories
    (tmp_path / "net.h").write_text(header)
    labels = np.array([[0, 1], [463, 5], [464, 7], [32_768, 2], [65_999, 9], [66_000, -1]])
    numbers, int8 = np.zeros((len(labels), 0), np.int32), Int8Model(model)
    flash = devices.build_int8_for_arm(tmp_path, has_classes=False)
    found = devices.run_on_arm(tmp_path, numbers, labels.astype(np.int32))
    labels[-1, 0] = -1  # past the last category is unknown
    assert found.answers == list((int8.outputs(numbers, labels) + int8.offsets)[:, 0])
    stated = footprint.flash_bytes(model.encoder, 1, 6)
    assert flash == pytest.approx(stated, abs=footprint.FLASH_MARGIN)


def errors_on_an_avr(tmp_path, header, code=""):
    (tmp_path / "net.h").write_text(header)
    (tmp_path / "main.c").write_text(f'#include "net.h"\n{code}')
    gcc = ["avr-gcc", *devices.STRICT, "-mmcu=atmega2560", "-fsyntax-only", "main.c"]
    return subprocess.run(gcc, cwd=tmp_path, capture_output=True, text=True).stderr


@needs_tools
def test_an_avr_does_not_compile_what_it_would_get_wrong(tmp_path, many_categories):
    errors = partial(errors_on_an_avr, tmp_path)
    assert "net_needs_a_32_bit_int" in errors(many_categories[1])
    large, _ = random_model(list("abcd"), 4, 80)  # each array fits, but not all of them
    assert "64 KB" in errors(c_header(large, "net", "float"))
    assert not errors(c_header(large, "net", "int8"))

    far, _ = random_model(["far"], 1, 8)
    assert "net_needs_a_64_bit_double" in errors(c_header(far, "net", "double"))
    assert not errors(c_header(random_model(["a"], 1, 8)[0], "net", "double"))
    assert not errors(c_header(far, "net", "int8"))
    raw_call = "double run(const double *x) { return net_predict(x, 0); }"
    assert "net_predict" in errors(c_header(far, "net", "int8"), raw_call)


@needs_tools
def test_a_device_takes_a_marker_for_a_gap(tmp_path):
    model, _ = random_model(["a", "coded"], 1, 8)
    assert model.encoder.numeric["coded"].markers == [-999]
    (tmp_path / "net.h").write_text(c_header(model, "net", "int8"))
    int8 = Int8Model(model)
    marker = int(int8.inputs.numbers[1].scale.whole(-999))
    numbers = np.array([[0, GAP], [0, marker], [0, marker + 1], [marker, GAP], [GAP, GAP]])
    labels = np.zeros((len(numbers), 0), int)
    found = devices.run_on_uno(tmp_path, numbers, labels, has_classes=False)
    assert found == list((int8.outputs(numbers, labels) + int8.offsets)[:, 0])
    assert found[0] == found[1] != found[2]
    assert found[3] != found[4]


@pytest.mark.parametrize("precision", ["double", "float", "int8"])
@pytest.mark.parametrize("shape", [(EVERYTHING, 3, 5, 5), (["a"], 1, 5, 0), (["town"], 2, 5, 0)])
def test_a_header_compiles_alone_as_c_and_as_cpp(tmp_path, shape, precision):
    if not (shutil.which("gcc") and shutil.which("g++")):
        pytest.skip("there is no GCC")
    (tmp_path / "net.h").write_text(c_header(random_model(*shape)[0], "net", precision))
    strict = ["-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror", "-c", "net.h"]
    for compiler in ("gcc -std=c99 -xc", "g++ -std=c++11 -xc++", "g++ -std=c++20 -xc++"):
        subprocess.run([*compiler.split(), *strict], cwd=tmp_path, check=True)
