"""What older releases wrote, turned into today's format as it is read.

No other module asks which format it has before it. The values here are what old files meant, so
they never change with today's defaults.
"""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.store.schema import DEFAULT_LABELS
from trainables.settings import Json

if TYPE_CHECKING:
    import pandas as pd  # a study reads its store long before it needs pandas


# Records and index lines

_RETIRED_SWITCHES = ("sharp", "from_norms", "exact")
_PUBLISHED_EPOCHS = {"sparse_parity": 1500, "smooth_regression": 800}
_F_D = "sawtooth(cycles=paper)"


def upgraded_record(record: Json) -> Json:
    if record["format_version"] >= 4 or "spec" not in record:
        return record
    spec = {name: value for name, value in record["spec"].items() if name not in _RETIRED_SWITCHES}
    spec.get("method", {}).pop("warm_share", None)
    if "lessons" in spec:  # format 2 stored the runs of `fit` as grid runs
        spec |= {"kind": "fit", "distillation": spec.pop("lessons")}
    spec.get("distillation", {}).pop("selective", None)
    result = record["result"]
    if result.get("function") and spec["task"]["name"] == "table":
        # Format 3 stored some of the table's rows here, which must reach no report.
        result = result | {"function": {"learned": result["function"]["learned"]}}
    return record | {"spec": spec, "result": result}


def _task_facts(task: Json, d: int) -> Json:
    if task["name"] in ("sawtooth", "sinusoid"):
        cycles = task["parameters"].get("cycles")
        return {"cycles": 3 * d if cycles == "paper" else cycles, "task_inputs": "spheres"}
    return {"shallow_target": True} if task["name"] == "teacher" else {}


def upgraded_row(row: Json, manifest: Json) -> Json:
    """`row` is an index line, joined with its record if it has one."""
    version = manifest["format_version"]
    row = row | {"from_format_1": (manifest.get("began_in_format") or version) == 1}
    if version == 1 and row["table"] == "grid":
        changed = manifest["config"].get("grid", {}).get("training")
        row["as_published"] = row["task"] in _PUBLISHED_EPOCHS and not changed
    if version < 4 and row["table"] in ("path", "certificates") and "spec" in row:
        row = _task_facts(row["spec"]["task"], row["d"]) | row
    if version < 4 and row["table"] == "certificates":
        row["memorised_rows"] = row["samples"]
    if row["table"] == "theory" and "task" not in row:
        row |= {"task": _F_D, "cycles": 3 * row["d"], "task_inputs": "spheres"}
    return row


# Fitted models. Each table has the fields that a format added, with the values that do without.

_ENCODER_FIELDS: dict[int, Json] = {
    2: dict.fromkeys(("separator", "quote", "code_page", "sheet", "date_order", "target_unit"))
    | {"lookups": {}, "dates": {}},
    3: {"spellings": {}},
}
_NUMBER_FIELDS: dict[int, Json] = {
    2: dict.fromkeys(("squash", "seen", "limits", "bounds", "unit"))
    | {"gap_input": False, "codes": False},
    3: {"held": False, "markers": []},
    4: {"held_at": None},
}
_DATE_FIELDS: dict[int, Json] = {3: {"zone": None}}


def _with_later_fields(stored: Any, added: dict[int, Json], version: int) -> Json:
    later = {n: value for since in added if since > version for n, value in added[since].items()}
    return later | dict(stored)


def upgraded_encoder(stored: Json) -> Json:
    """A model's `preprocessing`, from its file or from a pickled estimator.

    An old one has a version of its own, as `pick` carried it into files of later formats.
    """
    if "version" not in stored:
        return stored
    encoder = _with_later_fields(stored, _ENCODER_FIELDS, stored["version"])
    version = encoder.pop("version")

    def number(old: Any) -> Json:
        return _with_later_fields(old, _NUMBER_FIELDS, version)

    def date(old: Any) -> Json:
        fields = _with_later_fields(old, _DATE_FIELDS, version)
        return fields | {"seconds": number(fields["seconds"])}

    return encoder | {
        "numeric": {name: number(old) for name, old in encoder["numeric"].items()},
        "dates": {name: date(old) for name, old in encoder["dates"].items()},
        "folds_labels": version == 1,
        "durations_in_seconds": version >= 3,
    }


