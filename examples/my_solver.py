"""A whole solver. CONTRIBUTING.md says where it goes."""

import numpy as np

from trainables.models.networks import from_matrices, random_network, to_matrices
from trainables.quantities import Count
from trainables.sections import Section
from trainables.solvers.base import Solution, Solver


class FeatureOptions(Section):
    units: Count = 256


class RandomFeatures(Solver):
    """Depth 2 with a fixed, random first layer: ridge regression finds the second."""

    name = config_key = "features"
    options = FeatureOptions
    only_hidden_layers = 1

    units: int

    @classmethod
    def configure(cls, options, setting, max_width):
        return cls(units=min(options.units, max_width or options.units))

    def solve(self, setting, problems, compute):
        return [self._ridge(setting, problem) for problem in problems]

    def _ridge(self, setting, problem):
        inner = to_matrices(random_network([setting.inputs, self.units], problem.seed))[0]
        units = np.maximum(problem.train.x @ inner[1:] + inner[0], 0)
        z = np.column_stack([np.ones(setting.samples), units])
        penalty = setting.samples * problem.lam / 2 * np.eye(self.units + 1)
        outer = np.linalg.solve(z.T @ z + penalty, z.T @ problem.train.y)
        return Solution(from_matrices([inner, outer[:, None].astype(np.float32)]))

    def seconds(self, setting, compute):
        return 1e-9 * setting.samples * self.units**2

    def memory(self, setting):
        return 16 * setting.samples * self.units
