"""The least error that any depth-2 network of a given cost can have, at any width.

A network of cost R has at most R·κ_n of the harmonic q_n(⟨x¹, x²⟩), so it misses the rest of the
target's share of it. docs/findings/certificate.md has the derivation.
"""

import math

import numpy as np
import scipy  # it loads `optimize` on first use, which most workers never make
from scipy.special import gammaln

from trainables.data.arrays import Array
from trainables.data.tasks.profile import Profile
from trainables.theory.bounds import log_harmonics
from trainables.theory.profiles import expand

_LOG_COSTS = (-50.0, 700.0)
"""The logarithms of a cost that buys nothing, and of about the largest that a float holds."""


def log_kappa(d: int, n: Array) -> Array:
    """log κ_n: the largest inner product of a unit of cost 1 with q_n(⟨x¹, x²⟩), for n ≥ 1."""
    constant = 2 * (gammaln(d / 2) - gammaln((d + 1) / 2)) - math.log(4 * math.sqrt(2) * math.pi)
    decay = gammaln(d) + gammaln(n - 0.5) - gammaln(n + d - 0.5)
    logs: Array = log_harmonics(d, n) / 2 + constant + decay
    return logs


class Floor:
    """The error floor of one target. Errors are mean squared errors over the target's variance."""

    def __init__(self, profile: Profile) -> None:
        coefficients, self.variance = expand(profile)
        self._sizes = np.abs(coefficients[1:])
        self._log_kappa = log_kappa(profile.d, np.arange(1, len(coefficients)))

    def error(self, cost: float, above: int = 0) -> float:
        """No depth-2 network of this cost or less has a smaller error in the degrees `above`."""
        reach = np.exp(math.log(cost) + self._log_kappa) if cost > 0 else 0.0
        missed = np.maximum(self._sizes - reach, 0)[above:]
        return float(missed @ missed / self.variance)

    def least_cost(self, error: float) -> float:
        """No depth-2 network that costs less reaches this error."""

        def excess(log_cost: float) -> float:
            return self.error(math.exp(log_cost)) - error

        low, high = _LOG_COSTS
        if excess(low) <= 0:
            return 0.0
        if excess(high) >= 0:
            return math.exp(high)
        return math.exp(scipy.optimize.brentq(excess, low, high))
