"""How `predict` reads its rows."""

import logging

import numpy as np
import pandas as pd
import pytest

from analysis.formats import to_csv
from tests.trainables.tabular.tables import csv, from_frame, homes, predict, read, save_model
from trainables.data.tabular.encoder import Encoder, Numeric
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions, TableOptions
from trainables.data.tabular.prepare import prepare
from trainables.errors import InputError


def new_rows(tmp_path, encoder, content, name="rows.csv", **options):
    if content is not None:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_new_rows(tmp_path / name, ReadOptions(**options), encoder)


def values(tmp_path, text, columns=("city", "a", "b", "y"), header=None, **fitted):
    encoder = Encoder(
        **{"has_header": True, "separator": ",", "decimal": "."} | fitted,
        target=columns[-1],
        columns=list(columns),
        missing=[],
        numeric=dict.fromkeys(columns[1:-1], Numeric(fill=0, mean=0, scale=1)),
        categorical={columns[0]: []},
        classes=None,
        target_mean=0,
        target_scale=1,
    )
    frame = new_rows(tmp_path, encoder, text, header=header).frame
    return frame[list(columns[:-1])].astype(object).fillna("").to_numpy().tolist()


@pytest.mark.parametrize(
    ("text", "how", "rows"),
    [
        (
            "A title\n\nb,a,city\n2,1,Total\n,,\n\n,,New York\nA note\n",
            {},
            [["Total", 1, 2], ["", "", ""], ["New York", "", ""]],
        ),
        ("Paris,,,\ncity,1,2,3\n", {"header": False}, [["Paris", "", ""], ["city", 1, 2]]),
        (",0.5,0.7,9.9\n", {"header": False}, [["", 0.5, 0.7]]),
        ("Paris,1,\n", {"header": False}, [["Paris", 1, ""]]),
        ("3,2,1\n7,8,9\n", {"columns": "123", "has_header": False}, [["9", 8]]),
        ("0,1,2\n7,8,9\n", {"columns": "123", "has_header": False}, [["0", 1], ["7", 8]]),
        ('"city" "a" "b"\n"1" "Rome" 1 2\n"2" "Bonn" 3 4\n', {}, [["Rome", 1, 2], ["Bonn", 3, 4]]),
        (
            "home town\nNew York\nRome, Italy\n",
            {"columns": ("home town", "y")},
            [["New York"], ["Rome, Italy"]],
        ),
    ],
)
def test_every_row_is_kept_in_its_columns(tmp_path, text, how, rows):
    assert values(tmp_path, text, **how) == rows


def test_the_fitted_decimal_mark_settles_a_file_of_the_same_kind(tmp_path):
    text = "city\ta\tb\nRome\t1,250\t3\n"
    assert values(tmp_path, text, separator="\t", decimal=",") == [["Rome", 1.25, 3]]
    with pytest.raises(InputError, match="decimals or thousands"):
        values(tmp_path, text)


def test_a_number_follows_its_own_row_against_the_fitted_mark_but_no_other_row(tmp_path):
    text = "city\ta\tb\nRome\t1,250\t3,5\nBonn\t2,5\t4\n"
    assert values(tmp_path, text, separator="\t") == [["Rome", 1.25, 3.5], ["Bonn", 2.5, 4]]
    with pytest.raises(InputError, match="Line 2, column 'a'"):
        values(tmp_path, text.replace("3,5", "3"), separator="\t")


def test_the_options_of_fit_are_remembered_but_utf_8_stays_utf_8(tmp_path):
    frame = homes().replace({"Oak": "Łódź"})
    frame.loc[::7, "area"] = np.nan
    content = csv(frame, sep="~", na_rep="void").encode("cp1250")
    table = read(tmp_path, content, sep="~", encoding="cp1250", missing="void")
    expected = table.encoder.encode(new_rows(tmp_path, table.encoder, csv(frame)).frame)
    rows = new_rows(tmp_path, table.encoder, content)
    np.testing.assert_array_equal(table.encoder.encode(rows.frame), expected)
    assert set(rows.frame["town"]) == {"Ash", "Elm", "Łódź"}


