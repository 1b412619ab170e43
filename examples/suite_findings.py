"""What the findings say of the suite, beyond the report. Give the folder of the preset `tables`."""

import sys

import numpy as np
import pandas as pd

import depthsep

CELL = ["task", "budget", "hidden_layers"]
PUBLISHED = {"concrete": 4.82, "energy": 0.54, "kin8nm": 0.08, "power_plant": 4.01, "protein": 4.27}


def rmses(results):
    """One hidden layer and any depth, each at the budget that validates best."""
    runs, boosting = (
        rows[rows["task"].isin(PUBLISHED)].eval("rmse = test_std * (1 - test_score) ** 0.5")
        for rows in (results.runs, results.baselines)
    )
    cells = runs.groupby(CELL, as_index=False)[["val_score", "rmse"]].mean()
    cells = cells.sort_values("val_score")
    one, best = (rows.groupby("task").last() for rows in (cells.query("hidden_layers == 1"), cells))
    columns = {"published": PUBLISHED, "one layer": one["rmse"], "any depth": best["rmse"]}
    columns |= {"its layers": best["hidden_layers"]}
    return pd.DataFrame(columns | {"boosting": boosting.groupby("task")["rmse"].mean()})


def speed_ups(results):
    """One layer's epochs over two layers', to within 0.01 of the lower of their best scores."""
    curves = results.curves.query("hidden_layers <= 2")
    pair = ["task", "budget", "seed"]
    best = curves.groupby([*pair, "hidden_layers"], observed=True)["val_score"].max()
    goals = best.groupby(pair, observed=True).min().rename("goal") - 0.01
    there = curves.join(goals, on=pair).query("val_score >= goal")
    epochs = there.pivot_table("epoch", pair, "hidden_layers", "min", observed=True)
    return np.exp(np.log(epochs[1] / epochs[2]).groupby("task", observed=True).mean())


def by_budget(results):
    """One layer's scores, and what four layers gain over it, at each budget."""
    scores = results.runs.pivot_table(["train_score", "test_score"], CELL).unstack()
    one, gain = scores["test_score", 1], scores["test_score", 4] - scores["test_score", 1]
    columns = {"one layer's training": scores["train_score", 1], "its test": one, "gain": gain}
    return pd.DataFrame(columns | {"error removed": gain / (1 - one)})


if __name__ == "__main__":
    results = depthsep.load(sys.argv[1])
    print("Test RMSE", rmses(results).round(4), sep="\n")
    print("Two layers' speed-up", speed_ups(results).round(2), sep="\n")
    print("Four layers against one", by_budget(results).round(4).to_string(), sep="\n")
