"""A step of each optimiser in the tuned engine, against AdamW's and against plain torch's.

Networks have 10K parameters, and batches 256 rows. Times are the processor's, and the least of
several repeats that take turns, so that a busy machine changes the ratios little.
"""

import time
from itertools import product

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from benchmarks.common import size
from trainables.data.arrays import Split
from trainables.engines.base import Engine, Member
from trainables.engines.choose import make_engine
from trainables.models.base import Shape
from trainables.models.mlp import Mlp
from trainables.models.networks import seeded
from trainables.optimizers.catalogue import optimizer_named
from trainables.optimizers.soap import STEPS_A_REFRESH
from trainables.settings import Compute, EngineName

OPTIMIZERS = ["adamw", "sgd", "muon", "soap"]
ENGINES: list[EngineName] = ["tuned", "autograd"]
ROWS, BATCH, BUDGET = 4096, 256, 10_000


def engine_for(shape: Shape, optimizer: str, engine: EngineName) -> Engine:
    x = np.random.default_rng(0).standard_normal((ROWS, shape.inputs), np.float32)
    with seeded(0):
        network = Mlp().build(shape, Mlp().width_for(BUDGET, shape, "nearest"))
    member = Member(network, Split(x, np.sin(x[:, 0])), optimizer_named(optimizer), 1e-2)
    return make_engine([member], Compute(engine=engine))


def seconds_a_step(engine: Engine) -> float:
    batches = np.random.default_rng(0).integers(ROWS, size=(STEPS_A_REFRESH, BATCH))
    rates, rows = [[1e-3]] * len(batches), [[batch] for batch in batches]
    began = time.process_time()
    engine.steps(rates, rows)
    return (time.process_time() - began) / len(batches)


def compare(shape: Shape) -> dict[str, float]:
    engines = {pair: engine_for(shape, *pair) for pair in product(OPTIMIZERS, ENGINES)}
    repeats = [{key: seconds_a_step(e) for key, e in engines.items()} for _ in range(size(9, 1))]
    times = pd.DataFrame(repeats).min()
    adams = times["adamw", "tuned"]
    row = {"inputs": shape.inputs, "hidden layers": shape.hidden_layers, "adamw, µs": 1e6 * adams}
    row |= {f"{name}/adamw": times[name, "tuned"] / adams for name in OPTIMIZERS[1:]}
    return row | {f"torch/{n}": times[n, "autograd"] / times[n, "tuned"] for n in OPTIMIZERS}


if __name__ == "__main__":
    torch.set_flush_denormal(True)  # as in a run
    cases = product(size([8, 20, 33, 50, 100], [8]), size([1, 2, 4, 8], [2]))
    with threadpool_limits(1):
        table = pd.DataFrame([compare(Shape(inputs, 1, layers)) for inputs, layers in cases])
    torch.set_flush_denormal(False)
    print(table.round(2).to_string(index=False))
