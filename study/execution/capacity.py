"""How many trials the cluster can run, now and as it changes."""

import time

import ray

from analysis.errors import InputError

_TRIALS_A_GPU = 4
_REFRESH_SECONDS = 1.0
_MOST_SPARE = 64


class Capacity:
    def __init__(self, device: str, workers: int | None, wait: float) -> None:
        self.needs = {"CPU": 1.0} | ({"GPU": 1 / _TRIALS_A_GPU} if device == "cuda" else {})
        self._workers, self._wait = workers, wait
        self._slots, self._refreshed, self._last_usable = 0, 0.0, time.monotonic()

    @staticmethod
    def _nodes() -> list[dict[str, float]]:
        return [node["Resources"] for node in ray.nodes() if node["Alive"]]

    def largest_memory(self) -> float:
        usable = [node for node in self._nodes() if self._trials_on(node)]
        sizes = [node.get("memory", 0) + node.get("object_store_memory", 0) for node in usable]
        return max(sizes, default=float("inf"))

    def _trials_on(self, node: dict[str, float]) -> int:
        return int(min(node.get(name, 0) / need for name, need in self.needs.items()))

    def slots(self) -> int:
        now = time.monotonic()
        if now - self._refreshed > _REFRESH_SECONDS:
            self._slots, self._refreshed = sum(map(self._trials_on, self._nodes())), now
            if self._slots:
                self._last_usable = now
            elif now - self._last_usable > self._wait:
                needs = " and ".join(f"{need:g} {name}" for name, need in self.needs.items())
                raise InputError(
                    f"The cluster is too small: for {self._wait:g} s no node has had the {needs} "
                    "that a trial needs. Add one, or raise --wait if an autoscaler is starting it."
                )
        return max(1, min(self._slots, self._workers or self._slots))

    def limit(self) -> int:
        """The most trials to have running or pending."""
        slots = self.slots()
        wanted = slots + min(slots, _MOST_SPARE)  # pending trials show an autoscaler the demand
        return min(wanted, self._workers or wanted)
