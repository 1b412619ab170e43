"""A grid of many tasks in sentences: how the depths rank, and where depth pays."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from analysis.inference import MIN_SEEDS
from analysis.report.budget_findings import setup_phrase, signed
from analysis.tables.by_task import COSTS, PAYS
from analysis.tables.ranks import mean_ranks
from trainables.words import compact, counted, layers, metric_name, series

_MOST_NAMED, _MOST_SCORES = 6, 5
_VERDICTS = {PAYS: "more layers clearly do better", COSTS: "more layers clearly do worse"}
_UNCLEAR = "more layers are not shown to do better or worse"


def _at_budgets(budgets: list[int], all_budgets: int) -> str:
    if len(budgets) == all_budgets > 1:
        return "at every budget"
    return f"at {series(map(compact, budgets))} parameters"


def _contest(tests: pd.DataFrame) -> str:
    """Say who ranks first at one budget, and whom the tests put behind it."""
    ranks = mean_ranks(tests)
    first = list(ranks.index[ranks == ranks.iloc[0]])
    if len(first) > 1:
        return f"{series(first)} hidden layers tie exactly for the best mean rank"
    pairs = tests[tests["differ"]][["hidden_layers", "versus"]].to_numpy().tolist()
    behind = sorted(
        depth for pair in pairs if first[0] in pair for depth in pair if depth != first[0]
    )
    shown = f"clearly ahead of {series(behind)}" if behind else "but not clearly ahead of any other"
    return f"the network with {layers(first[0])} has the best mean rank, {shown}"


def ranks(tests: pd.DataFrame) -> str:
    """`tests` are the rows of `rank_tests` for one variant and settings."""
    budgets = defaultdict(list)
    for _, rows in tests.groupby("budget"):
        budgets[_contest(rows)].append(rows["budget"].iloc[0])
    count, one = tests["budget"].nunique(), tests.iloc[0]
    parts = "; ".join(f"{_at_budgets(at, count)}, {text}" for text, at in budgets.items())
    setup = setup_phrase(one["variant"], one["settings"])
    tasks = " to ".join(map(str, sorted({tests["tasks"].min(), tests["tasks"].max()})))
    return f"Across {tasks} tasks, {setup}: {parts}."


def _gains(rows: pd.DataFrame) -> str:
    largest = rows.sort_values("gain", key=abs, ascending=False).to_dict("records")
    named = [
        f"{row['task']} ({metric_name(row['metric'])} "
        f"{signed(row['gain'], row['gain_low'], row['gain_high'])} with {row['deeper']})"
        for row in largest[:_MOST_NAMED]
    ]
    return series(named + [f"{len(rows) - len(named)} more"] * (len(rows) > len(named)))


def where_depth_pays(gains: pd.DataFrame) -> str:
    """`gains` are the rows of `depth_gains` for one variant and settings."""
    if gains["seeds"].max() < MIN_SEEDS:
        return f"To say where depth pays takes {MIN_SEEDS} seeds or more."
    pays, costs = (gains[gains["depth"] == verdict] for verdict in (PAYS, COSTS))
    depths = set(gains["hidden_layers"])
    shallow = layers(min(depths)) if len(depths) == 1 else "the shallowest network"
    sentence = f"Against {shallow}, more layers clearly pay on {_gains(pays) or 'no task'}"
    return f"{sentence}, and clearly cost on {_gains(costs) or 'none'}."


def against_boosting(gains: pd.DataFrame) -> str:
    rows = gains.dropna(subset="boosting_test_score")
    if rows.empty:
        return ""
    shallow, deeper = (
        (rows[name] > rows["boosting_test_score"]).sum()
        for name in ("test_score", "deeper_test_score")
    )
    return (
        f"For scale, the shallowest network has a higher mean test score than default boosting on "
        f"{shallow} of {counted(len(rows), 'table')}, and the best deeper one on {deeper}."
    )


def task_scores(gains: pd.DataFrame) -> Iterator[str]:
    """A sentence for each of the first rows of `depth_gains`."""
    several = gains.groupby(["variant", "settings"]).ngroups > 1
    for row in gains[:_MOST_SCORES].to_dict("records"):
        setup = f" {setup_phrase(row['variant'], row['settings'])}" if several else ""
        text = (
            f"On {row['task']}{setup}, {_VERDICTS.get(row['depth'], _UNCLEAR)}. The mean test "
            f"{metric_name(row['metric'])} is {row['test_score']:.3f} with "
            f"{layers(row['hidden_layers'])}. Of the deeper networks, the one with "
            f"{layers(row['deeper'])} validates best, and changes that score by "
            f"{signed(row['gain'], row['gain_low'], row['gain_high'])}"
            f"{' (95% interval)' if pd.notna(row['gain_low']) else ''}."
        )
        if pd.notna(row["boosting_test_score"]):
            text += f" Default gradient boosting scores {row['boosting_test_score']:.3f}."
        yield text
    if len(gains) > _MOST_SCORES:
        yield f"The table of depth gains has {len(gains) - _MOST_SCORES} more such scores."


def across_tasks(tests: pd.DataFrame, gains: pd.DataFrame) -> str:
    return " ".join(filter(None, [ranks(tests), where_depth_pays(gains), against_boosting(gains)]))
