"""One module for each kind of run: grid, path, theory and fit."""
