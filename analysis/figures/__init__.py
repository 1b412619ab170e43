"""Every figure of the report, as a function of the DataFrames that `analysis.load` gives.

Each returns a matplotlib `Figure`, to adjust or `savefig`, and follows the user's rcParams.
A report has the text before its arguments as the caption.
"""

from analysis.figures.across_tasks import critical_difference, regret_by_task, second_layer
from analysis.figures.costs import cost_bounds, cost_by_dimension, cost_by_samples, least_error
from analysis.figures.factors import factor_effects
from analysis.figures.grid import convergence, heat_map, learning_curves, score_by_depth, variants
from analysis.figures.growth import theorem
from analysis.figures.inside import layers_by_lambda, learned_function
from analysis.figures.paths import lambda_path, regularization_path
from analysis.figures.samples import error_by_samples, samples_needed
from analysis.figures.scaling import scaling_laws
from analysis.figures.separation import certified

__all__ = [
    "certified",
    "convergence",
    "cost_bounds",
    "cost_by_dimension",
    "cost_by_samples",
    "critical_difference",
    "error_by_samples",
    "factor_effects",
    "heat_map",
    "lambda_path",
    "layers_by_lambda",
    "learned_function",
    "learning_curves",
    "least_error",
    "regret_by_task",
    "regularization_path",
    "samples_needed",
    "scaling_laws",
    "score_by_depth",
    "second_layer",
    "theorem",
    "variants",
]
