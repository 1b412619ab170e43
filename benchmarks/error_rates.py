"""How often a verdict on depth is wrong, in simulations whose truth is known."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from analysis import tables
from benchmarks.common import size
from trainables.config.table_tasks import ORIGINS_OVERLAP
from trainables.data.arrays import Array, Dataset, with_ones
from trainables.data.tabular.options import TableOptions
from trainables.data.tabular.prepare import PreparedTable, encode_split, prepare, split_again

DEPTHS = (1, 2, 4, 8)
_ROWS, _SEEDS, _OVERLAP = 300, 10, 1 / 4
_FAILURE_RATE = 0.1
ORDERS = ("shuffled", "sorted", "in time", "drifting")
_MEMORY = 0.9
"""The correlation of a drifting column with itself one row earlier."""

Learner = Callable[[Array, Array, Array, np.random.Generator], Array]
"""From training inputs and targets to its predictions for other inputs."""


def linear(x: Array, y: Array, new: Array, random: np.random.Generator) -> Array:
    return np.asarray(with_ones(new) @ np.linalg.lstsq(with_ones(x), y)[0])


def neighbours(x: Array, y: Array, new: Array, random: np.random.Generator) -> Array:
    distances = np.square(new[:, None] - x[None]).sum(axis=2)
    return np.asarray(y[distances.argsort(axis=1)[:, :3]].mean(axis=1))


def random_relu_layer(x: Array, y: Array, new: Array, random: np.random.Generator) -> Array:
    weights = random.normal(size=(x.shape[1] + 1, 10))
    units, new_units = (np.maximum(with_ones(rows) @ weights, 0) for rows in (x, new))
    return linear(units, y, new_units, random)


def _as_runs(scores: Array, **columns: object) -> pd.DataFrame:
    """`scores` has a row for each seed, and a column for each depth."""
    place = pd.MultiIndex.from_product([range(len(scores)), DEPTHS[: scores.shape[1]]])
    runs = place.to_frame(index=False, name=["seed", "hidden_layers"])
    same = {"task": "t", "settings": "protocol", "budget": 1, "status": "ok", "metric": "r2"}
    return runs.assign(val_score=scores.ravel(), test_score=0.0, **same, **columns)  # type: ignore[arg-type]


def _scores(data: Dataset, learner: Learner, random: np.random.Generator) -> list[float]:
    """Each depth stands for the learner on two columns of its own."""
    pairs = np.arange(data.inputs).reshape(len(DEPTHS), 2)
    guesses = [learner(data.train.x[:, c], data.train.y, data.val.x[:, c], random) for c in pairs]
    return [1 - np.square(guess - data.val.y).mean() / data.val.y.var() for guess in guesses]


def _table(number: int, order: str) -> PreparedTable:
    """A new table, whose columns are all equally useful. In time, each of them drifts."""
    random = np.random.default_rng([number, ORDERS.index(order)])
    x = random.normal(size=(_ROWS, 2 * len(DEPTHS)))
    if order == "drifting":
        x = lfilter([math.sqrt(1 - _MEMORY**2)], [1, -_MEMORY], x, axis=0)
    frame = pd.DataFrame(x).add_prefix("x").assign(y=np.sin(x).sum(axis=1))
    if order in ("in time", "drifting"):
        return prepare(frame.assign(t=range(_ROWS)), TableOptions(target="y", time="t", drop=["t"]))
    return prepare(frame.sort_values("y") if order == "sorted" else frame, TableOptions(target="y"))


def equal_depths(number: int, order: str, learners: list[Learner]) -> list[dict[str, object]]:
    """Study one new table. Any depth that is put out is an error."""
    table, random = _table(number, order), np.random.default_rng([number, len(ORDERS)])
    overlap = ORIGINS_OVERLAP if table.rows.typed.roles.time else _OVERLAP
    splits = [encode_split(table, split_again(table, seed))[0] for seed in range(_SEEDS)]
    found = []
    for learner in learners:
        own = np.array([_scores(data, learner, random) for data in splits])
        shared = np.array([_scores(table.data, learner, random) for _ in splits])
        ways = {
            "one split": _as_runs(shared),
            "uncorrected": _as_runs(own),
            "corrected": _as_runs(own, split_overlap=overlap),
        }
        wrong = {way: not tables.best_sets(runs)["in_best_set"].all() for way, runs in ways.items()}
        found.append({"learner": learner.__name__, "order": order, **wrong})
    return found


def rare_failures(number: int, seeds: int) -> dict[str, object]:
    """Depth 1 is steady. Depth 2 is better by 0.02, but loses 0.4 in one run of ten."""
    random = np.random.default_rng([number, seeds])
    scores = random.normal([0.9, 0.92], 0.003, (seeds, 2))
    failed = random.random(seeds) < _FAILURE_RATE
    scores[failed, 1] -= 0.4
    steady, risky = tables.best_sets(_as_runs(scores)).to_dict("records")
    return {
        "seeds": seeds,
        "best mean put out": not steady["in_best_set"],
        "best typical run put out": not risky["in_best_set"],
        "stated rate too low": not failed.any() and risky["unseen_failure_rate"] < _FAILURE_RATE,
    }


def main() -> None:
    studies = range(size(500, 1))
    learners: list[Learner] = [linear, neighbours, random_relu_layer]
    equal = [row for n in studies for order in ORDERS for row in equal_depths(n, order, learners)]
    print(pd.DataFrame(equal).groupby(["order", "learner"]).mean().round(3))
    rare = [rare_failures(n, seeds) for n in studies for seeds in (3, 5, 10, 30)]
    print(pd.DataFrame(rare).groupby("seeds").mean().round(3))


if __name__ == "__main__":
    main()
