"""Intervals and tests over seeds, as functions of arrays. NaN marks a missing seed.

Seeds that split one table share its rows, so their scores are not independent. `overlap` allows for
that: it is the number of rows that a seed scores over that of the rest, or 0 for independent seeds.
"""

from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray
from scipy.special import bdtr, stdtr, stdtrit  # scipy.stats takes a second to import

Array = NDArray[Any]
Differences = tuple[Array, Array, Array]
"""What `paired_differences` returns."""

LEVEL = 0.05
MIN_SEEDS = 3
"""With fewer seeds than this, nothing is declared different or equal."""


def widening(count: ArrayLike, overlap: ArrayLike) -> Array:
    """The factor by which overlapping splits raise a mean's standard error.

    Nadeau and Bengio (2003) put the mean's variance at (1/count + overlap) times that of the seeds.
    """
    factor: Array = np.sqrt(1 + np.asarray(count, float) * np.asarray(overlap, float))
    return factor


def half_width(sd: ArrayLike, count: ArrayLike, level: float = LEVEL) -> Array:
    """Half of Student's interval for a mean; NaN below two values."""
    n = np.where(np.asarray(count) > 1, count, np.nan)
    half: Array = -stdtrit(n - 1, level / 2) * np.asarray(sd, float) / np.sqrt(n)
    return half


def mean_interval(
    values: ArrayLike, level: float = LEVEL, overlap: float = 0.0
) -> tuple[float, float, float]:
    """The mean, and the ends of its interval."""
    known = np.asarray(values, float)
    known = known[~np.isnan(known)]
    if len(known) < 2:
        return (float(known[0]) if len(known) else np.nan), np.nan, np.nan
    sd = known.std(ddof=1) * widening(len(known), overlap)
    mean, half = float(known.mean()), float(half_width(sd, len(known), level))
    return mean, mean - half, mean + half


def p_of_no_difference(differences: Array, least_sd: float = 0.0, overlap: float = 0.0) -> float:
    """The two-sided t-test of a mean of zero. NaN where there are too few seeds."""
    with_zeros = np.column_stack([differences, np.zeros(len(differences))])
    mean, sd, count = (each[0, 1] for each in paired_differences(with_zeros, least_sd, overlap))
    if count < MIN_SEEDS:
        return np.nan
    return float(2 * stdtr(count - 1, -abs(mean) / sd * np.sqrt(count)))


def largest_size(differences: Array, level: float, least_sd: float, overlap: float) -> float:
    """The end of a mean's interval that is further from zero, without its sign."""
    with_zeros = np.column_stack([differences, np.zeros(len(differences))])
    return float(shortfalls(*paired_differences(with_zeros, least_sd, overlap), level / 2).max())


def ratio_interval(top: Array, bottom: Array, overlap: float = 0.0) -> tuple[float, float, float]:
    """The ratio of two paired means, and Fieller's interval for it.

    That holds each ratio r for which the interval of `top` − r × `bottom` holds zero. It has no
    ends unless `bottom` is clearly above zero.
    """
    count, x, y = len(top), float(top.mean()), float(bottom.mean())
    if y <= 0 or count < 2:
        return (x / y if y > 0 else np.nan), np.nan, np.nan
    (xx, xy), (_, yy) = np.cov(top, bottom) * half_width(widening(count, overlap), count) ** 2
    a, b, c = y * y - yy, x * y - xy, x * x - xx
    if a <= 0:
        return x / y, np.nan, np.nan
    root = np.sqrt(max(b * b - a * c, 0))
    return x / y, float((b - root) / a), float((b + root) / a)


def unseen_failure_rate(seeds: ArrayLike) -> Array:
    """Bound, at 95%, the share of runs that would score below the worst of so many seeds."""
    rate: Array = 1 - LEVEL ** (1 / np.asarray(seeds, float))
    return rate


def paired_differences(scores: Array, least_sd: float = 0.0, overlap: float = 0.0) -> Differences:
    """Mean, standard deviation and count of column i minus column j, over rows that have both.

    Coarse scores can differ by the same step in every seed, which is no proof of zero variance:
    `least_sd` should be their resolution. The deviation is widened for the `overlap`.
    """
    differences = scores[:, :, None] - scores[:, None, :]
    count = np.sum(~np.isnan(differences), axis=0)
    mean = np.nansum(differences, axis=0) / np.maximum(count, 1)
    variance = np.nansum((differences - mean) ** 2, axis=0) / np.maximum(count - 1, 1)
    sd = np.maximum(np.sqrt(variance), max(least_sd, 1e-12))
    return mean, sd * widening(count, overlap), count


