"""The report's sections on the norm paper."""

from collections.abc import Iterable

import pandas as pd

from analysis import figures, rules, tables
from analysis.figures import paths
from analysis.figures.costs import comparable_picks, example_cell
from analysis.inference import MIN_SEEDS
from analysis.report import answers, norm_cautions, norm_findings
from analysis.report.sections import Answer, Section
from analysis.store.loading import Results
from analysis.tables.complexity import learners
from analysis.tables.floors import measured_thresholds
from analysis.tables.targets import on_paper_target, teacher_tasks
from trainables.errors import InputError
from trainables.words import series

_MOST_TASK_FIGURES = 12
_LEAST_LAMBDAS = 3


def _agreed(name: str, values: Iterable[float], default: float) -> float:
    distinct = sorted(set(values))
    if len(distinct) > 1:
        raise InputError(
            f"These folders differ in {name} ({series(f'{value:g}' for value in distinct)}), and a "
            "report's verdicts need one value. Report on them apart, or run them again with one "
            "value, which reuses their stored runs where it can."
        )
    return distinct[0] if distinct else default


def epsilon_and_alpha(results: Results) -> tuple[float, float]:
    """The ε and α by which the paths are judged. Folders that disagree on them are refused."""
    blocks = [block for each in results.manifests for block in each["config"].get("separation", [])]
    _agreed("theory.epsilon", results.theory["epsilon"], 0.25)
    epsilon = _agreed("separation.epsilon", (block["epsilon"] for block in blocks), 0.1)
    return epsilon, _agreed("separation.alpha", (block["alpha"] for block in blocks), 2.0)


