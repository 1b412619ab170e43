"""No constant in a header stands for another value than it reads as."""

import random

import pytest

from depthsep.fitting.exporting.c_names import column_names, label_names


def names_of(categories, column="x"):
    ((prefix, names),) = label_names({column: list(categories)}).items()
    return [name.removeprefix(f"{prefix}_") for name in names]


SIGNED = {
    **{"-2": "MINUS_2", "-0.5": "MINUS_0_5", ".5": "POINT_5", "1e-5": "1E_MINUS_5"},
    **{"-9--5": "MINUS_9_MINUS_5", "(-5, 0]": "MINUS_5_0", "zone -3": "ZONE_MINUS_3"},
    **{"<5": "LT_5", ">5": "GT_5", "<=50K": "LT_EQ_50K", "65+": "65_PLUS", "~7": "TILDE_7"},
    **{"B+": "B_PLUS", "B-": "B_MINUS", "ER-/PR+": "ER_MINUS_PR_PLUS", "A*": "A_STAR"},
    **{"C++": "C_PLUS_PLUS", "C#": "C_SHARP", "-": "MINUS", "$$": "DOLLAR_DOLLAR"},
}
PLAIN = {
    **{"+1": "1", "1.5": "1_5", "15": "15", "18-25": "18_25", "30 - 40": "30_40", "5%": "5"},
    **{"St. Louis": "ST_LOUIS", "O'Hare": "O_HARE", "self-employed": "SELF_EMPLOYED", "": "GAP"},
    **{"R&D": "R_D", "N/A": "N_A", "Zürich": "ZU00FCRICH", "van (small)": "VAN_SMALL", "B": "B"},
    **{"bed+board": "BED_BOARD", "10%-20%": "10_20", "#3": "3", "up_-_down": "UP_DOWN"},
}


def test_a_name_keeps_its_sign_alone_or_among_others_and_plain_names_stay():
    expected = SIGNED | PLAIN
    assert dict(zip(expected, names_of(expected), strict=True)) == expected
    assert {text: names_of([text])[0] for text in expected} == expected


@pytest.mark.parametrize(
    "expected",
    [
        {"1-5": "1_MINUS_5", "1.5": "1_POINT_5", "1/5": "1_SLASH_5"},
        {"n_$": "N_DOLLAR", "n_;": "N_SEMICOLON"},
        {"$5": "DOLLAR_5", "5": "5", "5%": "5_PERCENT"},
        {"AA": "AA", "Aa": "AA_AT_1", "aa": "AA_AT_2"},
        {"": "GAP_AT_0", "gap": "GAP_AT_1"},
        {"-1": "MINUS_1_AT_0", "minus 1": "MINUS_1"},
    ],
)
def test_a_shared_name_goes_only_to_the_text_that_it_reads_as(expected):
    assert names_of(expected) == list(expected.values())


def test_a_long_name_is_not_cut_into_another_value():
    assert names_of(["none", "100"], column="q" * 57) == ["NONE", "100"]
    assert names_of(["a" * 70]) == ["A" * 58]
    assert names_of(["a" * 70 + "b", "a" * 70 + "c"]) == ["A" * 70 + "B", "A" * 70 + "C"]


def test_columns_keep_their_signs_and_do_not_lend_names_to_each_other():
    columns = ["dx+", "dx-", "price ($)", "pay", "pay scale"]
    assert column_names(columns) == ["DX_PLUS", "DX_MINUS", "PRICE", "PAY", "PAY_SCALE_4"]
    found = label_names({"q": ["1 a"], "q 1": ["a"]})
    assert found == {"Q": ["Q_1_A_AT_0"], "Q_1": ["Q_1_A_AT_1"]}


def test_names_are_distinct_identifiers_whatever_the_text():
    parts = [*'aA1 -+._<*/é\\"', "scale", "at", "minus"]
    draw = random.Random(0)
    texts = {"".join(draw.choices(parts, k=draw.randrange(5))) for _ in range(5000)}
    for names in (column_names(sorted(texts)), names_of(sorted(texts))):
        assert len(set(names)) == len(texts)
        assert all(f"X{name}".isidentifier() and name.isascii() for name in names)
        assert not any(name.endswith("_SCALE") for name in names)
