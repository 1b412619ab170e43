# The norm paper's own target f_d. Both depths get the same rows, the same solver, as many weights
# and steps, a random start and λ chosen on validation. Depth 2's floor is proved for those rows.
separation:
  - &f_3
    tasks: {name: sawtooth, cycles: paper}
    solver: growth
    certify: true
    dims: 3
    samples: 32000
    lambda_range: [1e-6, 1e-2]
    lambda_path: {points: 5, guided: 0}
    seeds: [10, 11, 12, 13, 14]
  - <<: *f_3
    dims: 4
    samples: 160000
    lambda_range: [1e-6, 1e-4]
    lambda_path: {points: 3, guided: 0}
    seeds: [10, 11, 12]
theory:
  dims: [3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 28, 29, 30, 31, 32, 36, 40]
  epsilon: 0.1
labels:
  sawtooth(cycles=paper): {math: 'the norm paper’s target $f_d$'}
