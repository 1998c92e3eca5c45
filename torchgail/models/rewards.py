"""Rewards r_α: networks, a linear function of features, and a table. Each starts at zero."""

import copy
import inspect
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from torchgail.defaults import for_images, settle, usual
from torchgail.errors import InputError
from torchgail.models.encoders import ImageEncoder
from torchgail.models.networks import (
    MLP,
    Duelling,
    check_layers,
    check_outputs,
    check_table_size,
    feed,
    make_encoder,
    output_width,
    zero_linear,
)
from torchgail.models.saving import SavedModule
from torchgail.models.smooth import TANH_CURVATURE, SmoothNetwork
from torchgail.spaces import Array, Spaces


class Reward(SavedModule):
    """A learned reward. Calling it maps inputs to r(s, ·), shape [n, actions].

    The absorbing state, which follows a termination, has a reward of its own. The `ending_` buffers
    make it depend on where the episode ended; `torchgail.updates.endings` sets them.
    """

    kind = "reward"
    is_linear = False  # In α.
    is_tabular = False  # Each state has weights of its own.
    gradient_bound: float | None = None  # Assumption 4's C_r, if a nonlinear reward has one.
    curvature_bound: float | None = None  # Its L_r, which is 0 for a linear one.

    ending_doubt: Tensor
    ending_level: Tensor
    ending_trust: Tensor

    def __init__(self, spaces: Spaces, **options: Any) -> None:
        super().__init__(spaces, **options)
        self.absorbing = nn.Parameter(torch.zeros(1))
        if spaces.num_states:
            self.register_buffer("ending_doubt", torch.zeros(spaces.num_states))
        else:
            self.register_buffer("ending_level", torch.zeros(()))
            self.register_buffer("ending_trust", torch.ones(()))
        if self.is_linear:
            self.curvature_bound = 0.0

    def ending_score(self, last_inputs: Tensor) -> Tensor:
        """Return what the ascent learns about terminating at each input, shape [n]."""
        return self.absorbing.expand(len(last_inputs))

    def ending(self, inputs: Tensor, next_inputs: Tensor) -> Tensor:
        """Return the absorbing state's reward if each action terminates, shape [n, actions]."""
        score = self.ending_score(next_inputs)[:, None]
        if self.spaces.num_states:
            shortfall: Tensor = (self.forward(inputs) - score).clamp(max=0)
            return score + self.ending_doubt[inputs, None] * shortfall
        return (self.ending_level + self.ending_trust * score).expand(-1, self.spaces.num_actions)

    def paid(self, true_rewards: Array) -> Array:
        """Return what the environment's rewards add to these steps: nothing, in imitation."""
        return np.zeros_like(true_rewards)

    def pairs(self, inputs: Tensor) -> Tensor:
        """Return r at every action of every input, then at the absorbing state: [n·A + 1]."""
        return torch.cat([self.forward(inputs).reshape(-1), self.absorbing])

    @torch.no_grad()
    def table(self) -> Array:
        """Return `pairs` at every state of a finite space."""
        return self.pairs(self.all_states()).cpu().double().numpy()

    @torch.no_grad()
    def predict(self, observation: Any, action: Any) -> float:
        """Return the reward of one raw observation and action."""
        return float(self(self.inputs([observation]))[0, self.columns(action)].mean())

    def columns(self, action: Any) -> Array:
        """Check one raw action, and return where its parts lie among the outputs."""
        if not self.spaces.actions.contains(np.asarray(action)):
            raise InputError(f"{action!r} is not an action of the environment this reward is for.")
        return self.spaces.actions.columns(action).ravel()


class TableReward(Reward):
    """r(s, a) = α[s, a]."""

    is_linear = is_tabular = True

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)
        check_table_size(spaces, spaces.num_actions)
        self.weight = nn.Parameter(torch.zeros(spaces.num_states, spaces.num_actions))

    def forward(self, inputs: Tensor) -> Tensor:
        return self.weight.index_select(0, inputs)


