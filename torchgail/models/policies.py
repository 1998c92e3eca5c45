"""Policies: two tables and a network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from torchgail.defaults import usual
from torchgail.models.networks import MLP, check_outputs, check_table_size, feed
from torchgail.models.saving import SavedModule
from torchgail.spaces import Array, Spaces

TINY = 1e-300  # Stands in for a zero probability, so that logarithms stay finite.


class Policy(SavedModule):
    """A distribution over actions. Calling it maps inputs to log π, shape [n, actions]."""

    kind = "policy"

    def __init__(self, spaces: Spaces, **options: Any) -> None:
        super().__init__(spaces, **options)
        self.rng = np.random.default_rng()  # For `predict` alone; training has its own.

    def logits(self, inputs: Tensor) -> Tensor:
        """Return log π up to a constant in each row."""
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> Tensor:
        return self.logits(inputs).log_softmax(-1)

    @torch.no_grad()
    def probs(self, observations: Sequence[Any] | Array) -> Array:
        """Return the action probabilities at raw observations, shape [batch, actions]."""
        return self.logits(self.inputs(observations)).cpu().double().softmax(-1).numpy()

    def predict(
        self, observation: Any, deterministic: bool = False, rng: np.random.Generator | None = None
    ) -> int:
        """Return an action for `env.step`: sampled, or the most likely one."""
        return int(self.act([observation], deterministic, rng)[0])

    @torch.no_grad()
    def act(
        self,
        observations: Sequence[Any] | Array,
        deterministic: bool = False,
        rng: np.random.Generator | None = None,
    ) -> Array:
        """Do `predict` for a batch of observations."""
        scores = self.logits(self.inputs(observations)).cpu().numpy()
        if not deterministic:
            scores = scores + (rng or self.rng).gumbel(size=scores.shape)
        actions: Array = scores.argmax(1) + self.spaces.first_action
        return actions

    @torch.no_grad()
    def table(self) -> Array:
        """Return π at every state of a finite space, shape [states, actions]."""
        return self.logits(self.all_states()).cpu().double().softmax(-1).numpy()


class TablePolicy(Policy):
    """A policy with a row of weights for each state. It starts uniform.

    Its steps need float64 and gain nothing from an accelerator, so it stays on the CPU.
    """

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)
        check_table_size(spaces, spaces.num_actions)
        shape = (spaces.num_states, spaces.num_actions)
        self.weight = nn.Parameter(torch.full(shape, 1 / shape[1], dtype=torch.float64))

    def assign(self, probs: Tensor) -> None:
        """Become the policy `probs`, shape [states, actions]."""
        raise NotImplementedError


class DirectPolicy(TablePolicy):
    """π(a|s) = θ[s, a], with each row a point of the simplex."""

    def logits(self, inputs: Tensor) -> Tensor:
        return self.weight[inputs].clamp(min=TINY).log()

    def assign(self, probs: Tensor) -> None:
        self.weight.data.copy_(probs)


class SoftmaxPolicy(TablePolicy):
    """π(a|s) ∝ exp θ[s, a]."""

    def logits(self, inputs: Tensor) -> Tensor:
        return self.weight.index_select(0, inputs)

    def assign(self, probs: Tensor) -> None:
        self.weight.data.copy_(probs.clamp(min=TINY).log())


class NetworkPolicy(Policy):
    """π(·|s) = softmax(network(s)), with an `MLP` unless `network` is given."""

    def __init__(
        self,
        spaces: Spaces,
        *,
        hidden: Sequence[int] = usual("policy.hidden"),
        encoder: nn.Module | None = None,
        network: nn.Module | None = None,
    ) -> None:
        super().__init__(spaces, hidden=hidden, encoder=encoder, network=network)
        self.network = MLP(spaces, hidden, encoder) if network is None else network
        if network is not None:
            check_outputs(network, spaces)

    def logits(self, inputs: Tensor) -> Tensor:
        return feed(self.network, inputs)


POLICIES: dict[str, type[Policy]] = {
    "direct": DirectPolicy,
    "softmax": SoftmaxPolicy,
    "mlp": NetworkPolicy,
}


def load_policy(path: str | Path, **own_modules: nn.Module) -> Policy:
    """Open a saved policy on the CPU, from its file or its run folder.

    A file holds weights and no code. If the policy was built on your own module, pass a fresh one
    as `network=` or `encoder=`.
    """
    return Policy.load(Path(path), own_modules)
