"""Stand-ins for the modules that the pickled estimators and models of releases 1.1 and 1.2 name."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

_MOVED = {
    "depthsep.estimators": "depthsep.fitting.estimators",
    "depthsep.saved_model": "depthsep.fitting.saved_model",
    "study.tabular.encoder": "trainables.data.tabular.encoder",
}


class _Moved(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if not name[0].isupper():  # not a class: libraries probe every module, as for `__file__`
            raise AttributeError(name)
        return getattr(import_module(_MOVED[self.__name__]), name)


sys.modules.update({name: _Moved(name) for name in _MOVED})
