"""The report's sections on depth under a norm penalty."""

from collections.abc import Iterable

import pandas as pd

from analysis import figures, rules, tables
from analysis.figures.costs import comparable_picks
from analysis.figures.paths import example_cell
from analysis.inference import MIN_SEEDS
from analysis.report import budget_answers, cautions, norm_answers
from analysis.report.sections import Answer, Section
from analysis.store.loading import Results
from analysis.tables.complexity import learners
from analysis.tables.growth import proved_samples
from analysis.tables.targets import on_paper_target, teacher_tasks
from analysis.tables.theory import crossing
from analysis.tables.under_norm import chosen_networks
from trainables.errors import InputError
from trainables.words import series

_MOST_TASK_FIGURES = 12
_LEAST_LAMBDAS = 3
_MEDIANS = ["lam", "test_score", "cost", "weight_norm", "stable_rank", "live_units", "width"]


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


def _certificates_method(certificates: pd.DataFrame) -> str:
    finished = tables.certificates(certificates)
    validating = finished["memorised_rows"] > finished["samples"]
    if validating.all():
        rows = "the training and the validation rows"
    elif validating.any():
        rows = "the training rows, and the validation rows where `memorised_rows` counts them"
    else:
        rows = "the training rows, but not the validation rows that deeper networks also see"
    return (
        f"The memoriser passes through {rows}, with any noise in their labels. A competitive "
        "depth-2 network costs no more than it, so the floor at that cost is under them all. "
        "Floors are proved, and evaluated in floating point."
    )


def _certificates(results: Results, epsilon: float) -> tuple[Section, str | None]:
    """Also give the task on which it proves a separation from a random start, if it does."""
    section, path, proved_on = Section("Certificates"), results.path, None
    section.method = _certificates_method(results.certificates)
    table = section.tabulate(tables.certified, path, results.certificates, epsilon)
    certificates = section.tabulate(tables.certificates, results.certificates)
    if len(table):
        papers = set(on_paper_target(path).query("noise == 0")["task"])
        row = norm_answers.clearest_certified(table, epsilon, papers)
        proved_on = row["task"] if row["holds"] and row["fair"] else None
        section.answers = [Answer(norm_answers.certified(row), "certified")]
        section.draw(figures.certified, path, results.certificates, epsilon)
    elif len(certificates):
        section.answers = [Answer(norm_answers.floors(certificates, epsilon))]
    if len(curves := results.least_errors.query("status == 'ok'")):
        section.draw(figures.least_error, path, curves)
        caption = "Depth 2's least error at each cost, bounded from below and from above."
        section.table("least_errors", caption, curves[["task", "d", "cost", "lower", "upper"]])
    return section, proved_on


def _on_tables(runs: pd.DataFrame, path: pd.DataFrame) -> Section:
    """A table's noise may put ε out of any network's reach, so its depths are compared by score."""
    section = Section("Depth under a norm penalty, on tables")
    section.method = (
        "Every depth starts at random, and chooses its λ on the validation rows. Test scores are "
        "paired by seed, and 95% intervals are widened for the overlap of the splits."
    )
    if len(gains := section.tabulate(tables.norm_gains, path)):
        answer = budget_answers.where_depth_pays(gains, " under a norm penalty")
        section.answers = [Answer(answer, "second_layer" if gains["deeper"].max() == 2 else None)]
        section.cautions += cautions.shared_splits(path)
        if len(section.tabulate(tables.second_layer, runs, path)):
            section.draw(figures.second_layer, runs, path)
    return section


def _long_paths(path: pd.DataFrame) -> pd.DataFrame:
    return path[path.groupby(list(rules.CELL))["lam"].transform("nunique") >= _LEAST_LAMBDAS]


def _tasks_by_runs(path: pd.DataFrame) -> list[str]:
    return list(path["task"].value_counts().sort_index().nlargest(_MOST_TASK_FIGURES).index)


def _at_several_sizes(path: pd.DataFrame) -> pd.DataFrame:
    """A task with one d and one number of samples would be a panel with one point."""
    sizes = path.drop_duplicates(norm_answers.SIZE)["task"].value_counts()
    return path[path["task"].isin(sizes.index[sizes > 1])]


def _separation_figures(section: Section, path: pd.DataFrame, epsilon: float, alpha: float) -> None:
    swept = _at_several_sizes(path)
    for number, task in enumerate(_tasks_by_runs(swept), 1):
        name = "error_by_samples" + (f"_{number}" if number > 1 else "")
        section.draw(figures.error_by_samples, path, epsilon, task, name=name)
    learning = learners(swept)
    teacher = learning["task"].isin(teacher_tasks(path))
    if not teacher.all():
        section.draw(figures.samples_needed, learning[~teacher], epsilon)
    if teacher.any():
        section.draw(figures.samples_needed, learning[teacher], epsilon, name="no_reverse")
    if tasks := _tasks_by_runs(path):
        section.draw(figures.regularization_path, path[path["task"] == tasks[0]], epsilon, alpha)
    dims = comparable_picks(path, epsilon).groupby("task")["d"].nunique()
    if len(rows := path[path["task"].isin(dims.index[dims > 1])]):
        section.draw(figures.cost_by_dimension, rows, epsilon)


