import numpy as np
import pandas as pd
import pytest

from tests.trainables.tabular.tables import CLEAN, csv, from_frame, homes, read, train
from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.prepare import prepare
from trainables.errors import InputError


def visits(classes=False, seed=0):
    """The target belongs to the patient, and nothing about a new patient tells it."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(40), rng.integers(5, 15, 40))
    y = rng.normal(size=40)[who] + rng.normal(0, 0.05, len(who))
    frame = pd.DataFrame(rng.normal(size=(40, 4))[who], columns=list("abcd"))
    return frame.assign(
        noise=rng.normal(size=len(who)),
        who=[f"p{n}" for n in who],
        y=np.where(y > 0, "ill", "well") if classes else y,
    )


def sides(table, column=0):
    data = table.data
    return [split.x[:, column] for split in (data.train, data.val, data.test)]


@pytest.mark.parametrize("classes", [False, True])
def test_no_group_is_on_two_sides(classes):
    table = from_frame(visits(classes), "y", group="who")
    assert sum(len(set(side)) for side in sides(table)) == 40
    assert all(len(set(side)) >= 5 for side in sides(table))
    assert "who" not in table.encoder.features
    assert table.held_out["who"].nunique() == len(set(sides(table)[2]))


def test_groups_with_classes_too_small_to_stratify():
    frame = homes().assign(price=np.arange(150) // 3, owner=np.arange(150) // 15)
    assert from_frame(frame, group="owner", kind="classification").summary["split"]["test"] == 30


def test_groups_take_away_the_score_that_came_from_recognising_them():
    assert train(from_frame(visits(), "y", keep="who")).test_score > 0.9
    # One table has eight test patients, whom a network may fit by chance.
    grouped = [train(from_frame(visits(seed=seed), "y", group="who")) for seed in range(4)]
    assert np.mean([each.test_score for each in grouped]) < 0.1


@pytest.mark.parametrize("as_dates", [False, True])
def test_the_past_trains_and_one_moment_stays_on_one_side(as_dates):
    step = np.random.default_rng(0).integers(0, 40, 150)
    when = pd.Timestamp("2024-01-01") + pd.to_timedelta(step, "D") if as_dates else step
    frame = homes().assign(when=when, area=step + 0.5)
    past, middle, future = sides(from_frame(frame, time="when"))
    assert past.max() < middle.min() <= middle.max() < future.min()
    assert (len(past), len(future)) == (pytest.approx(90, abs=5), pytest.approx(30, abs=5))


def test_groups_and_time_together_keep_groups_whole():
    frame = visits().assign(day=lambda t: np.arange(len(t)))
    table = from_frame(frame, "y", group="who", time="day")
    assert sum(len(set(side)) for side in sides(table)) == 40
    assert table.held_out["day"].max() == len(frame) - 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"group": "nobody"}, "group: there is no column 'nobody'"),
        ({"group": "town"}, "has 3 different values, and the split needs 4"),
        ({"group": "price"}, "is the target"),
        ({"time": "town"}, "must hold dates or numbers"),
        ({"time": "day"}, "line 1 has no 'day'"),
        ({"test": "absent.csv"}, "test: absent.csv: There is no file"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(options, message):
    with pytest.raises(InputError, match=message):
        from_frame(homes().assign(day=[np.nan, *range(149)]), **options)


def with_test_file(tmp_path, table, text, target="price", **options):
    (tmp_path / "test.csv").write_text(text)
    return prepare(table, TableOptions(target=target, test="test.csv", **options), base=tmp_path)


def test_a_test_file_is_the_whole_test_and_shapes_nothing(tmp_path):
    test = homes(50, seed=1)
    table = with_test_file(
        tmp_path, homes(200), csv(test[test.columns[::-1]], sep=";", decimal=",")
    )
    assert table.summary["split"] == {"train": 150, "validation": 50, "test": 50}
    assert table.held_out["price"].tolist() == test["price"].tolist()
    assert table.summary["warnings"] == []
    other = with_test_file(tmp_path, homes(200), csv(test.assign(area=1e4, town="New")))
    assert other.encoder == table.encoder
    with pytest.raises(InputError, match=r"test: test\.csv: The file lacks the columns price"):
        with_test_file(tmp_path, homes(200), csv(test.drop(columns="price")))


def test_a_whole_test_file_is_scored_with_what_it_shares_named(tmp_path):
    frame = visits(classes=True)
    test = frame[:30].copy()
    test.loc[0, "y"] = "cured"
    table = with_test_file(tmp_path, frame, csv(test), "y", group="who", whole_test=True)
    repeats, groups, classes = table.summary["warnings"]
    assert "classes only in the test file (cured)" in classes
    assert "29 rows" in repeats
    assert "'who'" in groups
    assert table.data.outputs == len(table.encoder.classes) == 3
    assert len(set(sides(table)[0]) & set(sides(table)[1])) == 0


@pytest.mark.parametrize("shared", ["rows", "group", "time"])
def test_test_rows_that_the_table_gives_away_are_left_out(tmp_path, shared):
    table = homes(200).assign(owner=np.arange(200) // 5, step=np.arange(200) / 2)
    fresh = homes(40, seed=1).assign(owner=99, step=150)
    known = {
        "rows": table[:25],
        "group": homes(25, seed=2).assign(owner=3, step=150),
        "time": homes(25, seed=2).assign(owner=99, step=20),
    }[shared]
    options = {"group": {"group": "owner"}, "time": {"time": "step"}}.get(shared, {})
    found = with_test_file(tmp_path, table, csv(pd.concat([known, fresh])), **options)
    assert found.held_out["price"].tolist() == fresh["price"].tolist()
    with pytest.raises(InputError, match="--whole-test"):
        with_test_file(tmp_path, table, csv(known), **options)


def test_none_is_a_class_and_splits_are_stratified(tmp_path):
    table = read(tmp_path, CLEAN.assign(Price=["None"] * 50 + ["Mild"] * 20 + ["Severe"] * 10))
    assert table.encoder.classes == ["Mild", "None", "Severe"]
    assert (
        np.bincount(table.data.test.y).tolist()
        == np.bincount(table.data.val.y).tolist()
        == [4, 10, 2]
    )


def test_copies_never_straddle_the_split_and_only_training_rows_set_the_scale(tmp_path):
    table = read(tmp_path, pd.concat([CLEAN, CLEAN]))
    assert (table.summary["rows"], table.summary["duplicate_rows"]) == (160, 80)
    assert not set(table.data.train.x[:, 0]) & {*table.data.test.x[:, 0], *table.data.val.x[:, 0]}
    assert table.data.train.x[:, 0].mean() == pytest.approx(0, abs=1e-6)


def test_copies_are_kept_together_with_a_single_input_too(tmp_path):
    data = read(tmp_path, pd.concat([CLEAN[["size", "Price"]]] * 2)).data
    assert not set(data.train.x[:, 0]) & set(data.test.x[:, 0])
