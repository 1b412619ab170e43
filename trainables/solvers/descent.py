"""Adam on mean squared error + λ‖φ‖²/L, at a fixed width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from torch import nn

from trainables.batches import batches
from trainables.data import Split
from trainables.engines.base import Member
from trainables.engines.choose import make_engine
from trainables.models.networks import linears
from trainables.specs import Compute, Descent

_WARM_UP = 0.05


@dataclass(frozen=True)
class Problem:
    start: nn.Sequential
    train: Split
    lam: float
    seed: int


def _rate(method: Descent, step: int) -> float:
    warm = min(1.0, (step + 1) / (_WARM_UP * method.steps))
    return method.lr * warm * (1 + math.cos(math.pi * step / method.steps)) / 2


def descend(problems: Sequence[Problem], method: Descent, compute: Compute) -> list[nn.Sequential]:
    members = [
        Member(p.start, p.train, beta2=0.99, penalty=2 * p.lam / len(linears(p.start)))
        for p in problems
    ]
    engine = make_engine(members, compute)
    streams = [batches(len(p.train), method.batch_size, p.seed) for p in problems]
    for step in range(method.steps):
        losses = engine.step([_rate(method, step)] * len(members), [*map(next, streams)])
        if not any(map(math.isfinite, losses)):
            break
    return engine.networks()
