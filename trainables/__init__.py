"""One run as a plain function: tasks, networks, solvers, constructions and bounds."""
