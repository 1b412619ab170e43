# For a hundred cores or more: every comparison at 20 seeds, and larger sizes.
grid:
  hidden_layers: [1, 2, 3, 4, 6, 8]
  budgets: [2K, 5K, 20K, 50K, 200K]
  seeds: &seeds [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
  tune: {effort: 24}
separation:
  - tasks: [sawtooth, {name: sawtooth, cycles: 2}, sinusoid, ball]
    dims: [2, 3, 4, 5, 6, 8]
    sample_search: {min: 250, max: 64000, bisections: 3}
    lambda_path: {points: 16, guided: 4}
    seeds: *seeds
  - tasks: teacher
    dims: [2, 4, 8, 16]
    sample_search: {min: 16, max: 4096, bisections: 3}
    lambda_path: {points: 16, guided: 4}
    seeds: *seeds
  - tasks: {name: sawtooth, cycles: paper}
    dims: [3, 4, 6, 8]
    samples: [2000, 8000, 32000, 128000]
    starts: [random, spectral, construction]
    certify: true
    seeds: *seeds
theory:
