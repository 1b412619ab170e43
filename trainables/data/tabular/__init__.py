"""A user's own table, from a file to a dataset."""
