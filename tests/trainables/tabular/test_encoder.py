"""Each encoding lets a small network learn what the plain one could not."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from tests.trainables.tabular.tables import from_frame, homes, train
from trainables.data.tabular.encoder import Encoder, Numeric, Squash


def row_in(part, frame):
    """A row that the split puts there. The split of distinct rows depends on the target alone."""
    held_out = from_frame(frame).held_out.index - 1
    return held_out[0] if part == "test" else frame.index.difference(held_out)[0]


def test_an_ordinary_column_is_simply_standardised():
    table = from_frame(homes())
    area = table.encoder.numeric["area"]
    assert (area.squash, area.gap_input, table.encoder.params) == (None, False, 0)
    assert table.data.train.x[:, 0].std() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("typo", [99_999, -4000, 1264])
@pytest.mark.parametrize("part", ["train", "test"])
def test_one_typo_ruins_nothing(part, typo):
    frame = homes(300)
    row = row_in(part, frame)
    frame.loc[row, "area"] = typo
    table = from_frame(frame)
    assert train(table).test_score > 0.9
    assert f"Line {row + 1}, column 'area': {typo} is extreme" in table.summary["warnings"][0]


def test_a_typo_in_the_target_is_clipped_in_training_but_scored_as_it_is():
    frame = homes(300).assign(day=np.arange(300) / 2)
    frame.loc[[5, 295], "price"] = 1e6
    table = from_frame(frame, time="day")
    assert table.summary["actions"][0].startswith("Line 6, column 'price'")
    assert table.summary["warnings"][0].startswith("Line 296, column 'price'")
    assert table.summary["split"] == {"train": 180, "validation": 60, "test": 60}
    assert table.encoder.target_scale < 150
    assert table.held_out["price"].max() == 1e6


def test_a_column_that_is_constant_in_training_is_dropped():
    frame = homes().assign(pool=0)
    frame.loc[row_in("test", frame), "pool"] = 25_000
    assert "pool (constant in the training rows)" in from_frame(frame).description


@pytest.mark.parametrize(("effect", "squashed"), [(np.log, True), (lambda v: v / 3e4, False)])
def test_a_skewed_column_gets_the_scale_that_the_target_follows(effect, squashed):
    rng, frame = np.random.default_rng(1), homes(600)
    frame["income"] = rng.lognormal(10, 2.5 if squashed else 1.1, 600).round()
    frame["price"] += 60 * effect(frame["income"])
    table = from_frame(frame)
    assert (table.encoder.numeric["income"].squash is not None) == squashed
    assert train(table).test_score > 0.98
    assert table.summary["warnings"] == []


def test_a_gap_is_information():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(300) < 0.4, np.nan, rng.integers(1, 4, 300))
    frame = pd.DataFrame({"x": x, "z": rng.normal(size=300), "y": np.where(np.isnan(x), "a", "b")})
    assert train(from_frame(frame, "y"), 30).test_score == 1


@pytest.mark.parametrize(
    ("step", "cycle", "signal"),
    [
        ("67min", "hour", lambda when: np.sin(when.hour / 24 * 2 * np.pi)),
        ("D", "weekday", lambda when: 1.0 * (when.day_of_week >= 5)),
        ("3D", "season", lambda when: np.cos(when.day_of_year / 365 * 2 * np.pi)),
    ],
)
def test_dates_give_their_cycles(step, cycle, signal):
    when = pd.date_range("2021-03-01", periods=400, freq=step)
    table = from_frame(pd.DataFrame({"when": when, "y": signal(when)}), "y", kind="regression")
    assert cycle in table.encoder.dates["when"].cycles
    assert train(table).test_score > 0.9


def shops(rows, count, signal=1.0):
    rng = np.random.default_rng(0)
    shop = rng.integers(0, count, rows)
    y = signal * rng.normal(size=count)[shop] + rng.normal(0, 0.1, rows)
    return pd.DataFrame({"shop": [f"s{n}" for n in shop], "z": rng.normal(size=rows), "y": y})


def test_many_categories_take_one_input_and_count_towards_the_size():
    table = from_frame(shops(2000, 200), "y")
    assert (table.data.inputs, table.encoder.params) == (2, pytest.approx(200, abs=2))
    assert train(table, 20).test_score > 0.9
    assert from_frame(shops(2000, 200), "y", max_params=100).encoder.params == 50
    reopened = Encoder.model_validate_json(table.encoder.model_dump_json())
    np.testing.assert_array_equal(reopened.encode(table.held_out), table.data.test.x)


def test_many_categories_for_classes():
    frame = shops(2000, 200)
    table = from_frame(frame.assign(y=pd.qcut(frame["y"], 3, ["a", "b", "c"])), "y")
    assert (table.data.inputs, table.encoder.params) == (4, pytest.approx(600, abs=6))
    assert train(table, 20).test_score > 0.85


@pytest.mark.parametrize("times", [1, 2])
def test_a_training_row_never_sees_its_own_target_nor_that_of_its_copy(times):
    noise = pd.concat([shops(1500, 500, signal=0)] * times)
    rows = from_frame(noise, "y").data.train
    assert abs(np.corrcoef(rows.x[:, 1], rows.y)[0, 1]) < 0.15


def test_test_rows_shape_no_encoding():
    frame = shops(1000, 100).assign(y=lambda t: np.where(t["y"] > 0, "a", "b"))
    before = from_frame(frame, "y")
    frame.loc[before.held_out.index - 1, "shop"] = "s1"
    frame.loc[before.held_out.index - 1, "z"] = np.arange(len(before.held_out)) + 0.5
    assert from_frame(frame, "y").encoder == before.encoder


def test_numbers_encoded_together_are_what_each_gives_alone():
    rng = np.random.default_rng(0)

    def numeric(squash, limits, held, markers, bounds):
        fill, mean, scale, centre, spread, limit, bound = rng.uniform(1, 2, 7)
        return Numeric(
            fill=fill,
            mean=mean,
            scale=scale,
            squash=Squash(centre=centre, spread=spread) if squash else None,
            limits=(-limit, 4 * limit) if limits else None,
            held=held,
            markers=rng.integers(-9, 9, markers).tolist(),
            bounds=(-bound, bound) if bounds else None,
        )

    kinds = list(product([False, True], [False, True], [False, True], [0, 1, 2], [False, True]))
    numbers = {str(n): numeric(*kind) for n, kind in enumerate(kinds * 2)}
    encoder = from_frame(homes().drop(columns="town"), missing=["3"]).encoder
    encoder.numeric = numbers
    cells = rng.choice([np.nan, *range(-9, 9)], (26_000, len(numbers)))  # more than one tile
    rows = pd.DataFrame(cells, columns=list(numbers))
    alone = [how.encode(rows[name].to_numpy(), markers=[3]) for name, how in numbers.items()]
    np.testing.assert_array_equal(encoder.encode(rows), np.float32(alone).T)
