"""Each trap is named with its column and its remedy, and clean tables get no warning."""

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.datasets import load_digits

from tests.tabular.tables import csv, from_frame, homes, read, warnings_of

RNG = np.random.default_rng(0)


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


@pytest.mark.parametrize(
    "values",
    [RNG.permutation(150) + 70_001, [f"INV-{n}" for n in range(150)]],
    ids=["number", "text"],
)
def test_a_serial_is_dropped_whatever_its_name(values):
    frame = homes().assign(**{"my invoice": values})
    assert "--keep 'my invoice'" in only(warnings_of(frame))
    assert from_frame(frame).summary["dropped"] == ["my invoice"]
    assert from_frame(frame, keep="my invoice").summary["dropped"] == []


def test_a_number_that_only_rises_is_named():
    frame = homes().assign(ref=np.cumsum(RNG.integers(5, 900, 150)))
    assert "--drop ref or --time ref" in only(warnings_of(frame))


def test_a_column_that_gives_the_target_away():
    frame = homes()
    taxed = frame.assign(tax=np.sqrt(frame["price"]) + RNG.normal(0, 0.02, 150))
    assert "--drop tax" in only(warnings_of(taxed))
    assert warnings_of(taxed, keep="tax") == []
    sold = frame.assign(price=np.where(frame["price"] > 300, "yes", "no")).sort_values("price")
    assert warnings_of(sold) == []
    for leak in ({"yes": "paid", "no": "open"}, {"yes": 1, "no": 0}, {"yes": 5.5}):
        assert "--drop status" in only(warnings_of(sold.assign(status=sold["price"].map(leak))))


@pytest.mark.parametrize("name", ["patient_id", "subject#", "who"])
def test_an_identifier_that_repeats(name):
    who = np.repeat(np.arange(25), 8)
    frame = pd.DataFrame({name: who + 1, "weight": RNG.normal(70, 9, 25)[who]})
    frame = frame.assign(x=RNG.normal(size=200), y=RNG.normal(size=25)[who] + RNG.normal(size=200))
    warning = only(warnings_of(frame, "y"))
    assert f"Column {name!r}" in warning
    assert "--group" in warning
    assert warnings_of(frame, "y", group=name) == []


@pytest.mark.parametrize("label", ["Sum", "Gesamt", "合計", ""])
@pytest.mark.parametrize("line", [2, 152])
def test_a_row_that_sums_the_others_is_left_out(tmp_path, label, line):
    frame = homes()
    lines = csv(frame).splitlines()
    lines.insert(line - 1, f"{label},{frame['area'].sum():.0f},,{frame['price'].sum():.1f}")
    summary = read(tmp_path, "\n".join(lines)).summary
    assert (summary["rows"], summary["target_mean"]) == (150, pytest.approx(frame["price"].mean()))
    assert only(summary["warnings"]).startswith(f"Line {line} sums up")


def test_subtotals_and_their_grand_total():
    def total(rows):
        return rows.sum(numeric_only=True).to_frame().T.assign(town="all")

    blocks = [part for _, rows in homes().groupby("town") for part in (rows, total(rows))]
    summary = from_frame(pd.concat([*blocks, total(homes())])).summary
    assert (summary["rows"], len(summary["warnings"])) == (150, 4)


def test_an_extreme_date():
    days = ["9999-12-31", *pd.date_range("2024-01-01", periods=149).astype(str)]
    assert "Line 1, column 'day': '9999-12-31" in only(warnings_of(homes().assign(day=days)))


def test_summary_rows_may_have_their_label_among_numbers(tmp_path):
    frame = homes().drop(columns="town")
    text = csv(frame) + f"Total,500,{frame['price'].sum()}\nAverage,3,300\n"
    summary = read(tmp_path, text).summary
    assert (summary["rows"], len(summary["warnings"])) == (150, 2)


@pytest.mark.parametrize(
    ("column", "marker"), [("area", -200), ("area", -1), ("rooms", 99), ("price", 9999)]
)
def test_a_likely_marker_of_gaps(column, marker):
    frame = homes()
    frame.loc[::9, column] = marker
    warning = only(warnings_of(frame))
    assert f"Column {column!r}" in warning
    assert f"--missing {marker}." in warning
    assert warnings_of(frame, missing=marker) == []


def test_rare_classes():
    frame = homes(500).assign(price=["no"] * 485 + ["yes"] * 15)
    assert "yes (15 rows) of 500. Always answering no is right 97.0%" in only(warnings_of(frame))


def test_whole_numbers_whose_order_means_nothing():
    frame, code = homes(900), RNG.integers(0, 30, 900)
    shifted = frame.assign(district=code, price=frame["price"] + RNG.normal(0, 200, 30)[code])
    assert "--categorical district" in only(warnings_of(shifted))
    assert "--categorical zip" in only(warnings_of(frame.assign(zip=10_001 + code)))
    kinds = pd.DataFrame(RNG.normal(size=(30, 4))[code] + RNG.normal(0, 0.5, (900, 4)))
    assert "--kind classification" in only(warnings_of(kinds.assign(y=code), "y"))


def test_a_stray_full_stop_and_dates_saved_as_numbers():
    frame = homes()
    frame.loc[3, "town"] = "Oak."
    assert "Line 4, column 'town': 'Oak.'" in only(warnings_of(frame))
    serials = homes().assign(sale_date=RNG.integers(45_000, 45_400, 150))
    assert "'sale_date' looks like dates" in only(warnings_of(serials))


def test_pixels_that_are_mostly_zero_are_not_taken_for_codes():
    pixels, digit = load_digits(return_X_y=True, as_frame=True)
    said = warnings_of(pixels.assign(digit=digit), "digit", kind="classification")
    assert not [warning for warning in said if "codes" in warning]
