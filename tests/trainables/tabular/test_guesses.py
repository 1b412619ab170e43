"""A guess warns, and costs no row of data."""

import numpy as np
import pandas as pd
import pytest

from tests.trainables.tabular.tables import CLEAN, assert_same, csv, from_frame, homes, read
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions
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
    target = frame.columns[-1]
    for table in (
        from_frame(frame, target, kind="regression"),
        read(tmp_path, frame, target, kind="regression"),
        read(tmp_path, csv(frame, header=False), str(frame.shape[1]), kind="regression"),
    ):
        assert sum(table.summary["split"].values()) == len(frame)
        assert table.summary["target_mean"] == pytest.approx(frame[target].mean())


def test_a_first_row_that_is_mostly_gaps_is_no_title(tmp_path):
    text = "1.5,,,,\n,,,,2\n" + csv(homes().assign(town=7, more=1), header=False)
    assert read(tmp_path, text, "2").summary["rows_without_target"] == 2


def test_a_first_row_that_counts_is_not_dropped_in_silence(tmp_path):
    rows = csv(pd.DataFrame(np.random.default_rng(0).integers(0, 9, (60, 3))), header=False)
    with pytest.raises(InputError, match="Line 1 may number the columns"):
        read(tmp_path, "1,2,3\n" + rows, "3")
    assert read(tmp_path, "1,2,3\n" + rows, "3", header=False).summary["rows"] == 61


def total(rows, label):
    return pd.DataFrame({"town": [label], **rows.sum(numeric_only=True).round(1)})


def with_subtotals(label):
    blocks = [part for _, rows in homes().groupby("town") for part in (rows, total(rows, label))]
    return pd.concat([*blocks, total(homes(), label)])


@pytest.mark.parametrize("label", ["Sum", "Gesamt", "合計", ""])
@pytest.mark.parametrize("line", [2, 152])
def test_a_labelled_row_that_sums_the_others_is_left_out(tmp_path, label, line):
    frame = homes()
    lines = csv(frame).splitlines()
    lines.insert(line - 1, f"{label},{frame['area'].sum():.0f},,{frame['price'].sum():.1f}")
    summary = read(tmp_path, "\n".join(lines)).summary
    assert (summary["rows"], summary["target_mean"]) == (150, pytest.approx(frame["price"].mean()))
    assert summary["warnings"] == [f"Left out line {line}: a total of other rows."]


def test_labelled_subtotals_and_their_grand_total_are_left_out(tmp_path):
    summary = read(tmp_path, with_subtotals("Town total")).summary
    assert (summary["rows"], len(summary["warnings"])) == (150, 1)


def test_totals_may_have_their_label_among_numbers(tmp_path):
    frame = homes().drop(columns="town")
    sums, means = (",".join(map("{:.2f}".format, row[1:])) for row in (frame.sum(), frame.mean()))
    summary = read(tmp_path, f"{csv(frame)}Total,{sums}\nAverage,{means}\n").summary
    assert summary["warnings"] == ["Left out lines 152, 153: a total of other rows."]


@pytest.mark.parametrize(
    "last",
    [total(homes(), "Oak"), total(homes()[:1], "Total")],
    ids=["sums without a label", "a label without sums"],
)
def test_half_of_the_evidence_keeps_the_row_and_names_its_line(tmp_path, last):
    summary = read(tmp_path, pd.concat([homes(), last])).summary
    assert summary["rows"] == 151
    assert summary["warnings"][0].startswith("Kept line 152, which may be a total")


def test_shifts_with_names_are_no_subtotals(tmp_path):
    frame = homes().assign(town=["early", "late", "night"] * 50, rooms=[4, 4, 8] * 50)
    assert read(tmp_path, frame).summary["rows"] == 150


def test_a_data_frame_keeps_even_its_totals():
    summary = from_frame(with_subtotals("Total")).summary
    assert summary["rows"] == 154
    assert summary["warnings"][0].startswith("Kept lines")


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


