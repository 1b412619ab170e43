"""What a table's own signs settle. Each gives the table that the matching option would."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from depthsep.fitting.folds import FoldOptions, make_folds
from tests.trainables.tabular.tables import assert_same, from_frame, homes, read, train
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions
from trainables.errors import InputError


def roles(table):
    return table.rows.typed.roles.group, table.rows.typed.roles.time


def mice(name="mouse", label="m{}".format, seed=0):
    """Each has its own weight and its own level of y, which nothing about a new one tells."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(30), 7))
    frame = pd.DataFrame({name: map(label, who), "weight": rng.normal(25, 3, 30).round(2)[who]})
    return frame.assign(
        x=rng.normal(size=210), y=rng.normal(size=30)[who] + rng.normal(0, 0.2, 210)
    )


def walk(rows=300, seed=0):
    rng = np.random.default_rng(seed)
    days = pd.date_range("2021-03-01", periods=rows)
    frame = pd.DataFrame({"seen": days, "x": rng.normal(size=rows)})
    return frame.assign(y=rng.normal(size=rows).cumsum()).sample(frac=1, random_state=0)


@pytest.mark.parametrize("label", ["m{}".format, lambda number: number + 1], ids=["text", "number"])
@pytest.mark.parametrize("name", ["mouse", "who", "DeviceID", "subject#", "Patient"])
def test_a_subjects_rows_stay_together_and_its_identifier_is_no_input(name, label):
    frame = mice(name, label)
    table = from_frame(frame, "y")
    assert_same(table, from_frame(frame, "y", group=name))
    assert table.encoder.features == ["weight", "x"]
    assert len(table.summary["actions"]) == 1
    undone = from_frame(frame, "y", keep=name)
    assert (roles(undone), name in undone.encoder.features) == ((None, None), True)


def test_subjects_need_no_fixed_trait_and_count_even_if_the_user_drops_their_column():
    frame = mice("machine_id").drop(columns="weight")
    assert roles(from_frame(frame, "y")) == ("machine_id", None)
    assert roles(from_frame(mice(), "y", drop="mouse")) == ("mouse", None)
    few = mice("subject", lambda number: number % 6 + 1).drop(columns="weight")
    assert roles(from_frame(few, "y")) == ("subject", None)


def test_no_other_name_of_a_subject_enters_the_model():
    frame = mice("patient_id").assign(known_as=lambda t: "Dr " + t["patient_id"])
    for options in ({}, {"group": "patient_id"}):
        stored = from_frame(frame, "y", **options).encoder.model_dump_json()
        assert "m17" not in stored


def test_a_row_without_its_subject_is_never_scored():
    frame = mice("patient_id")
    frame.loc[::10, "patient_id"] = ""
    assert (from_frame(frame, "y").rows.train["patient_id"] == "").sum() == 21
    with pytest.raises(InputError, match="line 1 has no 'patient_id'"):
        from_frame(frame, "y", group="patient_id")


def test_subjects_are_known_by_measurements_that_hardly_change():
    frame = mice("unit")
    frame["weight"] += np.random.default_rng(1).normal(0, 0.3, 210)
    assert roles(from_frame(frame, "y")) == ("unit", None)


def test_a_date_that_parts_the_classes_is_dropped():
    frame = walk().assign(y=lambda t: np.where(t.index < 120, "left", "stayed"))
    assert_same(from_frame(frame, "y"), from_frame(frame.drop(columns="seen"), "y"))


@pytest.mark.parametrize(("name", "step"), [("rpm", 10), ("x0", 1), ("T", 0.5)])
def test_a_sweep_of_one_input_is_no_serial_number_and_no_clock(name, step):
    frame = homes(300).assign(**{name: 100 + step * np.arange(300)})
    frame["price"] += 5 * np.arange(300)
    assert from_frame(frame).summary["actions"] == []


@pytest.mark.parametrize("markers", [[997, 998, 999], [-9, -8, -7], [32767]])
def test_neighbouring_markers_do_not_hide_each_other(markers):
    frame = homes()
    frame.loc[:11, "area"] = np.resize(markers, 12)
    assert from_frame(frame).summary["gaps"] == {"area": 12}


def test_a_common_loss_is_an_outcome_and_a_rare_one_may_be_a_gap():
    returns = np.random.default_rng(0).uniform(0.2, 4, 150).round(2)
    with pytest.raises(InputError, match="--missing -1"):
        from_frame(homes().assign(price=np.where(returns < 3.5, returns, -1)))
    frame = homes().assign(price=np.where(returns < 2, returns, -1))
    assert from_frame(frame).summary["rows"] == 150


