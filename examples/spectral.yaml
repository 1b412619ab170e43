# Where the spectral start stops working on the norm paper's target.
separation:
  - &paper
    tasks: {name: sawtooth, cycles: paper}
    dims: 2
    samples: 4000
    hidden_layers: 2
    starts: spectral
    lambdas: 1e-6
    training: {steps: 100}
    seeds: [0, 1, 2, 3, 4]
  - {<<: *paper, dims: 4, samples: 4000, noise: 0.1}
  - {<<: *paper, dims: 8, samples: 16000, noise: 0.1}
