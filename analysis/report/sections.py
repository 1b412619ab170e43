"""What the report holds, in order."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from analysis import figures, rules, tables
from analysis.figures.grid import MOST_BUDGETS, MOST_ROWS
from analysis.inference import MIN_SEEDS
from analysis.report import findings
from analysis.store.files import Json
from analysis.store.loading import Results
from analysis.tables.comparison import AS_GOOD
from analysis.tables.targets import on_paper_target, teacher_tasks

_MOST_TASK_FIGURES = 12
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


def _separation_figures(section: Section, path: pd.DataFrame, epsilon: float, alpha: float) -> None:
    path = path[path["status"] == "ok"]
    learners = path[path["start"] != "construction"]
    teacher = learners["task"].isin(teacher_tasks(path))
    tasks = path["task"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    for number, task in enumerate(tasks.index[:_MOST_TASK_FIGURES]):
        name = "error_by_samples" + (f"_{number + 1}" if number else "")
        section.figure(
            name,
            f"Test error on {task}; a line is one seed.",
            figures.error_by_samples,
            path,
            epsilon,
            task,
        )
    if not teacher.all():
        caption = "Samples needed: the median over seeds, with its interval."
        section.figure(
            "samples_needed", caption, figures.samples_needed, learners[~teacher], epsilon
        )
    if teacher.any():
        caption = "No reverse separation? Samples needed for a low-cost depth-2 teacher."
        section.figure("no_reverse", caption, figures.samples_needed, learners[teacher], epsilon)
    if len(path):
        caption = "One regularization path. Costs under 0.1 are drawn at 0.1."
        section.figure(
            "regularization_path",
            caption,
            figures.regularization_path,
            path[path["task"] == tasks.index[0]],
            epsilon,
            alpha,
        )
    if len(rules.theta_rule(path, epsilon / 2)):
        caption = "The least cost that fits to θ, at the most samples with which a learner did so."
        section.figure("cost_by_dimension", caption, figures.cost_by_dimension, path, epsilon)


def separation_section(path: pd.DataFrame, epsilon: float, alpha: float) -> Section:
    section = Section("Depth under a norm penalty")
    needed, ratios = tables.samples_needed(path, epsilon), tables.sample_ratios(path, epsilon)
    section.findings = [*findings.separation(ratios, needed, teacher_tasks(path))]
    section.method = (
        "Depth counts weight layers here, so depth 2 has one hidden layer. Errors are mean "
        "squared errors over the target's variance, and learning means a test error of at most ε "
        f"= {epsilon:g}. Depth 2 gets the oracle, which picks among the λs tried on a fresh sample "
        "of its own; deeper networks choose λ on validation rows, which are extra to the samples "
        "counted. A failure is evidence of separation only if the network fitted its training "
        "data to ε."
    )
    if (path.groupby(list(rules.CELL))["solver_settings"].nunique() > 1).any():
        section.method += (
            " Some paths pool runs that were trained differently: `solver` and `solver_settings` "
            "in path.csv tell them apart."
        )
    _separation_figures(section, path, epsilon, alpha)
    section.table(
        "samples_needed", "Samples needed to reach ε; coverage is that of the interval.", needed
    )
    caption = (
        "Ratios of samples, paired by seed: medians and ranges. A depth fails at the largest "
        "multiple of the other's samples with which it fitted and did not learn."
    )
    section.table("sample_ratios", caption, ratios)
    section.table("solver_gaps", "The convex solver's duality gaps.", tables.solver_gaps(path))
    section.table(
        "start_choices",
        "Which start each rule picks, given all that learn from samples.",
        tables.start_choices(path, epsilon, alpha),
    )
    section.table(
        "rule_picks",
        f"Each rule's pick at θ = {epsilon / 2:g} and α = {alpha:g}.",
        tables.rule_picks(path, epsilon, alpha),
    )
    section.table("outcomes", "Every cell's diagnosis.", tables.outcomes(path, epsilon))
    section.table(
        "generalisation",
        "Depth 3's measured gap between test and training loss, and the Rademacher bound on it.",
        tables.generalisation(path),
    )
    return section


def target_section(results: Results, epsilon: float) -> Section:
    section, bounds = Section("The norm paper's own target"), tables.cost_bounds(results.theory)
    section.findings = [*findings.theory(bounds)]
    if len(on_paper_target(results.path)):
        caption = (
            "Every approach to f_d: medians and ranges over seeds. The witness starts at the "
            "target, so it shows what can be represented, not what can be learned."
        )
        section.table("paper_target", caption, tables.paper_target(results.path, epsilon))
    if len(bounds):
        section.method = (
            f"The bounds are for a squared error of {results.theory['epsilon'].iloc[0]:g} × "
            "‖f_d‖². With fewer samples than the lower bound, every depth-2 rule on the frontier "
            "misses that error at least half of the time; a bound under 1 says nothing."
        )
        section.figure(
            "cost_bounds", "The cost of approximating f_d.", figures.cost_bounds, results.theory
        )
        section.table("cost_bounds", "The computed bounds.", bounds)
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
    frames = (results.runs, results.tuning, results.path, results.theory)
    failed = pd.concat([frame[["error", "traceback"]] for frame in frames]).dropna(subset="error")
    errors = failed.groupby("error").agg(runs=("error", "size"), traceback=("traceback", "first"))
    section.tracebacks = list(errors.pop("traceback").dropna()[:_MOST_TRACEBACKS])
    section.table("errors", "Why runs failed.", errors.reset_index())
    missing = results.missing.drop(columns="folder").dropna(axis=1, how="all")
    section.table("missing", "Runs that are not stored.", missing)
    section.facts = facts
    return section
