"""From the runs of `fit` to its candidates, the choice among them, and the model's files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from scipy.special import softmax

from analysis import choosing
from analysis.errors import StudyError
from analysis.formats import to_csv
from analysis.store.files import FORMAT_VERSION, Json, write_atomically, write_json
from analysis.store.loading import Results
from depthsep.fitting.baselines import baselines
from depthsep.fitting.scoring import Evaluation, Scorer
from depthsep.saved_model import SavedModel, save_model, stored_weights
from study.tabular.encoder import Encoder
from study.tabular.prepare import PreparedTable
from trainables.data.arrays import Array
from trainables.distillation.predictors import Predictor

_BRIEF = ("hidden_layers", "width", "params", "budget", "seed", "weight_decay", "metric", "key")
_BRIEF_SCORES = ("val_score", "mean_val_score", "test_score")


@dataclass(frozen=True)
class _Candidate:
    facts: Json
    """What model.json says of this network."""
    evaluation: Evaluation

    @property
    def brief(self) -> Json:
        return {name: self.facts.get(name) for name in (*_BRIEF, *_BRIEF_SCORES)}


def _predictor(model: SavedModel) -> Predictor:
    def predict(x: Array) -> Array:
        outputs = model.outputs(x)
        return np.asarray(softmax(outputs, axis=1)) if model.encoder.classes else outputs

    return predict


def _candidate(folder: Path, runs: pd.DataFrame, scorer: Scorer) -> _Candidate:
    """`runs` are those of one shape, with the refitted one last."""
    encoders = [fold.encoder for fold in (*scorer.folds.validated, scorer.folds.refit)]
    models = [
        SavedModel(encoder, safetensors.numpy.load(stored_weights(folder, key)))
        for encoder, key in zip(encoders, runs["key"], strict=True)
    ]
    evaluation, run, model = scorer.evaluate([*map(_predictor, models)]), runs.iloc[-1], models[-1]
    whole = ("hidden_layers", "width", "budget", "seed", "real_rows", "synthetic_rows")
    facts: Json = {name: int(run[name]) for name in whole}
    facts |= {"params": model.params, "bytes": model.bytes, "multiply_adds": model.multiply_adds}
    facts |= {"lr": float(run["lr"]), "weight_decay": float(run["weight_decay"]), "key": run["key"]}
    facts |= {"metric": scorer.metric.name, **scorer.scores(evaluation)}
    facts["mean_val_score"] = facts.get("val_score")
    facts["thresholds"] = None if evaluation.thresholds is None else evaluation.thresholds.tolist()
    if evaluation.test and model.encoder.classes:
        facts |= scorer.by_class(evaluation.test) | {"auc": facts["test_scores"]["auc"]}
    return _Candidate(facts, evaluation)


def _candidates(folder: Path, runs: pd.DataFrame, scorer: Scorer) -> list[_Candidate]:
    """A shape is out if any of its networks failed or died."""
    shapes = runs.sort_values("fold", na_position="last").groupby(["budget", "hidden_layers"])
    sound = [rows for _, rows in shapes if (rows["status"] == "ok").all()]
    if not sound:
        raise StudyError(
            f"No network finished training on every fold ({runs['error'].dropna().iloc[0]}), so "
            "none was saved. A higher --max-params may help."
        )
    return [_candidate(folder, rows, scorer) for rows in sound]


def _choose(candidates: list[_Candidate]) -> tuple[_Candidate, _Candidate]:
    """The one to save, and the best."""
    scores = [each.evaluation.validation for each in candidates if each.evaluation.validation]
    if not scores:
        return candidates[0], candidates[0]
    sizes = [each.facts["budget"] for each in candidates]
    depths = [each.facts["hidden_layers"] for each in candidates]
    smallest = choosing.smallest_as_good(scores, sizes, depths)
    return candidates[smallest], candidates[choosing.best(scores)]


def _baselines(scorer: Scorer) -> Json:
    folds = scorer.folds
    trained = baselines([fold.data for fold in folds.validated], folds.refit.data)
    scores = {name: scorer.scores(scorer.evaluate(models)) for name, models in trained.items()}
    return {
        "baseline_score": scores["linear"]["test_score"],
        "baseline_val_score": scores["linear"]["val_score"],
        "boosting_score": scores.get("boosting", {}).get("test_score"),
        "constant_score": scores["constant"]["test_score"],
        "baselines": scores,
    }


def _inputs(encoder: Encoder) -> Json:
    return {
        "inputs": encoder.inputs,
        "outputs": len(encoder.classes) if encoder.classes else 1,
        "encoding_params": encoder.params,
        "preprocessing": encoder.model_dump(),
    }


def save_choice(folder: Path, table: PreparedTable, scorer: Scorer, results: Results) -> None:
    candidates = _candidates(folder, results.runs, scorer)
    chosen, best = _choose(candidates)
    model = chosen.facts | {"smallest_as_good": chosen.brief, "best_on_validation": best.brief}
    model["folds"] = len(scorer.folds.validated)
    if chosen.evaluation.test:
        model |= _baselines(scorer)
    tests = {each.facts["key"]: each.evaluation.test for each in candidates}
    listing = {
        "format_version": FORMAT_VERSION,
        "candidates": [each.facts for each in candidates],
        "errors": {key: scorer.plot_data(test) for key, test in tests.items() if test},
    }
    (folder / "model.json").unlink(missing_ok=True)  # never beside another search's files
    write_atomically(folder / "held_out.csv", to_csv(table.held_out).encode())
    write_json(folder / "data.json", table.summary)
    write_json(folder / "candidates.json", listing)
    save_model(folder, model | _inputs(scorer.folds.refit.encoder))
