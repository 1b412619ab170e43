"""Muon and SOAP, in every engine, against `references`."""

import tracemalloc
from copy import deepcopy
from itertools import pairwise

import numpy as np
import pytest
import torch
from torch import nn

from tests.helpers import take_step
from tests.trainables.optimizers import references
from trainables.data.arrays import Split
from trainables.engines.autograd import AutogradEngine, mean_loss
from trainables.engines.base import Member
from trainables.engines.choose import make_engine
from trainables.engines.stacked import StackedEngine
from trainables.engines.tuned import TunedEngine
from trainables.models.base import Shape, Size
from trainables.models.mlp import Mlp
from trainables.models.networks import named_layers, random_network, seeded, to_matrices
from trainables.optimizers.muon import Muon
from trainables.optimizers.soap import Soap
from trainables.settings import Compute, Training

REFERENCES = {Muon(): references.Muon, Soap(): references.Soap}
TOLERANCES = {Muon(): 1e-3, Soap(): 2e-2}
"""SOAP's QR has a condition of up to 1e5, by which it multiplies float32's 1e-7."""
each_optimizer = pytest.mark.parametrize("optimizer", REFERENCES, ids=lambda each: each.name)
MODERN = Mlp(activation="gelu", residual=True, norm="layer", init="mup")
NETWORKS = {
    "too wide to rotate": (Mlp(widths=[310]), Shape(3, 1, 1)),
    "two logits": (Mlp(widths=[17]), Shape(20, 2, 1)),
    "deep": (Mlp(widths=[37, 35, 1, 5], init="spread", activation="tanh"), Shape(5, 4, 4)),
    "modern": (MODERN, Shape(4, 1, 2)),
}


def rows(inputs, outputs=1):
    random = np.random.default_rng(0)
    x = random.normal(size=(200, inputs)).astype("f")
    return Split(x, random.integers(outputs, size=200) if outputs > 1 else np.sin(x[:, 0]))


def matrices(network, of=lambda weights: weights.detach()):
    layers = named_layers(network).values()
    return [torch.vstack([of(each.bias), of(each.weight).t()]).double() for each in layers]


def gradients(network, batch):
    network, y = deepcopy(network).double(), torch.tensor(batch.y)
    outputs = network(torch.tensor(batch.x).double())
    mean_loss(outputs, y if batch.has_classes else y.double()).backward()
    return matrices(network, lambda weights: weights.grad)


@each_optimizer
@pytest.mark.parametrize("engine_name", ["tuned", "autograd", "stacked"])
@pytest.mark.parametrize(("model", "shape"), NETWORKS.values(), ids=NETWORKS)
def test_each_step_is_the_references(optimizer, engine_name, model, shape):
    """The reference keeps its own moments, but takes each gradient at the engine's weights."""
    with seeded(0):
        network = model.build(shape, 12)
    train, by_name = rows(shape.inputs, shape.outputs), model.rate_scales(network, optimizer)
    rate, decay, penalty = 0.01, 0.3, 0.02
    member = Member(deepcopy(network), train, optimizer, decay, penalty, rate_scales=by_name)
    engine = make_engine([member], Compute(engine=engine_name))
    scale_of = {weights: by_name.get(name, 1) for name, weights in network.named_parameters()}
    scales = matrices(network, lambda weights: torch.full_like(weights, scale_of[weights]))
    rules = [
        REFERENCES[optimizer]() if isinstance(layer, nn.Linear) else references.Adam()
        for layer in named_layers(network).values()
    ]
    for step in range(24):  # past SOAP's second refresh
        batch = np.random.default_rng(step).permutation(200)[:90]
        before = zip(
            rules, scales, matrices(network), gradients(network, train[batch]), strict=True
        )
        take_step(engine, [rate], [batch])
        network = deepcopy(engine.networks()[0])
        for (rule, scale, old, gradient), new in zip(before, matrices(network), strict=True):
            expected = rule(gradient + penalty * old)
            taken = (old * (1 - rate * decay) - new) / (rate * scale)
            assert (taken - expected).norm() < TOLERANCES[optimizer] * expected.norm(), step


