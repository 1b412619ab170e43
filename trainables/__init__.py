"""One run as a plain function: tasks and tables, networks, solvers, constructions and bounds."""
