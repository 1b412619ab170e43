# Safran and Shamir: on the indicator of a ball, two hidden layers beat one that is far wider.
grid:
  tasks: {name: ball, d: 8}
  hidden_layers: [1, 2]
  budgets: [1K, 4K, 16K]
  model: {init: torch}
  training: {train_rows: 50K, test_rows: 5K, batch_size: 256, max_epochs: 40, lr: 0.01}
