"""Run linear_layers.yaml, and compare the networks that validate best."""

import torch


def single_index(rows, generator, d):
    """A function of one direction among d."""
    direction = torch.randn(d, generator=generator)
    x = torch.randn(rows, d, generator=generator)
    index = x @ direction / direction.norm()
    return x, index.sin() + index.abs()


if __name__ == "__main__":
    import analysis
    import depthsep

    results = depthsep.run(__file__.replace(".py", ".yaml"))
    best = analysis.rules.validation_choice(results.path).groupby(["samples", "linear_layers"])
    ranges = best[["relative_error", "stable_rank", "lam"]].agg(["min", "median", "max"])
    print(ranges.to_string())
