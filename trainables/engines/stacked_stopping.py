"""Validation, checkpoints and early stopping for a stack, without leaving its device."""

from collections.abc import Sequence
from typing import TypeVar

import torch
from torch import Tensor

from trainables.data.arrays import Array, Rows, Split
from trainables.data.batches import batches_per_epoch
from trainables.engines.base import Member, State
from trainables.engines.cuda_graph import CudaGraph
from trainables.engines.stacked import StackedEngine, mean_losses, row_means
from trainables.engines.stacked_rows import StackedRows, stacked_weights
from trainables.settings import Training

Merit = TypeVar("Merit", float, Tensor)

_SLIGHT_ERROR = 0.001
"""It is added to every error, since a loss that falls towards 0 would gain for ever."""


def merit_to_beat(training: Training, merit: Merit) -> Merit:
    """The next gain must remove `min_gain` of the error. A merit is a score, or minus a loss."""
    perfect = 1.0 if training.checkpoint == "score" else 0.0
    return merit + training.min_gain * (perfect - merit + _SLIGHT_ERROR)


class ValidatingStack(StackedEngine):
    """Keeps each member's best epoch until it stops, as `EarlyStopping` does on the CPU."""

    def __init__(
        self, members: Sequence[Member], device: str, vals: Sequence[Split], training: Training
    ) -> None:
        super().__init__(members, device)
        self._training = training
        self._steps_an_epoch = batches_per_epoch(len(members[0].train), training.batch_size)
        self.readings: list[list[list[float]]] = []
        """What `end_epoch` returned for each epoch of the last call of `steps`."""
        self._val_x = StackedRows([val.x for val in vals], device)
        self._val_y = StackedRows([val.y for val in vals], device)
        self._val_weights = None
        if (stacked := stacked_weights(vals, device)) is not None:
            # A score is a weighted average, so these must average exactly 1.
            weights = stacked.span().double()
            self._val_weights = weights / row_means(weights, self._val_y.is_real, None)[:, None]
        self._variance = None if vals[0].has_classes else self._variances(vals)
        self._latest = torch.zeros((3, len(vals)), dtype=torch.float64, device=device)
        self._best = torch.full_like(self._latest[0], -torch.inf)
        self._to_beat = self._best.clone()
        self._waited, self._gain_epoch = torch.zeros_like(self._best), torch.zeros_like(self._best)
        self._running = torch.ones_like(self._best, dtype=torch.bool)
        self._graph = CudaGraph(device)

    def _variances(self, vals: Sequence[Split]) -> Tensor:
        ys, is_real = self._val_y.span().double(), self._val_y.is_real
        if self._val_weights is None:
            pairs = zip(ys, vals, strict=True)
            return torch.stack([y[: len(val)].var(correction=0) for y, val in pairs])
        means = row_means(ys, is_real, self._val_weights)
        return row_means((ys - means[:, None]).square(), is_real, self._val_weights)

    def _validate(self) -> None:
        outputs = self.outputs(self._val_x).double()
        y, is_real = self._val_y.span(), self._val_y.is_real
        loss = mean_losses(outputs, y, is_real, self._val_weights)
        if self._variance is None:
            score = row_means((outputs.argmax(dim=2) == y).double(), is_real, self._val_weights)
        else:
            score = 1 - loss / self._variance
        merit = score if self._training.checkpoint == "score" else -loss
        sound = (
            outputs.isfinite().all(dim=2).all(dim=1) & (self._latest[0] + score + merit).isfinite()
        )
        self._latest[1:].copy_(torch.stack([score, merit.where(sound, torch.nan)]))
        better = self._running & sound & (merit > self._best)
        self._kept.copy_(torch.where(better[:, None], self._weights, self._kept))
        self._best.copy_(merit.where(better, self._best))
        self._running.logical_and_(sound & self._is_patient(merit))

    def _is_patient(self, merit: Tensor) -> Tensor:
        gained, waited = merit > self._to_beat, self._waited + 1
        self._to_beat.copy_(merit_to_beat(self._training, merit).where(gained, self._to_beat))
        self._gain_epoch.add_(waited.where(gained, 0))
        self._waited.copy_(waited.where(~gained, 0))
        patient = self._waited < self._training.patience
        return patient | (self._waited < self._gain_epoch) if self._training.min_gain else patient

    def end_epoch(self, train_loss: Tensor) -> Tensor:
        """Return each network's training loss, validation score, and value to checkpoint on."""
        self._latest[0].copy_(train_loss)
        self._graph.run(self._validate)
        return self._latest.T.clone()

    def steps(self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]) -> Array:
        """Take whole epochs, and wait for the device only after the last."""
        planned, losses, readings = self.upload_steps(rates, rows), [], []
        for first in range(0, len(planned), self._steps_an_epoch):
            losses.append(self.take_steps(planned[first : first + self._steps_an_epoch]))
            readings.append(self.end_epoch(losses[-1].mean(dim=0)))
        self.readings = torch.stack(readings).tolist()
        return torch.cat(losses).cpu().numpy()

    def state(self) -> State:
        stopping = {"best": self._best, "waited": self._waited, "running": self._running}
        stopping |= {"to_beat": self._to_beat, "gain_epoch": self._gain_epoch}
        return super().state() | stopping
