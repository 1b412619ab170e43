"""Test scores within a budget of real flash: `fit`'s int8 export, a forest and boosted trees.

python -m benchmarks.flash [--max-bytes N] [--out FILE]
"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import accuracy_score, r2_score

import depthsep
from benchmarks import devices, small_trees
from benchmarks.common import size, with_interval
from benchmarks.datasets import Table, suite_tables
from benchmarks.small_trees import Learner, Program
from depthsep.fitting.exporting import int8_scores
from depthsep.fitting.folds import FoldOptions, Folds, make_folds
from depthsep.fitting.held_out import HeldOut
from depthsep.fitting.recipes import FULL
from trainables.data.arrays import Split
from trainables.data.tabular.prepare import prepare


def score(program: Program, rows: Split) -> float:
    measure = accuracy_score if rows.has_classes else r2_score
    return float(measure(rows.y, program.predict(rows.x)))


def best_rival(learners: Sequence[Learner], folds: Folds, limit: int) -> tuple[float, int]:
    """Choose on the folds of `fit`, and train again on its rows. Give its test score and flash."""
    first, *others = (fold.data for fold in folds.validated)
    tried, guess = [], limit // 8
    for learn in learners:
        if found := small_trees.largest(learn, first, limit, guess):
            program, guess = found
            scores = [score(learn(fold, guess), fold.val) for fold in others]
            tried.append((np.mean([score(program, first.val), *scores]), learn, guess))
    for _, learn, guess in sorted(tried, key=lambda each: -each[0]):
        if found := small_trees.largest(learn, folds.refit.data, limit, guess):
            return score(found[0], folds.refit.data.test), found[0].flash()
    raise SystemExit(f"No rival fits into {limit} bytes.")


def network(table: Table, limit: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as directory:
        folder = Path(directory, "fit")
        model = table.fit(folder, max_bytes=limit)
        depthsep.export(folder, "c", folder / "net.h", precision="int8")
        full, rounded = int8_scores(model, HeldOut.read(folder, model.encoder))
        flash = devices.build_int8_for_arm(folder, table.has_classes)
    return {"params": model.params, "full": full, "int8": rounded, "int8_flash": flash}


def compare(table: Table, limit: int) -> dict[str, Any]:
    found = {"table": table.name, "metric": table.metric, "budget": limit} | network(table, limit)
    rows = prepare(table.source, table.options, limit)
    folds = make_folds(rows, FoldOptions(limit, FULL.cross_validated_rows))
    for name, kinds in {"forest": small_trees.forests, "boosted": small_trees.boostings}.items():
        found[name], found[f"{name}_flash"] = best_rival(kinds(folds.refit.data), folds, limit)
    print(found, flush=True)
    return found


def summarise(scores: pd.DataFrame) -> None:
    lost = scores["full"] - scores["int8"]
    print(f"int8 loses {lost.mean():.4f} on average, and at most {lost.max():.4f}")
    for rival in ("forest", "boosted"):
        lead = scores["int8"] - scores[rival]
        print(f"lead over {rival}: {with_interval(lead)}, ahead on {sum(lead > 0)} of {len(lead)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--max-bytes", type=int, default=size(8000, 4000))
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--out", type=Path, help="a CSV file for the scores")
    asked = parser.parse_args()
    jobs = (delayed(compare)(table, asked.max_bytes) for table in suite_tables())
    scores = pd.DataFrame(Parallel(size(-1, 1))(jobs))
    if asked.out:
        scores.round(4).to_csv(asked.out, index=False)
    summarise(scores)
