"""How many trials the cluster can run, now and as it changes."""

import threading
import time

import ray

from trainables.errors import InputError, StudyError
from trainables.settings import TRIALS_A_GPU

_REFRESH_SECONDS = 1.0
_MOST_SPARE = 64


def needs_of(device: str) -> dict[str, float]:
    return {"CPU": 1.0} | ({"GPU": 1 / TRIALS_A_GPU} if device == "cuda" else {})


class Capacity:
    def __init__(self, device: str, workers: int | None, wait: float) -> None:
        self.needs = needs_of(device)
        self.largest_memory = 0.0
        self._workers, self._wait = workers, wait
        self._slots, self._refreshed, self._last_usable = 0, 0.0, time.monotonic()

    def _trials_on(self, node: dict[str, float]) -> int:
        return int(min(node.get(name, 0) / need for name, need in self.needs.items()))

    def _count_slots(self) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        usable = [node for node in nodes if self._trials_on(node)]
        sizes = [node.get("memory", 0) + node.get("object_store_memory", 0) for node in usable]
        self.largest_memory = max(sizes, default=0.0)
        self._slots, self._refreshed = sum(map(self._trials_on, usable)), time.monotonic()
        if self._slots:
            self._last_usable = self._refreshed

    def _lack(self) -> str:
        needs = " and ".join(f"{need:g} {name}" for name, need in self.needs.items())
        return f"for {self._wait:g} s no node has had the {needs} that a trial needs"

    def _waited_too_long(self) -> bool:
        return not self._slots and time.monotonic() - self._last_usable > self._wait

    def wait_for_room(self, stop: threading.Event) -> None:
        """Wait for a node that can hold a trial, or refuse the study before it changes anything."""
        self._count_slots()
        if self._slots:
            return
        demand = ray.util.placement_group([self.needs])  # so that an autoscaler adds a node
        try:
            while not (self._slots or stop.is_set()):
                if self._waited_too_long():
                    raise InputError(
                        f"The cluster is too small: {self._lack()}. Add one, or raise --wait if "
                        "an autoscaler is starting it."
                    )
                time.sleep(_REFRESH_SECONDS / 4)
                self._count_slots()
        finally:
            ray.util.remove_placement_group(demand)

    def slots(self) -> int:
        if time.monotonic() - self._refreshed > _REFRESH_SECONDS:
            self._count_slots()
            if self._waited_too_long():
                raise StudyError(
                    f"The cluster has shrunk: {self._lack()}. Add one, or raise --wait."
                )
        return self.last_slots

    @property
    def last_slots(self) -> int:
        """The number of trials that could run when last counted. This makes no call to Ray."""
        return max(1, min(self._slots, self._workers or self._slots))

    def limit(self) -> int:
        """The most trials to have running or pending."""
        slots = self.slots()
        wanted = slots + min(slots, _MOST_SPARE)  # pending trials show an autoscaler the demand
        return min(wanted, self._workers or wanted)
