"""Tables of what each variant changes, compared with the first."""

from typing import Any

import pandas as pd

from analysis.tables.standings import gap_interval, mean_over_budgets, scored


def variant_effects(runs: pd.DataFrame) -> pd.DataFrame:
    """How much each variant changes the test score of each depth, against the first variant.

    Untuned runs are paired by seed and budget. A seed's mean over the budgets is one observation.

    Args:
        runs: `results.runs`, or some of its rows.

    Returns:
        A row for each `task`, `variant` and `hidden_layers`, with the variant that it is set
        `against`, `metric`, `seeds`, and the mean `score_change` with its 95% interval, from
        `score_change_low` to `score_change_high`.

    Example:
        >>> table = analysis.tables.variant_effects(results.runs)
    """
    untuned = scored(runs).query("settings != 'tuned'").sort_values(["variant_number", "variant"])
    is_first = untuned["variant"] == untuned.groupby("task")["variant"].transform("first")
    pair = ["task", "budget", "hidden_layers", "seed"]
    pairs = untuned[~is_first].merge(untuned[is_first], on=pair, suffixes=("", "_first"))
    rows: list[tuple[Any, ...]] = []
    pairs["change"] = pairs["test_score"] - pairs["test_score_first"]
    groups = pairs.groupby(["task", "variant_number", "variant", "hidden_layers"])
    for (task, _, variant, layers), part in groups:
        changes = mean_over_budgets(part, "change")
        against, metric = part["variant_first"].iloc[0], part["metric"].iloc[0]
        interval = gap_interval(changes, part)
        rows.append((task, variant, layers, against, metric, len(changes), *interval))
    place = ["task", "variant", "hidden_layers", "against", "metric", "seeds"]
    return pd.DataFrame(
        rows, columns=[*place, "score_change", "score_change_low", "score_change_high"]
    )
