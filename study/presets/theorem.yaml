# The norm paper's own target f_d: a depth-3 network is found, and depth 2's frontier certified to fail.
separation:
  # The same 250·d² samples go to the certificate, the spectral start and the memoriser.
  - &compared
    <<: &paper
      tasks: {name: sawtooth, cycles: paper}
      hidden_layers: 2
      lambdas: 1e-7
      seeds: &seeds [0, 1, 2, 3, 4]
      epsilon: 0.1
    starts: [spectral, memoriser]
    certify: true
    dims: 3
    samples: 2250
  - {<<: *compared, dims: 4, samples: 4000}
  - {<<: *compared, dims: 6, samples: 9000}
  - {<<: *compared, dims: 8, samples: 16000}
  - {<<: *compared, dims: 12, samples: 36000}
  - {<<: *compared, dims: 16, samples: 64000}

  # How few samples are enough, up to 400·d².
  - &searched {<<: *paper, starts: spectral, dims: 3, sample_search: {min: 100, max: 3600}}
  - {<<: *searched, dims: 4, sample_search: {min: 250, max: 6400}}
  - {<<: *searched, dims: 6, sample_search: {min: 1125, max: 14400}}
  - {<<: *searched, dims: 8, sample_search: {min: 4000, max: 25600}}
  - {<<: *searched, dims: 12, sample_search: {min: 9000, max: 57600}}
  - {<<: *searched, dims: 16, sample_search: {min: 32000, max: 102400}}
theory:
  dims: [3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 28, 29, 30, 31, 32, 36, 40]
  epsilon: 0.1
labels:
  sawtooth(cycles=paper): {math: 'the norm paper’s target $f_d$'}
