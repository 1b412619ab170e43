"""Whether a column holds numbers or categories, and which."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tests.trainables.tabular.tables import (
    CLEAN,
    assert_same,
    clean_table,
    csv,
    from_frame,
    homes,
    read,
)
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions


def test_a_data_frame_keeps_its_text_as_it_is():
    versions, many = ["1.1", "1.10"] * 40, pd.Categorical([f"c{n % 60}" for n in range(80)])
    table = from_frame(CLEAN.assign(town=["Oak", "OAK"] * 40, version=versions, many=many))
    assert table.encoder.categorical["town"] == ["OAK", "Oak"]
    assert table.encoder.categorical["version"] == ["1.1", "1.10"]
    assert "many" in table.encoder.features
    assert "is another category than" in " ".join(table.summary["warnings"])


def test_joining_spellings_warns(tmp_path):
    (warning,) = read(tmp_path, csv().replace("Le Mans", "LE MANS", 1)).summary["warnings"]
    assert "'LE MANS' was read as 'Le Mans'" in warning


def test_a_word_that_makes_categories_of_numbers_is_named(tmp_path):
    frame = homes().astype({"rooms": object})
    frame.loc[8, "rooms"] = "three"
    assert "Line 10, column 'rooms': 'three'" in read(tmp_path, frame).summary["warnings"][0]


def test_decimals_that_are_stored_as_text_are_numbers():
    halves = pd.Series(np.arange(80) % 20 / 2)
    as_text = CLEAN.assign(rate=halves.astype(str), Price=halves[::-1].astype(str).to_numpy())
    as_numbers = CLEAN.assign(rate=halves, Price=halves[::-1].to_numpy())
    assert_same(from_frame(as_text), from_frame(as_numbers))


@pytest.mark.parametrize(
    "labels",
    [["x²", "x2"], ["Maße", "Masse"], ["1", "1,000", "one"], ["AaBb", "AABb", "AABB", "aabb"]],
)
def test_labels_that_differ_stay_different(tmp_path, labels):
    frame = CLEAN.assign(town=np.resize(labels, 80))
    assert read(tmp_path, frame).encoder.categorical["town"] == sorted(labels)


def test_a_unit_is_named_and_a_short_code_is_no_quantity(tmp_path):
    frame = CLEAN.assign(
        size=CLEAN["size"].map("{} m2".format),
        rooms=["1 room", "2 rooms", "3 rooms", "4 rooms"] * 20,
        flat=["1A", "2A"] * 40,
    )
    table = read(tmp_path, frame)
    assert table.summary["units"] == {"size": "m2", "rooms": "rooms"}
    assert "Units: size (m2)" in table.description
    assert table.summary["categorical"] == ["town", "flat"]


def test_codes_are_categories_and_mixed_tickets_are_dropped(tmp_path):
    tickets = [f"PC {n}" if n % 4 == 0 else str(n * 37) for n in range(1000, 1080)]
    table = read(tmp_path, CLEAN.assign(zip=["02134", "10001"] * 40, ticket=tickets))
    assert table.encoder.categorical["zip"] == ["02134", "10001"]
    assert "ticket (identifier-like text)" in table.description


def test_a_dataframe_comes_straight_in_and_keeps_its_types(tmp_path):
    assert_same(from_frame(CLEAN), read(tmp_path, CLEAN))
    frame = CLEAN.assign(
        grade=pd.Categorical([1, 2] * 40),
        code=["10", "20", "30", "40"] * 20,
        count=pd.array([1, None, 3, 4] * 20, dtype="Int64"),
        flag=[True, False] * 40,
        mixed=[1.5, "?", 2, 7] * 20,
        band=pd.cut(CLEAN["size"], 3),
        lists=[[1]] * 80,
        sparse=pd.arrays.SparseArray([0, 1] * 40),
    )
    summary = from_frame(frame).summary
    assert summary["categorical"] == ["town", "grade", "code", "flag", "band"]
    assert summary["numeric"] == ["size", "rate", "count", "mixed", "sparse"]
    assert summary["dropped"] == ["lists"]


@pytest.mark.parametrize(
    "convert",
    [
        lambda rate: rate.astype("float32"),
        lambda rate: rate.astype("Float32"),
        lambda rate: rate.astype("Float64"),
        lambda rate: rate.astype("float32[pyarrow]"),
        lambda rate: rate.astype(object),
        lambda rate: rate.map(lambda value: Decimal(str(value)), na_action="ignore"),
    ],
    ids=["float32", "Float32", "Float64", "arrow", "object", "decimal"],
)
def test_a_number_of_any_type_is_the_one_that_its_text_gives(convert):
    rows = CLEAN.assign(rate=convert(CLEAN["rate"]))
    found = read_new_rows(rows, ReadOptions(), clean_table().encoder).frame["rate"]
    np.testing.assert_array_equal(found, CLEAN["rate"])


def test_a_numeric_gap_marker_matches_by_value_and_a_flag_is_not_constant(tmp_path):
    frame = CLEAN.fillna(-999.0).assign(flag=["1", ""] * 40)
    summary = read(tmp_path, frame, missing=-999).summary
    assert (summary["gaps"]["rate"], summary["categorical"]) == (1, ["town", "flag"])
