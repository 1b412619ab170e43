"""The runs that put a floor under depth 2's error: for one sample, or at one cost."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import torch

from trainables.data.arrays import Array, Split
from trainables.data.tasks.profile import Profile
from trainables.data.tasks.sources import Sources
from trainables.models.cost import balanced_cost
from trainables.results import CertificateResult, LeastErrorResult
from trainables.runs.path import path_data
from trainables.specs import CertificateSpec, LeastErrorSpec
from trainables.theory import memorisers
from trainables.theory.kernel import fits
from trainables.theory.least_error import NEARLY_EXACT, Program, Tangent
from trainables.theory.profiles import task_profile

_QUICK_ROWS, _CONVERGED = 8192, 1e-3
"""Up to this many rows, the solve goes on until it could save only this share of the cost."""
_WORTH_A_STEP = 0.005
"""With more rows, it ends once it could add only this to the floor."""
_SLOW_ROWS, _WORTH_A_SLOW_STEP = 150_000, 0.05
"""From this many rows on, a step takes about a minute, and this share of the floor is given up."""
_PROBED_ROWS, _ROWS_A_PROBED_ONE = 32_768, 8
_TANGENT_REACH = 1.25
"""A tangent is nearly tight up to this multiple of its own cost."""


class _Floors:
    """The floor at any cost. The exact program is slow, so it is solved at few of them."""

    def __init__(self, profile: Profile, penalise_biases: bool) -> None:
        self._program, self._is_simple = Program(profile), not penalise_biases
        self._tangents: dict[float, Tangent] = {}

    def at(self, cost: float) -> float:
        return self._program.floor(cost, self._tangents.values())

    def sharp_at(self, cost: float) -> float:
        is_near = any(
            1 / _TANGENT_REACH <= cost / each <= _TANGENT_REACH for each in self._tangents
        )
        if not (self._is_simple or is_near or cost == math.inf or self.at(cost) >= NEARLY_EXACT):
            self._tangents[cost] = self._program.tangent(cost)
        return self.at(cost)


def _is_settled(rows: int, least: float, cost: float, floors: _Floors) -> bool:
    """Whether bringing the cost down to `least` would be worth no further step."""
    if rows <= _QUICK_ROWS or cost <= least:
        return cost - least <= _CONVERGED * cost
    most = floors.sharp_at(least)
    share = _WORTH_A_SLOW_STEP if rows >= _SLOW_ROWS else 0
    return most - floors.at(cost) < max(_WORTH_A_STEP, share * most)


def _is_hopeless(rows: Split, prices: Array, floors: _Floors) -> bool:
    """Whether the kernel interpolant of a few of the rows already costs too much for a floor."""
    few = slice(len(rows) // _ROWS_A_PROBED_ONE)
    probes = islice(fits(rows.x[few], rows.y[few], prices[few]), 3)
    least = max((fit.least for fit in probes), default=0)
    return floors.at(least) < _WORTH_A_STEP and floors.sharp_at(least) < _WORTH_A_STEP


def _kernel_cost(rows: Split, caps: memorisers.Caps, floors: _Floors) -> float:
    """The cost of the kernel interpolant, or infinity if it could not raise the caps' floor."""
    count, cost, alone = len(rows), math.inf, caps.cost(rows.y)
    if count > memorisers.KERNEL_ROWS or not caps.exist or not rows.y.any():
        return cost
    if count > _QUICK_ROWS and floors.at(0) - floors.at(alone) < _WORTH_A_STEP:
        return cost
    if count > _PROBED_ROWS and _is_hopeless(rows, caps.prices, floors):
        return cost
    least = 0.0
    for fit in fits(rows.x, rows.y, caps.prices):
        is_steady = fit.least < _TANGENT_REACH * least  # before that, a tangent would be wasted
        cost, least = min(cost, fit.cost), fit.least
        if is_steady and _is_settled(count, least, min(cost, alone), floors):
            break
    return cost


def certify(
    rows: Split, profile: Profile, seed: int, penalise_biases: bool = True
) -> CertificateResult:
    """What memorising these rows costs, and the least error of depth 2 at that cost."""
    caps, floors = memorisers.Caps(rows.x), _Floors(profile, penalise_biases)
    kernel_cost = _kernel_cost(rows, caps, floors)
    cost = min(kernel_cost, caps.cost(rows.y))
    result = CertificateResult(
        status="ok",
        interpolant="kernel" if cost == kernel_cost < math.inf else "caps",
        interpolant_cost=cost if math.isfinite(cost) else None,
        error_floor=floors.sharp_at(cost),
        memorised_rows=len(rows),
    )
    if len(rows) > memorisers.SAMPLED_ROWS:
        return result
    network = memorisers.memoriser(rows.x, rows.y, seed)
    with torch.no_grad():
        outputs = torch.cat(
            [network(rows) for rows in torch.split(torch.tensor(rows.x).double(), 512)]
        )
    residual = float(np.abs(outputs[:, 0].numpy() - rows.y).max())
    return replace(result, network_cost=balanced_cost(network), network_residual=residual)


def _profile(spec: CertificateSpec | LeastErrorSpec) -> Profile:
    profile = task_profile(spec.task, spec.d)
    if profile is None:
        raise ValueError(f"the error floor does not hold for {spec.task.name}")
    return profile


def _seen_rows(spec: CertificateSpec, sources: Sources) -> Split:
    """Depth 3 sees the validation rows too, so they count against depth 2."""
    data = path_data(spec, sources)[0]
    return Split(np.vstack([data.train.x, data.val.x]), np.append(data.train.y, data.val.y))


def run_certificates(specs: Sequence[CertificateSpec], sources: Sources) -> list[CertificateResult]:
    return [
        certify(_seen_rows(spec, sources), _profile(spec), spec.seed, spec.penalise_biases)
        for spec in specs
    ]


def run_least_errors(specs: Sequence[LeastErrorSpec], sources: Sources) -> list[LeastErrorResult]:
    found = [Program(_profile(spec)).solve(spec.cost) for spec in specs]
    return [LeastErrorResult(status="ok", lower=each.lower, upper=each.upper) for each in found]
