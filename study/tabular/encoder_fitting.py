"""Learning an encoder from the training rows."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import TargetEncoder

from study.tabular.columns import TypedTable
from study.tabular.encoder import DAY, Cycle, Date, Encoder, Lookup, as_seconds
from study.tabular.scaling import fit_numeric, standard_scale
from trainables.data.arrays import Array

MAX_ONE_HOT = 50
_MOST_LOOKUP_CLASSES = 8
_FOLDS = 10


def _fit_date(dates: pd.Series, zone: str | None) -> Date:
    """A cycle is used if the training rows go round it."""
    seconds = as_seconds(dates)
    known = seconds[~np.isnan(seconds)]
    days, steps = np.ptp(known) / DAY, np.diff(np.unique(known // DAY))
    used: dict[Cycle, bool] = {
        "hour": np.ptp(known % DAY) > 0,
        "weekday": days >= 7 and steps.min() < 7,
        "season": days >= 300,
    }
    return Date(
        seconds=fit_numeric(seconds), cycles=[cycle for cycle in used if used[cycle]], zone=zone
    )


def _lookup_targets(y: Array) -> Array:
    """What lookups hold the means of: the target, or a 0 or 1 for each frequent class."""
    if y.dtype.kind == "i":
        frequent = pd.Series(y).value_counts().index.to_numpy()
        y = y[:, None] == frequent[: 1 if len(frequent) == 2 else _MOST_LOOKUP_CLASSES]
    columns = y.reshape(len(y), -1).astype(float)
    spread = columns.std(axis=0)
    return np.asarray((columns - columns.mean(axis=0)) / np.where(spread > 0, spread, 1))


def _fit_lookup(
    labels: pd.Series, targets: Array, folds: list[tuple[Array, Array]], most: int | None
) -> tuple[Lookup, Array]:
    """The lookup, and the training rows' own values, each learned from the other folds."""
    categories = sorted(labels.value_counts().index[:most])
    codes = pd.Index(categories).get_indexer(labels)
    learner = TargetEncoder(categories=[np.arange(len(categories))], target_type="continuous")
    learner.set_params(cv=folds)
    tables, out_of_fold = [], []
    for target in targets.T:
        out_of_fold.append(learner.fit_transform(codes[:, None], target)[:, 0])
        tables.append(learner.encodings_[0])
    values = np.transpose(tables).round(5).tolist()
    return Lookup(categories=categories, values=values, width=len(tables)), np.transpose(
        out_of_fold
    )


def _shares(sizes: dict[str, int], total: int) -> dict[str, int]:
    """Share `total` out equally. What a small column does not need goes to the others."""
    shares: dict[str, int] = {}
    for name in sorted(sizes, key=sizes.__getitem__):
        shares[name] = max(1, min(sizes[name], total // (len(sizes) - len(shares))))
        total -= shares[name]
    return shares


def _add_lookups(
    encoder: Encoder, labels: pd.DataFrame, y: Array, groups: pd.Series, max_params: int | None
) -> dict[str, Array]:
    targets = _lookup_targets(y)
    splitter = GroupKFold(min(_FOLDS, groups.nunique()), shuffle=True, random_state=0)
    folds = list(splitter.split(y, groups=groups))
    sizes = {name: labels[name].nunique() for name in labels.columns}
    if max_params is not None:  # the network gets at least half
        sizes = _shares(sizes, max_params // 2 // targets.shape[1])
    out_of_fold = {}
    for name in labels.columns:
        encoder.lookups[name], out_of_fold[name] = _fit_lookup(
            labels[name], targets, folds, sizes[name]
        )
    return out_of_fold


def fit_encoder(
    typed: TypedTable,
    train: pd.DataFrame,
    classes: list[str] | None,
    groups: pd.Series,
    max_params: int | None,
) -> tuple[Encoder, dict[str, Array]]:
    """The encoder, and the training rows' cross-fitted lookups. A fold never cuts `groups`."""
    target = train[typed.roles.target]
    features = train.drop(columns=typed.roles.target)
    quantity = None if classes else target.to_numpy()
    mean, scale = (0.0, 1.0) if quantity is None else standard_scale(quantity)
    encoder = Encoder(
        **typed.layout.model_dump(),
        version=3,
        numeric={},
        categorical={},
        spellings={name: found for name, found in typed.spellings.items() if name in features},
        classes=classes,
        target_mean=mean,
        target_scale=scale,
        target_unit=typed.units.get(typed.roles.target),
    )
    crowded = []
    for name in features.columns:
        column = features[name]
        if column.dtype == float:
            encoder.numeric[name] = fit_numeric(column.to_numpy(), quantity)
            encoder.numeric[name].unit = typed.units.get(name)
        elif column.dtype != "str":
            encoder.dates[name] = _fit_date(column, typed.zones.get(name))
        elif column.nunique() <= MAX_ONE_HOT:
            encoder.categorical[name] = sorted(column.unique())
        else:
            crowded.append(name)
    if not crowded:
        return encoder, {}
    y = encoder.encode_target(target)
    return encoder, _add_lookups(encoder, features[crowded], y, groups, max_params)
