"""The results in sentences. Every one is computed from a table."""

from collections.abc import Iterator

import pandas as pd

from analysis.inference import MIN_SEEDS
from analysis.store.files import Json
from analysis.store.loading import Results
from analysis.tables.comparison import AS_GOOD
from analysis.words import counted, layers, metric_name, series

_MOST_RECALLS = 5
_MOST_WARNINGS = 20


def _depths(hidden_layers: pd.Index) -> str:
    values = list(hidden_layers)
    return layers(values[0]) if len(values) == 1 else f"{series(values)} hidden layers each"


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
    if len(top) > 1:
        lead += " (a tie)"
    if (rows["standing"] == "diverged").any():
        lead += " (setting aside depths that diverged more often)"
    if seeds < MIN_SEEDS:
        return (
            f"{_depths(top.index)} led {lead}, but with {counted(seeds, 'seed')} the data cannot "
            "tell the depths apart."
        )
    rivals = totals.drop(top.index).query(f"inside == {top['inside'].iloc[0]}").index
    doubt = (
        f" With {counted(seeds, 'seed')}, networks of {series(rivals)} layers were in it as often: "
        "the data does not separate them, which is not to say that they are as good."
        if len(rivals)
        else ""
    )
    return (
        f"{_depths(top.index)} led {lead} and stayed in the best set in "
        f"{top['inside'].iloc[0]}.{doubt}"
    )


def grid(standings: pd.DataFrame, sensitivity: pd.DataFrame) -> Iterator[str]:
    for settings, rows in standings.groupby("settings"):
        how = "the tasks' own settings" if settings == "protocol" else f"{settings} settings"
        yield f"Under a parameter budget, with {how}, {_default_depth(rows)}"
    if len(sensitivity):
        changes = sensitivity["winner_changes"]
        yield (
            f"Tuning changed the leader in {(changes != 'no').sum()} of "
            f"{counted(len(changes), 'condition')}, beyond doubt in {(changes == 'yes').sum()}."
        )


def _network(choice: Json) -> str:
    size = counted(choice["params"], "parameter")
    return f"{layers(choice['hidden_layers'])} of width {choice['width']:,} ({size})"


def _beyond_accuracy(model: Json) -> str:
    worst = sorted(model["recall"].items(), key=lambda item: item[1])[:_MOST_RECALLS]
    recalls = series(f"{share:.3f} for class {name}" for name, share in worst)
    which = "the lowest recalls are" if len(worst) < len(model["recall"]) else "recall is"
    area = "" if model["auc"] is None else f"AUC is {model['auc']:.3f}, and "
    return (
        f"Always answering the majority class scores {model['majority_rate']:.3f}. On the test "
        f"rows, {area}{which} {recalls}."
    )


def data_warnings(data: Json) -> Iterator[str]:
    warnings = data.get("warnings", [])  # format 1 has none
    yield from (f"Warning: {warning}" for warning in warnings[:_MOST_WARNINGS])
    if len(warnings) > _MOST_WARNINGS:
        yield f"data.json has {counted(len(warnings) - _MOST_WARNINGS, 'more warning')}."


def recommendation(model: Json) -> Iterator[str]:
    metric, smallest = metric_name(model["metric"]), model["smallest_as_good"]
    yield (
        f"Recommended: {_network(model)}, with test {metric} {model['test_score']:.3f}; the linear "
        f"baseline has {model['baseline_score']:.3f}."
    )
    if "recall" in model:
        yield _beyond_accuracy(model)
    if model.get("encoding_params"):
        yield f"{model['encoding_params']:,} of those parameters encode categories."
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
    frames = results.run_tables
    statuses = pd.concat([frame["status"] for frame in frames])
    if len(results.missing):
        planned = sum(manifest["planned_runs"] for manifest in results.manifests)
        kinds = results.missing.value_counts(["table", "reason"]).sort_index().reset_index()
        parts = series(f"{n:,} {table} {reason}" for table, reason, n in kinds.itertuples(False))
        yield (
            f"This study is partial: {len(statuses):,} of up to {counted(planned, 'run')} are "
            f"stored. Missing so far: {parts}. Run the same command again to finish it."
        )
    for status in ("diverged", "failed"):
        if count := (statuses == status).sum():
            yield f"{count:,} of {counted(len(statuses), 'run')} {status}."
