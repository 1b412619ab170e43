"""What `BudgetedMLP` and `PenalisedMLP` share: Ray Tune's interface to a run."""

import os
from pathlib import Path

import ray
from ray import tune

from trainables.config.flat import SingleRun
from trainables.config.isolation import Origin
from trainables.settings import Json
from trainables.trials import OwnTrial, Study, StudyTrial


class MLPTrainable(tune.Trainable):
    """Each step reports `epoch`, `train_loss`, `val_loss` and `val_score`.

    The last also has the run's other numbers, and so is the first to have a test score.
    """

    def read_config(self, config: Json, origin: Origin, device: str) -> SingleRun:
        raise NotImplementedError

    def setup(self, config: Json, study: Study | None = None) -> None:
        """`depthsep.run` gives the `study`. It has read its tasks, and sends each trial's spec."""
        self._study = study
        self.reset_config(config)

    def reset_config(self, new_config: Json) -> bool:
        self._trial: OwnTrial | StudyTrial
        if self._study:
            node = ray.get_runtime_context().get_node_id()[:8]
            self._trial = StudyTrial(new_config, self._study, node)
            return True
        # Tune has moved this process into the trial's folder.
        origin = Origin(Path(os.environ.get("TUNE_ORIG_WORKING_DIR", "")), isolated=False)
        has_gpu = self.trial_resources and self.trial_resources.required_resources.get("GPU")
        run = self.read_config(new_config, origin, "cuda" if has_gpu else "cpu")
        self._trial = OwnTrial(new_config, run)
        return True

    def step(self) -> Json:
        return self._trial.step()

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        assert isinstance(self._trial, OwnTrial)  # a study's store is its only state
        self._trial.save(Path(checkpoint_dir))

    def load_checkpoint(self, checkpoint: str) -> None:  # type: ignore[override]
        assert isinstance(self._trial, OwnTrial)
        self._trial.load(Path(checkpoint))
