"""Hidden layers with another activation, a normalisation or a skip connection."""

from typing import Literal

from torch import Tensor, nn

Activation = Literal["relu", "gelu", "tanh", "silu"]

_ACTIVATIONS = {"relu": nn.ReLU, "gelu": nn.GELU, "tanh": nn.Tanh, "silu": nn.SiLU}


class Block(nn.Module):
    """activation(norm(linear(x))), with x added to that if the block is residual."""

    def __init__(self, linear: nn.Linear, activation: Activation, norm: bool, residual: bool):
        super().__init__()
        self.linear = linear
        self.norm = nn.LayerNorm(linear.out_features, dtype=linear.weight.dtype) if norm else None
        self.activation = _ACTIVATIONS[activation]()
        self.activation_name, self.residual = activation, residual

    def forward(self, x: Tensor) -> Tensor:
        z = self.linear(x)
        units: Tensor = self.activation(z if self.norm is None else self.norm(z))
        return x + units if self.residual else units

    def extra_repr(self) -> str:
        return f"residual={self.residual}"
