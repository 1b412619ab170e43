"""From the bytes of a file of text to its cells."""

import pytest

from tests.trainables.tabular.tables import CLEAN, assert_same, clean_table, csv, read
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions
from trainables.data.tabular.reading import read_table


def test_a_very_long_cell_is_a_cell(tmp_path):
    notes = ["word " * 40_000, *(f"note {n}" for n in range(79))]
    assert_same(read(tmp_path, CLEAN.assign(notes=notes)), clean_table())


@pytest.mark.parametrize("given", [None, "utf-16-be"])
def test_big_endian_text_without_a_mark(tmp_path, given):
    table = read(tmp_path, csv().encode("utf-16-be"), encoding=given)
    assert_same(table, clean_table())
    assert len(read_new_rows(tmp_path / "my data.csv", ReadOptions(), table.encoder).frame) == 80


def test_aligned_columns_with_a_tab_before_a_quoted_name(tmp_path):
    lines = (
        f'{i / 3:.1f}   {i % 7}   {"?" if i == 5 else i * 7 % 31}  1{i % 2}\t"car no {i}"\n'
        for i in range(60)
    )
    summary = read(tmp_path, "".join(lines), "1").summary
    assert (summary["rows"], summary["numeric"], summary["dropped"]) == (60, ["2", "3", "4"], ["5"])


@pytest.mark.parametrize("label", ["≥300", "€", "£5", "½", "Ã©", "naïve", "日本", "😀"])
@pytest.mark.parametrize("first", ["size", "BMI"])
def test_valid_utf_8_is_always_utf_8(tmp_path, label, first):
    frame = CLEAN.rename(columns={"size": first}).assign(Price=[label, "other"] * 40)
    (tmp_path / "t.csv").write_text(csv(frame), "utf-8")
    table = read_table(tmp_path / "t.csv", ReadOptions(), ["Price"])
    assert set(table.columns["Price"]) == {label, "other"}


def test_windows_text_that_starts_like_a_bitmap(tmp_path):
    table = read(tmp_path, csv().replace("size", "BMI").encode("cp1252"))
    assert "Zürich" in table.encoder.categorical["town"]
