"""Summaries of each cell of the grid over its seeds."""

import numpy as np
import pandas as pd

from analysis.inference import half_width, widening
from analysis.store import schema
from analysis.store.migration import with_variants
from analysis.store.trials import best_trials
from trainables.words import series

CONDITION = schema.CONDITION
CELL = [*CONDITION, "hidden_layers"]
BROKE_DOWN = ("diverged", "collapsed")
"""The statuses of a run whose training went wrong, which counts against its depth."""
_OTHER_SAMPLED = ["momentum", "batch_size", "warmup", "average", "max_epochs", "patience"]
_SETTINGS = (
    *("task_digest", "train_rows", "test_rows", "model", "model_settings", "optimizer", "lr"),
    *("weight_decay", "momentum", "warmup", "batch_size", "max_epochs", "patience", "checkpoint"),
    "average",
)


def _on_fresh_samples(runs: pd.DataFrame) -> pd.DataFrame:
    """Where a whole condition has scores on fresh samples, they replace the far noisier own."""
    if "fresh_val_score" not in runs or runs["fresh_val_score"].isna().all():
        return runs
    has_them = runs["fresh_val_score"].notna() | (runs["status"] != "ok")
    fresh = has_them.groupby([runs[name] for name in CONDITION]).transform("all")
    sources = {
        "val_score": "fresh_val_score",
        "test_score": "fresh_test_score",
        "val_samples": "fresh_rows",
    }
    fresh &= runs["status"] == "ok"
    return runs.assign(**{name: runs[name].mask(fresh, runs[own]) for name, own in sources.items()})


def refuse_unlike(runs: pd.DataFrame) -> None:
    """The runs of a cell must differ in their seed, and in nothing else."""
    # The folds of one search by `fit` have rows of their own, and count as its seeds.
    plain = runs[runs["real_rows"].isna()] if "real_rows" in runs else runs
    if {"table_digest", "task_digest"} <= set(plain):  # a table's splits are all one task
        plain = plain.assign(task_digest=plain["table_digest"].fillna(plain["task_digest"]))
    cells = plain.groupby(CELL)
    varying = [name for name in _SETTINGS if name in runs and plain[name].nunique() > 1]
    differing = [name for name in varying if (cells[name].nunique() > 1).any()]
    if differing or runs.duplicated([*CELL, "seed"]).any():
        fault = f"runs that differ in {series(differing)}" if differing else "two runs for one seed"
        raise ValueError(
            f"Some cell has {fault}. Select one folder, load them together with `load(A, B)`, or "
            "tell them apart in the `variant` column."
        )


def in_order(runs: pd.DataFrame) -> pd.DataFrame:
    """Runs as every table reads them: sorted, so that the order of rows cannot reach a result.

    Of a user's own search, each depth has its best settings. Runs that a scheduler stopped say
    nothing of their cell, and are left out.
    """
    runs = best_trials(runs)
    runs = with_variants(runs[runs["status"] != "stopped"])
    refuse_unlike(runs)
    runs = runs.assign(split_overlap=runs.get("split_overlap", 0.0)).fillna({"split_overlap": 0.0})
    return _on_fresh_samples(runs.sort_values([*CELL, "seed"]).reset_index(drop=True))


def setups_in_order(runs: pd.DataFrame) -> list[tuple[str, str]]:
    """Each variant with its settings, in the order of the config."""
    order = with_variants(best_trials(runs)).sort_values(["variant_number", "variant", "settings"])
    return list(dict.fromkeys(zip(order["variant"], order["settings"], strict=True)))


def of_setup(table: pd.DataFrame, setup: tuple[str, str]) -> pd.DataFrame:
    """The rows of one variant with its settings."""
    return table[(table["variant"] == setup[0]) & (table["settings"] == setup[1])]


def overlap(runs: pd.DataFrame) -> float:
    """How much the seeds of these runs share rows, as `analysis.inference` takes it."""
    return float(runs["split_overlap"].max()) if len(runs) else 0.0


def mostly_sound(runs: pd.DataFrame) -> pd.Series:
    """Mark the sound runs of the cells in which they are the majority, and so are typical."""
    sound = runs["status"] == "ok"
    return sound & (sound.groupby([runs[name] for name in CELL]).transform("mean") > 0.5)


