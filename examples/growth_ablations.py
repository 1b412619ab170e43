"""Which parts of the growth solver does f_3 need? Each line changes one, and keeps the rest.

The rows, widths, steps and λs are those of the preset `theorem`, and validation chooses λ.
"""

import numpy as np

from trainables.execute import execute
from trainables.settings import TaskRef
from trainables.solvers.base import Setting
from trainables.solvers.descent import DescentOverrides
from trainables.solvers.growth import Growth
from trainables.specs import PathSpec

TASK, D, SAMPLES = TaskRef(name="sawtooth", parameters={"cycles": "paper"}), 3, 32_000
SETTING = Setting(TASK, D, 2 * D, SAMPLES, 2, "random")
SEEDS, LAMBDAS = (10, 11, 12), [1e-6, 1e-5, 1e-4, 1e-3, 1e-2]


class SquaredLabel(Growth):
    def easier_label(self, y):
        return np.square(y - np.median(y))


class OwnLabel(Growth):
    def easier_label(self, y):
        return y


class WideFirstLayer(Growth):
    def first_widths(self):
        return [self.widths[0], super().first_widths()[-1]]


class NoGrowing(Growth):
    def first_widths(self):
        return list(self.widths)

    def grow(self, network, problem, random):
        return network


def solver(kind, **options):
    return kind.configure(DescentOverrides(**options), SETTING, None)


# Validation also chooses Adam's rate, since the default is SOAP's.
CHANGES = {
    "Adam for SOAP": [solver(Growth, optimizer="adamw", lr=lr) for lr in (0.002, 0.006, 0.02)],
    "no easier label": [solver(OwnLabel)],
    "the squared distance as the easier label": [solver(SquaredLabel)],
    "no growing": [solver(NoGrowing)],
    "a first layer that begins at its full width": [solver(WideFirstLayer)],
}


def path(method, seed):
    shared = {"task": TASK, "d": D, "samples": SAMPLES, "hidden_layers": 2, "seed": seed}
    routes = method.routes(SETTING, LAMBDAS)
    return execute([PathSpec(**shared, method=method, lam=way[-1], route=way) for way in routes])


def chosen_error(methods, seed):
    results = [each for method in methods for each in path(method, seed) if each.status == "ok"]
    return min(results, key=lambda result: result.val_loss).relative_error


if __name__ == "__main__":
    for name, methods in CHANGES.items():
        errors = ", ".join(f"{chosen_error(methods, seed):.3f}" for seed in SEEDS)
        print(f"{name}: {errors}", flush=True)
