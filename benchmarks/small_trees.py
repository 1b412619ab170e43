"""The rivals of an int8 network: trees in C, as large as a Cortex-M0's budget of flash allows.

They take encoded rows as 16-bit integers, so their flash leaves out all preprocessing.
"""

import ctypes
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from sklearn import ensemble

from benchmarks.common import size
from benchmarks.devices import flash_on_arm
from trainables.data.arrays import Array, Fold

with np.errstate():  # on import it makes NumPy raise on every underflow, in all of this process
    import emlearn

_LEAF = -1
_BOOSTED = """
static const %(type)s column[] = {%(columns)s};
static const short value[] = {%(values)s};
static int after(int node) {
    for (int open = 1; open; node++) open += column[node] == %(leaf)d ? -1 : 1;
    return node;
}
long run(const short *x) {
    long sums[%(sums)d];
    int best = 0, turn = 0;
    for (int i = 0; i < %(sums)d; i++) sums[i] = 0;
    for (int root = 0; root < (int)(sizeof value / sizeof *value); root = after(root)) {
        int node = root;
        while (column[node] != %(leaf)d)
            node = x[column[node]] <= value[node] ? node + 1 : after(node + 1);
        sums[turn] += value[node];
        if (++turn == %(sums)d) turn = 0;
    }
    for (int i = 1; i < %(sums)d; i++) if (sums[i] > sums[best]) best = i;
    return %(answer)s;
}
"""
_EVERY_ROW = """
void run_all(const short *x, long rows, long inputs, double *answers) {
    for (long row = 0; row < rows; row++) answers[row] = run(x + row * inputs);
}
"""


def whole(x: Array) -> Array:
    """Round to multiples of 4, so that a threshold halfway between two values is whole too."""
    return np.ascontiguousarray(4 * np.round(1000 * x).clip(-8000, 8000), np.int16)


@dataclass(frozen=True)
class Program:
    code: str
    """C with a function `run`, which takes a row and answers a class's number or a quantity."""
    unit: float = 1

    def flash(self) -> int:
        return flash_on_arm(self.code, f"-I{emlearn.includedir}")

    def predict(self, x: Array) -> Array:
        """Run the very code that was measured, on this computer."""
        rows, answers = whole(x), np.empty(len(x))
        with tempfile.TemporaryDirectory() as folder:
            command = [
                "cc",
                "-shared",
                "-fPIC",
                f"-I{emlearn.includedir}",
                "-xc",
                "-",
                "-o",
                "a.so",
            ]
            subprocess.run(command, input=self.code + _EVERY_ROW, text=True, cwd=folder, check=True)
            run_all = ctypes.CDLL(str(Path(folder, "a.so"))).run_all
            run_all(rows.ctypes, *map(ctypes.c_long, rows.shape), answers.ctypes)
        return answers * self.unit


Learner = Callable[[Fold, int], Program]
"""A learner trains a model with about so many leaves in all."""


def _forest(trees: int, method: str, leaf_bits: int | None, fold: Fold, leaves: int) -> Program:
    kind = ensemble.RandomForestClassifier if fold.classes else ensemble.RandomForestRegressor
    model = kind(
        trees,
        max_leaf_nodes=max(2, leaves // trees),
        max_features=1.0 if trees == 1 else 0.5,
        bootstrap=trees > 3,
        random_state=0,
    )
    model.fit(whole(fold.train.x), fold.train.y)
    code = emlearn.convert(model, method=method, leaf_bits=leaf_bits).save(name="forest")
    signature = f"{'long' if fold.classes else 'float'} run(const short *x)"
    return Program(f"{code}\n{signature} {{ return forest_predict(x, {fold.inputs}); }}\n")


def forests(fold: Fold) -> list[Learner]:
    """emlearn's: as branches or as a table, and for classes with hard or soft votes."""
    forms: list[tuple[str, int | None]] = [("inline", None)]
    if fold.inputs <= 127:  # emlearn's limit
        forms += [("loadable", None), ("loadable", 8)] if fold.classes else [("loadable", None)]
    return [partial(_forest, n, *form) for n, form in product(size((1, 3, 8, 20), [3]), forms)]


def _nodes(tree: dict[str, Any]) -> Iterator[tuple[int, float]]:
    """A node, then its left branch, then its right. In that order a tree needs no links."""
    if "leaf_value" in tree:
        yield _LEAF, tree["leaf_value"]
        return
    yield tree["split_feature"], tree["threshold"]
    yield from _nodes(tree["left_child"])
    yield from _nodes(tree["right_child"])


def boosted_program(model: lightgbm.Booster, classes: int) -> Program:
    """Write LightGBM's trees with no floating point, at three bytes a node for few inputs."""
    trees = [tree["tree_structure"] for tree in model.dump_model()["tree_info"]]
    columns, values = np.array([node for tree in trees for node in _nodes(tree)]).T
    unit = np.abs(values[columns == _LEAF]).max() / 32767
    parts = {
        "columns": columns,
        "values": np.where(columns == _LEAF, np.round(values / unit), np.floor(values)),
    }
    lists = {name: ",".join(map(str, part.astype(int))) for name, part in parts.items()}
    answer = {0: "sums[0]", 2: "sums[0] > 0"}.get(classes, "best")
    facts = {"leaf": _LEAF, "sums": model.num_model_per_iteration(), "answer": answer}
    facts["type"] = "signed char" if columns.max() < 128 else "short"
    return Program(_BOOSTED % (lists | facts), 1 if classes else unit)


def train_boosting(per_tree: int, rate: float, fold: Fold, leaves: int) -> lightgbm.Booster:
    sums = fold.classes if fold.classes > 2 else 1
    settings = {
        "objective": {0: "l2", 2: "binary"}.get(fold.classes, "multiclass"),
        "num_class": sums,
        "num_leaves": per_tree,
        "learning_rate": rate,
        "min_data_in_leaf": 5,
        "lambda_l2": 1,
        "max_delta_step": 2 if fold.classes else 0,  # or a rare class's first steps overshoot
        "num_threads": 1,
        "verbose": -1,
    }
    rows = lightgbm.Dataset(whole(fold.train.x), fold.train.y)
    return lightgbm.train(settings, rows, max(1, leaves // (per_tree * sums)))


def _boosting(per_tree: int, rate: float, fold: Fold, leaves: int) -> Program:
    return boosted_program(train_boosting(per_tree, rate, fold, leaves), fold.classes)


def boostings(fold: Fold) -> list[Learner]:
    settings = size(list(product((3, 6, 12, 24, 48), (0.05, 0.15, 0.4, 1))), [(4, 0.3)])
    return [partial(_boosting, *each) for each in settings]


def largest(learn: Learner, fold: Fold, limit: int, leaves: int) -> tuple[Program, int] | None:
    """Search, from a guess, for the most leaves that fit. Return that model and its leaves."""
    found, low, high = None, 0, limit
    for _ in range(12):
        program = learn(fold, leaves)
        if found and program == found[0]:  # the rows allow no larger trees
            break
        flash = program.flash()
        if flash <= limit:
            found, low = (program, leaves), leaves
        else:
            high = leaves
        if 0.97 * limit <= flash <= limit or high - low <= max(1, 0.03 * high):
            break
        guess = round(leaves * (0.99 * limit / flash) ** 1.3)  # the code's share is fixed
        leaves = guess if low < guess < high else (low + high) // 2
    return found
