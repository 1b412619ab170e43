# Parkinson, Ongie and Willett (arXiv:2305.15598): do linear layers find a target's one direction?
separation:
  - &without
    tasks: linear_layers.py:single_index
    dims: 20
    samples: [64, 256]
    hidden_layers: 1
    seeds: [0, 1, 2, 3, 4]
    lambdas: [1e-4, 1e-3, 1e-2, 3e-2, 1e-1, 3e-1]
    training: {width: 200}
    model: {penalise_biases: false}
  - {<<: *without, model: {penalise_biases: false, linear_layers: 2}}
