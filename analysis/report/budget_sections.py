"""The report's sections on depth under a parameter budget."""

import pandas as pd

from analysis import figures, tables
from analysis.figures.across_tasks import MOST_SETUPS
from analysis.figures.grid import MOST_BUDGETS, MOST_ROWS
from analysis.inference import MIN_SEEDS
from analysis.report import answers, budget_findings, task_findings
from analysis.report.sections import Answer, Section, with_intervals
from analysis.store.loading import Results
from analysis.tables.ranks import MANY_TASKS
from analysis.tables.standings import AS_GOOD
from trainables.words import NO_VARIANT, counted, series

_REGRET = (
    "The test score that each depth loses to the leader, which is the depth that validates best. "
    + budget_findings.NEGATIVE_LOSS
)
_METHOD = (
    "A condition is one task, variant, settings and budget. Each run is scored at its best "
    "validation epoch. Each depth is tested against the best of its condition, on validation "
    "scores paired by seed, with Holm's correction over the whole study at the 5% level; nothing "
    f"is decided on fewer than {MIN_SEEDS} seeds. A winner beats every other depth. In a tie, two "
    f"or more are shown to be within {AS_GOOD} of every other. Regret is the validation leader's "
    "test score minus this depth's, and brackets hold 95% intervals. In these comparisons a run "
    "that diverged or collapsed scores at most 0, so that no depth wins by its survivors."
)
_FRESH = " Built-in tasks are ranked and reported on two large fresh samples."
_SPLITS = (
    " Each seed splits a table anew. As the splits overlap, intervals and tests are widened as "
    "Nadeau and Bengio (2003) describe. Default boosting learns from the same training rows."
)


def _left_out(runs: pd.DataFrame, rows_of: list[str]) -> str:
    """For the caption of a figure that has a row of panels for each value of `rows_of`."""
    crowded = runs["budget"].nunique() > MOST_BUDGETS or runs.groupby(rows_of).ngroups > MOST_ROWS
    return " Only some tasks and budgets are drawn; the tables have them all." if crowded else ""


def _figures(section: Section, runs: pd.DataFrame, curves: pd.DataFrame) -> None:
    setups = runs.groupby(["variant", "settings"]).ngroups
    part = _left_out(runs, ["task", "variant", "settings"])
    if setups > 1:
        caption = (
            "Mean test score against depth, for each way of building and training the networks."
        )
        section.figure("variants", caption + _left_out(runs, ["task"]), figures.variants, runs)
    caption = f"Test score against depth, for each task and budget.{part}"
    section.figure("score_by_depth", caption, figures.score_by_depth, runs)
    caption = f"Mean test scores. Colours span a task's scores, however close they lie.{part}"
    section.figure("heat_map", caption, figures.heat_map, runs)
    caption = f"Validation score during training, with a line for each of up to five seeds.{part}"
    section.figure("learning_curves", caption, figures.learning_curves, curves)
    thresholds = series((f"{value:g}" for value in sorted(set(runs["threshold"].dropna()))), "or")
    caption = (
        f"Epochs until the validation score reaches {thresholds}. Lower is faster. A noisy task "
        f"may never get there, and the setting training.threshold changes that score.{part}"
    )
    section.figure("convergence", caption, figures.convergence, runs)


def _add(section: Section, name: str, caption: str, table: pd.DataFrame) -> None:
    """A grid without variants needs no column for them."""
    if "variant" in table and table["variant"].isin([NO_VARIANT, ""]).all():
        table = table.drop(columns="variant")
    section.table(name, caption, table)


