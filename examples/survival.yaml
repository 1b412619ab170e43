# What the separation survives: one change at a time, under plain descent and under growth.
separation:
  # The one-cycle sawtooth, which plain descent learns.
  - &plain
    dims: 6
    samples: 5000
    certify: true
    lambda_range: [1e-6, 1e-2]
    lambda_path: {points: 5, guided: 0}
    seeds: [10, 11, 12]
    noise: [0, 0.1, 0.25]
  - &gaussian {<<: *plain, noise: 0, tasks: {name: sawtooth, inputs: gaussian}, certify: false}
  - &cycles {<<: *plain, noise: 0, tasks: {name: sawtooth, cycles: 2}, samples: 16000}
  - &free {<<: *plain, noise: 0, model: {penalise_biases: false}}
  - &capped {<<: *plain, noise: 0, max_width: 64, certify: false}
  - {<<: *plain, solver: growth}
  - {<<: *gaussian, solver: growth}
  - {<<: *cycles, solver: growth}
  - {<<: *free, solver: growth}
  - {<<: *capped, solver: growth}

  # The norm paper's f_3. Depth 2 is trained only where it has no floor.
  - &f_3
    <<: *plain
    tasks: {name: sawtooth, cycles: paper}
    dims: 3
    samples: 32000
    noise: 0
    hidden_layers: 2
  - &grown {<<: *f_3, solver: growth, noise: [0, 0.1]}
  - {<<: *grown, noise: 0, model: {penalise_biases: false}}
  - &unproved {<<: *grown, noise: 0, hidden_layers: [1, 2], certify: false, max_width: 64}
  - {<<: *unproved, max_width: null, tasks: {name: sawtooth, cycles: paper, inputs: gaussian}}
