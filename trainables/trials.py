"""What a trainable does in one trial: of a user's own experiment, or of a study."""

import json
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from trainables.config.entries import as_in_yaml
from trainables.config.flat import SingleRun
from trainables.data.tasks.sources import Sources
from trainables.errors import InputError
from trainables.results import RECORD, WEIGHTS_FILE, Result, failure
from trainables.settings import Json
from trainables.specs import GridSpec, PathSpec
from trainables.words import series

MOST_REPORTS = 100
"""A report costs Tune as much as several epochs take. This is also where ASHA stops by default."""

FINISHED = "finished_runs"
"""Under this name a study's trial hands over its results."""

_LOOP, _HISTORY = "loop.safetensors", "history.json"
_MUTABLE = ("lr", "weight_decay", "momentum", "warmup", "patience", "lam")


class OwnTrial:
    def __init__(self, config: Json, run: SingleRun) -> None:
        from trainables.stepped import SteppedRun  # loads the kernels, which only workers need

        self._config, self._single = as_in_yaml(config), run
        self._run = SteppedRun(run.spec, run.task.sources, MOST_REPORTS)
        self._inherited = False
        """Whether it goes on from a run with other settings, as under PBT."""

    def step(self) -> Json:
        metrics: Json = self._run.step()
        record = self._single.record(self._run.result)
        record |= {"inherited": self._inherited, "long_label": self._single.task.long_label}
        if self._run.result:
            metrics |= self._run.final_metrics() | {"done": True}
        return metrics | {RECORD: json.dumps(record)}

    def save(self, folder: Path) -> None:
        history = {"config": self._config, "inherited": self._inherited}
        (folder / _HISTORY).write_text(json.dumps(history), "utf-8")
        (folder / _LOOP).write_bytes(self._run.save())
        if self._run.result and self._run.result.weights:
            (folder / WEIGHTS_FILE).write_bytes(self._run.result.weights)

    def load(self, folder: Path) -> None:
        history = json.loads((folder / _HISTORY).read_bytes())
        old, new = history["config"], self._config
        changed = [key for key in old | new if old.get(key) != new.get(key)]
        if fixed := [key for key in changed if key not in _MUTABLE]:
            raise InputError(
                f"The checkpoint is of a run with another {series(fixed)}. Only {series(_MUTABLE)} "
                "can change in the course of a run."
            )
        self._inherited = history["inherited"] or bool(changed)
        self._run.load((folder / _LOOP).read_bytes())


@dataclass(frozen=True)
class Study:
    """What all trials of a study share."""

    sources: Sources
    is_logged: bool
    """Whether anybody follows its runs as they train."""


class StudyTrial:
    """One run or one stack. A run that raises is a `failed` result, and its worker lives on."""

    def __init__(self, config: Json, study: Study, node: str) -> None:
        from trainables import execute, stepped  # load the kernels, which only workers need

        kind = resolve_name(config["spec_class"])
        self._specs = [kind.model_validate(each) for each in json.loads(config["specs"])]
        self._execute, self._begin = execute, stepped.SteppedRun
        self._study, self._node = study, node
        self._run: stepped.SteppedRun | None = None

    def _ending(self, results: list[Result]) -> Json:
        return {FINISHED: results, "node": self._node, "done": True}

    def _logged_step(self, spec: GridSpec | PathSpec) -> Json:
        self._run = self._run or self._begin(spec, self._study.sources, MOST_REPORTS)
        metrics = self._run.step()
        if result := self._run.result:
            return metrics | self._run.final_metrics() | self._ending([result])
        return metrics

    def step(self) -> Json:
        first = self._specs[0]
        if not (self._study.is_logged and isinstance(first, GridSpec | PathSpec)):
            results = self._execute.run_stack(self._specs, self._study.sources)
            return results[0].metrics() | self._ending(results)
        try:
            return self._logged_step(first)
        except (Exception, SystemExit) as error:  # a user's task may raise anything
            self._execute.release_gpu()
            return self._ending([failure(error)])
