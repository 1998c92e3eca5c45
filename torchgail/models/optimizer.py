"""Gradient steps without `torch.optim.Optimizer`, whose first use imports for seconds."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters
from torch.optim.adam import adam

from torchgail.state import Stateful


def trainable(module: nn.Module) -> list[Tensor]:
    return [weight for weight in module.parameters() if weight.requires_grad]


def lay_out(module: nn.Module) -> None:
    """Put the weights end to end in one vector, which is how `vector_to_parameters` leaves them.

    Their alignment, and with it their rounding, is then the same in training and after loading.
    """
    if weights := trainable(module):
        vector_to_parameters(
            parameters_to_vector([w.detach().contiguous() for w in weights]), weights
        )


def gradients(loss: Tensor, weights: list[Tensor], **options: Any) -> list[Tensor]:
    slopes = torch.autograd.grad(loss, weights, materialize_grads=True, **options)
    return [slope.contiguous() for slope in slopes]


def flat_gradient(loss: Tensor, weights: list[Tensor], **options: Any) -> Tensor:
    return parameters_to_vector(gradients(loss, weights, **options))


class Descent(Stateful):
    """Plain gradient descent."""

    def __init__(self, module: nn.Module) -> None:
        lay_out(module)  # Torch's fused Adam ignores strides, so channels_last must go.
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
        self.counts = [weight.new_zeros((), dtype=torch.float32) for weight in self.weights]

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for name in self.saved:
            for tensor, value in zip(getattr(self, name), state[name], strict=True):
                tensor.copy_(value)

    def apply(self, slopes: list[Tensor], step_size: float) -> None:
        adam(
            self.weights,
            slopes,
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


class TorchDescent(Descent):
    """Steps of a `torch.optim` optimiser, made by `make(weights, lr=step_size)`."""

    saved = ("optimizer",)

    def __init__(self, module: nn.Module, make: Callable[..., Any], step_size: float) -> None:
        super().__init__(module)
        self.optimizer = make(self.weights, lr=step_size)

    def apply(self, slopes: list[Tensor], step_size: float) -> None:
        for weight, slope in zip(self.weights, slopes, strict=True):
            weight.grad = slope
        for group in self.optimizer.param_groups:
            group["lr"] = step_size
        self.optimizer.step()


def decayed(step_size: float, half_life: float, iteration: int) -> float:
    """Shrink a step in a way that does not depend on the length of the run."""
    return step_size / (1 + iteration / half_life)
