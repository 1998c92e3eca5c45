"""Rewards r_α: a network, a linear function of features, and a table. Each starts at zero."""

import copy
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from torchgail.errors import InputError
from torchgail.models.networks import (
    HIDDEN,
    LAYERS,
    MLP,
    check_outputs,
    check_table_size,
    make_encoder,
    output_width,
    zero_linear,
)
from torchgail.models.saving import SavedModule
from torchgail.models.smooth import TANH_CURVATURE, SmoothNetwork
from torchgail.options import COUNT
from torchgail.spaces import Array, Spaces


class Reward(SavedModule):
    """A learned reward. Calling it maps inputs to r(s, ·), shape [n, actions].

    The absorbing state, which follows a termination, has a reward of its own.
    """

    kind = "reward"
    is_linear = False  # In α.
    is_tabular = False  # Each state has weights of its own.
    gradient_bound: float | None = None  # Assumption 4's C_r, if a nonlinear reward has one.
    curvature_bound: float | None = None  # Its L_r, which is 0 for a linear one.

    def __init__(self, spaces: Spaces, **options: Any) -> None:
        super().__init__(spaces, **options)
        self.absorbing = nn.Parameter(torch.zeros(1))
        if self.is_linear:
            self.curvature_bound = 0.0

    def pairs(self, inputs: Tensor) -> Tensor:
        """Return r at every action of every input, then at the absorbing state: [n·A + 1]."""
        return torch.cat([self.forward(inputs).reshape(-1), self.absorbing])

    @torch.no_grad()
    def table(self) -> Array:
        """Return `pairs` at every state of a finite space."""
        return self.pairs(self.all_states()).double().cpu().numpy()

    @torch.no_grad()
    def predict(self, observation: Any, action: int) -> float:
        """Return the reward of one raw observation and action."""
        index = int(action) - self.spaces.first_action
        if not 0 <= index < self.spaces.num_actions:
            raise InputError(f"{action!r} is not an action of the environment this reward is for.")
        return float(self(self.inputs([observation]))[0, index])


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
        self, spaces: Spaces, *, features: int = 64, encoder: nn.Module | None = None
    ) -> None:
        super().__init__(spaces, features=features, encoder=encoder)
        COUNT("reward.features", features)
        self.encoder = make_encoder(spaces, features, encoder).requires_grad_(False)
        self.head = zero_linear(output_width(self.encoder, spaces), spaces.num_actions)

    def forward(self, inputs: Tensor) -> Tensor:
        return self.head.forward(self.encoder(inputs))


class NetworkReward(Reward):
    """r(s, ·) = network(s): `network` if given, a `PairNetwork` on a finite space, or an `MLP`."""

    def __init__(
        self,
        spaces: Spaces,
        *,
        hidden: Sequence[int] | None = None,
        encoder: nn.Module | None = None,
        network: nn.Module | None = None,
    ) -> None:
        self.is_tabular = bool(spaces.num_states) and encoder is None and network is None
        if hidden is None:
            hidden = PairNetwork.HIDDEN if self.is_tabular else HIDDEN
        LAYERS("reward.hidden", hidden)
        super().__init__(spaces, hidden=hidden, encoder=encoder, network=network)
        self.network: nn.Module
        if network is not None:
            check_outputs(network, spaces)
            self.network = FromZero(network)
        elif self.is_tabular:
            self.network = PairNetwork(spaces, hidden)
        else:
            self.network = MLP(spaces, hidden, encoder)

    def forward(self, inputs: Tensor) -> Tensor:
        rewards: Tensor = self.network(inputs)
        return rewards


class SmoothReward(Reward):
    """A `SmoothNetwork` of `width` units, for which the `Concave` regulariser is a guarantee."""

    def __init__(
        self, spaces: Spaces, *, width: int = 256, encoder: nn.Module | None = None
    ) -> None:
        super().__init__(spaces, width=width, encoder=encoder)
        COUNT("reward.width", width)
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

    HIDDEN = (4,)
    RANGE = 4.0  # About the size at which a reward saturates.

    def __init__(self, spaces: Spaces, hidden: Sequence[int]) -> None:
        super().__init__()
        check_table_size(spaces, spaces.num_actions * hidden[0])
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


class FromZero(nn.Module):
    """Subtract a network's initial output, so that ψ and Λ are centred on a reward of zero."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network
        self.initial = copy.deepcopy(network).requires_grad_(False)

    def forward(self, inputs: Tensor) -> Tensor:
        change: Tensor = self.network(inputs) - self.initial(inputs)
        return change


REWARDS: dict[str, type[Reward]] = {
    "mlp": NetworkReward,
    "linear": LinearReward,
    "table": TableReward,
    "smooth": SmoothReward,
}


def load_reward(path: str | Path, **own_modules: nn.Module) -> Reward:
    """Open a saved reward, as `load_policy` opens a policy."""
    return Reward.load(Path(path), own_modules)
