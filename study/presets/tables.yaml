# How deep, on real data? The suite's 16 tables, which are downloaded on first use, on ten splits
# each: with the same training for every table, and tuned.
grid:
  tasks: "suite:*"
  hidden_layers: [1, 2, 4, 8]
  budgets: [2K, 10K, 50K]
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  tune: {}
