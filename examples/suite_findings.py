"""What the findings say of the suite, beyond the report. Give the folder of the preset `tables`."""

import sys

import numpy as np
import pandas as pd

import analysis
import depthsep
from analysis.inference import mean_interval

CELL = ["task", "budget", "hidden_layers"]
PUBLISHED = {"concrete": 4.82, "energy": 0.54, "kin8nm": 0.08, "power_plant": 4.01, "protein": 4.27}


def rmses(results):
    """One hidden layer and any depth, each at the budget and settings that validate best."""
    runs, boosting = (
        rows[rows["task"].isin(PUBLISHED)].eval("rmse = test_std * (1 - test_score) ** 0.5")
        for rows in (results.runs, results.baselines)
    )
    cells = runs.groupby([*CELL, "settings"], as_index=False)[["val_score", "rmse"]].mean()
    cells = cells.sort_values("val_score")
    one, best = (rows.groupby("task").last() for rows in (cells.query("hidden_layers == 1"), cells))
    columns = {"published": PUBLISHED, "one layer": one["rmse"], "any depth": best["rmse"]}
    columns |= {"its layers": best["hidden_layers"]}
    return pd.DataFrame(columns | {"boosting": boosting.groupby("task")["rmse"].mean()})


def speed_ups(results):
    """One layer's epochs over two layers', to within 0.01 of the lower of their best scores."""
    curves = results.curves.query("hidden_layers <= 2")
    pair = ["settings", "task", "budget", "seed"]
    best = curves.groupby([*pair, "hidden_layers"], observed=True)["val_score"].max()
    goals = best.groupby(pair, observed=True).min().rename("goal") - 0.01
    there = curves.join(goals, on=pair).query("val_score >= goal")
    epochs = there.pivot_table("epoch", pair, "hidden_layers", "min", observed=True)
    return np.exp(np.log(epochs[1] / epochs[2]).groupby(["settings", "task"], observed=True).mean())


def tuning_control(results, folder):
    """Tuning's gain on the scored splits, and how much more it gains on rows that it never saw."""
    grid = results.manifests[0]["config"]["grid"]
    own_split = grid | {"seeds": int(results.tuning["seed"].max()), "tune": None}
    untuned = depthsep.run({"grid": own_split}, f"{folder}_control", report=False).runs
    chosen = analysis.tables.tuned_settings(results.runs)
    tuned = results.tuning.query("rung == 1").merge(chosen)
    unseen = tuned.set_index(CELL)["test_score"] - untuned.set_index(CELL)["test_score"]
    scores = results.runs.pivot_table("test_score", CELL, "settings")
    scored = scores["tuned"] - scores["protocol"]
    return scored.mean(), mean_interval((unseen - scored).groupby("task").mean())


if __name__ == "__main__":
    results = depthsep.load(sys.argv[1])
    print("Test RMSE", rmses(results).round(4), sep="\n")
    print("Two layers' speed-up", speed_ups(results).unstack("settings").round(2), sep="\n")
    gain, more = tuning_control(results, sys.argv[1])
    print(f"Tuning gains {gain:.4f}. On unseen rows it gains more by {np.round(more, 4)}")
