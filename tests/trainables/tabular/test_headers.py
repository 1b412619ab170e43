"""Titles, notes and second headers are left out, and no row of data with them."""

import numpy as np
import pandas as pd
import pytest

from tests.trainables.tabular.tables import CLEAN, assert_same, clean_table, csv, homes, read
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions, TableOptions
from trainables.data.tabular.reading import read_table
from trainables.data.tabular.settling import Settler
from trainables.errors import InputError


def ordinary_numbers(rng):
    """Columns that sum, cycle, count and have gaps or long tails by their nature."""
    rows = int(rng.integers(60, 200))
    kinds = [
        np.resize([1, 2, 3], rows),
        np.resize([1, 1, 2], rows),
        np.resize([10, 20, 30, 60], rows),
        np.resize(2.0 ** np.arange(6), rows),
        np.arange(rows),
        rng.integers(-3, 4, rows),
        rng.poisson(0.3, rows),
        rng.standard_cauchy(rows).round(2),
        rng.lognormal(0, 3, rows).round(2),
        np.append(np.ones(rows - 1), rows - 1),
        np.where(rng.random(rows) < 0.7, np.nan, rng.integers(0, 9, rows)),
        np.where(np.arange(rows) < 3, np.nan, rng.normal(size=rows).round(2)),
    ]
    columns = [kinds[n] for n in rng.integers(0, len(kinds), rng.integers(0, 6))]
    columns += [rng.normal(size=rows).round(4), kinds[rng.choice([0, 2, 5, 7, 8])]]
    return pd.DataFrame({f"c{n}": column for n, column in enumerate(columns)})


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(24))
def test_no_row_of_ordinary_numbers_is_ever_left_out(tmp_path, seed):
    frame = ordinary_numbers(np.random.default_rng(seed))
    for header, target in ((True, frame.columns[-1]), (False, str(frame.shape[1]))):
        (tmp_path / "t.csv").write_text(csv(frame, header=header))
        options = TableOptions(target=target, kind="regression")
        settler = Settler(read_table(tmp_path / "t.csv", options, [target]), options)
        settler.gaps()  # the last step that can leave a row out
        assert settler.typed.frame[target].tolist() == frame.iloc[:, -1].tolist()


def test_a_first_row_that_is_mostly_gaps_is_no_title(tmp_path):
    text = "1.5,,,,\n,,,,2\n" + csv(homes().assign(town=7, more=1), header=False)
    assert read(tmp_path, text, "2").summary["rows_without_target"] == 2


def test_a_first_row_that_counts_is_not_dropped_in_silence(tmp_path):
    rows = csv(pd.DataFrame(np.random.default_rng(0).integers(0, 9, (60, 3))), header=False)
    with pytest.raises(InputError, match="Line 1 may number the columns"):
        read(tmp_path, "1,2,3\n" + rows, "3")
    assert read(tmp_path, "1,2,3\n" + rows, "3", header=False).summary["rows"] == 61


@pytest.mark.parametrize(
    ("line", "extra"), [(2, "m2,1/s,,EUR"), (41, "size,rate,town,Price")], ids=["units", "header"]
)
def test_a_second_header_is_left_out_and_named(tmp_path, line, extra):
    lines = csv().splitlines()
    lines.insert(line - 1, extra)
    table = read(tmp_path, "\n".join(lines))
    assert_same(table, clean_table())
    assert table.summary["warnings"] == [f"Left out line {line}: a second header, or units."]
    rows = read_new_rows(tmp_path / "my data.csv", ReadOptions(), table.encoder)
    assert (len(rows.frame), rows.warnings[0]) == (80, table.summary["warnings"][0])


def test_repeated_names_get_the_suffixes_of_pandas(tmp_path):
    frame = CLEAN.assign(more=CLEAN["size"][::-1].to_numpy())
    table = read(tmp_path, csv(frame.set_axis(["a", "a", "a.1", "Price", "a"], axis=1)))
    assert table.encoder.columns == list(pd.read_csv(tmp_path / "my data.csv").columns)
    assert "Several columns are named 'a'" in table.summary["warnings"][0]
    rows = read_new_rows(tmp_path / "my data.csv", ReadOptions(), table.encoder)
    assert rows.frame["a.3"].tolist() == frame["more"].tolist()


def test_a_last_row_that_was_cut_short_is_no_note(tmp_path):
    encoder = read(tmp_path, CLEAN).encoder
    (tmp_path / "new.csv").write_text(csv() + "1200.5")
    with pytest.raises(InputError, match="Line 82 has 1 field"):
        read_new_rows(tmp_path / "new.csv", ReadOptions(), encoder)


@pytest.mark.parametrize(("word", "missing"), [("ND", "ND"), ("<0.5", "<0.5"), ("<0.5", None)])
def test_a_first_row_of_markers_is_no_row_of_units(tmp_path, word, missing):
    header, *lines = csv().splitlines()
    text = "\n".join([header, f"{word},{word},,{word}", *lines])
    if missing:
        assert read(tmp_path, text, missing=missing).summary["rows_without_target"] == 1
    else:
        with pytest.raises(InputError, match=r"Line 2, column 'Price': '<0\.5' is not a"):
            read(tmp_path, text)