class LinearReward(Reward):
    """r(s, a) = α_a · (φ(s), 1).

    φ is the frozen `encoder` if one is given, `features` fixed Gaussian numbers for each state of
    a finite space, and otherwise the standardised observation.
    """

    is_linear = True

    def __init__(
        self,
        spaces: Spaces,
        *,
        features: int = usual("reward.features"),
        encoder: nn.Module | None = None,
    ) -> None:
        super().__init__(spaces, features=features, encoder=encoder)
        settle("reward.features", features, ())
        self.encoder = make_encoder(spaces, features, encoder).requires_grad_(False)
        self.head = zero_linear(output_width(self.encoder, spaces), spaces.num_actions)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head.forward(feed(self.encoder, inputs))


class NetworkReward(Reward):
    """r(s, ·) = network(s): `network` if given, a `PairNetwork` on a finite space, or an `MLP`.

    On a continuous space a second `MLP` tells endings apart, such as a crash from a landing.
    """

    def __init__(
        self,
        spaces: Spaces,
        *,
        hidden: Sequence[int] | None = None,
        encoder: nn.Module | None = None,
        network: nn.Module | None = None,
    ) -> None:
        self.is_tabular = bool(spaces.num_states) and encoder is None and network is None
        hidden = settle("reward.hidden", hidden, ["table_reward"] * self.is_tabular)
        assert hidden is not None
        super().__init__(spaces, hidden=hidden, encoder=encoder, network=network)
        self.network: nn.Module
        if network is not None:
            network = EveryAction(network, spaces) if _takes_actions(network) else network
            check_outputs(network, spaces)
            self.network = FromZero(network)
        elif self.is_tabular:
            self.network = PairNetwork(spaces, hidden)
        else:
            self.network = MLP(spaces, hidden, encoder)
        self.ranking = None if spaces.num_states else MLP(spaces, hidden, encoder, outputs=1)

    def forward(self, inputs: Tensor) -> Tensor:
        return feed(self.network, inputs)

    def ending_score(self, last_inputs: Tensor) -> Tensor:
        score = super().ending_score(last_inputs)
        return score if self.ranking is None else score + self.ranking.forward(last_inputs)[:, 0]


class ConvReward(Reward):
    """`ConvPolicy`'s kind of network. One set of features scores states, actions and endings."""

    def __init__(
        self,
        spaces: Spaces,
        *,
        hidden: Sequence[int] = for_images("reward.hidden"),
        channels: int = usual("reward.channels"),
    ) -> None:
        super().__init__(spaces, hidden=hidden, channels=channels)
        self.network = Duelling(MLP(spaces, hidden, ImageEncoder(spaces, channels)), extras=1)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network.forward(inputs)

    def ending_score(self, last_inputs: Tensor) -> Tensor:
        return super().ending_score(last_inputs) + self.network.extra(last_inputs)[:, 0]


class SmoothReward(Reward):
    """A `SmoothNetwork` of `width` units, for which the `Concave` regulariser is a guarantee."""

    def __init__(
        self,
        spaces: Spaces,
        *,
        width: int = usual("reward.width"),
        encoder: nn.Module | None = None,
    ) -> None:
        super().__init__(spaces, width=width, encoder=encoder)
        settle("reward.width", width, ())
        self.network = SmoothNetwork(spaces, width, encoder)
        self.is_tabular = self.network.encoder is None
        self.curvature_bound = TANH_CURVATURE * self.network.scale
        # Each weight's slope is at most 1/√width, and the absorbing reward's is 1.
        self.gradient_bound = (len(self.network.change) + 1) ** 0.5

    def forward(self, inputs: Tensor) -> Tensor:
        return self.network.forward(inputs)


