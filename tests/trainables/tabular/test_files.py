"""Formats other than plain text."""

import gzip
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlwt

from tests.trainables.tabular.tables import (
    CLEAN,
    assert_same,
    clean_table,
    csv,
    from_frame,
    opened,
    read,
)
from trainables.data.tabular import cells
from trainables.errors import InputError


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zip"])
def test_compressed_files(tmp_path, suffix):
    path = tmp_path / f"t.csv.{suffix}"
    CLEAN.to_csv(path, index=False)
    assert_same(opened(path), clean_table())
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cannot be read"):
        opened(path)


def test_an_archive_may_hold_a_readme_beside_its_one_table(tmp_path):
    path = tmp_path / "t.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("t/Readme.txt", "a,b\n1,2\n")
        archive.writestr("t/t.csv", CLEAN.to_csv(index=False))
    assert_same(opened(path), clean_table())
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("t/other.csv", CLEAN.to_csv(index=False))
    with pytest.raises(InputError, match="2 files"):
        opened(path)


def test_zstandard(tmp_path):
    with pa.output_stream(tmp_path / "t.csv.zst") as stream:
        stream.write(csv().encode())
    assert_same(opened(tmp_path / "t.csv.zst"), clean_table())


@pytest.mark.parametrize("name", ["t.csv.gz", "t.zip", "t.xlsx"])
def test_the_limit_is_on_the_unpacked_size(tmp_path, monkeypatch, name):
    monkeypatch.setattr(cells, "MAX_BYTES", 100_000)
    content = b"1,2\n" * 100_000
    if name.endswith("gz"):
        (tmp_path / name).write_bytes(gzip.compress(content))
    else:
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("t.csv", content)
    with pytest.raises(InputError, match="limit"):
        opened(tmp_path / name)


def test_a_stray_cell_cannot_blow_a_sheet_up(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="limit"):
        opened(tmp_path / "t.xlsx")


def test_parquet_keeps_its_types_and_names_what_it_cannot_use(tmp_path):
    frame = CLEAN.astype({"size": "float32"}).assign(uid=[bytes([255, i]) for i in range(80)])
    frame.to_parquet(tmp_path / "t.parquet")
    table = opened(tmp_path / "t.parquet")
    assert_same(table, read(tmp_path, CLEAN))
    assert "uid (neither numbers nor text)" in table.description


def test_a_folder_of_parquet_files(tmp_path):
    CLEAN.to_parquet(tmp_path / "parts", partition_cols=["town"], index=False)
    (tmp_path / "parts/_SUCCESS").touch()
    table = opened(tmp_path / "parts")
    assert table.encoder.categorical == {"town": ["Le Mans", "NA", "NZ", "Zürich"]}
    assert table.summary["target_mean"] == pytest.approx(CLEAN["Price"].mean())
    (tmp_path / "empty").mkdir()
    with pytest.raises(InputError, match="no rows"):
        opened(tmp_path / "empty")


def test_arff(tmp_path):
    head = (
        "% a comment\n@RELATION t\n@attribute size numeric\n@attribute rate real\n"
        "@attribute town {'Le Mans',NA,NZ,Zürich}\n@attribute Price numeric\n"
    )
    body = csv(header=False, na_rep="?").replace("Le Mans", "'Le Mans'")
    assert_same(read(tmp_path, f"{head}@data\n{body}", name="t.arff"), clean_table())
    head += "@attribute 'sold on' date \"yyyy-MM-dd\"\n@attribute grade {1,2}\n"
    rows = [
        f"{row},2024-03-{1 + i % 28:02},{1 + i % 2}\n" for i, row in enumerate(body.splitlines())
    ]
    summary = read(tmp_path, f"{head}@data\n{''.join(rows)}", name="t.arff").summary
    assert (summary["dates"], summary["categorical"]) == (["sold on"], ["town", "grade"])
    with pytest.raises(InputError, match="line 10"):
        read(tmp_path, f"{head}@data\n1,2\n", name="t.arff")


def test_xls(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("homes")
    for r, row in enumerate([CLEAN.columns, *CLEAN.to_numpy()]):
        for c, value in enumerate(row):
            sheet.write(r, c, "" if pd.isna(value) else value)
    book.save(str(tmp_path / "t.xls"))
    assert_same(opened(tmp_path / "t.xls"), clean_table())


def test_a_merged_cell_holds_for_each_of_its_rows_but_a_merged_title_is_a_title(tmp_path):
    frame = CLEAN.sort_values("town")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=1)
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    book.active["A1"] = "Price"
    book.active.merge_cells("A1:D1")
    for rows in frame.reset_index().groupby("town").groups.values():
        book.active.merge_cells(f"C{rows.min() + 3}:C{rows.max() + 3}")
    book.save(tmp_path / "t.xlsx")
    assert_same(opened(tmp_path / "t.xlsx"), from_frame(frame))


def test_the_sheet_is_the_one_that_has_the_target(tmp_path):
    def write(**sheets):
        with pd.ExcelWriter(tmp_path / "t.xlsx") as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False)

    write(notes=pd.DataFrame({"About": ["a survey"]}), data=CLEAN)
    assert "sheet 'data'" in opened(tmp_path / "t.xlsx").description
    write(old=CLEAN[:50], new=CLEAN)
    with pytest.raises(InputError, match=r"several sheets \(old, new\)"):
        opened(tmp_path / "t.xlsx")
    assert opened(tmp_path / "t.xlsx", sheet="old").summary["rows"] == 50


def test_a_column_that_only_later_parquet_parts_have(tmp_path):
    (tmp_path / "parts").mkdir()
    CLEAN[:30].drop(columns="size").to_parquet(tmp_path / "parts/a.parquet", index=False)
    CLEAN[30:].to_parquet(tmp_path / "parts/b.parquet", index=False)
    assert opened(tmp_path / "parts").summary["gaps"] == {"rate": 1, "size": 30}


def test_parquet_parts_that_store_a_column_in_different_ways(tmp_path):
    (tmp_path / "parts").mkdir()
    when = pd.Series(pd.date_range("2024-03-01", periods=80, freq="23h", tz="UTC"))
    whole = CLEAN.assign(when=when, size=CLEAN["size"].mask(CLEAN.index < 30, 1000))
    first = whole[:30].astype({"size": int})
    second = whole.assign(when=when.dt.tz_convert("Asia/Tokyo"))[30:].astype({"town": "category"})
    first.to_parquet(tmp_path / "parts/a.parquet", index=False)
    second.to_parquet(tmp_path / "parts/b.parquet", index=False)
    assert_same(opened(tmp_path / "parts"), from_frame(whole))


def test_an_arff_integer_keeps_its_decimals(tmp_path):
    head = "@relation t\n@ATTRIBUTE 'the size' INTEGER\n@attribute Price integer\n@data\n"
    frame = CLEAN[["size", "Price"]]
    assert_same(read(tmp_path, head + csv(frame, header=False), name="t.arff"), from_frame(frame))
