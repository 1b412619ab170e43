"""Learning an encoder from the training rows."""

import numpy as np
import pandas as pd

from trainables.data.arrays import Array
from trainables.data.tabular.encoder import DAY, Cycle, Date, Encoder, as_seconds
from trainables.data.tabular.lookups import fit_lookups
from trainables.data.tabular.scaling import fit_numeric, standard_scale
from trainables.data.tabular.typed_table import TypedTable

MAX_ONE_HOT = 50


def _fit_date(dates: pd.Series, zone: str | None, weights: Array | None) -> Date:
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
        seconds=fit_numeric(seconds, weights=weights),
        cycles=[cycle for cycle in used if used[cycle]],
        zone=zone,
    )


def _rare_and_large(quantity: Array | None, weights: Array | None) -> Array | None:
    """Mark the extreme targets. Slips are clipped by now, so these rows are as they should be."""
    return None if quantity is None else fit_numeric(quantity, weights=weights).extreme(quantity)


def fit_encoder(
    typed: TypedTable,
    train: pd.DataFrame,
    classes: list[str] | None,
    groups: pd.Series,
    weights: Array | None,
    max_params: int | None,
) -> tuple[Encoder, dict[str, Array]]:
    """The encoder, and the training rows' cross-fitted lookups. A fold never cuts `groups`."""
    target = train[typed.roles.target]
    features = train.drop(columns=typed.roles.target)
    quantity = None if classes else target.to_numpy()
    mean, scale = (0.0, 1.0) if quantity is None else standard_scale(quantity, weights)
    encoder = Encoder(
        **typed.layout.model_dump(),
        numeric={},
        categorical={},
        spellings={name: found for name, found in typed.spellings.items() if name in features},
        classes=classes,
        target_mean=mean,
        target_scale=scale,
        target_unit=typed.units.get(typed.roles.target),
    )
    crowded, real = [], _rare_and_large(quantity, weights)
    for name in features.columns:
        column = features[name]
        if column.dtype == float:
            how = encoder.numeric[name] = fit_numeric(column.to_numpy(), quantity, weights, real)
            how.unit, how.markers = typed.units.get(name), typed.markers.get(name, [])
        elif column.dtype != "str":
            encoder.dates[name] = _fit_date(column, typed.zones.get(name), weights)
        elif column.nunique() <= MAX_ONE_HOT:
            encoder.categorical[name] = sorted(column.unique())
        else:
            crowded.append(name)
    if not crowded:
        return encoder, {}
    y = encoder.encode_target(target)
    lookups = fit_lookups(features[crowded], y, groups, weights, max_params)
    encoder.lookups = {name: lookup for name, (lookup, _) in lookups.items()}
    return encoder, {name: own_values for name, (_, own_values) in lookups.items()}
