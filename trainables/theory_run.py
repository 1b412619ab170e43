"""The norm paper's bounds in one dimension, as a run."""

from collections.abc import Sequence

from trainables.results import OnMetrics, TheoryResult
from trainables.specs import TheorySpec
from trainables.tasks.sources import Sources
from trainables.theory import bounds


def theory_result(spec: TheorySpec) -> TheoryResult:
    distances = bounds.polynomial_distances(spec.d)
    epsilon = spec.epsilon * distances[0] ** 2
    r2_lower, degree = bounds.depth2_cost_bound(spec.d, distances, epsilon)
    pieces = bounds.pieces_within(spec.d, epsilon)
    return TheoryResult(
        status="ok",
        norm_squared=float(distances[0] ** 2),
        a_2d=float(distances[2 * spec.d]),
        r2_lower=r2_lower,
        degree=degree,
        r3_upper=bounds.approximant_cost(spec.d, pieces),
        pieces=pieces,
        samples_lower=bounds.depth2_samples_bound(spec.d, r2_lower),
    )


def run_theory(
    specs: Sequence[TheorySpec], sources: Sources, on_metrics: OnMetrics | None = None
) -> list[TheoryResult]:
    return [theory_result(spec) for spec in specs]
