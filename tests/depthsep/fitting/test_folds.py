"""The rows and the encodings that `fit` trains on."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import depthsep
from depthsep.fitting.folds import FoldOptions, make_folds
from tests.trainables.tabular.tables import csv, from_frame, homes


def test_folds_validate_each_row_once_and_keep_groups_whole():
    rows = homes(200).assign(owner=np.arange(200) // 5, day=np.arange(200) // 2)
    table = from_frame(rows.drop(columns="day"), group="owner")
    folds = make_folds(table, FoldOptions(1000, 1000))
    validating = [fold.val_rows for fold in folds.validated]
    assert sorted(pd.concat([*validating, table.rows.test]).index) == list(range(1, 201))
    assert sum(part["owner"].nunique() for part in [*validating, table.rows.test]) == 40
    means = {fold.encoder.numeric["area"].mean for fold in (*folds.validated, folds.refit)}
    assert len(means) == 5  # each encoder has seen other rows
    assert len(make_folds(table, FoldOptions(1000, 100)).validated) == 1
    assert len(make_folds(from_frame(rows, time="day"), FoldOptions(1000, 1000)).validated) == 1


def test_inputs_are_bounded_unless_the_target_follows_them_straight():
    rows = homes(200).assign(price=lambda rows: rows["area"] + rows["rooms"])
    encoder = make_folds(from_frame(rows), FoldOptions(1000, 0)).refit.encoder
    far = encoder.encode(pd.DataFrame({"area": [450.0], "rooms": [14.0], "town": ["Oak"]}))
    assert far[0, 0] > 5
    assert far[0, 1] == 4


@pytest.mark.parametrize("bad", [-1, np.nan, "heavy"])
def test_a_bad_weight_is_named(bad):
    rows = homes().assign(w=[1, 2, bad, *[1] * 147]).astype({"w": "str"})
    with pytest.raises(depthsep.InputError, match=r"weight: line .* as its 'w'"):
        from_frame(rows, weight="w")


def test_rows_without_weight_are_left_out_and_a_test_file_has_its_own_weights(tmp_path):
    rows = homes().assign(w=np.arange(150) % 3)
    (tmp_path / "test.csv").write_text(csv(homes(30, seed=1).assign(w=np.arange(30) / 10)))
    table = from_frame(rows, weight="w", test=str(tmp_path / "test.csv"))
    assert len(table.rows.train) + len(table.rows.val) == 100
    assert table.rows.weights(table.rows.test) == pytest.approx(np.arange(1, 30) / 10)
    assert "Left out 50 rows whose weight is 0." in table.summary["warnings"]
    assert len(make_folds(table, FoldOptions(100, 0, all_rows=True)).all_rows.data.train.x) == 129


def test_an_extreme_target_among_the_test_rows_does_not_reach_training_on_all_rows():
    rows = homes()
    table = from_frame(rows)
    test = table.rows.test.copy()
    test.loc[test.index[0], "price"] = 1e6 * rows["price"].max()
    table = replace(table, rows=replace(table.rows, test=test))
    fold = make_folds(table, FoldOptions(100, 0, all_rows=True)).all_rows
    assert fold.encoder.target_scale == pytest.approx(rows["price"].std(), rel=0.2)
