"""The verdicts on what the separation survives are no stronger than the planted numbers."""

import pandas as pd
import pytest

from analysis import tables
from tests.helpers import path_table


def depth(layers, errors, **shared):
    rows = [{"seed": seed, "relative_error": error} for seed, error in enumerate(errors)]
    return path_table(rows, hidden_layers=layers, **shared)


def floors(values):
    frame = pd.DataFrame({"seed": range(len(values)), "error_floor": values})
    return frame.assign(task="sawtooth", d=2, samples=100, status="ok")


GOOD, BAD = [0.05] * 3, [0.9] * 3


@pytest.mark.parametrize(
    ("deep", "shallow", "fit", "floor", "verdict", "why"),
    [
        (GOOD, BAD, 0.5, [0.5] * 3, "proved", ""),
        (GOOD, [], 0.01, [0.5] * 3, "proved", ""),
        (GOOD, BAD, 0.01, [0.05] * 3, "seen", ""),
        (GOOD, BAD, 0.01, [], "seen", ""),
        (GOOD, BAD, 0.5, [], "none", "fit"),
        (GOOD, GOOD, 0.01, [], "none", "too"),
        (GOOD, [], 0.01, [0.05] * 3, "none", "no depth-2"),
        (GOOD, BAD[:1], 0.01, [], "none", "seeds"),
        (BAD, BAD, 0.01, [0.5] * 3, "none", "depth 3"),
        (GOOD[:2], BAD, 0.01, [0.5] * 3, "none", "3 seeds"),
        ([0.05, 0.05, 0.9], BAD, 0.5, [0.05, 0.5, 0.5], "none", "fit"),
    ],
)
def test_verdicts(deep, shallow, fit, floor, verdict, why):
    parts = [depth(2, deep), *([depth(1, shallow, train_error=fit)] if shallow else [])]
    (row,) = tables.survival(pd.concat(parts), floors(floor)).itertuples()
    assert (row.verdict, row.seeds) == (verdict, len(deep))
    assert why in row.why
    assert bool(why) == bool(row.why)


def test_both_depths_choose_on_validation_but_any_depth_2_success_spoils_the_evidence():
    chosen = [depth(2, [0.03, 0.05, 0.08], val_loss=0.1), depth(1, BAD, val_loss=0.1)]
    others = [depth(layers, [0.01] * 3, val_loss=0.2, lam=1e-5) for layers in (1, 2)]
    (row,) = tables.survival(pd.concat(chosen + others), floors([])).itertuples()
    assert (row.depth3_error_low, row.depth3_error, row.depth3_error_high) == (0.03, 0.05, 0.08)
    assert (row.depth2_error, row.verdict) == (0.9, "none")


def test_conditions_and_solvers_keep_their_own_rows_facts_and_floors():
    plain = [depth(n, e, solver=s) for n, e in ((2, GOOD), (1, BAD)) for s in ("descent", "growth")]
    capped = {"task": "other", "max_width": 8, "noise": 0.1}
    other = [depth(2, GOOD, **capped), depth(1, BAD, solver="convex", **capped)]
    table = tables.survival(pd.concat(plain + other), floors([0.5] * 3))
    assert table[["noise", "solver", "depth2_solver", "verdict"]].to_numpy().tolist() == [
        [0.1, "descent", "convex", "seen"],
        [0, "descent", "descent", "proved"],
        [0, "growth", "growth", "proved"],
    ]
    assert table["max_width"].notna().tolist() == [True, False, False]
