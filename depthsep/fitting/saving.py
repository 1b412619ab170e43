"""From the runs of `fit` to its candidates, the choice among them, and the model's files."""

import logging
from dataclasses import dataclass, replace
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


def _is_worse(model: SavedModel, scored: Evaluation, scorer: Scorer) -> bool:
    """Whether a network that has learned from the test rows does worse on them for all that."""
    held_out, metric = scorer.held_out, scorer.metric
    assert scored.test
    thresholds = None if scored.thresholds is None else scored.thresholds.tolist()
    own = held_out.predictions(replace(model, thresholds=thresholds))
    return bool(metric.error(metric.score(own)) > metric.error(metric.score(scored.test)))


def _candidate(folder: Path, runs: pd.DataFrame, scorer: Scorer) -> _Candidate:
    """`runs` are those of one shape: each fold's, the refitted one, and any on all rows."""
    folds, run = scorer.folds, runs.iloc[-1]
    scored = list(zip(runs["key"], (*folds.validated, folds.refit), strict=False))
    models = [stored_model(folder, key, fold.encoder) for key, fold in scored]
    evaluation = scorer.evaluate([model.answers for model in models])
    model = stored_model(folder, run["key"], folds.final.encoder)
    if folds.all_rows and _is_worse(model, evaluation, scorer):
        run, model = runs.iloc[-2], models[-1]
    whole = ("hidden_layers", "width", "budget", "seed", "real_rows", "synthetic_rows")
    facts: Json = {name: int(run[name]) for name in whole}
    facts |= {"params": model.params, "bytes": model.bytes, "multiply_adds": model.multiply_adds}
    facts["int8_bytes"] = flash_bytes(model.encoder, facts["hidden_layers"], facts["width"])
    facts |= {"lr": float(run["lr"]), "weight_decay": float(run["weight_decay"]), "key": run["key"]}
    facts |= {"scored_key": scored[-1][0], "metric": scorer.metric.name}
    facts |= scorer.val_facts(evaluation)
    facts["mean_val_score"] = facts.get("val_score")
    facts["thresholds"] = None if evaluation.thresholds is None else evaluation.thresholds.tolist()
    if evaluation.test:
        facts |= scorer.held_out.facts(evaluation.test)
    if folds.all_rows:  # then candidates may differ in their encoder
        facts |= _inputs(model.encoder)
    return _Candidate(facts, evaluation)


def _candidates(folder: Path, runs: pd.DataFrame, scorer: Scorer) -> list[_Candidate]:
    """A shape is out if any of its networks failed or died."""
    shapes = runs.sort_values("seed").groupby(["budget", "hidden_layers"])  # seeds count the folds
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
    evaluations = {name: scorer.evaluate(models) for name, models in trained.items()}
    scores = {
        name: scorer.val_facts(each) | scorer.held_out.scores(each.test)
        for name, each in evaluations.items()
        if each.test
    }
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
    held_out = scorer.held_out
    if chosen.evaluation.test:
        model |= _baselines(scorer)
        model["importance"] = held_out.importance(scored_model(folder, model, held_out.encoder))
    if scorer.folds.all_rows and model["key"] == model["scored_key"]:
        log.warning("Trained on every row, the network got worse, so the scored one is saved.")
    evaluations = {each.facts["key"]: each.evaluation for each in candidates}
    listing = {
        "format_version": FORMAT_VERSION,
        "candidates": [each.facts for each in candidates],
        "errors": {
            key: held_out.plot_data(each.test) for key, each in evaluations.items() if each.test
        },
        "by_threshold": {key: each.by_threshold for key, each in evaluations.items()},
        "held_out": held_out.stored,
        "scored_preprocessing": held_out.encoder.model_dump() if scorer.folds.all_rows else None,
    }
    (folder / "model.json").unlink(missing_ok=True)  # never beside another search's files
    write_atomically(folder / "held_out.csv", to_csv(table.held_out).encode())
    write_json(folder / "data.json", {"format_version": FORMAT_VERSION} | table.summary)
    write_json(folder / "candidates.json", listing)
    save_model(folder, _inputs(scorer.folds.final.encoder) | model)
