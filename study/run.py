"""`python study/run.py ARGS` is `depthsep ARGS`, straight from a checkout."""

import sys

if __name__ == "__main__":
    try:
        import runpy
        from pathlib import Path

        sys.path[0] = str(Path(__file__).resolve().parent.parent)
        runpy.run_module("depthsep")
    except KeyboardInterrupt:  # before the command had begun to handle it
        print("Interrupted.", file=sys.stderr)
        sys.exit(130)
    except ModuleNotFoundError as error:
        sys.exit(
            f"depthsep needs {error.name}, which this Python lacks. Run `make study`, or "
            "`make install` and then `. .venv/bin/activate`."
        )
