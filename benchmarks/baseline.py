"""The budget protocol as a researcher would write it."""

import copy

import torch
from torch import Tensor, nn

from trainables.data.arrays import Split
from trainables.models.base import Shape
from trainables.models.networks import seeded
from trainables.runs.grid import grid_data
from trainables.specs import GridSpec


def _tensors(split: Split, device: str) -> tuple[Tensor, Tensor]:
    return torch.from_numpy(split.x).to(device), torch.from_numpy(split.y).to(device)


def _score(network: nn.Module, x: Tensor, y: Tensor) -> float:
    with torch.no_grad():
        outputs = network(x)
    if not y.is_floating_point():
        return float((outputs.argmax(1) == y).float().mean())
    return float(1 - (outputs[:, 0] - y).square().mean() / y.var(correction=0))


def train(spec: GridSpec, device: str = "cpu") -> float:
    """Returns the test score."""
    data, settings = grid_data(spec, {}), spec.training
    shape = Shape(data.inputs, data.outputs, spec.hidden_layers)
    with seeded(spec.seed):
        network = spec.model.build(shape, spec.model.width_for(spec.budget, shape, spec.rounding))
    network.to(device)
    optimiser = torch.optim.AdamW(
        network.parameters(), settings.lr, weight_decay=settings.weight_decay
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(
        optimiser, settings.max_epochs, settings.lr / 100
    )
    criterion = nn.CrossEntropyLoss() if data.train.has_classes else nn.MSELoss()
    (x, y), val, test = (_tensors(split, device) for split in (data.train, data.val, data.test))
    best, best_epoch, kept, history = -torch.inf, 0, network, []
    for epoch in range(1, settings.max_epochs + 1):
        optimiser.zero_grad()
        criterion(network(x).squeeze(1), y).backward()
        optimiser.step()
        schedule.step()
        history.append((_score(network, x, y), _score(network, *val)))
        if history[-1][1] > best:
            best, best_epoch, kept = history[-1][1], epoch, copy.deepcopy(network)
        if epoch - best_epoch >= settings.patience:
            break
    return _score(kept, *test)
