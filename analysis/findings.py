"""The results in sentences. Every one is computed from a table."""

from collections.abc import Iterator

import pandas as pd

from analysis.folder import Json
from analysis.inference import MIN_SEEDS
from analysis.loading import Results
from analysis.tables.comparison import AS_GOOD
from analysis.tables.theory import cost_exponent, crossing
from analysis.tables.verdicts import is_teacher
from analysis.words import counted, layers, metric_name, number, series

_MOST_TASKS = 6


def _depths(hidden_layers: pd.Index) -> str:
    values = list(hidden_layers)
    return layers(values[0]) if len(values) == 1 else f"{series(values)} hidden layers (a tie)"


def _default_depth(rows: pd.DataFrame) -> str:
    totals = rows.groupby("hidden_layers").agg(
        inside=("in_best_set", "sum"), leads=("leader", "sum"), conditions=("leader", "size")
    )
    conditions, seeds = totals["conditions"].max(), rows["seeds"].min()
    if not totals["leads"].any():
        return "every run diverged, so no depth can be ranked."
    if len(totals) == 1:
        return f"only {layers(totals.index[0])} ran, so there is no depth to compare with."
    top = totals[totals["inside"] == totals["inside"].max()]
    top = top[top["leads"] == top["leads"].max()]
    lead = f"on validation in {top['leads'].iloc[0]} of {counted(conditions, 'condition')}"
    if seeds < MIN_SEEDS:
        return (
            f"{_depths(top.index)} led {lead}, but with {counted(seeds, 'seed')} the data cannot "
            "tell the depths apart."
        )
    rivals = totals.drop(top.index).query(f"inside == {top['inside'].iloc[0]}").index
    doubt = (
        f" {counted(seeds, 'seed')} cannot tell that from {series(rivals, 'or')}, which is not to "
        "say that they are as good."
        if len(rivals)
        else ""
    )
    return (
        f"{_depths(top.index)} led {lead} and stayed in the best set in "
        f"{top['inside'].iloc[0]}.{doubt}"
    )


def grid(standings: pd.DataFrame, sensitivity: pd.DataFrame) -> Iterator[str]:
    for settings, rows in standings.groupby("settings"):
        how = "tuned settings" if settings == "tuned" else "fixed settings"
        yield f"Under a parameter budget, with {how}, {_default_depth(rows)}"
    if len(sensitivity):
        changes = sensitivity["winner_changes"]
        yield (
            f"Tuning changed the leader in {(changes != 'no').sum()} of "
            f"{counted(len(changes), 'condition')}, beyond doubt in {(changes == 'yes').sum()}."
        )


def _at(rows: pd.DataFrame) -> str:
    return f"d = {series(rows['d'])}"


def _sample_finding(task: str, start: str, rows: pd.DataFrame) -> str:
    subject = f"On {task}, depth 3" + ("" if start == "random" else f" from the {start} start")
    learned = rows[rows["depth3_learned"] > rows["seeds"] / 2]
    ratios = rows.dropna(subset="depth3_over_depth2")
    if learned.empty:
        other = rows[rows["depth2_learned"] > rows["seeds"] / 2]
        rest = (
            f"the depth-2 oracle did at {_at(other)}"
            if len(other)
            else "nor did the depth-2 oracle"
        )
        return f"{subject} did not reach ε with the samples tried; {rest}."
    best = learned.sort_values(["depth2_fails_at", "d"]).iloc[-1]
    if best["depth2_fails_at"] >= 1 and not is_teacher(task):
        times = (
            "as many"
            if best["depth2_fails_at"] == 1
            else f"{number(best['depth2_fails_at'])}× as many"
        )
        return (
            f"{subject} learned at {_at(learned)}. At d = {best['d']} the depth-2 "
            "oracle fitted its "
            f"data and still failed with {times} samples."
        )
    if ratios.empty:
        return (
            f"{subject} learned at {_at(learned)}, but nothing shows that depth 2 lacked samples."
        )
    each = (
        f"{number(r)}× (d = {d})" for d, r in ratios[["d", "depth3_over_depth2"]].itertuples(False)
    )
    return f"{subject} needed {series(each)} the samples that the depth-2 oracle did."


def separation(ratios: pd.DataFrame, needed: pd.DataFrame) -> Iterator[str]:
    for _, rows in list(ratios.groupby(["task", "start"]))[:_MOST_TASKS]:
        yield _sample_finding(rows["task"].iloc[0], rows["start"].iloc[0], rows)
    for task, rows in list(needed[~needed["task"].isin(ratios["task"])].groupby("task"))[
        :_MOST_TASKS
    ]:
        reached = (rows["bound"] != "more than").sum()
        yield f"On {task}, ε was reached in {reached} of {counted(len(rows), 'setting')}."


def theory(bounds: pd.DataFrame) -> Iterator[str]:
    if bounds.empty:
        return
    d = crossing(bounds)
    gap = (
        f"any depth-2 network costs more than a depth-3 one from d = {d}"
        if d
        else f"the bounds do not separate the depths up to d = {bounds['d'].max()}"
    )
    growth = f"; the depth-3 cost grows with exponent {cost_exponent(bounds):.2f} (the paper: 2.5)"
    yield f"For the norm paper's target f_d, {gap}{growth if len(bounds) > 1 else ''}."


def _network(choice: Json) -> str:
    size = counted(choice["params"], "parameter")
    return f"{layers(choice['hidden_layers'])} of width {choice['width']:,} ({size})"


def recommendation(model: Json) -> Iterator[str]:
    metric, smallest = metric_name(model["metric"]), model["smallest_as_good"]
    yield (
        f"Recommended: {_network(model)}, with test {metric} {model['test_score']:.3f}; the linear "
        f"baseline has {model['baseline_score']:.3f}."
    )
    if smallest["params"] < model["params"]:
        yield (
            f"The smallest network that is as good (within {AS_GOOD} on validation) has "
            f"{_network(smallest)} and test {metric} {smallest['test_score']:.3f}."
        )
    else:
        yield f"No smaller network came within {AS_GOOD} of it on validation."
    if model["baseline_val_score"] >= model["mean_val_score"] - AS_GOOD:
        yield "The linear model is as good on validation: you may not need a network."
    if model["test_score"] < model["baseline_score"] - AS_GOOD:
        yield "On the test rows the network is worse than the linear model."


def gaps(results: Results) -> Iterator[str]:
    """What is missing, and what went wrong."""
    frames = (results.runs, results.tuning, results.path, results.theory)
    statuses = pd.concat([frame["status"] for frame in frames])
    if len(results.missing):
        planned = sum(manifest["planned_runs"] for manifest in results.manifests)
        kinds = results.missing.value_counts(["table", "reason"]).sort_index().reset_index()
        parts = series(f"{n:,} {table} {reason}" for table, reason, n in kinds.itertuples(False))
        yield (
            f"This study is partial: {len(statuses):,} of up to {counted(planned, 'run')} "
            "are stored. "
            f"Missing so far: {parts}. Run the same command again to finish it."
        )
    for status in ("diverged", "failed"):
        if count := (statuses == status).sum():
            yield f"{count:,} of {counted(len(statuses), 'run')} {status}."
