"""SGD with momentum. Its decay is part of the gradient, where it acts far more than AdamW's."""

import torch

from trainables.optimizers.base import Groups, Optimizer


class Sgd(Optimizer):
    name = "sgd"
    defaults = {"lr": 0.001, "weight_decay": 0.0}  # at 0.003, a layer of 5,000 units diverges
    ranges = {"weight_decay": (1e-6, 1e-2)}
    normalises = False

    momentum: float = 0.9

    def build(self, groups: Groups) -> torch.optim.Optimizer:
        return torch.optim.SGD(groups, momentum=self.momentum)

    def decay_steps(self, steps: float) -> float:
        return steps / (1 - self.momentum)  # momentum applies each step's decay again and again