def _separation_figures(section: Section, path: pd.DataFrame, epsilon: float, alpha: float) -> None:
    path = path[path["status"] == "ok"]
    learning = learners(path)
    teacher = learning["task"].isin(teacher_tasks(path))
    tasks = path["task"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    for number, task in enumerate(tasks.index[:_MOST_TASK_FIGURES]):
        name = "error_by_samples" + (f"_{number + 1}" if number else "")
        section.figure(
            name,
            f"Test error on {task} against the number of samples, for each seed. An error under "
            "ε counts as learning.",
            figures.error_by_samples,
            path,
            epsilon,
            task,
        )
    if not teacher.all():
        caption = "The samples that each depth needs to learn, as the median over seeds."
        section.figure(
            "samples_needed", caption, figures.samples_needed, learning[~teacher], epsilon
        )
    if teacher.any():
        caption = "The samples needed to learn a target that is itself a small depth-2 network."
        section.figure("no_reverse", caption, figures.samples_needed, learning[teacher], epsilon)
    if len(path):
        caption = "Cost against training error, for each penalty λ. Rings mark what the rules for "
        caption += "choosing λ pick. Costs under 0.1 are drawn at 0.1."
        section.figure(
            "regularization_path",
            caption,
            figures.regularization_path,
            path[path["task"] == tasks.index[0]],
            epsilon,
            alpha,
        )
    picks = comparable_picks(path, epsilon)
    if tasks_with_dims := {*picks["task"][picks.groupby("task")["d"].transform("nunique") > 1]}:
        caption = "The cost of the cheapest network found that fits the training rows, against d."
        rows = path[path["task"].isin(tasks_with_dims)]
        section.figure("cost_by_dimension", caption, figures.cost_by_dimension, rows, epsilon)


def _path_figure(section: Section, path: pd.DataFrame) -> str | None:
    path = path[path["status"] == "ok"]
    varied = path[path.groupby(list(rules.CELL))["lam"].transform("nunique") >= _LEAST_LAMBDAS]
    if varied.empty:
        return None
    caption = (
        "Training error, test error and cost against the penalty λ. A depth learns only if its "
        "test error follows its training error down. Errors under 1e-5 are drawn at 1e-5."
    )
    if len(paths.with_floor(example_cell(varied))):
        caption += " No depth-2 network of that cost can lie in the shaded area."
    section.figure("lambda_path", caption, figures.lambda_path, varied)
    return "lambda_path"


def _separation_answer(section: Section, path: pd.DataFrame, cells: pd.DataFrame) -> Answer | None:
    """The clearest cell with its path, or else the strongest of the section's notes."""
    cell = answers.clearest_cell(cells)
    if cell is not None:
        of_cell = path[(path[answers.CELL] == cell[answers.CELL]).all(axis=1)]
        figure = _path_figure(section, of_cell.query("start == 'random'"))
        return Answer(answers.separation(cell), figure)
    _path_figure(section, path)
    if not section.notes:
        return None
    one_task = path["task"].nunique() == 1
    return Answer(section.notes.pop(0), "error_by_samples" if one_task else None)


def _theta_rule(section: Section, path: pd.DataFrame, epsilon: float) -> None:
    costs = tables.theta_costs(path, epsilon)
    if costs.groupby(["task", "d"])["samples"].nunique().gt(1).any():
        section.notes += norm_findings.theta_change(costs, epsilon)
        caption = (
            "For each start of depth 3, the cheapest network found that fits the training rows. "
            "The θ rule takes the cheapest of these. A still cheaper network may exist."
        )
        section.figure("cost_by_samples", caption, figures.cost_by_samples, path, epsilon)
        section.table("theta_costs", "Each start's cheapest network that fits.", costs)


def separation_section(path: pd.DataFrame, epsilon: float, alpha: float) -> Section:
    section = Section("Depth under a norm penalty")
    needed, ratios = tables.samples_needed(path, epsilon), tables.depth_ratios(path, epsilon)
    cells, choices = tables.outcomes(path, epsilon), tables.start_choices(path, epsilon, alpha)
    section.notes = [
        *norm_findings.separation(path, ratios, needed, epsilon),
        *norm_findings.theta_picks(choices),
    ]
    section.cautions = [*norm_cautions.cautions(path, cells)]
    section.method = (
        "Depth counts weight layers here, so depth 2 has one hidden layer. Errors are mean "
        "squared errors over the target's variance, and learning means a test error of at most ε "
        f"= {epsilon:g}. Depth 2 gets the oracle, which picks among the λs tried on a fresh sample "
        "of its own; deeper networks choose λ on validation rows, which are extra to the samples "
        "counted. A failure is evidence of separation only if the network fitted its training "
        f"data to ε, and nothing is decided on fewer than {MIN_SEEDS} seeds."
    )
    if (path["metric"] == "accuracy").any():
        section.method += (
            " For classes, an error is the error rate over that of the commonest class."
        )
    if (path.groupby(list(rules.CELL))["solver_settings"].nunique() > 1).any():
        section.method += (
            " Some paths pool runs that were trained differently: `solver_settings` in path.csv "
            "tells them apart."
        )
    _separation_figures(section, path, epsilon, alpha)
    if answer := _separation_answer(section, path, cells):
        section.answers = [answer]
    section.table(
        "samples_needed", "The samples needed to reach ε, as the median over seeds.", needed
    )
    caption = (
        "Ratios of samples, paired by seed: medians and ranges. A depth fails at the largest "
        "multiple of the other's samples with which it fitted and did not learn; 0 is never."
    )
    section.table("sample_ratios", caption, tables.sample_ratios(path, epsilon))
    if (ratios["deep_layers"] > 2).any():
        section.table("depth_ratios", "The same for every pair of depths.", ratios)
    section.table("solver_gaps", "The convex solver's duality gaps.", tables.solver_gaps(path))
    section.table(
        "start_choices",
        "Which start each rule picks, given all that see only the samples. Without the "
        "memoriser among them, the θ rule's pick may not be the cheapest network that fits. The "
        "oracle picks on the frontier, off which a memoriser can push a network that learned.",
        choices,
    )
    _theta_rule(section, path, epsilon)
    section.table(
        "rule_picks",
        f"Each rule's pick at θ = {epsilon / 2:g} and α = {alpha:g}.",
        tables.rule_picks(path, epsilon, alpha),
    )
    section.table("outcomes", "Every cell's diagnosis, with its closest fit and its pick.", cells)
    section.table(
        "generalisation",
        "Depth 3's measured gap between test and training loss, and the Rademacher bound on it.",
        tables.generalisation(path),
    )
    return section


def certificate_section(results: Results, epsilon: float) -> Section:
    section, certificates = Section("Certificates"), tables.certificates(results.certificates)
    table = tables.certified(results.path, results.certificates, epsilon)
    section.notes = [*norm_findings.certified(table, certificates, epsilon)]
    if len(table):
        caption = (
            "Deeper networks' test error, and the floor that is proved for depth 2's on the same "
            "rows: medians over seeds. The depths are separated where ε lies between the two, on "
            f"{MIN_SEEDS} seeds or more."
        )
        if (table["start"] != "random").any():
            caption += " Only a random start is like for like, as depth 2 gets no other."
        rows = results.path, results.certificates
        section.figure("certified", caption, figures.certified, *rows, epsilon)
    curves = results.least_errors.query("status == 'ok'")
    if len(curves):
        caption = "Test error against cost. No depth-2 network can lie under the line."
        section.figure("least_error", caption, figures.least_error, results.path, curves)
    if answer := answers.certified(table):
        section.answers = [Answer(answer, "certified")]
    elif section.notes:
        section.answers = [Answer(section.notes.pop(0), "certified" if len(table) else None)]
    section.method = (
        "A depth-2 network of a given cost has a least possible error, its floor. No network on "
        "the frontier of training loss and cost is dearer than one that memorises the sample, so "
        "the floor at that cost holds for all of them, at any width and λ. Floors are proved, "
        "and evaluated in floating point."
    )
    if (results.certificates["noise"] > 0).any():
        section.method += (
            " With label noise it still holds: the memoriser passes through the noisy labels, and "
            "the floor is under the error against the clean target."
        )
    caption = (
        "Deeper networks, chosen on validation, beside depth 2's floor for the same rows: medians "
        "and ranges."
    )
    section.table("certified", caption, table)
    section.table("certificates", "The floor for each sample.", certificates)
    caption = "Depth 2's least error at each cost, bounded from below and from above."
    section.table("least_errors", caption, curves[["task", "d", "cost", "lower", "upper"]])
    return section


def target_section(results: Results, epsilon: float) -> Section:
    section, bounds = Section("The norm paper's own target"), tables.cost_bounds(results.theory)
    section.notes = [*norm_findings.theory(bounds)]
    section.answers = [
        Answer(text, "theorem") for text in norm_findings.growth(results.path, epsilon)
    ]
    if len(on_paper_target(results.path)):
        caption = (
            "Every approach to f_d: medians and ranges over seeds. The witness starts at the "
            "target, so it shows what can be represented, not what can be learned."
        )
        section.table("paper_target", caption, tables.paper_target(results.path, epsilon))
    if len(bounds):
        if not (len(results.runs) or len(results.path) or len(results.certificates)):
            section.answers = [Answer(section.notes.pop(0), "cost_bounds")]
        section.method = (
            f"The bounds are for a squared error of {results.theory['epsilon'].iloc[0]:g} × "
            "‖f_d‖². With fewer samples than the lower bound, every depth-2 rule on the frontier "
            "misses that error at least half of the time; a bound under 1 says nothing. The "
            "lower bounds are the paper's, and the sharp ones those of the error floor."
        )
        measured = measured_thresholds(results.path, epsilon)
        if len(measured) and bounds["samples_sharp"].notna().any():
            caption = (
                "The samples that depth 2 provably needs for f_d, and those that depth 3 took."
            )
            section.figure(
                "theorem", caption, figures.theorem, results.path, results.theory, epsilon
            )
        caption = (
            "The cost of approximating f_d: at least this at depth 2, and at most this at depth 3. "
            "Costs over 1e13 are in the table alone."
        )
        section.figure("cost_bounds", caption, figures.cost_bounds, results.theory)
        section.table("cost_bounds", "The computed bounds.", bounds)
    return section
