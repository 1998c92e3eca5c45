"""What every part of a trainer may know, and the base class of those parts."""

import copy
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from torchgail.mdp.model import FiniteMDP
from torchgail.options import fill_defaults
from torchgail.spaces import Array, Spaces


@dataclass(frozen=True, kw_only=True)
class Problem:
    """The imitation problem as training sees it.

    Attributes:
        model: The transition model, if training uses one.
        traits: What defaults depend on:
            `paper`: the paper's preset;
            `finite`: the observation space is finite;
            `model`: samples come from the transition model;
            `large_model`: that model has thousands of states;
            `few_demos`: a network could memorise the demonstrated steps of a continuous space;
            `table`: the policy is a table;
            `table_reward`: the reward has separate parameters for each state;
            `logistic`: the objective is Ho and Ermon's.
        expert_inputs: The demonstrated observations, which set the networks' input scale.
        rng: The one random stream of training.
    """

    spaces: Spaces
    gamma: float
    model: FiniteMDP | None
    traits: frozenset[str]
    expert_inputs: Array | None
    encoder: nn.Module | None
    device: torch.device
    rng: np.random.Generator

    def tensor(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)


@dataclass(kw_only=True, eq=False)
class Part:
    """A piece of the training loop: a dataclass of options that gains state once prepared."""

    group: ClassVar[str]  # Its config group, for error messages.
    saved: ClassVar[tuple[str, ...]] = ()  # The attributes that a checkpoint must hold.
    problem: Problem = field(init=False, repr=False)

    def prepared(self, problem: Problem, *subjects: Any) -> Self:
        """Return a started copy with every default filled in, so that `self` can be reused."""
        part = copy.copy(self)
        part.problem = problem
        fill_defaults(part, problem.traits, self.group)
        part.start(*subjects)
        return part

    def start(self, *args: Any, **kwargs: Any) -> None:
        """Create any state. `self.problem` is set."""