@pytest.mark.parametrize(
    "names",
    [
        ["=sum", "-a", "@b", "+y"],
        ["a;b;c", "d;e;f", "g|h", "i j k"],
        ["x²", "x2", "X2", "y"],
        ["# of rooms", 'the "area"', "it's", "a,b"],
        ["2019", "2020", "2021", "y"],
        ["'a'", "'b'", "'c'", "'y'"],
        ["Ash", "?", "NA", "Total"],
    ],
)
def test_held_out_rows_are_read_back_whatever_the_column_names(tmp_path, names):
    table = from_frame(homes().set_axis(names, axis=1), names[-1])
    rows = new_rows(tmp_path, table.encoder, to_csv(table.held_out))
    np.testing.assert_array_equal(table.encoder.encode(rows.frame), table.data.test.x)


def test_held_out_rows_are_read_back_whatever_the_kinds(tmp_path):
    frame = homes().assign(
        rate=[f"{n / 100}%" if n % 9 else "" for n in range(150)],
        weight=[f"{n % 50 + 0.5} kg" for n in range(150)],
        day=pd.date_range("2024-01-01", periods=150, freq="29h").strftime("%d/%m/%Y %H:%M"),
        zip=["02134", "=1+1", "10001"] * 50,
    )
    table = read(tmp_path, frame)
    rows = new_rows(tmp_path, table.encoder, to_csv(table.held_out))
    np.testing.assert_array_equal(table.encoder.encode(rows.frame), table.data.test.x)


@pytest.mark.parametrize("fitted", ["t.xlsx", "t.csv"])
def test_a_percentage_is_the_same_in_a_workbook_and_in_its_csv(tmp_path, fitted):
    rate = np.random.default_rng(0).uniform(0, 15, 150).round(1)
    homes().assign(rate=rate / 100).to_excel(tmp_path / "t.xlsx", index=False)
    (tmp_path / "t.csv").write_text(csv(homes().assign(rate=[f"{r}%" for r in rate])))
    folder = save_model(tmp_path / "m", prepare(tmp_path / fitted, TableOptions(target="price")))
    pd.testing.assert_frame_equal(
        *(predict(tmp_path, folder, None, n) for n in ("t.xlsx", "t.csv"))
    )


def test_a_code_that_lost_its_zeros_is_still_known(tmp_path):
    table = read(tmp_path, homes().assign(zip=["02134", "10001"] * 75))
    rows = read_new_rows(homes(2).assign(zip=[2134, 10001]), ReadOptions(), table.encoder)
    assert table.encoder.encode(rows.frame)[:, -2:].tolist() == [[1, 0], [0, 1]]


def test_one_doubtful_date_follows_the_fitted_order_or_asks(tmp_path):
    days = pd.date_range("2024-01-01", periods=150)
    text = "town,area,rooms,day\nAsh,90,2,03/04/2024\n"
    encoder = read(tmp_path, homes().assign(day=days.strftime("%m/%d/%Y"))).encoder
    assert new_rows(tmp_path, encoder, text).frame["day"].item().month == 3
    encoder = read(tmp_path, homes().assign(day=days)).encoder
    with pytest.raises(InputError, match="--dates dmy"):
        new_rows(tmp_path, encoder, text)
    assert new_rows(tmp_path, encoder, text, dates="dmy").frame["day"].item().month == 4


def test_predict_counts_gaps_unseen_categories_and_far_values(tmp_path, caplog):
    folder = save_model(tmp_path / "m", from_frame(homes()))
    with caplog.at_level(logging.WARNING, "depthsep"):
        predict(tmp_path, folder, csv(homes(20, seed=1)))
        assert caplog.messages == []
        predict(tmp_path, folder, "town,area,rooms\nYew,,2\n,,3\nAsh,400,2\nAsh,90,800\n")
    gaps, unseen, far, extreme = caplog.messages
    assert "area (2 rows, first on line 2), town (1 row, first on line 3)" in gaps
    assert "town (1 row, first on line 2)" in unseen
    assert "area (1 row, first on line 4)" in far
    assert "rooms (1 row, first on line 5)" in extreme


def test_long_codes_keep_their_digits_beside_floats():
    codes = [2**60 + 1, 2**60 + 2]
    encoder = from_frame(homes().assign(code=codes * 75), categorical=["code"]).encoder
    rows = read_new_rows(homes(2).assign(code=codes), ReadOptions(), encoder)
    assert rows.frame["code"].tolist() == [str(code) for code in codes]


@pytest.mark.parametrize("cell", ["٣", "1e٣", "$٣", "1,٢٣٤", "ınf", "1_000", "0x1F"])
def test_what_only_a_program_takes_for_a_number_is_named(tmp_path, cell):
    with pytest.raises(InputError, match="Line 3, column 'a'"):
        values(tmp_path, f'city,a,b\nRome,1.5,2\nRome,"{cell}",2\n')
