"""Each option of a model, against the same network and training written out in plain torch."""

import math
from copy import deepcopy
from itertools import product

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from tests.helpers import take_step
from trainables.data.arrays import Split
from trainables.engines.autograd import AutogradEngine, mean_loss
from trainables.engines.base import Member
from trainables.engines.choose import able_to_run
from trainables.engines.stacked import StackedEngine
from trainables.engines.tuned import TunedEngine
from trainables.execute import execute
from trainables.models.base import Shape
from trainables.models.mlp import Mlp
from trainables.models.networks import linears, seeded
from trainables.optimizers.catalogue import optimizer_named
from trainables.runs.grid import fresh_data, grid_data
from trainables.settings import Compute, TaskRef, Training
from trainables.specs import GridSpec

OPTIONS = [
    Mlp(activation=activation, residual=residual, norm=norm, init="spread")
    for activation, residual, norm in product(
        ("relu", "gelu", "tanh", "silu"), (False, True), ("none", "layer")
    )
]


def built(model, shape, width, seed=0):
    with seeded(seed):
        return model.build(shape, width)


def sample(shape, rows=301):
    rng = np.random.default_rng(0)
    x = 2 * rng.normal(size=(rows, shape.inputs)).astype("float32")
    return Split(
        x, rng.integers(shape.outputs, size=rows) if shape.outputs > 1 else np.sin(x[:, 0])
    )


