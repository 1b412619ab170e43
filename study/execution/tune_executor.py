"""The executor that trains a study's runs as a Ray Tune experiment."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.logger import CSVLoggerCallback, JsonLoggerCallback, TBXLoggerCallback

from analysis.environment import environment
from study.execution.capacity import Capacity, needs_of
from study.execution.in_flight import InFlightTrials
from study.execution.in_process import ReportProgress
from study.execution.options import Options
from study.execution.ray_adapter import Session, lost_track_of_a_worker
from study.execution.run_queue import RunQueue
from study.execution.tune_hooks import NewestFirst, QueueSearcher, TrialWatcher
from study.planning.plan import Plan
from trainables import trust
from trainables.budgeted_mlp import BudgetedMLP
from trainables.data.tasks.sources import Sources
from trainables.errors import StudyError
from trainables.penalised_mlp import PenalisedMLP
from trainables.trainable import MLPTrainable
from trainables.trials import Study

TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_FORCE_TRIAL_CLEANUP_S": "1",  # a worker holds nothing that needs saving
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000000",  # the store is the only state
    "TUNE_MAX_PENDING_TRIALS_PG": "100000",  # the searcher sets the real limit
}
_LOGS_KEPT_FRESH = {"TUNE_GLOBAL_CHECKPOINT_S": "auto"}  # a checkpoint also copies out the logs
_TRIALS_AN_EXPERIMENT = 5000
"""Tune holds on to every trial, so a longer study is a series of experiments."""


class _StoppedError(Exception):
    """Carries an interrupt through Tune, which frees its workers only after an ordinary error."""


def _trainable(plan: Plan) -> type[MLPTrainable]:
    """A Tuner takes one class. For a study of both kinds, that is the base of the two."""
    if "separation" not in plan.config:
        return BudgetedMLP
    return MLPTrainable if "grid" in plan.config else PenalisedMLP


def _trial_name(trial: Any) -> str:
    return str(trial.config.get("name", trial.trial_id))


def _trial_folder(trial: Any) -> str:
    name = re.sub(r"[^\w=.-]+", "_", trial.config.get("name", ""), flags=re.ASCII)
    return f"{name[:120]}_{trial.trial_id}".lstrip("_.")


def _resources(config: dict[str, Any]) -> tune.PlacementGroupFactory:
    """A run that stays on the CPU, as the convex solver does, holds no part of a GPU."""
    return tune.PlacementGroupFactory([needs_of(config["device"])])


def _with_loggers(options: Options) -> list[tune.Callback]:
    """The user's callbacks, and the loggers that a ResultGrid and TensorBoard read."""
    if not options.logs_each_run:
        return []
    wanted: list[Any] = [JsonLoggerCallback, CSVLoggerCallback]
    if options.tensorboard:
        wanted.append(TBXLoggerCallback)
    lacking = [kind for kind in wanted if not any(isinstance(c, kind) for c in options.callbacks)]
    return [*options.callbacks, *[kind() for kind in lacking]]


@dataclass
class TuneExecutor:
    trainable: type[MLPTrainable]
    options: Options
    session: Session
    capacity: Capacity
    logs: Path | None
    """Where to keep the experiment, if each run is logged."""

    @property
    def workers(self) -> int:
        return self.capacity.last_slots

    def _tuner(
        self,
        queue: RunQueue,
        sources: Sources,
        in_flight: InFlightTrials,
        report_progress: ReportProgress,
    ) -> tune.Tuner:
        def on_step() -> None:
            try:
                if self.session.head.stop.is_set():
                    raise KeyboardInterrupt
                in_flight.enforce_time_limit()
                report_progress(in_flight.overdue())
            except (KeyboardInterrupt, SystemExit) as stop:
                if self.session.is_private:  # it ends anyway, and its workers with it
                    raise
                raise _StoppedError(stop) from None

        is_logged = self.logs is not None
        trainable = tune.with_parameters(self.trainable, study=Study(sources, is_logged))
        searcher = QueueSearcher(queue, in_flight, self.capacity, stacks=not is_logged)
        experiment = self.logs or self.session.scratch / "tune" / "study"
        return tune.Tuner(
            tune.with_resources(trainable, _resources),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=NewestFirst(),
                num_samples=_TRIALS_AN_EXPERIMENT,
                reuse_actors=True,
                trial_name_creator=_trial_name,
                trial_dirname_creator=_trial_folder,
            ),
            run_config=tune.RunConfig(
                name=experiment.name,
                storage_path=str(experiment.parent),
                verbose=0,
                callbacks=[
                    TrialWatcher(searcher, in_flight, on_step),
                    *_with_loggers(self.options),
                ],
                failure_config=tune.FailureConfig(max_failures=0),  # the queue retries them
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )

    def run_all(self, queue: RunQueue, sources: Sources, report_progress: ReportProgress) -> None:
        in_flight = InFlightTrials(queue, self.options.time_limit)

        def fit_until_finished() -> None:
            while not queue.finished:
                try:
                    trials = self._tuner(queue, sources, in_flight, report_progress).fit()
                except _StoppedError as stopped:
                    raise stopped.args[0] from None
                except KeyError as error:
                    if not lost_track_of_a_worker(error):
                        raise
                    in_flight.requeue_all()  # and start Tune afresh
                else:
                    if not queue.finished and len(trials) < _TRIALS_AN_EXPERIMENT:
                        raise StudyError("Ray Tune stopped before every run was done.")

        try:
            with environment(TUNE_SETTINGS | (_LOGS_KEPT_FRESH if self.logs else {})):
                self.session.head.call(fit_until_finished)
        finally:
            if self.logs:
                trust.remember(trust.of_experiment(self.logs))


def tune_executor(
    plan: Plan, options: Options, session: Session, workers: int, logs: Path | None
) -> TuneExecutor:
    """Make sure that Ray can hold a trial. `workers` is for a private Ray."""
    limit = workers if session.is_private else options.workers
    capacity = Capacity(plan.compute.device, limit, options.wait)
    session.head.call(partial(capacity.wait_for_room, session.head.stop))
    if not session.is_private:
        plan.check_memory(capacity.largest_memory, "the cluster's largest node")
    return TuneExecutor(_trainable(plan), options, session, capacity, logs)
