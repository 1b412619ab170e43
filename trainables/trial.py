"""The Ray Tune wrapper: a trial is one run, or a batch of short ones."""

from typing import Any

import ray
from ray import tune

from trainables.tasks.sampling import Sources


class Trial(tune.Trainable):
    def setup(self, config: dict[str, Any], sources: Sources | None = None) -> None:
        from trainables.execute import execute  # loads the kernels, which only workers need

        self._execute, self._sources = execute, sources

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        return {
            "results": self._execute(self.config["specs"], self._sources),
            "node": ray.get_runtime_context().get_node_id()[:8],
            "done": True,
        }
