"""The network that `fit` saved, checked as it is opened, and applied with NumPy alone."""

import hashlib
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import safetensors.numpy
from pydantic import BaseModel, Field, PositiveFloat, ValidationError, model_validator
from scipy.special import softmax

from analysis.store.files import (
    FORMAT_VERSION,
    RUNS,
    CorruptRecordError,
    Json,
    read_record,
    read_versioned,
    read_weights,
    weights_checksum,
    write_json,
)
from analysis.store.migration import upgraded_encoder
from trainables.data.arrays import Array
from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.new_rows import read_new_rows
from trainables.data.tabular.options import ReadOptions
from trainables.errors import FolderError, InputError
from trainables.paths import user_path, write_atomically
from trainables.sections import explain
from trainables.shortages import naming_shortages

log = logging.getLogger("depthsep")

_TILE = 2048


class _Description(BaseModel):
    """The part of model.json that predictions rest on."""

    hidden_layers: Annotated[int, Field(ge=1, le=10_000)]
    width: int
    preprocessing: Encoder
    key: Annotated[str, Field(pattern=r"^\w+$")] | None = None
    weights_sha256: str | None = None
    thresholds: list[PositiveFloat] | None = None

    @model_validator(mode="after")
    def _has_a_threshold_for_each_class(self) -> Self:
        if self.thresholds and len(self.thresholds) != len(self.preprocessing.classes or []):
            raise ValueError("thresholds needs one number for each class")
        return self


@dataclass(frozen=True)
class SavedModel:
    """What `load_model` returns. Only `predict` and `predict_proba` are public."""

    encoder: Encoder = field(repr=False)
    weights: dict[str, Array] = field(repr=False)
    thresholds: list[float] | None = None
    """The class whose probability is the largest multiple of its threshold is predicted."""
    folder: Path | None = field(default=None, repr=False)
    """Where it was loaded from."""

    def __setstate__(self, state: Json) -> None:
        """An estimator that an older release pickled holds that release's encoder."""
        encoder = Encoder(**upgraded_encoder(dict(state["encoder"])))
        vars(self).update(state, encoder=encoder)

    @property
    def layers(self) -> list[tuple[Array, Array]]:
        """Each layer's weights, by output and input, and its biases."""
        numbers = range(0, len(self.weights), 2)
        return [(self.weights[f"{n}.weight"], self.weights[f"{n}.bias"]) for n in numbers]

    @property
    def shape(self) -> tuple[int, int]:
        """The number of hidden layers, and their width."""
        return len(self.layers) - 1, len(self.weights["0.bias"])

    @property
    def params(self) -> int:
        return self.encoder.params + sum(values.size for values in self.weights.values())

    @property
    def bytes(self) -> int:
        """The size of the parameters, as 32-bit floats."""
        return 4 * self.params

    @property
    def multiply_adds(self) -> int:
        """The number of multiply-adds that one row takes."""
        return sum(weights.size for weights, _ in self.layers)

    def outputs(self, x: Array, real: type[np.floating] = np.float64) -> Array:
        """The logits, or the scaled target, of encoded rows."""
        tiles = (x[top : top + _TILE].astype(real) for top in range(0, len(x), _TILE))
        return np.vstack([self._forward(tile) for tile in tiles])

    def answers(self, x: Array) -> Array:
        """The probabilities, or the scaled target, of encoded rows."""
        outputs = self.outputs(x)
        return np.asarray(softmax(outputs, axis=1)) if self.encoder.classes else outputs

    def _forward(self, x: Array) -> Array:
        for number, (weights, biases) in enumerate(self.layers):
            x = (np.maximum(x, 0) if number else x) @ weights.T + biases
        return x

    def _merits(self, outputs: Array) -> Array:
        return np.asarray(outputs - np.log(self.thresholds or 1))

    def predict_typed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Give typed rows a `prediction`, and a `probability_CLASS` for each class."""
        outputs = self.outputs(self.encoder.encode(rows))
        if self.encoder.classes is None:
            return pd.DataFrame({"prediction": in_own_units(outputs, self.encoder)})
        return class_table(self.encoder.classes, outputs, self._merits(outputs))

    def _outputs_of_raw(self, rows: pd.DataFrame) -> Array:
        if not isinstance(rows, pd.DataFrame):
            raise InputError(f"rows: a DataFrame is needed, not {type(rows).__name__}.")
        new = read_new_rows(rows, ReadOptions(), self.encoder)
        for warning in new.warnings:
            log.warning("%s", warning)
        return self.outputs(self.encoder.encode(new.columns))

    def predict(self, rows: pd.DataFrame) -> pd.Series:
        """The target of each row, in its own units, or the class.

        Args:
            rows: Raw rows with the columns that `fit` used, in any order. Others are ignored.

        Returns:
            A value for each row, under the same index. Classes are text, unless they are all whole
            numbers or truth values.
        """
        outputs, classes = self._outputs_of_raw(rows), self.encoder.classes
        if classes is None:
            return pd.Series(in_own_units(outputs, self.encoder), rows.index, name="prediction")
        predicted = pd.Index(_as_values(classes)).take(self._merits(outputs).argmax(axis=1))
        return pd.Series(predicted, rows.index, name="prediction")

    def predict_proba(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The probability of each class.

        Args:
            rows: As for `predict`.

        Returns:
            A column for each class, named as `predict` gives it, under the index of `rows`.
        """
        if self.encoder.classes is None:
            raise InputError(
                f"This model predicts the quantity {self.encoder.target!r}, not classes."
            )
        probabilities = softmax(self._outputs_of_raw(rows), axis=1)
        return pd.DataFrame(probabilities, rows.index, _as_values(self.encoder.classes))


