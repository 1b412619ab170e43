"""The grid's results in sentences. Every one is computed from a table."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from analysis import tables
from analysis.inference import MIN_SEEDS
from analysis.tables.budget_claims import FAILS, HOLDS
from analysis.tables.grid import BROKE_DOWN, CONDITION, in_order, setups_in_order
from analysis.tables.standings import AS_GOOD, EXACT_TIE
from trainables.words import NO_VARIANT, counted, interval, layers, metric_name, series, setup_name

_MOST_SETUPS, _MOST_TASKS = 6, 5
_SETUP = ["variant", "settings"]
_ENOUGH_SPLITS = 10
NEGATIVE_LOSS = "A negative loss means a higher test score than the leader's."


class Comparison(NamedTuple):
    standings: pd.DataFrame
    robustness: pd.DataFrame
    decisions: pd.DataFrame


Comparisons = dict[tuple[str, str], Comparison]


def _three_decimals(value: float, low: float, high: float, sign: str = "") -> str:
    value, low, high = (round(each, 3) + 0.0 for each in (value, low, high))  # never -0.000
    return f"{value:{sign}.3f}" + interval(low, high, "{:.3f}".format)


def signed(value: float, low: float, high: float) -> str:
    return _three_decimals(value, low, high, sign="+")


def _regrets(rows: pd.DataFrame) -> str:
    columns = ["mean_regret", "mean_regret_low", "mean_regret_high", "metric"]
    values = rows[columns].itertuples(index=False)
    return series(f"{_three_decimals(*row[:3])} in {metric_name(row[3])}" for row in values)


def shortfalls(standings: pd.DataFrame) -> pd.Series:
    """How far each depth is behind on validation, in the metric in which it loses more."""
    condition = standings.groupby(["task", "budget"])["val_score"]
    behind = condition.transform("max") - standings["val_score"]
    behind = behind.mask(standings["standing"].isin(BROKE_DOWN), float("inf"))
    means = behind.groupby([standings["hidden_layers"], standings["metric"]]).mean()
    return means.groupby("hidden_layers").max().sort_values(kind="stable")


def by_regret(standings: pd.DataFrame) -> list[int]:
    return list(shortfalls(standings).index)


def no_leader(standings: pd.DataFrame) -> str | None:
    """Say why no depth is least behind, if none is."""
    behind = shortfalls(standings)
    if behind.iloc[0] == math.inf:
        return "no depth leads, as each diverged or collapsed somewhere."
    tied = sorted(behind.index[behind <= behind.iloc[0] + EXACT_TIE])
    if len(tied) < 2:
        return None
    return f"no depth leads: {series(tied)} hidden layers tie exactly on validation."


def _least_regret(robustness: pd.DataFrame, standings: pd.DataFrame) -> str:
    if reason := no_leader(standings):
        return reason
    first, second = by_regret(standings)[:2]
    shown = robustness[robustness["hidden_layers"].isin([first, second])]
    of_depth = dict(list(shown.groupby("hidden_layers")))
    return (
        f"{layers(first)} {'is' if first == 1 else 'are'} the least behind on validation, and "
        f"{second} next. On the test rows, the first loses {_regrets(of_depth[first])} to each "
        f"condition's leader on average, and the second {_regrets(of_depth[second])}."
        + (f" {NEGATIVE_LOSS}" if shown["mean_regret"].round(3).lt(0).any() else "")
    )


def tally(decisions: pd.DataFrame) -> str:
    seeds = decisions["seeds"].max()
    if seeds < MIN_SEEDS:
        return f"With {counted(seeds, 'seed')} the data cannot tell the depths apart on one task."
    winners = decisions["hidden_layers"][decisions["decision"] == "winner"].value_counts()
    parts = [f"{layers(int(str(depth)))} won {count}" for depth, count in winners.items()]
    if ties := (decisions["decision"] == "tie").sum():
        parts.append(f"{ties} ended in a tie (within {AS_GOOD})")
    if undecided := (decisions["decision"] == "open").sum():
        parts.append(f"{undecided} stayed open")
    return f"Of {counted(len(decisions), 'condition')} (a task at one budget), {series(parts)}."


def limits_of_seeds(runs: pd.DataFrame, compared: Comparison) -> Iterator[str]:
    """Say what the seeds cannot show: rare failures, and whatever is still open."""
    standings, _, decisions = compared
    decided = decisions[decisions["decision"] != "open"]
    if len(decided):
        best = standings[standings["in_best_set"]].merge(decided[CONDITION])
        fewest = best.iloc[best["seeds"].argmin()]
        yield (
            f"Wins and ties are about typical runs: a failure that none of {fewest['seeds']} seeds "
            f"showed could still strike up to {fewest['unseen_failure_rate']:.0%} of runs."
        )
    drawn = in_order(runs).query("split_overlap == 0")["task"]
    undecided = decisions[(decisions["decision"] == "open") & (decisions["seeds"] >= MIN_SEEDS)]
    if (undecided["task"].isin(drawn) | (undecided["seeds"] < _ENOUGH_SPLITS)).any():
        yield "More seeds (max_seeds) may settle what is open."
    elif len(undecided):
        yield (
            "The splits of a table overlap, so with this many seeds only more rows would narrow "
            "an interval much."
        )


def shared_splits(runs: pd.DataFrame) -> Iterator[str]:
    """Name the tables whose intervals leave out the luck of their rows. `runs` may be a path."""
    of_tables = runs[runs["task_name"] == "table"]
    one_split = of_tables["split_overlap"].isna()
    shared = {
        "one split": one_split,
        "the test file": of_tables["test_file"].fillna(False) & ~one_split,
    }
    for what, applies in shared.items():
        if of_tables["seed"][applies].nunique() > 1:
            yield (
                f"All seeds share {what} of {_some(sorted(set(of_tables['task'][applies])))}. "
                "Intervals and verdicts hold for those very rows, and others could reverse them."
            )


def setup_phrase(variant: str, settings: str) -> str:
    if variant != NO_VARIANT:
        return f"in the variant “{setup_name(variant, settings)}”"
    return "with the tasks' own settings" if settings == "protocol" else f"with {settings} settings"


def no_comparison(standings: pd.DataFrame, decisions: pd.DataFrame) -> str | None:
    if not standings["in_best_set"].any():
        return "every run diverged or collapsed, so no depth can be ranked."
    if decisions.empty:
        depths = sorted(set(standings["hidden_layers"]))
        ran = f"only {layers(depths[0])} ran" if len(depths) == 1 else "each budget had one depth"
        return f"{ran}, so there is no depth to compare with."
    return None


def compare(runs: pd.DataFrame) -> Comparison:
    return Comparison(tables.best_sets(runs), tables.robustness(runs), tables.decisions(runs))


def setups(runs: pd.DataFrame, whole: Comparison) -> Comparisons:
    """Split the `whole` comparison by setup, which is a variant with its settings, in order."""

    def part(setup: list[str]) -> Comparison:
        return Comparison(*(table[(table[_SETUP] == setup).all(axis=1)] for table in whole))

    parts = {setup: part([*setup]) for setup in setups_in_order(runs)}
    return {setup: each for setup, each in parts.items() if len(each.standings)}


def regrets(by_setup: Comparisons) -> Iterator[str]:
    """A sentence or two for each variant and settings."""
    found = list(by_setup.items())
    for setup, (standings, robustness, decisions) in found[:_MOST_SETUPS]:
        answer = no_comparison(standings, decisions)
        answer = answer or f"{_least_regret(robustness, standings)} {tally(decisions)}"
        yield f"Under a parameter budget, {setup_phrase(*setup)}, {answer}"
    if len(found) > _MOST_SETUPS:
        yield f"The tables have {counted(len(found) - _MOST_SETUPS, 'more variant')}."


def effects(table: pd.DataFrame) -> Iterator[str]:
    """Name the depths that each variant helps most and least, where they differ most."""
    for variant, rows in list(table.groupby("variant", sort=False))[:_MOST_SETUPS]:
        # Scorer by the ends of the intervals, so that a noisy task is not the one picked.
        ends = rows[["score_change_low", "score_change_high"]].T.fillna(rows["score_change"]).T
        by_task = ends.groupby(rows["task"])
        apart = by_task["score_change_low"].max() - by_task["score_change_high"].min()
        part = rows[rows["task"] == apart.idxmax()].sort_values("score_change", ascending=False)
        extremes = part.iloc[[0, -1]].drop_duplicates("hidden_layers")
        columns = ["score_change", "score_change_low", "score_change_high"]
        changes = series(
            f"{signed(*row[columns])} with {layers(row['hidden_layers'])}"
            for _, row in extremes.iterrows()
        )
        first = part.iloc[0]
        yield (
            f"Against “{first['against']}”, “{variant}” changes the "
            f"{metric_name(first['metric'])} on {first['task']} by {changes}."
        )


def tuning(sensitivity: pd.DataFrame) -> Iterator[str]:
    if len(sensitivity):
        changes = sensitivity["winner_changes"]
        yield (
            f"Tuning changed the leader in {(changes != 'no').sum()} of "
            f"{counted(len(changes), 'condition')}, beyond doubt in {(changes == 'yes').sum()}."
        )


def _some(tasks: list[str]) -> str:
    return series(tasks) if len(tasks) <= _MOST_TASKS else counted(len(tasks), "task")


def caution_summary(cautions: pd.DataFrame) -> Iterator[str]:
    if len(cautions):
        listed = "; ".join(
            f"{counted(len(rows), 'cell')} {caution}, on {_some(sorted(set(rows['task'])))}"
            for caution, rows in cautions.groupby("caution")
        )
        yield f"Read with care: {listed}. A cell is one depth at one budget (tables/cautions.csv)."


def surviving_claims(claims: pd.DataFrame) -> pd.DataFrame:
    """The budget paper's verdicts with a column for each variant, if there are several."""
    rows = claims[claims["paper"] == "budget"]
    rows = rows.assign(setup=[*map(setup_name, rows["variant"], rows["settings"])])
    if rows["setup"].nunique() < 2:
        return pd.DataFrame()
    table = rows.pivot_table("verdict", "claim", "setup", aggfunc="first", sort=False)
    return table.fillna("not run").rename_axis(columns=None).reset_index()


def survivors(table: pd.DataFrame) -> Iterator[str]:
    if len(table):
        verdicts = table.set_index("claim")
        tallies = "; ".join(
            f"{setup}, {(column == HOLDS).sum()} upheld and {(column == FAILS).sum()} refuted"
            for setup, column in verdicts.items()
        )
        yield f"The budget paper's {counted(len(table), 'claim')}, by variant: {tallies}."
