"""The `depthsep` command, and how it ends. It imports little before it can handle Ctrl-C."""

import gc
import os
import sys
from typing import NoReturn

from depthsep.commands import signals
from trainables.errors import DepthsepError, InputError, StudyError

_TRAIN_NOTHING = ("report", "pick", "predict", "export")
_RESUME = " Finished runs are saved: run the same command again to resume."


def _stop(status: int, message: str) -> NoReturn:
    print(message, file=sys.stderr)
    if hasattr(sys.modules.get("ray"), "is_initialized") and sys.modules["ray"].is_initialized():
        os._exit(status)  # Ray is stuck without its head, and a normal exit would wait for it
    sys.exit(status)


def _run(arguments: list[str]) -> None:
    from trainables.shortages import naming_shortages

    with naming_shortages():
        from depthsep.commands import app, terminal

        terminal.take_over()
        app.run(arguments)


def main() -> None:
    arguments = sys.argv[1:]
    resume = "" if arguments and arguments[0] in _TRAIN_NOTHING else _RESUME
    interrupted = f"Interrupted.{resume}"
    gc.set_threshold(100_000)  # the imports make millions of objects, none of them garbage
    try:
        with signals.as_interrupts(interrupted):
            _run(arguments)
    except KeyboardInterrupt:
        _stop(signals.INTERRUPTED, interrupted)
    except SystemExit as stop:
        if stop.code == signals.INTERRUPTED:  # how typer passes on a KeyboardInterrupt
            _stop(signals.INTERRUPTED, interrupted)
        raise
    except InputError as error:
        _stop(2, f"error: {error}")
    except DepthsepError as error:
        _stop(1, f"error: {error}{resume if isinstance(error, StudyError) else ''}")
    except OSError as error:
        _stop(1, f"error: {error}.")
    finally:
        gc.freeze()  # or Python would spend a second on them as it exits
