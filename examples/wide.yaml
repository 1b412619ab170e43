# Where depth 2 learns the one-cycle sawtooth at d = 4. It takes a very wide network and a long
# descent, so units are dropped as they die.
separation:
  dims: 4
  hidden_layers: 1
  samples: [64000, 128000]
  lambdas: [5e-7, 2e-6]
  seeds: [0, 1, 2]
  epsilon: 0.1
  training: {width: 16384, steps: 120000, lr: 0.002, prune: true}
