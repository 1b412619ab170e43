"""What the report of `fit` says and shows."""
