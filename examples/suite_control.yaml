# A control for the two tables on which depth pays. Does one hidden layer catch up if it trains four
# or five times as long, or starts with spread biases?
grid:
  tasks: ["suite:pol", "suite:protein"]
  hidden_layers: [1, 4]
  budgets: 10K
  seeds: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  variants:
    usual: {}
    longer: {training: {max_epochs: 450, patience: 450}}
    spread: {model: {init: spread}}
