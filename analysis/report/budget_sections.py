"""The report's section on depth under a parameter budget."""

import pandas as pd

from analysis import figures, tables
from analysis.inference import MIN_SEEDS
from analysis.report import budget_answers, cautions, factor_answers
from analysis.report.sections import Answer, Section
from analysis.store.loading import Results
from analysis.tables.factors import SMALL_SHARE
from analysis.tables.grid import CONDITION, of_setup, setups_in_order
from analysis.tables.ranks import MANY_TASKS
from analysis.tables.standings import AS_GOOD, CUT_SHORT

PAPER_TABLE = "score_by_depth.tex"

_MOST_CONTROLS = 2
_METHOD = (
    "Depths are ranked on validation scores, paired by seed, and reported on test scores, with 95% "
    "intervals in brackets. Tests are at the 5% level, with Holm's correction over the whole "
    f"study, and nothing is decided on fewer than {MIN_SEEDS} seeds. A run that diverged or "
    "collapsed scores at most 0, so that no depth wins by its survivors."
)
_FRESH = " Built-in tasks are scored on two large fresh samples."
_SPLITS = " As a table's splits overlap, intervals and tests are widened (Nadeau and Bengio, 2003)."

_FACTORS = (
    " A factor's effect is the change in depth's gain within each seed, as a mean over the other "
    f"factors. The margin is {AS_GOOD}, or {SMALL_SHARE:.0%} of the error if that is less."
)


def _across_tasks(section: Section, runs: pd.DataFrame, baselines: pd.DataFrame) -> None:
    many = runs["task"].nunique() >= MANY_TASKS
    if runs["task"].nunique() > 1:
        section.tabulate(tables.ranking, runs)
    if many and (runs["status"] == "ok").any():
        section.draw(figures.regret_by_task, runs, baselines)
    if len(section.tabulate(tables.rank_tests, runs)):
        section.draw(figures.critical_difference, runs)


def _where_depth_pays(section: Section, results: Results) -> None:
    """One paragraph, however many variants there are."""
    runs, several = results.runs, len(setups_in_order(results.runs)) > 1
    if not (several or runs["task"].nunique() >= MANY_TASKS or len(results.baselines)):
        return
    effects = section.tabulate(tables.factor_effects, runs) if several else pd.DataFrame()
    gains = section.tabulate(tables.depth_gains, runs, results.baselines)
    if gains.empty:
        return
    at_equal_flops = section.tabulate(tables.gains_at_equal_flops, runs, results.curves)
    if not several:
        text = budget_answers.where_depth_pays(gains)
        section.answers.append(Answer(text, "regret_by_task"))
        section.notes += factor_answers.at_equal_flops(at_equal_flops)
        return
    text = factor_answers.across_factors(effects, gains, at_equal_flops)
    section.answers.append(Answer(text, "factor_effects"))
    if len(effects):
        section.draw(figures.factor_effects, runs)
        section.method += _FACTORS


def _has_only_controls(runs: pd.DataFrame) -> bool:
    """Whether the later setups repeat just a few of the first one's conditions."""
    conditions = runs.drop_duplicates(CONDITION)
    first = len(of_setup(conditions, setups_in_order(runs)[0]))
    only_repeats = len(conditions.drop_duplicates(["task", "budget"])) == first
    return only_repeats and 0 < len(conditions) - first <= min(_MOST_CONTROLS, first / 2)


def _safest(
    section: Section, runs: pd.DataFrame, standings: pd.DataFrame, decisions: pd.DataFrame
) -> None:
    setups = setups_in_order(runs)
    text = budget_answers.safest(standings, decisions, setups)
    if _has_only_controls(runs):
        section.notes += [answer.text for answer in section.answers]
        text += budget_answers.controls(decisions, setups)
        section.answers = [Answer(text, "variants", "robustness")]
    elif len(setups) > 1 and section.answers and not runs["as_published"].any():
        section.notes.append(text)  # the first setup is then just one of several
    else:
        figure = "variants" if len(setups) > 1 else "score_by_depth"
        section.answers.append(Answer(text, figure, "robustness"))


def _cautions(section: Section, runs: pd.DataFrame) -> None:
    """The budget paper fixed its own epochs, and the answer says that it holds within them."""
    found = section.tabulate(tables.cautions, runs)
    papers = runs.query("as_published and settings == 'protocol'").set_index(CONDITION).index
    by_design = found.set_index(CONDITION).index.isin(papers)
    by_design &= found["caution"].str.startswith(CUT_SHORT)
    section.notes += cautions.of_cells(found[by_design])
    section.cautions += cautions.of_cells(found[~by_design])


def grid_section(results: Results) -> Section:
    runs, section = results.runs, Section("Depth under a parameter budget", method=_METHOD)
    section.method += _FRESH if runs["fresh_val_score"].notna().any() else ""
    section.method += _SPLITS if runs["split_overlap"].notna().any() else ""
    setups = setups_in_order(runs)
    _across_tasks(section, runs, results.baselines)
    _where_depth_pays(section, results)
    section.tabulate(tables.robustness, runs)
    decisions = section.tabulate(tables.decisions, runs)
    standings = section.tabulate(tables.best_sets, runs)
    _safest(section, runs, standings, decisions)
    section.notes += budget_answers.trained_longer(runs, standings, setups)
    section.notes += budget_answers.limits_of_seeds(runs, standings, decisions)
    _cautions(section, runs)
    section.cautions += cautions.shared_splits(runs)
    if (runs["status"] == "ok").any():
        section.method += f" tables/{PAPER_TABLE} has the scores as a table for a paper."
        if len(setups) > 1:
            section.draw(figures.variants, runs)
        section.draw(figures.score_by_depth, runs)
        section.draw(figures.heat_map, runs)
        section.draw(figures.learning_curves, results.curves)
        section.draw(figures.convergence, runs)
    if len(section.tabulate(tables.scaling_laws, runs)):
        section.draw(figures.scaling_laws, runs)
    for table in (
        tables.scores,
        tables.variant_effects,
        tables.win_probabilities,
        tables.convergence,
        tables.reliability,
        tables.tuned_settings,
    ):
        section.tabulate(table, runs)
    return section
