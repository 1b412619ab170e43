"""Is the network that learns f_3 the penalty's choice? It is set beside depth-3 memorisers.

All have the rows of the first seed of the preset `theorem`, and one λ.
"""

import math

from trainables.execute import execute
from trainables.runs.path import path_data
from trainables.settings import TaskRef
from trainables.solvers.base import Setting
from trainables.solvers.descent import Descent, DescentOverrides
from trainables.solvers.growth import Growth
from trainables.specs import PathSpec
from trainables.theory.kernel import fits
from trainables.theory.memorisers import Caps

TASK, D, SAMPLES = TaskRef(name="sawtooth", parameters={"cycles": "paper"}), 3, 32_000
SETTING = Setting(TASK, D, 2 * D, SAMPLES, 2, "random")
SEED, LAMBDA = 10, 1e-5


SOLVERS = {
    "growth": Growth.configure(DescentOverrides(), SETTING, None),
    "wide descent": Descent(
        widths=(288, 288), batch_size=2048, steps=10_000, lr=0.004, optimizer="soap"
    ),
}


def spec(method):
    rows = {"task": TASK, "d": D, "samples": SAMPLES, "seed": SEED}
    return PathSpec(**rows, hidden_layers=2, lam=LAMBDA, method=method)


def lifted_cost(train):
    """What the certificate's depth-2 memoriser costs behind an identity layer, at most."""
    for fit in fits(train.x, train.y, Caps(train.x).prices):
        if fit.cost < 1.02 * fit.least:
            break
    return (4 * D + 1) ** (1 / 3) * (math.sqrt(2) * fit.cost) ** (2 / 3)


if __name__ == "__main__":
    for name, method in SOLVERS.items():
        (found,) = execute([spec(method)])
        print(
            f"{name}: objective {found.objective:.4f}, cost {found.cost:.0f}, "
            f"training error {found.train_error:.3f}, test error {found.relative_error:.3f}",
            flush=True,
        )
    cost = lifted_cost(path_data(spec(method), {})[0].train)
    print(f"built through every row: objective {LAMBDA * cost:.4f}, cost {cost:.0f}")
