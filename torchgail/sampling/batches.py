"""What samplers and Q estimators hand to the updates."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

from torchgail.options import COUNT, FLAG, one_of, option
from torchgail.problem import Part
from torchgail.spaces import Array, Spaces


@dataclass(kw_only=True, eq=False)
class Sampling(Part):
    """How much is sampled, and from where.

    Attributes:
        steps: b, the steps of the chain for each policy step.
        reward_batch: B, the expert's and the learner's steps for each reward step.
        chains: The environments stepped side by side. A model or an instance has one chain.
        memory: Without a model, reward steps draw on this many of the latest iterations.
        batched: Use the compiled CartPole, Acrobot and MountainCar for their unmodified ids.
        gradients: `exact` puts a model's true occupancies in place of sampled ones.
    """

    group = "sampling"

    steps: int = option(COUNT, 1024, large_model=2**18, model=4096, finite=512)
    reward_batch: int = option(COUNT, 256, large_model=2**18, model=4096)
    chains: int = option(COUNT, 32, finite=4)
    memory: int = option(COUNT, 8, finite=2)
    batched: bool = option(FLAG, True)
    gradients: str = option(one_of("sampled", "exact"), "sampled")


class Visits(NamedTuple):
    """An estimate of an occupancy.

    Attributes:
        inputs: n observations, which on a finite space are all its states.
        weights: The mass of each of their actions, then the absorbing state's: [n·A + 1].
    """

    inputs: Array
    weights: Array


class VisitSource(Protocol):
    env_steps: int

    def visits(self) -> Visits: ...


class ActionValues(NamedTuple):
    """Q at the states where the policy is to be improved.

    Attributes:
        inputs: n observations, which for a table policy are all the states.
        log_probs: The current log π, shape [n, actions].
        q_values: Q, shape [n, actions].
        weights: d(s), the states' share of the occupancy, shape [n].
        trajectory: The rows in the order that the chain visited them; empty if d is exact.
    """

    inputs: Tensor
    log_probs: Tensor
    q_values: Tensor
    weights: Tensor
    trajectory: Array


def visits_of(
    spaces: Spaces, inputs: Array, actions: Array, mass: Array | float, absorbing: float
) -> Visits:
    """Gather steps of the given `mass` into `Visits`. Actions count from 0."""
    rows = inputs if spaces.num_states else np.arange(len(inputs))
    inputs = np.arange(spaces.num_states) if spaces.num_states else inputs
    weights = np.zeros(len(inputs) * spaces.num_actions + 1)
    np.add.at(weights, rows * spaces.num_actions + actions, mass)
    weights[-1] = absorbing
    return Visits(inputs, weights)


def align(spaces: Spaces, expert: Visits, learner: Visits) -> tuple[Array, Array]:
    """Put both on common inputs. Returns those, and the two rows of weights, [2, n·A + 1]."""
    if spaces.num_states:
        return expert.inputs, np.array([expert.weights, learner.weights], np.float32)
    split = len(expert.weights) - 1
    weights = np.zeros((2, split + len(learner.weights)), np.float32)
    weights[0, :split], weights[0, -1] = expert.weights[:-1], expert.weights[-1]
    weights[1, split:] = learner.weights
    return np.concatenate([expert.inputs, learner.inputs]), weights


def mix_in_expert_states(weights: Array, probs: Array, share: float) -> None:
    """Replace ν_θ by (1 − m) ν_θ + m d_E π_θ, in place, where m is `share`.

    The mixture equals ν_E when the learner is the expert, as ν_θ does. Its second part compares
    the two sides' actions at the very same states, which has far less noise than two samples of a
    continuous space.

    Args:
        weights: From `align`.
        probs: π_θ at the expert's inputs, shape [n, actions].
    """
    expert, learner = weights
    state_mass = expert[: probs.size].reshape(probs.shape).sum(1, keepdims=True)
    learner *= 1 - share
    learner[: probs.size] += (share * state_mass * probs).ravel()
    learner[-1] += share * expert[-1]
