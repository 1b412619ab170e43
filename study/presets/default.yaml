# Both papers in a few minutes on a laptop.
separation:
  # The norm paper's own target f_3: depth 3 from a random start, and depth 2's floor for those rows.
  - tasks: {name: sawtooth, cycles: paper}
    dims: 3
    samples: 32000
    hidden_layers: 2
    solver: growth
    lambdas: 3e-5 # about 1 / samples. The preset theorem chooses among five
    certify: true
    seeds: &seeds [0, 1, 2]
  # What λ does to both depths, on a target that is quick to train.
  - dims: 4
    samples: 4000
    lambda_path: {points: 5, guided: 3}
    seeds: *seeds
grid:
  tasks: [sparse_parity, smooth_regression]
  hidden_layers: [1, 2, 4, 8]
  budgets: [5K, 20K]
  seeds: [0, 1, 2, 3, 4, 5, 6, 7]
  fresh_rows: 20K
  variants:
    paper: {}
    # A control: the budget paper's clearest comparison, with spread biases and the same epochs.
    spread:
      model: {init: spread}
      training: {max_epochs: 800}
      tasks: smooth_regression
      hidden_layers: [1, 2]
      budgets: 20K
theory:
labels:
  paper: the published setup
  spread: random biases
  sawtooth: the one-cycle sawtooth
  sawtooth(cycles=paper): {math: 'the norm paper’s target $f_d$'}
