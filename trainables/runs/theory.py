"""The runs that train nothing: bounds, certificates, and depth 2's least errors."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from trainables.data.arrays import Split
from trainables.data.tasks.built_in.sawtooth import paper_target
from trainables.data.tasks.profile import Profile
from trainables.data.tasks.sources import Sources
from trainables.models.cost import balanced_cost
from trainables.results import CertificateResult, LeastErrorResult, TheoryResult
from trainables.runs.path import path_data
from trainables.specs import CertificateSpec, LeastErrorSpec, TheorySpec
from trainables.theory import bounds, from_norms, guarantees, memorisers
from trainables.theory.floor import Floor
from trainables.theory.least_error import NEARLY_EXACT, Program
from trainables.theory.profiles import task_profile

_CHEAP_KERNEL_ROWS, _HIGH_ENOUGH = 8192, 0.99
"""Past this many rows the kernel interpolant is slow, and is skipped if caps give this floor."""


def theory_result(spec: TheorySpec) -> TheoryResult:
    """The paper's own bounds for f_d, and then our sharper ones."""
    d, profile = spec.d, paper_target(spec.d).profile()
    distances = bounds.polynomial_distances(d)
    epsilon = float(spec.epsilon * distances[0] ** 2)
    r2_lower, degree = bounds.depth2_cost_bound(d, distances, epsilon)
    pieces = bounds.pieces_within(d, epsilon)
    r2_sharp, theta = Floor(profile).least_cost(spec.epsilon), epsilon / 2
    r3_sharp = from_norms.approximant_cost(d, from_norms.splits_within(d, theta))
    return TheoryResult(
        status="ok",
        norm_squared=float(distances[0] ** 2),
        a_2d=float(distances[2 * d]),
        r2_lower=r2_lower,
        degree=degree,
        r3_upper=bounds.approximant_cost(d, pieces),
        pieces=pieces,
        samples_lower=bounds.depth2_samples_bound(d, r2_lower),
        r2_sharp=r2_sharp,
        r3_sharp=r3_sharp,
        samples_sharp=guarantees.depth2_samples(profile, r2_sharp),
        samples_theta=guarantees.theta_rule_samples(r3_sharp, slack=theta),
    )


def certify(train: Split, profile: Profile, seed: int) -> CertificateResult:
    """What memorising these rows costs, and so the least error on their depth-2 frontier."""
    caps, floor = memorisers.Caps(train.x), Floor(profile)
    found = memorisers.Interpolant("caps", caps.cost(train.y))
    if len(train) <= _CHEAP_KERNEL_ROWS or floor.error(found.cost) < _HIGH_ENOUGH:
        found = memorisers.cheapest_interpolant(train.x, train.y, caps)
    error = floor.error(found.cost)
    if error < NEARLY_EXACT and math.isfinite(found.cost):
        error = Program(profile).solve(found.cost).lower
    result = CertificateResult(
        status="ok",
        interpolant=found.kind,
        interpolant_cost=found.cost if math.isfinite(found.cost) else None,
        error_floor=error,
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


def _profile(spec: CertificateSpec | LeastErrorSpec) -> Profile:
    profile = task_profile(spec.task, spec.d)
    if profile is None:
        raise ValueError(f"the error floor does not hold for {spec.task.name}")
    return profile


def run_theory(specs: Sequence[TheorySpec], sources: Sources) -> list[TheoryResult]:
    return [theory_result(spec) for spec in specs]


def run_certificates(specs: Sequence[CertificateSpec], sources: Sources) -> list[CertificateResult]:
    return [certify(path_data(spec, sources)[0].train, _profile(spec), spec.seed) for spec in specs]


def run_least_errors(specs: Sequence[LeastErrorSpec], sources: Sources) -> list[LeastErrorResult]:
    found = [Program(_profile(spec)).solve(spec.cost) for spec in specs]
    return [LeastErrorResult(status="ok", lower=each.lower, upper=each.upper) for each in found]
