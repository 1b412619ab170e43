"""The tables that a report shows, under plain headings. It only links to the others."""

import pandas as pd

from trainables.words import NO_VARIANT, setup_label

_PLACE = {"task": "task", "way": "training", "d": "d", "metric": "score"}
_GAINS = {
    "hidden_layers": "fewest layers",
    "test_score": "their test score",
    "deeper": "best deeper",
    "gain": "its gain",
    "error_removed": "error removed",
    "depth": "does depth pay?",
}
HEADINGS = {
    "certified": {
        "samples": "samples",
        "hidden_layers": "hidden layers",
        "start": "start",
        "solver": "solver",
        "relative_error": "their test error",
        "error_floor": "competitive depth 2's, at least",
        "separated": "seeds that separate",
        "seeds": "out of",
    },
    "survival": {
        "samples": "samples",
        "verdict": "separation",
        "start": "start",
        "solver": "solver",
        "depth3_error": "depth 3's test error",
        "depth2_solver": "depth 2's solver",
        "depth2_error": "its test error",
        "depth2_train_error": "its least training error",
        "error_floor": "floor",
        "seeds": "seeds",
        "why": "why none",
    },
    "samples_needed": {
        "hidden_layers": "hidden layers",
        "start": "start",
        "solver": "solver",
        "bound": "they need",
        "samples": "samples",
        "reached": "seeds that learned",
        "seeds": "out of",
    },
    "depth_gains": _GAINS | {"boosting_test_score": "boosting's test score"},
    "gains_at_equal_flops": {
        "flops": "FLOPs allowed",
        "deeper": "best deeper",
        "gain": "its gain on validation",
        "error_removed": "error removed",
        "depth": "does depth pay?",
    },
    "norm_gains": _GAINS,
    "factor_effects": {
        "factor": "factor",
        "before": "from",
        "after": "to",
        "deeper": "best deeper",
        "before_gain": "its gain before",
        "before_error_removed": "error removed before",
        "after_gain": "its gain after",
        "after_error_removed": "error removed after",
        "change": "change of gain",
        "gain_depends": "does the gain depend on it?",
        "ranking_depends": "does the ranking?",
    },
    "ranking": {
        "budget": "parameters",
        "hidden_layers": "hidden layers",
        "mean_rank": "mean rank",
        "mean_regret": "mean score lost",
        "worst_regret": "most lost on a task",
    },
    "robustness": {
        "hidden_layers": "hidden layers",
        "mean_regret": "mean score lost",
        "worst_regret": "most lost",
        "in_best_set": "conditions not clearly beaten",
        "conditions": "out of",
    },
    "claims": {"claim": "claim", "ours": "what we found", "verdict": "verdict"},
    "decisions": {
        "budget": "parameters",
        "decision": "result",
        "hidden_layers": "hidden layers",
        "seeds": "seeds",
        "within_epochs": "only within epochs",
    },
}
_WHOLE = {
    "errors": {},
    "recommendation": {"val_score": "validation score", "params": "parameters"},
}
"""Tables whose columns all show, with the headings of those that need one."""


def _with_way(table: pd.DataFrame) -> pd.DataFrame:
    """Name each row's variant and settings in one column, if they differ between rows."""
    if "settings" not in table:
        return table
    variants = table.get("variant", [NO_VARIANT] * len(table))
    ways = [*map(setup_label, variants, table["settings"])]
    return table.assign(way=ways) if len(set(ways)) > 1 else table


def for_readers(name: str, table: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]] | None:
    """Give the columns of a table that a report shows, with their headings, or None for none."""
    if name in _WHOLE:
        return table, _WHOLE[name]
    if name not in HEADINGS:
        return None
    table, headings = _with_way(table), _PLACE | HEADINGS[name]
    filled = [column for column in headings if column in table and table[column].notna().any()]
    kept = [column + end for column in filled for end in ("", "_low", "_high")]
    return table.filter(kept), headings
