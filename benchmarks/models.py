"""Each model on the tuned engine, beside the plain loop on the same core, in processor time."""

import time
from collections.abc import Callable
from functools import partial
from itertools import product

import pandas as pd
import torch

from benchmarks import baseline
from benchmarks.common import size
from trainables.execute import execute
from trainables.models.mlp import Mlp
from trainables.settings import TaskRef, Training
from trainables.specs import GridSpec

MODELS = {
    "gelu": Mlp(activation="gelu"),
    "residual": Mlp(residual=True),
    "layer norm": Mlp(norm="layer"),
}


def seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def both(model: Mlp, layers: int, budget: int, epochs: int) -> tuple[float, float]:
    spec = GridSpec(
        task=TaskRef(name="smooth_regression"),
        hidden_layers=layers,
        budget=budget,
        seed=0,
        training=Training(max_epochs=epochs, patience=epochs),
        model=model,
    )
    return seconds(partial(execute, [spec])), seconds(partial(baseline.train, spec))


if __name__ == "__main__":
    torch.set_num_threads(1)
    both(MODELS["gelu"], 2, 100, 1)  # imports and kernels
    rows = [
        (name, layers, *both(MODELS[name], layers, budget, size(40, 1)))
        for name, layers, budget in product(
            MODELS, size([1, 2, 4, 8], [2]), size([5000, 20_000, 50_000], [100])
        )
    ]
    table = pd.DataFrame(rows, columns=["model", "hidden_layers", "tuned", "plain"])
    sums = table.groupby(["model", "hidden_layers"], sort=False).sum().unstack()
    gains = (sums["plain"] / sums["tuned"]).assign(
        all=sums["plain"].T.sum() / sums["tuned"].T.sum()
    )
    print(gains.round(1))