def p_of_being_best(mean: Array, sd: Array, count: Array, rivals: Array) -> Array:
    """Test, for each column of `paired_differences`, that no rival's true mean is higher.

    It is the least one-sided paired t-test against a rival, times the number of other columns.
    `rivals` marks the columns that may beat another. NaN where there are too few seeds.
    """
    n = np.where((count >= MIN_SEEDS) & rivals & ~np.eye(len(mean), dtype=bool), count, np.nan)
    one_sided = stdtr(n - 1, mean / sd * np.sqrt(n))
    p: Array = (len(mean) - 1) * np.fmin.reduce(one_sided, axis=1)
    return p


def shortfalls(mean: Array, sd: Array, count: Array, level: float) -> Array:
    """Bound from above how far each column of `paired_differences` is behind the best.

    Only the bound against the true best has to hold, so this needs no correction.
    """
    behind = half_width(sd, count, 2 * level) - mean
    np.fill_diagonal(behind, 0)
    most: Array = behind.max(axis=1)
    return most


def p_of_swap(first: Differences, second: Differences) -> tuple[float, int, int]:
    """Test that no column is ahead of another in the `first` and behind it in the `second`.

    A pair takes the larger of its two one-sided p-values. The least of those, times the number of
    ordered pairs, is returned with its pair. It is NaN where there are too few seeds.
    """

    def p_of_lead(mean: Array, sd: Array, count: Array) -> Array:
        n = np.where(count >= MIN_SEEDS, count, np.nan)
        p: Array = stdtr(n - 1, -mean / sd * np.sqrt(n))
        return p

    p, columns = np.maximum(p_of_lead(*first), p_of_lead(*second).T), len(first[0])
    np.fill_diagonal(p, np.nan)
    ahead, behind = divmod(int(np.nan_to_num(p, nan=2).argmin()), columns)
    return float(p[ahead, behind] * columns * (columns - 1)), ahead, behind


def largest_swap(first: Differences, second: Differences, level: float) -> float:
    """Bound from above how far any two columns are from having one order in both.

    Every pair has to pass, which needs no correction. Its two possible orders share the `level`.
    """
    behind = np.maximum(*(half_width(sd, n, level) - mean for mean, sd, n in (first, second)))
    np.fill_diagonal(behind, 0)
    enough = np.minimum(first[2], second[2]).min() >= MIN_SEEDS
    return float(np.minimum(behind, behind.T).max()) if enough else np.nan


def distance_to_one(scores: Array, least_sd: float, level: float, overlap: float = 0.0) -> Array:
    """Bound from above one minus each column's mean. No rival can be further ahead than that."""
    with_ones = np.column_stack([np.ones(len(scores)), scores])
    mean, sd, count = (values[0, 1:] for values in paired_differences(with_ones, least_sd, overlap))
    bound: Array = mean + half_width(sd, count, 2 * level)
    return bound


def holm(p_values: Array) -> Array:
    """Holm's adjustment, which bounds the chance of any false finding. NaNs are not tests."""
    tests = np.sum(~np.isnan(p_values))
    order = np.argsort(p_values, kind="stable")[:tests]
    adjusted: Array = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(tests, 0, -1))
    return adjusted.clip(max=1)


def median_ranks(count: int) -> tuple[int, int, int, float]:
    """Positions, in sorted order, of the (upper) median and its interval, and that one's coverage.

    Order statistics need no values for censored seeds. Under six seeds even the range covers
    less than 95%.
    """
    at_most = bdtr(np.arange(count + 1), count, 0.5)
    low = max(0, int(np.searchsorted(at_most, LEVEL / 2)) - 1)
    return count // 2, low, count - 1 - low, float(1 - 2 * at_most[low])


def share_intervals(values: Array, overlap: float = 0.0) -> tuple[Array, Array]:
    """Seeded bootstrap intervals for the mean of each column of shares, resampling rows."""
    if len(values) < MIN_SEEDS or not values.size:
        return np.full(values.shape[1], np.nan), np.full(values.shape[1], np.nan)
    interval = scipy.stats.bootstrap(
        (values,), np.nanmean, n_resamples=2000, batch=50, method="percentile", rng=0
    ).confidence_interval
    # Resampling seeds that all agree shows no doubt, so allow for outcomes not yet seen.
    sure = (LEVEL / 2) ** (1 / len(values))
    low, high = np.minimum(interval.low, sure), np.maximum(interval.high, 1 - sure)
    mean, further = np.nanmean(values, axis=0), widening(len(values), overlap) - 1
    return (low - further * (mean - low)).clip(0), (high + further * (high - mean)).clip(max=1)
