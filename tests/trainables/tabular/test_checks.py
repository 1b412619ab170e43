"""Each trap is named with its column and its remedy, and clean tables get no warning."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from tests.trainables.tabular.tables import csv, from_frame, homes, read, warnings_of


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def only(warnings):
    assert len(warnings) == 1, warnings
    return warnings[0]


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes"])
def test_real_clean_tables_get_no_warning(name):
    assert warnings_of(getattr(datasets, f"load_{name}")(as_frame=True).frame, "target") == []


def test_ordinary_columns_get_no_warning():
    rng, n = np.random.default_rng(0), 500
    frame = homes(n).assign(
        income=rng.lognormal(10, 1, n).round(),
        visits=rng.poisson(0.5, n),
        claims=rng.exponential(500, n).round() * (rng.random(n) < 0.15),
        degrees=rng.normal(8, 4, n).round(),
        hour=rng.integers(0, 24, n),
        percent=rng.integers(0, 100, n),
        grade=rng.choice(["A", "A+", "A-"], n),
    )
    frame["price"] = (frame["price"] + 80 * np.sin(frame["hour"] / 4)).round(-1)
    assert warnings_of(frame) == []
    assert warnings_of(homes(100).assign(year=range(1920, 2020))) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t[t["rooms"] > 2],
        lambda t: t.sample(frac=1, random_state=0),
        lambda t: pd.concat([t[:70], t[70:].reset_index(drop=True)]),
    ],
    ids=["filtered", "shuffled", "joined"],
)
def test_row_numbers_are_dropped(tmp_path, change):
    table = read(tmp_path, csv(change(homes()), index=True))
    assert table.summary["dropped"] == ["1"]
    assert "Column '1' holds row numbers" in only(table.summary["warnings"])


def test_serial_text_is_dropped_whatever_its_name():
    frame = homes().assign(**{"my invoice": [f"INV-{n}" for n in range(150)]})
    assert "--keep 'my invoice'" in only(warnings_of(frame))
    assert from_frame(frame).summary["dropped"] == ["my invoice"]
    assert from_frame(frame, keep="my invoice").summary["dropped"] == []


@pytest.mark.parametrize(("name", "dropped"), [("day", []), ("invoice_no", ["invoice_no"])])
def test_a_harmless_serial_number_is_dropped_only_if_its_name_agrees(rng, name, dropped):
    summary = from_frame(homes().assign(**{name: rng.permutation(150) + 70_001})).summary
    assert summary["dropped"] == dropped


def test_a_column_that_gives_the_target_away(rng):
    frame = homes()
    taxed = frame.assign(tax=np.sqrt(frame["price"]) + rng.normal(0, 0.02, 150))
    assert "--drop tax" in only(warnings_of(taxed))
    assert warnings_of(taxed, keep="tax") == []
    sold = frame.assign(price=np.where(frame["price"] > 300, "yes", "no")).sort_values("price")
    assert warnings_of(sold) == []
    for leak in ({"yes": "paid", "no": "open"}, {"yes": 1, "no": 0}, {"yes": 5.5}):
        assert "--drop status" in only(warnings_of(sold.assign(status=sold["price"].map(leak))))


def test_an_extreme_date():
    days = ["9999-12-31", *pd.date_range("2024-01-01", periods=149).astype(str)]
    assert "Line 1, column 'day': '9999-12-31" in only(warnings_of(homes().assign(day=days)))


def test_rare_classes():
    frame = homes(500).assign(price=["no"] * 485 + ["yes"] * 15)
    assert "yes (15 rows) of 500. Always answering no is right 97.0%" in only(warnings_of(frame))


def test_a_stray_full_stop_and_dates_saved_as_numbers(rng):
    frame = homes()
    frame.loc[3, "town"] = "Oak."
    assert "Line 4, column 'town': 'Oak.'" in only(warnings_of(frame))
    serials = homes().assign(sale_date=rng.integers(45_000, 45_400, 150))
    assert "'sale_date' looks like dates" in only(warnings_of(serials))


def test_a_category_that_is_spelled_like_a_gap_is_named_with_its_remedy(tmp_path):
    note = "In town, NA is a category; if it is a gap, use --missing NA."
    assert note in read(tmp_path, csv()).summary["notes"]
    assert note not in read(tmp_path, csv(), missing=["NA"]).summary["notes"]
