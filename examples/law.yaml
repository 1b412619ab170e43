# How the samples grow with d, for the sawtooth with 1, √d and 3d cycles: those that depth 2 provably
# needs, and those that depth 3 is seen to need. Each search doubles the samples, and bisects once.
separation:
  - &one
    <<: &depth_3 {hidden_layers: 2, seeds: [10, 11, 12]}
    solver: growth
    lambda_range: [1e-5, 1e-3]
    lambda_path: {points: 3, guided: 0}
    dims: [3, 4]
    sample_search: {min: 1000, max: 16000, bisections: 1}
  - {<<: *one, dims: 6, sample_search: {min: 4000, max: 16000, bisections: 1}}
  - {<<: *one, dims: 8, sample_search: {min: 8000, max: 32000, bisections: 1}}
  - {<<: *one, dims: 12, sample_search: {min: 16000, max: 64000, bisections: 1}}

  - &root
    <<: *one
    tasks: {name: sawtooth, cycles: sqrt}
    sample_search: {min: 2000, max: 32000, bisections: 1}
  - {<<: *root, dims: 6, sample_search: {min: 8000, max: 64000, bisections: 1}}
  - {<<: *root, dims: 8, sample_search: {min: 32000, max: 128000, bisections: 1}}

  - &paper
    <<: *one
    tasks: &f_d {name: sawtooth, cycles: paper}
    dims: 3
    lambda_range: [1e-6, 1e-2]
    lambda_path: {points: 5, guided: 0}
    sample_search: {min: 16000, max: 64000, bisections: 1}
  - &paper_4
    <<: *paper
    dims: 4
    lambda_range: [1e-6, 1e-4]
    sample_search: {min: 80000, max: 160000, bisections: 1}
    lambda_path: {points: 3, guided: 0}

  # Certificates of the actual rows, as in the preset `theorem`.
  - {<<: *paper, sample_search: null, samples: 32000, certify: true}
  - {<<: *paper_4, sample_search: null, samples: 160000, certify: true}

  # The spectral start assumes a function of one quadratic form, and so reaches a larger d.
  - &fitted
    <<: *depth_3
    tasks: *f_d
    starts: spectral
    lambdas: 1e-7
    dims: [3, 4]
    sample_search: {min: 250, max: 8000, bisections: 1}
  - {<<: *fitted, dims: 6, sample_search: {min: 1000, max: 16000, bisections: 1}}
  - {<<: *fitted, dims: 8, sample_search: {min: 4000, max: 32000, bisections: 1}}
  - {<<: *fitted, dims: 12, sample_search: {min: 8000, max: 64000, bisections: 1}}
  - {<<: *fitted, dims: 16, sample_search: {min: 32000, max: 128000, bisections: 1}}
theory:
  tasks: [sawtooth, {name: sawtooth, cycles: sqrt}, *f_d]
  dims: [3, 4, 5, 6, 8, 10, 12, 16, 20, 25, 32, 36, 49, 64]
  epsilon: 0.1
labels:
  sawtooth: 1 cycle
  sawtooth(cycles=sqrt): √d cycles
  sawtooth(cycles=paper): {math: '3d cycles, $f_d$'}
