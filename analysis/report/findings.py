"""The results in sentences. Every one is computed from a table."""

from collections.abc import Iterator

import pandas as pd

from analysis.store.files import Json
from analysis.store.loading import Results
from analysis.tables.standings import AS_GOOD
from analysis.words import counted, layers, metric_name, series

_MOST_RECALLS = 5
_MOST_WARNINGS = 20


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
