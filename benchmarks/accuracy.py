"""`fit` at its defaults beside CatBoost and RealMLP at theirs: score, size and processor time.

python -m benchmarks.accuracy [--models fit catboost realmlp] [--seeds 1 2 3] [--out FILE]

A seed holds a fifth of a table's rows out for testing, and every model learns from all the others.
What FILE holds is not trained again.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score, r2_score

from benchmarks.common import size, with_interval
from benchmarks.datasets import Table, suite_tables, tables_for_trees
from benchmarks.rivals import RIVALS
from benchmarks.stored_runs import StoredRuns
from trainables.data.tabular.prepare import prepare, split_again

_PLACE = ["table", "seed", "model"]
_OF_FIT = ("params", "hidden_layers", "bytes", "int8_bytes", "boosting_score")

Trained = tuple[Any, dict[str, Any]]
"""Predictions for the test rows, and facts about the model."""


def known_and_test_rows(table: Table, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    rows = split_again(prepare(table.source, table.options), seed)
    columns = [*rows.features, table.options.target]
    return pd.concat([rows.train, rows.val]).sort_index()[columns], rows.test[columns]


def fit(table: Table, known: pd.DataFrame, test: pd.DataFrame, seed: int) -> Trained:
    with tempfile.TemporaryDirectory() as folder:
        test_file, out = Path(folder, "test.parquet"), Path(folder, "fit")
        test.to_parquet(test_file, index=False)
        changes = {"test": str(test_file), "whole_test": True, "drop": None}
        options = table.options.model_copy(update=changes)
        model = replace(table, source=known, options=options).fit(out, seed=seed)
        facts = json.loads((out / "model.json").read_text())
    return model.predict(test), {name: facts[name] for name in _OF_FIT}


def rival(name: str, target: str, known: pd.DataFrame, test: pd.DataFrame, seed: int) -> Trained:
    inputs, new = known.drop(columns=target), test.drop(columns=target)
    predicted, stored = RIVALS[name](inputs, known[target], new, seed)
    return predicted, dict.fromkeys(_OF_FIT) | {"bytes": stored}


def measure(table: Table, seed: int, model: str) -> dict[str, Any]:
    (known, test), target = known_and_test_rows(table, seed), table.options.target
    began = time.process_time()
    if model == "fit":
        predicted, facts = fit(table, known, test, seed)
    else:
        predicted, facts = rival(model, target, known, test, seed)
    seconds = time.process_time() - began
    if table.has_classes:  # labels such as 7 come back from `fit` as numbers
        score = accuracy_score(test[target], np.asarray(predicted, str))
    else:
        score = r2_score(test[target], predicted)
    return {"metric": table.metric, "test_score": score, "seconds": seconds} | facts


def summarise(runs: pd.DataFrame) -> None:
    """Each table counts once, with its mean over the seeds."""
    means = runs.pivot_table(["test_score", "bytes", "seconds"], "table", "model", sort=False)
    print(means.round(4).to_string())
    if "fit" not in means["test_score"]:
        return
    boosting = runs.groupby("table")["boosting_score"].mean()
    scores = means["test_score"].assign(boosting=boosting)
    for name, theirs in scores.drop(columns="fit").items():
        lead = (scores["fit"] - theirs).dropna()
        print(f"lead over {name}: {with_interval(lead)}, ahead on {sum(lead > 0)} of {len(lead)}")
    for cost in ("bytes", "seconds"):
        ratios = means[cost].drop(columns="fit").div(means[cost]["fit"], axis=0)
        print(f"{cost} over fit's, as a median: {ratios.median().round(2).to_dict()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--models", nargs="+", choices=["fit", *RIVALS], default=["fit", *RIVALS])
    parser.add_argument("--seeds", type=int, nargs="+", default=size([1, 2, 3], [1]))
    parser.add_argument("--out", type=Path, help="a CSV file for the runs")
    asked = parser.parse_args()
    stored, tables = StoredRuns(_PLACE, asked.out), suite_tables() + size(tables_for_trees(), [])
    for seed, table, model in product(asked.seeds, tables, asked.models):
        stored.get((table.name, seed, model), partial(measure, table, seed, model))
    runs = stored.table()
    for_trees = runs["table"].isin([table.name for table in tables_for_trees()])
    for made, rows in runs.groupby(for_trees.to_numpy()):
        print("Tables made for trees:" if made else "The suite:")
        summarise(rows)
