"""The answers that compare depths by their scores. Each says no more than its table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.formats import percent
from analysis.inference import MIN_SEEDS
from analysis.tables.by_task import COSTS, PAYS
from analysis.tables.grid import BROKE_DOWN, CONDITION, in_order, of_setup
from analysis.tables.ranks import MANY_TASKS
from analysis.tables.standings import AS_GOOD, CUT_SHORT, EXACT_TIE, epoch_span, within
from trainables.words import compact, counted, interval, layers, metric_name, series, setup_label

_MOST_NAMED = 6
_ENOUGH_SPLITS = 10
_VERDICTS = {PAYS: "more layers clearly do better", COSTS: "more layers clearly do worse"}
_UNCLEAR = "more layers are not shown to do better or worse"


def some(names: list[str], last: str = "and") -> str:
    more = [f"{len(names) - _MOST_NAMED} more"] if len(names) > _MOST_NAMED else []
    return series([*names[:_MOST_NAMED], *more], last)


def in_setup(setup: tuple[str, str], setups: list[tuple[str, str]]) -> str:
    """Name a variant with its settings, if there are others."""
    return f" in “{setup_label(*setup)}”" if len(setups) > 1 else ""


def _least_behind(standings: pd.DataFrame) -> list[int]:
    """The depths with the least mean shortfall on validation, in the metric that hurts more."""
    best = standings.groupby(["task", "budget"])["val_score"].transform("max")
    behind = (best - standings["val_score"]).mask(standings["standing"].isin(BROKE_DOWN), np.inf)
    means = behind.groupby([standings["hidden_layers"], standings["metric"]]).mean()
    worst = means.groupby("hidden_layers").max().loc[lambda each: each < np.inf]
    return list(worst.index[worst <= worst.min() + EXACT_TIE])


def _within_epochs(standings: pd.DataFrame, decisions: pd.DataFrame) -> str:
    """Name the epochs of the cells that were cut short, on which the lead, a win or a tie rests."""
    behind = standings[~standings["hidden_layers"].isin(_least_behind(standings))]
    cut = pd.concat([behind, decisions])[["task", "within_epochs"]].dropna()
    epochs = cut["within_epochs"].astype(float)
    if cut["task"].nunique() in (0, standings["task"].nunique()):
        return within(epochs)
    return f" (and within {epoch_span(epochs)} on {some(sorted(set(cut['task'])))})"


def _tally(decisions: pd.DataFrame) -> str:
    seeds = decisions["seeds"].max()
    if seeds < MIN_SEEDS:
        return f"With {counted(seeds, 'seed')} the data cannot tell the depths apart on one task."
    parts = []
    wins = decisions[decisions["decision"] == "winner"]
    for depth, count in wins["hidden_layers"].value_counts().items():
        parts.append(f"{count} had a winner with {layers(int(str(depth)))}")
    if len(ties := decisions[decisions["decision"] == "tie"]):
        parts.append(f"{len(ties)} ended in a tie within {AS_GOOD}")
    if undecided := (decisions["decision"] == "open").sum():
        parts.append(f"{undecided} stayed open")
    return f"Of {counted(len(decisions), 'condition')} (a task at one budget), {series(parts)}."


def _verdict(standings: pd.DataFrame, decisions: pd.DataFrame) -> str:
    if not standings["in_best_set"].any():
        return "every run diverged or collapsed, so no depth can be ranked."
    if decisions.empty:
        return "each budget had one depth, so there is none to compare with."
    leaders = _least_behind(standings)
    if not leaders:
        verdict = "no depth leads, as each diverged or collapsed somewhere"
    elif len(leaders) > 1:
        verdict = f"no depth leads: {series(leaders)} hidden layers tie exactly on validation"
    elif decisions["seeds"].max() < MIN_SEEDS or (decisions["decision"] == "open").all():
        verdict = (
            f"no depth is shown to be the best: the network with {layers(leaders[0])} leads on "
            "validation, perhaps by chance"
        )
    else:
        verdict = (
            f"the safest network has {layers(leaders[0])}: on average, it is the least behind the "
            "best depth on validation"
        )
    return f"{verdict}. {_tally(decisions)}"


def safest(standings: pd.DataFrame, decisions: pd.DataFrame, setups: list[tuple[str, str]]) -> str:
    """Which depth is safest in the first of the `setups` that has a finished run."""
    for setup in setups:
        if len(rows := of_setup(standings, setup)):
            decided = of_setup(decisions, setup)
            scope = in_setup(setup, setups) + _within_epochs(rows, decided)
            return f"Under a parameter budget{scope}, {_verdict(rows, decided)}"
    return "Under a parameter budget, no run finished."


def _conditions(rows: pd.DataFrame, setups: list[tuple[str, str]]) -> str:
    places = rows[CONDITION].drop_duplicates().itertuples(index=False)
    return some(
        [
            f"{task} at {compact(budget)}{in_setup((variant, settings), setups)}"
            for task, variant, settings, budget in places
        ]
    )


def _outcome(row: pd.Series) -> str:
    depths = row["hidden_layers"]
    if row["decision"] == "open":
        return "no depth is shown to win"
    if row["decision"] == "tie":
        return f"{depths} hidden layers tie{gain_within(row)}"
    return f"the winner has {layers(int(depths))}{gain_within(row)}"


def controls(decisions: pd.DataFrame, setups: list[tuple[str, str]]) -> str:
    """What the conditions of all setups but the first decided, or nothing if there are none."""
    found = [
        f"on {_conditions(rows[place : place + 1], setups)}, {_outcome(rows.iloc[place])}"
        for rows in (of_setup(decisions, setup) for setup in setups[1:])
        for place in range(len(rows))
    ]
    return f" As a control, {'; '.join(found)}." if found else ""


def trained_longer(
    runs: pd.DataFrame, standings: pd.DataFrame, setups: list[tuple[str, str]]
) -> Iterator[str]:
    """Say which conditions the study trained longer, and which are still unfinished."""
    for factor, rows in runs.groupby("epochs_factor"):
        if factor != 1:
            yield (
                f"As a depth was cut short, all depths were trained again with {factor} times the "
                f"epochs on {_conditions(rows, setups)}. Only these runs count."
            )
    if len(unfinished := standings[standings["standing"] == CUT_SHORT]):
        yield (
            f"A depth was still learning when it stopped on {_conditions(unfinished, setups)}. "
            "It is not called beaten, and no depth wins there."
        )


def limits_of_seeds(
    runs: pd.DataFrame, standings: pd.DataFrame, decisions: pd.DataFrame
) -> Iterator[str]:
    """Say what the seeds cannot show: rare failures, and whatever is still open."""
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
    unfinished = standings[standings["standing"] == CUT_SHORT].set_index(CONDITION).index
    undecided = undecided[~undecided.set_index(CONDITION).index.isin(unfinished)]
    if (undecided["task"].isin(drawn) | (undecided["seeds"] < _ENOUGH_SPLITS)).any():
        yield "More seeds (max_seeds) may settle what is open."
    elif len(undecided):
        yield (
            "The splits of a table overlap, so with this many seeds only more rows would narrow "
            "an interval much."
        )


def signed(row: pd.Series, column: str) -> str:
    """A difference of scores, with its interval."""
    ends = row[[column, f"{column}_low", f"{column}_high"]]
    value, low, high = ends.astype(float).round(3) + 0.0  # no -0
    return f"{value:+.3f}" + interval(low, high, "{:.3f}".format)


def share(row: pd.Series, column: str) -> str:
    value, low, high = row[[column, f"{column}_low", f"{column}_high"]].astype(float)
    return percent(value) + interval(low, high, percent)


def gain(row: pd.Series, prefix: str = "") -> str:
    """A gain of depth, and beside it the share of the error that it is, if there was any."""
    removed = f"{prefix}error_removed"
    beside = f", or {share(row, removed)} of the error" if pd.notna(row[removed]) else ""
    return signed(row, f"{prefix}gain") + beside


def gain_within(row: pd.Series) -> str:
    return within(pd.Series([row.get("within_epochs")], dtype=float))


def _largest_gains(rows: pd.DataFrame) -> str:
    named = [
        f"{row['task']} (with {row['deeper']}, {metric_name(row['metric'])} {gain(row)}"
        f"{gain_within(row)})"
        for _, row in rows.sort_values("gain", key=abs, ascending=False).iterrows()
    ]
    return some(named) or "no task"


def _on_one_task(row: pd.Series, where: str) -> str:
    intervals = " (95% intervals)" if pd.notna(row["gain_low"]) else ""
    text = (
        f"On {row['task']}{where}, {_VERDICTS.get(row['depth'], _UNCLEAR)}{gain_within(row)}. "
        f"The mean test {metric_name(row['metric'])} is {row['test_score']:.3f} with "
        f"{layers(row['hidden_layers'])}, and with {row['deeper']}, the deeper network that "
        f"validates best, it changes by {gain(row)}{intervals}."
    )
    if pd.notna(boosting := row.get("boosting_test_score")):
        text += f" Default gradient boosting scores {boosting:.3f}."
    return text


def where_depth_pays(gains: pd.DataFrame, where: str = "") -> str:
    """`gains` are rows of `depth_gains` or `norm_gains`, one for each task. `where` names them."""
    if len(gains) < MANY_TASKS:
        return " ".join(_on_one_task(row, where) for _, row in gains.iterrows())
    opening = f"Across {counted(gains['task'].nunique(), 'task')}{where}"
    if gains["seeds"].max() < MIN_SEEDS:
        return f"{opening}, it takes {MIN_SEEDS} seeds or more to say where depth pays."
    pays, costs = (_largest_gains(gains[gains["depth"] == verdict]) for verdict in (PAYS, COSTS))
    return (
        f"{opening}, more layers clearly do better than the fewest on {pays}. They clearly do "
        f"worse on {costs}."
    )
