# The fair separation, on the one-cycle sawtooth: both depths get the same rows, the same objective,
# a random start and λ chosen on validation. Depth 2's floor is certified for those rows.
separation:
  - &both {dims: 4, samples: 4000, certify: true, seeds: [0, 1, 2, 3, 4]}
  - {<<: *both, dims: 6, samples: 5000}
  - {<<: *both, dims: 8, samples: 12000}

  # From here the floor speaks for depth 2, which is slow to train on so many rows.
  - &deep {<<: *both, dims: 12, samples: 32000, hidden_layers: 2}
  - {<<: *deep, dims: 16, samples: 64000}
  # A look further, on one seed, which gives no verdict.
  - {<<: *deep, dims: 24, samples: 160000, seeds: 0}
  - {<<: *deep, dims: 32, samples: 300000, seeds: 0, lambdas: [1e-5, 3e-5]}
labels:
  sawtooth: the one-cycle sawtooth
