"""Fitting again from the config.yaml that `fit` left in its folder."""

from pathlib import Path

from pydantic import ValidationError

from depthsep.fitting.fit import FitSettings, fit_table
from depthsep.running import default_folder
from study.config.named_files import Files, find
from study.execution.options import Options
from trainables.config.isolation import Origin
from trainables.data.tabular.options import TableOptions, Text
from trainables.errors import InputError
from trainables.paths import user_path
from trainables.sections import Section, explain
from trainables.settings import Json


class _Call(TableOptions):
    data: Text | None = None
    max_params: int | str | None = None
    max_bytes: int | str | None = None
    quick: bool = False
    metric: str | None = None
    class_weight: str | None = None
    all_rows: bool = False


class _FitConfig(Section):
    fit: _Call
    files: Files = {}  # noqa: RUF012 (pydantic copies it)


def fit_again(document: Json, file: Path, out: Path | None, device: str, how: Options) -> None:
    """`document` is what the `file` holds."""
    try:
        config = _FitConfig.model_validate(document)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    call, base = config.fit, file.parent
    if call.data is None:
        raise InputError(
            "fit.data: this model was fitted to a DataFrame. Name a file of its rows here, or pass "
            "it to `depthsep.fit` with the other keys."
        )
    origin = Origin(base, elsewhere=find(filter(None, [call.data, call.test]), config.files, base))
    read_as = call.model_dump(include=set(TableOptions.model_fields))
    read_as["test"] = call.test and str(origin.path(call.test))
    search = call.model_dump(exclude={"data", *TableOptions.model_fields})
    source, options = origin.path(call.data), TableOptions.from_flags(**read_as)
    settings = FitSettings(source, options, **search, device=device, config_file=file)
    fit_table(settings, user_path(out or default_folder(file)), how)
