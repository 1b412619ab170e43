"""The optimisers, a class for each. Both studies use them."""
