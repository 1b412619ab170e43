# Depth 2 on the one-cycle sawtooth with 16,000 samples: no λ both fits and generalises.
separation:
  - &cell {dims: [4, 5], samples: 16000, hidden_layers: 1, seeds: 0, lambdas: [1e-6, 3e-5, 1e-4]}
  - {<<: *cell, lambdas: 1e-3, training: {width: 1024, steps: 6000}}
