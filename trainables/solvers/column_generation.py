"""Depth 2 at unbounded width, by column generation.

With unit vectors u_k, the problem is to minimise ‖y − Σ a_k [X̃u_k]₊ − c‖²/m + λ(Σ|a_k| + c²/2).
Each round refits the a_k, then adds the units that violate the dual constraint.
"""

import numpy as np
from torch import nn

from trainables.data.arrays import Array, Split, with_ones
from trainables.models.networks import from_matrices, to_matrices
from trainables.solvers.lasso import improve
from trainables.solvers.violators import ENUMERABLE_SAMPLES, ascend, enumerate_best, normalised

_RANDOM_STARTS = 1024
_ASCENT_STEPS = 40
_THOROUGH = 8
_SAME_UNIT = 0.9999
_MEMORY = 0.7


class Columns:
    """Units with fixed signs and non-negative weights."""

    def __init__(self, train: Split, seed: int) -> None:
        self.x, self.y = with_ones(train.x.astype(np.float64)), train.y.astype(np.float64)
        self.units = np.zeros((self.x.shape[1], 0))
        self.signs, self.weights = np.zeros(0), np.zeros(0)
        self.bias, self.residual = 0.0, self.y
        self.dual = self.y
        self.exact = len(train) <= ENUMERABLE_SAMPLES
        self.random = np.random.default_rng([seed, 3])

    def adopt(self, network: nn.Module) -> None:
        """Take a depth-2 network's units as the current ones."""
        inner, outer = (matrix.astype(np.float64) for matrix in to_matrices(network))
        weights = np.linalg.norm(inner, axis=0) * outer[1:, 0]
        used = weights != 0
        self.units = normalised(inner[:, used])
        self.signs, self.weights = np.sign(weights[used]), np.abs(weights[used])

    def features(self, units: Array, signs: Array) -> Array:
        features: Array = self.x @ units
        np.maximum(features, 0, out=features)
        features *= signs
        return features

    def refit(self, lam: float, units: Array, signs: Array, memory: float) -> None:
        """Add units at weight zero, solve for all weights, and drop the units that end at zero."""
        units, signs = np.hstack([self.units, units]), np.concatenate([self.signs, signs])
        features = self.features(units, signs)
        # The best bias is pull × the mean residual, which leaves a problem in the weights alone.
        pull, means, m = 1 / (1 + lam / 2), features.mean(axis=0), len(self.y)
        gram = features.T @ features / m - pull * np.outer(means, means)
        linear = self.y @ features / m - pull * self.y.mean() * means - lam / 2
        start = np.pad(self.weights, (0, len(signs) - len(self.weights)))
        weights = improve(gram, linear, start)
        residual = self.y - features @ weights
        self.bias = pull * residual.mean()
        self.residual = residual - self.bias
        # Residuals swing from round to round; their running mean is a far better dual point.
        self.dual = memory * self.dual + (1 - memory) * self.residual
        used = weights > 0
        self.units, self.signs, self.weights = units[:, used], signs[used], weights[used]

    def candidates(self, effort: int) -> tuple[Array, Array]:
        """Local maxima of the dual constraint, from random starts and from the current units."""
        count = _RANDOM_STARTS * effort
        fresh = normalised(self.random.standard_normal((len(self.units), count)))
        signs = np.concatenate([self.signs, self.random.choice([-1.0, 1.0], count)])
        near = 10 ** self.random.uniform(-2, -0.7, len(self.signs))
        stride = np.concatenate([near, np.full(count, 0.5)])
        starts = np.hstack([self.units, fresh])
        steps = _ASCENT_STEPS * min(effort, 3)
        return ascend(self.x, self.dual, starts, signs, steps, stride), signs

    def violation(self, lam: float, residual: Array, units: Array, signs: Array) -> Array:
        """νᵀ[X̃u]₊ / λ at ν = 2·residual/m. A unit above 1 is worth adding."""
        tops = range(0, len(signs), _RANDOM_STARTS)
        parts = [slice(top, top + _RANDOM_STARTS) for top in tops]
        sums = np.concatenate([residual @ self.features(units[:, p], signs[p]) for p in parts])
        ratios: Array = 2 * sums / (len(self.y) * lam)
        return ratios

    def gap(self, lam: float, units: Array, signs: Array) -> float:
        """The relative duality gap, if no unit violates the constraint more than these do."""
        worst = self.violation(lam, self.dual, units, signs).max()
        primal = np.mean(self.residual**2) + lam * (self.weights.sum() + self.bias**2 / 2)
        nu = 2 * self.dual / (len(self.y) * max(worst, 1.0))
        dual = nu @ self.y - len(self.y) / 4 * nu @ nu - nu.sum() ** 2 / (2 * lam)
        return max(0.0, float(1 - dual / primal)) if primal > 0 else 0.0

    def search(self, lam: float, enough: float, last: bool) -> tuple[Array, Array, float]:
        """Candidate units, their signs and the gap. One that may be reported gets a harder look."""
        units, signs = self.candidates(1)
        gap = self.gap(lam, units, signs)
        if last or gap <= enough:
            more = enumerate_best(self.x, self.dual) if self.exact else self.candidates(_THOROUGH)
            units, signs = np.hstack([units, more[0]]), np.concatenate([signs, more[1]])
            gap = max(gap, self.gap(lam, *more))
        return units, signs, gap

    def add(self, lam: float, units: Array, signs: Array, margin: float, room: float) -> None:
        """Refit with the worst distinct violators among these units, as far as there is `room`."""
        # Units in use sit at exactly 1, so without a margin their copies would pile up.
        excess = self.violation(lam, self.residual, units, signs) - (1 + margin)
        most = int(min(room, 50 + len(self.weights) // 5))
        order = np.argsort(-excess, kind="stable")[: min(np.sum(excess > 0), 4 * most)]
        repeats = np.triu(units[:, order].T @ units[:, order] > _SAME_UNIT, k=1).any(axis=0)
        chosen = order[~repeats][:most]
        self.refit(lam, units[:, chosen], signs[chosen], _MEMORY)

    def network(self) -> nn.Sequential:
        root = np.sqrt(self.weights)
        inner, outer = self.units * root, np.concatenate([[self.bias], self.signs * root])
        if not len(root):  # a constant still needs a layer to be a network
            inner, outer = np.zeros((len(inner), 1)), np.array([self.bias, 0])
        return from_matrices([inner.astype(np.float32), outer[:, None].astype(np.float32)])
