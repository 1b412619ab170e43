"""A row is left out only if its label and its sums agree."""

import numpy as np
import pandas as pd
import pytest

from tests.trainables.tabular.tables import csv, from_frame, homes, read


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


@pytest.mark.parametrize("name", ["Total knee replacement", "Total", "Average"])
@pytest.mark.parametrize("count", [1, 40])
def test_a_category_named_like_a_total_keeps_its_rows(tmp_path, name, count):
    rng = np.random.default_rng(0)
    frame = homes().assign(area=rng.integers(2015, 2025, 150), rooms=rng.normal(48.8, 0.1, 150))
    frame.loc[5 : 4 + count, "town"] = name
    assert read(tmp_path, frame).summary["rows"] == 150
