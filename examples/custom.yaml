grid:
  tasks: {name: "my_tasks.py:make", power: 4}
  hidden_layers: [1, 2]
  budgets: 2K
separation:
  tasks: my_tasks.py:make
  dims: 4
  samples: [100, 400]
