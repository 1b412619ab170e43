"""From the runs of `fit` to its candidates, the choice among them, and the model's files."""

import logging
from pathlib import Path

import pandas as pd

from analysis.formats import to_csv
from analysis.store.files import FORMAT_VERSION, Json, write_json
from analysis.store.loading import Results
from depthsep.fitting import choosing
from depthsep.fitting.baselines import baselines
from depthsep.fitting.int8.footprint import flash_bytes
from depthsep.fitting.saved_model import SavedModel, save_model, scored_model, stored_model
from depthsep.fitting.scoring import Evaluation, Scorer
from trainables.data.tabular.encoder import Encoder
from trainables.data.tabular.prepare import PreparedTable
from trainables.errors import StudyError
from trainables.paths import write_atomically

log = logging.getLogger("depthsep")

_OF_A_RUN = ("hidden_layers", "width", "budget", "seed", "real_rows", "synthetic_rows")
_BRIEF = ("hidden_layers", "width", "params", "budget", "seed", "weight_decay", "metric", "key")
_BRIEF_SCORES = ("val_score", "mean_val_score", "test_score")


def _inputs(encoder: Encoder) -> Json:
    return {
        "inputs": encoder.inputs,
        "outputs": len(encoder.classes) if encoder.classes else 1,
        "encoding_params": encoder.params,
        "preprocessing": encoder.model_dump(),
    }


def _is_worse(model: SavedModel, test_score: float | None, scorer: Scorer) -> bool:
    """Whether a network that has learned from the test rows does worse on them for all that."""
    error = scorer.metric.error
    return test_score is not None and error(scorer.held_out.score(model)) > error(test_score)


def _candidate(folder: Path, runs: pd.DataFrame, scorer: Scorer) -> Evaluation:
    """`runs` are those of one shape: each fold's, the refitted one, and any on all rows."""
    folds, run = scorer.folds, runs.iloc[-1]
    scored = list(zip(runs["key"], (*folds.validated, folds.refit), strict=False))
    models = [stored_model(folder, key, fold.encoder) for key, fold in scored]
    found = scorer.evaluate([model.answers for model in models])
    facts = found.facts
    model = stored_model(folder, run["key"], folds.final.encoder, facts["thresholds"])
    if folds.all_rows:
        if _is_worse(model, facts["test_score"], scorer):
            run, model = runs.iloc[-2], models[-1]
        facts |= _inputs(model.encoder)  # which may now differ between candidates
    facts |= {name: int(run[name]) for name in _OF_A_RUN}
    facts |= {"params": model.params, "bytes": model.bytes, "multiply_adds": model.multiply_adds}
    facts["int8_bytes"] = flash_bytes(model.encoder, *model.shape)
    facts |= {"lr": float(run["lr"]), "weight_decay": float(run["weight_decay"]), "key": run["key"]}
    facts |= {"scored_key": scored[-1][0], "metric": scorer.metric.name}
    facts["mean_val_score"] = facts.get("val_score")
    return found


def _candidates(folder: Path, runs: pd.DataFrame, scorer: Scorer) -> list[Evaluation]:
    """A shape is out if any of its networks failed or died."""
    shapes = runs.sort_values("seed").groupby(["budget", "hidden_layers"])  # seeds count the folds
    sound = [rows for _, rows in shapes if (rows["status"] == "ok").all()]
    if not sound:
        raise StudyError(
            f"No network finished training on every fold ({runs['error'].dropna().iloc[0]}), so "
            "none was saved. A higher --max-params may help."
        )
    return [_candidate(folder, rows, scorer) for rows in sound]


def _chosen(candidates: list[Evaluation]) -> Json:
    """The facts of the one to save, with a few of the best one's."""
    facts = [each.facts for each in candidates]
    smallest = best = facts[0]
    if scores := [each.validation for each in candidates if each.validation]:
        sizes, depths = ([each[name] for each in facts] for name in ("budget", "hidden_layers"))
        smallest = facts[choosing.smallest_as_good(scores, sizes, depths)]
        best = facts[choosing.best(scores)]
    return smallest | {
        role: {name: each.get(name) for name in (*_BRIEF, *_BRIEF_SCORES)}
        for role, each in {"smallest_as_good": smallest, "best_on_validation": best}.items()
    }


def _baselines(scorer: Scorer) -> Json:
    trained = baselines([fold.data for fold in scorer.folds.validated], scorer.folds.refit.data)
    scores = {name: scorer.evaluate(models).facts for name, models in trained.items()}
    return {
        "baseline_score": scores["linear"]["test_score"],
        "baseline_val_score": scores["linear"]["val_score"],
        "boosting_score": scores.get("boosting", {}).get("test_score"),
        "constant_score": scores["constant"]["test_score"],
        "baselines": scores,
    }


def save_choice(folder: Path, table: PreparedTable, scorer: Scorer, results: Results) -> None:
    folds, held_out = scorer.folds, scorer.held_out
    candidates = _candidates(folder, results.runs, scorer)
    model = _chosen(candidates) | {"folds": len(folds.validated)}
    if not held_out.rows.empty:
        model |= _baselines(scorer)
        model["importance"] = held_out.importance(scored_model(folder, model, held_out.encoder))
    if folds.all_rows and model["key"] == model["scored_key"]:
        log.warning("Trained on every row, the network got worse, so the scored one is saved.")
    listing = {
        "format_version": FORMAT_VERSION,
        "candidates": [each.facts for each in candidates],
        "errors": {each.facts["key"]: each.errors for each in candidates},
        "by_threshold": {each.facts["key"]: each.by_threshold for each in candidates},
        "held_out": held_out.stored,
        "scored_preprocessing": held_out.encoder.model_dump() if folds.all_rows else None,
    }
    (folder / "model.json").unlink(missing_ok=True)  # never beside another search's files
    write_atomically(folder / "held_out.csv", to_csv(table.held_out).encode())
    write_json(folder / "data.json", {"format_version": FORMAT_VERSION} | table.summary)
    write_json(folder / "candidates.json", listing)
    save_model(folder, _inputs(folds.final.encoder) | model)
