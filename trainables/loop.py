"""The one training loop. It can be paused, saved and continued."""

import json
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import ClassVar, Generic, TypeVar

import safetensors.torch
import torch

from trainables.data.arrays import Array, Rows, Split
from trainables.engines.base import Engine, State

Schedule = Callable[[range], Sequence[Sequence[float]]]
"""This gives the rates of some steps, by step and then by member. Steps count from 0."""

T = TypeVar("T")
_PROGRESS = ("step", "stopped", "seconds", "losses")


def cosine(rate: float, done: float, length: float, floor: float = 0.0) -> float:
    """The rate after `done` of a fall to `floor` times itself, which takes `length`."""
    wave = (1 + math.cos(math.pi * done / length)) / 2
    return rate * (floor + (1 - floor) * wave)


class Check(ABC):
    """Looks at a run now and then, usually after each epoch."""

    remembered: ClassVar[tuple[str, ...]] = ()
    """The attributes that it needs after a pause."""

    @abstractmethod
    def due(self, step: int) -> int:
        """After how many steps in all it wants its next look, now that `step` are done."""

    @abstractmethod
    def look(self, loop: "Loop", losses: Array) -> None:
        """It may report, checkpoint or set `loop.stopped`. `losses` are by step and member."""

    def state(self) -> State:
        return {name: getattr(self, name) for name in self.remembered}

    def load(self, state: State) -> None:
        vars(self).update(state)


@dataclass
class Loop:
    engine: Engine
    schedule: Schedule
    batches: Sequence[Iterator[Rows]]
    """A stream for each of the engine's members."""
    check: Check
    steps: int
    """The most that it takes."""
    step: int = field(default=0, init=False)
    stopped: bool = field(default=False, init=False)
    seconds: float = field(default=0.0, init=False)
    """The time that it has trained, without pauses."""
    losses: list[float] = field(default_factory=list, init=False)
    """The first member's, in the steps before the last look."""

    @property
    def finished(self) -> bool:
        return self.stopped or self.step == self.steps

    def advance(self, until: int | None = None) -> None:
        """Train up to the check's next look. The engine gets all those steps in one call."""
        began = time.perf_counter()
        steps = range(self.step, min(self.check.due(self.step), self.steps, until or self.steps))
        rows = list(islice(zip(*self.batches, strict=True), len(steps)))
        losses = self.engine.steps(self.schedule(steps), rows)
        self.step, self.losses = steps.stop, losses[:, 0].tolist()
        self.check.look(self, losses)
        self.seconds += time.perf_counter() - began

    def run(self, until: int | None = None) -> None:
        """Train to the end, or `until` this many steps are done in all."""
        while not self.finished and self.step != until:
            self.advance(until)

    def save(self) -> bytes:
        """All that `load` needs, as a safetensors file. Call it between two advances."""
        own = {name: getattr(self, name) for name in _PROGRESS}
        return _to_bytes(own | {"engine": self.engine.state(), "check": self.check.state()})

    def load(self, saved: bytes) -> None:
        """Go on from where another loop of the same run was saved."""
        if self.step:
            raise ValueError("only a loop that has not begun can load a saved one")
        state = _from_bytes(saved)
        self.engine.load(state["engine"])
        self.check.load(state["check"])
        vars(self).update({name: state[name] for name in _PROGRESS})
        self.batches = [islice(stream, self.step, None) for stream in self.batches]


@dataclass(frozen=True)
class Begun(Generic[T]):
    """A run that has been set up, so that its caller can advance, save or load its loop."""

    loop: Loop | None
    """None if all its work is done in `finish`."""
    steps_an_epoch: int
    val: Split
    finish: Callable[[], T]
    """Trains what is left, and gives the result."""


def _to_bytes(state: State) -> bytes:
    """One more tensor holds the rest of the state, as JSON that names the others."""
    tensors: dict[str, torch.Tensor] = {}

    def set_aside(values: torch.Tensor | Array) -> State:
        name = str(len(tensors))
        tensors[name] = torch.as_tensor(values).detach().cpu().contiguous().clone()
        return {"$": name}

    text = bytearray(json.dumps(state, default=set_aside), "ascii")
    return safetensors.torch.save(tensors | {"json": torch.frombuffer(text, dtype=torch.uint8)})


def _from_bytes(saved: bytes) -> State:
    tensors = safetensors.torch.load(saved)
    text = tensors["json"].numpy().tobytes()
    return dict(json.loads(text, object_hook=lambda part: tensors.get(part.get("$", ""), part)))
