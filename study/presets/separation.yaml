# Samples needed at depth 2 and depth 3, for each family of targets.
separation:
  # The one-cycle sawtooth. Depth 3 is cheap, so its threshold is bisected finely.
  - dims: [2, 3, 4, 5, 6]
    hidden_layers: 2
    sample_search: {min: 125, max: 16000, bisections: 2}
    lambda_trials: 6
    seeds: &seeds [0, 1, 2, 3, 4]
    epsilon: 0.1
  # Depth 2 at unbounded width, where that is affordable.
  - dims: 2
    hidden_layers: 1
    solver: convex
    convex: &convex {gap: 0.05, max_rounds: 50}
    sample_search: {min: 125, max: 2000, bisections: 2}
    lambda_trials: 6
    seeds: *seeds
  - dims: [3, 4]
    hidden_layers: 1
    solver: convex
    convex: *convex
    samples: 2000
    lambdas: 3e-5
    seeds: *seeds
  # Depth 2 by descent, at a width that grows with the samples.
  - dims: [3, 4, 5, 6]
    hidden_layers: 1
    samples: [500, 2000]
    lambda_trials: 5
    seeds: *seeds
  # The largest sizes decide the comparison. They get the λs that are small enough to fit.
  - dims: [3, 4, 5, 6]
    hidden_layers: 1
    samples: 8000
    lambdas: [1e-6, 3e-5, 1e-3]
    seeds: *seeds
  - dims: [3, 4, 5, 6]
    hidden_layers: 1
    samples: 16000
    lambdas: [1e-6, 3e-5, 1e-4]
    seeds: *seeds
  # A large λ keeps few units, so it needs less width.
  - dims: [3, 4, 5, 6]
    hidden_layers: 1
    samples: 16000
    lambdas: 1e-3
    training: {width: 1024, steps: 6000}
    seeds: *seeds

  # No reverse separation.
  - &teacher
    tasks: teacher
    dims: [4, 6]
    sample_search: {min: 16, max: 2048, bisections: 1}
    lambda_trials: 5
    seeds: *seeds
  - {<<: *teacher, dims: 2, sample_search: {min: 4, max: 2048, bisections: 1}}

  # Other families.
  - tasks: [sinusoid, ball]
    dims: [2, 4]
    samples: [500, 2000]
    lambda_trials: 5
    seeds: *seeds
  - {tasks: sinusoid, dims: 4, samples: 4000, lambda_trials: 5, seeds: *seeds}

  # The norm paper's own target, whose spectral start is in theorem.yaml. Depth 2 gets
  # a fixed effort at the largest size.
  - &paper
    tasks: {name: sawtooth, cycles: paper}
    dims: 3
    samples: 4000
    starts: [random, construction]
    lambdas: [1e-6, 1e-3]
    seeds: *seeds
  - {<<: *paper, dims: 4, samples: 8000}
  - {<<: *paper, dims: 6, samples: 32000, hidden_layers: 2}
  - {<<: *paper, dims: 6, samples: 32000, hidden_layers: 1, starts: random, training: {width: 2048, steps: 8000}}
theory:
labels:
  sawtooth: the one-cycle sawtooth
  sawtooth(cycles=paper): {math: 'the norm paper’s target $f_d$'}
