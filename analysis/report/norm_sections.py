"""The report's sections on the norm paper."""

import pandas as pd

from analysis import figures, rules, tables
from analysis.report import norm_findings
from analysis.report.sections import Section
from analysis.store.loading import Results
from analysis.tables.complexity import learners
from analysis.tables.floors import measured_thresholds
from analysis.tables.targets import on_paper_target, teacher_tasks

_MOST_TASK_FIGURES = 12
_LEAST_LAMBDAS = 3


def _separation_figures(section: Section, path: pd.DataFrame, epsilon: float, alpha: float) -> None:
    path = path[path["status"] == "ok"]
    learning = learners(path)
    teacher = learning["task"].isin(teacher_tasks(path))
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
            "samples_needed", caption, figures.samples_needed, learning[~teacher], epsilon
        )
    if teacher.any():
        caption = "No reverse separation? Samples needed for a low-cost depth-2 teacher."
        section.figure("no_reverse", caption, figures.samples_needed, learning[teacher], epsilon)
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
    if len(path) and path.groupby(list(rules.CELL))["lam"].nunique().max() >= _LEAST_LAMBDAS:
        caption = "Errors and cost along one path. No depth-2 network can lie under its floor."
        varied = path[path.groupby(list(rules.CELL))["lam"].transform("nunique") >= _LEAST_LAMBDAS]
        section.figure("lambda_path", caption, figures.lambda_path, varied)
    if len(rules.theta_rule(path, epsilon / 2)):
        caption = "The least cost that fits to θ, at the most samples with which a learner did so."
        section.figure("cost_by_dimension", caption, figures.cost_by_dimension, path, epsilon)


def separation_section(path: pd.DataFrame, epsilon: float, alpha: float) -> Section:
    section = Section("Depth under a norm penalty")
    needed, ratios = tables.samples_needed(path, epsilon), tables.depth_ratios(path, epsilon)
    cells, choices = tables.outcomes(path, epsilon), tables.start_choices(path, epsilon, alpha)
    section.findings = [
        *norm_findings.separation(path, ratios, needed, epsilon),
        *norm_findings.theta_picks(choices),
        *norm_findings.cautions(path, cells),
    ]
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
    section.table("sample_ratios", caption, tables.sample_ratios(path, epsilon))
    if (ratios["deep_layers"] > 2).any():
        section.table("depth_ratios", "The same for every pair of depths.", ratios)
    section.table("solver_gaps", "The convex solver's duality gaps.", tables.solver_gaps(path))
    section.table(
        "start_choices",
        "Which start each rule picks, given all that see only the samples. Without the "
        "memoriser among them, the θ rule's pick may not be the cheapest network that fits.",
        choices,
    )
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
    section.findings = [*norm_findings.certified(table, certificates, epsilon)]
    section.method = (
        "A depth-2 network of a given cost has a least possible error, its floor. No network on "
        "the frontier of training loss and cost is dearer than one that memorises the sample, so "
        "the floor at that cost holds for all of them, at any width and λ."
    )
    if (results.certificates["noise"] > 0).any():
        section.method += (
            " With label noise it still holds: the memoriser passes through the noisy labels, and "
            "the floor is under the error against the clean target."
        )
    caption = "Deeper networks, chosen on validation, beside the floor for the same rows."
    section.table("certified", caption, table)
    section.table("certificates", "The floor for each sample.", certificates)
    return section


def target_section(results: Results, epsilon: float) -> Section:
    section, bounds = Section("The norm paper's own target"), tables.cost_bounds(results.theory)
    section.findings = [*norm_findings.growth(results.path, epsilon), *norm_findings.theory(bounds)]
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
            "misses that error at least half of the time; a bound under 1 says nothing. The "
            "lower bounds are the paper's, and the sharp ones those of the error floor."
        )
        if bounds["samples_sharp"].notna().any() and len(
            measured_thresholds(results.path, epsilon)
        ):
            caption = "Samples for f_d: what depth 2 provably needs, and what depth 3 took."
            section.figure(
                "theorem", caption, figures.theorem, results.path, results.theory, epsilon
            )
        section.figure(
            "cost_bounds", "The cost of approximating f_d.", figures.cost_bounds, results.theory
        )
        section.table("cost_bounds", "The computed bounds.", bounds)
    return section
