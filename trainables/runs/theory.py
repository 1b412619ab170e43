"""The run that computes bounds on cost and samples. It draws no rows."""

from collections.abc import Sequence
from typing import Any

from trainables.data.tasks.sources import Sources
from trainables.results import TheoryResult
from trainables.specs import PAPERS_TARGET, TheorySpec
from trainables.theory import bounds, from_norms, guarantees
from trainables.theory.floor import Floor
from trainables.theory.profiles import task_profile


def _bounds_for_f_d(d: int, relative_error: float) -> dict[str, Any]:
    """The paper's own lemmas, and our cheaper network at depth 3."""
    distances = bounds.polynomial_distances(d)
    epsilon = float(relative_error * distances[0] ** 2)
    r2_lower, degree = bounds.depth2_cost_bound(d, distances, epsilon)
    pieces, theta = bounds.pieces_within(d, epsilon), epsilon / 2
    r3_sharp = from_norms.approximant_cost(d, from_norms.splits_within(d, theta))
    return {
        "norm_squared": float(distances[0] ** 2),
        "a_2d": float(distances[2 * d]),
        "r2_lower": r2_lower,
        "degree": degree,
        "r3_upper": bounds.approximant_cost(d, pieces),
        "pieces": pieces,
        "samples_lower": bounds.depth2_samples_bound(d, r2_lower),
        "r3_sharp": r3_sharp,
        "samples_theta": guarantees.theta_rule_samples(r3_sharp, slack=theta),
    }


def theory_result(spec: TheorySpec) -> TheoryResult:
    profile = task_profile(spec.task, spec.d)
    if profile is None:
        raise ValueError(f"the error floor does not hold for {spec.task.name}")
    r2_sharp = Floor(profile).least_cost(spec.epsilon)
    return TheoryResult(
        status="ok",
        r2_sharp=r2_sharp,
        samples_sharp=guarantees.depth2_samples(profile, r2_sharp),
        **(_bounds_for_f_d(spec.d, spec.epsilon) if spec.task == PAPERS_TARGET else {}),
    )


def run_theory(specs: Sequence[TheorySpec], sources: Sources) -> list[TheoryResult]:
    return [theory_result(spec) for spec in specs]