def _separation_method(path: pd.DataFrame, epsilon: float) -> str:
    text = (
        f"Learning means a relative test error of at most ε = {epsilon:g}. Depth 2 gets the "
        "oracle; deeper networks choose λ on validation rows, which are extra to the samples "
        "counted. A failure is evidence of separation only if the network fitted its training "
        f"data to ε, and nothing is decided on fewer than {MIN_SEEDS} seeds."
    )
    if (path["metric"] == "accuracy").any():
        text += " For classes, an error is the error rate over that of the commonest class."
    as_asked = path[path["phase"] != "restarted"]
    if (as_asked.groupby(list(rules.CELL))["solver_settings"].nunique() > 1).any():
        text += " Some paths pool runs that were trained differently: see `solver_settings`."
    return text


def _unproved(cells: pd.DataFrame, certificates: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """Leave out depth 2 where its floor is above ε, as no better training would then help it."""
    sample = [*norm_answers.SIZE, "seed"]
    proved = pd.MultiIndex.from_frame(certificates[certificates["error_floor"] > epsilon][sample])
    is_proved = pd.MultiIndex.from_frame(cells[sample]).isin(proved)
    return cells[~(is_proved & (cells["hidden_layers"] == 1))]


def _paths_to_draw(finished: pd.DataFrame, cell: pd.Series | None) -> pd.DataFrame:
    if cell is None:
        return _long_paths(finished)
    of_cell = (finished[norm_answers.SIZE] == cell[norm_answers.SIZE]).all(axis=1)
    return _long_paths(finished[of_cell].query("start == 'random'"))


def _lambda_answer(drawn: pd.DataFrame, epsilon: float) -> list[Answer]:
    """What λ does on the path that is drawn, if Optuna searched it."""
    if drawn.empty:
        return []
    searched = drawn.merge(example_cell(drawn)[norm_answers.SIZE].head(1))
    if not (searched["phase"] == "guided").any():
        return []
    return [Answer(norm_answers.lambda_search(searched, epsilon), "lambda_path")]


def _samples_answer(
    finished: pd.DataFrame, needed: pd.DataFrame, epsilon: float, proved_on: str | None
) -> list[Answer]:
    if needed.empty:
        return []
    in_figure = _tasks_by_runs(_at_several_sizes(finished)) or _tasks_by_runs(finished)
    task = next(iter(in_figure), needed["task"].iloc[0])
    rows = needed[needed["task"] == task]
    if task == proved_on or rows.empty:
        return []
    return [Answer(norm_answers.samples_needed(rows, epsilon), "error_by_samples")]


def _separation(results: Results, epsilon: float, alpha: float, proved_on: str | None) -> Section:
    """A separation that was `proved_on` some task says more than a measured one.

    Beside it, the answer is what λ does, if Optuna searched it, and else one on another task.
    """
    path = results.path
    section = Section("Depth under a norm penalty", method=_separation_method(path, epsilon))
    needed = section.tabulate(tables.samples_needed, path, epsilon)
    cells = section.tabulate(tables.outcomes, path, epsilon)
    section.cautions += cautions.of_paths(path, _unproved(cells, results.certificates, epsilon))
    finished, cell = path[path["status"] == "ok"], norm_answers.clearest_cell(cells)
    _separation_figures(section, finished, epsilon, alpha)
    if len(drawn := _paths_to_draw(finished, cell)):
        section.draw(figures.lambda_path, drawn)
    if proved_on and (answers := _lambda_answer(drawn, epsilon)):
        section.answers = answers
    elif cell is None:
        section.answers = _samples_answer(finished, needed, epsilon, proved_on)
    elif cell["task"] != proved_on:
        section.answers = [Answer(norm_answers.separation(cell), "lambda_path")]
    _separation_tables(section, path, epsilon, alpha)
    return section


def _separation_tables(section: Section, path: pd.DataFrame, epsilon: float, alpha: float) -> None:
    section.tabulate(tables.sample_ratios, path, epsilon)
    if (path["hidden_layers"] > 2).any():
        section.tabulate(tables.depth_ratios, path, epsilon)
    section.tabulate(tables.rule_picks, path, epsilon, alpha)
    section.tabulate(tables.start_choices, path, epsilon, alpha)
    costs = section.tabulate(tables.theta_costs, path, epsilon)
    if costs.groupby(["task", "d"])["samples"].nunique().gt(1).any():
        section.draw(figures.cost_by_samples, path, epsilon)
    section.tabulate(tables.solver_gaps, path)
    section.tabulate(tables.generalisation, path)


def _inside(results: Results) -> Section:
    section, path = Section("Inside the networks"), results.path
    if len(results.functions):
        section.draw(figures.learned_function, path, results.functions)
    if len(long := _long_paths(path[path["key"].isin(results.layers["key"])])):
        section.draw(figures.layers_by_lambda, long, results.layers)
    picks = chosen_networks(path).dropna(subset="test_score").astype(dict.fromkeys(_MEDIANS, float))
    medians = picks.groupby([*norm_answers.SIZE, "hidden_layers"])[_MEDIANS].median()
    caption = "The networks that validate best from a random start, and their first ReLU layer: "
    section.table("chosen_networks", caption + "medians over seeds.", medians.reset_index())
    return section


def _survival(path: pd.DataFrame, certificates: pd.DataFrame, epsilon: float) -> Section:
    section = Section("What the separation survives")
    if learners(path).query("hidden_layers == 2")["task"].nunique() > 1:
        section.tabulate(tables.survival, path, certificates, epsilon)
        section.method = (
            f"A verdict takes most of {MIN_SEEDS} seeds or more, in which depth 3 is within "
            f"ε = {epsilon:g}. It is proved if the floor under competitive depth-2 networks is "
            "then above ε. It is seen if depth 2 fitted its rows, and none of its networks tested "
            "within ε. A verdict of none does not show that the depths are equal."
        )
    return section


def _growth(results: Results, epsilon: float) -> Section:
    section, path, theory = Section("Samples as d grows"), results.path, results.theory
    proved = proved_samples(theory)
    if len(proved):
        section.method = (
            "With fewer rows than a proved bound, every competitive depth-2 network misses "
            f"ε = {proved['epsilon'].iloc[0]:g} at least half of the time. "
        )
    if has_others := proved["r3_upper"].hasnans:  # f_d's are in `cost_bounds`
        shown = proved[["task", "d", "cycles", "r2_sharp", "samples_sharp"]]
        caption = "Lower bounds on depth 2's cost within ε, and on the rows that it needs to learn."
        section.table("proved_samples", caption, shown)
    trained = learners(path).query("hidden_layers == 2")["task"].isin(proved["task"])
    if has_others or trained.any():
        section.draw(figures.theorem, path, theory, epsilon, results.certificates)
    if tables.sample_growth(path, theory, epsilon)["points"].gt(1).any():
        section.method += "A fitted law describes the d in its table, and is no proof about others."
        laws = section.tabulate(tables.sample_growth, path, theory, epsilon)
        if answer := norm_answers.growth(laws):
            section.answers = [Answer(answer, "theorem" if section.figures else None)]
    return section


def _papers_target(results: Results, epsilon: float) -> Section:
    section, path, theory = Section("The norm paper's own target"), results.path, results.theory
    if len(on_paper_target(path)):
        section.tabulate(tables.paper_target, path, epsilon)
    if len(bounds := section.tabulate(tables.cost_bounds, theory)):
        if not (len(results.runs) or len(path) or len(results.certificates)):
            section.answers = [Answer(norm_answers.cost_gap(bounds), "cost_bounds")]
        section.method = (
            f"The bounds are for a squared error of {theory['epsilon'].iloc[0]:g} × ‖f_d‖². With "
            "fewer rows than a lower bound, every competitive depth-2 network misses that error "
            "at least half of the time; a bound under 1 says nothing."
        )
        if d := crossing(bounds, "samples_sharp", "samples_theta"):
            section.notes = [
                f"At each d computed from d = {d}, the θ rule at depth 3 provably needs fewer rows."
            ]
        section.draw(figures.cost_bounds, theory)
    return section


def norm_sections(results: Results, epsilon: float, alpha: float) -> list[Section]:
    path, (certificates, proved_on) = results.path, _certificates(results, epsilon)
    bounds = [_growth(results, epsilon), _papers_target(results, epsilon)]
    if path.empty:
        return [certificates, *bounds]
    is_table = path["task_name"] == "table"
    on_tables = _on_tables(results.runs, path[is_table])
    separation = _separation(results, epsilon, alpha, proved_on)
    if on_tables.answers and is_table.all():
        # What it says of reaching ε is no answer where noise may rule that out.
        separation.answers, separation.cautions = [], []
        on_tables.cautions += cautions.at_an_end(path, chosen_networks(path))
    survival = _survival(path[~is_table], results.certificates, epsilon)
    return [certificates, survival, on_tables, separation, _inside(results), *bounds]
