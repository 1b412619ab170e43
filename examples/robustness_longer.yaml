# A control for the preset robustness: one layer against two on the regression, with three times
# the paper's epochs and patience.
grid:
  tasks: smooth_regression
  hidden_layers: [1, 2]
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  fresh_rows: 20K
  training: {max_epochs: 2400, patience: 600}
  variants:
    paper: {}
    modern: {model: {activation: gelu, residual: true, norm: layer}, training: {lr: 3e-3}}