@pytest.mark.parametrize(
    ("line", "extra"), [(2, "m2,1/s,,EUR"), (41, "size,rate,town,Price")], ids=["units", "header"]
)
def test_a_second_header_is_left_out_and_named(tmp_path, line, extra):
    lines = csv().splitlines()
    lines.insert(line - 1, extra)
    table = read(tmp_path, "\n".join(lines))
    assert_same(table, from_frame(CLEAN))
    assert table.summary["warnings"] == [f"Left out line {line}: a second header, or units."]
    rows = read_new_rows(tmp_path / "my data.csv", ReadOptions(), table.encoder)
    assert (len(rows.frame), rows.warnings[0]) == (80, table.summary["warnings"][0])


def test_a_word_that_makes_categories_of_numbers_is_named(tmp_path):
    frame = homes().astype({"rooms": object})
    frame.loc[8, "rooms"] = "three"
    assert "Line 10, column 'rooms': 'three'" in read(tmp_path, frame).summary["warnings"][0]


def test_repeated_names_get_the_suffixes_of_pandas(tmp_path):
    frame = CLEAN.assign(more=CLEAN["size"][::-1].to_numpy())
    table = read(tmp_path, csv(frame.set_axis(["a", "a", "a.1", "Price", "a"], axis=1)))
    assert table.encoder.columns == list(pd.read_csv(tmp_path / "my data.csv").columns)
    assert "Several columns are named 'a'" in table.summary["warnings"][0]
    rows = read_new_rows(tmp_path / "my data.csv", ReadOptions(), table.encoder)
    assert rows.frame["a.3"].tolist() == frame["more"].tolist()


def test_a_very_long_cell_is_a_cell(tmp_path):
    notes = ["word " * 40_000, *(f"note {n}" for n in range(79))]
    assert_same(read(tmp_path, CLEAN.assign(notes=notes)), from_frame(CLEAN))


@pytest.mark.parametrize("given", [None, "utf-16-be"])
def test_big_endian_text_without_a_mark(tmp_path, given):
    table = read(tmp_path, csv().encode("utf-16-be"), encoding=given)
    assert_same(table, from_frame(CLEAN))
    assert len(read_new_rows(tmp_path / "my data.csv", ReadOptions(), table.encoder).frame) == 80


def test_a_last_row_that_was_cut_short_is_no_note(tmp_path):
    encoder = read(tmp_path, CLEAN).encoder
    (tmp_path / "new.csv").write_text(csv() + "1200.5")
    with pytest.raises(InputError, match="Line 82 has 1 field"):
        read_new_rows(tmp_path / "new.csv", ReadOptions(), encoder)


@pytest.mark.parametrize("name", ["Total knee replacement", "Total", "Average"])
@pytest.mark.parametrize("count", [1, 40])
def test_a_category_named_like_a_total_keeps_its_rows(tmp_path, name, count):
    rng = np.random.default_rng(0)
    frame = homes().assign(area=rng.integers(2015, 2025, 150), rooms=rng.normal(48.8, 0.1, 150))
    frame.loc[5 : 4 + count, "town"] = name
    assert read(tmp_path, frame).summary["rows"] == 150


@pytest.mark.parametrize(("word", "missing"), [("ND", "ND"), ("<0.5", "<0.5"), ("<0.5", None)])
def test_a_first_row_of_markers_is_no_row_of_units(tmp_path, word, missing):
    header, *lines = csv().splitlines()
    text = "\n".join([header, f"{word},{word},,{word}", *lines])
    if missing:
        assert read(tmp_path, text, missing=missing).summary["rows_without_target"] == 1
    else:
        with pytest.raises(InputError, match=r"Line 2, column 'Price': '<0\.5' is not a"):
            read(tmp_path, text)


def test_decimals_that_are_stored_as_text_are_numbers():
    halves = pd.Series(np.arange(80) % 20 / 2)
    as_text = CLEAN.assign(rate=halves.astype(str), Price=halves[::-1].astype(str).to_numpy())
    as_numbers = CLEAN.assign(rate=halves, Price=halves[::-1].to_numpy())
    assert_same(from_frame(as_text), from_frame(as_numbers))


def test_typed_digits_that_spell_dates_are_named():
    days = pd.date_range("2023-01-01", periods=80, freq="5D").strftime("%Y%m%d").astype(int)
    warnings = from_frame(CLEAN.assign(sold=days)).summary["warnings"]
    assert "'sold' looks like dates saved as numbers" in " ".join(warnings)
