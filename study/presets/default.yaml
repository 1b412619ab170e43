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
  # The fair separation: both depths from a random start, and depth 2's floor for the same rows.
  - {dims: 6, samples: 5000, certify: true, seeds: &seeds [0, 1, 2]}
  - {dims: 8, samples: 10000, certify: true, hidden_layers: 2, seeds: *seeds}
  # On the norm paper's own target, a depth-3 network can be found from a fitted start.
  - tasks: {name: sawtooth, cycles: paper}
    dims: 4
    samples: 2500
    hidden_layers: 2
    starts: spectral
    lambdas: 1e-7
    certify: true
    seeds: *seeds
theory:
labels:
  paper: as published
  spread: random biases
  sawtooth: the one-cycle sawtooth
  sawtooth(cycles=paper): {math: 'the norm paper’s target $f_d$'}