class PairNetwork(nn.Module):
    """A tanh network on one-hot state-action pairs.

    Its first layer starts at zero rather than its last, and the later ones are divided by their
    width. A step then moves each pair's reward through that pair's own weights, so that the noise
    of common pairs does not drown rare ones.
    """

    RANGE = 4.0  # About the size at which a reward saturates.

    def __init__(self, spaces: Spaces, hidden: Sequence[int]) -> None:
        super().__init__()
        check_table_size(spaces, spaces.num_actions * hidden[0])
        check_layers(hidden)
        self.embedding = nn.Parameter(torch.zeros(spaces.num_states, spaces.num_actions, hidden[0]))
        self.layers = nn.ParameterList(
            self.RANGE * torch.randn(shape).sign() * (0.5 + torch.rand(shape))
            for shape in pairwise([*hidden, 1])
        )

    def forward(self, inputs: Tensor) -> Tensor:
        features = self.embedding.index_select(0, inputs)
        for layer in self.layers:
            features = (features / self.RANGE).tanh() @ (layer / len(layer))
        return features.squeeze(-1)


class EveryAction(nn.Module):
    """Turn a module of (inputs, actions) into one of inputs that gives r(s, ·)."""

    def __init__(self, network: nn.Module, spaces: Spaces) -> None:
        super().__init__()
        self.network, self.num_actions = network, spaces.num_actions

    def forward(self, inputs: Tensor) -> Tensor:
        actions = torch.arange(self.num_actions, device=inputs.device).repeat(len(inputs))
        rewards: Tensor = self.network(inputs.repeat_interleave(self.num_actions, 0), actions)
        return rewards.reshape(len(inputs), self.num_actions)


def _takes_actions(network: nn.Module) -> bool:
    parameters = inspect.signature(network.forward).parameters.values()
    return sum(x.default is x.empty and x.kind is x.POSITIONAL_OR_KEYWORD for x in parameters) == 2


class FromZero(nn.Module):
    """Subtract a network's initial output, so that ψ and Λ are centred on a reward of zero."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.initial = copy.deepcopy(network).requires_grad_(False)

    def forward(self, inputs: Tensor) -> Tensor:
        for copied, part in zip(self.initial.modules(), self.network.modules(), strict=True):
            copied.training = part.training
        with torch.random.fork_rng([inputs.device] * inputs.is_cuda, enabled=self.training):
            start: Tensor = self.initial(inputs)  # It drops the same units as the network will.
        change: Tensor = self.network(inputs) - start
        return change


class TrueReward(Reward):
    """The environment's own reward, in place of a learned one. It is known only at steps taken.

    It pays (r − mean)/rms over all steps so far, and the absorbing state that of r = 0. That
    changes no policy's rank, and suits the step sizes made for learned rewards.
    """

    sums: Tensor

    def __init__(self, spaces: Spaces) -> None:
        super().__init__(spaces)
        self.register_buffer("sums", torch.zeros(3, dtype=torch.float64))  # Σ 1, Σ r and Σ r².

    def forward(self, inputs: Tensor) -> Tensor:
        return self.absorbing.new_zeros(len(inputs), self.spaces.num_actions)

    def observe(self, true_rewards: Array) -> None:
        self.sums += torch.from_numpy((true_rewards[:, None] ** np.arange(3)).sum(0)).to(self.sums)
        self.absorbing.data.fill_(self.paid(np.zeros(1)).item())

    def paid(self, true_rewards: Array) -> Array:
        _, mean, square = (self.sums / self.sums[0]).tolist()
        scaled: Array = (true_rewards - mean) / (square**0.5 or 1.0)
        return scaled


REWARDS: dict[str, type[Reward]] = {
    "mlp": NetworkReward,
    "cnn": ConvReward,
    "linear": LinearReward,
    "table": TableReward,
    "smooth": SmoothReward,
}


def load_reward(path: str | Path, **own_modules: nn.Module) -> Reward:
    """Open a saved reward, as `load_policy` opens a policy."""
    return Reward.load(Path(path), own_modules)
