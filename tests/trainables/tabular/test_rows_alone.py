"""A row reads the same whatever rows are beside it, or else the file is refused."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest

from depthsep.fitting.folds import FoldOptions, make_folds
from tests.trainables.tabular.tables import from_frame, homes
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions
from trainables.errors import InputError

RATES = np.random.default_rng(0).uniform(0, 40, 150).round(1)
DAYS = pd.Series(pd.date_range("2024-01-01", periods=150)).sample(frac=1, random_state=0).to_numpy()
TRAINED_ON = {
    "percentages": [f"{rate}%" for rate in RATES],
    "high percentages": [f"{rate + 55:.1f}%" for rate in RATES],
    "fractions": RATES / 100,
    "dates": pd.Series(DAYS).dt.strftime("%d/%m/%Y"),
    "flags": RATES > 20,
}
CELLS = {
    "dates": ["03/04/2024", "25/04/2024", "04/25/2024", "2024-04-03", ""],
    "flags": ["TRUE", "1", "0", "false", ""],
}
NUMBERS = ["0.3", "0.7", "30", "30%", "0.3%", "1,234", "1.234", "2,5", "0", ""]


@cache
def encoder_of(kind):
    return from_frame(homes()[["area", "price"]].assign(new=TRAINED_ON[kind])).encoder


def readings(tmp_path, encoder, cells, separator):
    """Each cell with its row's inputs, or nothing if the rows are refused."""
    rows = pd.DataFrame({"area": 90.5, "new": cells})
    if separator:
        rows.to_csv(tmp_path / "rows.csv", sep=separator, index=False)
        rows = tmp_path / "rows.csv"
    try:
        inputs = encoder.encode(read_new_rows(rows, ReadOptions(), encoder).columns)
    except InputError:
        return []
    return list(zip(cells, map(tuple, inputs), strict=True))


@pytest.mark.parametrize("separator", [None, ",", "\t"])
@pytest.mark.parametrize("kind", TRAINED_ON)
def test_no_neighbour_changes_how_a_row_is_read(tmp_path, kind, separator):
    pairs = list(combinations_with_replacement(CELLS.get(kind, NUMBERS), 2))
    found = [row for pair in pairs for row in readings(tmp_path, encoder_of(kind), pair, separator)]
    assert set(found) == set(dict(found).items())
    assert len(found) > len(pairs)  # over half were read


def new_values(kind, values):
    rows = pd.DataFrame({"area": 90.5, "new": values})
    return read_new_rows(rows, ReadOptions(), encoder_of(kind)).frame["new"].tolist()


def test_a_bare_number_is_a_fraction_only_where_it_can_be_nothing_else():
    assert new_values("percentages", [0.5]) == [0.5]
    assert new_values("high percentages", [0.7, 70]) == [70, 70]
    assert new_values("fractions", ["0.3", "30%"]) == [0.3, 0.3]
    with pytest.raises(InputError, match="fraction or a percentage"):
        new_values("percentages", RATES / 100)


def test_an_extreme_reading_is_held_at_the_edge_and_an_absurd_one_is_a_gap():
    how = make_folds(from_frame(homes(400)), FoldOptions(100)).refit.encoder.numeric["area"]
    edge, gap = how.encode(np.array([how.seen[1], np.nan]))
    assert how.encode(np.array([2200, 22_000, 9e6])).tolist() == [edge, edge, gap]
    assert how.encode(np.array([300]))[0] > edge


def test_what_training_learned_as_a_gap_is_one_in_new_rows_too():
    frame = homes(600).assign(price=np.where(np.arange(600) % 60, "fine", "fault"))
    frame["area"] += 5000 * (frame["price"] == "fault")
    fold = make_folds(from_frame(frame), FoldOptions(100)).refit
    faults = [part.x[part.y == 0, -1] for part in (fold.data.train, fold.data.test)]
    assert np.concatenate(faults).tolist() == [1] * 10
