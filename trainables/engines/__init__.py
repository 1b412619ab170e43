"""Three ways to take an optimiser's steps: tuned, autograd and stacked."""
