"""Policies: two tables and two networks."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from torchgail.defaults import for_images, usual
from torchgail.devices import as_tensor
from torchgail.models.encoders import ImageEncoder
from torchgail.models.networks import MLP, check_outputs, check_table_size, device_of, feed
from torchgail.models.saving import SavedModule
from torchgail.spaces import Array, Spaces

TINY = 1e-300  # Stands in for a zero probability, so that logarithms stay finite.
ILLEGAL = -1e9  # The score of a masked action, which is finite for the same reason.


class Policy(SavedModule):
    """A distribution over legal actions. Calling it maps inputs to log π, shape [n, actions].

    For a factored action that is [n, parts, values]; see `torchgail.actions`.

    Attributes:
        legal: On a finite space, what the masks have allowed in each state, for use where no mask
            is given. A state that was never seen allows nothing here, and everything in play.
    """

    kind = "policy"
    legal: Tensor | None

    def __init__(self, spaces: Spaces, **options: Any) -> None:
        super().__init__(spaces, **options)
        self.rng = np.random.default_rng()  # For `predict` alone; training has its own.
        self.register_buffer("legal", None)

    def logits(self, inputs: Tensor) -> Tensor:
        """Return log π up to a constant, with no regard to masks, shape [n, spaces.num_actions]."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, legal: Tensor | None = None) -> Tensor:
        return self._scores(inputs, legal).log_softmax(-1)

    @torch.no_grad()
    def probs(self, observations: Sequence[Any] | Array, action_masks: Any = None) -> Array:
        """Return the action probabilities at raw observations, shape [batch, actions]."""
        scores = self._scores(self.inputs(observations), self._allowed(action_masks))
        return scores.cpu().double().softmax(-1).numpy()

    def predict(
        self,
        observation: Any,
        deterministic: bool = False,
        rng: np.random.Generator | None = None,
        *,
        action_mask: Any = None,
        action_masks: Any = None,
        state: Any = None,
        episode_start: Any = None,
    ) -> Any:
        """Return an action for `env.step`: sampled, or the most likely one.

        Stable-Baselines3 passes a batch with `episode_start`, and gets the actions and `state`.
        `action_masks` is sb3-contrib's name for the mask.
        """
        action_mask = action_masks if action_mask is None else action_mask
        if episode_start is not None:
            return self.act(
                self.spaces.unbatched(observation), deterministic, rng, action_mask
            ), state
        masks = None if action_mask is None else [action_mask]
        return self.spaces.actions.for_env(self.act([observation], deterministic, rng, masks))[0]

    @torch.no_grad()
    def act(
        self,
        observations: Sequence[Any] | Array,
        deterministic: bool = False,
        rng: np.random.Generator | None = None,
        action_masks: Any = None,
    ) -> Array:
        """Do `predict` for a batch of observations."""
        scores = self._scores(self.inputs(observations), self._allowed(action_masks)).cpu().numpy()
        if not deterministic:
            scores = scores + (rng or self.rng).gumbel(size=scores.shape)
        return self.spaces.actions.raw(self.spaces.actions.best(scores))

    @torch.no_grad()
    def table(self, legal: Array | None = None) -> Array:
        """Return π at every state of a finite space, shape [states, actions]."""
        given = None if legal is None else torch.from_numpy(legal).to(device_of(self))
        return self._scores(self.all_states(), given).cpu().double().softmax(-1).numpy()

    def known_legal(self, inputs: Tensor) -> Tensor | None:
        """Return what the masks have allowed in these states, if any forbade something."""
        if self.legal is None:
            return None
        rows = self.legal[inputs]
        return rows | ~rows.any(1, keepdim=True)

    def note_legal(self, inputs: Array, masks: Array) -> None:
        """On a finite space, remember the masks of these states."""
        if self.spaces.num_states and (self.legal is not None or not masks.all()):
            table = np.zeros((self.spaces.num_states, self.spaces.num_actions), bool)
            np.logical_or.at(table, inputs, self.spaces.actions.allowed(masks))
            self.note_legal_table(table)

    def note_legal_table(self, table: Array | None) -> None:
        if table is not None:
            new = torch.tensor(table, device=device_of(self))
            self.legal = new if self.legal is None else self.legal | new

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        """`legal` exists only once a mask has been seen, so either side may lack it."""
        if "legal" in state_dict:
            self.legal = state_dict["legal"].to(device_of(self), copy=True)
        elif self.legal is not None:
            state_dict = {**state_dict, "legal": self.legal}
        return super().load_state_dict(state_dict, *args, **kwargs)

    def _scores(self, inputs: Tensor, legal: Tensor | None) -> Tensor:
        space = self.spaces.actions
        scores: Tensor = space.grouped(self.logits(inputs))
        if legal is None and space.is_factored:
            legal = as_tensor(space.is_real, scores.device)
        legal = self.known_legal(inputs) if legal is None else legal
        return scores if legal is None else scores.where(legal, ILLEGAL)

    def _allowed(self, masks: Any) -> Tensor | None:
        if masks is None:
            return None
        space = self.spaces.actions
        checked = np.array([space.mask(mask) for mask in masks])
        return torch.from_numpy(space.allowed(checked)).to(device_of(self))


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


class ConvPolicy(Policy):
    """π(·|s) = softmax(MLP(convolutions(s))), for observations with images.

    Args:
        channels: The filters of the first convolution. Later ones have twice as many.
    """

    def __init__(
        self,
        spaces: Spaces,
        *,
        hidden: Sequence[int] = for_images("policy.hidden"),
        channels: int = usual("policy.channels"),
    ) -> None:
        super().__init__(spaces, hidden=hidden, channels=channels)
        self.network = MLP(spaces, hidden, ImageEncoder(spaces, channels), normalize=True)

    def logits(self, inputs: Tensor) -> Tensor:
        return self.network.forward(inputs)


POLICIES: dict[str, type[Policy]] = {
    "direct": DirectPolicy,
    "softmax": SoftmaxPolicy,
    "mlp": NetworkPolicy,
    "cnn": ConvPolicy,
}


def load_policy(path: str | Path, **own_modules: nn.Module) -> Policy:
    """Open a saved policy on the CPU, from its file or its run folder.

    A file holds weights and no code. If the policy was built on your own module, pass a fresh one
    as `network=` or `encoder=`.
    """
    return Policy.load(Path(path), own_modules)
