# How deep, on real data? All 22 public tables, which are downloaded on first use, on five splits
# each. Each network trains until its validation loss stalls.
grid:
  tasks: ["suite:*", "suite:large"]
  hidden_layers: [1, 2, 4, 8]
  budgets: [2K, 10K]
  seeds: [1, 2, 3, 4, 5]
