"""`depthsep fit`: a grid on the user's table, and the network that it recommends."""

import logging
from functools import partial
from pathlib import Path

import pandas as pd
import safetensors.numpy

from analysis.errors import InputError, StudyError
from analysis.formats import to_csv
from analysis.store.files import FORMAT_VERSION, Json, record_path, write_atomically, write_json
from analysis.store.loading import Results
from analysis.tables.standings import AS_GOOD
from depthsep.running import carry_out
from depthsep.saved_model import SavedModel, weights_sha256
from study.config.entries import TaskEntry
from study.config.grid import Grid, TrainingOverrides, Tuning
from study.execution.options import Options
from study.planning.grid import Context, plan_grid
from study.planning.plan import Plan, compute_for
from study.planning.tasks import Task, table_task
from study.tabular.baseline import class_scores, linear_scores
from study.tabular.options import TableOptions
from study.tabular.prepare import Prepared, prepare
from trainables.models.budgets import count_parameters
from trainables.quantities import whole_number

log = logging.getLogger("depthsep")

_LEAST_WIDTH = 4


def _limit(max_params: str) -> int:
    try:
        return whole_number(max_params)
    except ValueError as error:
        raise InputError(f"--max-params: {error}.") from None


def _grids(task: Task, limit: int, encodings: int, quick: bool) -> list[Grid]:
    """A grid for each budget, with the depths that still leave a useful width.

    `encodings` is the part of the limit that learned encodings have taken.
    """

    def size(layers: int, width: int) -> int:
        return count_parameters(task.inputs, task.outputs, layers, width)

    if limit < encodings + size(1, 1):
        raise InputError(
            f"--max-params: {limit} is too small. With {task.inputs} inputs after encoding, the "
            f"smallest network has {encodings + size(1, 1)} parameters."
        )
    limit -= encodings
    epochs = task.protocol.max_epochs // (2 if quick else 1)
    grids = []
    for budget in (limit, limit // 8) if quick else (limit, limit // 4, limit // 16):
        depths = [
            h for h in ((1, 2, 4) if quick else (1, 2, 4, 8)) if size(h, _LEAST_WIDTH) <= budget
        ]
        if depths or budget == limit:
            grid = Grid(
                tasks=[TaskEntry(name=task.label)],
                hidden_layers=depths or [1],
                budgets=[budget],
                seeds=[0, 1] if quick else [0, 1, 2],
                rounding="at_most",
                training=TrainingOverrides(max_epochs=[epochs], patience=[epochs // 2]),
                tune=Tuning(trials=3 if quick else 5, parameters=["weight_decay"], compare=False),
            )
            grids.append(grid)
    return grids


def _checkpoint(runs: pd.DataFrame, shape: pd.Series, encodings: int) -> Json:
    """The shape's best seed on validation."""
    seeds = runs[
        (runs["hidden_layers"] == shape["hidden_layers"]) & (runs["budget"] == shape["budget"])
    ]
    ranked = seeds.sort_values(["val_score", "val_loss", "seed"], ascending=[False, True, True])
    run = ranked.iloc[0]
    whole = {
        name: int(run[name]) for name in ("hidden_layers", "width", "params", "budget", "seed")
    }
    whole["params"] += encodings
    real = {name: float(run[name]) for name in ("weight_decay", "val_score", "test_score")}
    return (
        whole
        | real
        | {"mean_val_score": float(shape["val_score"]), "metric": run["metric"], "key": run["key"]}
    )


def recommend(runs: pd.DataFrame, encodings: int = 0) -> Json:
    """The best shape on validation and the smallest as good, of those whose seeds all finished."""
    shapes = (
        runs.assign(finished=runs["status"] == "ok")
        .groupby(["hidden_layers", "budget"], as_index=False)
        .agg(
            params=("params", "first"),
            val_score=("val_score", "mean"),
            finished=("finished", "all"),
        )
        .query("finished")
        .round({"val_score": 12})
        .sort_values(["val_score", "params", "hidden_layers"], ascending=[False, True, True])
    )
    if shapes.empty:
        raise StudyError("No network finished training on every seed, so none was saved.")
    as_good = shapes[shapes["val_score"] >= shapes["val_score"].iloc[0] - AS_GOOD]
    smallest = as_good.sort_values("params", kind="stable").iloc[0]
    best = _checkpoint(runs, shapes.iloc[0], encodings)
    return best | {"smallest_as_good": _checkpoint(runs, smallest, encodings)}


def _save_model(folder: Path, table: Prepared, results: Results) -> None:
    encoder, data = table.encoder, table.data
    choice, (val, test) = recommend(results.runs, encoder.params), linear_scores(data)
    weights = record_path(folder, choice["key"], ".safetensors").read_bytes()
    if encoder.classes:
        logits = SavedModel(encoder, safetensors.numpy.load(weights)).outputs(data.test.x)
        choice |= class_scores(data, logits, encoder.classes)
    model = {
        "format_version": FORMAT_VERSION,
        **choice,
        "baseline_score": test,
        "baseline_val_score": val,
        "thresholds": None,
        "inputs": data.inputs,
        "outputs": data.outputs,
        "encoding_params": encoder.params,
        "weights_sha256": weights_sha256(weights),
        "preprocessing": encoder.model_dump(),
    }
    (folder / "model.json").unlink(missing_ok=True)  # never beside another network's weights
    write_atomically(folder / "model.safetensors", weights)
    write_atomically(folder / "held_out.csv", to_csv(table.held_out).encode())
    write_json(folder / "data.json", table.summary)
    write_json(folder / "model.json", model)


def fit_table(
    path: Path,
    options: TableOptions,
    max_params: str,
    quick: bool,
    folder: Path,
    how: Options,
    device: str,
) -> Results:
    limit = _limit(max_params)
    table = prepare(path, options, limit)
    log.info("%s", table.description)
    task = table_task(f"{path.name}(target={table.encoder.target})", table.data, *table.files)
    compute = compute_for("tuned", device)
    cells = [
        search
        for grid in _grids(task, limit, table.encoder.params, quick)
        for search in plan_grid(grid, Context(lambda _: task, compute, keep_weights=True))[1]
    ]
    asked = {"data": path.name, "max_params": limit, "quick": quick}
    asked |= options.model_dump(exclude_none=True)
    plan = Plan({"fit": asked}, compute, [task], cells)
    return carry_out(plan, folder, how, save_model=partial(_save_model, folder, table))
