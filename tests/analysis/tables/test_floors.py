import numpy as np
import pandas as pd
import pytest

from analysis import figures, formats, tables
from analysis.tables.theory import crossing
from tests.helpers import path_table
from trainables import words


def floors(values, samples=100):
    rows = [{"seed": seed, "error_floor": floor} for seed, floor in enumerate(values)]
    return pd.DataFrame(rows).assign(task="sawtooth", d=2, samples=samples, status="ok")


def deep(errors):
    rows = [{"seed": seed, "relative_error": error} for seed, error in enumerate(errors)]
    return path_table(rows, hidden_layers=2, val_samples=500)


@pytest.mark.parametrize(
    ("errors", "floor_values", "separated", "verdict"),
    [
        ([0.05] * 3, [0.5] * 3, 3, "holds"),
        ([0.05, 0.05, 0.5], [0.5] * 3, 2, "undecided"),
        ([0.05, 0.05, 0.5], [0.5, 0.05, 0.5], 1, "undecided"),
        ([0.05] * 2, [0.5] * 2, 2, "undecided"),
    ],
)
def test_a_seed_separates_only_on_its_own_sample(errors, floor_values, separated, verdict):
    path, certificates = deep(errors), floors(floor_values)
    table = tables.certified(path, certificates)
    assert table["separated"].item() == separated
    assert tables.claims(path=path, certificates=certificates)["verdict"].item() == verdict


def test_neither_another_size_nor_the_witness_is_set_beside_a_floor():
    path, certificates = deep([0.05] * 3), floors([0.5] * 3)
    assert tables.certified(path, floors([0.5] * 3, samples=50)).empty
    assert tables.certified(path.assign(start="construction"), certificates).empty


def test_the_like_for_like_comparison_is_drawn_first():
    starts = {"a": "spectral", "b": "random"}
    path = pd.concat([deep([0.05] * 3).assign(task=t, start=s) for t, s in starts.items()])
    certificates = pd.concat([floors([0.5] * 3).assign(task=task) for task in starts])
    axes = figures.certified(path, certificates).axes
    assert [ax.get_title() for ax in axes] == ["b", "a\n(not like for like)"]
    assert len({ax.lines[1].get_marker() for ax in axes}) == 2


def test_a_crossing_has_to_last():
    bounds = pd.DataFrame({"d": [3, 4, 5, 6], "samples_sharp": [9, 1, 9, 9], "samples_theta": 5})
    assert crossing(bounds, "samples_sharp", "samples_theta") == 5
    assert crossing(bounds[:2], "samples_sharp", "samples_theta") is None


def test_a_printed_bound_still_holds_and_is_close():
    edges = [0, 0.001, 0.09996, 0.1, 0.99996, 1, 9.996, 99.96, 999.6, 1e9 - 0.5, 9.999e40]
    for value in [*edges, *10 ** np.random.default_rng(0).uniform(-8, 45, 2000)]:
        low, high = (
            float(bound(value).replace(",", "")) for bound in (words.lower_bound, words.upper_bound)
        )
        assert 0.9 * value <= low <= value <= high <= 1.1 * value
    assert (words.lower_bound(np.nan), words.upper_bound(np.inf)) == ("–", "never")


def test_a_floor_is_never_rounded_up_in_a_table():
    certificates = floors([0.99756] * 3)
    table = tables.certified(deep([0.01] * 3), certificates)
    assert formats.as_text(table)["error floor"].item() == "0.997"


def test_the_theta_rule_learns_in_the_seeds_where_that_is_cheaper_than_memorising():
    rows = [
        {"samples": samples, "seed": seed, "start": start, "cost": cost, "relative_error": error}
        for samples, costs in ((100, [90, 90, 90]), (200, [390, 450, 460]))
        for seed, memorising in enumerate(costs)
        for start, cost, error in (("random", memorising, 2), ("cheap_construction", 400, 0.05))
    ]
    rows.append(rows[-1] | {"seed": 3})  # with no rival, it shows nothing
    costs = tables.theta_costs(path_table(rows, hidden_layers=2))
    sizes = costs.groupby("samples")[["cheapest", "learns"]].sum()
    assert sizes.to_dict("list") == {"cheapest": [3, 3], "learns": [0, 2]}
