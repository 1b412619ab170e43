"""From a YAML file or a preset's name to a checked config."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from analysis.errors import InputError
from study.config.schema import Config
from trainables.sections import explain, suggestion

PRESETS = Path(__file__).parent.parent / "presets"
MAX_CONFIG_BYTES = 2_000_000


def preset_path(name: str) -> Path:
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.yaml"))}
    if name not in presets:
        raise InputError(f"--preset: there is no preset {name!r}. {suggestion(name, presets)}")
    return presets[name]


def parse_config(document: Any) -> Config:
    try:
        return Config.model_validate(document)
    except ValidationError as error:
        raise InputError(explain(error)) from None


def load_config(path: Path) -> Config:
    if not path.is_file():
        raise InputError(f"There is no config file {path}. Check the path, or use --preset NAME.")
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is over {MAX_CONFIG_BYTES:,} bytes: too large for a config.")
    try:
        document = YAML(typ="safe", pure=True).load(path.read_bytes())
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}.") from None
    except (YAMLError, ValueError) as error:
        raise InputError(f"{path} is not YAML text in UTF-8 or UTF-16: {error}") from None
    return parse_config(document)
