# Every part, cut down to seconds. It checks an install; its numbers mean little.
grid:
  hidden_layers: [1, 2]
  budgets: 1500
  seeds: [0, 1]
  training: {max_epochs: 100}
separation:
  dims: 2
  samples: [125, 500]
  seeds: 0
  lambda_path: {guided: 1}
  certify: true
  training: {steps: 1000}
theory:
  dims: [4, 8, 12]