def test_muon_is_torchs_up_to_its_rounding():
    with seeded(0):
        ours, steps = nn.Linear(9, 20, bias=False), torch.randn(10, 20, 9)
    start, theirs = deepcopy(ours), deepcopy(ours)
    settings = {"lr": 0.02, "weight_decay": 0.5}
    optimisers = (
        Muon().build([{"params": [*ours.named_parameters()], **settings}]),
        torch.optim.Muon(theirs.parameters(), adjust_lr_fn="match_rms_adamw", **settings),
    )
    for gradient in steps:
        ours.weight.grad, theirs.weight.grad = gradient.clone(), gradient.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours.weight - theirs.weight).norm() < 0.02 * (start.weight - theirs.weight).norm()


@each_optimizer
def test_a_member_of_a_stack_trains_as_if_it_were_alone(optimizer):
    """Beside it are one that is too wide to rotate, one of a single unit, and one that diverges."""
    widths, rates = (6, 305, 1, 6), [0.01, 0.01, 0.01, 1e30]
    members = [Member(random_network([3, n, 1], n), rows(3), optimizer, 0.1, 0.01) for n in widths]
    stack = StackedEngine(members, "cpu")
    losses = stack.steps([rates] * 24, [[None] * 4] * 24)
    assert np.isfinite(losses[-1]).tolist() == [True, True, True, False]
    for number, member in enumerate(members[:3]):
        alone = StackedEngine([member], "cpu").steps([[0.01]] * 24, [[None]] * 24)
        np.testing.assert_allclose(losses[:, number], alone[:, 0], rtol=1e-3)


@each_optimizer
@pytest.mark.parametrize("make", [TunedEngine, AutogradEngine])
def test_a_layer_without_any_gradient_stays_as_it_is(optimizer, make):
    network = random_network([3, 5, 4, 1], 0)
    network[0].bias.data.fill_(-100)
    start = to_matrices(network)[0]
    engine = make(Member(network, rows(3), optimizer))
    assert np.isfinite(engine.steps([[0.01]] * 3, [[None]] * 3)).all()
    assert (to_matrices(engine.networks()[0])[0] == start).all()


class Unusual(nn.Module):
    def __init__(self):
        super().__init__()
        self.filter, self.head, self.unused = nn.Conv1d(1, 4, 2), nn.Linear(8, 1), nn.Linear(2, 2)
        self.gain = nn.Parameter(torch.tensor(1.0))
        self.head.bias.requires_grad_(False)

    def forward(self, x):
        return self.gain * self.head(self.filter(x[:, None]).tanh().flatten(1))


@each_optimizer
def test_a_users_module_trains_what_has_a_gradient_and_nothing_else(optimizer):
    with seeded(0):
        network = Unusual()
    start = deepcopy(network.state_dict())
    engine = AutogradEngine(Member(network, rows(3), optimizer, weight_decay=0.01))
    losses = engine.steps([[0.03]] * 30, [[None]] * 30)
    assert losses[-1] < 0.3 * losses[0]
    still = {name for name, now in network.state_dict().items() if now.equal(start[name])}
    assert still == {"head.bias", "unused.weight", "unused.bias"}


@each_optimizer
def test_memory_and_its_estimate_are_linear_in_a_wide_layer(optimizer):
    def measured_and_guessed(width):
        member = Member(random_network([8, width, 1], 0), rows(8), optimizer)
        tracemalloc.start()
        take_step(TunedEngine(member), [0.01], [None])
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        run = Shape(8, 1, 1), Size(width, 10 * width), Training(optimizer=optimizer.name), Compute()
        return np.array([peak, Mlp().memory(*run), Mlp().seconds(*run)])

    measured_and_guessed(4)  # loads the kernels
    for narrow, wide in pairwise(map(measured_and_guessed, (5000, 20_000))):
        assert (wide < 4.1 * narrow).all()
        assert wide[0] < wide[1]
