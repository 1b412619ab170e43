"""Ways to minimise the norm paper's objective at one λ."""
