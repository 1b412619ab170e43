"""What the report holds, in order."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from analysis import figures, tables
from analysis.figures.grid import MOST_BUDGETS, MOST_ROWS
from analysis.inference import MIN_SEEDS
from analysis.report import findings
from analysis.store.files import Json
from analysis.store.loading import Results
from analysis.tables.comparison import AS_GOOD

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


def _grid_figures(section: Section, runs: pd.DataFrame, curves: pd.DataFrame) -> None:
    crowded = (
        runs["budget"].nunique() > MOST_BUDGETS
        or runs.groupby(["task", "settings"]).ngroups > MOST_ROWS
    )
    part = " Only some tasks and budgets are drawn; the tables have them all." if crowded else ""
    section.figure(
        "score_by_depth", f"Test score against depth.{part}", figures.score_by_depth, runs
    )
    section.figure("heat_map", f"Mean test score.{part}", figures.heat_map, runs)
    section.figure(
        "learning_curves",
        "Validation score, for up to five seeds.",
        figures.learning_curves,
        curves,
    )
    section.figure("convergence", "Epochs to the validation threshold.", figures.convergence, runs)


def grid_section(results: Results, compare: bool) -> Section:
    runs, section = results.runs, Section("Depth under a parameter budget")
    standings, sensitivity = tables.best_sets(runs), tables.sensitivity(runs)
    section.findings = [*findings.grid(standings, sensitivity)] if compare else []
    section.method = (
        "Each run is scored at its best validation epoch. Depths are compared on validation "
        "scores, by t-tests paired by seed, with Holm's correction over all pairs and conditions "
        f"at the 5% level; nothing is decided on fewer than {MIN_SEEDS} seeds. The best set holds "
        "the depths that none beats. A depth is as good as any if it is shown to be within "
        f"{AS_GOOD} of every other. Regret is the validation leader's mean test score minus this "
        "depth's."
    )
    if (runs["status"] == "ok").any():
        _grid_figures(section, runs, results.curves)
    section.table("robustness", "Each depth over all conditions.", tables.robustness(runs))
    section.table("sensitivity", "Does tuning change the winner?", sensitivity)
    section.table("scores", "Mean scores, with 95% intervals.", tables.scores(runs))
    section.table("best_sets", "Each depth's standing in each condition.", standings)
    wins = tables.win_probabilities(runs)
    section.table(
        "win_probabilities",
        "How often a depth beats another on test, with 95% bootstrap intervals.",
        wins,
    )
    section.table("convergence", "Median effort to the threshold.", tables.convergence(runs))
    section.table("reliability", "How runs ended.", tables.reliability(runs))
    section.table("tuned_settings", "The settings that tuning chose.", tables.tuned_settings(runs))
    return section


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
