"""`python study/run.py ARGS` is `depthsep ARGS`, straight from a checkout."""

import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    try:
        runpy.run_module("depthsep")
    except ModuleNotFoundError as error:
        sys.exit(
            f"depthsep needs {error.name}, which this Python lacks. Run `make study`, or "
            "`make install` and then `. .venv/bin/activate`."
        )
