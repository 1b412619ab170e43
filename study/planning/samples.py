"""The numbers of training rows in a separation block: listed, or searched for."""

import math
from collections.abc import Callable
from itertools import pairwise

from study.config.schema import SampleSearch, Separation
from study.planning.searches import Steps


def _doublings(limits: SampleSearch) -> list[int]:
    count = math.ceil(math.log2(limits.max / limits.min))
    return [limits.min * 2**power for power in range(count)] + [limits.max]


def search_samples(
    limits: SampleSearch, epsilon: float, error_at: Callable[[int], Steps[float]]
) -> Steps[None]:
    """Double the samples until the validation error is under ε, then bisect where it crosses."""
    failing, passing = None, None
    for samples in _doublings(limits):
        error = yield from error_at(samples)
        if passing is None and error <= epsilon:
            passing = samples
        elif passing is None:
            failing = samples
        if error <= 0.8 * epsilon:  # after a narrower pass the test sample might still disagree
            break
    for _ in range(limits.bisections):
        if failing is None or passing is None or passing - failing < 2:
            return
        middle = round(math.sqrt(failing * passing))
        error = yield from error_at(middle)
        if error <= epsilon:
            passing = middle
        else:
            failing = middle


def longest_search(limits: SampleSearch) -> list[int]:
    """The sizes of a search that takes every step. The middle one stands for each bisection."""
    sizes = _doublings(limits)
    return sizes + [sizes[len(sizes) // 2]] * limits.bisections


def possible_sizes(block: Separation) -> set[int]:
    """Every number of training rows that the block may ask for, short of all that there are."""
    if block.sample_search is None:
        return set() if block.all_samples else set(block.samples)
    sizes = set(_doublings(block.sample_search))
    for _ in range(block.sample_search.bisections):
        sizes |= {round(math.sqrt(low * high)) for low, high in pairwise(sorted(sizes))}
    return sizes
