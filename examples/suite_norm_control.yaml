# A control for the three tables on which a second layer pays under a norm penalty. Does one hidden
# layer catch up if both train five times as long? The λs lie around each table's earlier choice.
separation:
  - &one
    tasks: "suite:protein"
    all_samples: true
    seeds: [0, 1, 2, 3, 4]
    lambdas: [1e-6, 5e-6, 3e-5]
    hidden_layers: 1
    training: {widths: [512], steps: 30000, lr: 0.01}
  - &two
    <<: *one
    hidden_layers: 2
    training: {widths: [128, 64], steps: 30000, lr: 0.01}
  - {<<: *one, tasks: "suite:pol", lambdas: [5e-6, 3e-5, 2e-4]}
  - {<<: *two, tasks: "suite:pol", lambdas: [5e-6, 3e-5, 2e-4]}
  - {<<: *one, tasks: "suite:kin8nm", lambdas: [2e-4, 1e-3, 5e-3]}
  - {<<: *two, tasks: "suite:kin8nm", lambdas: [2e-4, 1e-3, 5e-3]}
