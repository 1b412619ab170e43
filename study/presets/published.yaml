# The budget paper's 24 runs.
grid:
  seeds: 42
