"""A user's own optimiser: a function in a Python file, whose text travels in the spec."""

import torch

from trainables.data.user_code import UserCode, load_function
from trainables.optimizers.base import Groups, Optimizer


class CustomOptimizer(Optimizer):
    """FUNCTION(parameters, lr=..., weight_decay=...) returns a `torch.optim.Optimizer`."""

    name = "custom"
    needs_closure = True

    function: str
    """FILE.py:FUNCTION"""
    code: str | None = None
    """Estimates do without it."""
    lr: float = 1e-3
    """The peak rate. The schedule scales each group's own rate as it scales this one."""

    def build(self, groups: Groups) -> torch.optim.Optimizer:
        (group,) = groups  # only μP makes several, and is refused
        parameters = [weights for _, weights in group["params"] if weights.requires_grad]
        assert self.code is not None
        path = self.function.rpartition(":")[0]
        with torch.random.fork_rng(devices=[]):  # the file may draw or seed
            torch.default_generator.manual_seed(0)
            make = load_function(UserCode(self.code, path), self.function)
            made = make([*parameters], lr=self.lr, weight_decay=group["weight_decay"])
        if not isinstance(made, torch.optim.Optimizer):
            raise TypeError(f"it must return a torch.optim.Optimizer, not {type(made).__name__}")
        if set(parameters) - {weights for own in made.param_groups for weights in own["params"]}:
            raise ValueError("its optimiser must hold all parameters. Give fixed ones a rate of 0")
        for own in made.param_groups:
            if own.get("lr") is None:
                raise ValueError("each group of its optimiser needs an `lr`, for the schedule")
            own["rate_scale"] = float(own["lr"]) / self.lr
        return made
