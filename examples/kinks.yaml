# Boursier and Flammarion (arXiv:2303.01353): does penalising the biases give fewer kinks?
separation:
  - &penalised
    tasks: kinks.py:wave
    dims: 1
    samples: 12
    hidden_layers: 1
    seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    lambdas: 1e-4
    training: {width: 200, steps: 20K}
  - {<<: *penalised, model: {penalise_biases: false}}
keep_weights: true
