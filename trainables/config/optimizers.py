"""From the name of an optimiser in a config to the fields that it gives a spec."""

from functools import partial

import numpy as np
import torch

from trainables import trust
from trainables.config.isolation import Origin, named_errors, read_code
from trainables.data.arrays import Split
from trainables.data.user_code import is_custom
from trainables.engines.autograd import AutogradEngine
from trainables.engines.base import Member
from trainables.errors import prefixed
from trainables.models.networks import random_network, seeded
from trainables.optimizers.custom import CustomOptimizer
from trainables.settings import Json


def _take_steps(optimizer: CustomOptimizer) -> None:
    x = np.random.default_rng(0).standard_normal((16, 3), np.float32)
    member = Member(random_network([3, 8, 8, 1], 0), Split(x, np.sin(x[:, 0])), optimizer)
    with named_errors(), seeded(0), torch.enable_grad():
        AutogradEngine(member).steps([[optimizer.lr]] * 2, [[None]] * 2)


def _custom_optimizer(name: str, origin: Origin) -> Json:
    with prefixed(f"training.optimizer: {name}: "):
        function, code = read_code(name, origin)
        origin.check(partial(_take_steps, CustomOptimizer(function=function, code=code.text)), code)
    trust.remember(trust.of_optimizer(function, code.text))
    return {"optimizer": function, "optimizer_code": code.text}


def look_up_optimizer(name: str | None, origin: Origin) -> Json:
    """A user's file is read and checked once for a config. A built-in name needs nothing."""
    if name is None or not is_custom(name):
        return {}
    if name not in origin.optimizers:
        origin.optimizers[name] = _custom_optimizer(name, origin)
    return origin.optimizers[name]