def upgraded_model(document: Json) -> Json:
    """The contents of model.json or candidates.json. Any other document is left as it is."""
    if document["format_version"] == 1 and "preprocessing" in document:
        document = {"weights_sha256": None, "thresholds": None} | document
        document["preprocessing"] = {"version": 1} | document["preprocessing"]
    for part in (document, *(document.get("candidates") or [])):
        for name in ("preprocessing", "scored_preprocessing"):
            if part.get(name):
                part[name] = upgraded_encoder(part[name])
    return document


# Reports, which had no record of their files before format 4

OLD_LISTING, OLD_MARK = ".written", ".reported-from"


def _text(path: Path) -> str:
    return path.read_text("utf-8", errors="replace") if path.is_file() else ""


def old_report_files(folder: Path, has_record: bool) -> set[str]:
    """The files of such a report, as its listing or else its page names them."""
    listing, page = _text(folder / OLD_LISTING), _text(folder / "report.md")
    if not listing and (has_record or "\n## Provenance\n" not in page):
        return set()
    names = {"report.html", "report.md", "grid.csv", "grid.parquet", "path.csv", "path.parquet"}
    for stem in re.findall(r"(tables/\w+)\.csv", listing or page):
        names |= {f"{stem}.csv", f"{stem}.md", f"{stem}.tex"}
    for stem in re.findall(r"(figures/\w+)\.png", listing or page):
        names |= {f"{stem}.png", f"{stem}.pdf"}
    return names


# Frames that did not come through `load`: an old grid.parquet or path.parquet, or a user's own


def _filled(frame: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    """Rows may lack a fact too, where old and new frames were put together."""
    for name, values in columns.items():
        if name not in frame:
            frame = frame.assign(**{name: values})
        elif frame[name].hasnans:
            frame = frame.assign(**{name: frame[name].where(frame[name].notna(), values)})
    return frame


def _task_names(frame: pd.DataFrame) -> pd.Series:
    """Format 1 kept some facts only in a task's label."""
    return frame["task"].astype("str").str.replace(r"(\(| \+ noise ).*", "", regex=True)


def with_variants(frame: pd.DataFrame) -> pd.DataFrame:
    """Runs or curves, with the labels of variants."""
    if "variant" in frame and "variant_family" not in frame:  # labelled by hand
        frame = frame.assign(variant_family=frame["variant"])
    return _filled(frame, **DEFAULT_LABELS)


def upgraded_runs(runs: pd.DataFrame) -> pd.DataFrame:
    """Runs with the facts that the claims need. Those that `list_claims` have rows among them."""
    epochs = runs["task"].astype("str").map(_PUBLISHED_EPOCHS)
    published = epochs == runs["max_epochs"] if "max_epochs" in runs else epochs.notna()
    runs = _filled(runs, task_name=_task_names(runs), as_published=published, from_format_1=False)
    runs = runs.astype({"as_published": bool, "from_format_1": bool})
    # Format 1 listed the claims however the training was changed, and its studies keep those rows.
    return runs.assign(list_claims=runs["as_published"] | (runs["from_format_1"] & epochs.notna()))


def upgraded_theory(theory: pd.DataFrame) -> pd.DataFrame:
    """Bounds with their target, which was always f_d."""
    return _filled(theory, task=_F_D, samples_sharp=float("nan"))


def upgraded_certificates(certificates: pd.DataFrame) -> pd.DataFrame:
    """Certificates with the rows that they count, which were the training rows alone."""
    return _filled(certificates, memorised_rows=certificates["samples"])


def upgraded_path(path: pd.DataFrame) -> pd.DataFrame:
    """A path with the facts of its tasks and its network."""
    labels, unknown = path["task"].astype("str"), float("nan")
    noise = labels.str.extract(r" \+ noise ([-+.\de]+)$", expand=False).astype(float).fillna(0)
    cycles = (3.0 * path["d"]).where(labels.str.startswith(_F_D))
    path = _filled(path, task_name=_task_names(path), noise=noise, cycles=cycles)
    path = _filled(path, model="mlp", linear_layers=0, penalise_biases=True, metric="r2")
    path = _filled(
        path, warm_from=unknown, error_floor=unknown, max_width=unknown, task_inputs=None
    )
    return _filled(path, shallow_target=path["task_name"] == "teacher")
