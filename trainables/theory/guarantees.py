"""Bounds on the number of samples, which hold in probability and so need no sample drawn."""

import math

import numpy as np
import scipy  # it loads `optimize` on first use, which most workers never make
from scipy.special import betainc, betaln, roots_legendre

from trainables.data.arrays import Array
from trainables.data.tasks.profile import Profile
from trainables.theory.bounds import gap_bound, output_bound
from trainables.theory.profiles import mean_size

_NODES = 96


def _unit_interval() -> tuple[Array, Array]:
    """A rule on [0, 1] whose nodes crowd at both ends, where densities have roots."""
    nodes, weights = roots_legendre(_NODES)
    angle = math.pi * (nodes + 1) / 2
    return (1 - np.cos(angle)) / 2, weights * math.pi / 4 * np.sin(angle)


def chance_within(d: int, gaps: Array) -> Array:
    """P(1 − x·x′/2 < gap) for two independent inputs, and gaps up to 1.

    That distance is a sum of two independent Beta((d − 1)/2, (d − 1)/2) variables.
    """
    shape, (nodes, weights) = (d - 1) / 2, _unit_interval()
    first = np.outer(gaps, nodes)
    density = np.exp((shape - 1) * np.log(first * (1 - first)) - betaln(shape, shape))
    chances: Array = gaps * ((density * betainc(shape, shape, gaps[:, None] - first)) @ weights)
    return chances


def _cap_price(d: int, gap: float) -> tuple[float, float]:
    """The samples at which one neighbour is expected within `gap`, and a cap's mean cost there.

    A cap of height 1 whose nearest neighbour is t away costs h(t) = √(1 + 2(1 − t)²)/(√2 t). Its
    mean is at most h(gap) + ∫ samples × P(within t) |h′(t)| dt over t < gap, by a union bound.
    """
    nodes, weights = _unit_interval()
    samples, t = 1 / chance_within(d, np.array([gap]))[0], gap * nodes
    slope = (3 - 2 * t) / (t**2 * np.sqrt(2 + 4 * (1 - t) ** 2))
    nearer = samples * gap * (chance_within(d, t) * slope) @ weights
    return float(samples), float(math.sqrt(0.5 + (1 - gap) ** 2) / gap + nearer)


def depth2_samples(profile: Profile, cost: float, delta: float = 0.5) -> float | None:
    """Up to this many samples, caps memorise them for less than `cost` with probability 1 − δ.

    They are all the rows that the caps pass through, so any that validate count too. It follows
    from Markov's inequality. At d = 2 a cap's mean cost is infinite, and there is no such number.
    """
    if profile.d < 3:
        return None
    size = mean_size(profile)

    def excess(log_gap: float) -> float:
        samples, price = _cap_price(profile.d, math.exp(log_gap))
        return math.log(samples) + math.log(size * price / delta) - math.log(cost)

    if cost <= 0 or excess(0) >= 0:
        return 0.0
    low = -0.5
    while excess(low) < 0:
        low -= 0.5
    return _cap_price(profile.d, math.exp(scipy.optimize.brentq(excess, low, 0)))[0]


def theta_rule_samples(cost: float, slack: float, delta: float = 0.5) -> float:
    """Samples at which no depth-3 network within `cost` tests `slack` above its training loss.

    With probability 1 − δ, for a target within ±1: the expected gap, and McDiarmid's deviation.
    """
    deviation = (output_bound(cost) + 1) ** 2 * math.sqrt(math.log(1 / delta) / 2)
    return ((gap_bound(cost, 1, 1) + deviation) / slack) ** 2
