"""Durations and instants mean the same in any unit, zone or spelling."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from analysis.formats import to_csv
from tests.trainables.tabular.tables import CLEAN, assert_same, from_frame, opened, read
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions, TableOptions
from trainables.data.tabular.prepare import prepare
from trainables.errors import InputError

MINUTES = np.random.default_rng(0).integers(5, 4000, 80)
WAITS = pd.Series(pd.to_timedelta(MINUTES, "min"))
WHEN = pd.Series(pd.date_range("2024-03-01", periods=80, freq="23h", tz="America/New_York"))
LOCAL = pd.Series(pd.date_range("2023-12-20 07:30", periods=80, freq="11h"))


@pytest.fixture(scope="module")
def in_new_york():
    return from_frame(CLEAN.assign(when=WHEN))


@pytest.fixture(scope="module")
def in_tokyo():
    return from_frame(CLEAN.assign(when=LOCAL.dt.tz_localize("Asia/Tokyo")))


def as_read(table, column, values):
    rows = CLEAN[: len(values)].assign(**{column: values})
    return read_new_rows(rows, ReadOptions(), table.encoder)


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_duration_is_its_seconds(unit):
    table = from_frame(CLEAN.assign(wait=WAITS.dt.as_unit(unit)))
    assert_same(table, from_frame(CLEAN.assign(wait=60.0 * MINUTES)))
    new = pd.Series(pd.to_timedelta([1500, None, -2000], "ms"))
    np.testing.assert_array_equal(as_read(table, "wait", new).frame["wait"], [1.5, np.nan, -2])


def test_a_duration_in_a_workbook(tmp_path):
    CLEAN.to_excel(tmp_path / "t.xlsx", index=False)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    for row, value in enumerate(["wait", *(wait.to_pytimedelta() for wait in WAITS)], 1):
        book.active.cell(row, 5, value).number_format = "[h]:mm:ss"
    book.save(tmp_path / "t.xlsx")
    table = prepare(tmp_path / "t.xlsx", TableOptions(target="Price"))
    assert_same(table, from_frame(CLEAN.assign(wait=WAITS)))

    as_written = CLEAN.assign(wait=[str(wait.to_pytimedelta()) for wait in WAITS])
    older = from_frame(as_written, categorical=["wait"]).encoder.model_copy(
        update={"durations_in_seconds": False}
    )
    rows = read_new_rows(tmp_path / "t.xlsx", ReadOptions(), older)
    assert rows.frame["wait"].tolist() == as_written["wait"].tolist()


def test_a_duration_says_nothing_of_the_decimal_mark():
    timed = CLEAN.assign(wait=WAITS + pd.Timedelta(milliseconds=500))
    commas = timed.assign(size=timed["size"].astype(str).str.replace(".", ","))
    table = from_frame(commas)
    assert_same(table, from_frame(timed))
    rows = read_new_rows(commas, ReadOptions(), table.encoder)
    assert rows.frame["size"].tolist() == timed["size"].tolist()


def test_durations_are_not_taken_for_numbers_of_an_unknown_unit():
    with pytest.raises(InputError, match="'wait' holds durations"):
        as_read(from_frame(CLEAN.assign(wait=MINUTES)), "wait", WAITS)


@pytest.mark.parametrize(
    "respell",
    [
        lambda when: when.dt.tz_convert("Asia/Kolkata"),
        lambda when: when.dt.tz_convert("UTC").dt.strftime("%d %b %Y %I:%M %p GMT"),
        lambda when: when.dt.tz_convert("Europe/Berlin").astype(str),
        lambda when: when.dt.tz_localize(None),
        lambda when: when.astype(str).mask(when.index % 2 == 1, when.dt.strftime("%Y-%m-%d %H:%M")),
    ],
    ids=["another zone", "in words", "offsets", "no zone", "some without"],
)
def test_an_instant_is_read_in_the_zone_of_the_training_rows(in_new_york, respell):
    found = as_read(in_new_york, "when", respell(WHEN)).frame["when"]
    assert list(found) == list(WHEN.dt.tz_localize(None))


def test_offsets_that_differ_within_a_file(tmp_path):
    table = read(tmp_path, CLEAN.assign(when=WHEN))
    assert table.encoder.dates["when"].zone == "UTC-04:00"
    assert set(table.rows.typed.frame["when"].diff().dropna()) == {pd.Timedelta(hours=23)}
    (tmp_path / "held.csv").write_text(to_csv(table.held_out))
    rows = read_new_rows(tmp_path / "held.csv", ReadOptions(), table.encoder)
    np.testing.assert_array_equal(table.encoder.encode(rows.frame), table.data.test.x)


def test_a_model_without_a_zone_says_that_it_ignores_one():
    table = from_frame(CLEAN.assign(when=WHEN.dt.tz_localize(None)))
    assert "has a time zone, which is ignored" in as_read(table, "when", WHEN).warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["%m/%d/%y", "%d-%b-%y"])
@pytest.mark.parametrize(("first", "last"), [(1935, 2004), (1941, 1966), (1998, 2040)])
def test_years_of_two_digits_stay_in_order(tmp_path, form, first, last):
    days = pd.Series(pd.date_range(f"{first}-01-13", f"{last}-12-20", periods=80).floor("D"))
    table = read(tmp_path, CLEAN.assign(born=days.dt.strftime(form)))
    assert list(table.rows.typed.frame["born"]) == list(days)
    assert f"read as {first} to {last}" in table.summary["warnings"][0]
    assert as_read(table, "born", days[:1].dt.strftime(form)).frame["born"].item() == days[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S+01:00",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%d.%m.%Y, %H:%M",
        "%d %b %Y %H:%M",
        "%B %d, %Y %H:%M",
    ],
)
def test_dates_in_any_spelling(tmp_path, in_tokyo, form):
    table = read(tmp_path, CLEAN.assign(when=LOCAL.dt.strftime(form)))
    assert_same(table, in_tokyo)
    assert (table.summary["dates"], table.summary["warnings"]) == (["when"], [])


@pytest.mark.parametrize("form", ["%d/%m/%Y %I:%M %p", "%m/%d/%Y %I:%M %p"])
def test_dates_with_am_and_pm_settle_their_order(in_tokyo, form):
    assert list(as_read(in_tokyo, "when", LOCAL.dt.strftime(form)).frame["when"]) == list(LOCAL)


def test_days_as_eight_digits_and_in_a_workbook(tmp_path):
    days = LOCAL.dt.floor("D")
    clean, digits = from_frame(CLEAN.assign(day=days)), days.dt.strftime("%Y%m%d").astype(int)
    assert_same(read(tmp_path, CLEAN.assign(day=digits)), clean)
    typed = from_frame(CLEAN.assign(day=digits)).summary
    assert "day" in typed["numeric"]
    assert "looks like dates saved as numbers" in typed["warnings"][0]
    CLEAN.assign(day=days).to_excel(tmp_path / "t.xlsx", index=False)
    assert_same(opened(tmp_path / "t.xlsx"), clean)


def test_a_doubtful_order_of_day_and_month_is_never_silent(tmp_path):
    one_month = np.resize(pd.date_range("2024-03-01", periods=10).strftime("%m/%d/%Y"), 80)
    with pytest.raises(InputError, match="--dates dmy or --dates mdy"):
        read(tmp_path, CLEAN.assign(day=one_month))
    days = pd.Series(np.resize(pd.date_range("2022-01-01", periods=30, freq="MS"), 80))
    frame = CLEAN.assign(day=days.dt.strftime("%m/%d/%Y"))
    guessed, told = read(tmp_path, frame), read(tmp_path, frame, dates="mdy")
    assert_same(guessed, from_frame(CLEAN.assign(day=days)))
    assert "--dates dmy" in guessed.summary["warnings"][0]
    assert told.summary["warnings"] == []
    frame.loc[5, "day"] = "soon"
    with pytest.raises(InputError, match="Line 7, column 'day': 'soon' is not a date"):
        read(tmp_path, frame)
