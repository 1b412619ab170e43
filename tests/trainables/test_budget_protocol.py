from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch

from trainables.data.tasks.built_in import TASKS
from trainables.execute import execute
from trainables.models.budgets import count_parameters, width_for
from trainables.models.networks import random_network
from trainables.runs.budget_protocol import EarlyStopping, cosine_rate
from trainables.runs.grid import begin_grid, grid_data
from trainables.settings import Compute, TaskRef, Training, choose
from trainables.specs import GridSpec


def spec(task="smooth_regression", layers=2, budget=500, seed=0, engine="tuned", **training):
    return GridSpec(
        task=TaskRef(name=task),
        hidden_layers=layers,
        budget=budget,
        seed=seed,
        training=choose(task, TASKS, "task").protocol.model_copy(update=training),
        compute=Compute(engine=engine),
        keep_weights=True,
    )


def test_widths_are_the_papers():
    widths = [width_for(b, 20, 2, h, "nearest") for b in (5000, 50000) for h in (1, 2, 4, 8)]
    assert widths == [217, 60, 37, 25, 2174, 212, 125, 82]


@pytest.mark.parametrize("seed", range(30))
def test_at_most_gives_the_widest_network_within_the_budget(seed):
    inputs, outputs, layers, budget = map(
        int, np.random.default_rng(seed).integers(1, [50, 5, 9, 3000])
    )
    width = width_for(budget, inputs, outputs, layers, "at_most")
    assert count_parameters(inputs, outputs, layers, width + 1) > budget
    if width:
        network = random_network([inputs, *[width] * layers, outputs], 0)
        real = sum(p.numel() for p in network.parameters())
        assert real == count_parameters(inputs, outputs, layers, width) <= budget


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "layers", "score", "epochs"),
    [
        ("sparse_parity", 1, 0.994, 361),
        ("sparse_parity", 2, 0.997, 83),
        ("smooth_regression", 2, 0.920, None),
    ],
)
def test_published_cells_come_back(task, layers, score, epochs):
    (result,) = execute([spec(task, layers, 5000, seed=42)])
    assert result.test_score == pytest.approx(score, abs=0.02)
    assert epochs is None or result.epochs_to_threshold == pytest.approx(epochs, rel=0.1)


def test_the_schedule_is_torchs_cosine():
    optimiser = torch.optim.SGD([torch.zeros(1)], lr=1e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, 800, eta_min=1e-5)
    for epoch in range(1, 801):
        assert cosine_rate(Training(), epoch) == pytest.approx(schedule.get_last_lr()[0])
        optimiser.step()
        schedule.step()


def test_a_rate_without_a_length_rises_and_then_falls_as_an_inverse_root():
    def rates(epochs):
        run = spec(schedule="inverse_root", lr=1, batch_size=16, max_epochs=epochs)
        return np.ravel(begin_grid(run, {}).loop.schedule(range(8000)))

    assert rates(80)[[49, 99, 2999, 7999]] == pytest.approx([0.488, 0.953, 1 / 2, 1 / 3], abs=1e-3)
    assert rates(80).tolist() == rates(800).tolist()


@pytest.mark.parametrize(
    ("error", "stop", "best"),
    [
        (lambda epoch: 0.5, 6, 1),
        (lambda epoch: 1 / epoch, 100, 100),
        (lambda epoch: 0.5 ** min(epoch / 4, 5) - 1e-6 * epoch, 40, 40),  # slight gains after 20
        (lambda epoch: 0.1**epoch, 10, 10),  # the fifth is the last to gain 1% of 0.001
    ],
)
def test_a_run_stops_once_its_later_half_has_gained_too_little(error, stop, best):
    stopping = EarlyStopping(Training(checkpoint="loss", patience=5, max_epochs=100, min_gain=0.01))
    while not stopping.stopped:
        stopping.observe(0, 0, -error(stopping.epoch + 1), 0)
    assert (stopping.epoch, stopping.best_epoch) == (stop, best)


def test_scores_and_weights_are_those_of_the_best_epoch():
    run = spec(lr=0.1, train_rows=60, patience=15)
    (result,) = execute([run])
    assert result.epochs == result.best_epoch + 15
    assert not result.hit_epoch_cap
    assert result.val_score >= max(result.curve["val_score"]) - 1e-5
    network = random_network([8, result.width, result.width, 1], 1)
    network.load_state_dict(safetensors.torch.load(result.weights))
    test = grid_data(run, {}).test
    error = np.mean((network(torch.tensor(test.x)).detach().numpy()[:, 0] - test.y) ** 2)
    assert result.test_score == pytest.approx(1 - error / test.y.var(), abs=1e-5)


@pytest.mark.parametrize("engine", ["tuned", "autograd", "stacked"])
@pytest.mark.parametrize(("task", "layers"), [("sparse_parity", 1), ("smooth_regression", 2)])
def test_a_run_that_blows_up_is_diverged_and_its_neighbour_is_not(engine, task, layers):
    bad, good = execute(
        [spec(task, layers, engine=engine, lr=lr, max_epochs=5) for lr in (1e30, 1e-3)]
    )
    assert (bad.status, bad.test_score, good.status) == ("diverged", None, "ok")


STALLING = {"schedule": "inverse_root", "average": 0.9, "min_gain": 0.05, "max_epochs": 150}


@pytest.mark.parametrize("more", [{}, STALLING, STALLING | {"checkpoint": "loss"}])
def test_engines_agree_on_whole_runs_with_minibatches_and_early_stops(more):
    settings = {"lr": 0.03, "train_rows": 100, "patience": 2, "max_epochs": 30, "batch_size": 32}
    settings |= more
    by_engine = [
        execute([spec(seed=seed, engine=engine, **settings) for seed in range(3)])
        for engine in ("autograd", "tuned", "stacked")
    ]
    for reference, *others in zip(*by_engine, strict=True):
        assert not (more and reference.hit_epoch_cap)
        for other in others:
            assert (other.epochs, other.best_epoch) == (reference.epochs, reference.best_epoch)
            assert other.test_score == pytest.approx(reference.test_score, abs=1e-3)


def test_batching_does_not_change_a_result():
    specs = [spec(seed=seed, max_epochs=10) for seed in range(3)]
    assert replace(execute(specs)[1], seconds=0) == replace(execute(specs[1:2])[0], seconds=0)
