"""`fit` at its defaults beside default gradient boosting, with the processor time of each table.

python -m benchmarks.accuracy [--exhaustive] [--out FILE]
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
from study.planning.recipes import EXHAUSTIVE, FULL, SearchEffort

EFFORTS = {"full": FULL, "exhaustive": EXHAUSTIVE}


def fit(table: Table, effort: SearchEffort) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        began = time.process_time()
        table.fit(Path(folder), full_effort=effort)
        seconds = time.process_time() - began
        model = json.loads(Path(folder, "model.json").read_text())
    facts = ("metric", "params", "hidden_layers", "val_score", "test_score", "boosting_score")
    return {name: model[name] for name in facts} | {"seconds": seconds}


def compare(table: Table, made_for_trees: bool, searches: list[str]) -> pd.DataFrame:
    place = {"table": table.name, "made_for_trees": made_for_trees}
    rows = [place | {"search": name} | fit(table, EFFORTS[name]) for name in searches]
    print(*rows, sep="\n", flush=True)
    return pd.DataFrame(rows)


def summarise(scores: pd.DataFrame) -> None:
    searches = {name: rows.set_index("table") for name, rows in scores.groupby("search")}
    full = searches["full"]
    lead = full["test_score"] - full["boosting_score"]
    print(f"lead over boosting: {with_interval(lead)}, ahead on {sum(lead > 0)} of {len(lead)}")
    if (other := searches.get("exhaustive")) is not None:
        print(f"  {full['seconds'].sum() / other['seconds'].sum():.2f} of the exhaustive time")
        for score in ("val_score", "test_score"):
            print(f"  {score} minus the exhaustive: {with_interval(full[score] - other[score])}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--exhaustive", action="store_true", help="run release 1.1's search too")
    parser.add_argument("--tiny", action="store_true")
    parser.add_argument("--out", type=Path, help="a CSV file for the scores")
    asked = parser.parse_args()
    searches = list(EFFORTS) if asked.exhaustive else ["full"]
    groups = {False: suite_tables(), True: size(tables_for_trees(), [])}
    jobs = (delayed(compare)(table, made, searches) for made in groups for table in groups[made])
    scores = pd.concat(Parallel(size(-1, 1))(jobs))
    if asked.out:
        scores.round(4).to_csv(asked.out, index=False)
    for made_for_trees, rows in scores.groupby("made_for_trees"):
        print("Tables made for trees:" if made_for_trees else "The suite:")
        summarise(rows)
