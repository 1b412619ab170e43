"""The run that computes bounds on cost and samples. It draws no rows."""

from collections.abc import Sequence

from trainables.data.tasks.built_in.sawtooth import paper_target
from trainables.data.tasks.sources import Sources
from trainables.results import TheoryResult
from trainables.specs import TheorySpec
from trainables.theory import bounds, from_norms, guarantees
from trainables.theory.floor import Floor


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


def run_theory(specs: Sequence[TheorySpec], sources: Sources) -> list[TheoryResult]:
    return [theory_result(spec) for spec in specs]
