"""Import depthsep's own packages `analysis`, `study` and `trainables`, and not a user's files.

Python looks in a script's own folder first, where there may well be an analysis.py or a study.py.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path


def _import_ours(package: str) -> None:
    spec = PathFinder.find_spec(package, [str(Path(__file__).resolve().parent.parent)])
    if spec is None or spec.loader is None or spec.origin is None:
        return  # not installed as files, so the ordinary import will have to do
    if package not in sys.modules:
        sys.modules[package] = module = module_from_spec(spec)
        spec.loader.exec_module(module)
    imported = getattr(sys.modules[package], "__file__", None)
    if imported is None or not Path(imported).samefile(spec.origin):
        raise ImportError(f"{imported} has the name of depthsep's package {package}. Rename it.")


for package in ("analysis", "study", "trainables"):
    _import_ours(package)
