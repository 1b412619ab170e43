"""A small study from Python: log it, look inside a trained network, and see what Optuna tried.

Run `python examples/explore.py`, and then `tensorboard --logdir results/explore/tune`.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import torch
from optuna.visualization.matplotlib import plot_optimization_history

import analysis
import depthsep

OUT = Path("results/explore")
CONFIG = {"separation": {"dims": 2, "samples": 500, "seeds": 0, "training": {"steps": 1500}}}

results = depthsep.run(CONFIG, out=OUT, tensorboard=True, report=False)

# The target depends on ⟨x¹, x²⟩. Hold x¹ still and turn x², so that this runs from -1 to 1.
inner = torch.linspace(-1, 1, 400)
line = torch.stack([torch.ones(400), torch.zeros(400), inner, (1 - inner**2).sqrt()], dim=1)
figure, ax = plt.subplots(layout="constrained")
for run in analysis.rules.validation_choice(results.path).itertuples():
    network = depthsep.network(results, run.key)
    ax.plot(inner, network(line).detach(), label=f"depth {run.hidden_layers + 1}, λ = {run.lam:g}")
ax.set(xlabel="⟨x¹, x²⟩", ylabel="the network's output")
ax.legend()
figure.savefig(OUT / "along_a_line.png")

name, study = depthsep.optuna_studies(results).popitem()
ax = plot_optimization_history(study, target_name="validation loss")
ax.set(title=name, yscale="log")
ax.figure.savefig(OUT / "optuna_history.png", bbox_inches="tight")

print(f"{len(depthsep.result_grid(results))} runs are logged in {OUT / 'tune'}.")
