"""A nonlinear reward network whose curvature in its weights has a known bound."""

import math

import torch
from torch import Tensor, nn

from torchgail.models.networks import (
    check_layers,
    check_table_size,
    feed,
    make_encoder,
    output_width,
)
from torchgail.spaces import Spaces

TANH_CURVATURE = 4 / (3 * math.sqrt(3))  # The largest |tanh''|.


class SmoothNetwork(nn.Module):
    """r(s, a) = Σⱼ bⱼₐ (tanh(wⱼ·φ(s)) − tanh(w⁰ⱼ·φ(s))), with fixed bⱼₐ = ±1/√width.

    φ has unit length: it is one-hot on a finite space, and otherwise the features and a constant,
    normalised. Only w is learned, so the Hessian has one block bⱼₐ tanh'' φφᵀ for each unit, and
    its norm is at most max|tanh''|/√width wherever w goes.
    """

    initial: Tensor
    signs: Tensor

    def __init__(self, spaces: Spaces, width: int, encoder: nn.Module | None) -> None:
        super().__init__()
        self.encoder, rows = None, spaces.num_states
        if rows and encoder is None:
            check_table_size(spaces, width)
        else:
            self.encoder = make_encoder(spaces, width, encoder).requires_grad_(False)
            rows = output_width(self.encoder, spaces) + 1
            check_layers([rows, width])
        self.register_buffer("initial", torch.randn(rows, width))
        self.register_buffer("signs", torch.randint(2, (width, spaces.num_actions)) * 2.0 - 1)
        self.change = nn.Parameter(torch.zeros(rows, width))  # w − w⁰
        self.scale = 1 / math.sqrt(width)

    def forward(self, inputs: Tensor) -> Tensor:
        if self.encoder is None:
            start, change = self.initial[inputs], self.change.index_select(0, inputs)
        else:
            features = nn.functional.pad(feed(self.encoder, inputs), (0, 1), value=1.0)
            features = nn.functional.normalize(features)
            start, change = features @ self.initial, features @ self.change
        return ((start + change).tanh() - start.tanh()) @ self.signs * self.scale
