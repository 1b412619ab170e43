# The budget paper's grid over ten seeds, with its own settings and with a light search.
grid:
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  tune: {trials: 6}
