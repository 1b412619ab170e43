"""A private Ray's workers import this as they start, before they are asked for anything."""

import gc
import os
from importlib import import_module

from trainables.homes import HOMES, REAL_HOME

os.environ.update(dict.fromkeys(HOMES, os.environ.pop(REAL_HOME)))

gc.disable()  # a sixth of the time of these imports would go on looking for garbage
for module in ("trial", "execute"):
    import_module(f"trainables.{module}")
gc.freeze()
gc.enable()
