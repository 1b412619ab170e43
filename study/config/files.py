"""From a dict, a YAML file or a preset's name to a checked config."""

import re
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.constructor import SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import ScalarNode, SequenceNode

from study.config.schema import Config
from study.config.size import MAX_CONFIG_BYTES, TOO_DEEP, check_size
from trainables.config.entries import as_in_yaml
from trainables.errors import InputError
from trainables.quantities import Seconds
from trainables.sections import explain, suggestion

PRESETS = Path(__file__).parent.parent / "presets"

_NO_STUDY = {
    "fit": "This config is of a fit. Run its file with the command `depthsep run`, or pass what "
    "is under `fit` to `depthsep.fit`.",
    "tune_experiment": "This config lists the trials of a Ray Tune experiment, and is no study. "
    "Run the script that made its Tuner, or pass each of its `trials` to `depthsep.train`.",
}
"""Other things than studies leave a config.yaml in their folders."""


def presets() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PRESETS.glob("*.yaml"))}


def preset_path(name: str) -> Path:
    if name not in presets():
        raise InputError(f"There is no preset {name!r}. {suggestion(name, presets())}")
    return presets()[name]


def parse_config(document: Any) -> Config:
    check_size(document)
    for key, advice in _NO_STUDY.items():
        if isinstance(document, Mapping) and key in document:
            raise InputError(advice)
    try:
        return Config.model_validate(as_in_yaml(document))
    except ValidationError as error:
        raise InputError(explain(error)) from None


def parse_time_limit(value: float | str | None) -> float | None:
    if value is None:
        return None
    try:
        return TypeAdapter(Seconds).validate_python(as_in_yaml(value))
    except ValidationError as error:
        raise InputError(explain(error, "time_limit")) from None


def _check_thousands(node: SequenceNode) -> None:
    """To YAML, [5,000, 20,000] is a list of four numbers."""
    pairs = list(pairwise(node.value))
    tight = [(a, b) for a, b in pairs if b.start_mark.index == a.end_mark.index + 1]
    sizes = [int(item.value) for item in node.value if re.fullmatch(r"\d{1,18}", item.value)]
    in_order = sizes in (sorted(set(sizes)), sorted(set(sizes), reverse=True))
    for text in (f"{a.value},{b.value}" for a, b in tight):
        unlikely_list = ",0" in text or (len(tight) < len(pairs) and not in_order)
        if unlikely_list and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise InputError(
                f"Line {node.start_mark.line + 1}: the comma in {text} makes it two items of the "
                "list. Write numbers without commas, or put a space after a comma between two."
            )


class _Constructor(SafeConstructor):
    def construct_document(self, node: Any) -> Any:
        check_size(node)  # before merge keys are expanded
        return super().construct_document(node)

    def construct_sequence(self, node: Any, deep: bool = False) -> Any:
        if isinstance(node, SequenceNode) and all(isinstance(n, ScalarNode) for n in node.value):
            _check_thousands(node)
        return super().construct_sequence(node, deep)

    def _whole_number(self, node: ScalarNode) -> Any:
        """007 may be a code. It stays text until it meets a key that takes a number."""
        return node.value if re.fullmatch(r"0\d+", node.value) else self.construct_yaml_int(node)


_Constructor.add_constructor("tag:yaml.org,2002:int", _Constructor._whole_number)


def read_document(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"There is no config file {path}. Check the path, or use --preset NAME.")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes: too large for a config.")
    reader = YAML(typ="safe", pure=True)
    reader.Constructor = _Constructor
    try:
        return reader.load(path.read_bytes())
    except InputError:
        raise
    except RecursionError:
        raise InputError(TOO_DEEP) from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}.") from None
    except (YAMLError, ValueError, TypeError) as error:
        raise InputError(f"{path} is not YAML text in UTF-8 or UTF-16: {error}") from None


def load_config(path: Path) -> Config:
    return parse_config(read_document(path))
