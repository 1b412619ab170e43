# Both papers in a few minutes on a laptop.
grid:
  tasks: [sparse_parity, smooth_regression]
  hidden_layers: [1, 2, 4, 8]
  budgets: [5K, 20K, 50K]
  seeds: [0, 1, 2, 3]
  max_seeds: 8
  fresh_rows: 20K
  variants:
    paper: {}
    # How much does the start decide? The budget paper's clearest comparison, with spread biases.
    spread: {model: {init: spread}, tasks: smooth_regression, hidden_layers: [1, 2], budgets: 20K}
separation:
  - tasks: {name: sawtooth, cycles: 1}
    dims: [2, 3, 4]
    samples: [500, 2000, 4000]
    seeds: [0, 1, 2]
  # Depth 2 gets twice the samples again where it is furthest behind.
  - {dims: 4, samples: 8000, hidden_layers: 1, seeds: [0, 1, 2], lambdas: [1e-6, 1e-4]}
theory:
