"""What the report holds, in order."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from analysis.report import findings
from analysis.store.files import Json
from analysis.store.loading import Results

_MOST_TRACEBACKS = 5


@dataclass
class Section:
    title: str
    findings: list[str] = field(default_factory=list)
    method: str = ""
    facts: Json = field(default_factory=dict)
    tracebacks: list[str] = field(default_factory=list)
    figures: list[tuple[str, str, Callable[[], Figure]]] = field(default_factory=list)
    """File name, caption, and how to draw it."""
    tables: list[tuple[str, str, pd.DataFrame]] = field(default_factory=list)

    def table(self, name: str, caption: str, frame: pd.DataFrame) -> None:
        if len(frame):
            self.tables.append((name, caption, frame))

    def figure(self, name: str, caption: str, draw: Callable[..., Figure], *data: object) -> None:
        self.figures.append((name, caption, partial(draw, *data)))


def model_section(model: Json, data: Json) -> Section:
    section = Section("A network for your table")
    section.findings = [*findings.recommendation(model), *findings.data_warnings(data)]
    section.method = (
        f"{' '.join(data['notes'])} The recommended shape has the best mean validation score over "
        "seeds, and the saved network is its best seed on validation. Test rows took no part."
    )
    shape = ["hidden_layers", "width", "params", "seed", "val_score", "test_score"]
    linear = {"val_score": model["baseline_val_score"], "test_score": model["baseline_score"]}
    rows = {
        "recommended (saved)": model,
        "smallest as good": model["smallest_as_good"],
        "linear": linear,
    }
    table = pd.DataFrame(
        [{"model": name} | row for name, row in rows.items()], columns=["model", *shape]
    )
    section.table("recommendation", "The choice, beside a linear baseline.", table)
    return section


def closing_section(results: Results) -> Section:
    section, manifest = Section("Provenance"), results.manifests[0]
    facts = {"written": manifest["written"]} | manifest["compute"] | manifest["hardware"]
    facts |= manifest["versions"] | {"config": json.dumps(manifest["config"], ensure_ascii=False)}
    frames = results.run_tables
    failed = pd.concat([frame[["error", "traceback"]] for frame in frames]).dropna(subset="error")
    errors = failed.groupby("error").agg(runs=("error", "size"), traceback=("traceback", "first"))
    section.tracebacks = list(errors.pop("traceback").dropna()[:_MOST_TRACEBACKS])
    section.table("errors", "Why runs failed.", errors.reset_index())
    missing = results.missing.drop(columns="folder").dropna(axis=1, how="all")
    section.table("missing", "Runs that are not stored.", missing)
    section.facts = facts
    return section
