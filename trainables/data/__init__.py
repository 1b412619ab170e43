"""What a run learns from: tasks, their splits into rows, and minibatches."""
