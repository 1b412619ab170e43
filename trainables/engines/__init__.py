"""Three implementations of one optimiser step: tuned, autograd and stacked."""
