"""The runs that put a floor under depth 2's error: for one sample, or at one cost."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from trainables.data.arrays import Split
from trainables.data.tasks.profile import Profile
from trainables.data.tasks.sources import Sources
from trainables.models.cost import balanced_cost
from trainables.results import CertificateResult, LeastErrorResult
from trainables.runs.path import path_data
from trainables.specs import CertificateSpec, LeastErrorSpec
from trainables.theory import memorisers
from trainables.theory.floor import Floor
from trainables.theory.least_error import NEARLY_EXACT, Program
from trainables.theory.profiles import task_profile

_CHEAP_KERNEL_ROWS, _HIGH_ENOUGH = 8192, 0.99
"""Past this many rows the kernel interpolant is slow, and is skipped if caps give this floor."""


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


def run_certificates(specs: Sequence[CertificateSpec], sources: Sources) -> list[CertificateResult]:
    return [certify(path_data(spec, sources)[0].train, _profile(spec), spec.seed) for spec in specs]


def run_least_errors(specs: Sequence[LeastErrorSpec], sources: Sources) -> list[LeastErrorResult]:
    found = [Program(_profile(spec)).solve(spec.cost) for spec in specs]
    return [LeastErrorResult(status="ok", lower=each.lower, upper=each.upper) for each in found]
