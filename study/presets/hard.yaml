# Capacity or speed? The six large public tables and three of the others. Each network trains until
# its validation loss stalls, except in the variant that fixes its epochs.
grid:
  tasks: ["suite:large", "suite:protein", "suite:pol", "suite:letter"]
  hidden_layers: [1, 2, 4, 8]
  budgets: [2K, 10K]
  seeds: [1, 2, 3, 4, 5]
  variants:
    Muon: {}
    AdamW: {training: {optimizer: adamw}}
    # At one budget, equal epochs are equal arithmetic.
    20 epochs: {training: {max_epochs: 20}}
    4,000 rows: {training: {train_rows: 4000}}
