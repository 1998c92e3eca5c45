"""What every part of a trainer may know, and the base class of the parts that users write."""

import copy
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from torchgail.devices import as_inputs, as_tensor
from torchgail.frames import FrameStore
from torchgail.spaces import Array, Spaces
from torchgail.state import Stateful


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The imitation problem as training sees it.

    Attributes:
        rng: The one random stream of training.
        spread: On a continuous space, each input's standard deviation under the expert and random
            play together.
        frames: Holds the observations, if they have images. Steps then have keys for inputs.
    """

    spaces: Spaces
    gamma: float
    device: torch.device
    rng: np.random.Generator
    spread: Array | None = None
    frames: FrameStore | None = None

    def tensor(self, array: Array) -> Tensor:
        """Move an array to the device, with floats in the networks' precision."""
        dtype = torch.get_default_dtype() if array.dtype.kind == "f" else None
        return as_tensor(array, self.device, dtype)

    def kept(self, rows: Array) -> Array:
        """Encode observations for as long as training lasts."""
        return self.frames.add_rows(rows) if self.frames else self.spaces.inputs(rows)

    def inputs(self, kept: Array) -> Tensor:
        """Turn what `kept` or the replay gave into what modules take."""
        return self.frames.fetch(kept) if self.frames else as_inputs(kept, self.device)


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
