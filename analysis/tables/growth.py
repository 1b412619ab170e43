"""How the samples that learning takes grow with d: as a power of it, or exponentially."""

from typing import Any

import numpy as np
import pandas as pd

from analysis import rules
from analysis.store.migration import upgraded_certificates, upgraded_theory
from analysis.tables.complexity import samples_needed

PROVED, MEASURED = "proved", "measured"
POWER, EXPONENTIAL, UNDECIDED = "power law", "exponential", "undecided"

_SIZE = ["task", "d", "samples"]
_CURVE = ["task", "evidence", *rules.LEARNER, "epsilon"]
_SPAN = ["points", "first_d", "last_d", "first_samples", "last_samples"]
_FITS = ["exponent", "power_error", "rate", "exponential_error", "better_fit"]
_LEAST_POINTS = 4
_CLEARLY = 2
"""A law fits better if the other's error is this many times its own."""


def proved_samples(theory: pd.DataFrame) -> pd.DataFrame:
    """The rows that depth 2 provably needs, as `samples`. A bound under 1 says nothing."""
    bounds = upgraded_theory(theory).query("status == 'ok' and samples_sharp >= 1")
    return bounds.assign(samples=bounds["samples_sharp"]).sort_values(["task", "d"])


def measured_samples(path: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """`samples_needed`, with the validation rows counted. Depth 2's oracle uses none."""
    needed = samples_needed(path, epsilon)
    validating = path.groupby(_SIZE)["val_samples"].max().dropna().to_dict()
    for name in ("samples", "samples_low", "samples_high"):
        places = zip(needed["task"], needed["d"], needed[name], strict=True)
        extra = np.array([validating.get(place, 0) for place in places], float)
        needed[name] = needed[name] + extra * (needed["hidden_layers"] > 1)
    return needed


def certified_samples(certificates: pd.DataFrame, epsilon: float) -> pd.DataFrame:
    """For each task and d: the most `memorised_rows` at which most seeds have a floor over ε."""
    finished = upgraded_certificates(certificates).query("status == 'ok'")
    over = finished.assign(share=finished["error_floor"] > epsilon)
    sizes = over.groupby(["task", "d", "memorised_rows"])[["share"]].mean().reset_index()
    return sizes.query("share > 0.5").drop_duplicates(["task", "d"], keep="last")


def _line(x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    """The slope, and the root mean square of the residuals. Any line fits two points."""
    if len(x) < 2:
        return np.nan, np.nan
    slope, intercept = np.polyfit(x, y, 1)
    error = np.sqrt(np.mean((y - slope * x - intercept) ** 2))
    return float(slope), float(error) if len(x) > 2 else np.nan


def _fits(curve: pd.DataFrame) -> list[Any]:
    d, samples = curve.sort_values("d")[["d", "samples"]].to_numpy(float).T
    exponent, power_error = _line(np.log(d), np.log(samples))
    rate, exponential_error = _line(d, np.log(samples))
    least, most = sorted([power_error, exponential_error])
    better = POWER if power_error < exponential_error else EXPONENTIAL
    is_clear = len(d) >= _LEAST_POINTS and most > _CLEARLY * least and np.ptp(samples) > 0
    span = [len(d), int(d[0]), int(d[-1]), samples[0], samples[-1]]
    fits = [exponent, power_error, rate, exponential_error]
    return [*span, *fits, better if is_clear else UNDECIDED]


def sample_growth(path: pd.DataFrame, theory: pd.DataFrame, epsilon: float = 0.1) -> pd.DataFrame:
    """How the samples needed grow with d, validation rows included: d^exponent, or e^(rate × d).

    A proved curve is the bound for competitive depth-2 networks. A measured one has a learner's
    thresholds that lay between two sizes tried. Both laws are fitted to the logarithm of the
    samples. They describe the d that were computed, and prove nothing about larger ones.

    Args:
        path: `results.path`, or some of its rows.
        theory: `results.theory`.
        epsilon: The relative test error that counts as learning in `path`. The bounds keep the
            one that they were computed for.

    Returns:
        A row for each `task`, `evidence` (proved or measured), `hidden_layers`, `start`, `solver`
        and `epsilon`. Its `points` go from `first_samples` at `first_d` to `last_samples` at
        `last_d`. The power law has an `exponent` and a `power_error`, and the exponential a `rate`
        and an `exponential_error`: each error is the root mean square of the residuals in the
        natural logarithm. `better_fit` names the law with under half the other's error. It is
        undecided if there is none, or with fewer than four points.

    Example:
        >>> table = analysis.tables.sample_growth(results.path, results.theory)
    """
    proved = proved_samples(theory).assign(evidence=PROVED, hidden_layers=1, start="", solver="")
    measured = measured_samples(path, epsilon).assign(evidence=MEASURED, epsilon=epsilon)
    rows = [
        [*place, *_fits(curve)]
        for points in (proved, measured[measured["bound"] == "about"])
        for place, curve in points.groupby(_CURVE)
    ]
    return pd.DataFrame(rows, columns=[*_CURVE, *_SPAN, *_FITS])
