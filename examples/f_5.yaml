# The norm paper's target at d = 5, by growth with its defaults. Depth 3 only, and no certificate.
separation:
  tasks: {name: sawtooth, cycles: paper}
  solver: growth
  hidden_layers: 2
  dims: 5
  samples: 640000
  lambdas: 1.5e-6
  seeds: 10
