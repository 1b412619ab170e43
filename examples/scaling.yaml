# Sharma and Kaplan: with plenty of data, loss falls as parameters^(-4/d) on a teacher with d inputs.
grid:
  tasks: [{name: "scaling_teacher.py:deep", d: 4}, {name: "scaling_teacher.py:deep", d: 8}]
  hidden_layers: [1, 2, 4]
  budgets: [300, 1K, 3K]
  model: {init: torch}
  training: {train_rows: 50K, test_rows: 5K, batch_size: 256, max_epochs: 60, lr: 0.01}
