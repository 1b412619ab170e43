"""Validation, checkpoints and early stopping for a stack, without leaving its device."""

from collections.abc import Sequence

import torch
from torch import Tensor

from trainables.data.arrays import Split
from trainables.engines.cuda_graph import CudaGraph
from trainables.engines.stacked import StackedEngine, mean_losses, row_means
from trainables.engines.stacked_rows import StackedRows, stacked_weights
from trainables.settings import Training


class StackedEarlyStopping:
    """Keeps each member's best epoch until it stops, as `EarlyStopping` does on the CPU."""

    def __init__(self, engine: StackedEngine, vals: Sequence[Split], training: Training) -> None:
        self._engine, self._training = engine, training
        self._x = StackedRows([val.x for val in vals], engine.device)
        self._y = StackedRows([val.y for val in vals], engine.device)
        self._row_weights = None
        if (stacked := stacked_weights(vals, engine.device)) is not None:
            # A score is a weighted average, so these must average exactly 1.
            weights = stacked.span().double()
            self._row_weights = weights / row_means(weights, self._y.is_real, None)[:, None]
        self._variance = None if vals[0].has_classes else self._variances(vals)
        self._readings = torch.zeros((3, len(vals)), dtype=torch.float64, device=engine.device)
        self._best = torch.full_like(self._readings[0], -torch.inf)
        self._waited = torch.zeros_like(self._best)
        self._running = torch.ones_like(self._best, dtype=torch.bool)
        self._graph = CudaGraph(engine.device)

    def _variances(self, vals: Sequence[Split]) -> Tensor:
        ys, is_real = self._y.span().double(), self._y.is_real
        if self._row_weights is None:
            pairs = zip(ys, vals, strict=True)
            return torch.stack([y[: len(val)].var(correction=0) for y, val in pairs])
        means = row_means(ys, is_real, self._row_weights)
        return row_means((ys - means[:, None]).square(), is_real, self._row_weights)

    def _validate(self) -> None:
        outputs = self._engine.outputs(self._x).double()
        y, is_real = self._y.span(), self._y.is_real
        loss = mean_losses(outputs, y, is_real, self._row_weights)
        if self._variance is None:
            score = row_means((outputs.argmax(dim=2) == y).double(), is_real, self._row_weights)
        else:
            score = 1 - loss / self._variance
        merit = score if self._training.checkpoint == "score" else -loss
        sound = (
            outputs.isfinite().all(dim=2).all(dim=1)
            & (self._readings[0] + score + merit).isfinite()
        )
        self._readings[1:].copy_(torch.stack([score, merit.where(sound, torch.nan)]))
        better = self._running & sound & (merit > self._best)
        self._engine.keep_where(better)
        self._best.copy_(merit.where(better, self._best))
        self._waited.copy_((self._waited + 1).where(~better, 0))
        self._running.logical_and_(sound & (self._waited < self._training.patience))

    def end_epoch(self, train_loss: Tensor) -> Tensor:
        """Return each network's training loss, validation score, and value to checkpoint on."""
        self._readings[0].copy_(train_loss)
        self._graph.run(self._validate)
        return self._readings.T.clone()
