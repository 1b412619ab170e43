"""Adam with decoupled weight decay. The norm study has no decay, and so uses plain Adam."""

import torch

from trainables.optimizers.base import Groups, Optimizer

BETA1, EPSILON = 0.9, 1e-8


class AdamW(Optimizer):
    name = "adamw"

    beta2: float = 0.999

    def build(self, groups: Groups) -> torch.optim.Optimizer:
        return torch.optim.AdamW(groups, betas=(BETA1, self.beta2), eps=EPSILON)
