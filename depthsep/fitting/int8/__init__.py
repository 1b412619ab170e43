"""A saved model in integers alone. The C header does the same sums, and gets the same answers."""
