"""Tables of what each variant changes, compared with the first."""

from typing import Any

import pandas as pd

from analysis.tables.standings import gap_interval, mean_over_budgets, scored


def variant_effects(runs: pd.DataFrame) -> pd.DataFrame:
    """How much each variant changes the test score of each depth, against the first variant.

    Runs are paired by seed and budget, and tuned ones are set against the first tuned variant.
    A seed's mean over the budgets is one observation.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant`, `settings` and `hidden_layers`, with the variant that it
        is set `against`, `metric`, `seeds`, and the mean `score_change` with its 95% interval,
        from `score_change_low` to `score_change_high`.

    Example:
        >>> table = analysis.tables.variant_effects(results.runs)
    """
    runs = scored(runs).sort_values(["variant_number", "variant"])
    runs["tuned"] = runs["settings"] == "tuned"
    is_first = runs["variant"] == runs.groupby(["task", "tuned"])["variant"].transform("first")
    pair = ["task", "tuned", "budget", "hidden_layers", "seed"]
    pairs = runs[~is_first].merge(runs[is_first], on=pair, suffixes=("", "_first"))
    rows: list[tuple[Any, ...]] = []
    pairs["change"] = pairs["test_score"] - pairs["test_score_first"]
    place = ["task", "variant", "settings", "hidden_layers"]
    for (task, _, *cell), part in pairs.groupby(["task", "variant_number", *place[1:]]):
        changes = mean_over_budgets(part, "change")
        against, metric = part["variant_first"].iloc[0], part["metric"].iloc[0]
        rows.append((task, *cell, against, metric, len(changes), *gap_interval(changes, part)))
    interval = ["score_change", "score_change_low", "score_change_high"]
    return pd.DataFrame(rows, columns=[*place, "against", "metric", "seeds", *interval])
