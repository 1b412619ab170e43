"""Weights reach the loss and every statistic of the encoder, and no row is lost to them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import TargetEncoder

from depthsep.fitting.folds import FoldOptions, make_folds
from tests.trainables.tabular.tables import assert_same, from_frame, homes
from trainables.data.tabular.lookups import shrunk_means


def counted_homes():
    rng, frame = np.random.default_rng(0), homes(400)
    frame = frame.assign(street=[f"s{n}" for n in rng.integers(0, 70, 400)])
    frame = frame.assign(income=rng.lognormal(9, 2, 400), n=rng.integers(1, 30, 400))
    frame.loc[::11, "area"] = np.nan
    return frame


def numbers_in(part):
    if isinstance(part, dict):
        return [number for value in part.values() for number in numbers_in(value)]
    if isinstance(part, list | tuple):
        return [number for value in part for number in numbers_in(value)]
    return [part] if isinstance(part, float | int) else []


def test_counts_give_the_encoder_of_the_expanded_table():
    frame = counted_homes()
    expanded = frame.loc[frame.index.repeat(frame["n"])].drop(columns="n")
    found, expected = (
        make_folds(table, FoldOptions(1000)).refit.encoder.model_dump()
        for table in (from_frame(frame, weight="n"), from_frame(expanded))
    )
    assert found["lookups"]["street"]["categories"] == expected["lookups"]["street"]["categories"]
    assert numbers_in(found) == pytest.approx(numbers_in(expected), rel=1e-6, abs=2e-5)


def test_weighted_means_are_scikit_learns_on_repeated_rows():
    rng = np.random.default_rng(0)
    codes, y, counts = rng.integers(0, 9, 60), rng.normal(size=60), rng.integers(1, 5, 60)
    reference = TargetEncoder(categories=[np.arange(10)], target_type="continuous")
    reference.fit(codes.repeat(counts)[:, None], y.repeat(counts))
    assert shrunk_means(codes, y, counts, 10) == pytest.approx(reference.encodings_[0])


def test_every_row_trains_once_with_its_weight():
    frame = homes().assign(w=np.resize([1000.5, 0.01, 3], 150))
    table = from_frame(frame, weight="w")
    train = make_folds(table, FoldOptions(100)).refit.data.train
    weights = pd.concat([table.rows.train, table.rows.val])["w"]
    assert train.weights == pytest.approx(weights / weights.mean(), rel=1e-6)


def test_balanced_classes_have_equal_weight():
    table = from_frame(homes(200).assign(price=["rare"] * 10 + ["usual"] * 190))
    train = make_folds(table, FoldOptions(100, balanced=True)).refit.data.train
    assert np.bincount(train.y, train.weights) == pytest.approx([len(train) / 2] * 2)


def frequencies(scale=1, wards=4, ages=3):
    levels = {"ward": list("abcd")[:wards], "age": range(ages), "result": ["well", "ill"]}
    cells = pd.MultiIndex.from_product(levels.values(), names=list(levels)).to_frame(index=False)
    return cells.assign(n=scale * np.random.default_rng(0).integers(1, 60, len(cells)))


@pytest.mark.parametrize(("wards", "ages"), [(4, 3), (2, 1), (2, 40)])
def test_a_table_of_frequencies_is_split_as_its_expanded_table_is(wards, ages):
    cells = frequencies(1, wards, ages)
    expanded = cells.loc[cells.index.repeat(cells["n"])].drop(columns="n")
    table = from_frame(cells, "result", weight="n")
    assert_same(table, from_frame(expanded, "result"))
    assert table.summary["split"]["test"] == pytest.approx(len(expanded) / 5, abs=1)


def test_huge_counts_are_dealt_out_in_bundles():
    cells = frequencies(10**6)
    rows = from_frame(cells, "result", weight="n").rows
    assert len(rows.typed.frame) < 51_000
    tested = rows.test.groupby(["ward", "age", "result"])["n"].sum()
    whole = cells.set_index(["ward", "age", "result"])["n"].sort_index()
    assert tested.to_numpy() == pytest.approx(whole.to_numpy() / 5, rel=0.5)


def test_a_sample_with_whole_weights_keeps_each_row_on_one_side():
    rng = np.random.default_rng(0)
    sample = pd.DataFrame(rng.integers(0, 3, (100, 9))).assign(y=rng.integers(0, 2, 100), w=500)
    assert from_frame(sample, "y", weight="w").summary["rows"] == 100
