"""Targets of the form g(⟨x¹, x²⟩) on two unit spheres, and their expansion in harmonics."""

import math
from collections.abc import Iterator
from itertools import count, islice, pairwise

import numpy as np
from scipy.special import betaln, roots_legendre

from trainables.data.arrays import Array
from trainables.data.tasks.built_in import task_in_dimension
from trainables.data.tasks.inner_product import InnerProductTask
from trainables.data.tasks.profile import Profile
from trainables.settings import TaskRef

_NODES = 32
_RADIANS_A_PANEL = 24
"""An integrand's fastest wave may turn this far in a panel. 32 nodes are exact at twice that."""
_MOST_DEGREES = 20_000
"""Enough for f_d up to d = 64. For a faster target the floor stays true, but falls to 0."""


def task_profile(task: TaskRef, d: int) -> Profile | None:
    """The task's profile, or None unless it is a function of one inner product on spheres."""
    found = task_in_dimension(task, d)
    if isinstance(found, InnerProductTask) and found.on_spheres and d >= 2:
        return found.profile()
    return None


def _quadrature(profile: Profile, degrees: int) -> tuple[Array, Array]:
    """Nodes t, and weights under the density of ⟨x¹, x²⟩.

    The rule is laid over the angle arccos t, in which that density is smooth at every d.
    """
    fastest = degrees + profile.frequency + profile.d
    angles = np.arccos(profile.breaks[::-1])
    pieces = [
        np.linspace(low, high, math.ceil((high - low) * fastest / _RADIANS_A_PANEL), endpoint=False)
        for low, high in pairwise(angles)
    ]
    edges = np.concatenate([*pieces, angles[-1:]])
    nodes, weights = roots_legendre(_NODES)
    half = np.diff(edges)[:, None] / 2
    angle = (edges[:-1, None] + half * (nodes + 1)).ravel()
    density = np.exp((profile.d - 2) * np.log(np.sin(angle)) - betaln(0.5, (profile.d - 1) / 2))
    return np.cos(angle), (half * weights).ravel() * density


def orthonormal_polynomials(d: int, t: Array, scale: Array) -> Iterator[Array]:
    """scale × q_n(t) for n = 0, 1, ..., orthonormal under the density of ⟨x¹, x²⟩."""
    before, current, link = np.zeros_like(t), scale, 0.0
    for n in count(1):
        yield current
        squared = 1 / d if n == 1 else n * (n + d - 3) / ((2 * n + d - 2) * (2 * n + d - 4))
        before, current = current, (t * current - link * before) / math.sqrt(squared)
        link = math.sqrt(squared)


def expand(profile: Profile, further: int = 1) -> tuple[Array, float]:
    """The coefficients g_0, g_1, ... to well past the main wave, and the target's variance."""
    degrees = min(further * (64 + math.ceil(4 * profile.frequency)), _MOST_DEGREES)
    t, weights = _quadrature(profile, degrees)
    # Near ±1 a polynomial is huge and its weight tiny, so each factor takes the weight's root.
    root = np.sqrt(weights)
    target = root * profile.function(t)
    polynomials = islice(orthonormal_polynomials(profile.d, t, root), degrees + 1)
    coefficients = np.array([target @ polynomial for polynomial in polynomials])
    return coefficients, float(target @ target - coefficients[0] ** 2)


def mean_size(profile: Profile) -> float:
    """An upper bound on the mean of |g|, with room for the rule's error at g's zeros."""
    t, weights = _quadrature(profile, math.ceil(24 * profile.frequency))
    return float(1.001 * weights @ np.abs(profile.function(t)))
