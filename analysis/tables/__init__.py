"""The tables of a report and a few more, as functions of the DataFrames that `analysis.load` gives.

A report has the first line of its docstring as the caption.
"""

from analysis.tables.arithmetic import gains_at_equal_flops
from analysis.tables.by_task import depth_gains
from analysis.tables.comparison import (
    best_sets,
    decisions,
    robustness,
    sensitivity,
    win_probabilities,
)
from analysis.tables.complexity import outcomes, samples_needed
from analysis.tables.conditions import survival
from analysis.tables.factors import factor_effects
from analysis.tables.floors import certificates, certified
from analysis.tables.grid import convergence, reliability, scores, tuned_settings
from analysis.tables.growth import sample_growth
from analysis.tables.latex import to_latex
from analysis.tables.picks import rule_picks, solver_gaps, start_choices, theta_costs
from analysis.tables.ranks import rank_tests, ranking
from analysis.tables.ratios import depth_ratios, sample_ratios
from analysis.tables.scaling import scaling_laws
from analysis.tables.theory import cost_bounds, generalisation, paper_target
from analysis.tables.under_norm import norm_gains, second_layer
from analysis.tables.variants import variant_effects
from analysis.tables.verdicts import claims
from analysis.tables.warning_signs import cautions

__all__ = [
    "best_sets",
    "cautions",
    "certificates",
    "certified",
    "claims",
    "convergence",
    "cost_bounds",
    "decisions",
    "depth_gains",
    "depth_ratios",
    "factor_effects",
    "gains_at_equal_flops",
    "generalisation",
    "norm_gains",
    "outcomes",
    "paper_target",
    "rank_tests",
    "ranking",
    "reliability",
    "robustness",
    "rule_picks",
    "sample_growth",
    "sample_ratios",
    "samples_needed",
    "scaling_laws",
    "scores",
    "second_layer",
    "sensitivity",
    "solver_gaps",
    "start_choices",
    "survival",
    "theta_costs",
    "to_latex",
    "tuned_settings",
    "variant_effects",
    "win_probabilities",
]
