"""Small made-up tables, and a network trained on one without a search."""

import json
from functools import cache

import numpy as np
import pandas as pd

from depthsep.fitting.predicting import predict_file
from depthsep.fitting.saved_model import weights_sha256
from trainables.config.table_tasks import table_task
from trainables.config.table_training import table_training
from trainables.data.tabular.options import ReadOptions, TableOptions
from trainables.data.tabular.prepare import prepare
from trainables.execute import execute
from trainables.specs import GridSpec

RNG = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "size": RNG.uniform(900, 3000, 80).round(2),
        "rate": RNG.normal(size=80).round(3),
        "town": RNG.choice(["Zürich", "Le Mans", "NA", "NZ"], 80),
        "Price": RNG.normal(50, 9, 80).round(1),
    }
)
CLEAN.loc[3, "rate"] = np.nan


def csv(frame=CLEAN, **how):
    return frame.to_csv(**({"index": False} | how))


def read(tmp_path, content, target="Price", name="my data.csv", **options):
    path = tmp_path / name
    if isinstance(content, pd.DataFrame):
        content = csv(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return prepare(path, TableOptions(target=target, **options))


def opened(path, **options):
    return prepare(path, TableOptions(target="price", **options))


def assert_same(first, second):
    for split in ("train", "val", "test"):
        for part in "xy":
            np.testing.assert_array_equal(
                *(getattr(getattr(t.data, split), part) for t in (first, second))
            )


def homes(rows=150, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "town": rng.choice(["Ash", "Elm", "Oak"], rows),
            "area": rng.uniform(40, 220, rows).round(1),
            "rooms": rng.integers(1, 7, rows),
        }
    )
    price = 1.5 * table["area"] + 25 * table["rooms"] + 30 * (table["town"] == "Oak")
    return table.assign(price=(price + rng.normal(0, 4, rows)).round(1))


def from_frame(frame, target="price", max_params=None, **options):
    return prepare(frame, TableOptions(target=target, **options), max_params)


@cache
def clean_table():
    """Shared between tests, so none may change it."""
    return from_frame(CLEAN)


def warnings_of(frame, target="price", **options):
    return from_frame(frame, target, **options).summary["warnings"]


def train(table, epochs=150):
    task = table_task("table", table.data, table.encoder.target_scale)
    training = table_training(table.data, {"max_epochs": epochs})
    spec = GridSpec(
        task=task.ref, hidden_layers=1, budget=300, seed=0, training=training, keep_weights=True
    )
    return execute([spec], {task.ref.digest: table.data})[0]


def save_model(folder, table, epochs=5):
    result = train(table, epochs)
    folder.mkdir(exist_ok=True)
    model = {
        "format_version": 4,
        "hidden_layers": 1,
        "width": result.width,
        "thresholds": None,
        "weights_sha256": weights_sha256(result.weights),
        "preprocessing": table.encoder.model_dump(),
    }
    (folder / "model.json").write_text(json.dumps(model))
    (folder / "model.safetensors").write_bytes(result.weights)
    return folder


def predict(tmp_path, folder, content, name="rows.csv", **options):
    """`content` is text, bytes, or None for a file that is there already."""
    if content is not None:
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    predict_file(folder, tmp_path / name, ReadOptions(**options), tmp_path / "p.csv")
    return pd.read_csv(tmp_path / "p.csv")
