"""The report's sections on a norm penalty with real tables, and on what its networks hold."""

import pandas as pd
import scipy

from analysis import figures, rules, tables
from analysis.inference import MIN_SEEDS
from analysis.report import budget_findings, norm_cautions, task_findings
from analysis.report.sections import Answer, Section, with_intervals
from analysis.store.loading import Results
from analysis.tables.by_task import PAYS
from analysis.tables.under_norm import chosen_networks
from trainables.words import counted, number, series

_LEAST_TO_CORRELATE = 5
_SHOWN = ["task", "d", "samples", "hidden_layers"]
_MEDIANS = ["lam", "test_score", "cost", "weight_norm", "stable_rank", "live_units", "width"]


def _agreement(both: pd.DataFrame) -> str:
    budget, norm = (both[f"{side}_depth"] == PAYS for side in ("budget", "norm"))
    groups = {
        "under both a budget and a norm penalty": budget & norm,
        "only under the budget": budget & ~norm,
        "only under the penalty": norm & ~budget,
    }
    found = [f"{how} on {series(both['task'][on])}" for how, on in groups.items() if on.any()]
    where = "; ".join(found) or "on none, under a budget or under a norm penalty"
    text = f"Of {counted(len(both), 'table')}, a second hidden layer clearly pays {where}."
    gains = both[["budget_gain", "norm_gain"]]
    if len(both) < _LEAST_TO_CORRELATE or gains.nunique().min() < 2:
        return text
    test = scipy.stats.spearmanr(gains)
    return (
        f"{text} Its two gains have a rank correlation of {test.statistic:.2f} "
        f"(p = {number(test.pvalue)})."
    )


def only_tables(path: pd.DataFrame) -> bool:
    return bool((path["task_name"] == "table").all())


def tables_section(results: Results) -> Section:
    """A table's noise may put ε out of any network's reach, so its depths are compared by score."""
    section = Section("Depth under a norm penalty, on tables")
    path = results.path.query("task_name == 'table'")
    gains, both = tables.norm_gains(path), tables.second_layer(results.runs, path)
    if gains.empty:
        return section
    section.answers = [Answer(f"Under a norm penalty: {task_findings.where_depth_pays(gains)}")]
    if len(both):
        caption = (
            f"What a second hidden layer gains, as a mean over splits{with_intervals(path)}. The "
            "scale is logarithmic beyond 0.01."
        )
        section.figure("second_layer", caption, figures.second_layer, results.runs, path)
    if len(both) and min(gains["seeds"].max(), results.runs["seed"].nunique()) >= MIN_SEEDS:
        section.answers.append(Answer(_agreement(both), "second_layer"))
    section.cautions = [*budget_findings.shared_splits(path)]
    if only_tables(results.path):
        section.cautions += norm_cautions.at_an_end(path, chosen_networks(path))
    caption = "The deeper network that validates best, against the shallowest."
    section.table("norm_gains", caption, gains)
    section.table("second_layer", "What a second hidden layer gains, in both ways.", both)
    section.method = (
        "Every depth starts at random, and chooses its λ on the validation rows. Scores are R² or "
        "accuracy on the test rows, paired by seed. Where each seed has its own split, intervals "
        "are widened for their overlap."
    )
    return section


def inside_section(results: Results) -> Section:
    section = Section("Inside the networks")
    path = results.path[results.path["key"].isin(results.layers["key"])]
    if len(results.functions):
        caption = (
            "The network that validates best, over its training rows unless they are a table's."
        )
        rows = results.path, results.functions
        section.figure("learned_function", caption, figures.learned_function, *rows)
    varied = path[path.groupby(list(rules.CELL))["lam"].transform("nunique") > 2]
    if len(varied):
        caption = (
            "Each layer against the penalty λ; layer 1 takes the inputs. A stable rank is about "
            "the number of directions that a layer uses, and a live unit is one that affects the "
            "next layer. Norms under 0.01 are drawn at 0.01."
        )
        section.figure(
            "layers_by_lambda", caption, figures.layers_by_lambda, varied, results.layers
        )
    picks = chosen_networks(results.path).dropna(subset="test_score")
    medians = picks.astype(dict.fromkeys(_MEDIANS, float)).groupby(_SHOWN)[_MEDIANS].median()
    caption = "The networks that validate best from a random start, and their first ReLU layer: "
    section.table("chosen_networks", caption + "medians over seeds.", medians.reset_index())
    return section
