"""The budget protocol as a researcher would write it."""

import copy

import torch
from torch import nn

from trainables.data import Split
from trainables.models.budgets import width_for
from trainables.models.networks import random_network
from trainables.specs import GridSpec
from trainables.tasks.sampling import grid_data


def _score(network: nn.Sequential, split: Split) -> float:
    with torch.no_grad():
        outputs, y = network(torch.from_numpy(split.x)), torch.from_numpy(split.y)
    if split.has_classes:
        return float((outputs.argmax(1) == y).float().mean())
    return float(1 - (outputs[:, 0] - y).square().mean() / y.var(correction=0))


def train(spec: GridSpec) -> float:
    """Returns the test score."""
    data, settings = grid_data(spec, {}), spec.training
    width = width_for(spec.budget, data.inputs, data.outputs, spec.hidden_layers, spec.rounding)
    sizes = [data.inputs, *[width] * spec.hidden_layers, data.outputs]
    network = random_network(sizes, spec.seed, kaiming=True)
    optimiser = torch.optim.AdamW(
        network.parameters(), settings.lr, weight_decay=settings.weight_decay
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(
        optimiser, settings.max_epochs, settings.lr / 100
    )
    criterion = nn.CrossEntropyLoss() if data.train.has_classes else nn.MSELoss()
    x, y = torch.from_numpy(data.train.x), torch.from_numpy(data.train.y)
    best, best_epoch, kept, history = -torch.inf, 0, network, []
    for epoch in range(1, settings.max_epochs + 1):
        optimiser.zero_grad()
        criterion(network(x).squeeze(1), y).backward()
        optimiser.step()
        schedule.step()
        history.append((_score(network, data.train), _score(network, data.val)))
        if history[-1][1] > best:
            best, best_epoch, kept = history[-1][1], epoch, copy.deepcopy(network)
        if epoch - best_epoch >= settings.patience:
            break
    return _score(kept, data.test)