def in_own_units(answers: Array, encoder: Encoder) -> Array:
    """Turn a column of the scaled target into its values. Probabilities stay as they are."""
    answers = answers.astype(float)
    return (
        answers if encoder.classes else answers[:, 0] * encoder.target_scale + encoder.target_mean
    )


def class_table(classes: list[str], logits: Array, merits: Array) -> pd.DataFrame:
    """Predict the class with the highest merit, and give each one's probability."""
    names = [f"probability_{name}" for name in classes]
    table = pd.DataFrame(softmax(logits, axis=1), columns=names)
    table.insert(0, "prediction", np.array(classes)[merits.argmax(axis=1)])
    return table


def _as_values(classes: list[str]) -> list[Any]:
    """Class names as pandas would read them, so that they equal the user's own column."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]*", name) for name in classes):
        return [int(name) for name in classes]
    if sorted(name.lower() for name in classes) == ["false", "true"]:
        return [name.lower() == "true" for name in classes]
    return classes


def weights_sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _stored_weights(folder: Path, key: str) -> bytes:
    record = read_record(folder, key)
    weights = read_weights(folder, record) if record else None
    if weights is None:
        raise FolderError(f"{folder / RUNS} no longer holds that network. Run fit again.")
    return weights


def stored_model(
    folder: Path, key: str, encoder: Encoder, thresholds: list[float] | None = None
) -> SavedModel:
    return SavedModel(encoder, safetensors.numpy.load(_stored_weights(folder, key)), thresholds)


def scored_model(folder: Path, facts: Json, encoder: Encoder) -> SavedModel:
    """The network that gave these facts their test scores. It has not seen the test rows."""
    key = facts.get("scored_key") or facts["key"]
    return stored_model(folder, key, encoder, facts["thresholds"])


def save_model(folder: Path, description: Json) -> None:
    """Make the run that `description` names the folder's model."""
    weights = _stored_weights(folder, description["key"])
    stamps = {"format_version": FORMAT_VERSION, "weights_sha256": weights_sha256(weights)}
    write_atomically(folder / "model.safetensors", weights)
    # The stamps go first in the file, and replace any that `description` has from an earlier pick.
    write_json(folder / "model.json", stamps | description | stamps)


def _lost_fields(expected: Json, found: Json) -> Iterator[str]:
    for name, value in expected.items():
        if name not in found:
            yield name
        elif isinstance(value, dict):
            yield from (f"{name}.{inner}" for inner in _lost_fields(value, found[name]))


def _read_description(path: Path) -> _Description:
    document = read_versioned(path)
    try:
        model = _Description.model_validate(document)
    except ValidationError as error:
        problems = explain(error).replace("\n", " ")
        raise FolderError(f"{path} is damaged or incomplete. {problems} Run fit again.") from None
    # A default must not hide a lost field.
    if lost := next(_lost_fields(model.model_dump(exclude={"key"}), document), None):
        raise FolderError(f"{path} is incomplete: it lacks {lost}. Run fit again.")
    return model


def _checksum_matches(content: bytes, model: _Description, folder: Path) -> bool:
    if model.weights_sha256:
        return model.weights_sha256 == weights_sha256(content)
    try:  # format 1 kept a checksum only in the run's record, which need not have been copied
        record = read_record(folder, model.key) if model.key else None
    except CorruptRecordError:
        return True
    stored = record.get("weights") if record else None
    return stored is None or stored == weights_checksum(content)


def _shapes(model: _Description) -> dict[str, tuple[int, ...]]:
    encoder = model.preprocessing
    outputs = len(encoder.classes) if encoder.classes else 1
    sizes = [encoder.inputs, *[model.width] * model.hidden_layers, outputs]
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        shapes |= {f"{2 * layer}.weight": (fan_out, fan_in), f"{2 * layer}.bias": (fan_out,)}
    return shapes


@naming_shortages()
def load_model(folder: str | PathLike[str]) -> SavedModel:
    """Open the network that `fit` saved. This needs neither torch nor Ray.

    Args:
        folder: The folder that `fit` wrote, or any that holds its model.json and model.safetensors.

    Returns:
        A model whose `predict(DataFrame)` gives a Series, and `predict_proba(DataFrame)` a column
        for each class. Gaps and unseen categories are counted on the logger "depthsep".

    Raises:
        FolderError: The folder holds no model, or a damaged one.

    Example:
        >>> rows = pandas.read_csv("houses/held_out.csv")
        >>> predictions = depthsep.load_model("houses").predict(rows)
    """
    folder = user_path(folder, error=FolderError)
    model, path = _read_description(folder / "model.json"), folder / "model.safetensors"
    remedy = "Restore it, or run fit again."
    try:
        content = path.read_bytes()
        weights = safetensors.numpy.load(content)
    except (OSError, KeyError, safetensors.SafetensorError) as error:  # KeyError: an odd dtype
        raise FolderError(f"{path} is missing or damaged ({error}). {remedy}") from None
    finite = all(np.isfinite(values).all() for values in weights.values())
    if not (finite and _checksum_matches(content, model, folder)):
        raise FolderError(f"{path} is damaged: these are not the weights that fit saved. {remedy}")
    if {name: values.shape for name, values in weights.items()} != _shapes(model):
        raise FolderError(
            f"{path} does not have the shape that model.json describes, so one of the two is "
            f"damaged. {remedy}"
        )
    return SavedModel(model.preprocessing, weights, model.thresholds, folder.absolute())
