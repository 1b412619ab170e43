"""`depthsep predict`: a saved network applied to raw rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from scipy.special import softmax

from analysis.errors import InputError
from analysis.formats import to_csv
from analysis.store.files import read_versioned
from analysis.words import counted, series
from study.tabular.columns import Columns
from study.tabular.encoder import Encoder, category_codes
from study.tabular.new_rows import read_new_rows
from study.tabular.options import ReadOptions
from study.tabular.values import Notation, check_finite, place
from trainables.data import Array

_TILE = 2048


def _columns(cells: pd.DataFrame, notation: Notation, encoder: Encoder) -> Columns:
    columns, unseen = Columns(), {}
    for name, how in encoder.numeric.items():
        columns.numeric[name], others = notation.numbers(cells[name])
        check_finite(columns.numeric[name])
        if len(others) and not how.codes:
            raise InputError(
                f"{place(others)} is not a number. Fix it, or mark it as a gap with --missing."
            )
        unseen[name] = len(others)
    for name, known in encoder.categorical.items():
        columns.categorical[name] = notation.categories(cells[name])
        unseen[name] = int((category_codes(columns.categorical[name], known) < 0).sum())
    if counts := [f"{name} ({counted(count, 'row')})" for name, count in unseen.items() if count]:
        print(f"Values that the network has not seen, treated as unknown: {series(counts)}.")
    return columns


def _outputs(weights: dict[str, Array], x: Array) -> Array:
    x = x.astype(np.float64)
    for layer in range(0, len(weights), 2):
        x = np.maximum(x, 0) if layer else x
        x = x @ weights[f"{layer}.weight"].T + weights[f"{layer}.bias"]
    return x


def _predictions(outputs: Array, encoder: Encoder) -> pd.DataFrame:
    if encoder.classes is None:
        return pd.DataFrame(
            {"prediction": outputs[:, 0] * encoder.target_scale + encoder.target_mean}
        )
    table = pd.DataFrame(
        softmax(outputs, axis=1), columns=[f"probability_{c}" for c in encoder.classes]
    )
    table.insert(0, "prediction", np.array(encoder.classes)[outputs.argmax(axis=1)])
    return table


def predict_file(folder: Path, path: Path, options: ReadOptions, out: Path) -> None:
    if out.is_dir() or (out.exists() and path.exists() and out.samefile(path)):
        raise InputError(f"--out: {out} is a folder or the input itself. Name a new file.")
    encoder = Encoder.model_validate(read_versioned(folder / "model.json")["preprocessing"])
    try:
        weights = safetensors.numpy.load_file(folder / "model.safetensors")
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{folder / 'model.safetensors'} cannot be read ({error}). Run fit again."
        ) from None
    table = read_new_rows(path, options, encoder)
    print(f"Read {path.name} as {table.description}.")
    x = encoder.encode(_columns(table.cells, table.notation, encoder), table.cells.index)
    outputs = np.vstack(
        [_outputs(weights, x[top : top + _TILE]) for top in range(0, len(x), _TILE)]
    )
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(to_csv(_predictions(outputs, encoder)), "utf-8")
    print(f"Wrote {counted(len(x), 'prediction')} to {out}.")
