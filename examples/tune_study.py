"""Both studies in Ray Tune's own words. It takes a few minutes on 2 cores."""

from itertools import product

from ray import tune
from ray.tune.search.optuna import OptunaSearch

import analysis
import depthsep
from trainables import BudgetedMLP, PenalisedMLP

# Under a budget of parameters: a grid over depth × budget × task × seed.
space = {
    "hidden_layers": tune.grid_search([1, 2, 4]),
    "budget": tune.grid_search([1000, 5000]),
    "task": tune.grid_search(["sparse_parity", "smooth_regression"]),
    "seed": tune.grid_search([0, 1, 2]),
}
settings = tune.TuneConfig(reuse_actors=True)
experiments = [tune.Tuner(BudgetedMLP, param_space=space, tune_config=settings).fit()]

# Under a penalty on the weights: Optuna searches λ for each depth and number of samples.
for hidden_layers, samples in product([1, 2], [250, 1000, 4000]):
    space = {"task": "sawtooth", "d": 4, "hidden_layers": hidden_layers, "samples": samples}
    space["lam"] = tune.loguniform(1e-6, 1e-2)
    search = OptunaSearch(metric="val_loss", mode="min", seed=0)
    settings = tune.TuneConfig(search_alg=search, num_samples=16, reuse_actors=True)
    experiments.append(tune.Tuner(PenalisedMLP, param_space=space, tune_config=settings).fit())

# From here on it is pandas and matplotlib.
results = depthsep.load(experiments)
analysis.figures.error_by_samples(results.path).savefig("separation.pdf")
print(analysis.tables.robustness(results.runs).to_string())
