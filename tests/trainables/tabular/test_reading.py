import numpy as np
import pandas as pd
import pytest

import analysis
from tests.helpers import run_plainly
from tests.trainables.tabular.tables import CLEAN, RNG, assert_same, csv, from_frame, read
from trainables.data.tabular import cells
from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.prepare import prepare
from trainables.errors import InputError

VARIANTS = {
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "quoted decimal commas": csv(decimal=","),
    "tabs": csv(sep="\t"),
    "spaces": csv(sep=" ", na_rep="?").replace(" ", "   ").replace("Le   Mans", "Le Mans"),
    "space after commas": csv().replace(",", ", "),
    "title": "Price list, 2024\n\n" + csv(),
    "padded title": "Price,,,\n,,,\n" + csv(),
    "footer": csv() + "\nSource: a survey\n",
    "empty rows and columns": csv().replace("\n", ",,\n,,,,,\n"),
    "NA": csv(na_rep="NA"),
    "all quoted": csv(quoting=1),
    "thousands": csv(CLEAN.assign(size=CLEAN["size"].map("{:,}".format))),
    "currency": csv(CLEAN.assign(Price=CLEAN["Price"].map("${}".format))),
    "a word in another case": csv().replace("Le Mans", "LE MANS", 1),
    "trailing minus": csv(
        CLEAN.assign(rate=CLEAN["rate"].astype(str).replace("-(.*)", r"\1-", regex=True))
    ),
    "index column": csv(index=True),
    "upper case": csv().replace("Price", " PRICE "),
    "windows": csv(lineterminator="\r\n").encode("cp1252"),
    "old mac": csv(lineterminator="\r"),
    "bom": csv().encode("utf-8-sig"),
    "utf-16": csv(sep="\t").encode("utf-16"),
    "utf-16 without a mark": csv().encode("utf-16-le"),
    "euro signs": csv(CLEAN.assign(size=CLEAN["size"].map("€{}".format))),
    "currency codes": csv(CLEAN.assign(size=CLEAN["size"].map("CHF {}".format))),
    "units": csv(CLEAN.assign(size=CLEAN["size"].map("{} m²".format))),
    "units of two words": csv(CLEAN.assign(size=CLEAN["size"].map("{:,} sq ft".format))),
    "units after decimal commas": csv(
        CLEAN.assign(Price=[f"{v}kg".replace(".", ",") for v in CLEAN["Price"]]),
        sep=";",
        decimal=",",
    ),
    "R's row names": csv(
        CLEAN.set_axis(CLEAN.index + 1), index=True, index_label=False, sep=" ", quoting=2
    ),
    "full-width letters": csv().replace("Le Mans", "Ｌｅ Ｍａｎｓ", 1),
    "decomposed accents": csv().replace("ü", "u\u0308", 3),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", VARIANTS)
def test_a_respelled_table_is_the_same_table(tmp_path, name):
    variant = read(tmp_path, VARIANTS[name])
    assert_same(variant, read(tmp_path, CLEAN))
    assert variant.summary["target_mean"] == pytest.approx(CLEAN["Price"].mean())
    assert variant.summary["gaps"] == {"rate": 1}
    assert variant.encoder.categorical == {"town": ["Le Mans", "NA", "NZ", "Zürich"]}


def test_other_formats_and_no_header(tmp_path):
    clean = read(tmp_path, CLEAN)
    CLEAN.to_parquet(tmp_path / "t.parquet")
    CLEAN.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    for name in ("t.parquet", "t.xlsx"):
        assert_same(prepare(tmp_path / name, TableOptions(target="price")), clean)
    assert_same(read(tmp_path, csv(header=False), "4"), clean)


def test_aligned_columns_with_a_tab_before_a_quoted_name(tmp_path):
    lines = (
        f'{i / 3:.1f}   {i % 7}   {"?" if i == 5 else i * 7 % 31}  1{i % 2}\t"car no {i}"\n'
        for i in range(60)
    )
    summary = read(tmp_path, "".join(lines), "1").summary
    assert (summary["rows"], summary["numeric"], summary["dropped"]) == (60, ["2", "3", "4"], ["5"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.rename(columns={"Price": "Cost"}), "no column 'Price'.*size, rate, town, Cost"),
        (CLEAN.assign(Price="yes"), "only one class"),
        (CLEAN[:12], "Too few rows: 12"),
        (CLEAN.assign(size=[np.inf, *CLEAN["size"][1:]]), "Line 2, column 'size'.*infinite"),
        (
            CLEAN.assign(Price=[*CLEAN["Price"][1:], "12o"]),
            "Line 81, column 'Price': '12o' is not a number",
        ),
        ("a;Price\n" + "1,234;5\n2,345;6\n" * 20, "1,234 may have decimals or thousands"),
        (csv() + "1,2\n", "Line 82 has 2 fields"),
        (csv() + "1,2,3,4,5\n", "Line 82 has 5 fields"),
        (csv() + '1,2,"a,4\n', "Line 82"),
        ("a\tPrice\n" + "1.547\t5\n985\t6\n" * 20, "1.547 may have decimals or thousands"),
        (
            CLEAN.assign(size=[f"{v} {'lb' if v > 2500 else 'kg'}" for v in CLEAN["size"]]),
            "lb' is not a number in kg",
        ),
        (CLEAN[["Price"]], "No column is left"),
        ("", "empty"),
        (" \n\n", "no rows"),
        (CLEAN[:0], "no rows"),
        (bytes(range(256)) * 9, "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "table",
)
def test_bad_tables_name_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS", "MAX_COLUMNS"])
def test_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(cells, limit, 3)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, CLEAN)


def test_overrides(tmp_path):
    russian = csv(CLEAN.assign(town=["да", "нет"] * 40), sep="~", na_rep="-999").encode("cp1251")
    table = read(tmp_path, russian, sep="~", encoding="cp1251", missing=-999, drop="SIZE")
    assert table.encoder.categorical == {"town": ["да", "нет"]}
    assert (table.summary["gaps"], table.summary["dropped"]) == ({"rate": 1}, ["size"])
    graded = CLEAN.assign(Price=[1, 2, 3, 4] * 20)
    assert read(tmp_path, graded).encoder.classes == ["1", "2", "3", "4"]
    assert read(tmp_path, graded, kind="regression").summary["target_mean"] == 2.5


def test_none_is_a_class_and_splits_are_stratified(tmp_path):
    table = read(tmp_path, CLEAN.assign(Price=["None"] * 50 + ["Mild"] * 20 + ["Severe"] * 10))
    assert table.encoder.classes == ["Mild", "None", "Severe"]
    assert (
        np.bincount(table.data.test.y).tolist()
        == np.bincount(table.data.val.y).tolist()
        == [4, 10, 2]
    )


def test_useless_columns_and_rows_are_named(tmp_path):
    extra = {
        "user_id": RNG.permutation(80) * 7,
        "name": [f"n{i}" for i in range(80)],
        "same": 1,
        "void": "",
    }
    frame = CLEAN.assign(
        **extra,
        Price=CLEAN["Price"].mask(CLEAN.index < 2),
    )
    text = read(tmp_path, frame).description
    assert (
        "user_id (identifier), name (identifier-like text), same (constant), void (empty)." in text
    )
    assert "2 rows without a target" in text
    assert "user_id" in read(tmp_path, frame, keep="user_id").summary["numeric"]


def test_copies_never_straddle_the_split_and_only_training_rows_set_the_scale(tmp_path):
    table = read(tmp_path, pd.concat([CLEAN, CLEAN]))
    assert (table.summary["rows"], table.summary["duplicate_rows"]) == (160, 80)
    assert not set(table.data.train.x[:, 0]) & {*table.data.test.x[:, 0], *table.data.val.x[:, 0]}
    assert table.data.train.x[:, 0].mean() == pytest.approx(0, abs=1e-6)


def test_a_table_of_text_trains_as_a_task_and_one_edited_cell_invalidates_it(tmp_path):
    text = pd.DataFrame({"a": RNG.choice(["x", "y"], 200), "b": RNG.choice(["x", "y"], 200)})
    text["same"] = np.where(text["a"] == text["b"], "yes", "no")
    task = {"name": "t.csv", "target": "same"}
    config = {"grid": {"tasks": task, "hidden_layers": 1, "budgets": 200, "seeds": 0}}
    for frame, new in (
        (text, 2),
        (text, 0),
        (text.assign(a=["z", *text["a"][1:]]), 2),
    ):  # with boosting
        (tmp_path / "t.csv").write_text(csv(frame))
        assert run_plainly(config, tmp_path / "out", tmp_path) == new
        assert analysis.load(tmp_path / "out").runs["test_score"].item() >= 0.95


def test_a_table_is_a_separation_task_too(tmp_path):
    (tmp_path / "t.csv").write_text(csv())
    block = {
        "tasks": {"name": "t.csv", "target": "Price"},
        "samples": 40,
        "seeds": 0,
        "lambdas": 1,
        "training": {"steps": 9},
    }
    run_plainly({"separation": block}, tmp_path / "out", tmp_path)
    assert (
        analysis.load(tmp_path / "out").path[["d", "status"]].to_numpy().tolist() == [[7, "ok"]] * 2
    )


def test_a_numeric_gap_marker_matches_by_value_and_a_flag_is_not_constant(tmp_path):
    frame = CLEAN.fillna(-999.0).assign(flag=["1", ""] * 40)
    summary = read(tmp_path, frame, missing=-999).summary
    assert (summary["gaps"]["rate"], summary["categorical"]) == (1, ["town", "flag"])


def test_copies_are_kept_together_with_a_single_input_too(tmp_path):
    data = read(tmp_path, pd.concat([CLEAN[["size", "Price"]]] * 2)).data
    assert not set(data.train.x[:, 0]) & set(data.test.x[:, 0])


@pytest.mark.slow
@pytest.mark.parametrize("label", ["≥300", "€", "£5", "½", "Ã©", "naïve", "日本", "😀"])
@pytest.mark.parametrize("first", ["size", "BMI"])
def test_valid_utf_8_is_always_utf_8(tmp_path, label, first):
    frame = CLEAN.rename(columns={"size": first}).assign(Price=[label, "other"] * 40)
    assert set(read(tmp_path, frame).encoder.classes) == {label, "other"}


def test_windows_text_that_starts_like_a_bitmap(tmp_path):
    table = read(tmp_path, csv().replace("size", "BMI").encode("cp1252"))
    assert "Zürich" in table.encoder.categorical["town"]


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
