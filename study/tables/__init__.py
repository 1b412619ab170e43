"""A user's own table: reading it, encoding it, fitting a network to it, and predicting."""
