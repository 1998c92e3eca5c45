"""Gradient steps without `torch.optim.Optimizer`, whose first use imports for seconds."""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam


def trainable(module: nn.Module) -> list[Tensor]:
    return [weight for weight in module.parameters() if weight.requires_grad]


def flatten(tensors: list[Tensor] | tuple[Tensor, ...]) -> Tensor:
    return torch.cat([tensor.reshape(-1) for tensor in tensors])


def unflatten(vector: Tensor, like: list[Tensor]) -> list[Tensor]:
    pieces = vector.split([tensor.numel() for tensor in like])
    return [piece.view_as(tensor) for piece, tensor in zip(pieces, like, strict=True)]


@torch.no_grad()
def assign(weights: list[Tensor], vector: Tensor) -> None:
    for weight, piece in zip(weights, unflatten(vector, weights), strict=True):
        weight.copy_(piece)


def gradients(loss: Tensor, weights: list[Tensor], *, keep_graph: bool = False) -> list[Tensor]:
    return list(torch.autograd.grad(loss, weights, retain_graph=keep_graph, materialize_grads=True))


class Descent:
    """Plain gradient descent."""

    saved: tuple[str, ...] = ()

    def __init__(self, module: nn.Module) -> None:
        self.weights = trainable(module)

    def minimize(self, loss: Tensor, step_size: float) -> None:
        slopes = gradients(loss, self.weights)
        with torch.no_grad():
            self.apply(slopes, step_size)

    def apply(self, slopes: list[Tensor], step_size: float) -> None:
        for weight, slope in zip(self.weights, slopes, strict=True):
            weight.sub_(slope, alpha=step_size)


class Adam(Descent):
    saved = ("means", "squares", "counts")

    def __init__(self, module: nn.Module, momentum: float = 0.9) -> None:
        super().__init__(module)
        self.momentum = momentum
        self.means = [torch.zeros_like(weight) for weight in self.weights]
        self.squares = [torch.zeros_like(weight) for weight in self.weights]
        self.counts = [torch.zeros((), device=weight.device) for weight in self.weights]

    def apply(self, slopes: list[Tensor], step_size: float) -> None:
        adam(
            self.weights,
            [slope.contiguous() for slope in slopes],  # The fused kernel ignores strides.
            self.means,
            self.squares,
            [],
            self.counts,
            fused=True,
            amsgrad=False,
            beta1=self.momentum,
            beta2=0.99,
            lr=step_size,
            weight_decay=0.0,
            eps=1e-8,
            maximize=False,
        )
