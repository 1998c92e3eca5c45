"""What every part of a trainer may know, and the base class of the parts that users write."""

import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from torchgail.spaces import Array, Spaces
from torchgail.state import Stateful


def as_inputs(inputs: Array, device: torch.device) -> Tensor:
    """Move inputs to `device`. Float64 waits for its module on the CPU, since MPS has none."""
    tensor = torch.from_numpy(inputs)
    return tensor if tensor.dtype is torch.float64 else tensor.to(device)


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The imitation problem as training sees it.

    Attributes:
        rng: The one random stream of training.
        spread: On a continuous space, each input's standard deviation under the expert and random
            play together.
    """

    spaces: Spaces
    gamma: float
    device: torch.device
    rng: np.random.Generator
    spread: Array | None = None

    def tensor(self, array: Array) -> Tensor:
        """Move an array to the device, with floats in the networks' precision."""
        dtype = torch.get_default_dtype() if array.dtype.kind == "f" else None
        return torch.from_numpy(array).to(self.device, dtype)

    def inputs(self, inputs: Array) -> Tensor:
        return as_inputs(inputs, self.device)


@dataclass(kw_only=True, eq=False)
class Part(Stateful):
    """A dataclass of options with behaviour. It is written before the problem is known."""

    problem: Problem = field(init=False, repr=False)

    def started(self, problem: Problem, *subjects: Any) -> Self:
        """Return a copy that is ready to run, so that `self` can serve another trainer."""
        part = copy.copy(self)
        part.problem = problem
        part.start(*subjects)
        return part

    def start(self, *args: Any, **kwargs: Any) -> None:
        """Create any state. `self.problem` is set."""
