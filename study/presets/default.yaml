# Both papers in a few minutes on a laptop.
grid:
  tasks: [sparse_parity, smooth_regression]
  hidden_layers: [1, 2, 4, 8]
  budgets: [5K, 20K, 50K]
  seeds: [0, 1, 2, 3]
  max_seeds: 8
  fresh_rows: 20K
  variants:
    paper: {}
    # How much does the start decide? The budget paper's clearest comparison, with spread biases.
    spread: {model: {init: spread}, tasks: smooth_regression, hidden_layers: [1, 2], budgets: 20K}
separation:
  # Both depths along the path of λ, from a random start, on a sawtooth with one cycle.
  - dims: [2, 3, 4]
    samples: [500, 4000]
    seeds: &seeds [0, 1, 2]
  # The norm paper's own target with 250·d² samples: depth 2 certified to fail, depth 3 trained.
  - &certified
    tasks: {name: sawtooth, cycles: paper}
    hidden_layers: 2
    starts: spectral
    lambdas: 1e-7
    certify: true
    seeds: *seeds
    dims: 3
    samples: 2250
  - {<<: *certified, dims: 4, samples: 4000}
  - {<<: *certified, dims: 6, samples: 9000}
theory:
labels:
  sawtooth: the one-cycle sawtooth
  sawtooth(cycles=paper): {math: 'the norm paper’s target $f_d$'}
