# Does a second hidden layer help on real data when the norm is held, and not the parameters?
# The grid and the norm study have the same splits. Both depths get the same λs, steps and rate.
grid:
  tasks: "suite:*"
  hidden_layers: [1, 2]
  budgets: [2K, 10K, 50K]
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
separation:
  - &shallow
    tasks: "suite:*"
    all_samples: true
    seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    lambdas: [1e-6, 5e-6, 3e-5, 2e-4, 1e-3, 5e-3, 3e-2]
    hidden_layers: 1
    training: {widths: [512], steps: 6000, lr: 0.01}
  - <<: *shallow
    hidden_layers: 2
    training: {widths: [128, 64], steps: 6000, lr: 0.01}
