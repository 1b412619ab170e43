"""The reference engine: torch's autograd and optimisers, and nothing else."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from inspect import signature

import torch
from torch import nn
from torch.nn import functional

from trainables.data.arrays import Array, Rows
from trainables.engines.base import Engine, Member, State
from trainables.models.cost import is_bias


def mean_loss(
    outputs: torch.Tensor, y: torch.Tensor, row_weights: torch.Tensor | None = None
) -> torch.Tensor:
    reduction = "mean" if row_weights is None else "none"
    if y.is_floating_point() and y.ndim == 1:
        loss = functional.mse_loss(outputs[:, 0], y, reduction=reduction)
    else:
        loss = functional.cross_entropy(outputs, y, reduction=reduction)
    return loss if row_weights is None else (row_weights * loss).mean()


def _counts(name: str, member: Member) -> bool:
    """Whether the decay and the penalty apply to this parameter."""
    return member.penalise_biases or not is_bias(name)


def _optimiser(member: Member) -> torch.optim.Optimizer:
    alike: dict[tuple[float, float], list[tuple[str, nn.Parameter]]] = {}
    for name, weights in member.network.named_parameters():
        decay = member.weight_decay if _counts(name, member) else 0.0
        alike.setdefault((member.rate_scales.get(name, 1.0), decay), []).append((name, weights))
    # Torch multiplies a group's decay by its rate, so dividing it by the scale keeps it as it was.
    groups = [
        {"params": named, "rate_scale": scale, "weight_decay": decay / scale}
        for (scale, decay), named in alike.items()
    ]
    return member.optimizer.build(groups)


class AutogradEngine(Engine):
    """Trains any module, in place: a copy's closures and hooks would still use the original."""

    def __init__(self, member: Member, device: str = "cpu") -> None:
        self._member, self._device = member, device
        arrays = member.train.x, member.train.y, member.train.weights
        self._train = [self._upload(array) for array in arrays if array is not None]
        self._network = member.network.to(device)
        self._kept = deepcopy(self._network.state_dict())
        self._optimiser = _optimiser(member)
        self._first_groups = [dict(group) for group in self._optimiser.param_groups]
        has_argument = bool(signature(self._optimiser.step).parameters)
        self._takes_closure = member.optimizer.needs_closure and has_argument
        named = self._network.named_parameters() if member.penalty else ()
        self._penalised = [weights for name, weights in named if _counts(name, member)]
        averaged = self._network.parameters() if member.average else ()
        self._aside, self._count = [weights.detach().clone() for weights in averaged], 0

    def _upload(self, array: Array) -> torch.Tensor:
        return torch.tensor(array).to(self._device)

    def steps(self, rates: Sequence[Sequence[float]], rows: Sequence[Sequence[Rows]]) -> Array:
        self._network.to(self._device)  # `networks` may have fetched it
        losses = []
        self._swap_average()
        for (rate,), (batch,) in zip(rates, rows, strict=True):
            losses.append(self._step(rate, batch))
            self._count += 1
            for average, weights in zip(self._aside, self._network.parameters(), strict=False):
                if weights.requires_grad:
                    average.lerp_(weights.detach(), self._member.share_of_step(self._count))
        self._swap_average()
        return torch.stack(losses)[:, None].double().cpu().numpy()

    def _swap_average(self) -> None:
        for aside, weights in zip(self._aside, self._network.parameters(), strict=False):
            own = weights.detach().clone()
            weights.detach().copy_(aside)
            aside.copy_(own)

    def _batch(self, rows: Rows) -> list[torch.Tensor]:
        """The inputs and the targets, and then the rows' weights if there are any."""
        if rows is None:
            x, *rest = self._train
            return [x.clone(), *rest]  # a user's module may change its input in place
        numbers = self._upload(rows)
        return [tensor.index_select(0, numbers) for tensor in self._train]

    def _backpropagate(self, rows: Rows) -> torch.Tensor:
        """Find the gradient of the loss and the penalty, and return the loss."""
        x, *truth = self._batch(rows)
        self._optimiser.zero_grad()
        loss = mean_loss(self._network(x), *truth)
        torch.autograd.backward(loss)
        with torch.no_grad():
            for weights in self._penalised:
                if weights.grad is not None:
                    weights.grad = weights.grad.add(weights, alpha=self._member.penalty)
        return loss.detach()

    def _closure(self, rows: Rows, loss: torch.Tensor) -> Callable[[], torch.Tensor]:
        """Evaluates the objective and its gradient, where `loss` has just been backpropagated.

        Some optimisers call it first, some later and some never. Only new weights cost a pass.
        """
        start = [(each, each.detach().clone(), each.grad) for each in self._network.parameters()]

        def objective() -> torch.Tensor:
            known = all(each.grad is grad and each.equal(was) for each, was, grad in start)
            squares = sum(weights.detach().square().sum() for weights in self._penalised)
            with torch.enable_grad():
                now = loss if known else self._backpropagate(rows)
            return now + self._member.penalty / 2 * squares

        return objective

    def _step(self, rate: float, rows: Rows) -> torch.Tensor:
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["rate_scale"]
        self._network.train()
        loss = self._backpropagate(rows)
        if self._takes_closure:
            self._optimiser.step(self._closure(rows, loss))  # type: ignore[arg-type]
        else:
            self._optimiser.step()
        return loss

    def predict(self, xs: Sequence[Array]) -> list[Array]:
        self._network.to(self._device).eval()
        with torch.no_grad():
            tiles = torch.split(self._upload(xs[0]), 4096)
            return [torch.cat([self._network(tile) for tile in tiles]).cpu().numpy()]

    def keep(self, member: int) -> None:
        self._kept = deepcopy(self._network.state_dict())

    def restore(self) -> None:
        self._network.load_state_dict(self._kept)

    def networks(self) -> list[nn.Module]:
        return [self._network.cpu()]

    def _changes_to_groups(self) -> list[State]:
        """What the optimiser has written into its groups, where some keep a count or an estimate.

        The rest are settings, which are not saved, as PBT may change them.
        """
        return [
            {
                key: value
                for key, value in group.items()
                if key != "params" and (torch.is_tensor(value) or value is not first.get(key))
            }
            for group, first in zip(self._optimiser.param_groups, self._first_groups, strict=True)
        ]

    def state(self) -> State:
        """Torch's generators are part of it, as a user's module may have dropout."""
        return {
            "weights": self._network.state_dict(),
            "kept": self._kept,
            "aside": self._aside,
            "count": self._count,
            "optimiser": self._optimiser.state_dict() | {"param_groups": self._changes_to_groups()},
            "generator": torch.get_rng_state(),
            "gpu_generator": torch.cuda.get_rng_state() if self._device == "cuda" else None,
        }

    def load(self, state: State) -> None:
        self._network.load_state_dict(state["weights"])
        self._kept, self._count = state["kept"], state["count"]
        self._aside = [weights.to(self._device) for weights in state["aside"]]
        saved, groups = state["optimiser"], self._optimiser.state_dict()["param_groups"]
        moments = {int(key) if key.isdigit() else key: own for key, own in saved["state"].items()}
        self._optimiser.load_state_dict(saved | {"state": moments, "param_groups": groups})
        for group, changes in zip(self._optimiser.param_groups, saved["param_groups"], strict=True):
            group.update(changes)
        torch.set_rng_state(state["generator"])
        if self._device == "cuda":
            torch.cuda.set_rng_state(state["gpu_generator"])
