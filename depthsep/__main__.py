"""`python -m depthsep ARGS` is `depthsep ARGS`."""

from depthsep.cli import main

main()
