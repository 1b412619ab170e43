"""The report of `fit`: one page on the saved network."""

from dataclasses import dataclass
from pathlib import Path
from shlex import quote

import pandas as pd

from analysis.report.reading_sections import add_reading
from analysis.report.sections import Answer, Section
from analysis.report.users_text import Cleaner
from analysis.store.files import Json, read_versioned
from analysis.store.loading import Results
from depthsep.fitting.report import figures, findings
from trainables.words import counted, layers, metric_name, series

_SHAPE = ["hidden_layers", "width", "params"]


@dataclass(frozen=True)
class Fit:
    model: Json
    data: Json
    listing: Json | None
    """The contents of candidates.json, which format 1 lacks."""


def _read_fit(folder: Path, results: Results) -> Fit | None:
    """Read the folder's model, or return None if it does not belong to the folder's study."""
    if not (folder / "model.json").exists():
        return None
    model, data = (read_versioned(folder / name) for name in ("model.json", "data.json"))
    if not (results.runs["key"] == model["key"]).any():
        return None
    listing = read_versioned(folder / "candidates.json") if "baselines" in model else None
    return Fit(*Cleaner().json([model, data, listing]))


def _scores(entry: Json, part: str) -> Json:
    low, high = entry.get(f"{part}_interval") or (None, None)
    name = f"{part}_score"
    return {name: entry[name], f"{name}_low": low, f"{name}_high": high}


def _score_table(model: Json) -> pd.DataFrame:
    linear = {"val_score": model["baseline_val_score"], "test_score": model["baseline_score"]}
    entries = {"recommended (saved)": model}
    if model["key"] != model["smallest_as_good"]["key"]:
        entries["smallest as good"] = model["smallest_as_good"]
    entries |= model.get("baselines", {"linear": linear})
    rows = []
    for name, entry in entries.items():
        others = {m: v for m, v in entry.get("test_scores", {}).items() if m != model["metric"]}
        shape = {column: entry.get(column) for column in (*_SHAPE, "seed")}
        scores = {**_scores(entry, "test"), "val_score": entry["val_score"]}
        rows.append({"model": name} | scores | others | shape)
    table = pd.DataFrame(rows)
    return table.astype(dict.fromkeys(table.columns[1:], float))


def _thresholds(section: Section, model: Json, listing: Json) -> None:
    found = listing.get("by_threshold", {}).get(model["key"])
    if not (found and found["points"]):
        return
    table = pd.DataFrame(found["points"], columns=["threshold", "precision", "recall"])
    name = model["preprocessing"]["classes"][found["positive"]]
    in_use = model["thresholds"][found["positive"]] if model["thresholds"] else 0.5
    caption = (
        f"On validation rows: of those predicted as {name}, the share that are (precision), and of "
        "those that are, the share found (recall). The --threshold of depthsep pick moves the ring."
    )
    section.figure("precision_recall", caption, figures.precision_recall, table, in_use)
    section.table("thresholds", "Precision and recall on validation, by threshold.", table)


def _answer(fit: Fit) -> Section:
    section = Section("How good it is")
    section.answers = [*map(Answer, findings.recommendation(fit.model))]
    metric, rows = metric_name(fit.model["metric"]), fit.data.get("split", {}).get("test")
    caption = f"The score is {metric}."
    if rows:
        caption += f" Test scores are on {counted(rows, 'row')} that took no part in any choice."
    section.table("recommendation", caption, _score_table(fit.model))
    if fit.listing:
        errors = fit.model.get("errors") or fit.listing["errors"][fit.model["key"]]
        if "confusion" in errors:
            caption = (
                "Test rows by actual and predicted class. Those off the diagonal are mistakes."
            )
            section.figure("confusion", caption, figures.confusion, errors)
        else:
            caption = "Errors on test rows. A curve or a funnel shows where the network is weak."
            section.figure("residuals", caption, figures.residuals, errors, fit.data["target"])
        _thresholds(section, fit.model, fit.listing)
    if importance := fit.model.get("importance"):
        caption = f"How much worse the test {metric} gets when a column's values are shuffled. "
        caption += "Columns that can stand in for each other each look less important."
        section.figure("importance", caption, figures.importance, importance, fit.model["metric"])
        table = pd.DataFrame(importance.items(), columns=["column", "score_lost"])
        section.table("importance", "Each column's importance.", table)
    return section


def _method(model: Json) -> str:
    folds = model["folds"]
    validated = f"by {folds}-fold cross-validation" if folds > 1 else "on the validation rows"
    taught = "from the real rows alone"
    if model["synthetic_rows"]:
        taught = f"from {model['synthetic_rows']:,} made-up rows that larger models had labelled"
        taught += ", beside the real ones" if model["real_rows"] else ""
    return (
        f"Each network was scored {validated}, and then trained again with the validation rows "
        f"too. It learned {taught}, at a learning rate of {model['lr']:g}. Two networks tie if "
        "they differ by less than the standard error of their difference, or by too little to "
        "matter."
    )


def _left_out(runs: pd.DataFrame) -> list[str]:
    shapes = runs[runs["status"] != "ok"].drop_duplicates(["hidden_layers", "budget"])
    pairs = shapes[["hidden_layers", "budget"]].to_numpy()
    named = series(f"{layers(depth)} within {budget:,} parameters" for depth, budget in pairs)
    return [f"Left out, as a network died or failed in training: {named}."] if named else []


def _sizes(model: Json, listing: Json, runs: pd.DataFrame) -> Section:
    section = Section("Size and depth", notes=_left_out(runs), method=_method(model))
    rows = [
        {name: each[name] for name in (*_SHAPE, "bytes")} | _scores(each, "val")
        for each in listing["candidates"]
    ]
    table = pd.DataFrame(rows).astype(float).sort_values("params")
    if model["val_score"] is not None:
        caption = (
            "Validation score against the number of parameters, for each depth that was tried."
        )
        section.figure("score_by_size", caption, figures.score_by_size, table, model)
    section.table("candidates", "Every network that can be picked.", table)
    return section


def _use(folder: Path, fit: Fit) -> Section:
    name = folder.resolve().name
    path = quote(f"./{name}" if name.startswith("-") else name)
    commands = [
        f"depthsep predict {path} new_rows.csv --out predictions.csv",
        f"depthsep export {path} --format c --out model.h",
        f"depthsep export {path} --format onnx --out model.onnx",
    ]
    if fit.listing:
        commands.append(f"depthsep pick {path} --max-params N    # save another of the sizes")
    commands.insert(2, f"depthsep export {path} --format c --precision int8 --out model_int8.h")
    python = f"import depthsep\n\ndepthsep.load_model({name!r}).predict(data_frame)"
    notes = ["From the folder above this report's:"]
    return Section("How to use it", notes=notes, verbatim=["\n".join(commands), python])


def fit_contents(folder: Path, results: Results) -> tuple[str, list[Section]]:
    title = f"A network for {results.manifests[0]['config']['fit']['target']}"
    fit = _read_fit(folder, results)
    if fit is None:
        return title, []
    sizes = [_sizes(fit.model, fit.listing, results.runs)] if fit.listing else []
    reading = Section("How the table was read")
    add_reading(reading, fit.data, "", "data.json")
    return title, [_answer(fit), *sizes, _use(folder, fit), reading]
