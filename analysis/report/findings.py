"""The results in sentences. Every one is computed from a table."""

from collections.abc import Collection, Iterator

import pandas as pd

from analysis.inference import MIN_SEEDS
from analysis.store.files import Json
from analysis.store.loading import Results
from analysis.tables.comparison import AS_GOOD
from analysis.tables.theory import cost_exponent, crossing
from analysis.words import counted, layers, learner, metric_name, number, series

_MOST_SENTENCES = 8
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


def _ratios(rows: pd.DataFrame) -> str:
    pairs = rows.dropna(subset="depth3_over_depth2")[["d", "depth3_over_depth2"]]
    return series(f"{number(ratio)}× (d = {d})" for d, ratio in pairs.itertuples(False))


def _sample_finding(rows: pd.DataFrame, teachers: Collection[str]) -> str:
    task, start = rows["task"].iloc[0], rows["start"].iloc[0]
    origin = "" if start == "random" else f" from the {start} start"
    subject = f"On {task} ({counted(rows['seeds'].min(), 'seed')}), depth 3{origin}"
    learned = rows[rows["depth3_learned"] > rows["seeds"] / 2]
    if learned.empty:
        deep, shallow, cases = rows[["depth3_learned", "depth2_learned", "seeds"]].sum()
        return (
            f"{subject} reached ε in {deep} of {counted(cases, 'case')}, and the depth-2 oracle "
            f"in {shallow}."
        )
    parts = [f"{subject} learned at d = {series(learned['d'])}."]
    if ratios := _ratios(rows):
        parts.append(f"It needed {ratios} the samples that the depth-2 oracle did.")
    best = learned.sort_values(["depth2_fails_at", "d"]).iloc[-1]
    if best["depth2_fails_at"] >= 1 and task not in teachers:
        parts.append(
            f"At d = {best['d']} the depth-2 oracle fitted its data and still failed with "
            f"{number(best['depth2_fails_at'])}× depth 3's samples."
        )
    elif not ratios:
        both = (learned["depth2_learned"] > learned["seeds"] / 2).all()
        why = (
            "learned too, from the sizes tried"
            if both
            else "missed ε, but nothing shows that it lacked samples"
        )
        parts.append(f"The depth-2 oracle {why}.")
    return " ".join(parts)


def separation(
    ratios: pd.DataFrame, needed: pd.DataFrame, teachers: Collection[str] = ()
) -> list[str]:
    pairs = [rows for _, rows in ratios.groupby(["task", "start"])]
    pairs.sort(key=lambda rows: -rows["depth2_fails_at"].max())  # the strongest evidence first
    sentences = [_sample_finding(rows, teachers) for rows in pairs]
    unpaired = needed[~needed["task"].isin(ratios["task"]) | (needed["hidden_layers"] > 2)]
    for _, rows in unpaired.groupby(["task", "hidden_layers", "start"]):
        first, reached = rows.iloc[0], rows["d"][rows["bound"] != "more than"]
        outcome = f"learned at d = {series(reached)}" if len(reached) else "missed ε in most seeds"
        sentences.append(
            f"On {first['task']}, {learner(first['hidden_layers'], first['start'])} {outcome}."
        )
    if (more := len(sentences) - _MOST_SENTENCES) > 0:
        sentences[_MOST_SENTENCES:] = [f"The tables have {counted(more, 'more comparison')}."]
    return sentences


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


def _beyond_accuracy(model: Json) -> str:
    worst = sorted(model["recall"].items(), key=lambda item: item[1])[:_MOST_RECALLS]
    recalls = series(f"{share:.3f} for {name}" for name, share in worst)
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
    frames = (results.runs, results.tuning, results.path, results.theory)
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
