"""What a worker runs: large models learn a table, and label made-up rows for a small network."""