@pytest.mark.parametrize("classes", [False, True])
def test_like_neighbours_in_time_get_a_split_by_time(classes):
    frame = walk()
    if classes:
        frame["y"] = np.where(np.arange(300)[frame.index] // 15 % 2, "up", "down")
    table = from_frame(frame, "y")
    assert_same(table, from_frame(frame, "y", time="seen"))
    assert roles(from_frame(frame, "y", keep="seen")) == (None, None)
    assert roles(from_frame(frame, "y", drop="seen")) == (None, "seen")


def test_time_is_found_in_interleaved_series_in_numbers_and_despite_a_gap():
    parts = [walk(150, n).assign(shop=f"s{n}", y=lambda t, n=n: t["y"] + 500 * n) for n in range(3)]
    assert roles(from_frame(pd.concat(parts), "y")) == (None, "seen")
    numbered = walk().sort_index().assign(week=range(300)).drop(columns="seen")
    assert roles(from_frame(numbered, "y")) == (None, "week")
    undated = walk().assign(seen=lambda t: t["seen"].mask(t.index == 299))
    assert from_frame(undated, "y").rows.train["seen"].isna().sum() == 1


def test_subjects_and_time_are_both_heeded_where_one_split_can_do_so():
    level = walk(30).sort_index()["y"].to_numpy()
    who = np.repeat(np.arange(300), 3)
    frame = pd.DataFrame({"patient": who, "seen": pd.Timestamp(0) + pd.to_timedelta(who, "D")})
    frame = frame.assign(x=np.sin(np.arange(900)), y=level[who // 10] + np.cos(np.arange(900)))
    assert roles(from_frame(frame, "y")) == ("patient", "seen")
    panel = frame.assign(patient=np.arange(900) % 40)
    assert roles(from_frame(panel, "y")) == ("patient", None)
    forecast = from_frame(panel, "y", time="seen")
    assert (roles(forecast), forecast.summary["dropped"]) == ((None, "seen"), ["patient"])


@pytest.mark.parametrize("serial", [np.arange(900, 1200), np.arange(300) ** 2])
def test_a_serial_number_that_gives_the_target_away_is_dropped(serial):
    frame = homes(300).sort_values("price").assign(lot=serial).sample(frac=1, random_state=0)
    frame = frame if serial[0] else frame.sort_values("lot")
    assert_same(from_frame(frame), from_frame(frame, drop="lot"))
    assert "lot" in from_frame(frame, keep="lot").encoder.features


def test_a_measurement_by_which_the_table_is_sorted_stays():
    frame = homes(100).assign(area=lambda t: (100 * t["area"]).round()).drop_duplicates("area")
    assert from_frame(frame.sort_values("area")).summary["dropped"] == []


@pytest.mark.parametrize(
    ("column", "marker"),
    [("area", -200), ("area", -1), ("area", -99.9), ("rooms", 99), ("price", 9999), ("price", -1)],
)
def test_a_marker_of_gaps_is_a_gap(column, marker):
    frame = homes()
    frame.loc[::9, column] = marker
    table = from_frame(frame)
    assert_same(table, from_frame(frame, missing=marker))
    kept = from_frame(frame, keep=column).summary
    assert (kept["gaps"], kept["rows"]) == ({}, 150)
    if column != "price":
        encoder = make_folds(table, FoldOptions(100)).refit.encoder
        rows = homes(2).assign(town="Ash", area=90, rooms=2).assign(**{column: [marker, np.nan]})
        marked, blank = encoder.encode(read_new_rows(rows, ReadOptions(), encoder).frame)
        assert marked.tolist() == blank.tolist()


def test_a_marker_counts_in_its_own_column_alone_and_among_classes():
    frame = homes().assign(slope=np.resize([-2, -1, 0, 1], 150), price=np.resize([0, 1, -99], 150))
    frame.loc[::7, "area"] = -1
    summary = from_frame(frame).summary
    assert (list(summary["gaps"]), summary["classes"], summary["rows"]) == (
        ["area"],
        ["0", "1"],
        100,
    )


def test_a_target_that_may_be_a_marker_or_a_fixed_price_is_refused():
    frame = homes(300).assign(price=lambda t: t["price"].mask(t["rooms"] == 6, 9999))
    with pytest.raises(InputError, match=r"--missing 9999.*--keep price"):
        from_frame(frame)
    assert from_frame(frame, keep="price").summary["rows"] == 300


def test_codes_are_categories():
    """Of 30 codes in a random order, 6% of draws look smooth by chance. Of 60, almost none do."""
    rng, frame = np.random.default_rng(0), homes(900)
    code = rng.integers(0, 60, 900)
    shifted = frame.assign(district=code, price=frame["price"] + rng.normal(0, 200, 60)[code])
    assert_same(from_frame(shifted), from_frame(shifted, categorical="district"))
    assert "district" in from_frame(shifted, keep="district").encoder.numeric
    assert "zip" in from_frame(frame.assign(zip=10_001 + code)).encoder.lookups
    kinds = pd.DataFrame(rng.normal(size=(60, 4))[code] + rng.normal(0, 0.5, (900, 4)))
    assert len(from_frame(kinds.assign(y=code), "y").encoder.classes) == 60
    assert from_frame(kinds.assign(y=code), "y", kind="regression").encoder.classes is None


def test_pixels_that_are_mostly_zero_are_not_taken_for_codes():
    pixels, digit = load_digits(return_X_y=True, as_frame=True)
    table = from_frame(pixels.assign(digit=digit), "digit", kind="classification")
    assert table.summary["actions"] == []


def with_dear_rows(seed=0):
    rng, frame = np.random.default_rng(seed), homes(800, seed)
    return frame, rng.permutation(800) < 16


def test_rare_large_targets_that_a_column_explains_are_learned():
    frame, dear = with_dear_rows()
    frame = frame.assign(listed=np.where(dear, "yes", "no"), price=frame["price"] * (1 + 29 * dear))
    table = from_frame(frame)
    assert table.summary["actions"] == []
    assert train(table, 300).test_score > 0.95


def test_the_extreme_input_behind_such_a_target_is_taken_at_face_value():
    frame, dear = with_dear_rows()
    frame["area"] *= 1 + 99 * dear
    frame["price"] = 1.5 * frame["area"] + 25 * frame["rooms"]
    assert train(from_frame(frame), 100).test_score > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_large_targets_that_nothing_explains_are_clipped_for_training(seed):
    frame, slipped = with_dear_rows(seed)
    frame["price"] *= 1 + 99 * slipped
    assert from_frame(frame).rows.train["price"].max() < 600
    assert from_frame(frame, keep="price").rows.train["price"].max() > 10_000


def test_a_slip_is_clipped_even_among_real_large_targets():
    frame, dear = with_dear_rows()
    frame = frame.assign(listed=np.where(dear, "yes", "no"), price=frame["price"] * (1 + 29 * dear))
    table = from_frame(frame)
    table.rows.train.loc[table.rows.train.index[0], "price"] = 1e9
    assert 3000 < table.rows.for_learning().train["price"].max() < 20_000


def independent_rows(n, seed):
    """Many columns that could be mistaken for subjects, clocks, serial numbers or markers."""
    rng = np.random.default_rng(seed)
    city, age, days = rng.integers(0, 25, n), rng.integers(18, 80, n), rng.integers(0, 900, n)
    frame = pd.DataFrame(
        {
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.sort(days), "D"),
            "date_of_birth": pd.Timestamp("2020-06-01")
            - pd.to_timedelta(365 * age + days // 3, "D"),
            "age": age,
            "year_born": 2020 - age,
            "months": 12 * age,
            "city": [f"c{each}" for each in city],
            "population": rng.lognormal(11, 1, 25).round()[city],
            "latitude": rng.uniform(40, 55, 25)[city],
            "airport": np.array(list("ABCDEFGHIJKLMNOPQRSTUVWXY"))[city],
            "subject": rng.choice([*"abcdefghijkl"], n),
            "user": rng.integers(0, 90, n),
            "shop": [f"s{each}" for each in rng.integers(0, 20, n)],
            "customer": rng.choice(["new", "old", "trade", "staff"], n),
            "customers": rng.poisson(30, n),
            "floor_no": rng.integers(0, 15, n),
            "time": rng.uniform(1, 60, n).round(),
            "balance": rng.normal(0, 300, n).round(),
            "position": np.arange(n),
        }
    )
    shop_effect = rng.normal(0, 20, 20)[frame["shop"].str[1:].astype(int)]
    y = age + frame["latitude"] + frame[["customers", "floor_no", "time"]].sum(axis=1) + shop_effect
    y += rng.normal(0, 5, n)
    return frame.assign(y=y if seed % 2 else np.where(y > y.quantile(0.85), "yes", "no"))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("rows", [60, 120, 200, 1000, 4000])
def test_independent_rows_lose_no_column_and_keep_their_random_split(rows, seed):
    table = from_frame(independent_rows(rows, seed), "y")
    assert (table.summary["dropped"], roles(table)) == ([], (None, None))
    assert (table.summary["gaps"], table.summary["actions"]) == ({}, [])


def test_true_and_1_in_a_workbook_are_one_value(tmp_path):
    flags = np.resize([True, False, False], 150)
    mixed = [bool(flag) if n % 2 else int(flag) for n, flag in enumerate(flags)]
    frame = homes().assign(garden=pd.Series(mixed, dtype=object))
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    table = read(tmp_path, (tmp_path / "t.xlsx").read_bytes(), "price", name="u.xlsx")
    assert_same(table, from_frame(homes().assign(garden=flags.astype(int))))
    for encoder in (table.encoder, from_frame(homes().assign(garden=flags)).encoder):
        rows = pd.concat([homes(1)] * 4).assign(garden=["TRUE", "1", "False", "0"])
        x = encoder.encode(read_new_rows(rows, ReadOptions(), encoder).frame).tolist()
        assert x[0] == x[1] != x[2] == x[3]
