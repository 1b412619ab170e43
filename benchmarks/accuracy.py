"""`fit --max-params 5K` beside default gradient boosting and an MLP of that size, on equal rows.

python -m benchmarks.accuracy [--public FOLDER] [--quick] [--out FILE]
"""

import argparse
import json
import tempfile
import warnings
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed
from sklearn import ensemble, neural_network
from threadpoolctl import threadpool_limits

import depthsep
from benchmarks.common import size
from benchmarks.datasets import tables
from depthsep.fitting.folds import FoldOptions, Folds, make_folds
from study.tabular.options import TableOptions
from study.tabular.prepare import TypedRows, prepare
from trainables.models.budgets import width_for

LIMIT, SPLITS = size(5000, 100), size(3, 1)


def boosting_score(rows: TypedRows, classes: bool) -> float:
    """On the raw columns, with its own handling of gaps and categories."""
    frame = rows.typed.frame.apply(lambda c: c.astype("category") if c.dtype == "str" else c)
    train, test = frame.drop(index=rows.test.index), frame.loc[rows.test.index]
    kind = ensemble.HistGradientBoostingRegressor
    if classes:
        kind = ensemble.HistGradientBoostingClassifier
    model = kind(random_state=0).fit(train.drop(columns="y"), train["y"])
    return float(model.score(test.drop(columns="y"), test["y"]))


def mlp_score(folds: Folds) -> float:
    """scikit-learn's, with two hidden layers. Validation picks its rate, and if it stops early."""
    first, refit = folds.validated[0].data, folds.refit.data
    width = width_for(LIMIT, refit.inputs, refit.outputs, 2, "at_most")
    kind = neural_network.MLPClassifier if refit.classes else neural_network.MLPRegressor
    batch_size = min(200, len(first.train) // 10)
    settings = {
        "max_iter": size(500, 5),
        "n_iter_no_change": 25,
        "batch_size": batch_size,
        "random_state": 0,
    }
    models = [
        kind(
            hidden_layer_sizes=(width, width),
            learning_rate_init=rate,
            early_stopping=early,
            **settings,
        )
        for rate, early in product((0.001, 0.01), (False, True))
    ]
    best = max(
        models, key=lambda m: m.fit(first.train.x, first.train.y).score(first.val.x, first.val.y)
    )
    return float(best.fit(refit.train.x, refit.train.y).score(refit.test.x, refit.test.y))


def compare(case: tuple[str, int], public: Path | None, quick: bool) -> dict[str, Any]:
    name, split = case
    frame = tables(public)[name]().sample(frac=1, random_state=split)  # the order sets the split
    classes = frame["y"].dtype == "str"
    with tempfile.TemporaryDirectory() as folder:
        metric = "accuracy" if classes else "r2"
        depthsep.fit(
            frame, "y", folder, max_params=LIMIT, quick=quick, metric=metric, executor="process"
        )
        model = json.loads(Path(folder, "model.json").read_text())
    table = prepare(frame, TableOptions(target="y"), LIMIT)
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        rivals = {
            "boosting": boosting_score(table.rows, classes),
            "mlp": mlp_score(make_folds(table, FoldOptions(LIMIT))),
        }
    place = {"table": name, "split": split, "rows": len(frame), "metric": metric}
    scores = place | {"params": model["params"], "fit": model["test_score"]} | rivals
    print(scores, flush=True)
    return scores


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--public", type=Path, help="a folder with the four public tables")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--out", type=Path, help="a CSV file for each split's scores")
    asked = parser.parse_args()
    cases = product(size(list(tables(asked.public)), ["diabetes"]), range(SPLITS))
    jobs = (delayed(compare)(case, asked.public, asked.quick or asked.tiny) for case in cases)
    scores = pd.DataFrame(Parallel(size(-1, 1))(jobs))
    scores["lead"] = scores["fit"] - scores["boosting"]
    if asked.out:
        scores.round(4).to_csv(asked.out, index=False)
    means = scores.groupby("table", sort=False)[["params", "fit", "boosting", "mlp", "lead"]].mean()
    print(means.round(3).to_string())
    leads = means["lead"].mean(), means["lead"].min(), scores["lead"].min()
    print("lead: mean {:+.3f}, worst table {:+.3f}, worst split {:+.3f}".format(*leads))
