"""A user's own search, read as a study's tuning is: each depth gets its best settings."""

import pandas as pd

from analysis.inference import MIN_SEEDS

_SEARCH = ["search", "optimizer", "model"]
"""The last two keep searches apart in frames that were joined by hand."""
_RIVALS = ["task", *_SEARCH, "budget", "hidden_layers"]
"""The trials that share these differ only in what was sampled, and in their seed."""


def best_trials(runs: pd.DataFrame) -> pd.DataFrame:
    """Keep, of each cell's trials, the settings that validate best, as the `tuned` variant.

    A setting's few runs, or its survivors, may be the lucky ones. So those come first that finished
    on enough seeds, and then those that finished more of their runs. Any other frame, and any row
    that is no part of a search, stays as it is. So does the index.
    """
    if "search" not in runs or runs["search"].isna().all():
        return runs
    searched = runs.groupby(_SEARCH)["variant"].transform("nunique").gt(1).to_numpy()
    trials = runs[searched].assign(
        seeds=lambda rows: rows["status"] == "ok",
        finished=lambda rows: rows["status"] == "ok",
        stopped=lambda rows: rows["status"] == "stopped",
        score=lambda rows: rows["fresh_val_score"].fillna(rows["val_score"]),
    )
    merits = {"seeds": "sum", "finished": "mean", "score": "mean", "stopped": "sum"}
    ranked = trials.groupby([*_RIVALS, "variant"], as_index=False).agg(merits)
    ranked["seeds"] = ranked["seeds"].clip(upper=MIN_SEEDS)
    best = ranked.sort_values([*merits], ascending=False, kind="stable").drop_duplicates(_RIVALS)
    place = [*_RIVALS, "variant"]
    chosen = pd.MultiIndex.from_frame(runs[place]).isin(pd.MultiIndex.from_frame(best[place]))
    tuned = runs[chosen].assign(
        variant=lambda rows: rows["search"],
        variant_family=lambda rows: rows["search"],
        variant_number=lambda rows: rows.groupby("search")["variant_number"].transform("min"),
        settings="tuned",
    )
    return pd.concat([runs[~searched], tuned])


def best_curves(curves: pd.DataFrame, runs: pd.DataFrame, best: pd.DataFrame) -> pd.DataFrame:
    """The curves of `best`, which is the `best_trials` of `runs`, under their new names."""
    if runs["search"].isna().all():
        return curves
    place = ["task", "variant", "settings", "budget", "hidden_layers", "seed"]
    kept = runs.loc[best.index, place].assign(new=best["variant"], now=best["settings"])
    curves = curves.merge(kept)
    return curves.assign(variant=curves.pop("new"), settings=curves.pop("now"))
