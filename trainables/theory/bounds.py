"""The norm paper's bounds for its target f_d, as numbers."""

import math

import numpy as np
from scipy.special import gammaln

from trainables.data.arrays import Array
from trainables.data.tasks.built_in.sawtooth import paper_target
from trainables.models.cost import balanced_cost
from trainables.theory import constructions
from trainables.theory.profiles import expand

_MOST_PIECES = 1_000_000


def polynomial_distances(d: int) -> Array:
    """A_n for n = 0, 1, ...: the distance from f_d's profile to the polynomials of degree < n."""
    profile = paper_target(d).profile()
    coefficients, variance = expand(profile)
    degrees = int(2 * profile.frequency) - 1  # well past the target's main wave
    explained = np.cumsum(np.append(0, coefficients[:degrees] ** 2))
    distances: Array = np.sqrt(variance - explained)  # f_d is odd, so that is its mean square
    return distances


def log_harmonics(d: int, n: Array) -> Array:
    """log N_n: the number of spherical harmonics of degree n ≥ 1 in d dimensions."""
    logs: Array = np.log(2 * n + d - 2) + gammaln(n + d - 2) - gammaln(n + 1) - gammaln(d - 1)
    return logs


def depth2_cost_bound(d: int, distances: Array, epsilon: float) -> tuple[float, int]:
    """The least R_2 that squared error ≤ ε allows (A.5), and the degree that shows it."""
    degrees, a = np.arange(1, len(distances)), distances[1:]
    leading = np.exp(log_harmonics(d, degrees) / 2) * (a - epsilon / a)
    bound = (leading.max() - 2 * (distances[0] + math.sqrt(epsilon))) / (4 * math.sqrt(3))
    return max(0.0, float(bound)), int(degrees[leading.argmax()])


def pieces_within(d: int, epsilon: float) -> int:
    """The least K for which A.11 guarantees squared error ≤ ε: 12 d^2.5 (1/K + 1/K²) ≤ √ε."""
    allowed: float = math.sqrt(epsilon) / (12 * d**2.5)
    return math.ceil((1 + math.sqrt(1 + 4 * allowed)) / (2 * allowed))


def approximant_cost(d: int, pieces: int) -> float:
    """The balanced cost of A.11's network, without building its 2Kd first-layer units.

    They all feed one sum, so they balance like a single unit with their total R_2. That total
    falls as K grows, by under 1/K of itself, so a K too large for memory takes a smaller one's.
    """
    total = d * balanced_cost(constructions.square(math.sqrt(2), min(pieces, _MOST_PIECES)))
    merged = constructions.shallow(np.ones((1, 1)), np.zeros(1), np.array([total]), -1)
    link = constructions.link_network(paper_target(d).construction())
    return balanced_cost(constructions.compose(link, merged))


def depth2_samples_bound(d: int, cost: float) -> float | None:
    """With fewer samples than this, half the time memorising costs less than `cost`.

    For d ≥ 3 and with probability 1 − δ, it costs 16√2 m^((d + 3)/(d − 1)) δ^(−2/(d − 1)) (A.15).
    """
    if d < 3:
        return None
    return float((cost / (16 * math.sqrt(2) * 4 ** (1 / (d - 1)))) ** ((d - 1) / (d + 3)))


def output_bound(cost: float) -> float:
    """The largest |f| on two spheres of a depth-3 network with R_3 ≤ cost (A.18)."""
    return float(math.sqrt(3) * (cost + 2 / 3) ** 1.5)


def rademacher_bound(cost: float, samples: int) -> float:
    """The Rademacher complexity of depth-3 networks on two spheres with R_3 ≤ cost (A.17)."""
    return 4 * math.sqrt(2) * output_bound(cost) / math.sqrt(samples)


def gap_bound(cost: float, samples: int, largest_target: float) -> float:
    """A bound on expected test minus training loss: 2 × the loss's slope × the complexity."""
    return 4 * (output_bound(cost) + largest_target) * rademacher_bound(cost, samples)
