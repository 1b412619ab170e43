"""`fit` at its defaults beside default gradient boosting, with the processor time of each table.

python -m benchmarks.accuracy [--out FILE]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.common import size, with_interval
from benchmarks.datasets import Table, suite_tables, tables_for_trees


def fit(table: Table) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        table.fit(Path(folder))
        seconds = time.process_time() - began
        model = json.loads(Path(folder, "model.json").read_text())
    facts = ("metric", "params", "hidden_layers", "val_score", "test_score", "boosting_score")
    return {name: model[name] for name in facts} | {"seconds": seconds}


def compare(table: Table, made_for_trees: bool) -> dict[str, Any]:
    row = {"table": table.name, "made_for_trees": made_for_trees} | fit(table)
    print(row, flush=True)
    return row


def summarise(scores: pd.DataFrame) -> None:
    lead = scores["test_score"] - scores["boosting_score"]
    print(f"lead over boosting: {with_interval(lead)}, ahead on {sum(lead > 0)} of {len(lead)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--out", type=Path, help="a CSV file for the scores")
    asked = parser.parse_args()
    groups = {False: suite_tables(), True: size(tables_for_trees(), [])}
    jobs = (delayed(compare)(table, made) for made in groups for table in groups[made])
    scores = pd.DataFrame(Parallel(size(-1, 1))(jobs))
    if asked.out:
        scores.round(4).to_csv(asked.out, index=False)
    for made_for_trees, rows in scores.groupby("made_for_trees"):
        print("Tables made for trees:" if made_for_trees else "The suite:")
        summarise(rows)
