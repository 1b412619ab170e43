"""Run kinks.yaml, and count the places between the samples at which each network bends."""

import numpy as np
import torch


def wave(rows, generator, d):
    x = 2 * torch.rand(rows, d, generator=generator) - 1
    return x, torch.sin(4 * x[:, 0])


def kinks(curve):
    """Count the stretches of a drawn function on which its slope changes by over 0.01 a step."""
    bends = np.abs(np.diff(np.diff(curve["y"]) / np.diff(curve["x1"]))) > 0.01
    return (np.diff(bends.astype(int), prepend=0) == 1).sum()


if __name__ == "__main__":
    import depthsep

    results = depthsep.run(__file__.replace(".py", ".yaml"))
    curves = results.functions.query("part == 'learned'").groupby("key")
    path = results.path.assign(kinks=results.path["key"].map(curves.apply(kinks)))
    print(path.pivot(index="seed", columns="penalise_biases", values=["kinks", "train_error"]))
