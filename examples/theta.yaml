# Where does the θ rule, which takes the cheapest network that fits, begin to learn f_d?
# The λs aim at a training error just under θ = 0.05, so that neither kind of network overpays.
separation:
  # Networks that learn: one fitted to the rows, and a witness that knows the target.
  - &learners
    <<: &paper {tasks: {name: sawtooth, cycles: paper}, dims: 3, hidden_layers: 2, seeds: [0, 1]}
    samples: [1000, 2000, 4000, 8000, 16000]
    starts: [cheap_spectral, cheap_construction]
    lambdas: [1e-4, 2e-4, 3e-4, 4e-4]
    training: {lr: 1e-3, steps: 20000}

  # From a random start, a wide network memorises.
  - {<<: *paper, samples: 1000, lambdas: [4e-4, 7e-4], training: {widths: [128, 128], steps: 60000, lr: 5e-3}}
  - {<<: *paper, samples: 2000, lambdas: [2.5e-4, 4e-4], training: {widths: [192, 192], steps: 80000, lr: 5e-3}}
  - {<<: *paper, samples: 4000, lambdas: [1.5e-4, 2.2e-4], training: {widths: [256, 256], steps: 100000, lr: 5e-3}}
  - &large {<<: *paper, seeds: 0, samples: 8000, lambdas: [7e-5, 1.1e-4], training: {widths: [256, 512], steps: 150000, lr: 4e-3}}
  - {<<: *large, samples: 16000, lambdas: 3e-5, training: {widths: [256, 1024], steps: 300000, lr: 3e-3}}

  # The same at d = 4, as far as a laptop goes.
  - {<<: *learners, dims: 4, seeds: 0, samples: [4000, 8000], lambdas: [3e-5, 1e-4]}
  - &four {<<: *paper, dims: 4, seeds: 0, samples: 4000, lambdas: 2.5e-4, training: {widths: [192, 192], steps: 80000, lr: 5e-3}}
  - {<<: *four, samples: 8000, lambdas: 1.4e-4, training: {widths: [256, 256], steps: 120000, lr: 4e-3}}
labels:
  sawtooth(cycles=paper): {math: 'the norm paper’s target $f_d$'}
