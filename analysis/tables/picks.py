"""What each learning rule picks."""

from collections.abc import Sequence

import pandas as pd

from analysis import rules
from trainables.words import WITNESSES

_SIZE = ["task", "d", "samples"]


def _picks(
    path: pd.DataFrame, epsilon: float, alpha: float, by: Sequence[str]
) -> dict[str, pd.DataFrame]:
    """The α-relaxed rule may return anything in its region, so it is judged by the worst."""
    region = rules.alpha_region(path, epsilon / 2, alpha, by=by)
    worst = region.sort_values(["relative_error", "lam"]).drop_duplicates(list(by), keep="last")
    return {
        "θ": rules.theta_rule(path, epsilon / 2, by=by),
        "α-relaxed (worst)": worst,
        "validation": rules.validation_choice(path, by=by),
        "oracle": rules.oracle(path, by=by),
    }


def _depth3_learners(path: pd.DataFrame) -> pd.DataFrame:
    return path[(path["hidden_layers"] == 2) & ~path["start"].isin(WITNESSES)]


def chosen_keys(path: pd.DataFrame, epsilon: float, alpha: float) -> set[str]:
    """The runs that a rule picks in any table: on their own path, or among a sample's starts.

    Tables that pool paths in other ways use the θ rule or validation, which pick among these.
    """
    own = _picks(path, epsilon, alpha, rules.CELL)
    among_starts = _picks(_depth3_learners(path), epsilon, alpha, [*_SIZE, "seed"])
    return {key for rows in (*own.values(), *among_starts.values()) for key in rows["key"]}


def rule_picks(path: pd.DataFrame, epsilon: float = 0.1, alpha: float = 2.0) -> pd.DataFrame:
    """Medians over seeds of each rule's pick, with θ = ε/2.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning. θ is half of it.
        alpha: How far the α-relaxed rule may exceed the θ rule's error and cost.

    Returns:
        A row for each `task`, `d`, `samples`, `hidden_layers`, `start`, `solver` and `rule`, with
        `seeds`, in how many it `picked` a run, the picks' `lam`, `train_error`, `cost` and
        `relative_error`, and a `note` on why any is absent.

    Example:
        >>> table = analysis.tables.rule_picks(results.path)
    """
    learner = [*_SIZE, *rules.LEARNER]
    cells = path.query("status != 'stopped'").groupby(learner).agg(seeds=("seed", "nunique"))
    finished = path.query("status == 'ok'").groupby(learner)["seed"].nunique()
    parts = []
    for rule, rows in _picks(path, epsilon, alpha, rules.CELL).items():
        values = rows.groupby(learner)[["lam", "train_error", "cost", "relative_error"]].median()
        picked = rows.groupby(learner).size().reindex(cells.index, fill_value=0)
        ran = finished.reindex(cells.index, fill_value=0)
        note = (
            pd.Series("", cells.index)
            .mask(picked < ran, "no λ reaches θ in " + (ran - picked).astype(str) + " seeds")
            .mask(ran == 0, "no finished run")
        )
        parts.append(cells.assign(rule=rule, picked=picked).join(values).assign(note=note))
    return pd.concat(parts).sort_index(kind="stable").reset_index()


def start_choices(path: pd.DataFrame, epsilon: float = 0.1, alpha: float = 2.0) -> pd.DataFrame:
    """Offered every start that sees only the samples, which does each rule pick, and how often?

    Without the memoriser among them, the θ rule's pick may not be the cheapest network that fits.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning. θ is half of it.
        alpha: How far the α-relaxed rule may exceed the θ rule's error and cost.

    Returns:
        A row for each `task`, `d`, `samples`, `rule` and `start`, with the `seeds` in which the
        rule picked that start, and the median `cost` and `relative_error` of those picks, which
        ranges from `relative_error_low` to `relative_error_high`.

    Example:
        >>> table = analysis.tables.start_choices(results.path)
    """
    deep = _depth3_learners(path)
    deep = deep[deep.groupby(_SIZE)["start"].transform("nunique") > 1]
    picks = _picks(deep, epsilon, alpha, [*_SIZE, "seed"])
    return (
        pd.concat([rows.assign(rule=rule) for rule, rows in picks.items()])
        .groupby([*_SIZE, "rule", "start"])
        .agg(
            seeds=("seed", "size"),
            cost=("cost", "median"),
            relative_error=("relative_error", "median"),
            relative_error_low=("relative_error", "min"),
            relative_error_high=("relative_error", "max"),
        )
        .reset_index()
    )


def solver_gaps(path: pd.DataFrame) -> pd.DataFrame:
    """How near the convex solver came to the optimum, and what stopped it.

    Args:
        path: `results.path`, or some of its rows.

    Returns:
        A row for each `task`, `d`, `samples`, `gap_kind` and `stopped_by`, with the number of
        `runs`, `median_gap`, `worst_gap` and `most_units`.

    Example:
        >>> table = analysis.tables.solver_gaps(results.path)
    """
    return (
        path.query("solver == 'convex' and status == 'ok'")
        .groupby([*_SIZE, "gap_kind", "stopped_by"])
        .agg(
            runs=("lam", "size"),
            median_gap=("duality_gap", "median"),
            worst_gap=("duality_gap", "max"),
            most_units=("width", "max"),
        )
        .reset_index()
    )


def theta_costs(path: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """The cheapest depth-3 network that fits from each start, and which of them the θ rule takes.

    The rule ranges over all networks, so a witness counts here. Only the samples that every start
    of their size was run on are compared.

    Args:
        path: `results.path`, or some of its rows.
        epsilon: The relative test error that counts as learning. θ is half of it.

    Returns:
        A row for each `task`, `d`, `samples` and `start` that fits, with the `seeds` in which it
        does, those in which it is `cheapest`, and of those the ones in which it `learns`; and its
        median `cost`, `train_error` and `relative_error`.

    Example:
        >>> table = analysis.tables.theta_costs(results.path)
    """
    deep, sample = path.query("hidden_layers == 2"), [*_SIZE, "seed"]
    offered = deep.groupby(sample)["start"].transform("nunique")
    deep = deep[(offered > 1) & (offered == deep.groupby(_SIZE)["start"].transform("nunique"))]
    picks = rules.theta_rule(deep, epsilon / 2, by=[*sample, "start"]).reset_index(drop=True)
    cheapest = picks.index.isin(picks.sort_values("cost").drop_duplicates(sample).index)
    picks = picks.assign(cheapest=cheapest, learns=cheapest & (picks["relative_error"] <= epsilon))
    counts = {name: (name, "sum") for name in ("cheapest", "learns")}
    medians = {name: (name, "median") for name in ("cost", "train_error", "relative_error")}
    by_start = picks.groupby([*_SIZE, "start"])
    return by_start.agg(seeds=("seed", "size"), **counts, **medians).reset_index()