def _across_tasks(section: Section, results: Results, setups: list[tuple[str, str]]) -> None:
    """Add the tables that sum up tasks, and for many tasks the first answers and figures too."""
    runs = results.runs
    tests, gains = tables.rank_tests(runs), tables.depth_gains(runs, results.baselines)
    if runs["task"].nunique() > 1:
        caption = "Each depth's rank across tasks, and the test score it loses to the leader."
        _add(section, "ranking", caption, tables.ranking(runs))
    if runs["task"].nunique() >= MANY_TASKS or len(results.baselines):
        caption = (
            "The deeper network that validates best, against the shallowest, over all budgets."
        )
        _add(section, "depth_gains", caption, gains)
    _add(section, "rank_tests", "Which depths differ across tasks.", tests)
    if runs["task"].nunique() >= MANY_TASKS and (runs["status"] == "ok").any():
        caption = (
            "The test score that each depth loses to the one that validates best, as a mean over "
            f"the budgets{with_intervals(runs)}. The scale is logarithmic beyond 0.01."
        )
        section.figure("regret_by_task", caption, figures.regret_by_task, runs, results.baselines)
    if tests.empty:
        if len(results.baselines):
            section.answers += map(Answer, task_findings.task_scores(gains))
        return
    caption = "Each depth's mean rank across the tasks, where 1 is the best. The test of each pair "
    caption += "of depths is in rank_tests.csv."
    section.figure("critical_difference", caption, figures.critical_difference, runs)
    tests_of, gains_of = (dict(list(t.groupby(["variant", "settings"]))) for t in (tests, gains))
    answered = [setup for setup in setups if setup in tests_of and setup in gains_of]
    for number, setup in enumerate(answered[:MOST_SETUPS]):
        text = task_findings.across_tasks(tests_of[setup], gains_of[setup])
        section.answers.append(Answer(text, None if number else "regret_by_task"))
    if len(answered) > MOST_SETUPS:
        more = counted(len(answered) - MOST_SETUPS, "more variant")
        section.answers.append(Answer(f"The tables of ranks and gains have {more}."))


def grid_section(results: Results) -> Section:
    runs, section = results.runs, Section("Depth under a parameter budget")
    sensitivity, effects = tables.sensitivity(runs), tables.variant_effects(runs)
    cautions, laws = tables.cautions(runs, results.curves), tables.scaling_laws(runs)
    compared = budget_findings.compare(runs)
    setups = budget_findings.setups(runs, compared)
    section.notes = [
        *budget_findings.regrets(setups),
        *budget_findings.effects(effects),
        *budget_findings.tuning(sensitivity),
    ]
    section.cautions = [
        *budget_findings.caution_summary(cautions),
        *budget_findings.shared_splits(runs),
    ]
    section.method = _METHOD + (_FRESH if runs["fresh_val_score"].notna().any() else "")
    section.method += _SPLITS if runs["split_overlap"].notna().any() else ""
    _across_tasks(section, results, list(setups))
    if (runs["status"] == "ok").any():
        _figures(section, runs, results.curves)
    if len(laws):
        caption = "Test loss against size. Each α is the exponent in loss ∝ size^(−α)."
        section.figure("scaling_laws", caption, figures.scaling_laws, runs)
    answer, leads = answers.budget(runs, setups)
    shown = {earlier.figure for earlier in section.answers}
    unused = [name for name, _, _ in section.figures if name not in shown]
    section.answers.append(Answer(answer, unused[0] if unused else None))
    for name, caption, table in (
        ("robustness", _REGRET, compared.robustness),
        ("decisions", "Which depth wins on each task, at each budget.", compared.decisions),
        ("variant_effects", "What each variant changes, over all budgets.", effects),
        ("leads", "The safest depth's lead over its closest rival, in each other variant.", leads),
        ("sensitivity", "Does tuning change the winner?", sensitivity),
        ("cautions", "Cells whose score may say more about training than depth.", cautions),
        (
            "scores",
            "Mean scores of the runs that finished, with 95% intervals.",
            tables.scores(runs),
        ),
        ("best_sets", "Each depth's standing in each condition.", compared.standings),
        (
            "win_probabilities",
            "How often a depth beats another on test, with 95% bootstrap intervals.",
            tables.win_probabilities(runs),
        ),
        ("scaling_laws", "Exponents of the test loss, with 95% intervals.", laws),
        ("convergence", "Median effort to the threshold.", tables.convergence(runs)),
        ("reliability", "How runs ended.", tables.reliability(runs)),
        ("tuned_settings", "The settings that tuning chose.", tables.tuned_settings(runs)),
    ):
        _add(section, name, caption, table)
    return section


def claims_section(claims: pd.DataFrame) -> Section:
    surviving = budget_findings.surviving_claims(claims)
    section = Section("The papers' claims", notes=[*budget_findings.survivors(surviving)])
    section.table("surviving_claims", "Which of the budget paper's claims survive what.", surviving)
    _add(section, "claims", "Each claim that these results bear on.", claims)
    return section
