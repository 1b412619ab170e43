"""The runs that train nothing: the bounds in one dimension, and the certificate of one sample."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from trainables.data.arrays import Split
from trainables.data.tasks.sources import Sources
from trainables.models.cost import balanced_cost
from trainables.results import CertificateResult, OnMetrics, TheoryResult
from trainables.runs.path import path_data
from trainables.specs import CertificateSpec, TheorySpec
from trainables.theory import bounds, guarantees, memorisers
from trainables.theory.floor import Floor
from trainables.theory.profiles import sawtooth_profile, task_profile

_CHEAP_KERNEL_ROWS, _HIGH_ENOUGH = 8192, 0.99
"""Past this many rows the kernel interpolant is slow, and is skipped if caps give this floor."""


def _with_sharp_bounds(result: TheoryResult, d: int, relative_epsilon: float) -> TheoryResult:
    profile = sawtooth_profile(d, 3 * d)
    floor = Floor(profile)
    cost, theta = floor.least_cost(relative_epsilon), relative_epsilon * floor.variance / 2
    depth3_cost = bounds.approximant_cost(d, bounds.pieces_within(d, theta))
    return replace(
        result,
        r2_sharp=cost,
        samples_sharp=guarantees.depth2_samples(profile, cost),
        samples_theta=guarantees.theta_rule_samples(depth3_cost, slack=theta),
    )


def theory_result(spec: TheorySpec) -> TheoryResult:
    distances = bounds.polynomial_distances(spec.d)
    epsilon = spec.epsilon * distances[0] ** 2
    r2_lower, degree = bounds.depth2_cost_bound(spec.d, distances, epsilon)
    pieces = bounds.pieces_within(spec.d, epsilon)
    result = TheoryResult(
        status="ok",
        norm_squared=float(distances[0] ** 2),
        a_2d=float(distances[2 * spec.d]),
        r2_lower=r2_lower,
        degree=degree,
        r3_upper=bounds.approximant_cost(spec.d, pieces),
        pieces=pieces,
        samples_lower=bounds.depth2_samples_bound(spec.d, r2_lower),
    )
    return _with_sharp_bounds(result, spec.d, spec.epsilon) if spec.sharp else result


def certify(train: Split, floor: Floor, seed: int) -> CertificateResult:
    """What memorising these rows costs, and so the least error on their depth-2 frontier."""
    caps = memorisers.Caps(train.x)
    found = memorisers.Interpolant("caps", caps.cost(train.y))
    if len(train) <= _CHEAP_KERNEL_ROWS or floor.error(found.cost) < _HIGH_ENOUGH:
        found = memorisers.cheapest_interpolant(train.x, train.y, caps)
    result = CertificateResult(
        status="ok",
        interpolant=found.kind,
        interpolant_cost=found.cost if math.isfinite(found.cost) else None,
        error_floor=floor.error(found.cost),
    )
    if len(train) > memorisers.SAMPLED_ROWS:
        return result
    network = memorisers.memoriser(train.x, train.y, seed)
    with torch.no_grad():
        outputs = torch.cat(
            [network(rows) for rows in torch.split(torch.tensor(train.x).double(), 512)]
        )
    residual = float(np.abs(outputs[:, 0].numpy() - train.y).max())
    return replace(result, network_cost=balanced_cost(network), network_residual=residual)


def _certificate(spec: CertificateSpec, sources: Sources) -> CertificateResult:
    profile = task_profile(spec.task, spec.d)
    if profile is None:
        raise ValueError(f"the error floor does not hold for {spec.task.name}")
    return certify(path_data(spec, sources)[0].train, Floor(profile), spec.seed)


def run_theory(
    specs: Sequence[TheorySpec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[TheoryResult]:
    return [theory_result(spec) for spec in specs]


def run_certificates(
    specs: Sequence[CertificateSpec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[CertificateResult]:
    return [_certificate(spec, sources) for spec in specs]