def cut_short_cells(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each cell that was cut short, and each `setting` that did so.

    It counts those runs as `cut` of the `sound` ones. With `fixed_epochs` it could train no longer.
    """
    found = []
    if "cut_short" in runs and runs["cut_short"].notna().any():
        for place, rows in runs[runs["status"] == "ok"].groupby(CELL):
            fixed, epochs = rows["epochs_factor"].isna().all(), rows["max_epochs"].max()
            for setting, cut in rows["cut_short"].value_counts().items():
                # Noise alone gives some runs a late best, so the cap has to hold back half of them.
                if setting == "patience" or cut >= len(rows) / 2:
                    found.append((*place, setting, cut, len(rows), epochs, fixed))
    columns = [*CELL, "setting", "cut", "sound", "max_epochs", "fixed_epochs"]
    return pd.DataFrame(found, columns=columns).astype({"fixed_epochs": bool})


def scores(runs: pd.DataFrame) -> pd.DataFrame:
    """Mean scores of the finished runs, with a 95% interval for the test score.

    A cell has no means if half of its runs or more were lost: diverged, collapsed or failed.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant`, `settings`, `budget` and `hidden_layers`, with `width`,
        `params`, `metric`, the number of `seeds` that finished, the mean `test_score` between
        `test_score_low` and `test_score_high`, the mean `val_score`, `train_test_gap`, and the
        number of `lost_seeds`.

    Example:
        >>> table = analysis.tables.scores(results.runs)
    """
    runs, columns = in_order(runs), ["train_score", "val_score", "test_score"]
    runs[columns] = runs[columns].where(mostly_sound(runs), axis=0)
    sound = runs["status"] == "ok"
    table = (
        runs.assign(gap=runs["train_score"] - runs["test_score"], sound=sound, lost=~sound)
        .groupby(CELL)
        .agg(
            width=("width", "first"),
            params=("params", "first"),
            metric=("metric", "first"),
            seeds=("sound", "sum"),
            test_score=("test_score", "mean"),
            sd=("test_score", "std"),
            overlap=("split_overlap", "max"),
            val_score=("val_score", "mean"),
            train_test_gap=("gap", "mean"),
            lost_seeds=("lost", "sum"),
        )
    )
    half = half_width(
        table.pop("sd") * widening(table["seeds"], table.pop("overlap")), table["seeds"]
    )
    least = np.where(table["metric"] == "accuracy", 0, -np.inf)
    table.insert(5, "test_score_low", (table["test_score"] - half).clip(lower=least))
    table.insert(6, "test_score_high", (table["test_score"] + half).clip(upper=1))
    return table.reset_index()


def convergence(runs: pd.DataFrame) -> pd.DataFrame:
    """Median effort to reach the validation threshold. A run that never did counts as infinite.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant`, `settings`, `budget` and `hidden_layers`, with the number
        of `seeds`, how many `reached` the threshold, and the median `epochs_to_threshold`,
        `flops_to_threshold` and `seconds_to_threshold`.

    Example:
        >>> table = analysis.tables.convergence(results.runs)
    """
    runs = in_order(runs).query("status != 'failed'")
    efforts = ["epochs_to_threshold", "flops_to_threshold", "seconds_to_threshold"]
    counts = runs.groupby(CELL).agg(seeds=("seed", "size"), reached=(efforts[0], "count"))
    censored = runs.fillna(dict.fromkeys(efforts, np.inf))
    return counts.join(censored.groupby(CELL)[efforts].median()).reset_index()


def reliability(runs: pd.DataFrame) -> pd.DataFrame:
    """The shares of runs that diverged, collapsed, raised an error, or reached the epoch cap.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant`, `settings`, `budget` and `hidden_layers`, with the number
        of `seeds`, `diverged_rate`, `collapsed_rate`, `failed_rate` and `epoch_cap_rate`.

    Example:
        >>> table = analysis.tables.reliability(results.runs)
    """
    runs = in_order(runs)
    flags = runs[CELL].assign(
        diverged_rate=runs["status"] == "diverged",
        collapsed_rate=runs["status"] == "collapsed",
        failed_rate=runs["status"] == "failed",
        epoch_cap_rate=runs["hit_epoch_cap"].fillna(False).astype(bool),
    )
    table = flags.groupby(CELL).mean()
    table.insert(0, "seeds", flags.groupby(CELL).size())
    return table.reset_index()


def tuned_settings(runs: pd.DataFrame) -> pd.DataFrame:
    """The learning rate and weight decay that tuning chose for each cell.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each tuned `task`, `variant`, `budget` and `hidden_layers`, with its `lr` and
        `weight_decay`, and the other settings of training that vary within a search of your own.

    Example:
        >>> table = analysis.tables.tuned_settings(results.runs)
    """
    tuned = in_order(runs).query("settings == 'tuned'").drop_duplicates(CELL)
    columns = ["task", "variant", "budget", "hidden_layers", "lr", "weight_decay"]
    if "search" in runs:
        values = runs.groupby(["task", "search"])[_OTHER_SAMPLED].nunique()
        columns += [name for name in _OTHER_SAMPLED if values[name].gt(1).any()]
    return tuned[columns].reset_index(drop=True)
