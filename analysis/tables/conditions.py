"""What the separation survives: depth 3 beside depth 2 and its floor, in every condition."""

import numpy as np
import pandas as pd

from analysis import rules
from analysis.inference import MIN_SEEDS
from analysis.store.migration import upgraded_path
from analysis.tables.complexity import learners
from analysis.tables.floors import separates, validated

_SIZE = ["task", "d", "samples"]
_SAMPLE = [*_SIZE, "seed"]
_FACTS = ["noise", "task_inputs", "cycles", "penalise_biases", "max_width"]


def _depth2(path: pd.DataFrame) -> pd.DataFrame:
    """Each depth-2 cell. `depth2_best` is its sample's least test error, by any solver and λ."""
    shallow = path.query("hidden_layers == 1")
    finished = shallow.query("status == 'ok'")
    fits = finished.groupby(list(rules.CELL), as_index=False)["train_error"].min()
    best = finished.groupby(_SAMPLE, as_index=False).agg(depth2_best=("relative_error", "min"))
    picks = validated(shallow)[[*rules.CELL, "relative_error"]]
    names = {
        "solver": "depth2_solver",
        "relative_error": "depth2_error",
        "train_error": "depth2_train_error",
    }
    cells = picks.merge(fits, "left").merge(best, "left").rename(columns=names)
    return cells.drop(columns=["hidden_layers", "start"])


def _rivals(deep: pd.DataFrame, shallow: pd.DataFrame) -> pd.DataFrame:
    """For each size and solver of depth 3: the same solver at depth 2, or else each that it had."""
    place = [*_SIZE, "solver"]
    pairs = (
        deep[place].drop_duplicates().merge(shallow[[*_SIZE, "depth2_solver"]].drop_duplicates())
    )
    same = pairs["depth2_solver"] == pairs["solver"]
    return pairs[same | ~same.groupby([pairs[name] for name in place]).transform("any")]


def _seeds(path: pd.DataFrame, certificates: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """Each seed of depth 3, beside depth 2 and the floor where it has them."""
    deep = validated(learners(path).query("hidden_layers == 2"))[[*rules.CELL, "relative_error"]]
    deep, shallow = deep.rename(columns={"relative_error": "depth3_error"}), _depth2(path)
    rows = deep.merge(_rivals(deep, shallow), "left").merge(shallow, "left")
    rows = rows.merge(certificates.query("status == 'ok'")[[*_SAMPLE, "error_floor"]], "left")
    learned = rows["depth3_error"] <= epsilon
    depth2_fails, depth2_fits = rows["depth2_best"] > epsilon, rows["depth2_train_error"] < epsilon
    return rows.assign(
        learned=learned,
        proved=learned & (rows["error_floor"] > epsilon),
        seen=learned & depth2_fails & depth2_fits,
        depth2_learned=rows["depth2_best"] <= epsilon,
    )


def _verdicts(table: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    def mostly(count: str) -> pd.Series:
        return separates(table.assign(separated=table[count]))

    verdict = np.select([mostly("proved"), mostly("seen")], ["proved", "seen"], "none")
    reasons = {
        "": verdict != "none",
        f"under {MIN_SEEDS} seeds": table["seeds"] < MIN_SEEDS,
        "depth 3 missed ε": ~mostly("learned"),
        "depth 2 learned too": mostly("depth2_learned"),
        "no depth-2 run": table["depth2_error"].isna(),
        "depth 2 could not fit": ~(table["depth2_train_error"] < epsilon),
    }
    why = np.select(
        [np.asarray(holds, bool) for holds in reasons.values()], [*reasons], "seeds differ"
    )
    return table.assign(verdict=verdict, why=why).drop(columns=["learned", "depth2_learned"])


def survival(path: pd.DataFrame, certificates: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """What the separation survives: test errors at the λ that validates best, medians and ranges.

    A verdict takes most of three seeds or more, in which depth 3 is within ε. It is proved if the
    floor under competitive depth-2 networks is then above ε. It is seen if depth 2 fitted its rows
    to ε, and none of its networks, by any solver or at any λ, tested within ε.

    Args:
        path: `results.path`, or some of its rows.
        certificates: `results.certificates`.
        epsilon: The relative test error that counts as learning.

    Returns:
        A row for each `task`, `d`, `samples`, and depth 3's `start` and `solver`. The task's
        condition is its `noise`, `task_inputs`, `cycles`, `penalise_biases` and `max_width`. The
        `depth2_solver` is depth 3's if it had that; otherwise each has a row. Over the `seeds`,
        `depth3_error` ranges from `depth3_error_low` to `depth3_error_high`, and `depth2_error`
        from `depth2_error_low` to `depth2_error_high`. `depth2_train_error` is the median of a
        path's least, and `error_floor` the median floor. `proved` and `seen` count seeds. The
        `verdict` is proved, seen or none, and `why` explains a none.

    Example:
        >>> table = analysis.tables.survival(results.path, results.certificates)
    """
    path = upgraded_path(path)
    ranges = {
        name + suffix: (name, statistic)
        for name in ("depth3_error", "depth2_error")
        for suffix, statistic in (("", "median"), ("_low", "min"), ("_high", "max"))
    }
    medians = {name: (name, "median") for name in ("depth2_train_error", "error_floor")}
    counts = {name: (name, "sum") for name in ("learned", "depth2_learned", "proved", "seen")}
    seeds, place = _seeds(path, certificates, epsilon), [*_SIZE, "start", "solver"]
    table = seeds.groupby([*place, "depth2_solver"], as_index=False, dropna=False).agg(
        seeds=("seed", "size"), **ranges, **medians, **counts
    )
    facts = path.drop_duplicates(["task", "d"])[["task", *_FACTS, "d"]]
    return _verdicts(facts.merge(table), epsilon).sort_values(place, ignore_index=True)
