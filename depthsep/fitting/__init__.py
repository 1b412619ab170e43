"""All of `fit`; start at fit.py. This file imports nothing, so that `predict` needs no torch."""
