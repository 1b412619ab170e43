"""What the tests of solvers share."""

import numpy as np
import torch

from trainables.settings import TaskRef
from trainables.specs import PathSpec


def spec(d, samples, lam, method, layers=1, cycles=1, **more):
    task = TaskRef(name="sawtooth", parameters={"cycles": cycles})
    return PathSpec(
        task=task,
        d=d,
        samples=samples,
        hidden_layers=layers,
        seed=0,
        lam=lam,
        method=method,
        **more,
    )


def loss(network, split):
    return float(
        np.mean((network.float()(torch.tensor(split.x)).detach().numpy()[:, 0] - split.y) ** 2)
    )