def by_hand(model, network, x):
    *hidden, head = linears(network)
    norms = [layer for layer in network.modules() if isinstance(layer, nn.LayerNorm)]
    assert len(norms) == (len(hidden) if model.norm == "layer" else 0)
    for number, layer in enumerate(hidden):
        z = x @ layer.weight.T + layer.bias
        if norms:
            z = (z - z.mean(1, True)) / (z.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
            z = z * norms[number].weight + norms[number].bias
        units = getattr(functional, model.activation)(z)
        x = x + units if model.residual and number and x.shape == z.shape else units
    return x @ head.weight.T + head.bias


@pytest.mark.parametrize("model", OPTIONS, ids=str)
@pytest.mark.parametrize("widths", [(70,), (9, 9, 9), (17, 17, 5, 5)])
def test_outputs_and_tuned_gradients_equal_plain_torch(model, widths):
    model, shape = model.model_copy(update={"widths": widths}), Shape(4, len(widths), len(widths))
    network, train = built(model, shape, 0), sample(shape)
    with seeded(1), torch.no_grad():
        for weights in network.parameters():  # so that no gain is 1 and no bias 0
            weights += 0.1 * torch.randn_like(weights)
    assert sum(weights.numel() for weights in network.parameters()) == model.parameters(shape, 0)
    expected = by_hand(model, network, torch.tensor(train.x))
    torch.testing.assert_close(network(torch.tensor(train.x)), expected, atol=2e-5, rtol=1e-4)
    loss = mean_loss(expected, torch.tensor(train.y))
    loss.backward()
    engine = TunedEngine(Member(network, train))
    assert take_step(engine, [0.0], [None]) == pytest.approx([loss.item()], rel=1e-5)
    layers = [part for part in network.modules() if isinstance(part, nn.Linear | nn.LayerNorm)]
    for ours, layer in zip(engine._gradients, layers, strict=True):
        gradient = torch.vstack([layer.bias.grad, layer.weight.grad.t()]).numpy()
        np.testing.assert_allclose(ours[:, : gradient.shape[1]], gradient, atol=2e-5, rtol=1e-4)
        assert not ours[:, gradient.shape[1] :].any()


def test_each_start_draws_what_it_says():
    shape = Shape(50, 1, 2)
    paper, spread, default, mup = (
        linears(built(Mlp(init=init), shape, 1024))
        for init in ("kaiming", "spread", "torch", "mup")
    )
    with seeded(0):
        plain = [nn.Linear(50, 1024), nn.Linear(1024, 1024), nn.Linear(1024, 1)]
    for ours, theirs in zip(default, plain, strict=True):
        assert torch.equal(ours.weight, theirs.weight)
        assert torch.equal(ours.bias, theirs.bias)
    for layer, other in zip(paper, spread, strict=True):
        assert layer.weight.std().item() == pytest.approx(math.sqrt(2 / layer.in_features), rel=0.1)
        assert torch.equal(layer.weight, other.weight)
        assert not layer.bias.any()
    assert [layer.bias.square().mean().item() for layer in spread] == pytest.approx(
        [1, 0, 0], abs=0.15
    )
    torch.testing.assert_close(mup[-1].weight, paper[-1].weight / 4)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("rounding", ["at_most", "nearest"])
def test_a_norms_parameters_count_against_the_budget(seed, rounding):
    *sizes, budget = map(
        int, np.random.default_rng(seed).integers([1, 1, 1, 200], [30, 4, 9, 9000])
    )
    model, shape = Mlp(norm="layer"), Shape(*sizes)
    counts = {width: model.parameters(shape, width) for width in range(1, budget)}
    allowed = [width for width, count in counts.items() if count <= budget or rounding == "nearest"]
    best = min(allowed, key=lambda width: abs(counts[width] - budget))
    assert model.width_for(budget, shape, rounding) == best


def spec(model, engine="tuned", fresh_rows=0, task="smooth_regression", **changes):
    training = Training(**{"max_epochs": 15, "train_rows": 200, "lr": 0.01} | changes)
    return GridSpec(
        task=TaskRef(name=task),
        hidden_layers=3,
        budget=2000,
        seed=0,
        training=training,
        model=model,
        fresh_rows=fresh_rows,
        compute=able_to_run(training.optimizer, model.compute(Compute(engine=engine))),
    )


@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
@pytest.mark.parametrize("model", [Mlp(), OPTIONS[7], Mlp(init="mup", norm="layer")], ids=str)
def test_a_whole_run_equals_a_plain_loop(model, optimizer):
    run = spec(model, optimizer=optimizer, momentum=0.5, weight_decay=0.5)
    (result,), train = execute([run]), grid_data(run, {}).train
    network = built(model, Shape(8, 1, 3), result.width)
    scales = model.rate_scales(network, optimizer_named(optimizer))
    groups = [
        {
            "params": [values],
            "lr": 0.01 * scales.get(name, 1),
            "weight_decay": 0.5 / scales.get(name, 1),
        }
        for name, values in network.named_parameters()
    ]
    step = (
        torch.optim.SGD(groups, momentum=0.5) if optimizer == "sgd" else torch.optim.AdamW(groups)
    )
    schedule = torch.optim.lr_scheduler.LambdaLR(
        step, lambda epoch: 0.01 + 0.99 * (1 + math.cos(math.pi * epoch / 15)) / 2
    )
    for _ in range(15):
        step.zero_grad()
        loss = mean_loss(by_hand(model, network, torch.tensor(train.x)), torch.tensor(train.y))
        loss.backward()
        step.step()
        schedule.step()
    assert result.final_train_loss == pytest.approx(loss.item(), rel=1e-3)


def movement(init, width, optimizer):
    """How far three steps move each layer's outputs, as a root mean square over a few seeds."""
    model, shape, moved = Mlp(init=init), Shape(8, 1, 3), []
    # A far target, or else SGD's steps would follow the first outputs, which shrink with the width.
    train = Split(sample(shape, 64).x, np.full(64, 30, np.float32))
    for seed in range(2):
        start = built(model, shape, width, seed)
        rule = optimizer_named(optimizer, momentum=0.0)
        scales = model.rate_scales(start, rule)
        engine = AutogradEngine(Member(deepcopy(start), train, rule, rate_scales=scales))
        for _ in range(3):
            take_step(engine, [1e-5], [None])
        x, (end,) = torch.tensor(train.x), engine.networks()
        moved.append([(end[:n](x) - start[:n](x)).square().mean().item() for n in (1, 3, 5, 7)])
    return np.sqrt(np.mean(moved, axis=0))


@pytest.mark.slow
@pytest.mark.parametrize("optimizer", ["adamw", "sgd"])
def test_the_coordinate_check_of_mup(optimizer):
    """At 16 times the width, μP moves every layer about as far, and the paper's start does not."""
    mup, paper = (
        movement(i, 1024, optimizer) / movement(i, 64, optimizer) for i in ("mup", "kaiming")
    )
    assert ((mup > 1 / 3) & (mup < 2)).all(), mup
    assert paper.max() > 5


def test_no_engine_takes_another_network_for_relu():
    shape = Shape(3, 1, 2)
    foreign = Member(nn.Sequential(nn.Linear(3, 4), nn.ELU(), nn.Linear(4, 1)), sample(shape))
    with pytest.raises(ValueError, match="built-in networks"):
        StackedEngine([foreign], "cpu")
    with pytest.raises(ValueError, match="built-in MLPs"):
        TunedEngine(foreign)
    assert spec(Mlp(activation="gelu"), "stacked").compute.engine == "tuned"
    assert spec(Mlp(init="spread"), "stacked").compute.engine == "stacked"
    assert spec(Mlp(), optimizer="lbfgs").compute.engine == "autograd"


@pytest.mark.parametrize("model", OPTIONS[::3], ids=str)
def test_a_run_that_blows_up_is_diverged(model):
    assert execute([spec(model, lr=1e30, weight_decay=1)])[0].status == "diverged"


def test_fresh_samples_are_new_rows_of_the_same_target_and_change_no_other_result():
    plain, fresh = (spec(Mlp(), task="teacher", fresh_rows=n, max_epochs=300) for n in (0, 5000))
    without, scored = execute([plain, fresh])
    assert (without.test_score, without.fresh_test_score) == (scored.test_score, None)
    assert (
        scored.fresh_val_score
        != scored.fresh_test_score
        == pytest.approx(scored.test_score, abs=0.03)
    )
    data = grid_data(fresh, {})
    rows = np.vstack([split.x for split in (data.train, data.val, data.test, *fresh_data(fresh))])
    assert len(np.unique(rows, axis=0)) == len(rows)
