# No reverse separation (Theorem 5.2): targets that are depth-2 networks, and hard enough that more
# rows train than validate.
separation:
  tasks: {name: teacher, units: 16}
  dims: [8, 16, 32]
  sample_search: {min: 500, max: 16000, bisections: 1}
  lambda_range: [1e-5, 1e-2]
  lambda_path: {points: 4, guided: 0}
  training: {optimizer: adamw}
  seeds: [10, 11, 12]
  epsilon: 0.02
