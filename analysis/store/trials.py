"""A user's own search, read as a study's tuning is: each depth gets its best settings."""

import pandas as pd

_ENOUGH_SEEDS = 3
_SEARCH = ["search", "optimizer", "model"]
"""The last two keep searches apart in frames that were joined by hand."""
_RIVALS = ["task", *_SEARCH, "budget", "hidden_layers"]
"""The trials that share these differ only in what was sampled, and in their seed."""
_SETTING = [*_RIVALS, "variant"]


def _is_searched(runs: pd.DataFrame) -> pd.Series:
    return runs.groupby(_SEARCH)["variant"].transform("nunique").gt(1)


def _is_rescoring(trials: pd.DataFrame) -> pd.Series:
    """The runs that scored one setting again, on enough seeds that none of its rivals had."""
    is_fresh = trials.groupby([*_RIVALS, "seed"])["variant"].transform("nunique") == 1
    fresh_seeds = trials.assign(fresh=is_fresh).groupby(_SETTING)["fresh"].transform("sum")
    return is_fresh & (fresh_seeds >= _ENOUGH_SEEDS)


def _that_count(trials: pd.DataFrame) -> pd.DataFrame:
    """The runs of each cell's best setting.

    One that was scored again is the user's own choice, and the seeds that chose it would flatter
    it. Of the others, a setting's few runs, or its survivors, may be the lucky ones.
    """
    rescoring = trials.assign(again=_is_rescoring(trials))
    trials = trials[rescoring["again"] == rescoring.groupby(_RIVALS)["again"].transform("any")]
    marked = trials.assign(
        seeds=trials["status"] == "ok",
        finished=trials["status"] == "ok",
        score=trials["fresh_val_score"].fillna(trials["val_score"]),
        stopped=trials["status"] == "stopped",
    )
    merits = {"seeds": "sum", "finished": "mean", "score": "mean", "stopped": "sum"}
    ranked = marked.groupby(_SETTING, as_index=False).agg(merits)
    ranked["seeds"] = ranked["seeds"].clip(upper=_ENOUGH_SEEDS)
    best = ranked.sort_values([*merits], ascending=False, kind="stable").drop_duplicates(_RIVALS)
    settings = pd.MultiIndex.from_frame(trials[_SETTING])
    return trials[settings.isin(pd.MultiIndex.from_frame(best[_SETTING]))]


def best_trials(runs: pd.DataFrame) -> pd.DataFrame:
    """Keep, of each cell's trials, the settings that validate best, as the `tuned` variant.

    Any other frame, and any row that is no part of a search, stays as it is. So does the index.
    """
    if "search" not in runs or runs["search"].isna().all():
        return runs
    if "is_best" in runs:
        return _best_curves(runs)
    searched = _is_searched(runs).to_numpy()
    tuned = _that_count(runs[searched]).assign(
        variant=lambda rows: rows["search"],
        variant_family=lambda rows: rows["search"],
        variant_number=lambda rows: rows.groupby("search")["variant_number"].transform("min"),
        settings="tuned",
    )
    return pd.concat([runs[~searched], tuned])


def marks_for_curves(runs: pd.DataFrame) -> pd.DataFrame:
    """What each run's curve must carry for `best_trials`, as it has no scores to choose by."""
    is_best = runs.index.isin(best_trials(runs).index)
    return pd.DataFrame({"search": runs["search"].where(_is_searched(runs)), "is_best": is_best})


def _best_curves(curves: pd.DataFrame) -> pd.DataFrame:
    if not curves["is_best"].any():  # the user has picked out other trials
        return curves
    curves = curves.astype(dict.fromkeys(["variant", "settings", "search"], "str"))
    searched = curves.groupby("search")["variant"].transform("nunique").gt(1).to_numpy()
    tuned = curves[searched & curves["is_best"]]
    return pd.concat([curves[~searched], tuned.assign(variant=tuned["search"], settings="tuned")])
