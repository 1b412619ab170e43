import numpy as np
import pandas as pd
import pytest

import analysis
from tests.helpers import run_plainly
from tests.trainables.tabular.tables import CLEAN, RNG, assert_same, clean_table, csv, read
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
    assert_same(variant, clean_table())
    assert variant.summary["target_mean"] == pytest.approx(CLEAN["Price"].mean())
    assert variant.summary["gaps"] == {"rate": 1}
    assert variant.encoder.categorical == {"town": ["Le Mans", "NA", "NZ", "Zürich"]}


def test_other_formats_and_no_header(tmp_path):
    clean = clean_table()
    CLEAN.to_parquet(tmp_path / "t.parquet")
    CLEAN.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    for name in ("t.parquet", "t.xlsx"):
        assert_same(prepare(tmp_path / name, TableOptions(target="price")), clean)
    assert_same(read(tmp_path, csv(header=False), "4"), clean)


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
        ("a;Price\n" + "1,234;5\n2,345;6\n" * 20, "'1,234'.*--decimal"),
        (csv() + "1,2\n", "Line 82 has 2 fields"),
        (csv() + "1,2,3,4,5\n", "Line 82 has 5 fields"),
        (csv() + '1,2,"a,4\n', "Line 82"),
        ("a\tPrice\n" + "1.547\t5\n985\t6\n" * 20, "'1.547'.*--decimal"),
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
