"""Growth: the units that it adds, what it learns, and what it refuses."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import depthsep
from tests.trainables.solvers.problems import spec
from trainables.data.arrays import Split, with_ones
from trainables.data.scores import loss
from trainables.data.tasks.built_in.teacher import Teacher
from trainables.data.tasks.sampling import draw
from trainables.errors import InputError
from trainables.execute import execute
from trainables.models.networks import hidden_widths, random_network, to_matrices
from trainables.settings import Compute, TaskRef
from trainables.solvers.base import Problem, Setting
from trainables.solvers.descent import Descent, DescentOverrides, objective
from trainables.solvers.growth import Growth
from trainables.solvers.new_units import grown, shifted_copies, split_units
from trainables.specs import read_spec

ROWS = draw(Teacher.sample, 300, 0, {"d": 2})
SMALL = {"solver": "growth", "lam": 1e-4, "steps": 500, "width": 24, "hidden_layers": 2}


def setting(d, samples, layers):
    return Setting(TaskRef(name="sawtooth"), d, 2 * d, samples, layers, "random")


def configured(*place, max_width=None, **options):
    return Growth.configure(DescentOverrides(**options), setting(*place), max_width)


def outputs(network, x):
    return network(torch.tensor(x)).detach().numpy()


def test_splitting_keeps_the_function_wherever_no_half_has_turned_past_its_bend():
    incoming, outgoing = (m.astype(float) for m in to_matrices(random_network([4, 5, 3], 0)))
    incoming[0] = 3  # every unit is active on small inputs
    x = with_ones(0.1 * ROWS.x)
    wider = split_units(incoming, outgoing, 12, np.random.default_rng(0))
    before, after = (with_ones(np.maximum(x @ a, 0)) @ b for a, b in ((incoming, outgoing), wider))
    assert after == pytest.approx(before)
    assert len(np.unique(wider[0].round(6), axis=1).T) == 12


def test_each_copy_has_a_kept_units_direction_and_bends_at_a_row():
    incoming, outgoing = (m.astype(float) for m in to_matrices(random_network([4, 9, 1], 0)))
    x = with_ones(ROWS.x.astype(float))
    units = shifted_copies(incoming, outgoing, x, 8, np.random.default_rng(0))
    strengths = np.linalg.norm(incoming, axis=0) * abs(outgoing[1:, 0])
    kept = incoming[:, np.argsort(-strengths)[:4]]
    assert units[:, :4] == pytest.approx(kept / np.linalg.norm(kept, axis=0))
    directions = units[1:] / np.linalg.norm(units[1:], axis=0)
    assert (directions[:, 4:].T @ directions[:, :4]).max(axis=1) == pytest.approx(1)
    assert abs(x @ units[:, 4:]).min(axis=0) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("widths", [[20], [10, 20], [10, 7, 20]])
def test_a_grown_network_has_the_least_squares_output_layer(widths):
    start = random_network([4, *[5] * len(widths), 1], 1)
    network = grown(start, Problem(ROWS, 1e-12, 0), widths, np.random.default_rng(0))[0]
    features = with_ones(outputs(network[:-1], ROWS.x).astype(float))
    best = features @ np.linalg.lstsq(features, ROWS.y, rcond=1e-6)[0]
    assert hidden_widths(network) == widths
    assert loss(outputs(network, ROWS.x), ROWS) == pytest.approx(np.var(best - ROWS.y), rel=0.05)


def test_growing_lowers_the_loss_of_classes():
    rows = Split(ROWS.x, np.digitize(ROWS.y, np.quantile(ROWS.y, [0.3, 0.6])))
    start = random_network([4, 8, 3], 0)
    network = grown(start, Problem(rows, 1e-6, 0, outputs=3), [32], np.random.default_rng(0))[0]
    assert loss(outputs(network, rows.x), rows) < 0.7 * loss(outputs(start, rows.x), rows)


@pytest.mark.parametrize(("d", "samples"), [(3, 32_000), (4, 160_000), (8, 500)])
def test_both_depths_get_as_many_weights_and_steps(d, samples):
    shallow, deep = (configured(d, samples, layers) for layers in (1, 2))
    networks = (random_network([2 * d, *each.widths, 1], 0) for each in (shallow, deep))
    counts = [sum(p.numel() for p in network.parameters()) for network in networks]
    assert counts[0] == pytest.approx(counts[1], rel=0.002)
    assert shallow.model_copy(update={"widths": deep.widths}) == deep


def test_it_takes_the_training_settings_and_the_cap():
    method = configured(3, 1000, 2, max_width=40, width=30, lr=0.5, optimizer="muon", steps=7)
    assert (method.widths, method.lr, method.steps) == ((30, 40), 0.5, 7)
    assert (method.label, configured(3, 1000, 2).label) == ("muon growth", "growth")


def test_its_runs_are_not_taken_for_those_of_descent():
    settings = {"widths": (8, 8), "steps": 10}
    growing, plain = (spec(2, 50, 1e-3, kind(**settings), 2) for kind in (Growth, Descent))
    assert growing.key != plain.key
    assert type(read_spec(growing.model_dump(mode="json")).method) is Growth


def test_the_round_with_the_least_objective_is_kept_and_restarts_only_lower_it():
    method, problem = configured(2, 300, 2, widths=[12, 12], steps=300), Problem(ROWS, 1e-3, 0)
    place = setting(2, 300, 2)
    rounds = [objective(each, problem) for each in method.rounds(place, problem, Compute())]
    once, thrice = (
        objective(each.solve(place, [problem], Compute())[0].network, problem)
        for each in (method, method.model_copy(update={"restarts": 2}))
    )
    assert thrice <= once == min(rounds)


@pytest.mark.parametrize("labels", [np.sign, lambda y: np.random.default_rng(0).normal(size=300)])
def test_a_label_whose_size_says_nothing_still_trains(labels):
    rows = replace(ROWS, y=labels(ROWS.y - np.median(ROWS.y)).astype(np.float32))
    method = configured(2, 300, 2, widths=[32, 32], steps=1500)
    (solution,) = method.solve(setting(2, 300, 2), [Problem(rows, 1e-6, 0)], Compute())
    assert loss(outputs(solution.network, rows.x), rows) < 0.5 * rows.y.var()


@pytest.mark.parametrize(
    "changes",
    [
        {"hidden_layers": 1},
        {"hidden_layers": 3},
        {"linear_layers": 1},
        {"penalise_biases": False},
        {"optimizer": "adamw"},
        {"engine": "stacked"},
    ],
    ids=str,
)
def test_it_learns_a_teacher_at_any_depth_and_with_any_built_in_model(changes):
    run = depthsep.train(SMALL | {"task": "teacher", "d": 2, "samples": 300} | changes)
    assert run.row["relative_error"] < 0.05


def test_it_learns_classes():
    run = depthsep.train(SMALL | {"task": "sparse_parity", "d": 6, "samples": 500})
    assert run.row["test_score"] > 0.95


def test_a_penalty_that_kills_every_unit_leaves_a_constant():
    (result,) = execute([spec(2, 200, 100.0, configured(2, 200, 2, widths=[8, 8]), 2)])
    assert (result.status, result.relative_error) == ("ok", pytest.approx(1, abs=0.02))


def test_a_rate_that_diverges_is_recorded_as_that():
    method = configured(2, 200, 2, widths=[8, 8], optimizer="sgd", lr=1e6, steps=500)
    assert execute([spec(2, 200, 1e-5, method, 2)])[0].status == "diverged"


def test_another_start_is_refused():
    with pytest.raises(InputError, match="random"):
        depthsep.train(SMALL | {"task": "sawtooth", "d": 2, "samples": 100, "start": "spectral"})


@pytest.mark.slow
def test_depth_3_learns_the_norm_papers_target_from_a_random_start():
    (result,) = execute([spec(3, 32_000, 1e-5, configured(3, 32_000, 2), 2, cycles="paper")])
    assert result.relative_error < 0.1
