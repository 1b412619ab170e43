# The budget paper's grid on ten seeds: as published, tuned, with spread biases, and modernised.
grid:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  fresh_rows: 20K
  variants:
    paper: {tune: {effort: 6, seeds: 3}}
    spread: {model: {init: spread}}
    modern: {model: {activation: gelu, residual: true, norm: layer}, training: {lr: 3e-3}}
